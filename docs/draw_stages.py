"""Draws docs/stages.png from a synthetic finger: python docs/draw_stages.py"""

from pathlib import Path

import cv2
import numpy as np

from edge_vein import Sensor
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.synthesis.people import captures


def tile(title: str, picture: np.ndarray) -> np.ndarray:
    small = cv2.resize(picture.astype(np.uint8), (240, 140), interpolation=cv2.INTER_AREA)
    framed = np.pad(small, ((26, 4), (4, 4)), constant_values=255)
    return cv2.putText(framed, title, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 0, 1, cv2.LINE_AA)


frame = captures(Sensor(), seed=1, identity=1, count=1)[0].astype(np.float32)
tiles = [tile(title, picture) for title, picture in stage_pictures(frame, Sensor())]
cv2.imwrite(str(Path(__file__).with_name("stages.png")), np.hstack(tiles))
