"""The console as a manager meets it: Chromium on a phone, over TLS and a slow network, on the real daemon.

All of it runs in a network namespace of its own, where the daemon has an address that is not loopback.
"""

import ctypes
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import pytest
from playwright.sync_api import expect

from edge_vein.capture.replay import LIFT
from edge_vein.cli.main import main
from edge_vein.console.app import create_app
from edge_vein.console.config import ConsoleConfig
from edge_vein.console.menu import MENU
from edge_vein.directory.controller import Controller
from edge_vein.directory.operations.door import FRESH_SECONDS
from edge_vein.storage.archive import MAGIC
from operating import AWKWARD_NAME, PASSWORD, ManagedDoor, csv_rows, everything_in, until
from simulated.test_office_browser import PATIENCE_MS, SCREENS, SHOTS, chromium  # noqa: F401
from vein_bridge.panel import Input, Signal

ADDRESS = "192.0.2.10"
URL = f"https://{ADDRESS}:8443"
AXE = Path(__file__).parents[2] / "build" / "axe" / "package" / "axe.min.js"  # .ci/office fetches it
NOT_PAGES = {  # of what the console answers to a GET: data for scripts, and downloads
    *("static", "door.live", "enrolment.progress", "tuning.view"),
    *("people.export_csv", "records.export_csv", "person_access.export"),
}
AUDITED = set()  # paths
CLONE_NEWNET = 0x40000000
SMALL_TARGETS = """() => [...document.querySelectorAll("a, button, summary, select, input, textarea")]
    .map(each => each.type === "checkbox" ? each.closest("label") : each)
    .filter(each => each.checkVisibility() && !(each.matches("p > a:not(.button)")))
    .filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 44).map(each => each.outerHTML)"""


@pytest.fixture(scope="module", autouse=True)
def namespace():
    """For this thread, and so for the processes that it starts."""
    libc, outside = ctypes.CDLL(None, use_errno=True), os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    assert libc.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
    try:
        for command in ("link set lo up", f"address add {ADDRESS}/24 dev lo"):
            subprocess.run(["ip", *command.split()], check=True)
        yield
    finally:
        assert libc.setns(outside, CLONE_NEWNET) == 0
        os.close(outside)


@contextmanager
def managed(folder, port=8443):
    with (door := with_console(folder, port)).running() as door.daemon:
        door.office.set_password("Mara", PASSWORD)
        yield door


def with_console(folder, port):
    door = "[door]\nheld_open_s = 1\nenrolment_timeout_s = 120"
    return ManagedDoor(folder, f'{door}\n[console]\nlisten = "{ADDRESS}"\nport = {port}\n')


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    """One daemon for all, so each test has people of its own."""
    with managed(tmp_path_factory.mktemp("door")) as running:
        yield running


@pytest.fixture
def phone(chromium, door):  # noqa: F811
    phones = []

    def make(url=URL, **options):
        phones.append(Phone(chromium, url, **options))
        return phones[-1]

    yield make
    for each in phones:
        each.page.context.close()
    assert main(["door", "acknowledge", "--state", str(door.state)]) == 0
    assert not any(each.errors for each in phones)


class Phone:
    def __init__(self, browser, url, name="Mara", **options):
        context = browser.new_context(
            viewport=SCREENS["phone"], ignore_https_errors=True, base_url=url, **options
        )
        context.set_default_timeout(PATIENCE_MS)
        self.page, self.errors, self.pressed_at = context.new_page(), [], 0
        self.page.on("pageerror", self.errors.append)
        self.page.on("console", lambda line: "Security Policy" in line.text and self.errors.append(line.text))
        self.notice, self.problem = (
            self.page.locator("main > .notice"),
            self.page.locator("main > .problem:visible"),
        )
        if url:
            self.enter(url, name)

    def enter(self, url, name="Mara"):
        self.page.goto(url)
        self.log_in(name)

    def log_in(self, name="Mara"):
        self.fill({"Name": name, "Password": PASSWORD})
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("navigation")).to_be_visible()

    def slow_down(self):
        network = self.page.context.new_cdp_session(self.page)
        conditions = {"offline": False, "latency": 250, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.enable")
        network.send("Network.emulateNetworkConditions", conditions)

    def fill(self, fields):
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).fill(text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def submit(self, button, fields=()):
        self.fill(dict(fields))
        time.sleep(max(0, self.pressed_at + 0.3 - time.monotonic()))  # any sooner is a double tap
        self.button(button).click()
        self.pressed_at = time.monotonic()

    def double_tap(self, name):
        """Straight to the browser, since Playwright's own click would wait for the first one's page."""
        (button := self.button(name)).scroll_into_view_if_needed()
        box, mouse = button.bounding_box(), self.page.context.new_cdp_session(self.page)
        place = {"x": box["x"] + 9, "y": box["y"] + 9, "button": "left", "clickCount": 1}
        for pause in (0.15, 0):
            for kind in ("mousePressed", "mouseReleased"):
                mouse.send("Input.dispatchMouseEvent", {"type": kind, **place})
            time.sleep(pause)

    def open_person(self, id):
        self.page.goto(f"/person?id={id}")

    def audit(self, name, *first_screen):
        """Light and dark, and with text twice the size. `first_screen` are buttons that need no scrolling."""
        page = self.page
        page.wait_for_load_state()
        page.evaluate("scrollTo(0, 0)")
        for button in first_screen:
            box = self.button(button).bounding_box()
            assert box["y"] + box["height"] <= SCREENS["phone"]["height"], (name, button)
        page.evaluate(AXE.read_text())
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=SHOTS / f"{scheme}-{name}.png", full_page=True)
            only = "{runOnly: ['color-contrast']}" if scheme == "dark" else "{}"
            found = page.evaluate(f"axe.run({only})")["violations"]
            grave = [
                (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
            ]
            assert grave == [], (name, scheme)
        AUDITED.add(urlsplit(page.url).path)
        assert page.evaluate(SMALL_TARGETS) == [], name
        page.set_viewport_size(SCREENS["desktop"])
        assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS["desktop"]["width"], name
        page.set_viewport_size(SCREENS["phone"])
        for size in ("200%", ""):
            page.evaluate("size => document.documentElement.style.fontSize = size", size)
            assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS["phone"]["width"], (
                name,
                size,
            )
            lines = """links => links.map(link => { const words = new Range(); words.selectNodeContents(link);
                return words.getClientRects().length })"""
            assert max(page.locator("nav a").evaluate_all(lines), default=1) == 1


def person(door, name):
    return next(each for each in door.office.people() if each.name == name)


def pulses(door):
    """Since this was last asked."""
    assert (door.press(), door.press()) == (Signal.SHOW_ADMIN, Signal.CANCELLED)
    count = len(door.pulses_ms)
    door.pulses_ms.clear()
    return count


def test_every_page_suits_a_phone_and_a_screen_reader(phone, door, finger_files):
    door.office.add_person({"name": "Zoë Müller", "card": "12:3456", "schedule": "Mon-Fri 08:00-18:00"})
    door.office.add_person({"name": AWKWARD_NAME})
    group = door.office.call("POST", "groups", {"name": "Cleaners", "schedule": "Sun 04:00-04:01"})["id"]
    door.office.change_person("Zoë Müller", {"groups": "Cleaners"})
    door.office.call("POST", "holidays", {"day": "2090-12-25", "name": "Christmas"})
    door.office.enroll("Omar Haddad", finger_files[0][:3], label="right index")
    door.office.change_person("Omar Haddad", {"expires": "2025-01-31"})
    assert door.present(finger_files[0][3]) is Signal.DENIED
    page = (manager := phone()).page
    manager.audit("status", "Open the door", "Lock down")
    manager.open_person(door.office.id_of("Omar Haddad"))
    expect(page.locator(".heading")).to_contain_text("expired")
    expect(page.get_by_text("nothing is set up to send them")).to_be_visible()
    manager.audit("person", "Save", "Enrol at the sensor")
    page.goto("/more")
    manager.audit("more")
    others = page.locator("nav a:not(.slim)").evaluate_all("links => links.map(link => link.href)")
    for entry, address in list(zip(MENU, others, strict=True))[1:]:
        page.goto(address)
        manager.audit(entry.text.lower())
    for name, address in {
        "add": "/person",
        "group": f"/group?id={group}",
        "gone": "/person?id=0",
        "records-filtered": "/records?after=08:00&since=2090-01-01",
    }.items():
        page.goto(address)
        manager.audit(name)
    manager.open_person(door.office.id_of("Mara"))
    manager.submit("Make a token", {"What it is for": "HR", "The password that you logged in with": PASSWORD})
    expect(page.locator("h1")).to_have_text("New token")
    manager.audit("token")
    manager.open_person(door.office.id_of("Mara"))
    manager.audit("administrator")
    page.goto("/people")
    sheet = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"name,expires\nOmar Haddad,2031-12-31\nCy,"}
    page.locator("[type=file]").set_input_files(sheet)
    manager.submit("See what would change")
    expect(page.locator("h1")).to_have_text("Import")
    manager.audit("import")
    page.goto("/more")
    manager.submit("Log out")
    manager.submit("Log in", {"Name": "Mara", "Password": "a slip"})
    expect(manager.problem).to_have_text("The name or the password is wrong.")
    manager.audit("login", "Log in")


def test_alarms_show_by_themselves_on_every_page_until_acknowledged(phone, door, finger_files):
    page = (manager := phone()).page
    door.office.enroll("Dana", finger_files[1][:3], duress=True)
    door.give(Input.DOOR_OPENED)
    expect(page.locator("#alarms")).to_contain_text("The door was forced")
    expect(page.locator(".state")).to_contain_text("The door is open")
    expect(page.locator("#alarms")).to_contain_text(re.compile("held open.*Anyone can walk in.*Close", re.S))
    assert door.present(finger_files[1][3]) is Signal.GRANTED
    expect(page.locator("#alarms")).to_contain_text("A duress finger was used: Dana")
    expect(page.locator(".state .if-live h2")).to_have_text("Alarm")
    manager.audit("alarms", "Open the door", "Lock down")
    door.give(Input.DOOR_CLOSED)
    for _ in range(8):
        door.give(Input.EXIT)
    expect(page.locator("#latest .tag")).to_have_text(["exit button"] * 8)  # the alarms' rows have gone by
    expect(page.locator(".alarm strong")).to_contain_text(["A duress finger", "The door was forced"])
    page.goto("/people?q=dana")
    expect(page.locator(".alarm")).to_have_count(2)
    for left in (1, 0):
        manager.button("Acknowledge").first.click()
        expect(page.locator(".alarm")).to_have_count(left)
    assert page.url == f"{URL}/people?q=dana" and pulses(door) == 1 + 8
    door.records(kind="alarm acknowledged")
    assert [row["by"] for row in csv_rows((door.folder / "export.csv").read_bytes())][:2] == ["Mara"] * 2


def test_fault_says_its_effect_and_remedy_and_goes_when_mended(phone, door):
    page, store = (manager := phone()).page, door.state / "store.sqlite"
    store.rename(away := door.folder / "away")
    try:
        expect(page.locator(".alarm")).to_contain_text(re.compile("cannot be read.*No finger.*restore", re.S))
        assert "sqlite" not in page.locator("#alarms").inner_text()
        manager.audit("fault")
    finally:
        away.rename(store)
    expect(page.locator(".alarm")).to_have_count(0)
    assert (door.next_signal(), door.next_signal()) == (Signal.FAULT, Signal.READY)


def test_door_is_opened_once_and_locked_down(phone, door):
    page = (manager := phone()).page
    manager.slow_down()
    manager.double_tap("Open the door")
    expect(manager.notice).to_have_text("The door was unlocked.")
    page.reload()
    page.go_back()
    assert pulses(door) == 1
    page.goto("/")
    manager.double_tap("Lock down")
    expect(manager.notice).to_contain_text("The door is locked down.")
    expect(manager.button("Open the door")).to_be_disabled()
    manager.audit("lockdown", "Back to normal")
    for key in ("Tab", "Enter", "Tab", "Enter"):  # past the menu, to the only command that is left
        page.keyboard.press(key)
    expect(manager.notice).to_contain_text("The lockdown is over")
    assert len(door.records(kind="lockdown", by="mara")) == len(door.records(kind="lockdown ended")) == 1


def test_page_says_when_it_has_lost_the_device_and_a_held_up_command_opens_nothing(phone, door):
    page = (manager := phone()).page
    door.daemon.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#lost")).to_contain_text("has not answered")
        expect(page.locator(".state").get_by_role("heading")).to_have_text("Unknown")
        manager.audit("lost")
        manager.button("Open the door").click(no_wait_after=True)
        time.sleep(FRESH_SECONDS + 0.5)
    finally:
        door.daemon.send_signal(signal.SIGCONT)
    expect(manager.problem).to_contain_text("too late")
    assert pulses(door) == 0


@pytest.mark.parametrize("scripts", [True, False])
def test_double_tap_acts_once_and_says_so(phone, door, scripts):
    page, name = (manager := phone(java_script_enabled=scripts)).page, f"Tap {scripts}"
    page.goto("/person")
    manager.slow_down()
    manager.fill({"Name": name})
    manager.double_tap("Save")
    expect(manager.notice).to_have_text("Saved.")
    page.get_by_label("This cannot be undone").check()
    manager.double_tap("Erase for good")
    expect(manager.notice).to_have_text("Erased for good.")
    expect(manager.problem).to_have_count(0)


def test_error_expired_login_and_another_administrator_lose_nothing_typed(phone, door):
    page = (manager := phone()).page
    manager.open_person(door.office.add_person({"name": "Ivo"}))
    typed = {"Card number": "7:7", "Schedule": "whenever", "Which finger": "left ring"}

    def all_kept():
        for label, text in typed.items():
            expect(page.get_by_label(label, exact=True)).to_have_value(text)

    manager.submit("Save", typed)
    expect(manager.problem).to_contain_text("whenever")
    all_kept()
    manager.audit("error", "Save")
    door.office.set_password("Mara", PASSWORD)  # which ends the login
    expect(page.locator("#lost")).to_contain_text("Your login has ended")
    typed["Schedule"] = "Mon 08:00-09:00"
    manager.submit("Save", typed)
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    manager.audit("login-ended", "Log in")
    door.office.change_person("Ivo", {"card": "8:8", "suspended": "yes"})
    manager.log_in()
    all_kept()
    manager.submit("Save")
    expect(manager.problem).to_contain_text("someone changed card to 8:8")
    all_kept()
    manager.submit("Save")
    expect(manager.notice).to_have_text("Saved.")
    ivo = person(door, "Ivo")
    assert (ivo.card, ivo.schedule, ivo.suspended) == ("7:7", "Mon 08:00-09:00", "yes")


def test_enrolment_saves_the_limits_survives_a_reload_and_ends_with_its_page(phone, door, finger_files):
    page, finger = (manager := phone()).page, finger_files[2]
    wrong = door.office.add_person({"name": "Wrong One"})
    (other := page.context.new_page()).goto(f"/person?id={wrong}")
    other.get_by_role("button", name="Enrol at the sensor").click()
    assert door.next_signal() is Signal.PLACE
    page.goto("/person")
    page.get_by_label("Duress").check()
    manager.submit(
        "Enrol at the sensor", {"Name": "Pia", "Schedule": "Sun 03:00-04:00", "Which finger": "thumb"}
    )
    assert (door.next_signal(), door.next_signal()) == (Signal.CANCELLED, Signal.PLACE)
    expect(other.locator("#step")).to_contain_text("Nothing was stored")
    expect(page.locator("h1")).to_have_text("Enrol Pia: thumb")
    assert person(door, "Pia").schedule == "Sun 03:00-04:00"
    assert door.present(finger[0]) is Signal.PLACE
    address = page.url
    with page.expect_navigation():
        page.get_by_role("link", name="People").click()
    assert door.next_signal() is Signal.CANCELLED
    page.goto(address)
    expect(page.locator("#step")).to_contain_text("Nothing was stored")
    manager.audit("enrolment-ended", "Try again")
    manager.submit("Try again")
    assert (door.next_signal(), door.present(finger[0])) == (Signal.PLACE, Signal.PLACE)
    expect(page.locator("#camera")).not_to_have_js_property("naturalWidth", 0)
    manager.audit("enrolment", "Cancel")
    manager.slow_down()
    page.reload()
    expect(page.locator("#step")).to_contain_text("1 of 3")
    assert [door.present(image) for image in finger[1:3]] == [Signal.PLACE, Signal.ENROLLED]
    assert [(each["label"], each["duress"]) for each in person(door, "Pia").fingers] == [("thumb", True)]
    assert person(door, "Wrong One").fingers == []
    expect(page.locator("#step")).to_have_text("Enrolled.")
    manager.audit("enrolled", "Back")
    manager.submit("Back")
    expect(manager.notice).to_have_text("Enrolled: thumb.")


def test_person_page_says_why_not_and_repeats_no_label(phone, door, finger_files):
    door.office.enroll("Noor", finger_files[3][:3], label="finger 2")
    hours = f"{time.strftime('%a', time.localtime(time.time() + 3 * 86_400))} 08:00-09:00"
    page = (manager := phone()).page
    manager.open_person(door.office.id_of("Noor"))
    manager.submit("Save", {"Schedule": hours})
    expect(page.locator(".heading .tag")).to_have_text("outside the schedule")
    expect(page.get_by_text(f"It is outside their schedule: {hours}.")).to_be_visible()
    page.get_by_label("Duress").check()
    manager.submit("Enrol at the sensor", {"Which finger": "Finger 2"})
    expect(manager.problem).to_contain_text("already labelled")
    expect(page.get_by_label("Duress")).to_be_checked()

    door.show_camera(finger_files[4][0])  # it rests there
    assert door.next_signal() is Signal.DENIED
    manager.submit("Enrol at the sensor", {"Which finger": ""})
    expect(page.locator("h1")).to_have_text("Enrol Noor: finger 3")
    expect(page.locator("#step")).to_have_text("Lift it first.")
    door.show_camera(LIFT)
    expect(page.locator("#step")).to_contain_text("0 of 3")
    page.go_back()
    assert (door.next_signal(), door.next_signal()) == (Signal.PLACE, Signal.CANCELLED)


def test_another_origin_cannot_post_and_leaving_for_it_ends_an_enrolment(phone, door, finger_files):
    page = (manager := phone()).page
    manager.open_person(door.office.id_of("Mara"))
    manager.submit("Enrol at the sensor")
    assert door.next_signal() is Signal.PLACE
    # Another port is the same site, so the browser sends the cookie. The origin is what tells them apart.
    form = f'<form method="post" action="{URL}/person"><input name="name" value="x"><button>Go</button>'
    page.route(
        other := f"https://{ADDRESS}:8000/", lambda to: to.fulfill(body=form, content_type="text/html")
    )
    page.goto(other)
    manager.submit("Go")
    expect(manager.problem).to_contain_text("came from another site")
    assert (door.next_signal(), door.present(finger_files[4][1])) == (Signal.CANCELLED, Signal.DENIED)
    assert person(door, "Mara").fingers == [] and "x" not in [each.name for each in door.office.people()]


def test_focus_the_sensor_and_stop_or_walk_away(phone, door, finger_files, chromium, tmp_path):  # noqa: F811
    page, finger, blurred = (manager := phone()).page, finger_files[5], tmp_path / "blurred.png"
    cv2.imwrite(str(blurred), cv2.GaussianBlur(cv2.imread(str(finger[3])), (0, 0), 10))
    door.office.enroll("Tam", finger[:3])
    stored = everything_in(door.state)
    for leave in (manager.button("Stop, and let people in again").click, page.close):
        page.goto("/tuning/")
        manager.submit("Start tuning")
        assert door.next_signal() is Signal.PLACE
        if leave != page.close:
            for image, advice in ((blurred, "Out of focus"), (finger[3], "Nothing to turn")):
                door.show_camera(image)
                expect(page.locator("#advice")).to_contain_text(advice)
                manager.audit(f"tuning-{image.stem}", "Stop, and let people in again")
            expect(page.locator("#figures tr")).to_have_count(4)
            expect(page.locator("#region")).not_to_have_js_property("naturalWidth", 0)
            stranger = chromium.new_context(ignore_https_errors=True).request.get(f"{page.url}/view").text()
            assert "data:image/jpeg" not in stranger and "figures" not in stranger
        leave()
        assert door.next_signal() is Signal.READY and not door.pulses_ms
    until(lambda: door.records(kind="sensor returned") == [("sensor returned", "", "tuning")] * 2)
    assert len(door.records(kind="sensor lent", by="Mara")) == 2
    now = everything_in(door.state)
    assert now.keys() == stored.keys() and now["store.sqlite"] == stored["store.sqlite"]
    door.show_camera(LIFT)
    assert door.present(finger[4]) is Signal.GRANTED and pulses(door) == 1


def test_people_are_found_as_they_are_typed_and_sorted_as_they_are_read(phone, door):
    page, names = (manager := phone()).page, ["Åsa Quist", "Ayşe Y\u0131lmaz Quist", "Zoë Mühl Quist"]
    for name, card in zip(reversed(names), ("", "4711", ""), strict=True):
        door.office.add_person({"name": name, "card": card})
    page.goto("/people")
    for text, found in {
        "4711": names[1:2],
        "YILMAZ ayse": names[1:2],
        "Muhl, zoe": names[2:],
        "quist": names,
    }.items():
        manager.submit("Search", {"Name or card": text})
        expect(page.locator("tbody a")).to_have_text(found)


def test_records_are_found_by_who_acted_and_by_the_hour_and_paged_both_ways(phone, door):
    page, count = (manager := phone()).page, manager.page.locator("#count")
    door.office.set_password("Ümit Clerk", PASSWORD)
    rows = "name\n" + "".join(f"Temp {n}\n" for n in range(60))
    clerk = phone(name="Ümit Clerk")
    clerk.page.goto("/people")
    clerk.page.locator("[type=file]").set_input_files({"name": "a", "mimeType": "", "buffer": rows.encode()})
    clerk.submit("See what would change")
    clerk.submit("Import")
    expect(clerk.notice).to_contain_text("Added 60")
    page.goto("/records")
    page.get_by_label("Event").select_option("person added")
    with page.expect_download() as download:  # with no press of Filter
        manager.submit("Export as CSV", {"Person": "umit"})
    exported = csv_rows(download.value.path().read_bytes())
    assert [(row["event"], row["by"]) for row in exported] == [("person added", "Ümit Clerk")] * 60
    manager.submit("Filter")
    expect(count).to_have_text(f"60 records. Times are in {time.strftime('%Z')}.")
    for link, left in (("Older", 10), ("Newer", 50)):
        page.get_by_role("link", name=link).click()
        expect(page.locator("tbody tr")).to_have_count(left)
    page.get_by_text("Days, hours and who acted").click()
    for hours, found in (((-1, 1), "60 records"), ((1, 23), "0 records")):
        start, end = (time.strftime("%H:%M", time.localtime(time.time() + 3600 * each)) for each in hours)
        manager.submit(
            "Filter", {"Person": "", "Done by": "clerk", "Each day from": start, "Each day to": end}
        )
        expect(count).to_have_text(re.compile(f"^{found}"))


def test_login_does_not_come_back_when_a_suspension_is_lifted(phone, door):
    door.office.set_password("Sam", PASSWORD)
    page = phone(name="Sam").page
    page.goto("about:blank")  # so that it asks nothing meanwhile
    for suspended in ("yes", "no"):
        door.office.change_person("Sam", {"suspended": suspended})
    page.goto("/people")
    expect(page.get_by_role("status")).to_have_text("Your login has ended.")


def test_pause_shows_and_outlasts_a_restart_and_old_records_say_that_they_are(phone, finger_files, tmp_path):
    door = with_console(tmp_path, 8445)
    with door.running():
        door.office.set_password("Mara", PASSWORD)
        assert [door.present(images[0]) for images in finger_files[:5]] == [Signal.DENIED] * 5
        assert door.next_signal() is Signal.PAUSED
        until(lambda: door.office.status().paused)
    # A start on a busy machine can outlast the pause. A clock that has fallen behind gives a whole one.
    alarms = json.loads((file := door.state / "alarms.json").read_text())
    file.write_text(json.dumps(alarms | {"paused_until": alarms["paused_until"] * 2}))
    door.config.write_text(door.config.read_text().replace("[records]", ""))
    page = (manager := phone(None)).page
    with door.running():
        manager.enter(f"https://{ADDRESS}:8445")
        expect(page.locator(".state")).to_contain_text("The reader is paused for up to 30 s")
        expect(page.locator(".alarm")).to_contain_text("Five tries in a row were refused")
        manager.audit("paused", "Open the door")
        assert "Latest" not in page.locator("main").inner_text()
        page.goto(f"https://{ADDRESS}:8445/records")
        expect(page.get_by_text("Records are turned off, so these are old")).to_be_visible()
        manager.audit("records-off")


def test_link_from_another_site_leads_to_its_page(phone):
    page = phone().page
    link = f'<a href="{URL}/records">Records</a>'
    page.route("https://192.0.2.11/", lambda route: route.fulfill(body=link, content_type="text/html"))
    page.goto("https://192.0.2.11/")
    page.get_by_role("link").click()
    expect(page.locator("#count")).to_be_visible()


def test_new_device_is_restored_from_its_console_once(phone, door, tmp_path):
    door.office.add_person({"name": "Rui"})
    with (tmp_path / "door.backup").open("wb") as file:
        door.office.backup(file, PASSWORD)
    assert Path(file.name).read_bytes()[len(MAGIC) + 2] == 17  # the cost of each guess at its passphrase
    (old := phone().page).goto("/backup")
    expect(old.get_by_text("The last was made at")).to_contain_text(time.strftime("%Y-%m-"))
    with managed(tmp_path / "new", 8444) as new:
        page = (manager := phone(f"https://{ADDRESS}:8444")).page
        page.goto("/backup")
        page.get_by_label("Backup file").set_input_files(file.name)
        manager.submit("Show what would change", {"Its passphrase": PASSWORD})
        expect(page.get_by_text("The backup was made at")).to_contain_text(time.strftime("%Y-%m-"))
        manager.audit("restore")
        manager.slow_down()
        manager.double_tap("Restore")
        expect(page.get_by_role("status")).to_contain_text("Restored the backup of")
        manager.log_in()
        assert until(lambda: len(new.records(kind="restore"))) == 1 and person(new, "Rui")


def test_site_is_started_joined_and_cut_off_from_the_console(phone, door, site):
    """The shared door stays in the site, so no test that uses it comes after this one."""
    page, lab = (manager := phone()).page, site.door("lab")
    link = site.door("front").link
    page.goto("/doors")
    database = site.cluster.url(site.database, link.port)
    manager.submit("Start the site", {"This door's name": "front", "An empty PostgreSQL database": database})
    expect(manager.notice).to_have_text("front is the first door of the site.")
    manager.submit("Make an invitation", {"Its name": "lab"})
    expect(page.locator("h1")).to_have_text("Invitation for lab")
    manager.audit("invitation")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    lab.do("site", "join", download.value.path())
    until(lambda: page.goto("/doors") and manager.button("Revoke").count())
    manager.audit("site-doors")
    page.goto("/rules")
    expect(page.get_by_role("heading", name="Open hours of")).to_have_count(2)
    manager.audit("site-rules")
    link.state = "cut"
    page.goto("/doors")
    expect(manager.problem).to_contain_text("Nothing is known here about the other doors.")
    manager.audit("site-cut-off")


def test_no_page_has_gone_without_an_audit(tmp_path):
    """By the tests above, so it passes only after them."""
    routes = create_app(Controller(tmp_path), ConsoleConfig()).url_map
    audited = {routes.bind("").match(path, return_rule=True)[0].rule for path in AUDITED}
    pages = {r.rule for r in routes.iter_rules() if "GET" in r.methods and r.endpoint not in NOT_PAGES}
    assert pages == audited
