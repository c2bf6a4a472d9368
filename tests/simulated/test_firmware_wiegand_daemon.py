"""A finger at the real daemon, and its card on the pins of the real firmware under simavr."""

from edge_vein import Recognizer
from operating import ManagedDoor, office_at
from simulated.firmware.daemon import daemon_on
from simulated.firmware.wiegand import cards
from vein_bridge.cards import Card

pytest_plugins = ["simulated.firmware.plugin"]


def test_only_someone_who_may_enter_has_their_card_sent(tmp_path, board, finger_files):
    door = ManagedDoor(tmp_path / "door")
    Recognizer.open(door.state).close()
    with office_at(door.state) as office:
        for name, images, card in (("bo", finger_files[0], "12:1"), ("ada", finger_files[1], "12:3456")):
            office.enroll(name, images[:3])
            office.change_person(name, {"card": card, "suspended": "yes" if name == "bo" else "no"})
    with daemon_on(board, door.config, '[records]\n[access_panel]\nkind = "wiegand"'):
        for images in (finger_files[2], *finger_files[:2]):
            door.show_camera(images[3], "lift")
        door.await_record("granted", "ada")
        board.wait(200)
    assert (cards(board), board.pulses_ms()) == ([(Card(12, 3456), 26)], [])
