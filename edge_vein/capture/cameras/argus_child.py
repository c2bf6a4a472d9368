"""Runs a GStreamer pipeline for `argus_pipeline.py`, under the system's Python: it imports nothing of ours.

Arguments: a socket's descriptor, the seconds to wait for the first frame and for later ones, the pipeline.
Requests are lines: `exposure NANOSECONDS`, `grab`, `retrieve` or `printed`. All but the first get a line of
JSON in reply, and then `size` bytes. The process ends when the socket closes, so it is never orphaned.
"""

import ctypes
import json
import os
import socket
import sys
from contextlib import suppress
from io import BufferedIOBase
from typing import Any


def _reply(channel: BufferedIOBase, pixels: bytes = b"", **fields: object) -> None:
    channel.write(json.dumps({"size": len(pixels), **fields}).encode() + b"\n" + pixels)
    channel.flush()


def _gstreamer() -> Any:
    import gi  # type: ignore[import-not-found]

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst  # type: ignore[import-not-found]

    Gst.init(None)
    return Gst


def _keep_output() -> int:
    """Where standard output can be read back. Once the pipe is full, more is dropped, and nothing waits."""
    kept, output = os.pipe2(os.O_NONBLOCK)
    os.dup2(output, sys.stdout.fileno())
    return kept


def _printed(kept: int) -> bytes:
    ctypes.CDLL(None).fflush(None)  # the plugin uses printf
    with suppress(BlockingIOError):
        return os.read(kept, 1 << 16)
    return b""


def _serve(channel: BufferedIOBase, gst: Any, pipeline: Any, start_s: int, frame_s: int) -> None:
    kept = _keep_output()
    camera, sink = pipeline.get_by_name("camera"), pipeline.get_by_name("sink")
    buffer: Any = None
    for line in channel:
        request, *values = line.decode().split()
        if request == "exposure":
            camera.set_property("exposuretimerange", f"{values[0]} {values[0]}")
        elif request == "grab":
            if buffer is None:
                pipeline.set_state(gst.State.PLAYING)  # only now, so that it starts at the right exposure
            sample = sink.emit("try-pull-sample", (start_s if buffer is None else frame_s) * gst.SECOND)
            if sample is None:
                message = pipeline.get_bus().pop_filtered(gst.MessageType.ERROR)
                _reply(channel, error=message.parse_error()[0].message if message else "no frame came")
                return
            buffer = sample.get_buffer()
            _reply(channel, time=(pipeline.get_base_time() + buffer.pts) / gst.SECOND)
        elif request == "printed":
            _reply(channel, _printed(kept))
        else:
            _reply(channel, buffer.extract_dup(0, buffer.get_size()))


def main(descriptor: str, start_s: str, frame_s: str, description: str) -> None:
    with suppress(ConnectionError), socket.socket(fileno=int(descriptor)).makefile("rwb") as channel:
        try:
            gst = _gstreamer()
            pipeline = gst.parse_launch(description)
        except Exception as error:  # ImportError, ValueError or GLib's own
            _reply(channel, missing=str(error))
            channel.read()  # stay until the reply has been read
            return
        try:
            pipeline.use_clock(gst.SystemClock.obtain())  # CLOCK_MONOTONIC
            _serve(channel, gst, pipeline, int(start_s), int(frame_s))
        finally:
            pipeline.set_state(gst.State.NULL)  # nvargus-daemon can keep a camera that was not given back


if __name__ == "__main__":
    main(*sys.argv[1:])
