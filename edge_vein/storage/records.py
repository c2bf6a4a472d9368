"""Templates, heads and frames as bytes. These layouts are part of the store's format."""

import struct
from collections.abc import Sequence

import cv2
import numpy as np

from edge_vein.capture.images import to_jpeg
from edge_vein.matching.template import Template

_SHAPE = struct.Struct("<HH")
_KEPT_SIDE = 400  # a little more than any region finder reads


def pack_templates(templates: Sequence[Template]) -> bytes:
    shape = templates[0].cells.shape[1:]
    rows = np.array([(template.redundancy, template.cells) for template in templates], _layout(*shape))
    return _SHAPE.pack(*shape) + rows.tobytes()


def unpack_templates(data: bytes) -> list[Template]:
    rows = np.frombuffer(data, _layout(*_SHAPE.unpack_from(data)), offset=_SHAPE.size)
    return [Template(row["cells"], float(row["redundancy"])) for row in rows]


def pack_head(head: np.ndarray) -> bytes:
    return head.astype("<f8").tobytes()


def unpack_head(data: bytes, members: int) -> np.ndarray:
    return np.frombuffer(data, "<f8").reshape(members, members)


def pack_frame(grey: np.ndarray) -> bytes:
    shrink = min(1, _KEPT_SIDE / max(grey.shape))
    rows, columns = (max(1, round(side * shrink)) for side in grey.shape)
    return to_jpeg(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA))


def _layout(rows: int, columns: int) -> np.dtype:
    return np.dtype([("redundancy", "<f8"), ("cells", "<u4", (2, rows, columns))])
