"""The site's keys, and how a new one reaches each door that is still trusted."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Sequence

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from edge_vein.errors import StoreError
from edge_vein.storage.cipher import Cipher

_PUBLIC_BYTES = 32


def new_secret() -> str:
    return secrets.token_hex(32)


def cipher_of(secret: str) -> Cipher:
    return Cipher(bytes.fromhex(secret))


def unsealed(cipher: Cipher, sealed: bytes, *label: object) -> bytes | None:
    """None for what was altered, moved, or sealed under another key."""
    try:
        return cipher.unseal(sealed, *label)
    except StoreError:
        return None


def public_key_of(private_key: str) -> str:
    return _private(private_key).public_key().public_bytes_raw().hex()


class KeyRing:
    """Every key that the site has had. The earlier ones are only for reading records."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = tuple(keys)
        self.ciphers = {_digest(key, "id"): cipher_of(key) for key in keys}
        self.id = _digest(keys[-1], "id")
        self.cipher = self.ciphers[self.id]

    def extended(self) -> "KeyRing":
        return KeyRing([*self.keys, new_secret()])

    def blinded(self, text: str) -> str:
        """Equal for equal texts, and meaningless without the key."""
        return _digest(self.keys[-1], f"text {text}")

    def sealed(self, cipher: Cipher) -> bytes:
        return cipher.seal(json.dumps(self.keys).encode(), "keys")

    @classmethod
    def opened(cls, cipher: Cipher, sealed: bytes) -> "KeyRing | None":
        plain = unsealed(cipher, sealed, "keys")
        return cls(json.loads(plain)) if plain else None

    def handover_to(self, public_key: str) -> bytes:
        once = X25519PrivateKey.generate()
        return once.public_key().public_bytes_raw() + self.sealed(_agreed(once, bytes.fromhex(public_key)))

    def successor(self, handover: bytes, private_key: str) -> "KeyRing | None":
        """Only a ring that holds the present key counts: anyone can seal something for a door."""
        try:
            ring = self.opened(
                _agreed(_private(private_key), handover[:_PUBLIC_BYTES]), handover[_PUBLIC_BYTES:]
            )
        except (LookupError, TypeError, ValueError):
            return None
        return ring if ring and self.keys[-1] in ring.keys[:-1] else None


def _private(key: str) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(bytes.fromhex(key))


def _agreed(private: X25519PrivateKey, public: bytes) -> Cipher:
    return Cipher(hashlib.sha256(private.exchange(X25519PublicKey.from_public_bytes(public))).digest())


def _digest(key: str, purpose: str) -> str:
    return hmac.new(key.encode(), purpose.encode(), "sha256").hexdigest()[:16]
