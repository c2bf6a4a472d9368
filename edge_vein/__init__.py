"""Vein recognition for a door terminal."""

from importlib import import_module
from typing import TYPE_CHECKING

from edge_vein import no_telemetry, offline_cores  # noqa: F401  # before anything imports onnxruntime
from edge_vein.errors import EnrollmentError, StoreError, VeinError
from edge_vein.imaging.reasons import Reason

__all__ = ["Decision", "EnrollmentError", "Reason", "Recognizer", "Sensor", "StoreError", "VeinError"]

if TYPE_CHECKING:
    from edge_vein.access.decision import Decision
    from edge_vein.capture.sensor import Sensor
    from edge_vein.recognizer import Recognizer
else:
    # Imported on first use: their libraries take half a second to load, and some commands need none.
    _HOMES = {"Decision": "access.decision", "Recognizer": "recognizer", "Sensor": "capture.sensor"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
