"""Templates, fits and frames as bytes. These layouts are part of the store's format."""

import struct
from collections.abc import Sequence

import cv2
import numpy as np

from edge_vein.capture.images import to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.matching.block import Fit, Identity
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.matching.vector import Vector

_SHAPE = struct.Struct("<HH")  # a grid's rows and columns; for vectors, 0 and their length
# A little more than the region finders read. A hand's square is a small part of its frame.
_KEPT_SIDE, _KEPT_SIDE_FOR_HANDS = 400, 832


def pack_templates(templates: Sequence[Template]) -> bytes:
    if grids := [template for template in templates if isinstance(template, Grid)]:
        shape = grids[0].rows, grids[0].columns
        rows = np.array([(grid.redundancy, grid.cells) for grid in grids], _layout(*shape))
    else:
        rows = np.array([template.cells for template in templates], "<f4")
        shape = (0, rows.shape[1])
    return _SHAPE.pack(*shape) + rows.tobytes()


def unpack_templates(data: bytes) -> list[Template]:
    rows, columns = _SHAPE.unpack_from(data)
    if rows == 0:
        return [Vector(row) for row in np.frombuffer(data, "<f4", offset=_SHAPE.size).reshape(-1, columns)]
    grids = np.frombuffer(data, _layout(rows, columns), offset=_SHAPE.size)
    return [Grid.from_cells(grid["cells"], float(grid["redundancy"])) for grid in grids]


def pack_fit(fit: Fit) -> bytes:
    return np.append(fit.head, fit.levels).astype("<f8").tobytes()


def unpack_fit(data: bytes, members: Sequence[Identity]) -> Fit:
    head, levels = np.split(np.frombuffer(data, "<f8"), [len(members) ** 2])
    captures = sum(len(member.templates) for member in members)
    # Before store format 3 and backup format 2 there were no levels. A block gains them at its next change.
    return Fit(
        head.reshape(len(members), -1), levels.reshape(captures) if len(levels) else np.full(captures, np.nan)
    )


def pack_frame(grey: np.ndarray, sensor: Sensor) -> bytes:
    shrink = min(1, (_KEPT_SIDE_FOR_HANDS if sensor.sees_whole_hand else _KEPT_SIDE) / max(grey.shape))
    rows, columns = (max(1, round(side * shrink)) for side in grey.shape)
    return to_jpeg(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA))


def _layout(rows: int, columns: int) -> np.dtype:
    return np.dtype([("redundancy", "<f8"), ("cells", "<u4", (2, rows, columns))])
