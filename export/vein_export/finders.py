"""Trains the networks that find skin, finger gaps and veins on synthetic scenes, and writes them as ONNX."""

import argparse
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnx
import torch

from edge_vein.cli.shell import at_least, path, run_command
from edge_vein.errors import VeinError
from edge_vein.imaging.finders import INPUT, SHIPPED, open_finder
from vein_export.convert import traced
from vein_export.int8 import to_int8, weighted_layers
from vein_models.checkpoint import Checkpoint
from vein_models.finders.gaps import GAPS
from vein_models.finders.outlines import OUTLINES
from vein_models.finders.train import batch, train
from vein_models.finders.veins import VEINS

STAGES = OUTLINES | GAPS | VEINS
_SEED = 104
_TOLERANCE, _INT8_TOLERANCE = 1e-3, 0.1  # of the outputs' spread, or of 1 if that is less


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m vein_export.finders", description=__doc__)
    parser.add_argument("run", type=path, help="a folder for checkpoints; an interrupted run resumes")
    parser.add_argument("--out", type=path, default=SHIPPED, help="default: replace the shipped files")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=list(STAGES), help="default: all")
    parser.add_argument("--frames", type=at_least(20), help="scenes for each network, in place of its own")
    parser.add_argument("--steps", type=at_least(1), help="for each network, in place of its own number")
    parser.add_argument("--bf16", action="store_true", help="faster on a CPU with AVX-512 BF16")
    parser.set_defaults(command=_remake)
    return run_command(parser, argv)


def _remake(options: argparse.Namespace) -> None:
    if options.out.is_file():
        raise VeinError(f"{options.out} is a file. Name a folder with --out.")
    given = (f"--{name} {value}" for name in ("frames", "steps") if (value := getattr(options, name)))
    _start(options.run, " ".join(given) or "the default sizes")
    drawn, files = lru_cache(1)(lambda draw, count: draw(count, _SEED)), {}
    for name in options.only:
        stage = replace(STAGES[name], steps=options.steps or STAGES[name].steps)
        scenes = drawn(stage.draw_scenes, options.frames or stage.scenes)
        network = train(stage, scenes, Checkpoint(options.run / f"{name}.pt"), options.bf16)
        examples = np.concatenate([batch(stage, scenes, np.random.default_rng(n))[0] for n in range(4)])
        files[name] = checked_onnx(network, examples, int8=name in OUTLINES)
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


def checked_onnx(network: torch.nn.Module, examples: np.ndarray, *, int8: bool) -> bytes:
    """The last layers stay in floating point, since they give places to a fraction of a pixel."""
    model = traced(network, examples, INPUT, {INPUT: {0: "pictures", 2: "rows", 3: "columns"}})
    with torch.no_grad():
        outputs = network(torch.from_numpy(examples))
    expected = [each.numpy() for each in (outputs if isinstance(outputs, list) else [outputs])]
    _check(model, examples, expected, _TOLERANCE)
    if int8:
        layers = weighted_layers(onnx.load_from_string(model))[: -len(expected)]
        model = to_int8(model, list(examples[:, 0]), layers)
        _check(model, examples, expected, _INT8_TOLERANCE)
    return model


def _check(model: bytes, examples: np.ndarray, expected: list[np.ndarray], tolerance: float) -> None:
    pairs = zip(open_finder(model)(examples[:, 0]), expected, strict=True)
    error = max(np.sqrt(np.mean((got - wanted) ** 2)) / max(wanted.std(), 1) for got, wanted in pairs)
    if not error < tolerance:
        raise VeinError(
            f"An exported network differs from the trained one by {error:.3g}. Nothing was written."
        )


if __name__ == "__main__":
    raise SystemExit(main())
