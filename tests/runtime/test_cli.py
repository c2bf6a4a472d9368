import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import get_args

import PIL.Image
import pytest

from edge_vein import Recognizer, Sensor, VeinError
from edge_vein.api.client import zipped
from edge_vein.capture.dataset import People
from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Framing, Modality
from edge_vein.cli import main as cli
from edge_vein.cli.main import main
from edge_vein.directory import enrolment
from edge_vein.inference.backends import Backend
from edge_vein.terminal.virtual_door import VirtualDoor
from operating import everything_in, renamed_bundle
from vein_bridge.panel import Input


@pytest.fixture
def run(capsys):
    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run_command


def test_enroll_identify_verify_users_remove(run, state, finger_files):
    ada, stranger = finger_files[:2]
    assert run("enroll", "ada", *ada[:3], "--state", state, "--admin") == (
        0,
        "Enrolled ada from 3 of 3 images.\n",
    )
    status, printed = run("identify", ada[4], "--state", state, "--json")
    decision = json.loads(printed)
    assert decision.pop("score") > 4
    assert (status, decision) == (0, {"accepted": True, "identity": "ada", "reason": "match"})
    assert run("identify", stranger[0], "--state", state)[0] == 1
    assert [run("verify", "ada", image, "--state", state)[0] for image in (ada[5], stranger[0])] == [0, 1]
    assert run("users", "--state", state) == (0, "ada\tadministrator\n")
    status, printed = run("remove", "ada", "--state", state)
    assert status == 2 and "no administrator" in printed
    assert run("remove", "ada", "--state", state, "--force")[0] == 0
    assert run("users", "--state", state, "--json") == (0, "[]\n")


def test_enroll_decodes_each_image_once_and_names_those_that_are_unusable(
    run, state, tmp_path, finger_files, monkeypatch
):
    decoded, open_image = [], PIL.Image.open
    monkeypatch.setattr(PIL.Image, "open", lambda file, **how: decoded.append(1) or open_image(file, **how))
    PIL.Image.new("L", (320, 240)).save(blank := tmp_path / "blank.png")

    def enrol_twice(name, images, others, here):
        decoded.clear()
        assert run("enroll", name, *images[:3], "--state", state)[0] == 0
        assert run("enroll", name, *others[:2], "--duress", "--state", state)[0] == 0
        status, printed = run("enroll", "cy", blank, "--state", state)
        assert (status, len(decoded)) == (2, here) and f"{blank}: " in printed

    enrol_twice("ada", *finger_files[:2], here=6)
    with VirtualDoor(tmp_path).running():
        enrol_twice("bo", *finger_files[2:4], here=0)


def test_enroll_holds_only_so_many_decoded_images_in_memory(run, state, finger_files, monkeypatch):
    given, choose = [], enrolment.choose_captures
    monkeypatch.setattr(enrolment, "choose_captures", lambda *call: given.extend(call[1]) or choose(*call))
    monkeypatch.setattr("edge_vein.api.fingers._DECODED_BYTES", read_grey(finger_files[0][0]).nbytes)
    assert (
        run("enroll", "ada", *finger_files[0][:3], "--state", state)[1]
        == "Enrolled ada from 3 of 3 images.\n"
    )
    assert given[1:] == [file.read_bytes() for file in finger_files[0][1:3]]


def test_errors_name_their_cause_and_exit_2(run, recognizer, state, tmp_path, finger_files):
    empty, good = tmp_path / "empty.png", finger_files[3][0]
    empty.touch()
    vast = tmp_path / "vast.jpg"
    vast.write_bytes(good.read_bytes())
    os.truncate(vast, 10**9)
    for arguments, cause in [
        (("identify", empty, "--state", state), "empty.png"),
        (("identify", tmp_path / "absent.png", "--state", state), "absent.png"),
        (("enroll", "cy", good, empty, "--state", state), "empty.png"),
        (("enroll", "cy", good, "--state", tmp_path / "new", "--model", tmp_path), "not a bundle"),
        (("identify", good, "--state", tmp_path / "typo"), "no store"),
        (("enroll", "cy", *[empty] * 1001, "--state", state), "1 to 1000"),  # before any is read
        (("identify", vast, "--state", state), "250 MB"),
        (("remove", "cy", "--state", state), "No one named"),
        (("evaluate", tmp_path), "sensor.toml"),
        (("synthesize", tmp_path, "--identities", 1), "not empty"),
    ]:
        status, printed = run(*arguments)
        assert status == 2 and cause in printed and "Traceback" not in printed
    assert recognizer.identities() == ["ada", "bo"]


@pytest.mark.parametrize("kind", [(), ("--framing", "roi"), ("--modality", "palm")])
def test_seed_gives_the_same_set(run, tmp_path, kind):
    def files(name, seed, identities=2):
        assert run("synthesize", tmp_path / name, "--identities", identities, "--seed", seed, *kind)[0] == 0
        return [file.read_bytes() for file in sorted((tmp_path / name).glob("*/*"))]

    first = files("a", 1)
    assert len(set(first)) == 12
    assert first == files("b", 1, identities=3)[:12]
    assert not set(first) & set(files("c", 2))


def test_demo_shows_enrolment_entry_and_refusal_without_torch(tmp_path):
    program = "import sys; sys.modules.update(torch=None, onnx=None)\n"
    program += "from edge_vein.cli.main import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", program, "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    enrolled, entry, refusal = done.stdout.splitlines()[-3:]
    assert (
        enrolled.endswith("enrolled")
        and entry.endswith("unlocked for 3000 ms")
        and refusal.endswith("denied")
    )


def test_bench_prints_every_stage(run):
    status, printed = run("bench", "--identities", 2, "--backend", "onnxruntime")
    assert status == 0 and "network (onnxruntime)" in printed and printed.count(" ms") == 12


def test_doctor_says_how_to_fix_and_saves_each_stage(run, tmp_path, finger_files):
    door = VirtualDoor(tmp_path)
    status, printed = run("doctor", "--config", door.config)
    assert status == 2 and "FAIL  store" in printed and "ok    camera" in printed and not door.state.exists()
    run("enroll", "ada", finger_files[0][0], "--state", door.state, "--admin")
    with ThreadPoolExecutor() as shell:
        doctor = shell.submit(run, "doctor", "--config", door.config, "--button", "--save", tmp_path / "out")
        while wait([doctor], 0.2).not_done:
            door.give(Input.PRESS)
            door.show_camera(finger_files[1][0])
    assert doctor.result()[0] == 0
    assert sorted(file.stem for file in (tmp_path / "out").iterdir()) == [
        "1-frame",
        "2-outline",
        "3-region",
        "4-flat",
    ]
    assert (tmp_path / "panel.jsonl").read_text() == ""


def test_doctor_asks_a_palm_reader_for_a_hand(run, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_vein.cli.doctor._PERSON_SECONDS", 0)
    door = VirtualDoor(tmp_path)
    Recognizer.open(door.state, Sensor(modality="palm")).close()
    printed = run("doctor", "--config", door.config, "--save", tmp_path / "out")[1]
    assert "Place a hand" in printed and "FAIL  hand: " in printed and "finger" not in printed


def test_doctor_checks_the_model_that_the_store_keeps(run, recognizer, state, tmp_path):
    assert run("model", renamed_bundle(tmp_path / "other", "another"), "--state", state)[0] == 0
    assert "ok    model: another " in run("doctor", "--config", VirtualDoor(tmp_path).config)[1]


def test_failed_first_enrolment_does_not_fix_the_sensor(run, state, tmp_path):
    run("synthesize", tmp_path / "palms", "--identities", 1, "--modality", "palm")
    enrol = ("enroll", "ada", tmp_path / "palms/00001/01.jpg", "--state", state)
    assert [run(*enrol)[0], run(*enrol, "--sensor", tmp_path / "palms/sensor.toml")[0]] == [2, 0]


def test_people_are_added_changed_imported_and_listed(run, recognizer, state, tmp_path):
    at, sheet = ("--state", state), tmp_path / "people.csv"
    assert run("add", "Zoë", "--card", "12:3456", "--expires", "2031-12-31", *at) == (0, "Added Zoë.\n")
    assert run("set", "Zoë", "--name", "Zoë Li", "--suspended", "yes", *at) == (0, "Saved Zoë Li.\n")
    assert run("set", "ada", "--card", "12:3456", *at)[0] == run("add", "bo", *at)[0] == 2
    sheet.write_bytes(run("people", "--csv", *at)[1].encode())
    assert run("remove", "Zoë Li", *at)[0] == 0
    assert run("import", sheet, *at) == (0, "Added 1 and changed 0.\n")
    assert run("people", *at)[1].splitlines()[1] == "Zoë Li\tmember\t12:3456\t\t2031-12-31\tyes\t0"
    assert json.loads(run("people", "--json", *at)[1])[1]["fingers"][0]["identity"] == "ada"
    assert "people: 3\nfingers: 2" in run("status", *at)[1]


def test_onnxruntime_keeps_no_telemetry(recognizer, state, tmp_path):
    """It would store an identifier and its queue of events in the home folder."""
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-m", "edge_vein.cli.main", "status", "--state", state]
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("ORT_", "XDG_", "CI"))}
    assert b"model: veincode" in subprocess.check_output(command, env=plain | {"HOME": str(home)})
    assert not any(home.iterdir())


def libraries_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "edge_vein.cli.main", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_commands_load_only_the_libraries_that_they_use(recognizer, state):
    servers = {"cheroot", "flask", "osdp", "paho", "prometheus_client", "werkzeug"}
    recognition = {"cv2", "numba", "numpy", "onnxruntime"}
    assert not libraries_loaded_by("--help") & (servers | recognition | {"pydantic"})
    for command in (["users"], ["why", "bo"], ["set", "bo", "--suspended", "yes"], ["remove", "bo"]):
        assert libraries_loaded_by(*command, "--state", state) & (servers | recognition) == {
            "flask",
            "werkzeug",
        }
    with VirtualDoor(state.parent).running():
        for command in ("users", "people", "status"):
            assert not libraries_loaded_by(command, "--state", state) & (servers | recognition)


def test_options_offer_every_value_that_the_settings_take():
    offered = [cli.MODALITIES, cli.FRAMINGS, cli.BACKENDS, cli.PEOPLE]
    assert offered == [get_args(kind) for kind in (Modality, Framing, Backend, People)]


def test_identify_says_when_the_door_would_refuse(run, recognizer, state, finger_files):
    run("set", "ada", "--suspended", "yes", "--state", state)
    (_, ada), (_, bo) = (run("identify", images[4], "--state", state) for images in finger_files[:2])
    assert "would refuse it now: suspended" in ada and bo.startswith("Accepted: bo") and "refuse" not in bo


@pytest.fixture
def odd_paths(tmp_path):
    """None can be read as, or made into, anything that is asked for."""
    (tmp_path / "file").write_bytes(bytes(range(256)))
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("absent/absent")
    (tmp_path / "folder" / "store.sqlite").mkdir(parents=True)
    return [tmp_path / name for name in ("file", "file/below", "loop", "dangling", "folder", "x" * 300)]


def test_every_command_names_an_odd_path_and_exits_2(
    run, recognizer, state, tmp_path, finger_files, odd_paths
):
    (secret := tmp_path / "secret").write_text("name\nlong enough\n")
    known = {"STATE": state, "IMAGE": finger_files[5][0], "SECRET": secret, "NEW": tmp_path / "new"}
    on_a_state = ["users", "people", "status", "records", "set bo", "remove bo", "model --undo"]
    on_a_state += ["identify IMAGE", "verify bo IMAGE"]
    on_a_state += ["backup NEW --passphrase-file SECRET"]
    inputs = [f"{command} --state ?" for command in on_a_state]
    inputs += [f"{command} --state STATE" for command in ("identify ?", "enroll cy ?", "model ?")]
    inputs += [f"enroll cy IMAGE --state NEW {option} ?" for option in ("--sensor", "--model")]
    inputs += [
        f"{command} ? --state STATE" for command in ("users --key-file", "password cy --password-file")
    ]
    inputs += ["restore SECRET --passphrase-file ? --state NEW", "run --config ?", "doctor --config ?"]
    inputs += ["evaluate ?", "bench --model ?", "bench --sensor ?"]
    outputs = ["enroll cy IMAGE --state ?", "backup ? --passphrase-file SECRET --state STATE"]
    outputs += ["synthesize ? --identities 1", "add cy --state ?", "import SECRET --state ?"]
    outputs += ["password cy --password-file SECRET --state ?"]
    unnamed = ["import ? --state STATE", "restore ? --passphrase-file SECRET --state NEW"]
    before = everything_in(state)
    for command in inputs + outputs + unnamed:
        for odd in odd_paths + [tmp_path / "absent"] * (command not in outputs):
            status, printed = run(*((known | {"?": odd}).get(word, word) for word in command.split()))
            assert status == 2 and "Traceback" not in printed and "Errno" not in printed, (command, printed)
            assert str(tmp_path) in printed or (command in unnamed and odd.name == "file"), (command, printed)
    assert everything_in(state) == before and not known["NEW"].exists()


def test_empty_path_is_not_the_current_folder(run, finger_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        run("enroll", "ada", finger_files[0][0], "--state", "")
    assert not any(tmp_path.iterdir())


def test_oversized_image_is_refused_without_a_warning(run, recognizer, state, tmp_path, recwarn):
    (tmp_path / "wide.pgm").write_bytes(b"P5 12000 12000 255\n")
    status, printed = run("identify", tmp_path / "wide.pgm", "--state", state)
    assert status == 2 and "12000x12000" in printed and not recwarn


def test_request_past_the_daemons_limit_stops_reading_images(monkeypatch):
    monkeypatch.setattr("edge_vein.api.client.MAX_REQUEST_BYTES", 3_000_000)
    files = iter([("large", bytes(1_500_000))] * 3)
    with pytest.raises(VeinError, match="more than 3 MB"):
        zipped(files)
    assert len(list(files)) == 1


def test_python_names_an_odd_path(recognizer, state, tmp_path, odd_paths):
    for odd in [*odd_paths, tmp_path / "nul\0"]:
        for arguments in ({"state": odd}, {"state": state, "model": odd}, {"state": state, "key_file": odd}):
            with pytest.raises(VeinError, match=re.escape(str(tmp_path))):
                Recognizer.open(**arguments)


def test_output_that_cannot_be_written_is_an_error_in_plain_words(recognizer, state):
    command = [sys.executable, "-m", "edge_vein.cli.main", "users", "--state", state]
    buffered = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered)
    assert (done.returncode, done.stderr) == (2, "edge-vein: No space left on device.\n")


def test_version_a_closed_pipe_and_an_image_as_bytes(recognizer, state, finger_files, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(r"edge-vein \d+\.\d+\S*\n", capsys.readouterr().out)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "edge_vein.cli.main", "people", "--state", state]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")
    assert recognizer.identify(finger_files[0][3].read_bytes()).identity == "ada"
