"""A directory's fingers, ready to be matched. Templates and ELM heads are caches, made from the captures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from typing import NamedTuple

from edge_vein.capture.sensor import Sensor
from edge_vein.directory.documents import Credential
from edge_vein.directory.snapshot import Snapshot
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.progress import progress
from edge_vein.recognition import cache
from edge_vein.recognition.enrolment import same_fingers
from edge_vein.recognition.gallery import BLOCK_SIZE, Block, Gallery, Member
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.recognition.sample import Origin, Reference
from edge_vein.storage.store import MEMBERSHIP, Cache, Capture, Store

_READ_AT_ONCE = 32  # credentials. The store is not locked while they are encoded.
_PROBES = 3000  # in a larger store, only the first capture of each finger looks for its double
_SOUGHT_QUIETLY = 50  # with no progress bar, as in the background
_FALSE_CLASHES = 0.01  # the most that a whole store may be expected to show


class KeptFrames(NamedTuple):
    """All that it takes to encode one credential, on any thread or in another process."""

    credential: str
    sensor: Sensor | None
    frames: list[tuple[bytes, Origin]]

    @classmethod
    def of(cls, credential: Credential, captures: Iterable[Capture], store: Store) -> "KeptFrames":
        return cls(
            credential.id, credential.sensor, [(each.frame, _origin(each, store)) for each in captures]
        )

    def references(self, pipeline: BundlePipeline) -> list[Reference]:
        return list(filter(None, (pipeline.reference_of(*each, self.sensor) for each in self.frames)))


@dataclass(frozen=True)
class Matcher:
    """Never changed, so a thread that holds one has a model and a gallery that belong together."""

    pipeline: BundlePipeline
    gallery: Gallery = field(default_factory=Gallery)
    unusable: frozenset[str] = frozenset()  # credentials with no capture that this model can read

    def reads(self, credential: Credential) -> bool:
        """The doors of a site may differ in modality."""
        return bool(credential.sensor and credential.sensor.modality == self.pipeline.sensor.modality)

    def following(
        self, snapshot: Snapshot, store: Store, made: Mapping[str, Sequence[Reference]] | None = None
    ) -> "Matcher":
        """With just the snapshot's fingers. `made` has the references of those that are being enrolled."""
        gallery, made = self.gallery, made or {}
        wanted = {id: credential for id, credential in snapshot.credentials.items() if self.reads(credential)}
        for id in gallery.block_of.keys() - wanted.keys():
            gallery = gallery.without(id)
            self.pipeline.window.forget()
        missing = [id for id in wanted if id not in self.gallery.block_of and id not in self.unusable]
        if set(missing) - made.keys():
            with store.transaction():
                if store.local(MEMBERSHIP):  # another door's frames come some time after their credential
                    captured = store.captured()
                    missing = [id for id in missing if id in captured]
        members = self._members([wanted[id] for id in missing], store, made)
        if gallery.blocks and len(members) < BLOCK_SIZE:
            for member in members.values():
                gallery = gallery.with_member(member)
        elif members:
            first = max(gallery.blocks, default=-1) + 1
            gallery = Gallery(gallery.blocks | dict(enumerate(self._blocks(dict(members), store), first)))
        return Matcher(
            self.pipeline, gallery, self.unusable.union(missing).intersection(wanted) - members.keys()
        )

    def is_cached(self, store: Store) -> bool:
        return all(
            store.cache_keys(name, self.pipeline.stamp) == set(held) for name, held in self._entries().items()
        )

    def save(self, store: Store) -> None:
        for name, held in self._entries().items():
            saved = store.cache_keys(name, self.pipeline.stamp)
            new = ((key, _packed(held[key])) for key in held.keys() - saved)
            store.update_cache(name, self.pipeline.stamp, new, saved - held.keys())

    def doubles(self, credentials: list[str]) -> dict[str, list[str]]:
        """For each, the others that are the same finger."""
        members = {member.id: member for member in self.gallery.members}
        rate, found = min(DEFAULT_FALSE_ACCEPT_RATE, _FALSE_CLASHES / len(members)), {}
        shown = len(credentials) if len(credentials) > _SOUGHT_QUIETLY else 0
        for id in progress(credentials, "Seeking fingers that are enrolled twice", shown):
            probes = members[id].references[: 1 + _PROBES // len(members)]
            found[id] = [
                other for other in same_fingers(self.pipeline, probes, self.gallery, rate) if other != id
            ]
        return found

    def _entries(self) -> dict[Cache, Mapping[str, Member | Block]]:
        heads = {
            " ".join(member.id for member in block.members): block for block in self.gallery.blocks.values()
        }
        return {"templates": {member.id: member for member in self.gallery.members}, "heads": heads}

    def _members(
        self, credentials: list[Credential], store: Store, made: Mapping[str, Sequence[Reference]]
    ) -> dict[str, Member]:
        references, ids = dict(made), [credential.id for credential in credentials]
        with store.transaction():
            for id in ids:
                if id not in made and (packed := store.cached("templates", self.pipeline.stamp, id)):
                    references[id] = cache.unpack_references(packed)
        uncached = [credential for credential in credentials if credential.id not in references]
        references.update(progress(self._encoded(uncached, store), "Encoding", len(uncached)))
        return {id: Member(id, references[id]) for id in ids if references[id]}

    def _encoded(self, credentials: list[Credential], store: Store) -> Iterator[tuple[str, list[Reference]]]:
        with ThreadPoolExecutor(cpu_count()) as pool:
            for start in range(0, len(credentials), _READ_AT_ONCE):
                with store.transaction():
                    batch = credentials[start : start + _READ_AT_ONCE]
                    kept = [KeptFrames.of(each, store.captures(each.id), store) for each in batch]
                references = pool.map(lambda each: each.references(self.pipeline), kept)
                yield from zip((each.id for each in batch), references, strict=True)

    def _blocks(self, loose: dict[str, Member], store: Store) -> list[Block]:
        """Those whose heads are cached, and new ones for the members who are left."""
        blocks, stamp = [], self.pipeline.stamp
        with store.transaction():
            for key in sorted(store.cache_keys("heads", stamp)):
                if loose.keys() >= set(ids := key.split()) and (head := store.cached("heads", stamp, key)):
                    blocks.append(Block([loose.pop(id) for id in ids], cache.unpack_head(head, len(ids))))
        left = list(loose.values())
        groups = [left[start : start + BLOCK_SIZE] for start in range(0, len(left), BLOCK_SIZE)]
        return blocks + list(progress(map(Block, groups), "Fitting", len(groups) * (len(groups) > 1)))


def _origin(capture: Capture, store: Store) -> Origin:
    if capture.at < store.sensor_since:
        return Origin.FORMER_CAMERA
    return Origin.THIS_SENSOR if capture.door == store.door else Origin.ANOTHER_DOOR


def _packed(entry: Member | Block) -> bytes:
    return (
        cache.pack_references(entry.references) if isinstance(entry, Member) else cache.pack_head(entry.head)
    )
