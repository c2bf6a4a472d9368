"""What the daemon does for a site all the time, done once by a command or a program."""

from contextlib import closing, suppress
from pathlib import Path

from edge_vein.directory.controller import Controller
from edge_vein.errors import SiteError
from edge_vein.site.documents import DocumentExchange
from edge_vein.site.intake import take_in
from edge_vein.site.member import Member
from edge_vein.site.replica import Replica
from edge_vein.storage.files import LOCK_FILE, locked

_MOST_WITHOUT_DAEMON = 500  # credentials whose frames are fetched. More are left to the daemon.


def catch_up(controller: Controller, all_frames: bool = False) -> None:
    directory = controller.directory
    if not isinstance(member := directory.site, Member):
        return
    replica = Replica(controller, member)
    with member.connect() as database:
        replica.exchange_documents(database)
        while replica.send_frames(database):
            pass
        if all_frames:
            replica.lacking = take_in(
                member, directory.awaiting_frames(), controller if controller.running else None
            )
        elif not controller.running:
            replica.lacking = _take_in_few(member)
        if not controller.running:
            controller.recorder.write_if_able()
            while replica.exchange_records(database):
                pass
            replica.frames_awaited = len(directory.awaiting_frames())
            replica.report(database)
            replica.documents.shorten_history(database)
        replica.save_bookmarks()
    if replica.documents.flaw:
        raise SiteError(replica.documents.flaw)


def catch_up_on_people(member: Member) -> None:
    """For a program. It leaves that to a daemon, whose loop would otherwise have to encode the frames."""
    if _daemon_runs(state := member.directory.store.path.parent):
        return
    with closing(Controller(state)) as controller, member.connect() as database:
        DocumentExchange(controller, member).exchange(database)
    _take_in_few(member)


def _take_in_few(member: Member) -> list[str]:
    wanted = member.directory.awaiting_frames()
    return take_in(member, wanted) if len(wanted) <= _MOST_WITHOUT_DAEMON else []


def _daemon_runs(state: Path) -> bool:
    try:
        with suppress(FileNotFoundError), locked(state / LOCK_FILE, wait=False):
            pass
    except BlockingIOError:
        return True
    return False
