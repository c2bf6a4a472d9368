"""Jetson CSI cameras, through Argus.

PyPI's OpenCV has no GStreamer, and gst-launch-1.0 cannot change exposure without restarting the camera.
So a child process runs the pipeline. It can also be killed when Argus hangs.
"""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from edge_vein.capture.cameras.pixels import grey_levels, grey_plane
from edge_vein.capture.cameras.source import (
    FRAME_PATIENCE_S,
    START_PATIENCE_S,
    CameraFault,
    SourceConfig,
    Stamp,
)
from edge_vein.settings import Location

_CHILD = Path(__file__).with_name("argus_child.py")
_GRACE_S = 1.5
_SHORTEST_EXPOSURE_US = 34  # some releases of nvarguscamerasrc ignore less
_REMEDY = "Check its ribbon cable and camera.sensor_id, or run: systemctl restart nvargus-daemon"


class ArgusConfig(SourceConfig):
    kind: Literal["argus"]
    sensor_id: int = Field(default=0, ge=0, le=255, strict=True)
    sensor_mode: int | None = Field(default=None, ge=0, le=255, strict=True)
    gain: float = Field(default=1, ge=1, le=16, strict=True)
    python: Location = Path("/usr/bin/python3")


class ArgusSource:
    def __init__(self, config: ArgusConfig, home: Path) -> None:
        self._config = config
        self._socket, theirs = socket.socketpair()
        with theirs, ExitStack() as handles:
            handles.enter_context(self._socket)
            self._replies = handles.enter_context(self._socket.makefile("rb"))
            self._child = _start_child(home / config.python, theirs.fileno(), _pipeline(config))
            handles.callback(self._end_child)
            self._socket.settimeout(START_PATIENCE_S + _GRACE_S)
            self._handles = handles.pop_all()

    def grab(self) -> Stamp:
        fields, _ = self._ask("grab")
        self._socket.settimeout(FRAME_PATIENCE_S + _GRACE_S)
        return Stamp(fields["time"], 1 / self._config.fps)

    def retrieve(self) -> np.ndarray | None:
        config, (_, pixels) = self._config, self._ask("retrieve")
        plane = grey_plane(np.frombuffer(pixels, np.uint8), "GREY", config.width, config.height)
        return None if plane is None else grey_levels(plane, config.video_range)

    def set_exposure(self, share: float) -> None:
        nanoseconds = 1000 * max(self._config.exposure_us(share), _SHORTEST_EXPOSURE_US)
        with suppress(OSError):  # the next grab says what became of the child
            self._socket.sendall(f"exposure {nanoseconds}\n".encode())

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
        # Argus chatters on standard output. Its errors, on standard error, join the daemon's log.
        return subprocess.Popen(
            list(map(str, arguments)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
        )
    except OSError as error:
        raise CameraFault(f"cannot run {python}: {error.strerror}. Correct camera.python.") from None


def _pipeline(config: ArgusConfig) -> str:
    mode = -1 if config.sensor_mode is None else config.sensor_mode
    size = f"width={config.width},height={config.height}"
    # Argus has no manual mode: ranges of one value leave its automatic exposure nothing to choose.
    return " ! ".join(
        (
            f"nvarguscamerasrc name=camera sensor-id={config.sensor_id} sensor-mode={mode} "
            f'gainrange="{config.gain:g} {config.gain:g}" ispdigitalgainrange="1 1" '
            "wbmode=0 aeantibanding=0 tnr-mode=0 ee-mode=0 do-timestamp=true",
            f"video/x-raw(memory:NVMM),format=NV12,{size},framerate={config.fps}/1",
            "nvvidconv",
            f"video/x-raw,format=GRAY8,{size}",
            "appsink name=sink max-buffers=1 drop=true sync=false",
        )
    )
