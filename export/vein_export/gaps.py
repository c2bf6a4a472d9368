"""Trains the finger-gap cascade on synthetic hands, and writes its ONNX files."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from edge_vein.cli.shell import at_least, path, run_command
from edge_vein.errors import VeinError
from edge_vein.imaging.hand.cascade import INPUT, SHIPPED, open_network
from vein_export.convert import traced
from vein_models.checkpoint import Checkpoint
from vein_models.gaps.scenes import make_scenes
from vein_models.gaps.stages import STAGES
from vein_models.gaps.train import batch, train

_SEED = 104
_TOLERANCE = 1e-3


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m vein_export.gaps", description=__doc__)
    parser.add_argument("run", type=path, help="a folder for checkpoints; an interrupted run resumes")
    parser.add_argument("--out", type=path, default=SHIPPED, help="default: replace the shipped files")
    parser.add_argument("--frames", type=at_least(20), default=12000, help="synthetic frames to train on")
    parser.add_argument("--steps", type=at_least(1), help="for each network, in place of its own number")
    parser.add_argument("--bf16", action="store_true", help="faster on a CPU with AVX-512 BF16")
    parser.set_defaults(command=_remake)
    return run_command(parser, argv)


def _remake(options: argparse.Namespace) -> None:
    if options.out.is_file():
        raise VeinError(f"{options.out} is a file. Name a folder with --out.")
    _start(options.run, f"--frames {options.frames}" + (f" --steps {options.steps}" if options.steps else ""))
    scenes, files = make_scenes(options.frames, _SEED), {}
    for name, stage in STAGES.items():
        stage = replace(stage, steps=options.steps or stage.steps)
        network = train(stage, scenes, Checkpoint(options.run / f"{name}.pt"), options.bf16)
        files[name] = _checked_onnx(network, batch(stage, scenes, np.random.default_rng(_SEED))[0])
    options.out.mkdir(parents=True, exist_ok=True)
    for name, model in files.items():
        (options.out / f"{name}.onnx").write_bytes(model)
    print(f"Wrote {len(files)} networks to {options.out}.")


def _start(run: Path, settings: str) -> None:
    """A short trial's checkpoints must not pass for those of a whole run."""
    record = run / "settings.txt"
    run.mkdir(parents=True, exist_ok=True)
    if not record.exists():
        record.write_text(settings)
    if (earlier := record.read_text()) != settings:
        raise VeinError(f"{run} holds a run with {earlier}. Name a new folder.")


def _checked_onnx(network: torch.nn.Module, examples: np.ndarray) -> bytes:
    model = traced(network, examples, INPUT, {INPUT: {0: "windows", 2: "rows", 3: "columns"}})
    with torch.no_grad():
        expected = network(torch.from_numpy(examples)).numpy()
    error = np.abs(open_network(model)(examples[:, 0]) - expected).max()
    if not error < _TOLERANCE:
        raise VeinError(
            f"An exported network differs from the trained one by {error:.3g}. Nothing was written."
        )
    return model


if __name__ == "__main__":
    raise SystemExit(main())
