"""The routes about the door as a whole: status, records, backups and the model."""

import io
import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import IO, Any, cast
from urllib.parse import unquote

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from edge_vein.api.client import PASSPHRASE_HEADER
from edge_vein.api.public import Paging, link_next, public
from edge_vein.api.requests import actor, files, flag
from edge_vein.api.shapes import Done, RecordShown
from edge_vein.directory.operations import alarms, backups, door, record_feed, records
from edge_vein.errors import VeinError
from edge_vein.storage.setup import Model, as_model

routes = Blueprint("door", __name__)
log = logging.getLogger("edge-vein")


@routes.get("/status")
def status() -> ResponseReturnValue:
    return asdict(door.status(actor()))


@public("POST", "/door/unlock")
def unlock() -> Done:
    """Open the door once"""
    return Done(done=door.unlock(actor(), _asked_at()))


@public("POST", "/door/lockdown")
def lock_down() -> Done:
    """Let only administrators' veins and the exit button open the door"""
    return Done(done=door.lock_down(actor(), _asked_at()))


@public("POST", "/door/normal")
def end_lockdown() -> Done:
    """End a lockdown"""
    return Done(done=door.end_lockdown(actor(), _asked_at()))


@public("GET", "/records")
def list_records(query: Paging) -> list[RecordShown]:
    """List records, in the order of their arrival

    To follow them, give the last id that you have as `after`. In a site they are those of every door, each
    named in `door`, in the order in which they reached this one. So follow them at one door: a door that was
    cut off delivers its records late, and each door has its own order.
    """
    found = record_feed.after(actor(), query.after, query.limit + 1)
    if len(found) > query.limit:
        link_next(query, found[query.limit - 1]["id"])
    return [RecordShown(**record) for record in found[: query.limit]]


@routes.get("/alarms")
def list_alarms() -> ResponseReturnValue:
    return [asdict(alarm) for alarm in alarms.standing(actor().controller)]


@routes.post("/alarms/<id>/acknowledge")
def acknowledge(id: str) -> ResponseReturnValue:
    return asdict(alarms.acknowledge(actor(), id))


@routes.post("/clock/accept")
def accept_clock() -> ResponseReturnValue:
    door.accept_clock(actor())
    return {}


@routes.get("/records.csv")
def export_records() -> Response:
    return Response(_download(records.export_csv(actor(), request.args)), mimetype="text/csv")


@routes.get("/records/count")
def count_records() -> ResponseReturnValue:
    return {"count": records.count(actor(), request.args)}


@routes.post("/backup")
def backup() -> Response:
    chunks = _download(backups.backup(actor(), _passphrase()))
    return Response(
        chunks,
        headers={"Fingers": str(actor().directory.snapshot.finger_count())},
        mimetype="application/octet-stream",
    )


@routes.post("/restore")
def restore() -> ResponseReturnValue:
    request.max_content_length = 2**62  # it is read as it comes, so only the disk limits it
    file = cast(IO[bytes], io.BufferedReader(cast(Any, request.stream), 2**18))
    if flag("preview"):
        return asdict(backups.preview(actor(), file, _passphrase()))
    return asdict(backups.restore(actor(), file, _passphrase(), flag("replace")))


@routes.post("/sensor/relearn")
def relearn() -> ResponseReturnValue:
    from edge_vein.directory.operations import sensor

    sensor.relearn(actor())
    return {}


@routes.put("/model")
def change_model() -> ResponseReturnValue:
    """The body is a bundle's files. It is empty for the shipped model, or to undo."""
    from edge_vein.directory.operations import model
    from edge_vein.inference.bundle import Bundle

    wanted: Model | None = None if flag("undo") else {}
    if request.content_length:
        try:
            wanted = as_model(Bundle.from_files(dict(files())))
        except KeyError as error:
            raise VeinError(f"That is not a bundle: it lacks {error}.") from None
    return asdict(model.change(actor(), wanted, flag("force"), flag("preview")))


def _asked_at() -> float | None:
    return request.args.get("asked_at", type=float)


def _passphrase() -> str:
    return unquote(request.headers.get(PASSPHRASE_HEADER, ""))


def _download(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """An early error becomes the reply. A later one can only cut the reply off, so the log gets its cause."""

    def whole(first: bytes) -> Iterator[bytes]:
        try:
            yield first
            yield from chunks
        except (VeinError, OSError) as error:
            log.error("A download failed: %s", error)
            raise

    return whole(next(chunks))
