"""The real daemon as a process, on the virtual camera and the real firmware under simavr."""

import random
import signal

import pytest

from bridge.waiting import until
from edge_vein.capture.replay import LIFT
from edge_vein.cli.main import main
from edge_vein.terminal.virtual_door import VirtualDoor
from operating import ManagedDoor
from simulated.firmware.board import BUTTON, DOOR, EXIT, noisy
from simulated.firmware.daemon import daemon_on
from simulated.firmware.host import LAPSE_MS, about
from vein_bridge.patterns import BLUE, BUZZER, GREEN, RED

pytest_plugins = ["simulated.firmware.plugin"]


class Door:
    def __init__(self, folder, board, fingers):
        self._board, self._virtual = board, VirtualDoor(folder)
        self.member, self.stranger = fingers[0][3], fingers[1][3]
        state = ["--state", str(self._virtual.state)]
        assert main(["enroll", "ada", *map(str, fingers[0][:3]), "--admin", *state]) == 0

    def running(self, unlock_ms):
        return daemon_on(self._board, self._virtual.config, f"[door]\nunlock_ms = {unlock_ms}\n")

    def present(self, image):
        self._virtual.show_camera(image, LIFT)

    def unlock(self):
        self.present(self.member)
        until(lambda: self._board.level("relay"))


@pytest.fixture
def door(tmp_path, board, finger_files):
    return Door(tmp_path / "door", board, finger_files)


def await_lights(board, step):
    until(lambda: step in [event.value for event in board.history("indicators")])


def test_member_and_exit_button_unlock_and_a_stranger_does_not(board, door):
    with door.running(300):
        door.present(door.stranger)
        await_lights(board, RED | BUZZER)
        assert board.pulses_ms() == []
        door.unlock()
        await_lights(board, GREEN | BUZZER)
        board.wait(400)
        board.press(EXIT)
        until(lambda: len(board.history("relay")) == 4)
        board.press(BUTTON)
        await_lights(board, RED | GREEN | BUZZER)
        assert board.level("nir") > 0
    assert board.pulses_ms() == [about(300)] * 2


@pytest.mark.parametrize("resets_on_open", [True, False])
def test_no_pulse_at_start_up_or_restart(board, door, resets_on_open):
    board.resets_on_open = resets_on_open
    for ending in (signal.SIGKILL, signal.SIGTERM):
        with door.running(300) as daemon:
            daemon.send_signal(ending)
            daemon.wait(20)
        board.press(EXIT)  # nobody is listening, and nobody may hear of it later
        until(lambda: board.level("indicators") != BLUE)
    with door.running(300):
        board.reset()
        board.wait(700)
        assert board.history("relay") == []
        door.unlock()  # the pin was being watched all along


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("unlock_ms", [1000, 10_000])
def test_relay_drops_on_time_when_the_daemon_stops_mid_unlock(board, door, blow, unlock_ms):
    with door.running(unlock_ms) as daemon:
        door.unlock()
        daemon.send_signal(blow)
        stopped_at = board.now_ms
        assert board.level("relay") == 1
        board.wait(LAPSE_MS + 200)
        assert (board.level("relay"), board.level("nir")) == (0, 0)
        (pulse_ms,), after_ms = board.pulses_ms(), board.history("relay")[1].ms - stopped_at
        print(f"asked for {unlock_ms} ms, got {pulse_ms:.1f} ms, ending {after_ms:.0f} ms after the signal")
        if unlock_ms < LAPSE_MS:
            assert pulse_ms == about(unlock_ms)
        else:
            assert LAPSE_MS - 500 < after_ms < LAPSE_MS + 50


def test_thawed_daemon_ignores_an_old_exit_press_and_works_again(board, door):
    with door.running(300) as daemon:
        daemon.send_signal(signal.SIGSTOP)
        board.press(EXIT)
        board.wait(LAPSE_MS + 200)
        daemon.send_signal(signal.SIGCONT)
        until(lambda: board.level("indicators") == BLUE)
        board.wait(500)
        assert board.pulses_ms() == []
        door.unlock()


def test_line_noise_never_unlocks(board, door):
    chance = random.Random(4)
    with door.running(100):
        door.unlock()
        board.wait(300)
        board.press(EXIT)
        until(lambda: len(board.history("relay")) == 4)
        # Scraps of real unlocks and exit presses are far nearer the mark than random bytes.
        recordings = {board.send: bytes(board.host_bytes), board.send_to_host: bytes(board.board_bytes)}
        board.to_board, board.to_host = noisy(5, 0.005), noisy(6, 0.005)
        for round_number in range(100):
            for send, recording in recordings.items():
                start = chance.randrange(len(recording))
                send(chance.randbytes(300) + noisy(round_number, 0.01)(recording[start : start + 300]))
            board.wait(80)
        board.to_board = board.to_host = bytes
        board.wait(500)
        assert len(board.pulses_ms()) == 2
        until(lambda: board.level("indicators") == BLUE)
        door.unlock()


def test_restart_with_the_door_standing_open_is_noticed(board, tmp_path):
    door, settings = ManagedDoor(tmp_path / "door"), "door_contact = true\n[door]\nheld_open_s = 1\n"

    def alarms():
        return [alarm["kind"] for alarm in door.office.status().alarms]

    board.set_contact(DOOR, True)
    with daemon_on(board, door.config, settings):
        assert (door.office.status().door, alarms()) == ("closed", [])
    board.set_contact(DOOR, False)
    with daemon_on(board, door.config, settings):
        until(lambda: alarms() == ["door held open"])
        assert door.office.status().door == "open"
        board.set_contact(DOOR, True)
        until(lambda: alarms() == [])
