"""A card reader on an access panel's OSDP bus."""

import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from vein_bridge.cards import Card
from vein_bridge.panel import PanelFault, PanelStarting

BAUDS = (9600, 19200, 38400, 57600, 115200, 230400)
HIGHEST_ADDRESS = 126  # 127 is for broadcasts
KEY_BYTES = 16
FRESH_SECONDS = 1.0  # a card that the panel has not collected by then is dropped
AWAY_SECONDS = 2.0  # libosdp's own is_online() stays true for 8 s, and for any traffic on the bus
_START_SECONDS = 10.0
_TURN_SECONDS = 0.02
_DEFAULT_KEY = bytes(range(0x30, 0x40))  # SCBK-D, printed in the standard


class _Read(NamedTuple):
    card: Card
    bits: int
    made_at: float


def check_key(key: bytes) -> None:
    """Raises ValueError, which never quotes the key."""
    if len(key) != KEY_BYTES:
        raise ValueError(f"The OSDP key has {len(key)} bytes, and needs {KEY_BYTES} (32 hex digits).")
    if key == _DEFAULT_KEY or len(set(key)) == 1:
        raise ValueError("The OSDP key is a well-known one. Make a random key: openssl rand -hex 16")


class OsdpReader:
    """A thread answers the panel. A missing port is no error here: `poll` raises until it appears.

    Raises ValueError for a bad setting, and ImportError without the `osdp` extra.
    """

    def __init__(self, port: Path, *, address: int, baud: int, key: bytes) -> None:
        check_key(key)
        if not 0 <= address <= HIGHEST_ADDRESS:
            raise ValueError(f"The OSDP address is {address}. It must be from 0 to {HIGHEST_ADDRESS}.")
        if baud not in BAUDS:
            raise ValueError(f"OSDP does not run at {baud} baud. Use one of {', '.join(map(str, BAUDS))}.")
        try:
            from vein_bridge.osdp_device import OsdpDevice
            from vein_bridge.osdp_port import OsdpPort
        except ImportError as error:
            raise ImportError(
                f"OSDP needs libosdp and pyserial ({error}). Install them: pip install 'edge-vein[osdp]', "
                "or for the service: sudo systemd/install --extras serial,gpio,osdp"
            ) from None
        self._panel = f"The access panel on {port}"
        self._settings = f"address {address} at {baud} baud"
        self._port = OsdpPort(port, baud)
        self._device = OsdpDevice(self._port, address, bytes(key))
        self._waiting: deque[_Read] = deque()
        self._dropped: deque[Card] = deque(maxlen=100)
        self._starting_until = time.monotonic() + _START_SECONDS
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="osdp", daemon=True)
        self._thread.start()

    @property
    def online(self) -> bool:
        """Whether the panel is polling this reader, over the secure channel."""
        return self._fault() is None

    def poll(self) -> None:
        """Never waits. Unless online it raises PanelFault with the cause, or at first PanelStarting."""
        if fault := self._fault():
            starting = time.monotonic() < self._starting_until and not self._port.fault
            raise PanelStarting(fault) if starting else PanelFault(fault)

    def send_card(self, card: Card, bits: int) -> None:
        """Never waits. The panel gets the card once and within FRESH_SECONDS, or never."""
        card.encode(bits)  # so that the caller, not the thread, hears of a card that does not fit
        if fault := self._fault():
            raise PanelFault(f"Cannot send the card. {fault}")
        self._waiting.append(_Read(card, bits, time.monotonic()))

    def dropped(self) -> list[Card]:
        """The cards, since the last call, that `send_card` took and the panel did not collect in time."""
        return [self._dropped.popleft() for _ in range(len(self._dropped))]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _fault(self) -> str | None:
        if not self._thread.is_alive():
            return "The OSDP reader has stopped."
        if fault := self._port.fault:
            return fault
        if time.monotonic() - self._port.wrote_at > AWAY_SECONDS:
            return f"{self._panel} is not polling. Check the wires, and that it expects {self._settings}."
        if not self._device.secure:
            return f"{self._panel} has not opened the secure channel. Turn that on there, with the same key."
        return None

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                self._port.wait(_TURN_SECONDS)
                self._take_turn()
        finally:
            self._starting_until = 0
            self._port.close()

    def _take_turn(self) -> None:
        online, now = self.online, time.monotonic()
        if online:
            self._starting_until = 0
        while self._waiting and not (online and now - self._waiting[0].made_at < FRESH_SECONDS):
            self._dropped.append(self._waiting.popleft().card)
        if not self._waiting:
            self._device.serve()
            return
        card, bits, _ = self._waiting[0]
        if self._device.offer(card.encode(bits), bits):
            self._waiting.popleft()
            if self._port.fault:
                self._dropped.append(card)
