"""Tells systemd that the daemon is ready, and that its loop still turns."""

import os
import re
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        address = re.sub("^@", "\0", address)  # an abstract socket
        # A lost message must not stop the door: if they keep being lost, the watchdog restarts it.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(message.encode(), socket.MSG_DONTWAIT, address)
