"""No act on one person touches another: names, fingers, restores, and enrolment at the sensor."""

import io
import json
import math
import os
import time
from concurrent.futures import wait
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import numpy as np
import pytest

from edge_vein import EnrollmentError, Recognizer, Sensor, StoreError, VeinError
from edge_vein.cli.main import main
from edge_vein.console.app import create_app
from edge_vein.console.config import ConsoleConfig
from edge_vein.records.record import Kind, Record
from edge_vein.terminal.virtual_door import CONFIG, VirtualDoor
from operating import PASSWORD, ManagedDoor, csv_rows, free_port, office_at, renamed_bundle, until
from runtime.test_console import OWN, log_in
from runtime.test_loop import EMPTY, Devices, running
from stores import sql
from vein_bridge.panel import Input, Signal

SPELLINGS = [
    ("Zoë Müller", "zoë müller"),
    ("Zoë Müller", "Zoe\u0308  Mu\u0308ller"),
    ("Zoë Müller", "ZOË\xa0MÜLLER"),
    ("O\u2019Brien", "O'Brien"),
    ("Anne-Marie Straße", "ANNE\u2011MARIE STRASSE"),
    ("Y\u0131lmaz", "YILMAZ"),
    ("Kim", "\uff2b\uff49\uff4d"),
]


@pytest.fixture
def run(capsys, state):
    def run_command(*arguments, at=state):
        status = main([*map(str, arguments), "--state", str(at)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run_command


@pytest.fixture
def browser(office):
    office.set_password("boss", PASSWORD)
    log_in(client := create_app(office.controller, ConsoleConfig()).test_client(), "boss")
    return client


def backup_of(office):
    office.backup(file := io.BytesIO(), PASSWORD)
    return file


def history(office, name=""):
    return [(record.kind, record.person) for record in reversed(office.records({"person": name}, 99)[0])]


def test_name_that_is_used_again_means_its_new_bearer(run, recognizer, fingers, finger_files):
    old, new = finger_files[0][4], finger_files[2][4]
    assert run("set", "ada", "--name", "eve")[0] == run("enroll", "ada", *finger_files[2][:3])[0] == 0
    assert [run("verify", "ada", image)[0] for image in (new, old)] == [0, 1]
    assert run("identify", old)[1].startswith("Accepted: eve ")
    assert run("remove", "ada") == (0, "Removed ada.\n")
    status, printed = run("remove", "ada")
    assert status == 2 and "No one named 'ada'" in printed
    assert [recognizer.identify(fingers[n][4]).identity for n in (0, 2)] == ["eve", None]


def test_fingers_follow_a_rename_and_go_with_their_owner(run, office, browser, recognizer, fingers):
    office.enroll("ada", fingers[2][:2], label="left")
    erase = f"/person/erase?id={office.id_of('ada')}"
    office.change_person("ada", {"name": "eve"})
    assert recognizer.identities() == ["bo", "eve", "eve (2)"]
    assert run("remove", "ada")[0] == run("remove", "ada (2)")[0] == 2
    office.enroll("ada", fingers[3][:2])
    assert [browser.post(erase, data={"sure": "on"}, headers=OWN).status_code for _ in range(2)] == [303, 404]
    assert [recognizer.identify(fingers[n][4]).identity for n in (0, 2, 3)] == [None, None, "ada"]


def test_python_removes_the_person_or_one_further_finger(office, recognizer, fingers):
    for name, number in (("ada", 2), ("bo", 3)):
        office.enroll(name, fingers[number][:2], label="left")
    recognizer.remove("ada")
    recognizer.remove("bo (2)")
    assert [recognizer.identify(fingers[n][4]).identity for n in range(4)] == [None, "bo", None, None]


def test_no_name_is_both_a_persons_and_a_fingers(run, office, recognizer, fingers, finger_files):
    office.enroll("bo", fingers[2][:2], label="left")
    office.add_person({"name": "cy (2)"})
    for slip in (
        ["enroll", "bo (2)", finger_files[3][0]],
        ["add", "BO (2)"],
        ["set", "ada", "--name", "bo (2)"],
    ):
        status, printed = run(*slip)
        assert status == 2 and "name of a finger of bo" in printed
    assert "both a person and a finger" in run("set", "bo", "--name", "cy")[1]
    office.enroll("cy", fingers[3][:1])
    office.enroll("cy", fingers[4][:1], label="left")
    assert run("remove", "bo (2)")[0] == 0 and recognizer.identities() == ["ada", "bo", "cy", "cy (3)"]


def test_stale_page_does_not_remove_the_finger_that_took_its_place(office, browser, recognizer, fingers):
    bo = office.people()[1]
    remove = f"/person/remove-finger?id={bo.id}&finger={bo.fingers[0]['id']}"
    assert browser.post(remove, headers=OWN).status_code == 303
    office.enroll("bo", fingers[2][:2])
    assert "no longer enrolled" in browser.post(remove, headers=OWN).text
    assert recognizer.identify(fingers[2][4]).identity == "bo"


@pytest.mark.parametrize(("name", "typed"), SPELLINGS)
def test_another_spelling_is_the_same_person_everywhere(office, browser, fingers, name, typed):
    id = office.add_person({"name": name, "role": "admin", "suspended": "yes"})
    with pytest.raises(VeinError, match="already someone named"):
        office.add_person({"name": typed})
    with pytest.raises(VeinError, match="already someone named"):
        office.change_person("bo", {"name": typed})
    assert office.enroll(typed, fingers[2][:1], label="left")["person"] == id
    assert office.import_people(io.BytesIO(f"name,card\n{typed},7\n".encode())) == (0, 1)
    assert office.person(typed).suspended and id in browser.get("/people", query_string={"q": typed}).text
    office.change_person(typed, {"suspended": "no"})
    office.set_password(typed, PASSWORD)
    assert log_in(browser, typed).status_code == 303
    assert ("password set", name) in history(office, typed) and len(office.people()) == 4


def test_two_people_share_a_name_only_by_external_ids(run, recognizer, fingers, finger_files, tmp_path):
    assert run("add", "Ada", "--external-id", "E2")[0] == 2
    assert run("set", "ada", "--external-id", "E1")[0] == run("add", "ada", "--external-id", "E2")[0] == 0
    assert run("add", "ada")[0] == run("add", "cy", "--external-id", "e2")[0] == 2
    assert run("set", "ada [E2]", "--external-id", "")[0] == 2
    (sheet := tmp_path / "people.csv").write_text("name,card\nada,7\n")
    for command in (
        ["remove", "ada"],
        ["set", "ada", "--card", "7"],
        ["enroll", "ada", finger_files[2][0]],
        ["import", sheet],
    ):
        status, printed = run(*command)
        assert status == 2 and "ada [E1]" in printed and "ada [E2]" in printed
    assert run("enroll", "ada [e2]", finger_files[2][0])[0] == 0
    decision = recognizer.identify(fingers[2][1])
    assert (decision.identity, decision.score) == ("ada [E2]", recognizer.scores(fingers[2][1])["ada [E2]"])
    sheet.write_bytes(run("people", "--csv")[1].encode())
    assert run("import", sheet)[1] == "Added 0 and changed 0.\n"
    first = next(
        person["id"] for person in json.loads(run("people", "--json")[1]) if person["external_id"] == "E1"
    )
    assert run("remove", first)[0] == 0 and recognizer.identities() == ["ada", "bo"]
    assert recognizer.identify(fingers[2][1]).identity == "ada"


def test_erasure_after_a_rename_and_a_restore_leaves_no_name(office):
    backup = backup_of(office)
    office.change_person("bo", {"name": "Robert"})
    office.controller.tell(Record(Kind.GRANTED, office.id_of("Robert")))
    office.restore(backup, PASSWORD)
    office.remove("bo")
    assert {person for _, person in history(office)} == {"", "(erased)"}


def test_one_finger_is_one_person_in_every_role(run, recognizer, finger_files):
    for more in (["other"], ["other", "--duress"], ["bo", "--finger", "left"], ["ada", "--duress"]):
        status, printed = run("enroll", more[0], *finger_files[0][3:5], *more[1:])
        assert status == 2 and "already enrolled, as ada" in printed
    assert run("people")[1].count("\n") == 3 and recognizer.identities() == ["ada", "bo"]


def test_same_finger_enrolled_twice_at_once_is_stored_once(recognizer, state, fingers):
    def meanwhile():
        yield fingers[2][0]
        with Recognizer.open(state) as other:
            other.enroll("first", fingers[2][1:3])

    with pytest.raises(EnrollmentError, match="already enrolled, as first"):
        recognizer.enroll("second", meanwhile())


def test_odd_image_is_left_out_and_named_and_no_majority_stores_nothing(
    run, recognizer, fingers, finger_files
):
    one, odd = finger_files[2], finger_files[3][0]
    assert run("enroll", "mix", one[0], odd, "--admin")[0] == 2 and recognizer.identities() == ["ada", "bo"]
    status, printed = run("enroll", "mix", *one[:2], odd, "--admin")
    assert status == 0 and "from 2 of 3" in printed and f"Left out {odd}: not the same finger" in printed
    assert [recognizer.identify(fingers[n][4]).identity for n in (2, 3)] == ["mix", None]


def replace_finger(office, fingers):
    office.call("DELETE", f"credentials/{office.people()[1].fingers[0]['id']}")
    office.enroll("bo", fingers[2][:1])


@pytest.mark.parametrize(
    ("since", "causes"),
    [
        (lambda office, fingers: office.enroll("cy", fingers[2][:1]), ["The finger cy would be lost"]),
        (replace_finger, ["The finger bo would be lost", "A removed finger of bo"]),
        (lambda office, _: office.change_person("bo", {"suspended": "yes"}), ["bo would gain access"]),
        (lambda office, _: office.change_person("bo", {"expires": "2031-01-01"}), ["a later last day"]),
        (lambda office, _: office.change_person("cy", {"schedule": "Mon"}), ["cy would gain access: longer"]),
        (lambda office, _: office.change_person("cy", {"card": ""}), ["another card"]),
        (lambda office, _: office.change_person("cy", {"role": "member"}), ["an administrator"]),
        (lambda office, _: office.remove("bo"), ["bo was erased"]),
        (lambda office, _: office.remove("cy"), ["cy was erased"]),
        (lambda office, _: office.set_password("boss", "another password"), ["boss's password"]),
    ],
)
def test_restore_names_what_it_would_lose_or_undo(run, office, state, tmp_path, fingers, since, causes):
    office.import_people(io.BytesIO(b"name,role,card,schedule\ncy,admin,7,Mon-Fri\n"))
    office.set_password("boss", PASSWORD)
    (tmp_path / "secret").write_text(PASSWORD)
    backup = (tmp_path / "door.backup", "--passphrase-file", tmp_path / "secret")
    run("backup", *backup)
    earlier = run("people", "--json")
    since(office, fingers)
    before = (state / "store.sqlite").read_bytes()
    for options, expected in ((["--preview"], 0), ([], 2), (["--replace"], 0)):
        assert (state / "store.sqlite").read_bytes() == before
        status, printed = run("restore", *backup, *options)
        assert status == expected and all(cause in printed for cause in causes)
        assert printed.startswith(f"The backup was made at {time.strftime('%Y-%m')}")
    assert run("people", "--json") == earlier


def test_restore_that_undoes_nothing_needs_no_replace_and_remembers_erasures(office, fingers):
    office.change_person("bo", {"suspended": "yes"})
    office.add_person({"name": "cy"})
    with_cy = backup_of(office)
    office.remove("cy")
    without_cy = backup_of(office)
    office.change_person("bo", {"suspended": "no"})
    assert office.restore(without_cy, PASSWORD)["changes"] == ["bo changes (suspended: yes)."]
    with pytest.raises(VeinError, match="cy was erased"):
        office.restore(with_cy, PASSWORD)


def test_two_doors_keep_their_own_finger_1_and_their_own_records(tmp_path, fingers):
    for number, name in enumerate("ab"):
        with Recognizer.open(tmp_path / name) as recognizer:
            recognizer.enroll("finger-1", fingers[number][:1])
    with office_at(tmp_path / "a") as first, office_at(tmp_path / "b") as second:
        for office, detail in ((first, "at a"), (second, "at b")):
            office.controller.tell(Record(Kind.GRANTED, office.id_of("finger-1"), detail))
        with pytest.raises(VeinError, match="finger-1 is not in the backup, and would be lost"):
            second.restore(backup_of(first), PASSWORD)
        second.restore(backup_of(first), PASSWORD, replace=True)
        second.change_person("finger-1", {"name": "ada"})
        second.export_records({}, file := io.BytesIO())
        rows = {row["detail"]: (row["person"], row["door"]) for row in csv_rows(file.getvalue())}
        here, there = rows["name"][1], first.records({}, 1)[0][0].door
    assert (rows["at a"], rows["at b"]) == (("ada", there), ("finger-1", here)) and here != there


def test_console_shows_the_date_and_the_changes_before_it_restores_once(office, browser):
    upload = {"file": (io.BytesIO(backup_of(office).getvalue()), "a"), "passphrase": PASSWORD}
    office.remove("bo")
    confirm = browser.post("/restore", data=upload, headers=OWN).location
    page = browser.get(confirm).text
    assert "The backup was made at" in page and "bo was erased" in page and not office.person("bo")
    assert [browser.post(confirm, data={"replace": "on"}, headers=OWN).status_code for _ in range(2)] == [
        303,
        404,
    ]
    assert office.person("bo")


def test_lost_store_is_no_empty_door_and_overwrites_no_backup(run, recognizer, state, tmp_path):
    (tmp_path / "secret").write_text(PASSWORD)
    backup, port = (tmp_path / "nightly", "--passphrase-file", tmp_path / "secret"), free_port()
    run("backup", *backup)
    good, door = (tmp_path / "nightly").read_bytes(), ManagedDoor(tmp_path, f"[console]\nport = {port}")
    (state / "store.sqlite").unlink()
    assert run("add", "cy")[0] == run("backup", *backup)[0] == 2
    with door.running(), closing(HTTPConnection("127.0.0.1", port)) as console:
        assert "store fault: There is no store" in run("status")[1] and run("backup", *backup)[0] == 2
        console.request("GET", "/login")
        assert b"Fault in the store" in console.getresponse().read()
        door.give(Input.EXIT)
        until(lambda: "unlocked" in door.log.read_text())
        assert (tmp_path / "nightly").read_bytes() == good and run("restore", *backup)[0] == 0
        assert (door.next_signal(), door.pulses_ms, run("users")[1]) == (Signal.READY, [3000], "ada\nbo\n")


@pytest.mark.parametrize(
    "keep_out",
    [lambda office: office.change_person("bo", {"suspended": "yes"}), lambda office: office.remove("bo")],
)
def test_someone_is_kept_out_though_the_store_cannot_be_written(office, state, fingers, keep_out):
    """tests/simulated does this on a disk that is really full."""
    office.controller.running, devices = True, Devices()
    sql(
        state, "CREATE TRIGGER full BEFORE INSERT ON documents BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
    )
    with running(office, devices, devices) as steps:
        with pytest.raises(VeinError, match=r"disk is full.* is kept out"):
            keep_out(office)
        with pytest.raises(VeinError, match=r"disk is full\.$"):
            office.change_person("ada", {"role": "admin"})
        sql(state, "DROP TRIGGER full")  # which also makes it read the store again
        devices.view = fingers[1][4]
        assert steps(20) == 0 and devices.shown[-1] is Signal.DENIED
    office.controller.directory.save_unsaved()
    with office_at(state) as reopened:
        assert not any(p.name == "bo" and p.suspended == "no" for p in reopened.people())


def test_change_of_people_does_not_clear_a_clock_fault(run, recognizer, state, finger_files):
    run("set", "bo", "--expires", "2099-01-01")
    os.utime(state / "store.sqlite", (0, time.time() + 30 * 86400))
    assert run("add", "visitor")[0] == 0 and "clock fault" in run("status")[1]
    assert "the clock is wrong" in run("identify", finger_files[1][4])[1]
    assert run("accept-clock")[0] == 0 and "fault" not in run("status")[1]


def test_new_folder_takes_people_first_and_its_sensor_later(run, state, tmp_path, fingers):
    (tmp_path / "people.csv").write_text("name\nbo\n")
    assert run("add", "ada", "--role", "boss")[0] == 2 and not any(state.iterdir())
    assert run("add", "ada")[0] == run("import", tmp_path / "people.csv", at=tmp_path / "other")[0] == 0
    (door := VirtualDoor(tmp_path)).config.write_text(f"{CONFIG}[sensor]\nrotate = 180")
    with door.running():
        assert run("people")[1].splitlines()[1].startswith("ada")
    with Recognizer.open(state, Sensor(rotate=90)) as recognizer:
        recognizer.enroll("ada", np.rot90(fingers[0][0], -1))
    with pytest.raises(StoreError, match="rotate = 90, not"):
        Recognizer.open(state, Sensor())


def test_door_starts_with_a_model_that_was_forced_on_it_and_warns(run, recognizer, tmp_path, finger_files):
    assert run("model", renamed_bundle(tmp_path / "thin", "thin", identities=20), "--force")[0] == 0
    with (door := VirtualDoor(tmp_path)).running():
        assert door.present(finger_files[0][4]) is Signal.GRANTED
        assert "warning: The model was calibrated on only 20" in run("status")[1]


class AtTheDoor:
    """The real loop, stepped by hand, with ada as its administrator."""

    def __init__(self, office, steps, devices):
        self.office, self.steps, self.devices = office, steps, devices

    def place(self, *images):
        for image in images:
            for self.devices.view in (image, EMPTY):
                self.steps(6)
        return self.devices.shown[-1]

    def press(self, button, admin):
        self.devices.inputs = [button]
        self.steps()
        return self.place(admin)

    def result(self, watch=lambda: None):
        endings = (Signal.ENROLLED, Signal.ENROLMENT_FAILED, Signal.REMOVED, Signal.REMOVAL_FAILED)
        until(lambda: (self.steps(), watch()) and self.devices.shown[-1] in endings)
        return self.devices.shown[-1]

    def start(self, browser, name):
        """Presses Enrol, and returns what asks for its progress."""
        page = browser.post(f"/enrolment/?id={self.office.id_of(name)}", headers=OWN).location
        self.steps(2)
        return lambda: browser.get(f"{page}/progress").json


@contextmanager
def door_of(office):
    office.controller.running, devices = True, Devices()
    with running(office, devices, devices) as steps:
        yield AtTheDoor(office, steps, devices)


@pytest.fixture
def door(office):
    office.change_person("ada", {"role": "admin"})
    for name in ("wrong", "right"):
        office.add_person({"name": name})
    with door_of(office) as at_the_door:
        yield at_the_door


def test_two_people_enrolled_by_button_have_two_histories(door, office, fingers):
    door.press(Input.PRESS, fingers[0][3])
    door.place(*fingers[2][:3])
    assert (door.result(), door.place(fingers[2][3])) == (Signal.ENROLLED, Signal.GRANTED)
    door.press(Input.HOLD, fingers[0][4])
    door.place(fingers[2][4])
    assert door.result() is Signal.REMOVED
    door.press(Input.PRESS, fingers[0][5])
    door.place(*fingers[3][:3])
    assert door.result() is Signal.ENROLLED
    office.change_person(office.identify(fingers[3][3]).identity, {"name": "cy"})
    assert [kind for kind, _ in history(office, "cy")] == ["finger enrolled", "person changed"]
    assert [kind for kind, _ in history(office, "finger-1")] == [
        "finger enrolled",
        "granted",
        "finger removed",
    ]


def test_striped_frames_get_a_reason_at_the_sensor(door, office, browser, fingers):
    stripes = 1 + 0.15 * np.sin(np.arange(320) * 2 * np.pi / 12)
    striped = [
        [np.clip(frame * stripes, 0, 255).astype(np.uint8) for frame in each[:3]] for each in fingers[2:10]
    ]
    for number, images in enumerate(striped[:7]):
        with suppress(VeinError):
            office.enroll(f"striped {number}", images)
    progress = door.start(browser, "right")
    door.place(*striped[7])
    answer = until(lambda: door.steps() or (((now := progress()).get("ended") or now["advice"]) and now))
    assert answer["advice"] or answer["problem"] or office.identify(striped[7][0]).identity == "right"


def test_shell_is_told_that_the_sensor_is_busy_during_a_button_enrolment(door, office, fingers):
    door.press(Input.PRESS, fingers[0][3])
    door.place(fingers[2][0])
    asked = office.call("POST", "enrolments", name="boss", admin=True)["id"]
    door.place(*fingers[2][1:3])
    assert door.result() is Signal.ENROLLED and "busy" in office.call("GET", f"enrolments/{asked}")["problem"]
    assert office.identify(fingers[2][3]).identity == "finger-1" and not office.person("boss")


def test_second_start_from_one_login_takes_the_place_of_the_first(door, office, browser, fingers):
    first = door.start(browser, "wrong")
    door.place(fingers[3][0])
    second = door.start(browser, "right")
    door.place(*fingers[2][:3])
    assert door.result(second) is Signal.ENROLLED and "cancelled" in first()["problem"]
    assert office.identify(fingers[2][3]).identity == "right"


def test_nothing_is_stored_once_the_page_is_closed(door, office, browser, fingers):
    progress = door.start(browser, "right")
    door.place(fingers[2][0])
    assert progress()["placed"] == 1
    (enrolment,) = office.controller.enrolments.values()
    enrolment.wanted_until = math.inf  # however slow the machine, the placements come in time
    door.place(*fingers[2][1:3])
    assert enrolment.placed == 3 and not wait([enrolment.done], 0.5).done
    enrolment.wanted_until = time.monotonic()
    assert door.result() is Signal.ENROLMENT_FAILED and not office.identify(fingers[2][3])


def test_finger_that_rests_on_the_sensor_is_asked_to_lift(door, browser, fingers):
    door.devices.view = fingers[2][0]
    door.steps(30)
    progress = door.start(browser, "right")
    assert (progress()["advice"], progress()["placed"]) == ("lift it first", 0)
    door.devices.view = EMPTY
    door.steps(30)
    assert progress()["advice"] == "" and door.place(fingers[2][1]) is Signal.PLACE


@pytest.mark.parametrize("slip", ["Zoë Müler", "Zoe Muller", "Müller, Zoë", "Zoë Müllre", "Zoë Müllet"])
def test_a_slip_in_a_name_makes_no_new_person_without_the_limits(recognizer, state, fingers, slip):
    assert main(["add", "Zoë Müller", "--schedule", "Mon 18:00-22:00", "--state", str(state)]) == 0
    with pytest.raises(EnrollmentError, match="Did you mean 'Zoë Müller'"):
        recognizer.enroll(slip, fingers[2][:1])
    assert recognizer.enroll("Zoë Müller 2", fingers[3][:1]) == 1
    assert main(["add", slip, "--state", str(state)]) == 0
    assert recognizer.enroll(slip, fingers[2][:1]) == 1


@pytest.mark.parametrize("slip", ["Kin", "Km", "Kimm", "Kmi"])
def test_a_slip_in_a_short_name_makes_no_new_person_either(recognizer, state, fingers, slip):
    assert main(["add", "Kim", "--schedule", "Mon 18:00-22:00", "--state", str(state)]) == 0
    with pytest.raises(EnrollmentError, match="Did you mean 'Kim'"):
        recognizer.enroll(slip, fingers[2][:1])
    assert recognizer.enroll("Tom", fingers[2][:1]) == 1
