"""One run of a GStreamer pipeline, in a child process. `argus_child.py` is the other end.

PyPI's OpenCV has no GStreamer, and gst-launch-1.0 cannot change exposure without restarting the camera.
A child can also be killed when Argus hangs.
"""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from edge_vein.capture.cameras.source import FRAME_PATIENCE_S, START_PATIENCE_S, CameraFault

_CHILD = Path(__file__).with_name("argus_child.py")
_GRACE_S = 1.5
_SHORTEST_EXPOSURE_US = 34  # some releases of nvarguscamerasrc ignore less
_REMEDY = "Check its ribbon cable and camera.sensor_id, or run: systemctl restart nvargus-daemon"


class Pipeline:
    def __init__(self, python: Path, description: str) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs, ExitStack() as handles:
            handles.enter_context(self._socket)
            self._replies = handles.enter_context(self._socket.makefile("rb"))
            self._child = _start_child(python, theirs.fileno(), description)
            handles.callback(self._end_child)
            self._socket.settimeout(START_PATIENCE_S + _GRACE_S)
            self._handles = handles.pop_all()

    def grab(self) -> float:
        """The frame's time. The first call starts the camera."""
        fields, _ = self._ask("grab")
        self._socket.settimeout(FRAME_PATIENCE_S + _GRACE_S)
        return float(fields["time"])

    def pixels(self) -> bytes:
        return self._ask("retrieve")[1]

    def printed(self) -> str:
        """What the plugin has printed since the last call: its only word on its modes and limits."""
        return self._ask("printed")[1].decode(errors="replace")

    def set_exposure(self, microseconds: int) -> None:
        with suppress(OSError):  # the next grab says what became of the child
            self._socket.sendall(f"exposure {1000 * max(microseconds, _SHORTEST_EXPOSURE_US)}\n".encode())

    def close(self) -> None:
        self._handles.close()

    def _ask(self, request: str) -> tuple[dict[str, Any], bytes]:
        try:
            self._socket.sendall(f"{request}\n".encode())
            fields = json.loads(self._replies.readline())
            pixels = self._replies.read(fields["size"])
        except TimeoutError:
            raise CameraFault(f"hangs. {_REMEDY}") from None
        except (OSError, ValueError):
            raise CameraFault(f"lost its GStreamer process. {_REMEDY}") from None
        if "missing" in fields:
            raise CameraFault(
                f"cannot use GStreamer ({fields['missing']}). Run: apt install python3-gi "
                "gir1.2-gstreamer-1.0 gstreamer1.0-plugins-base nvidia-l4t-gstreamer"
            )
        if "error" in fields:
            raise CameraFault(f"failed ({fields['error']}). {_REMEDY}")
        return fields, pixels

    def _end_child(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        try:
            self._child.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()


def _start_child(python: Path, descriptor: int, pipeline: str) -> subprocess.Popen[bytes]:
    arguments = (python, _CHILD, descriptor, START_PATIENCE_S, FRAME_PATIENCE_S, pipeline)
    try:
        # Argus's errors, on standard error, join the daemon's log.
        return subprocess.Popen(
            list(map(str, arguments)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
        )
    except OSError as error:
        raise CameraFault(f"cannot run {python}: {error.strerror}. Correct camera.python.") from None
