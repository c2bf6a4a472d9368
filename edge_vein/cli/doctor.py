"""Checks each part of a terminal, and says how to fix what is wrong. It never moves the relay."""

import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from pathlib import Path

from edge_vein.api.client import is_running
from edge_vein.capture.camera import Camera
from edge_vein.capture.images import to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.cli.shell import ERROR
from edge_vein.directory.directory import Directory
from edge_vein.directory.operations.model import check_calibration
from edge_vein.doctor import computer
from edge_vein.doctor.findings import Caution, Findings, ask
from edge_vein.doctor.inputs import Inputs
from edge_vein.doctor.optics import Optics
from edge_vein.doctor.report import report
from edge_vein.errors import VeinError
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.backends import open_backend
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.gpu_process import GpuProcess, await_engine
from edge_vein.storage.setup import Model, Setup, bundle_of, load_model
from edge_vein.storage.state import has_been_used, open_store
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from edge_vein.terminal.meter import Meter
from edge_vein.terminal.panels import has_door_contact, open_panel
from edge_vein.terminal.rig import Rig, patiently
from edge_vein.tuning.figures import assess
from vein_bridge.panel import Panel

_PERSON_SECONDS = 10


def doctor(arguments: Namespace) -> int:
    config, home = Config.load(arguments.config), arguments.config.parent.absolute()
    if is_running(home / config.state):
        raise VeinError("The daemon holds the devices. Stop it first: systemctl stop edge-vein")
    findings, pictures = Findings(), arguments.save and arguments.save.absolute()
    with ExitStack() as held:
        file = arguments.report and held.enter_context(arguments.report.open("w", encoding="utf-8"))
        _Doctor(config, home, held, findings).examine(arguments, pictures)
        if file:
            folders = {"PICTURES": pictures, "STATE": home / config.state, "SETTINGS": home}
            file.write(report(findings.lines, config, folders))
    return 0 if findings.healthy else ERROR


class _Doctor:
    _panel: Panel
    _camera: Camera
    _bundle: Bundle

    def __init__(self, config: Config, home: Path, devices: ExitStack, findings: Findings) -> None:
        self._config, self._home, self._devices, self._check = config, home, devices, findings.check
        self._sensor = config.sensor or Sensor()

    def examine(self, wanted: Namespace, pictures: Path | None) -> None:
        self._check("computer", computer.board)
        if computer.is_jetson():
            self._check("JetPack", computer.jetpack)
            self._check("power mode", computer.power_mode)
        self._check("drivers", computer.drivers)
        if self._check("model", self._model):
            self._check("GPU", self._gpu)
        self._check("store", self._store)
        self._check("clock", self._clock)
        panel, camera = self._check("pins", self._pins), self._check("camera", self._frames)
        if panel:
            self._examine_inputs(wanted)
        if panel and camera:
            rig = Rig(self._camera, self._panel)
            self._examine_optics(Optics(rig), wanted)
            if pictures:
                self._check(self._sensor.part, lambda: self._presentation(rig, pictures))

    def _examine_inputs(self, wanted: Namespace) -> None:
        inputs, panel = Inputs(self._panel, _PERSON_SECONDS), self._config.panel
        lines = panel.lines() if panel.kind == "gpio" else None  # the other kinds do not say what is wired
        if wanted.button or (wanted.inputs and (lines is None or "button" in lines)):
            self._check("button", inputs.button)
        if wanted.inputs and (lines is None or "exit_button" in lines):
            self._check("exit button", lambda: inputs.exit_button(configured=lines is not None))
        if wanted.inputs and has_door_contact(panel):
            self._check("door contact", inputs.door_contact)

    def _examine_optics(self, optics: Optics, wanted: Namespace) -> None:
        def unmeasured() -> str:
            return "not measured, since a device is virtual"

        camera, panel = (device.kind != "virtual" for device in (self._config.camera, self._config.panel))
        self._check("light", optics.light if camera and panel else unmeasured)
        self._check("exposure", optics.exposure if camera else unmeasured)
        if wanted.coin:
            self._check("aspect", lambda: optics.aspect(_PERSON_SECONDS))

    def _model(self) -> str:
        named, kept = self._config.model, self._kept_model()
        model = kept if kept is not None else load_model(self._home / named) if named else {}
        (bundle := bundle_of(model)).check_reads(self._sensor)
        check_calibration(Setup(self._sensor, model))
        open_backend(bundle, REGION_SHAPES[self._sensor.modality], "onnxruntime", self._home).close()
        self._bundle = bundle
        return f"{bundle.manifest.method} gives its reference outputs on onnxruntime"

    def _gpu(self) -> str:
        if self._config.backend == "onnxruntime":
            return "not used, as the settings ask"
        if not find_spec("tensorrt"):
            if self._config.backend == "auto" and not computer.is_jetson():
                return "not used, since TensorRT is not installed"
            raise Caution(
                "TensorRT is not installed, so the CPU serves. Run: sudo apt install python3-libnvinfer"
            )
        ask("Building a TensorRT engine, which can take minutes.")
        reference = self._bundle.reference(REGION_SHAPES[self._sensor.modality])
        with (
            tempfile.TemporaryDirectory() as cache,  # the daemon could not read one that root had made
            closing(GpuProcess(self._bundle.files[NETWORK], reference, Path(cache))) as gpu,
        ):
            await_engine(lambda: gpu.starting)
            if not gpu.serving:
                raise Caution(f"The CPU serves, since {gpu.failure or 'the build does not end.'}")
        return "TensorRT gives the reference outputs"

    def _kept_model(self) -> Model | None:
        """The one that the daemon runs, which `edge-vein model` may have changed."""
        door = DaemonController(self._config, self._home)
        with suppress(VeinError), closing(open_store(door.state, door.key_file)) as store:
            self._sensor = store.setup.sensor
            return store.setup.model
        return None  # the store's own check says why

    def _store(self) -> str:
        door = DaemonController(self._config.model_copy(update={"backend": "onnxruntime"}), self._home)
        if not has_been_used(door.state, door.key_file):
            raise VeinError(f"There is none in {door.state} yet. Start the daemon once: it makes one.")
        with closing(door.open_directory()) as directory:
            snapshot, self._sensor = directory.snapshot, directory.sensor
        if not any(map(snapshot.fingers, snapshot.administrators())):
            raise VeinError(f"No administrator. Run: edge-vein enroll NAME --admin --state {door.state}")
        return f"{snapshot.finger_count()} enrolled"

    def _clock(self) -> str:
        with closing(DaemonController(self._config, self._home)) as door:
            with suppress(VeinError):  # the store's own check says why
                door.opened = Directory.open(door.state, door.key_file)
            if fault := door.clock.fault():
                raise VeinError(fault)
            return f"{door.clock.now():%Y-%m-%d %H:%M %Z}"

    def _pins(self) -> str:
        self._panel = self._devices.enter_context(closing(open_panel(self._config.panel, self._home)))
        patiently(self._panel.poll)
        return f"the {self._config.panel.kind} panel answers"

    def _frames(self) -> str:
        self._camera = self._devices.enter_context(closing(open_camera(self._config.camera, self._home)))
        rows, columns = patiently(self._camera.read).shape
        return f"the {self._config.camera.kind} camera gives {columns}x{rows} frames"

    def _presentation(self, rig: Rig, folder: Path) -> str:
        ask(f"Place a {self._sensor.part} on the sensor.")
        meter, deadline = Meter(self._sensor), time.monotonic() + _PERSON_SECONDS
        while not meter.see(rig.metered(meter.exposure)) and time.monotonic() < deadline:
            pass
        frame = meter.frame
        assessment = assess(frame, self._sensor)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        advice = assessment.advice
        try:
            for number, (stage, picture) in enumerate(stage_pictures(frame, self._sensor), 1):
                (folder / f"{number}-{stage}.jpg").write_bytes(to_jpeg(picture))
        except Unusable as unusable:
            advice = advice or [f"The frame is refused: {unusable}."]
        figures = ", ".join(f"{figure.name} {figure.value:g}" for figure in assessment.figures)
        if advice:
            raise VeinError(f"{advice[0]} ({figures}.) See {folder}.")
        return f"usable, with {figures}; every stage is in {folder}"
