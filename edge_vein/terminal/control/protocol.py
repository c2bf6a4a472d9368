"""What a request holds, and how images and bundles travel in it."""

import base64
import zlib
from typing import IO, Literal
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import Field, JsonValue, PositiveInt

from edge_vein.errors import VeinError
from edge_vein.inference.bundle import Bundle
from edge_vein.settings import Settings

MAX_REQUEST_BYTES = 64_000_000


class Picture(Settings):
    """Grey levels, not a path: the daemon may not be able to read the caller's files."""

    columns: PositiveInt
    levels: str

    @classmethod
    def of(cls, grey: np.ndarray) -> "Picture":
        return cls(columns=grey.shape[1], levels=base64.b64encode(grey.astype("<f4").tobytes()).decode())

    def grey(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.levels), "<f4").reshape(-1, self.columns)


class Request(Settings):
    """A call of one of the operations. Its `file` or `bundle` goes beside it, as a file descriptor."""

    call: Literal[
        "add_person",
        "backup",
        "change_model",
        "change_person",
        "enroll",
        "export_people",
        "export_records",
        "identify",
        "import_people",
        "people",
        "refusal",
        "remove",
        "restore",
        "set_password",
        "start_enrolment",
        "status",
        "verify",
    ]
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    pictures: tuple[Picture, ...] = ()


def pack_bundle(bundle: Bundle, file: IO[bytes]) -> None:
    with ZipFile(file, "w") as packed:
        for name, data in bundle.files.items():
            packed.writestr(name, data)
    file.flush()


def unpack_bundle(file: IO[bytes]) -> Bundle:
    try:
        with ZipFile(file) as packed:
            files = {name: packed.read(name) for name in packed.namelist()}
    except (BadZipFile, EOFError, RuntimeError, zlib.error):
        raise VeinError("The bundle was damaged on its way to the daemon. Try again.") from None
    return Bundle.from_files(files)
