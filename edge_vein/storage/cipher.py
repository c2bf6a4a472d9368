"""Authenticated encryption under the key file."""

import json
import os
import stat
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from edge_vein.errors import StoreError
from edge_vein.storage.files import written_whole

_KEY_BYTES = 32
NONCE_BYTES = 12


class Cipher:
    """Sealed data opens only under the label it was sealed with, so it cannot be moved to another record."""

    def __init__(self, key: bytes | None = None) -> None:
        """Without a key, it makes a new one."""
        self._key = key or os.urandom(_KEY_BYTES)
        self._aes = AESGCM(self._key)

    @classmethod
    def load(cls, key_file: Path) -> "Cipher":
        if not key_file.exists():
            raise StoreError(
                f"The key {key_file} is missing. Put it back: the store cannot be read without it."
            )
        if not key_file.is_file():
            raise StoreError(f"The key {key_file} is not a file. Name the key's file.")
        if stat.S_IMODE(key_file.stat().st_mode) & 0o077:
            raise StoreError(f"Other users can reach the key. Run: chmod 600 {key_file}")
        key = key_file.read_bytes()
        if len(key) != _KEY_BYTES:
            raise StoreError(
                f"The key {key_file} is damaged: it has {len(key)} bytes, not {_KEY_BYTES}. "
                "Put back a copy, or delete it and restore a backup with --replace."
            )
        return cls(key)

    def save(self, key_file: Path) -> None:
        with written_whole(key_file) as draft:
            draft.write_bytes(self._key)

    def seal(self, data: bytes, *label: object) -> bytes:
        """The nonce goes last. SQLite can leave a copy of a large row's start behind, but not of its end."""
        nonce = os.urandom(NONCE_BYTES)
        return self._aes.encrypt(nonce, data, json.dumps(label).encode()) + nonce

    def unseal(self, sealed: bytes, *label: object) -> bytes:
        try:
            return self._aes.decrypt(sealed[-NONCE_BYTES:], sealed[:-NONCE_BYTES], json.dumps(label).encode())
        except (InvalidTag, TypeError, ValueError):
            what = " ".join(map(str, label[:2]))
            raise StoreError(
                f"The store's {what} is damaged or altered, or the key is another store's."
            ) from None
