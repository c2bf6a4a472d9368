"""The backup file: a header, then entries that are each encrypted and numbered. See docs/backup.md."""

import hashlib
import json
import os
import struct
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, count
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edge_vein.errors import VeinError

MAGIC = b"EdgeVein backup\n"
FORMAT = 3
GOOD_PASSPHRASE_LENGTH = 12
_HEADER = struct.Struct(f"<{len(MAGIC)}sHB16s")  # magic, format, log2 of scrypt's cost, salt
_SIZE = struct.Struct("<I")
_TAG_BYTES = 16
_COST = 17  # 128 MB and a third of a second for each guess
_MOST_COST = 17  # that a file may ask for
_CHUNK_BYTES = 2**18
_END = "end"

Entry = tuple[str, list[bytes]]


def sealed_archive(entries: Iterable[Entry], passphrase: str) -> Iterator[bytes]:
    header = _HEADER.pack(MAGIC, FORMAT, _COST, os.urandom(16))
    aes, nonces, pending = _cipher(passphrase, header), _nonces(), bytearray(header)
    for kind, parts in chain(entries, [(_END, [])]):
        entry = b"".join([json.dumps([kind, [len(part) for part in parts]]).encode(), b"\n", *parts])
        # The size is sealed too, so that a damaged one never sets how much memory is taken.
        for plain in (_SIZE.pack(len(entry)), entry):
            pending += aes.encrypt(next(nonces), plain, header)
        if len(pending) >= _CHUNK_BYTES or kind == _END:
            yield bytes(pending)
            pending.clear()


def read_archive(file: IO[bytes], passphrase: str) -> Iterator[Entry]:
    """Each entry is authentic, but only the end of the iteration shows that the file is whole."""
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise VeinError("That file is not an Edge Vein backup.")
    _, found, cost, _ = _HEADER.unpack(header)
    if found > FORMAT:
        raise VeinError(f"The backup has format {found}: it is damaged, or a later release wrote it.")
    if not 0 < cost <= _MOST_COST:
        raise damaged()
    aes, nonces = _cipher(passphrase, header), _nonces()

    def unsealed(size: int) -> bytes:
        return aes.decrypt(next(nonces), file.read(size + _TAG_BYTES), header)

    for number in count():
        try:
            head, _, body = unsealed(*_SIZE.unpack(unsealed(_SIZE.size))).partition(b"\n")
        except InvalidTag:
            if number:
                raise damaged() from None
            raise VeinError(
                "The passphrase is wrong, or the backup is damaged. Nothing was changed."
            ) from None
        kind, sizes = json.loads(head)
        if kind == _END:
            break
        yield kind, [body[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]
    if file.read(1):
        raise damaged()


def damaged() -> VeinError:
    return VeinError("The backup is damaged or cut off. Nothing was changed.")


def _cipher(passphrase: str, header: bytes) -> AESGCM:
    """The same words open it whether they were typed in a browser or saved in a file, on any system."""
    words = " ".join(unicodedata.normalize("NFKC", passphrase).split())
    if not words:
        raise VeinError("The passphrase is empty.")
    _, _, cost, salt = _HEADER.unpack(header)
    return AESGCM(hashlib.scrypt(words.encode(), salt=salt, n=2**cost, r=8, p=1, maxmem=2**28, dklen=32))


def _nonces() -> Iterator[bytes]:
    """Each file has its own key, so a count is safe. It also fixes the entries' order."""
    return (number.to_bytes(12, "little") for number in count())
