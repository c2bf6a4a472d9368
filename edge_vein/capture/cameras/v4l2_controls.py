"""Exposure and gain of a V4L2 device. OpenCV reaches neither automatic gain nor a Jetson's controls."""

import ctypes
import fcntl
import logging
import struct
from typing import NamedTuple

# From linux/v4l2-controls.h, and NVIDIA's tegra-v4l2-camera.h.
AUTO_WHITE_BALANCE, EXPOSURE_LINES, AUTO_GAIN, GAIN = 0x98090C, 0x980911, 0x980912, 0x980913
AUTO_EXPOSURE, EXPOSURE_100_US, VARIABLE_RATE = 0x9A0901, 0x9A0902, 0x9A0903
TEGRA_GAIN, TEGRA_EXPOSURE_US, ANALOGUE_GAIN = 0x9A2009, 0x9A200A, 0x9E0903
TEGRA_OVERRIDE = 0x9A2065  # without it, a Jetson's driver resets gain and exposure when the stream starts
_MANUAL = {AUTO_EXPOSURE: 1, VARIABLE_RATE: 0, AUTO_GAIN: 0, AUTO_WHITE_BALANCE: 0, TEGRA_OVERRIDE: 1}

_QUERY = struct.Struct("=II32sqqQq160x")  # v4l2_query_ext_ctrl
_CONTROL = struct.Struct("<I8xq")  # v4l2_ext_control; a 32-bit value is the low half of the 64-bit one
_CONTROLS = struct.Struct("@IIIiIP")  # v4l2_ext_controls
QUERY_EXT_CTRL = 0xC0005600 | _QUERY.size << 16 | 103
S_EXT_CTRLS = 0xC0005600 | _CONTROLS.size << 16 | 72

log = logging.getLogger("edge-vein")


class _Control(NamedTuple):
    id: int
    name: str
    least: int
    most: int
    default: int


class Controls:
    """Turns off whatever is automatic. Devices differ, so a control that is absent is passed over."""

    def __init__(self, descriptor: int, gain: int | None) -> None:
        self._descriptor = descriptor
        self._refused: set[int] = set()
        for control_id, value in _MANUAL.items():
            if control := self._find(control_id):
                self._set(control, value)
        if control := self._find(GAIN, TEGRA_GAIN, ANALOGUE_GAIN):
            self._set(control, control.default if gain is None else gain)
        self._exposure = self._find(EXPOSURE_100_US, TEGRA_EXPOSURE_US, EXPOSURE_LINES)
        if not self._exposure:
            log.warning("The camera has no exposure control, so only the light can suit it to a finger.")

    def set_exposure(self, microseconds: int, share: float) -> None:
        if control := self._exposure:
            # A line's duration is not published, so that control gets a share of its own range.
            values = {EXPOSURE_100_US: microseconds / 100, TEGRA_EXPOSURE_US: microseconds}
            self._set(control, max(1, round(values.get(control.id, share * control.most))))

    def _find(self, *control_ids: int) -> _Control | None:
        for control_id in control_ids:
            query = bytearray(_QUERY.pack(control_id, 0, b"", 0, 0, 0, 0))
            try:
                fcntl.ioctl(self._descriptor, QUERY_EXT_CTRL, query)
            except OSError:
                continue
            _, _, name, least, most, _, default = _QUERY.unpack(query)
            return _Control(control_id, name.rstrip(b"\0").decode(errors="replace"), least, most, default)
        return None

    def _set(self, control: _Control, value: int) -> None:
        value = min(max(value, control.least), control.most)
        entry = ctypes.create_string_buffer(_CONTROL.pack(control.id, value))
        request = bytearray(_CONTROLS.pack(0, 1, 0, 0, 0, ctypes.addressof(entry)))
        try:
            fcntl.ioctl(self._descriptor, S_EXT_CTRLS, request)
        except OSError as error:
            # Not a fault: frames may still be usable, and a device that has gone fails at the next one.
            if control.id not in self._refused:
                log.warning("The camera refused %d for %r: %s.", value, control.name, error.strerror)
            self._refused.add(control.id)
