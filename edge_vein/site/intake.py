"""Fetches the frames of credentials that other doors enrolled, a batch at a time."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential
from edge_vein.progress import progress
from edge_vein.site import frames
from edge_vein.site.member import Member
from edge_vein.storage.store import Capture

if TYPE_CHECKING:
    from edge_vein.directory.matcher import Matcher
    from edge_vein.site.encoding import Entries

_BATCH = 64
_FEW = 32  # encoding so many takes less than starting the workers
Fetched = dict[str, list[Capture]]


def take_in(
    member: Member, wanted: Sequence[Credential], matcher: "Matcher | None", left: Callable[[int], object]
) -> list[str]:
    """With a matcher, each batch gets in as soon as it is encoded. Returns those that the database lacks."""
    directory, lacking = member.directory, list[str]()
    modality, people = directory.sensor.modality, directory.snapshot.people
    administrators = {id for id, person in people.items() if person.admin}
    wanted = sorted(
        wanted, key=lambda c: (not c.sensor or c.sensor.modality != modality, c.person not in administrators)
    )

    def batches() -> Generator[Fetched, None, None]:
        with member.connect() as database:
            batch: list[Credential] = []
            for done, credential in enumerate(progress(wanted, "Taking in the site", len(wanted)), 1):
                batch.append(credential)
                if len(batch) == _BATCH or done == len(wanted):
                    fetched = frames.fetch(database, batch)
                    lacking.extend(each.id for each in batch if each.id not in fetched)
                    yield fetched
                    left(len(wanted) - done + len(batch))
                    batch = []

    with closing(batches()) as fetching:
        many = len(wanted) > _FEW
        for fetched, entries in _encoded(fetching, directory, matcher, many):
            _store(directory, fetched, entries, matcher)
    return lacking


def _encoded(
    batches: Iterator[Fetched], directory: Directory, matcher: "Matcher | None", many: bool
) -> "Iterator[tuple[Fetched, list[Entries]]]":
    if not matcher:
        yield from ((fetched, []) for fetched in batches)
        return
    from edge_vein.directory.matcher import KeptFrames
    from edge_vein.recognition.gallery import BLOCK_SIZE
    from edge_vein.site.encoding import Workers, cache_entries

    with ExitStack() as running:
        workers = running.enter_context(closing(Workers(directory.store.setup))) if many else None
        submitted = []
        for fetched in batches:
            credentials = filter(None, map(directory.snapshot.credentials.get, fetched))
            jobs = [KeptFrames.of(c, fetched[c.id], directory.store) for c in credentials if matcher.reads(c)]
            blocks = [jobs[start : start + BLOCK_SIZE] for start in range(0, len(jobs), BLOCK_SIZE)]
            if not workers:
                yield fetched, [cache_entries(matcher.pipeline, block) for block in blocks]
                continue
            submitted.append((fetched, [workers.submit(block) for block in blocks]))
            if len(submitted) > 1:  # the workers have the next batch while this one is stored
                earlier, results = submitted.pop(0)
                yield earlier, [each.result() for each in results]
        for earlier, results in submitted:
            yield earlier, [each.result() for each in results]


def _store(
    directory: Directory, fetched: Fetched, encoded: "list[Entries]", matcher: "Matcher | None"
) -> None:
    if not fetched:
        return
    with directory.changing() as change:
        store = directory.store
        for id, captures in fetched.items():
            if id in change.before.credentials and not any(store.captures(id)):
                store.put_captures(captures)
        if matcher and matcher.pipeline is directory.matcher.pipeline:
            for entries in encoded:
                for name, made in entries.items():  # the matcher drops any that is no longer wanted
                    store.update_cache(name, matcher.pipeline.stamp, made.items(), ())
