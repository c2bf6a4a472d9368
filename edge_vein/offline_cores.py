"""Lets onnxruntime load on an ARM computer with cores turned off, as a Jetson's power modes leave them.

Its releases for Python 3.10 list the cores that are present, size a table for those that are online, and
write past its end. 1.19 and later then abort, and earlier ones damage the heap. So we load a copy of the
library, in memory, in which the name of the one list is replaced by that of the other. A private view of
/sys would do the same, but only root can make one.
"""

import ctypes
import platform
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path

from edge_vein.errors import VeinError

_PRESENT, _ONLINE = Path("/sys/devices/system/cpu/present"), Path("/sys/devices/system/cpu/online")
_LIBRARY = "onnxruntime.capi.onnxruntime_pybind11_state"
_CLOSE_ON_EXEC = 1
_MENDED_IN = (1, 32)  # the first release that was seen to check its bounds


class _OnlineCoresOnly:
    """An import hook, so that it serves whichever module imports onnxruntime first."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != _LIBRARY or not _ONLINE.exists():
            return None
        online, version = _ONLINE.read_text().strip(), sys.modules["onnxruntime"].__version__
        if online == _PRESENT.read_text().strip() or tuple(map(int, version.split(".")[:2])) >= _MENDED_IN:
            return None
        if not (found := PathFinder.find_spec(name, path)):
            return None
        library, present = Path(str(found.origin)).read_bytes(), bytes(_PRESENT) + b"\0"
        if present not in library or not re.fullmatch(r"0(-\d+)?", online):  # a gap overruns the table too
            raise VeinError(
                f"onnxruntime {version} cannot start while only the cores {online} are online. On a Jetson, "
                "choose a power mode with every core: sudo nvpmodel -m 0"
            )
        # Not every build of Python has os.memfd_create. It stays open, since its path names the library.
        copy = ctypes.CDLL(None).memfd_create(b"onnxruntime", _CLOSE_ON_EXEC)
        with open(copy, "wb", closefd=False) as file:
            file.write(library.replace(present, bytes(_ONLINE).ljust(len(present), b"\0")))
        return spec_from_loader(name, ExtensionFileLoader(name, f"/proc/self/fd/{copy}"))


if platform.machine() == "aarch64":
    sys.meta_path.insert(0, _OnlineCoresOnly())
