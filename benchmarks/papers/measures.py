"""The papers' measures, by their own protocol and with alignment. A refused image is a miss."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.rates import REFUSED, error_rates
from edge_vein.inference.inputs import input_of
from edge_vein.inference.network import Input
from edge_vein.matching.vector import shifted_pictures
from vein_models.data import usable_regions
from vein_models.whitening import Layers, outputs

Choice = Callable[[list[Path]], list[Path]]


@dataclass(frozen=True)
class Outputs:
    """A network's, for each image of a set."""

    shifts: torch.Tensor  # (shift, image, length), the unshifted first
    owners: np.ndarray
    usable: np.ndarray

    @classmethod
    def of(
        cls, layers: Layers, reads: Input, dataset: Dataset, choose: Choice = list, *, shifted: bool = True
    ) -> "Outputs":
        groups = [choose(files) for files in dataset.identities.values()]

        def described(file: Path) -> torch.Tensor | None:
            for region in usable_regions([file], dataset.sensor):
                picture = input_of(region, reads)
                return outputs(layers, [picture, *(shifted_pictures(picture) if shifted else ())])
            return None

        found = [described(file) for files in groups for file in files]
        blank = torch.zeros_like(next(each for each in found if each is not None))
        shifts = torch.stack([blank if each is None else each for each in found], 1)
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return cls(shifts, owners, np.array([each is not None for each in found]))

    @property
    def vectors(self) -> torch.Tensor:
        return torch.nn.functional.normalize(self.shifts, dim=2)

    @property
    def places(self) -> np.ndarray:
        """Each image's number within its identity."""
        return np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)

    def both_ways(self, measure: Callable[["Outputs"], dict[str, float]]) -> dict[str, str]:
        ways = {"paper's protocol": replace(self, shifts=self.shifts[:1]), "aligned": self}
        return {
            f"{label}, {way}": f"{value:.2f}"
            for way, each in ways.items()
            for label, value in measure(each).items()
        }


@dataclass(frozen=True)
class Pairs:
    genuine: np.ndarray
    impostor: np.ndarray

    @classmethod
    def among(cls, images: Outputs) -> "Pairs":
        return cls._of(images, np.triu(np.ones((len(images.owners),) * 2, bool), 1))

    @classmethod
    def across_halves(cls, images: Outputs) -> "Pairs":
        """As `edge-vein evaluate` pairs them: each identity's first half enrols, and the rest probe."""
        enrols = images.places < np.bincount(images.owners)[images.owners] // 2
        return cls._of(images, np.outer(~enrols, enrols))

    @classmethod
    def _of(cls, images: Outputs, chosen: np.ndarray) -> "Pairs":
        """`chosen` is (probe, enrolled)."""
        vectors = images.vectors
        best = (vectors @ vectors[0].T).amax(0).numpy()
        cosines = np.where(np.outer(images.usable, images.usable), best, REFUSED)
        same = images.owners[:, None] == images.owners
        return cls(cosines[chosen & same], cosines[chosen & ~same])

    @property
    def eer(self) -> float:
        return error_rates(self.genuine, self.impostor)["eer_percent"]

    @property
    def decidability(self) -> float:
        spread = np.sqrt((self.genuine.var() + self.impostor.var()) / 2)
        return float(abs(self.genuine.mean() - self.impostor.mean()) / spread)
