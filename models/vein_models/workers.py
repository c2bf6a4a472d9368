"""The processes that share a run: one, or as many as torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from edge_vein.errors import VeinError


def rank() -> int:
    return int(os.environ.get("RANK", "0"))


def device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    number, gpus = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if number >= gpus:
        raise VeinError(f"Each process needs a GPU of its own. Lower --nproc-per-node to {gpus}.")
    return torch.device("cuda", number)


def cpu_has_bf16() -> bool:
    """Other CPUs emulate it, slower than float32. Older releases of torch have no public way to ask."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())


@contextmanager
def joined() -> Iterator[None]:
    """Joins torchrun's other processes, if there are any. May be nested."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or distributed.is_initialized():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(device())
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def wait() -> None:
    if distributed.is_initialized():
        distributed.barrier()


def all_agree(number: int) -> bool:
    extremes = torch.tensor([number, -number], device=device())
    if distributed.is_initialized():
        distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
    return int(extremes.sum()) == 0
