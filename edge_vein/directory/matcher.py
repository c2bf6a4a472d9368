"""A directory's fingers, ready to be matched. Templates and blocks are caches, made from the captures."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from os import cpu_count
from typing import NamedTuple

from edge_vein.capture.sensor import Sensor
from edge_vein.directory.documents import Credential, parse
from edge_vein.directory.snapshot import Snapshot
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.progress import progress
from edge_vein.recognition import cache
from edge_vein.recognition.enrolment import same_fingers
from edge_vein.recognition.gallery import BLOCK_SIZE, Block, Gallery, Member, in_blocks
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.recognition.sample import Origin, Reference
from edge_vein.storage.store import MEMBERSHIP, Capture, Store

HELD = 2000  # fingers whose templates are loaded. The rest stay sealed on disk until they are shortlisted.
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
    awaited: frozenset[str] = frozenset()  # those of another door whose frames have yet to come

    def reads(self, credential: Credential) -> bool:
        """The doors of a site may differ in modality."""
        return bool(credential.sensor and credential.sensor.modality == self.pipeline.sensor.modality)

    def following(
        self,
        snapshot: Snapshot,
        store: Store,
        made: Mapping[str, Sequence[Reference]] | None = None,
        changed: Collection[str] | None = None,
    ) -> "Matcher":
        """With just the snapshot's fingers.

        `made` has the references of those that are being enrolled. `changed` has the ids of all documents
        that differ from the last snapshot's, if they are known, which spares a look at everyone.
        """
        gallery, made, credentials = self.gallery, made or {}, snapshot.credentials
        if not gallery.pages:
            gallery = replace(gallery, read=partial(_read_apart, self.pipeline, store))
        missing, awaited = {}, frozenset[str]()
        for id in [*gallery.ids, *credentials] if changed is None else [*changed, *self.awaited]:
            if id in gallery.ids and id not in credentials:
                gallery = gallery.without(id)
                self.pipeline.window.forget()
            elif (
                id in credentials
                and id not in gallery.ids
                and id not in self.unusable
                and self.reads(credentials[id])
            ):
                missing[id] = credentials[id]
        if missing.keys() - made.keys():
            with store.transaction():
                if store.local(MEMBERSHIP):  # another door's frames come some time after their credential
                    awaited = frozenset(missing.keys() - store.captured())
                    missing = {id: each for id, each in missing.items() if id not in awaited}
                gallery = gallery.with_blocks(self._cached_blocks(missing, store, HELD - len(gallery.ids)))
        members = self._members([each for id, each in missing.items() if id not in gallery.ids], store, made)
        if gallery.pages and len(members) < BLOCK_SIZE:
            for member in members:
                gallery = gallery.with_member(member, partial(_read, self.pipeline, store))
        else:
            groups = in_blocks(members)
            shown = len(groups) * (len(groups) > 1)
            gallery = gallery.with_blocks(progress(map(Block.of, groups), "Fitting", shown))
        unusable = (id for id in (*self.unusable, *missing) if id in credentials and id not in gallery.ids)
        return Matcher(self.pipeline, gallery, frozenset(unusable), awaited)

    def is_cached(self, store: Store) -> bool:
        keys = set(map(cache.block_key, self.gallery.blocks))
        return store.cache_keys("heads", self.pipeline.stamp) == keys and self._has_every_template(store)

    def save(self, store: Store) -> None:
        stamp, blocks = self.pipeline.stamp, {cache.block_key(block): block for block in self.gallery.blocks}
        saved = store.cache_keys("heads", stamp)
        new = blocks.keys() - saved
        store.update_cache(
            "heads", stamp, ((key, cache.pack_block(blocks[key])) for key in new), saved - blocks.keys()
        )
        self._save_templates(store, [id for key in new for id in blocks[key].held], ())
        if not self._has_every_template(store):  # listing them all takes a while
            saved = store.cache_keys("templates", stamp)
            self._save_templates(store, self.gallery.ids - saved, saved - self.gallery.ids)

    def doubles(self, credentials: list[str]) -> dict[str, list[str]]:
        """For each, the others that are the same finger."""
        enrolled = len(self.gallery.ids)
        rate, found = min(DEFAULT_FALSE_ACCEPT_RATE, _FALSE_CLASHES / enrolled), {}
        shown = len(credentials) if len(credentials) > _SOUGHT_QUIETLY else 0
        for id in progress(credentials, "Seeking fingers that are enrolled twice", shown):
            if probes := self.gallery.member(id).references[: 1 + _PROBES // enrolled]:
                found[id] = [
                    other for other in same_fingers(self.pipeline, probes, self.gallery, rate) if other != id
                ]
        return found

    def _has_every_template(self, store: Store) -> bool:
        return store.cache_size("templates") == len(self.gallery.ids)

    def _save_templates(self, store: Store, ids: Iterable[str], stale: Iterable[str]) -> None:
        stamp, gallery = self.pipeline.stamp, replace(self.gallery, read=partial(_read, self.pipeline, store))
        unsaved = [id for id in ids if not store.cached("templates", stamp, id)]
        entries = ((id, cache.pack_references(gallery.member(id).references)) for id in unsaved)
        store.update_cache("templates", stamp, entries, stale)

    def _cached_blocks(self, wanted: Iterable[str], store: Store, room: int) -> Iterator[Block]:
        """They hold their members' templates for as long as there is room."""
        stamp, loose = self.pipeline.stamp, set(wanted)
        for key in sorted(store.cache_keys("heads", stamp)):
            if loose.issuperset(key.split()) and (packed := store.cached("heads", stamp, key)):
                block = cache.unpack_block(key, packed)
                held = {id: _read(self.pipeline, store, id) for id in block.ids[: max(room, 0)]}
                if all(member.references for member in held.values()):
                    loose.difference_update(block.ids)
                    room -= len(held)
                    yield replace(block, held=held)

    def _members(
        self, credentials: list[Credential], store: Store, made: Mapping[str, Sequence[Reference]]
    ) -> list[Member]:
        references, ids = dict(made), [credential.id for credential in credentials]
        with store.transaction():
            for id in ids:
                if id not in made and (packed := store.cached("templates", self.pipeline.stamp, id)):
                    references[id] = cache.unpack_references(packed)
        uncached = [credential for credential in credentials if credential.id not in references]
        references.update(progress(self._encoded(uncached, store), "Encoding", len(uncached)))
        return [Member(id, references[id]) for id in ids if references[id]]

    def _encoded(self, credentials: list[Credential], store: Store) -> Iterator[tuple[str, list[Reference]]]:
        with ThreadPoolExecutor(cpu_count()) as pool:
            for start in range(0, len(credentials), _READ_AT_ONCE):
                with store.transaction():
                    batch = credentials[start : start + _READ_AT_ONCE]
                    kept = [KeptFrames.of(each, store.captures(each.id), store) for each in batch]
                references = pool.map(lambda each: each.references(self.pipeline), kept)
                yield from zip((each.id for each in batch), references, strict=True)


def _read(pipeline: BundlePipeline, store: Store, id: str) -> Member:
    """From the cache, or else from its captures."""
    with store.transaction():
        if packed := store.cached("templates", pipeline.stamp, id):
            return Member(id, cache.unpack_references(packed))
        stored = store.document(id)
        if not (stored and isinstance(credential := parse(stored), Credential)):
            return Member(id, ())
        kept = KeptFrames.of(credential, store.captures(id), store)
    return Member(id, kept.references(pipeline))


def _read_apart(pipeline: BundlePipeline, store: Store, id: str) -> Member:
    """For any thread. A change that waits for a backup shuts out readers, and the door must not wait too."""
    if packed := store.peek("templates", pipeline.stamp, id):
        return Member(id, cache.unpack_references(packed))
    with closing(Store(store.path, store.cipher, blank=True)) as apart:
        apart.door, apart.sensor_since = store.door, store.sensor_since
        return _read(pipeline, apart, id)


def _origin(capture: Capture, store: Store) -> Origin:
    if capture.at < store.sensor_since:
        return Origin.FORMER_CAMERA
    return Origin.THIS_SENSOR if capture.door == store.door else Origin.ANOTHER_DOOR
