"""Fetches the frames of credentials that other doors enrolled, a batch at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edge_vein.directory.controller import Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential
from edge_vein.progress import progress
from edge_vein.site import frames
from edge_vein.site.member import Member

if TYPE_CHECKING:
    from edge_vein.site.encoding import Encoded

_BATCH = 64
_BATCHES_AHEAD = 2  # which keep the workers busy while one is stored
_GIVE_WAY_SECONDS = 2  # to someone at the sensor. A finger that stays there must not stop the intake.


def take_in(
    member: Member,
    wanted: Sequence[Credential],
    daemon: Controller | None = None,
    left: Callable[[int], object] = lambda count: None,
) -> list[str]:
    """In a daemon, each batch gets in as soon as it is encoded. Returns those that the database lacks."""
    if not wanted:
        return []
    directory, wanted, lacking = member.directory, _most_needed_first(member.directory, wanted), []
    starts, waiting = range(0, len(wanted), _BATCH), deque[tuple[int, frames.Fetched, "Encoded | None"]]()
    with ExitStack() as running:
        database, encoder = running.enter_context(member.connect()), None
        if daemon:
            from edge_vein.site.encoding import Encoder

            encoder = running.enter_context(closing(Encoder(directory, len(wanted))))
        for start in progress(starts, "Taking in the site", len(starts)):
            batch = wanted[start : start + _BATCH]
            fetched = frames.fetch(database, batch)
            lacking += [each.id for each in batch if each.id not in fetched]
            waiting.append((start + len(batch), fetched, encoder.submit(fetched) if encoder else None))
            while len(waiting) > _BATCHES_AHEAD * (start != starts[-1]):
                done, fetched, encoded = waiting.popleft()
                if daemon and encoded:
                    encoded.wait()
                    daemon.sensor_idle.wait(_GIVE_WAY_SECONDS)
                _store(directory, fetched, encoded)
                left(len(wanted) - done + len(lacking))
    return lacking


def _most_needed_first(directory: Directory, wanted: Sequence[Credential]) -> list[Credential]:
    """Those that this door's sensor reads, and of those the administrators'."""
    modality = directory.sensor.modality
    administrators = {person.id for person in directory.snapshot.administrators()}
    return sorted(
        wanted, key=lambda c: (not c.sensor or c.sensor.modality != modality, c.person not in administrators)
    )


def _store(directory: Directory, fetched: frames.Fetched, encoded: "Encoded | None") -> None:
    if not fetched:
        return
    with directory.changing() as change:
        store = directory.store
        for id, captures in fetched.items():
            if id in change.before.credentials and not any(store.captures(id)):
                store.put_captures(captures)
        if encoded:
            encoded.save(directory)
