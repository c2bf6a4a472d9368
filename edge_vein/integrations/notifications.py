"""Sends alarms through Apprise: by mail, ntfy, chat or a webhook."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from edge_vein.directory.controller import Controller
from edge_vein.directory.operations.alarms import shown
from edge_vein.errors import VeinError
from edge_vein.integrations.config import NotificationsConfig
from edge_vein.records.alarms import Alarm
from edge_vein.settings import read_text

_LOOK_EVERY_SECONDS = 0.2
_REST_SECONDS = 5  # what comes meanwhile goes in one message
_LONGEST_REST_SECONDS = 60


class _Senders:
    """A thread and a channel for each address, so that one that is down holds up no other."""

    def __init__(self, controller: Controller, name: str) -> None:
        self._controller, self._name = controller, name
        self._failing: set[int] = set()
        self._lock = threading.Lock()
        self.stopping = threading.Event()

    def start(self, line: int, url: str, service: Any) -> None:
        channel = sha256(url.encode()).hexdigest()[:8]  # the address holds a secret
        self._controller.alarms.open_channel(channel, faults=True)
        threading.Thread(target=self._run, args=(line, channel, service), daemon=True).start()

    def _run(self, line: int, channel: str, service: Any) -> None:
        alarms, rest = self._controller.alarms, 0.0
        while not self.stopping.wait(rest or _LOOK_EVERY_SECONDS):
            if not (waiting := alarms.unsent(channel)):
                rest = 0
                continue
            if sent := service.notify(**self._message(waiting), notify_type="failure", body_format="text"):
                alarms.sent(channel, waiting)
            rest = _REST_SECONDS if sent else min(2 * rest or 1, _LONGEST_REST_SECONDS)
            self._report(line, bool(sent))

    def _message(self, waiting: list[Alarm]) -> dict[str, str]:
        latest = [shown(self._controller, a) for a in {(a.subject, a.person): a for a in waiting}.values()]
        title = latest[0].what + f", and {len(latest) - 1} more" * (len(latest) > 1)
        return {"title": f"{self._name}: {title}", "body": "\n\n".join(alarm.text for alarm in latest)}

    def _report(self, line: int, sent: bool) -> None:
        with self._lock:
            self._failing = self._failing - {line} if sent else self._failing | {line}
            lines = " and ".join(map(str, sorted(self._failing)))
            cause = (
                f"Nothing gets through to the address on line {lines}. See also the unit's IPAddressAllow."
            )
            self._controller.set_fault("notifications", cause if lines else None)


@contextmanager
def serving(controller: Controller, config: NotificationsConfig, home: Path) -> Iterator[None]:
    try:
        from apprise import Apprise
    except ImportError:
        raise VeinError("[notifications] needs Apprise: pip install 'edge-vein[notifications]'") from None
    addresses = []
    for line, url in enumerate(map(str.strip, read_text(home / config.urls_file).splitlines()), 1):
        if url and not url.startswith("#"):
            if not (service := Apprise()).add(url):
                raise VeinError(f"Line {line} of {config.urls_file} is not an address that Apprise knows.")
            addresses.append((line, url, service))
    if not addresses:
        raise VeinError(f"{config.urls_file} holds no address. Write one on each line.")
    senders = _Senders(controller, config.name)
    for address in addresses:
        senders.start(*address)
    try:
        yield
    finally:
        senders.stopping.set()  # a slow server must not hold up a restart, which sends what is left
