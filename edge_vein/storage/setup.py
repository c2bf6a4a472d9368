"""The sensor and the model that a store is bound to."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from edge_vein.capture.sensor import Sensor

if TYPE_CHECKING:
    from edge_vein.inference.bundle import Bundle

# A bundle's files. There are none for the shipped model, so that a store follows it from release to release.
Model = dict[str, bytes]
_MANIFEST = "manifest.json"
# Of the manifests of this and earlier releases. Their stores, backups and settings may hold a copy.
_ONCE_SHIPPED = {
    *("684a620ac72004c6", "ba7a359990a98222", "26b88733a051b826", "acf3004a082e611b"),
    *("b3a4824e00327287", "ef5804f1e6c6b4b1", "63516b147537cf28", "f782499f72b17f59"),
    *("50c461220d82cb16", "6d981ac5dd11ab97", "32826e03bebecc03", "e6dcfd1de67c71e2"),
    *("729d0f7a2dcfb415", "359dc6c260f92c29"),
}


@dataclass(frozen=True)
class Setup:
    sensor: Sensor = field(default_factory=Sensor)
    model: Model = field(default_factory=dict)
    previous: Model | None = None  # the one before the last change of model, if there has been one

    def pack(self) -> list[bytes]:
        previous = None if self.previous is None else list(self.previous)
        listing = {"sensor": self.sensor.model_dump(), "model": list(self.model), "previous": previous}
        return [json.dumps(listing).encode(), *self.model.values(), *(self.previous or {}).values()]

    @classmethod
    def unpack(cls, parts: list[bytes]) -> "Setup":
        listing = json.loads(parts[0])
        names, earlier = listing["model"], listing["previous"]
        model = dict(zip(names, parts[1 : 1 + len(names)], strict=True))
        previous = dict(zip(earlier or (), parts[1 + len(names) :], strict=True))
        return cls(Sensor.model_validate(listing["sensor"]), model, None if earlier is None else previous)


def bundle_of(model: Model) -> "Bundle":
    from edge_vein.inference.bundle import Bundle  # only on demand, since it loads the imaging libraries

    return Bundle.from_files(model) if model else Bundle.load()


def load_model(folder: str | PathLike[str]) -> Model:
    from edge_vein.inference.bundle import Bundle

    with suppress(OSError, ValueError):  # loading it says what is wrong
        found = {_MANIFEST: (Path(folder) / _MANIFEST).read_bytes()}
        if was_shipped(found) and not same_model(found, Bundle.load().files):
            return {}  # an earlier release's, which this one may be unable to load
    return as_model(Bundle.load(folder))


def as_model(bundle: "Bundle") -> Model:
    return {} if was_shipped(bundle.files) or same_model(bundle.files, bundle_of({}).files) else bundle.files


def was_shipped(model: Model) -> bool:
    return _digest(model) in _ONCE_SHIPPED


def same_model(one: Model, other: Model) -> bool:
    """A manifest holds the hashes of the other files."""
    return _digest(one) == _digest(other)


def _digest(model: Model) -> str:
    manifest = json.loads(model.get(_MANIFEST, b"null").decode("utf-8-sig", "replace"))
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:16]
