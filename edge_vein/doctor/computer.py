"""The board, its system, its power mode and its drivers, as the kernel and JetPack describe them."""

import platform
import re
from pathlib import Path

from edge_vein.doctor.findings import Caution

ROOT = Path("/")
_JETPACKS = {32: "4", 34: "5", 35: "5", 36: "6", 38: "7", 39: "7"}  # by the release of Jetson Linux
_JETPACK_6_1 = (36, 4)
_SERIAL_DRIVERS = {  # by USB vendor and product
    "1a86:7523": ("CH340", "ch341"),
    "0403:6001": ("FT232R", "ftdi_sio"),
    "10c4:ea60": ("CP210x", "cp210x"),
    "2341:0043": ("Arduino Uno", "cdc_acm"),
}


def board() -> str:
    model = _read("proc/device-tree/model") or platform.machine()
    system = re.search(r'^PRETTY_NAME="?([^"\n]*)', _read("etc/os-release"), re.MULTILINE)
    return (
        f"{model}; {system[1] if system else platform.system()}; kernel {platform.release()}; "
        f"Python {platform.python_version()}"
    )


def is_jetson() -> bool:
    return bool(_read("etc/nv_tegra_release"))


def jetpack() -> str:
    if not (found := re.search(r"R(\d+).*REVISION: ((\d+)[\d.]*)", _read("etc/nv_tegra_release"))):
        raise Caution("/etc/nv_tegra_release does not name a release.")
    major, minor = int(found[1]), int(found[3])
    text = f"JetPack {_JETPACKS.get(major, '?')}, with Jetson Linux {major}.{found[2]}"
    if (major, minor) < _JETPACK_6_1:
        raise Caution(f"{text}. Its TensorRT is too old to use. Flash JetPack 6.1 or later.")
    return text


def power_mode() -> str:
    """From its files, since `nvpmodel -q` can need root."""
    modes = _read("etc/nvpmodel.conf")
    chosen = re.search(r"pmode:0*(\d+)", _read("var/lib/nvpmodel/status"))
    chosen = chosen or re.search(r"PM_CONFIG DEFAULT=(\d+)", modes)
    name = chosen and re.search(rf"^< POWER_MODEL ID={chosen[1]} NAME=(\S+)", modes, re.MULTILINE)
    online, present = (_read(f"sys/devices/system/cpu/{which}") for which in ("online", "present"))
    return f"{name[1] if name else 'unknown'}, with cores {online} of {present} online"


def drivers() -> str:
    """Only a caution: the checks of the camera, the panel and the GPU fail if this door needs the driver."""
    if missing := [*_unserved_serial_chips(), *_missing_on_a_jetson(), *_missing_for_cuda()]:
        raise Caution(" ".join(missing))
    return "none is known to be missing"


def _unserved_serial_chips() -> list[str]:
    missing = []
    for device in sorted(ROOT.glob("sys/bus/usb/devices/*")):
        known = _SERIAL_DRIVERS.get(f"{_read(device / 'idVendor')}:{_read(device / 'idProduct')}")
        if known and not any(device.glob("*:*/tty*")):
            chip, driver = known
            remedy = f"The kernel lacks {driver}. Use an Arduino Uno or an FTDI board, or build that module."
            if (ROOT / "sys/module" / driver).exists():
                remedy = "If brltty has taken it, run: sudo apt remove brltty"
            missing.append(f"A {chip} is plugged in and has no serial port. {remedy}")
    return missing


def _missing_on_a_jetson() -> list[str]:
    if not is_jetson() or any(ROOT.glob("sys/class/video4linux/*")):
        return []
    return [
        "No driver has found a camera. For a CSI one, run /opt/nvidia/jetson-io/jetson-io.py; "
        "a monochrome one needs its maker's kernel."
    ]


def _missing_for_cuda() -> list[str]:
    """An Orin's GPU has a driver of its own, nvgpu, which needs no nvidia-uvm."""
    nvidia, nvgpu = ((ROOT / "sys/module" / name).exists() for name in ("nvidia", "nvgpu"))
    if nvgpu or not nvidia or (ROOT / "dev/nvidia-uvm").exists():
        return []
    return ["CUDA needs nvidia-uvm, which is not loaded. Run: sudo nvidia-modprobe -u -c 0"]


def _read(path: str | Path) -> str:
    try:
        return (ROOT / path).read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""
