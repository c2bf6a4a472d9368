"""A site through its commands, against a real PostgreSQL. With no daemon, each command catches up first."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest

from edge_vein import Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.console.app import create_app
from edge_vein.console.certificate import make_certificate
from edge_vein.console.config import ConsoleConfig
from edge_vein.directory import documents
from edge_vein.directory.documents import Document
from edge_vein.directory.operations import privacy
from edge_vein.errors import EnrollmentError, SiteError, VeinError
from edge_vein.site import ledger, reports
from edge_vein.site.address import Address
from edge_vein.site.cluster import throw_away_cluster
from edge_vein.site.database import Database
from edge_vein.site.doors import active_doors
from edge_vein.site.invitation import Invitation
from edge_vein.site.keys import KeyRing
from edge_vein.synthesis.people import write_set
from edge_vein.terminal.daemon import only_daemon
from operating import AWKWARD_NAME, PASSWORD, directory_at, office_at
from sites import suspended


def test_enrolled_at_one_door_enters_at_another_until_erased(site, finger_files):
    ada, bo = finger_files[:2]
    front = site.door("front")
    front.do("enroll", "ada", *ada[:3])
    site.create(front)
    lab = site.door("lab")
    assert "no group may enter every door" in site.join(front, lab)
    lab.do("enroll", "bo", *bo[:3])
    assert lab.admits(ada[3]) and front.admits(bo[3]) and not lab.admits(finger_files[2][0])
    assert "already enrolled, as bo" in front.refusal("enroll", "cy", *bo[3:6])

    assert "not yet confirmed it: front." in lab.do("remove", "ada")
    assert lab.doors()["front"]["behind"] == 1
    assert site.sql("SELECT count(*) FROM edge_vein.frames") == "1"
    assert not front.admits(ada[3]) and lab.doors()["front"]["behind"] == 0
    with directory_at(front.state) as directory, directory.store.transaction():
        assert len(directory.store.captured()) == 1


def test_doors_differ_in_modality_and_in_how_the_camera_is_turned(site, finger_files, tmp_path):
    import cv2

    write_set(tmp_path / "palms", Sensor(modality="palm", framing="roi"), identities=1, seed=3)
    (palm,), finger = Dataset.open(tmp_path / "palms").identities.values(), finger_files[0]
    front, lab, side = site.of("front", "lab", "side")
    front.do("enroll", "ada", *finger[:3])
    lab.people()
    lab.do("enroll", "ada", *palm[:3], "--sensor", tmp_path / "palms" / "sensor.toml")
    assert lab.admits(palm[3]) and front.admits(finger[3]) and not lab.admits(finger[3])
    assert len(front.people()["ada"]["fingers"]) == 2
    side.people()
    with Recognizer.open(side.state, Sensor(rotate=90)) as turned:
        assert turned.identify(cv2.rotate(cv2.imread(str(finger[3]), 0), cv2.ROTATE_90_CLOCKWISE))


def test_a_door_whose_clock_runs_ahead_erases_no_visitor_early(site, monkeypatch):
    (front,) = site.of("front")
    for name, end in (("gone", "2025-01-05"), ("expected", "2060-01-05")):
        front.do("add", name, "--role", "visitor", "--expires", end)
    monkeypatch.setattr(privacy, "_SETTLED_SECONDS", 0)
    with office_at(front.state) as office:
        assert len(office.people()) == 2
        monkeypatch.setattr(office.controller.clock, "now", lambda: office.controller.clock.local(3e9))
        privacy.VisitorErasure(office.controller, keep_days=2).tick()
    assert list(front.people()) == ["expected"]


def test_invitation_works_once_and_expires(site):
    (front,), lab, other = site.of("front"), site.door("lab"), site.door("other")
    file = site.invitation(front, lab)
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes() + b"\r\n")
    lab.do("site", "join", file)
    assert "has been used" in other.refusal("site", "join", file)
    late = site.invitation(front, other, "--hours", "0.0001")
    time.sleep(0.5)
    assert "expired" in other.refusal("site", "join", late)
    lost = site.invitation(front, other)
    assert "Withdrew" in front.do("site", "revoke", "Other")
    assert "withdrawn" in other.refusal("site", "join", lost)
    assert "already the door lab" in lab.refusal("site", "join", site.invitation(front, other))
    other.do("site", "join", lost)  # the same file, written again, which the refusal has not used up
    assert list(front.doors()) == ["front", "lab", "other"]


def test_mistakes_are_named_and_change_nothing(site, cluster, tmp_path):
    front, url = site.door("front"), cluster.url(site.database)
    front.do("add", "ada")
    assert "in no site" in front.refusal("site", "doors")
    for wrong, said in (
        ("front.example", "not a database's URL"),
        (url.replace(cluster.password, "hunter2"), "password authentication failed"),
        (url.replace(cluster.password, "p@localhost"), "write @ as %40"),
        (url.replace(cluster.password, "5/x"), "write @ as %40"),
        (url + "x", "does not exist"),
        (url + "?hostaddr=127.0.0.1", "cannot set hostaddr"),
    ):
        assert said in (refusal := front.refusal("site", "create", "front", "--database", wrong))
        assert "hunter2" not in refusal and cluster.password not in refusal
    assert "comma" in front.refusal("site", "create", "a,b", "--database", url)
    site.create(front)
    assert "already the door front" in front.refusal("site", "create", "front", "--database", url)
    assert "not empty" in site.door("lab").refusal("site", "create", "lab", "--database", url)
    assert "at work" in front.refusal("site", "invite", "FRONT", "--out", tmp_path / "file")
    assert "not an invitation" in front.refusal("site", "invite", "lab", "--out", front.config)
    assert "hours" in front.refusal("site", "invite", "lab", "--out", tmp_path / "file", "--hours", "nan")
    assert "not an invitation" in site.door("lab").refusal("site", "join", front.config)
    assert "cannot revoke itself" in front.refusal("site", "revoke", "front")
    assert "no door named" in front.refusal("site", "revoke", "frnt")
    assert list(front.people()) == ["ada"] and not (tmp_path / "file").exists()


def test_certificate_is_checked_anywhere_but_on_loopback(tmp_path, monkeypatch):
    with pytest.raises(VeinError, match="check the server's certificate"):
        Address.of("postgresql://manager@db.example/site?sslmode=require")
    make_certificate(tmp_path / "other.pem")
    with throw_away_cluster() as cluster:
        url = cluster.url(cluster.new_database())
        monkeypatch.setattr(Address, "is_local", False)
        with pytest.raises(SiteError, match="SSL"):
            Database(Address.of(url))
        certificate, key = (cluster.folder / "data" / name for name in ("server.crt", "server.key"))
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
        )
        shutil.chown(key, cluster.folder.owner())
        cluster.sql("postgres", "ALTER SYSTEM SET ssl = on")
        cluster.stop()
        cluster.start()
        by_name = url.replace("127.0.0.1", "localhost")
        for doubtful in (
            url,
            f"{url}?sslrootcert={tmp_path}/other.pem",
            f"{by_name}?sslrootcert={certificate}",
        ):
            with pytest.raises(SiteError, match="certificate"):
                Database(Address.of(doubtful))
        with Database(Address.of(f"{url}?sslrootcert={certificate}")) as database:
            assert database.value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")


def test_door_has_no_more_rights_than_it_needs(site):
    front, lab = site.of("front", "lab")
    assert front.membership().address.user != lab.membership().address.user
    with lab.connect() as database:
        for statement in (
            "DELETE FROM records",
            "UPDATE records SET kind = ''",
            "SELECT * FROM invitations",
            "UPDATE settings SET record_days = 0",
            "DROP TABLE documents",
            "CREATE TABLE more ()",
            "CREATE ROLE more",
        ):
            with pytest.raises(SiteError, match=r"permission denied|must be owner"):
                database.rows(statement)
        assert len(database.rows("UPDATE reports SET heard = now() RETURNING role")) == 1
        database.rows("SELECT dismiss('manager')")
    assert site.sql("SELECT rolcanlogin FROM pg_roles WHERE rolname = 'manager'") == "t"


def test_cut_off_door_only_narrows_and_that_wins(site, finger_files):
    front, lab = site.of("front", "lab")
    for name in ("ada", "bo", "cy", "di"):
        front.do("add", name, "--schedule", "Mon-Fri 08:00-18:00")
    lab.people()
    lab.link.state = "cut"
    for widening in (
        ("add", "eve"),
        ("set", "ada", "--schedule", ""),
        ("enroll", "bo", *finger_files[0][:3]),
    ):
        assert "can only keep people out" in lab.refusal(*widening)
    assert "not yet confirmed it: front" in lab.do("set", "ada", "--suspended", "yes")
    lab.do("remove", "bo")
    lab.do("set", "cy", "--schedule", "Mon 08:00-18:00")
    lab.do("set", "di", "--schedule", "Mon 08:00-18:00")
    assert suspended(lab, "ada") and set(lab.people()) == {"ada", "cy", "di"}

    front.do("set", "ada", "--suspended", "yes")
    front.do("set", "ada", "--suspended", "no", "--name", "Ada L")
    front.do("enroll", "bo", *finger_files[0][:3])
    front.do("set", "cy", "--schedule", "", "--card", "1:2")
    front.do("set", "di", "--schedule", "Tue 08:00-18:00")
    lab.link.state = "up"
    people = lab.people()
    assert people == front.people() and set(people) == {"Ada L", "cy", "di"}
    assert (people["cy"]["schedule"], people["cy"]["card"]) == ("Mon 08:00-18:00", "1:2")
    assert suspended(front, "Ada L") and suspended(front, "di") and not suspended(front, "cy")
    assert not front.admits(finger_files[0][3]) and site.sql("SELECT count(*) FROM edge_vein.frames") == "0"
    front.do("set", "Ada L", "--suspended", "no")
    assert not suspended(lab, "Ada L")


def test_change_on_a_stale_copy_is_checked_against_the_site(site, finger_files):
    front, lab = site.of("front", "lab")
    front.do("add", "ada")
    lab.people()
    with office_at(lab.state) as stale:
        front.do("enroll", "bo", *finger_files[0][:3])
        front.do("set", "ada", "--card", "1:1")
        front.do("group", "staff")
        with pytest.raises(VeinError, match="already enrolled, as bo"):
            stale.enroll("cy", finger_files[0][3:6])
        with pytest.raises(VeinError, match="already someone named bo"):
            stale.add_person({"name": "BO"})
        with pytest.raises(VeinError, match="both have card"):
            stale.add_person({"name": "cy", "card": "1:1"})
        with pytest.raises(VeinError, match="Another door changed the same thing"):
            stale.change_person("ada", {"card": "1:2"})
        with pytest.raises(VeinError, match="Another door changed the same thing"):
            stale.call("POST", "groups", {"name": "Staff"})
        stale.change_person("ada", {"name": "Ada L"})
        stale.enroll("cy", finger_files[1][:3])
    assert front.people() == lab.people() and front.people()["Ada L"]["card"] == "1:1"
    assert front.admits(finger_files[1][3])


def test_python_api_changes_reach_the_site(site, finger_files):
    front, lab = site.of("front", "lab")
    with Recognizer.open(front.state) as one, Recognizer.open(lab.state) as other:
        one.enroll("ada", finger_files[0][:3])
        with pytest.raises(EnrollmentError, match="already enrolled"):
            other.enroll("bo", finger_files[0][3:6])
    with only_daemon(lab.state), Recognizer.open(lab.state) as beside_daemon:  # which is left to encode
        assert not beside_daemon.identify(finger_files[0][3])
    with Recognizer.open(lab.state) as other:
        assert other.identify(finger_files[0][3])
        other.remove("ada")
    assert not front.people()


def test_setting_a_limit_again_at_a_cut_off_door_prevails_over_a_lifting_that_it_missed(site):
    def set_all(door, suspension, hours, groups, doors, start, end, card, role, open_hours):
        door.do("group", "staff", "--schedule", hours, "--doors", doors)
        details = ("--schedule", hours, "--groups", groups, "--starts", start, "--expires", end)
        door.do("set", "ada", "--suspended", suspension, "--card", card, "--role", role, *details)
        door.do("open-hours", open_hours, "--door", "front")

    def rules(door):
        return (
            door.people(),
            door.listed("groups"),
            [each.open_hours for each in active_doors(door.snapshot())],
        )

    front, lab = site.of("front", "lab")
    limits = ("yes", "Mon", "staff", "lab", "2020-01-01", "2091-01-01 17:00", "", "member", "")
    lab.do("add", "ada")
    set_all(lab, *limits)
    before, lab.link.state = rules(lab), "cut"
    set_all(front, "no", "", "", "", "", "", "1:1", "administrator", "Mon")
    set_all(lab, *limits)
    lab.link.state = "up"
    assert rules(lab) == before and suspended(front, "ada") and rules(front) == before


def test_change_that_a_door_has_not_read_back_outlives_a_database_that_is_put_back(site):
    front, lab = site.of("front", "lab")
    with office_at(lab.state) as stale:
        front.do("add", "ada")
        dump = site.dump()
        stale.add_person({"name": "bo"})
    site.put_back(dump)
    assert set(lab.people()) == set(front.people()) == {"ada", "bo"}


def test_lost_answer_to_a_commit_is_not_called_a_failure(site):
    front, lab = site.of("front", "lab")
    with office_at(lab.state) as office:
        lab.link.lose_answer_to = b"COMMIT\0"
        with pytest.raises(VeinError, match="may have reached it"):
            office.add_person({"name": "ada"})
    assert list(lab.people()) == list(front.people()) == ["ada"]


def test_door_that_joins_with_people_shows_the_clashes_and_loses_no_one(site, finger_files):
    (front,), lab = site.of("front"), site.door("lab")
    front.do("enroll", "ada", *finger_files[0][:3])
    front.do("enroll", "bo", *finger_files[1][:3])
    front.do("set", "bo", "--card", "1:1", "--suspended", "yes")
    lab.do("enroll", "Ada", *finger_files[2][:3])
    lab.do("enroll", "robert", *finger_files[1][3:6])
    lab.do("enroll", "cy", *finger_files[3][:3], "--admin")
    lab.do("set", "cy", "--card", "1:1")
    said = site.join(front, lab)
    for clash in (
        "Ada .* has the name of",
        "robert .* same finger as bo",
        "cy .* card of bo",
        "whole site: cy",
    ):
        assert re.search(clash, said), said
    assert lab.people() == front.people() and len(front.people()) == 5
    assert all(front.admits(finger_files[n][4]) for n in (0, 2, 3))
    assert "same finger" in front.do("status")
    front.do("set", "bo", "--expires", "2031-01-01")  # a clash stops no other change


def test_copies_of_one_backup_join_without_undoing_each_other(site, tmp_path):
    front, lab, phrase = site.door("front"), site.door("lab"), tmp_path / "phrase"
    phrase.write_text(PASSWORD)
    for name in ("ada", "bo", "cy"):
        front.do("add", name)
    front.do("backup", tmp_path / "backup", "--passphrase-file", phrase)
    lab.do("restore", tmp_path / "backup", "--passphrase-file", phrase)
    front.do("remove", "bo")
    front.do("set", "ada", "--card", "1:1")
    lab.do("set", "ada", "--suspended", "yes")
    lab.do("remove", "cy")
    assert "bo was erased at the site" in site.join(site.create(front), lab)
    assert (
        list(front.people()) == ["ada"] and suspended(front, "ada") and lab.people()["ada"]["card"] == "1:1"
    )


def test_door_whose_state_folder_was_copied_joins_as_a_door_of_its_own(site):
    front, lab = site.door("front"), site.door("lab")
    front.do("add", "ada")
    shutil.copytree(front.state, lab.state)
    site.join(site.create(front), lab)
    front.link.state = "cut"  # before it has heard of the other door
    assert "yet to hear of it" in front.do("set", "ada", "--suspended", "yes")
    front.link.state = "up"
    assert list(front.doors()) == ["front", "lab"] and suspended(lab, "ada")


def test_dump_holds_nothing_in_the_clear(site, finger_files, tmp_path):
    (front,), secret = site.of("front-of-house"), tmp_path / "secret"
    with office_at(front.state) as office:
        office.enroll("Wilhelmina", finger_files[0][:3], admin=True)
        office.set_password("Wilhelmina", PASSWORD)
    secret.write_text("90817263")
    front.do("group", "Nightwatch")
    front.do(
        "set", "Wilhelmina", "--card", "201:54321", "--external-id", "STAFF-77", "--groups", "Nightwatch"
    )
    front.do("set", "Wilhelmina", "--pin-file", secret)
    site.invitation(front, site.door("loading-bay"))
    assert int(site.sql("SELECT count(*) FROM edge_vein.records")) >= 3
    dump = site.dump()
    dump += b"".join(bytes.fromhex(each.decode()) for each in re.findall(rb"\\\\x([0-9a-f]+)", dump))
    with directory_at(front.state) as directory, directory.store.transaction():
        (person,), frames = directory.snapshot.people.values(), list(directory.store.captures())
        (credential,) = directory.snapshot.fingers(person)
    texts = ["Wilhelmina", "Nightwatch", "201:54321", "STAFF-77", "90817263", "front-of-house", "JFIF"]
    texts += ["loading-bay", person.pin, person.password, credential.frames, *front.membership().keys]
    assert len(dump) > sum(len(each.frame) for each in frames)
    assert not [text for text in texts if text.encode() in dump]
    assert not any(each.frame[1000:1016] in dump for each in frames)


TAMPERING = {
    "replayed": "UPDATE documents d SET sealed = o.sealed, revision = o.revision FROM old o WHERE o.id=d.id",
    "renumbered": "UPDATE documents d SET sealed = o.sealed FROM old o WHERE o.id=d.id AND d.kind='person'",
    "deleted": "DELETE FROM documents WHERE revision = (SELECT max(revision) - 1 FROM changes)",
    "change left out": "DELETE FROM changes WHERE revision = (SELECT max(revision) - 1 FROM changes)",
    "byte added": "UPDATE documents SET sealed = sealed || 'x' WHERE kind = 'person'",
}


@pytest.mark.parametrize("how", TAMPERING)
def test_row_changed_or_replayed_lets_no_one_in_and_is_mended(site, how):
    front, lab, side = site.of("front", "lab", "side")
    front.do("add", "ada", "--expires", "2020-01-01")
    lab.people()
    site.sql("CREATE TABLE edge_vein.old AS SELECT * FROM edge_vein.documents")
    front.do("set", "ada", "--suspended", "yes")
    front.do("add", "bo")
    late = site.invitation(front, new := site.door("new"))
    site.sql(f"SET search_path = edge_vein; {TAMPERING[how]}")
    assert "altered" in new.refusal("site", "join", late)
    assert "altered" in side.do("people") and not side.people()
    assert "altered" in lab.refusal("set", "ada", "--expires", "") and "bo" not in lab.people()
    assert suspended(front, "ada")  # it is up to date, so it answers their call for help
    assert front.people() == lab.people() == side.people() and len(side.people()) == 2


def test_chain_that_no_door_can_follow_is_repaired_by_hand(site):
    front, lab = site.of("front", "lab")
    front.do("add", "ada")
    site.sql("UPDATE edge_vein.changes SET key = 'other'")
    assert "not given" in lab.do("people")
    assert front.people() == lab.people()
    site.sql("UPDATE edge_vein.changes SET mark = 'other'")
    assert all("altered" in door.refusal("add", "bo") for door in (front, lab))
    lab.do("site", "repair")
    front.do("add", "bo")
    assert set(lab.people()) == {"ada", "bo"}


def test_frames_that_were_swapped_let_no_one_in_and_are_mended(site, finger_files):
    front, lab = site.of("front", "lab")
    front.do("enroll", "ada", *finger_files[0][:3])
    front.do("enroll", "bo", *finger_files[1][:3])
    site.sql(
        "UPDATE edge_vein.frames f SET sealed = o.sealed "
        "FROM edge_vein.frames o WHERE o.credential != f.credential"
    )
    assert not lab.admits(finger_files[0][3]) and not lab.admits(finger_files[1][3])
    assert front.doors()["lab"]["frames_awaited"] == 2
    assert lab.listed("identify", finger_files[0][3])["identity"] == "ada"


def test_database_put_back_loses_nothing_even_after_another_door_wrote_to_it(site, finger_files):
    front, lab = site.of("front", "lab")
    front.do("enroll", "ada", *finger_files[0][:3])
    front.do("add", "bo")
    lab.people()
    dump = site.dump()
    front.do("remove", "ada")
    front.do("set", "bo", "--suspended", "yes")
    front.do("enroll", "cy", *finger_files[1][:3])
    late = site.invitation(front, new := site.door("new"))
    site.put_back(dump)
    new.refusal("site", "join", late)
    for number in range(5):  # so that its revisions overtake those that were lost
        lab.do("set", "bo", "--card", f"1:{number + 1}")
    assert front.people() == lab.people() and set(lab.people()) == {"bo", "cy"}
    assert suspended(lab, "bo") and lab.people()["bo"]["card"] == "1:5"
    assert lab.admits(finger_files[1][3]) and not lab.admits(finger_files[0][3])
    assert site.sql("SELECT count(*) FROM edge_vein.frames") == "1"


def test_long_history_is_shortened_and_a_door_that_was_away_loses_nothing(site, finger_files, monkeypatch):
    monkeypatch.setattr(ledger, "SPARE_CHANGES", 0)
    front, lab = site.of("front", "lab")
    front.do("add", "ada")
    lab.people()
    lab.link.state = "cut"
    lab.do("set", "ada", "--suspended", "yes")
    front.do("enroll", "bo", *finger_files[0][:3])
    late = site.invitation(front, new := site.door("new"))
    for number in range(1, 5):
        front.do("set", "ada", "--card", f"1:{number}")
    assert int(site.sql("SELECT count(*) FROM edge_vein.changes")) < 5
    lab.link.state = "up"
    assert lab.people() == front.people() and suspended(front, "ada") and lab.people()["ada"]["card"] == "1:4"
    new.do("site", "join", late)
    assert new.admits(finger_files[0][3]) and not any(door["alarms"] for door in front.doors().values())


def test_revoked_door_is_cut_off_and_its_key_reads_and_writes_nothing_new(site, cluster, finger_files):
    front, lab, stolen = site.of("front", "lab", "stolen")
    front.do("enroll", "ada", *finger_files[0][:3])
    old, dump = KeyRing(stolen.membership().keys), site.dump()
    unused = site.invitation(front, new := site.door("new"))
    second_role = Invitation.read(site.invitation(stolen, site.door("hidden")).read_bytes()).address
    with stolen.connect() as held, Database(second_role) as hidden:
        assert hidden.value("SELECT accept(%s)", hidden.verifier("the thief's"))
        assert "changed the site's key" in front.do("site", "revoke", "stolen")
        for connection in (held, hidden):
            with pytest.raises(SiteError):
                connection.rows("SELECT 1")
    assert "can only keep people out" in stolen.refusal("add", "thief")
    new.refusal("site", "join", unused)
    front.do("add", "bo")
    assert set(lab.people()) == {"ada", "bo"} and list(lab.doors()) == ["front", "lab"]
    assert lab.admits(finger_files[0][3])

    with lab.connect() as as_lab:
        front.do("set", "bo", "--suspended", "yes")
        reports.send(
            as_lab, old, lab.membership().address.user, reports.Report(position=ledger.tip(as_lab)[0])
        )
    assert front.doors()["lab"]["behind"] == 1
    lab.people()

    with Database(Address.of(cluster.url(site.database))) as whole, whole.transaction():
        assert not ledger.read(whole, old, ledger.Position()).documents
        ledger.write(whole, old, ledger.tip(whole)[0], [documents.Person(name="thief")])
    assert set(lab.people()) == set(front.people()) == {"ada", "bo"}
    site.put_back(dump)
    assert set(lab.people()) == set(front.people()) == {"ada", "bo"}
    assert site.sql("SELECT DISTINCT key FROM edge_vein.changes") not in ("", old.id)
    site.join(front, new)
    assert new.admits(finger_files[0][3])


def test_dead_terminal_is_replaced_by_one_join(site, finger_files):
    front, lab = site.of("front", "lab")
    front.do("group", "chemists", "--doors", "lab")
    lab.do("enroll", "ada", *finger_files[0][:3])
    site.join(front, spare := site.door("spare"), name="LAB")
    assert spare.admits(finger_files[0][3]) and list(front.doors()) == ["front", "lab"]
    assert spare.doors()["lab"]["this_door"]
    lab.refusal("add", "bo")


def test_site_outlives_its_database_by_a_door_or_by_a_backup(site, cluster, finger_files, tmp_path):
    (front, lab), phrase = site.of("front", "lab"), tmp_path / "phrase"
    phrase.write_text(PASSWORD)
    lab.do("enroll", "ada", *finger_files[0][:3])
    front.do("add", "bo")
    front.do("backup", tmp_path / "backup", "--passphrase-file", phrase)
    assert "in a site" in lab.refusal(
        "restore", tmp_path / "backup", "--passphrase-file", phrase, "--replace"
    )
    site.lose_database()
    lab.do("remove", "bo")

    front.do("site", "create", "front", "--database", cluster.url(site.database), "--again")
    site.join(front, lab)
    assert list(front.people()) == ["ada"]

    site.lose_database()
    spare = site.door("spare")
    spare.do("restore", tmp_path / "backup", "--passphrase-file", phrase)
    assert list(site.create(spare).doors()) == ["spare"] and "bo" in spare.people()
    site.join(spare, lab)
    assert list(spare.people()) == ["ada"] and spare.admits(finger_files[0][3])


class Lift(Document):
    KIND = "lift"


def test_doors_may_differ_by_a_release(site, monkeypatch):
    """The later release is this one with a further field and kind, and then with another format."""
    new, old = site.of("new", "old")
    new.do("add", "ada")
    new.do("add", "bo")
    with monkeypatch.context() as upgraded:
        upgraded.setitem(documents.KINDS, "lift", Lift)
        with directory_at(new.state) as directory, directory.changing() as change:
            lift = change.put(Lift())
            change.put(change.before.find_person("ada").but(floor=3))
    old.do("set", "ada", "--card", "1:1")
    monkeypatch.setitem(documents.KINDS, "lift", Lift)
    for door in (old, new):
        assert door.people()["ada"]["card"] == "1:1"
        assert door.snapshot().get(lift.id) and door.snapshot().find_person("ada").floor == 3
    with monkeypatch.context() as upgraded:
        upgraded.setattr(ledger, "FORMAT", ledger.FORMAT + 1)
        new.do("add", "cy")
        new.do("set", "bo", "--suspended", "yes")
    assert "Upgrade this door" in old.do("people")
    assert suspended(old, "bo") and "cy" not in old.people()
    monkeypatch.setattr(ledger, "FORMAT", ledger.FORMAT + 1)
    assert old.people() == new.people()


def test_console_makes_joins_shows_and_revokes(site, cluster):
    def console(office, name):
        office.set_password(name, PASSWORD)
        browser = create_app(office.controller, ConsoleConfig()).test_client()
        browser.post("/login", data={"name": name, "password": PASSWORD}, headers=own)

        def post(path, **form):
            form |= {"_once": str(time.monotonic()), "_page": "/doors"}
            return browser.post(path, data=form, headers=own, follow_redirects=True).text

        return browser, post

    own, front, lab = {"Origin": "http://localhost"}, site.door("front"), site.door("lab")
    front.do("add", "ada")
    lab.do("add", "bo")
    with office_at(front.state) as one, office_at(lab.state) as other:
        (browser, post), (_, post_at_lab) = console(one, "ann"), console(other, "ben")
        assert "stands alone" in browser.get("/doors").text
        assert "not a database" in post("/doors/create", door="front", database="hunter2")
        assert "first door" in post("/doors/create", door="front", database=cluster.url(site.database))
        page = post("/doors/invite", door=AWKWARD_NAME.replace(",", "").replace(";", ""))
        (site.folder / "file").write_bytes(browser.get(re.search('href="(.*?file=1)"', page)[1]).data)
        page = post_at_lab("/doors/join", file=(site.folder / "file").open("rb"))
        assert "no group may enter every door" in page and "<b>" not in page
        assert "not yet confirmed it: =&lt;b&gt;" in post(f"/person/erase?id={one.id_of('ada')}", sure="on")
        assert "Behind by 1 change" in browser.get("/doors").text
        name = json.loads((site.folder / "file").read_text())["door"]
        assert "Tick the box" in post("/doors/revoke", door=name)
        assert "Revoked" in post("/doors/revoke", door=name, sure="on")
    assert list(front.doors()) == ["front"]


def test_door_without_the_driver_still_keeps_people_out(site):
    (front,) = site.of("front")
    front.do("add", "ada")
    script = (
        "import sys; sys.modules['psycopg'] = None; from edge_vein.cli.main import main; sys.exit(main())"
    )
    words = [sys.executable, "-c", script, "set", "ada", "--suspended", "yes", "--state", front.state]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0 and "the extra `site`" in done.stderr and suspended(front, "ada")
