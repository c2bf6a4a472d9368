"""Jetson CSI cameras, through Argus."""

import logging
import math
import re
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from edge_vein.capture.cameras.argus_pipeline import Pipeline
from edge_vein.capture.cameras.pixels import grey_levels, grey_plane
from edge_vein.capture.cameras.source import CameraFault, SourceConfig, Stamp
from edge_vein.settings import Location

log = logging.getLogger("edge-vein")

_MODE = re.compile(r"(\d+) x (\d+) FR = (\d+[.,]\d+)")
_REFUSED_EXPOSURE = re.compile(r"Invalid (min|max) exp")
_FRAMES_TO_HEAR = 2  # the plugin looks at a new exposure between frames
_ANY_MODE = -1


class ArgusConfig(SourceConfig):
    kind: Literal["argus"]
    sensor_id: int = Field(default=0, ge=0, le=255, strict=True)
    sensor_mode: int | None = Field(default=None, ge=0, le=255, strict=True)
    gain: float = Field(default=1, ge=1, le=16, strict=True)
    python: Location = Path("/usr/bin/python3")


class _Mode(NamedTuple):
    number: int
    width: int
    height: int
    fps: int


class ArgusSource:
    """Starts the camera twice: once to learn what its sensor and the plugin can do, and once to use it."""

    def __init__(self, config: ArgusConfig, home: Path) -> None:
        self._config = config
        printed = _trial_run(config, home / config.python)
        mode = _choose_mode(config, printed)
        self._size = _covering_size(config, mode)
        self._adjustable = not _REFUSED_EXPOSURE.search(printed)
        if not self._adjustable:
            log.warning(
                "This JetPack cannot change a running camera's exposure. It stays at camera.max_exposure_ms, "
                "so only the light can suit it to a finger."
            )
        self._pipeline = Pipeline(home / config.python, _description(config, mode.number, *self._size))
        self._pipeline.set_exposure(config.exposure_us(1))

    def grab(self) -> Stamp:
        return Stamp(self._pipeline.grab(), 1 / self._config.fps)

    def retrieve(self) -> np.ndarray | None:
        config, (width, height) = self._config, self._size
        plane = grey_plane(np.frombuffer(self._pipeline.pixels(), np.uint8), "GREY", width, height)
        if plane is None:
            return None
        top, left = (height - config.height) // 2, (width - config.width) // 2
        return grey_levels(plane[top : top + config.height, left : left + config.width], config.video_range)

    def set_exposure(self, share: float) -> None:
        if self._adjustable:
            self._pipeline.set_exposure(self._config.exposure_us(share))

    def close(self) -> None:
        self._pipeline.close()


def _configured_mode(config: ArgusConfig) -> int:
    return _ANY_MODE if config.sensor_mode is None else config.sensor_mode


def _trial_run(config: ArgusConfig, python: Path) -> str:
    """Some releases clamp a running camera's exposure to limits that they never read, and say so."""
    description = _description(config, _configured_mode(config), config.width, config.height)
    with closing(Pipeline(python, description)) as pipeline:
        for share in (1, 0.5, 1):
            pipeline.set_exposure(config.exposure_us(share))
            for _ in range(_FRAMES_TO_HEAR):
                pipeline.grab()
        return pipeline.printed()


def _choose_mode(config: ArgusConfig, printed: str) -> _Mode:
    """The nearest in shape, and then the largest: smaller modes often show only the middle of the sensor."""
    modes = [
        _Mode(number, int(width), int(height), round(float(fps.replace(",", "."))))
        for number, (width, height, fps) in enumerate(_MODE.findall(printed))
    ]
    if not modes:
        log.warning(
            "Argus listed no modes, so its frames may be stretched. Check with: edge-vein doctor --coin"
        )
        return _Mode(_configured_mode(config), config.width, config.height, config.fps)
    fitting = [mode for mode in modes if mode.fps >= config.fps and config.sensor_mode in (None, mode.number)]
    if not fitting:
        listed = "; ".join("{}: {}x{} at {} fps".format(*mode) for mode in modes)
        raise CameraFault(
            f"has no such mode at {config.fps} fps. Set camera.fps and sensor_mode to suit one ({listed})."
        )

    def unsuitability(mode: _Mode) -> tuple[bool, float, int]:
        too_small = mode.width < config.width or mode.height < config.height
        misshapen = abs(math.log(mode.width / mode.height * config.height / config.width))
        return too_small, round(misshapen, 1), -mode.width

    return min(fitting, key=unsuitability)


def _covering_size(config: ArgusConfig, mode: _Mode) -> tuple[int, int]:
    """Argus stretches its mode to any size, so it is asked for one of the mode's shape, which is then cut."""
    scale = max(config.width / mode.width, config.height / mode.height)
    width, height = (2 * math.ceil(round(scale * side) / 2) for side in (mode.width, mode.height))
    return width, height


def _description(config: ArgusConfig, mode: int, width: int, height: int) -> str:
    size = f"width={width},height={height}"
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
