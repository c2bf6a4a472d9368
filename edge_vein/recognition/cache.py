"""References and blocks as bytes. A change to these layouts needs a new `Pipeline.stamp`."""

import struct
from collections.abc import Sequence
from io import BytesIO

import numpy as np

from edge_vein.imaging.imprint import IMPRINT_BYTES
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.matching.vector import Vector
from edge_vein.recognition.gallery import Block
from edge_vein.recognition.sample import MATERIAL_BYTES, Origin, Reference

_TEMPLATE = struct.Struct("<HHd")  # a grid's rows, columns and redundancy; for a vector, 0 and its length
_BLOCK = struct.Struct("<H3s")  # its captures, and the type of its sketches' numbers


def pack_references(references: Sequence[Reference]) -> bytes:
    return b"".join(
        bytes([each.origin]) + each.imprint + each.packed_material + _pack_template(each.template)
        for each in references
    )


def unpack_references(data: bytes) -> list[Reference]:
    stream, references = BytesIO(data), []
    while origin := stream.read(1):
        imprint, material = stream.read(IMPRINT_BYTES), stream.read(MATERIAL_BYTES)
        references.append(Reference(_read_template(stream), imprint, material, Origin(*origin)))
    return references


def _pack_template(template: Template) -> bytes:
    if isinstance(template, Grid):
        return _TEMPLATE.pack(template.rows, template.columns, template.redundancy) + template.words
    return _TEMPLATE.pack(0, len(template.cells), 0) + template.cells.astype("<f4").tobytes()


def _read_template(stream: BytesIO) -> Template:
    rows, columns, redundancy = _TEMPLATE.unpack(stream.read(_TEMPLATE.size))
    if rows:
        return Grid(stream.read(8 * rows * columns), rows, columns, redundancy)
    return Vector(np.frombuffer(stream.read(4 * columns), "<f4"))


def block_key(block: Block) -> str:
    return " ".join(block.ids)


def pack_block(block: Block) -> bytes:
    parts = block.owners.astype("u1"), block.origins.astype("u1"), block.strengths, block.sketches
    header = _BLOCK.pack(len(block.owners), block.sketches.dtype.str.encode())
    return header + b"".join(part.tobytes() for part in parts)


def unpack_block(key: str, data: bytes) -> Block:
    stream, ids = BytesIO(data), tuple(key.split())
    captures, numbers = _BLOCK.unpack(stream.read(_BLOCK.size))
    owners, origins = (np.frombuffer(stream.read(size), "u1") for size in (captures, len(ids)))
    strengths = np.frombuffer(stream.read(4 * captures * len(ids)), "<f4").reshape(captures, -1)
    return Block(ids, owners, origins, np.frombuffer(stream.read(), numbers).reshape(captures, -1), strengths)
