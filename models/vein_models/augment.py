"""Random changes of placement and light, as between two captures of one identity."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from vein_models import workers

MIRRORS = ((), (0,), (1,), (0, 1))  # axes to flip. A mirrored finger is as good as another person's.


@dataclass(frozen=True)
class Placement:
    shift: tuple[float, float]  # the most, as shares of the height and the width
    zoom: tuple[float, float]
    degrees: float

    def __call__(self, rng: np.random.Generator, pictures: Sequence[np.ndarray]) -> torch.Tensor:
        return batch([self._moved(rng, picture) for picture in pictures])

    def _moved(self, rng: np.random.Generator, picture: np.ndarray) -> np.ndarray:
        size = np.array(picture.shape[::-1])
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * self.degrees, 1)[:, :2]
        linear = turn * (1 + rng.uniform(-1, 1, 2) * self.zoom[::-1])
        offset = size * (0.5 + rng.uniform(-1, 1, 2) * self.shift[::-1]) - linear @ size / 2
        matrix = np.column_stack([linear, offset])
        return cv2.warpAffine(picture, matrix, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT_101)


# A finger's roll is a shift across its region, and is the largest change between its captures.
_FINGER = Placement(shift=(0.15, 0.08), zoom=(0.08, 0.04), degrees=3)
_HAND = Placement(shift=(0.04, 0.04), zoom=(0.04, 0.04), degrees=4)


def placement(modality: str) -> Placement:
    return _FINGER if modality == "finger" else _HAND


def relit(pictures: torch.Tensor) -> torch.Tensor:
    """Brightness and contrast, each times 0.7 to 1.3."""
    brightness, contrast = 0.7 + 0.6 * torch.rand(2, len(pictures), 1, 1, 1, device=pictures.device)
    mean = pictures.mean((2, 3), keepdim=True)
    return (brightness * (mean + contrast * (pictures - mean))).clamp(0, 255)


def masked(pictures: torch.Tensor) -> torch.Tensor:
    """One pixel in ten becomes the mean of the 3x3 around it."""
    means = torch.nn.functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
    return torch.where(torch.rand_like(pictures) < 0.1, means, pictures)


def batch(pictures: Sequence[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack(pictures))[:, None].to(workers.device())
