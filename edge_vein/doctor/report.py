"""What a maintainer needs to know of a terminal. It holds no picture, person, secret or network address."""

import re
from importlib import metadata
from pathlib import Path

from edge_vein.terminal.config import Config

_PACKAGES = (
    *("edge-vein", "numpy", "numba", "onnxruntime", "opencv-python-headless", "tensorrt", "pycuda"),
    *("picamera2", "gpiod", "pyserial", "libosdp"),
)
_SECTIONS = ("sensor", "camera", "panel")


def report(findings: list[str], config: Config, folders: dict[str, Path | None]) -> str:
    """A folder may be named after its owner, so each absolute path in `folders` gives way to its key."""
    lines = ["# Checks", *findings, "", "# Packages", *map(_version, _PACKAGES), "", "# Settings"]
    lines.append(f"backend: {config.backend}")
    for name in _SECTIONS:
        if section := getattr(config, name):
            lines.append(f"{name}: " + ", ".join(f"{key} = {value}" for key, value in section))
    text = "\n".join(lines) + "\n"
    for label, folder in folders.items():
        if folder and folder.name:
            text = text.replace(str(folder), label)
    return re.sub(r"/(home|media)/[^/\s]+", r"/\1/USER", text)


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} is not installed"
