"""Writes a bundle, with its model card."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from edge_vein.errors import VeinError
from edge_vein.inference.bundle import MANIFEST, NETWORK, REFERENCES, Bundle, Manifest, shipped_network
from edge_vein.inference.network import Network
from edge_vein.inference.reference import Reference, pack_references

CARD = "MODEL_CARD.md"
CENTRE = "centre"  # the weight in the ONNX graph that is subtracted from vectors, which adapting replaces


def is_shipped(folder: Path) -> bool:
    """It may be named by the word `shipped`, by its folder, or by a copy of that."""
    if not folder.exists():
        return folder == Path("shipped")
    return (folder / MANIFEST).exists() and Bundle.load(folder).manifest.sha256[NETWORK] == shipped_network()


def check_destination(folder: Path) -> None:
    """A bundle may be replaced, even a damaged one. Another program's files of the same names may not."""
    if folder.is_file():
        raise VeinError(f"{folder} is a file. Name a folder with --out.")
    taken = [name for name in (MANIFEST, NETWORK, CARD) if (folder / name).exists()]
    if taken and not (folder / REFERENCES).exists():
        raise VeinError(f"{folder} holds a {taken[0]} but no bundle. Name a new folder with --out.")


def write_bundle(
    folder: Path, manifest: Manifest, model: bytes, reference_inputs: Iterable[np.ndarray], card: str
) -> None:
    """Fills in the manifest's hashes."""
    network = Network(model)
    references = pack_references(Reference(each, network.describe(each)) for each in reference_inputs)
    files = {NETWORK: model, REFERENCES: references}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    text = manifest.model_copy(update={"sha256": hashes}).model_dump_json(indent=2) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    contents = files | {CARD: card.encode(), MANIFEST: text.encode()}
    for name in (REFERENCES, NETWORK, CARD, MANIFEST):  # from the first, the folder is known as a bundle's
        (folder / name).write_bytes(contents[name])


def table(title: str, columns: Mapping[str, Mapping[str, str]]) -> str:
    """In Markdown, padded so that it reads in a terminal too."""
    labels = list(next(iter(columns.values())))
    rows = [
        [title, *columns],
        *([label, *(column[label] for column in columns.values())] for label in labels),
    ]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
