"""Keeps a built engine on disk, and gives it back only whole and only to the set-up that built it."""

import hashlib
import os
import tempfile
from pathlib import Path

from edge_vein.errors import VeinError
from edge_vein.inference.reference import Shape

_CHECKSUM_BYTES = 32


class EngineCache:
    """The file is a SHA-256 of the key and the engine, then the engine."""

    def __init__(self, folder: Path, onnx_model: bytes, tensorrt: str, gpu: str, shape: Shape) -> None:
        self._prefix = "{}x{}-".format(*shape)
        parts = (hashlib.sha256(onnx_model).hexdigest(), tensorrt, gpu, self._prefix)
        self._key = hashlib.sha256("\n".join(parts).encode()).digest()
        self.path = folder / f"{self._prefix}{self._key.hex()[:16]}.engine"

    def read(self) -> bytes | None:
        """None if there is no engine for this key. Raises VeinError for one that cannot be used."""
        try:
            content = self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise VeinError(f"it cannot be read: {error.strerror}.") from None
        checksum, plan = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(plan):
            raise VeinError("it is cut off or damaged.")
        return plan

    def write(self, plan: bytes) -> None:
        """Also removes the stale engines of this shape. No fsync: the checksum catches a power cut."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # an engine is executable code
        handle, name = tempfile.mkstemp(".draft", self._prefix, self.path.parent)
        try:
            with os.fdopen(handle, "wb") as draft:
                draft.write(self._checksum(plan) + plan)
            Path(name).replace(self.path)
        finally:
            Path(name).unlink(missing_ok=True)
        for kind in ("engine", "draft"):
            for stale in self.path.parent.glob(f"{self._prefix}*.{kind}"):
                if stale.stem != self.path.stem:
                    stale.unlink(missing_ok=True)

    def _checksum(self, plan: bytes) -> bytes:
        return hashlib.sha256(self._key + plan).digest()
