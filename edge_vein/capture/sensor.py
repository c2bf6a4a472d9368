"""What a camera looks at, and how."""

from typing import Literal

from pydantic import field_validator

from edge_vein.settings import Settings

Modality = Literal["finger", "palm", "dorsal"]
Framing = Literal["frame", "roi"]


class Sensor(Settings):
    modality: Modality = "finger"
    framing: Framing = "frame"
    # Degrees anticlockwise that turn each image so that a finger lies horizontally.
    rotate: Literal[0, 90, 180, 270, -90, -180, -270] = 0

    @field_validator("rotate")
    @classmethod
    def _one_spelling(cls, degrees: int) -> int:
        return degrees % 360

    @property
    def sees_whole_hand(self) -> bool:
        return self.framing == "frame" and self.modality != "finger"

    @property
    def part(self) -> str:
        """What a person is asked to present."""
        return "finger" if self.modality == "finger" else "hand"

    def as_toml(self) -> str:
        return f'modality = "{self.modality}"\nframing = "{self.framing}"\nrotate = {self.rotate}\n'

    def __str__(self) -> str:
        return self.as_toml().strip().replace("\n", ", ")
