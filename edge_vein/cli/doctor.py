"""Checks each part of a terminal, and says how to fix what is wrong. It never moves the relay."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_vein.capture.camera import Camera
from edge_vein.capture.images import to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.cli.shell import ERROR
from edge_vein.errors import VeinError, cause_of
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import REGION_SHAPES, cut_tissue
from edge_vein.inference.backends import open_backend
from edge_vein.inference.bundle import Bundle
from edge_vein.office.site import check_calibration
from edge_vein.storage.state import STORE_FILE, existing_store
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config
from edge_vein.terminal.control.link import is_running
from edge_vein.terminal.door_site import DoorSite
from edge_vein.terminal.exposure import Exposure
from edge_vein.terminal.panels import open_panel
from vein_bridge.panel import Input, Panel

_DEVICE_SECONDS = 6
_PERSON_SECONDS = 10
_SETTLING_FRAMES = 8
T = TypeVar("T")


def doctor(arguments: Namespace) -> int:
    config, home = Config.load(arguments.config), arguments.config.parent
    if is_running(home / config.state):
        raise VeinError("The daemon holds the devices. Stop it first: systemctl stop edge-vein")
    with ExitStack() as devices:
        return 0 if _Doctor(config, home, devices).examine(arguments.button, arguments.save) else ERROR


class _Doctor:
    _panel: Panel
    _camera: Camera

    def __init__(self, config: Config, home: Path, devices: ExitStack) -> None:
        self._config, self._home, self._devices = config, home, devices
        self._sensor = config.sensor or Sensor()
        self._healthy = True

    def examine(self, button: bool, pictures: Path | None) -> bool:
        self._check("model", self._model)
        self._check("store", self._store)
        self._check("clock", self._clock)
        panel, camera = self._check("pins", self._pins), self._check("camera", self._frames)
        if panel and button:
            self._check("button", self._button)
        if panel and camera:
            self._check("light", self._light)
            if pictures:
                self._check(self._sensor.part, lambda: self._presentation(pictures))
        return self._healthy

    def _check(self, part: str, check: Callable[[], str]) -> bool:
        try:
            print(f"ok    {part}: {check()}", flush=True)
        except (VeinError, OSError) as error:
            print(f"FAIL  {part}: {cause_of(error)}", flush=True)
            self._healthy = False
            return False
        return True

    def _model(self) -> str:
        bundle = self._kept_bundle() or Bundle.load(self._config.model and self._home / self._config.model)
        bundle.check_reads(self._sensor)
        check_calibration(bundle.manifest.calibration_for(self._sensor.modality))
        open_backend(bundle, REGION_SHAPES[self._sensor.modality], "onnxruntime", self._home).close()
        return f"{bundle.manifest.method} gives its reference outputs on onnxruntime"

    def _kept_bundle(self) -> Bundle | None:
        """The one that the daemon runs, which `edge-vein model` may have changed."""
        site = DoorSite(self._config, self._home)
        with suppress(VeinError), closing(existing_store(site.state, site.key_file)) as store:
            self._sensor = store.sensor
            return store.bundle
        return None  # the store's own check says why

    def _store(self) -> str:
        state = self._home / self._config.state
        if not (state / STORE_FILE).exists():
            raise VeinError(f"There is none in {state} yet. Start the daemon once: it makes one.")
        site = DoorSite(self._config.model_copy(update={"backend": "onnxruntime"}), self._home)
        with site.open_recognizer() as store:
            if not store.administrators():
                raise VeinError(f"No administrator. Run: edge-vein enroll NAME --admin --state {state}")
            return f"{len(store.identities())} enrolled"

    def _clock(self) -> str:
        clock = DoorSite(self._config, self._home).clock
        if fault := clock.fault():
            raise VeinError(fault)
        return f"{clock.now():%Y-%m-%d %H:%M %Z}"

    def _pins(self) -> str:
        self._panel = self._devices.enter_context(closing(open_panel(self._config.panel, self._home)))
        _patiently(self._panel.poll)
        return f"the {self._config.panel.kind} panel answers"

    def _frames(self) -> str:
        self._camera = self._devices.enter_context(closing(open_camera(self._config.camera, self._home)))
        rows, columns = _patiently(self._camera.read).shape
        return f"the {self._config.camera.kind} camera gives {columns}x{rows} frames"

    def _button(self) -> str:
        print("      Press the enrolment button.", flush=True)
        deadline = time.monotonic() + _PERSON_SECONDS
        while Input.PRESS not in self._panel.poll():
            if time.monotonic() > deadline:
                raise VeinError(
                    "No press came. Check its wires and pull resistor and, on a Jetson, the pinmux."
                )
            time.sleep(0.02)
        return "pressed"

    def _light(self) -> str:
        if "virtual" in (self._config.camera.kind, self._config.panel.kind):
            return "not measured, since a device is virtual"
        off, on = (float(self._frame_at(light, exposure=0.4).mean()) for light in (0, 1))
        if on < off + 3:
            raise VeinError(
                f"The picture is no brighter with it on ({off:.0f}, then {on:.0f} of 255). Check the light's "
                "power and wires, shade the sensor from daylight, and check the camera for an IR filter."
            )
        return f"it raises the picture from {off:.0f} to {on:.0f} of 255"

    def _presentation(self, folder: Path) -> str:
        print(f"      Place a {self._sensor.part} on the sensor.", flush=True)
        exposure, deadline = Exposure(), time.monotonic() + _PERSON_SECONDS
        while True:
            frame = self._frame_at(exposure.share, exposure.share, frames=1)
            try:
                exposure.see_tissue(cut_tissue(frame, self._sensor).levels)
            except Unusable as unusable:
                exposure.see_unusable(unusable)
            else:
                if not exposure.changing:
                    break
            if time.monotonic() > deadline:
                break
        folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            for number, (stage, picture) in enumerate(stage_pictures(frame, self._sensor), 1):
                (folder / f"{number}-{stage}.jpg").write_bytes(to_jpeg(picture))
        except Unusable as unusable:
            hint = "; set sensor.rotate if the finger is upright" if self._sensor.part == "finger" else ""
            raise VeinError(f"{unusable}. See {folder}{hint}.") from None
        return f"usable; every stage is in {folder}"

    def _frame_at(self, light: float, exposure: float, frames: int = _SETTLING_FRAMES) -> np.ndarray:
        self._panel.set_light(light)
        self._camera.set_exposure(exposure)

        def read() -> np.ndarray:
            self._panel.poll()  # without a heartbeat the panel turns the light off
            return self._camera.read()

        return [_patiently(read) for _ in range(frames)][-1]


def _patiently(attempt: Callable[[], T]) -> T:
    """Devices report a fault while they start."""
    deadline = time.monotonic() + _DEVICE_SECONDS
    while time.monotonic() < deadline:
        with suppress(VeinError, OSError):
            return attempt()
        time.sleep(0.05)
    return attempt()
