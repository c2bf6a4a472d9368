"""A picture as part of a reply, so that it has no address and no cache keeps it."""

import base64

import cv2
import numpy as np

from edge_vein.capture.images import to_jpeg

_LONGEST_SIDE = 480


def data_url(picture: np.ndarray) -> str:
    shrink = min(1, _LONGEST_SIDE / max(picture.shape))
    small = cv2.resize(picture.astype(np.float32), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(small)).decode()
