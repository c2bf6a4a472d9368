"""Messages over a serial port. Every failure is a PanelFault."""

import select
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from vein_bridge.frames import Decoder, encode
from vein_bridge.messages import BAUD
from vein_bridge.panel import PanelFault

_WRITE_SECONDS = 0.05
_READ_BYTES = 4096  # all that Linux keeps


class Port:
    def __init__(self, path: Path) -> None:
        self._path, self._decoder = path, Decoder()
        with self._faults("Check the cable, panel.port and the dialout group, and that nothing else uses it"):
            self._serial = serial.Serial(
                str(path), BAUD, timeout=0, write_timeout=_WRITE_SECONDS, exclusive=True
            )

    def send(self, message: bytes) -> None:
        with self._faults():
            self._serial.write(encode(message))

    def receive(self, wait_seconds: float = 0) -> list[bytes]:
        with self._faults():
            select.select([self._serial.fileno()], [], [], wait_seconds)
            return self._decoder.feed(self._serial.read(_READ_BYTES))

    def abandon(self) -> None:
        """Closing alone would wait up to 30 s for a stuck adapter to take the unsent bytes."""
        with suppress(OSError, termios.error):
            self._serial.reset_output_buffer()
        self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    @contextmanager
    def _faults(self, remedy: str = "Check its cable") -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise PanelFault(f"Cannot use the panel on {self._path}: {error}. {remedy}.") from None
