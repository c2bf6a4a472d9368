"""The [access_panel] section: the terminal as a card reader on the building's own system."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from edge_vein.errors import VeinError
from edge_vein.settings import Location, Settings, by_kind, read_secret
from vein_bridge.cards import Card, CardError
from vein_bridge.osdp_reader import HIGHEST_ADDRESS, OsdpReader
from vein_bridge.panel import Panel, PanelFault


class _ReaderConfig(Settings):
    bits: Literal[26, 34] = 26
    relay: bool = Field(default=False, strict=True)  # off, the access panel alone decides who enters


class WiegandConfig(_ReaderConfig):
    kind: Literal["wiegand"]


class OsdpConfig(_ReaderConfig):
    kind: Literal["osdp"]
    port: Location
    address: int = Field(ge=0, le=HIGHEST_ADDRESS, strict=True)
    baud: int = Field(default=9600, strict=True)
    key_file: Location


_Kinds = WiegandConfig | OsdpConfig
AccessPanelConfig = Annotated[_Kinds, by_kind(_Kinds)]


class AccessPanel:
    """A card goes now or never."""

    def __init__(self, config: AccessPanelConfig, home: Path, panel: Panel) -> None:
        self.relay, self._bits = config.relay, config.bits
        self._osdp = _open_osdp(config, home) if isinstance(config, OsdpConfig) else None
        self._sender = self._osdp or panel

    def poll(self) -> None:
        """Raises PanelFault while it is away. Wiegand has no way to tell."""
        if self._osdp:
            self._osdp.poll()

    def lost(self) -> int:
        """How many cards, since the last call, were sent and not collected in time."""
        return len(self._osdp.dropped()) if self._osdp else 0

    def send(self, card: str) -> str | None:
        """Returns why it was not sent, if it was not."""
        if not card:
            return "no card number"
        try:
            self._sender.send_card(Card.parse(card), self._bits)
        except CardError:
            return f"the card number does not fit {self._bits} bits"
        except PanelFault:
            return "the access panel is away"
        return None

    def close(self) -> None:
        if self._osdp:
            self._osdp.close()


def _open_osdp(config: OsdpConfig, home: Path) -> OsdpReader:
    try:
        key = bytes.fromhex(read_secret(home / config.key_file))
    except ValueError:
        raise VeinError(f"{home / config.key_file} must hold the OSDP key as 32 hex digits.") from None
    try:
        return OsdpReader(home / config.port, address=config.address, baud=config.baud, key=key)
    except (ImportError, ValueError) as error:
        raise VeinError(f"access_panel: {error}") from None
