"""SLIP framing (RFC 1055) with a CRC-32. firmware/frames.c is the other end."""

import zlib

_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_LONGEST_ON_WIRE = 128


def encode(message: bytes) -> bytes:
    """The leading END closes whatever noise came before."""
    body = message + _checksum(message)
    return _END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Decoder:
    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The messages that `data` completes. Damaged frames are dropped."""
        *frames, unfinished = (self._unfinished + data).split(_END)
        self._unfinished = unfinished[:_LONGEST_ON_WIRE]
        bodies = (frame.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE) for frame in frames)
        return [body[:-4] for body in bodies if len(body) > 4 and body[-4:] == _checksum(body[:-4])]


def _checksum(message: bytes) -> bytes:
    return zlib.crc32(message).to_bytes(4, "little")
