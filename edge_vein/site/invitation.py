"""The file that lets one door join. It is of no use once it has been used, or has expired."""

from pydantic import BaseModel, Field, ValidationError

from edge_vein.errors import VeinError
from edge_vein.site.address import Address
from edge_vein.site.ledger import Position

LONGEST = 200_000  # bytes


class Invitation(BaseModel):
    edge_vein_invitation: int = 1  # its format
    door: str
    address: Address
    secret: str = Field(pattern="^[0-9a-f]{64}$", repr=False)  # opens the keys that wait in the database
    position: Position  # the database must not be older

    def text(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    @classmethod
    def read(cls, data: bytes) -> "Invitation":
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        try:
            invitation = cls.model_validate_json(data[:LONGEST].decode(encoding))
        except (UnicodeError, ValidationError):
            raise VeinError(
                "That file is not an invitation, or is damaged. `site invite` makes one."
            ) from None
        if invitation.edge_vein_invitation != 1:
            raise VeinError("A later release made that invitation. Upgrade this door first.")
        return invitation
