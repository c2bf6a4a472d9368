"""The daemon's [site] settings. Membership itself is in the store."""

from pydantic import Field

from edge_vein.settings import Settings


class SiteConfig(Settings):
    cut_off_s: float = Field(default=300, ge=1, le=31_536_000, strict=True)
    only_administrators: bool = Field(default=False, strict=True)  # once it has been cut off for that long
