"""Opens a failing camera again and again, and prints what that has leaked: TIMES BUSY SETTINGS.

picamera2 is the real package, over a stand-in for libcamera whose one camera is absent or BUSY.
"""

import gc
import json
import logging
import os
import sys
from collections import Counter
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

from camera_fakes import opened, until
from edge_vein.capture.cameras import worker

_NEEDED_BY_PICAMERA2 = (
    *("libcamera", "videodev2", "av", "pidng", "piexif", "prctl", "simplejpeg", "kms", "pykms", "OpenEXR"),
    *("Imath", "jsonschema", "libarchive"),
)


class Mocks:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self, is_package=True) if name.split(".")[0] in _NEEDED_BY_PICAMERA2 else None

    def create_module(self, spec):
        return MagicMock(__spec__=spec, __path__=[])

    def exec_module(self, module):
        pass


def stand_in_for_libcamera(busy):
    def acquire():
        raise RuntimeError("Failed to acquire camera: Device or resource busy")

    sys.meta_path.append(Mocks())
    import libcamera

    formats = SimpleNamespace(pixel_formats=["R8"], sizes=lambda _: [SimpleNamespace(width=640, height=480)])
    camera = SimpleNamespace(id="/base/ov9281", properties={}, controls={}, acquire=acquire)
    camera.generate_configuration = lambda roles: SimpleNamespace(
        at=lambda _: SimpleNamespace(formats=formats)
    )
    manager = SimpleNamespace(cameras=[camera] * busy)
    libcamera.CameraManager = SimpleNamespace(singleton=lambda: manager)


def held():
    gc.collect()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    return Counter(descriptors=len(list(Path("/proc/self/fd").iterdir())), kilobytes=resident // 1000)


if __name__ == "__main__":
    times, busy, settings = map(json.loads, sys.argv[1:])
    logging.disable()
    stand_in_for_libcamera(busy)
    worker.FIRST_RETRY_S = worker.LAST_RETRY_S = 0
    faults, marks, report, warm = Counter(), [], worker.Worker._report, 20

    def counted(self, fault):
        faults[fault] += 1
        if faults.total() in (warm, warm + times):
            marks.append(held())
        report(self, fault)

    worker.Worker._report = counted
    with opened(**settings):
        until(lambda: len(marks) == 2, seconds=900)
    print(json.dumps({"fault": faults.most_common(1)[0], **{k: marks[1][k] - marks[0][k] for k in marks[0]}}))
