"""Gives a store another model, by making every template again from the kept frames."""

import hashlib
from dataclasses import replace

from edge_vein.capture.images import from_jpeg
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import REGION_SHAPES, find_region
from edge_vein.inference.backends import open_backend
from edge_vein.inference.bundle import Bundle
from edge_vein.matching.block import Block
from edge_vein.matching.encoder import describe_to_enrol
from edge_vein.matching.template import Template
from edge_vein.people.person import owners_among
from edge_vein.storage.store import Store


class Reencoding:
    """The slow part, `prepare`, holds no lock for long, so people can be managed meanwhile."""

    def __init__(self, store: Store, bundle: Bundle) -> None:
        bundle.check_reads(store.sensor)
        self._store, self._bundle = store, bundle
        shape = REGION_SHAPES[store.sensor.modality]
        self._network = open_backend(bundle, shape, "onnxruntime", store.path.parent)
        self._made: dict[bytes, Template | None] = {}  # by the frame's hash

    def prepare(self) -> None:
        with self._store.transaction():
            names = self._store.names()
        lost = []
        for name in names:
            with self._store.transaction():
                frames = self._store.frames(name)
            if frames and not self._templates(frames):
                lost.append(name)
        if lost:
            raise _unusable(lost)

    def commit(self) -> int:
        """One transaction. Returns how many identities it holds."""
        store = self._store
        with store.transaction(writing=True):
            store.changed_elsewhere()  # raises if another change of model, or a restore, came first
            people = store.people()
            owners = owners_among(people)
            blocks = {n: [replace(m, templates=()) for m in old.members] for n, old in store.blocks(people)}
            store.set_bundle(self._bundle)
            for number, old_members in blocks.items():
                members = [replace(m, templates=self._templates(store.frames(m.name))) for m in old_members]
                for member in members:
                    if not member.templates:
                        raise _unusable([member.name])
                    store.rewrite(member, owners.get(member.name))
                store.set_head(number, Block(members))
        return sum(map(len, blocks.values()))

    def _templates(self, frames: list[bytes]) -> list[Template]:
        keys = [hashlib.sha256(frame).digest() for frame in frames]
        for key, frame in zip(keys, frames, strict=True):
            if key not in self._made:
                self._made[key] = self._encode(frame)
        return [template for key in keys if (template := self._made[key]) is not None]

    def _encode(self, jpeg: bytes) -> Template | None:
        try:
            return describe_to_enrol(find_region(from_jpeg(jpeg), self._store.sensor), self._network)
        except Unusable:
            return None


def _unusable(names: list[str]) -> VeinError:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return VeinError(
        f"No kept frame of {', '.join(names[:10])}{more} is usable now, so the model was not changed. "
        "Remove those fingers, change the model, and enrol them again."
    )
