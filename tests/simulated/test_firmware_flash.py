"""`make flash`, with the real avrdude, to a simulated board that holds only Arduino's bootloader."""

import subprocess
from contextlib import closing

from simulated.firmware.board import FIRMWARE, Board
from simulated.firmware.host import Host, about

pytest_plugins = ["simulated.firmware.plugin"]
OPTIBOOT = "/usr/share/arduino/hardware/arduino/avr/bootloaders/optiboot/optiboot_atmega328.hex"


def make_flash(tmp_path, *settings):
    command = ["make", "-C", FIRMWARE, "flash", f"BUILD={tmp_path}", *settings]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_one_command_flashes_a_blank_board_that_then_serves_the_host(board_command, tmp_path):
    with closing(Board([board_command[0], OPTIBOOT], tmp_path / "tty")) as board:
        flashed = make_flash(tmp_path, f"PORT={board.port}")
        assert flashed.returncode == 0, flashed.stderr
        board.wait(100)
        with closing(Host(board.port)) as host:
            host.connect()
            assert board.pulses_ms() == []
            host.pulse_relay(100)
            board.wait(200, host.step)
        assert (host.faults, board.pulses_ms()) == ([], [about(100)])


def test_flashing_without_a_port_says_how_to_name_one(tmp_path):
    flashed = make_flash(tmp_path)
    assert flashed.returncode != 0 and "PORT=/dev/" in flashed.stderr
