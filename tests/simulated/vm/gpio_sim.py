"""A simulated GPIO chip with named lines."""

import time
from pathlib import Path

from guest import HERE, run


class Chip:
    def __init__(self, names):
        self._names = names
        run("modprobe", "configfs")
        run("insmod", HERE / "simulator.ko")
        run("systemctl", "start", "sys-kernel-config.mount")
        self._device = Path("/sys/kernel/config/gpio-sim/door")
        self._bank = self._device / "bank"
        self._bank.mkdir(parents=True)
        (self._bank / "num_lines").write_text(str(len(names)))
        for offset, name in enumerate(names):
            (self._bank / f"line{offset}").mkdir()
            (self._bank / f"line{offset}/name").write_text(name)
        (self._device / "live").write_text("1")
        run("udevadm", "settle")

    def is_high(self, name):
        return (self._line(name) / "value").read_text().strip() == "1"

    def press(self, name):
        for pull in ("pull-down", "pull-up"):
            (self._line(name) / "pull").write_text(pull)
            time.sleep(0.4)

    def _line(self, name):
        chip = (self._bank / "chip_name").read_text().strip()
        return Path(f"/sys/bus/gpio/devices/{chip}/sim_gpio{self._names.index(name)}")
