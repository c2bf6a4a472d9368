"""References and ELM heads as bytes. A change to these layouts needs a new `Pipeline.stamp`."""

import struct
from collections.abc import Sequence
from io import BytesIO

import numpy as np

from edge_vein.imaging.imprint import IMPRINT_BYTES
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.matching.vector import Vector
from edge_vein.recognition.sample import MATERIAL_BYTES, Origin, Reference

_SHAPE = struct.Struct("<HH")  # a grid's rows and columns; for vectors, 0 and their length


def pack_references(references: Sequence[Reference]) -> bytes:
    extras = (each.imprint + each.packed_material + bytes([each.origin]) for each in references)
    return (
        bytes([len(references)]) + b"".join(extras) + _pack_templates([each.template for each in references])
    )


def unpack_references(data: bytes) -> list[Reference]:
    stream = BytesIO(data)
    (count,) = stream.read(1)
    extras = [
        (stream.read(IMPRINT_BYTES), stream.read(MATERIAL_BYTES), Origin(*stream.read(1)))
        for _ in range(count)
    ]
    return [
        Reference(template, *extra)
        for template, extra in zip(_unpack_templates(stream.read()), extras, strict=True)
    ]


def _pack_templates(templates: Sequence[Template]) -> bytes:
    if grids := [template for template in templates if isinstance(template, Grid)]:
        shape = grids[0].rows, grids[0].columns
        rows = np.array([(grid.redundancy, grid.cells) for grid in grids], _layout(*shape))
    else:
        rows = np.array([template.cells for template in templates], "<f4")
        shape = (0, rows.shape[1])
    return _SHAPE.pack(*shape) + rows.tobytes()


def _unpack_templates(data: bytes) -> list[Template]:
    rows, columns = _SHAPE.unpack_from(data)
    if rows == 0:
        return [Vector(row) for row in np.frombuffer(data, "<f4", offset=_SHAPE.size).reshape(-1, columns)]
    grids = np.frombuffer(data, _layout(rows, columns), offset=_SHAPE.size)
    return [Grid.from_cells(grid["cells"], float(grid["redundancy"])) for grid in grids]


def pack_head(head: np.ndarray) -> bytes:
    return head.astype("<f8").tobytes()


def unpack_head(data: bytes, members: int) -> np.ndarray:
    return np.frombuffer(data, "<f8").reshape(members, members)


def _layout(rows: int, columns: int) -> np.dtype:
    return np.dtype([("redundancy", "<f8"), ("cells", "<u4", (2, rows, columns))])
