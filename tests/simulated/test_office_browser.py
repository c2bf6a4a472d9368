"""The console in real Chromium, on the real daemon. Screenshots go to build/console."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from edge_vein.cli.main import main
from edge_vein.console.menu import MENU
from operating import AWKWARD_NAME, PASSWORD, ManagedDoor, csv_rows, free_port
from vein_bridge.panel import Signal

SHOTS = Path(__file__).parents[2] / "build" / "console"
SCREENS = {"phone": {"width": 360, "height": 740}, "desktop": {"width": 1100, "height": 720}}
STAFF = f'''\ufeffName;Card;Schedule;Expires
Zoë Müller;12:3456;;

Omar Haddad;12:3457;Mon-Fri 08:00-18:00;31.12.2031
"{AWKWARD_NAME.replace('"', '""')}";;;
'''
PATIENCE_MS = 120_000  # a restore on a busy machine can take most of a minute
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "Install Chromium, as .ci/office does."
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-quic", "--no-proxy-server"]
        )


class Console:
    """A daemon with one login, and a browser on it. On a phone it is reached over TLS."""

    def __init__(self, folder, chromium, screen):
        port, phone, self._screen = free_port(), screen == "phone", screen
        self.door = ManagedDoor(folder, f"[console]\nport = {port}\n" + 'listen = "0.0.0.0"' * phone)
        self.url = f"http{'s' * phone}://127.0.0.1:{port}"
        self.page = chromium.new_context(viewport=SCREENS[screen], ignore_https_errors=True).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", self.errors.append)
        self.page.on("console", lambda line: "Security Policy" in line.text and self.errors.append(line.text))

    def first_login(self):
        (file := self.door.folder / "password").write_text(PASSWORD + "\n")
        assert main(["password", "Mara", "--password-file", str(file), "--state", str(self.door.state)]) == 0
        self.page.goto(self.url)
        self.look("login")
        self.submit("Log in", {"Name": "Mara", "Password": PASSWORD})
        expect(self.page.locator("h1")).to_have_text("Status")

    def submit(self, button, fields):
        for label, text in fields.items():
            self.page.get_by_label(label, exact=True).fill(text)
        self.page.get_by_role("button", name=button, exact=True).click()

    def go(self, *links):
        for link in links:
            if self._screen == "phone" and link in [entry.text for entry in MENU[3:]]:
                self.page.get_by_role("link", name="More", exact=True).click()
            self.page.get_by_role("link", name=link, exact=True).click()

    def look(self, name):
        self.page.wait_for_load_state()
        self.page.screenshot(path=SHOTS / f"{self._screen}-{name}.png", full_page=True)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= SCREENS[self._screen]["width"]


@pytest.mark.parametrize("screen", SCREENS)
def test_first_login_to_an_entry_in_the_records(tmp_path, chromium, finger_files, screen):
    console, finger = Console(tmp_path, chromium, screen), finger_files[1]
    door, page = console.door, console.page
    with door.running():
        console.first_login()
        console.go("People")
        page.get_by_label("CSV or Excel file").set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": STAFF.encode()}
        )
        console.submit("See what would change", {})
        console.look("import")
        console.submit("Import", {})
        expect(page.get_by_role("status")).to_have_text("Added 3 and changed 0.")
        expect(page.get_by_role("link", name=AWKWARD_NAME)).to_be_visible()
        console.look("people")

        console.go("Zoë Müller")
        console.submit("Enrol at the sensor", {"Which finger": "right index"})
        assert door.next_signal() is Signal.PLACE
        for placed in (1, 2):
            door.show_camera("lift", finger[placed])
            assert door.next_signal() is Signal.PLACE
            expect(page.locator("#step")).to_contain_text(f"{placed} of 3")
        for picture in ("#camera", "#region"):
            expect(page.locator(picture)).not_to_have_js_property("naturalWidth", 0)
        console.look("enrolment")
        door.show_camera("lift")
        assert door.present(finger[3]) is Signal.ENROLLED
        expect(page.locator("#step")).to_have_text("Enrolled.")
        console.submit("Back", {})
        expect(page.get_by_text("right index", exact=True)).to_be_visible()
        console.look("person")

        assert [door.present(image) for image in (finger[4], finger_files[2][0])] == [
            Signal.GRANTED,
            Signal.DENIED,
        ]
        door.await_record("denied")
        console.go("Status")
        console.look("status")
        console.go("Records")
        console.look("records")
        page.get_by_label("Event").select_option("granted")
        console.submit("Filter", {})
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.locator("tbody tr")).to_contain_text("Zoë Müller")
        with page.expect_download() as download:
            console.submit("Export as CSV", {})
        assert [row["person"] for row in csv_rows(download.value.path().read_bytes())] == ["Zoë Müller"]

        console.go("Backup")
        console.look("backup")
        with page.expect_download() as download:
            console.submit("Download", {"New passphrase": PASSWORD, "New passphrase again": PASSWORD})
        console.go("People", "Zoë Müller")
        page.get_by_label("This cannot be undone").check()
        console.submit("Erase for good", {})
        expect(page.get_by_role("status")).to_have_text("Erased for good.")
        assert door.present(finger[5]) is Signal.DENIED
        console.go("Backup")
        page.get_by_label("Backup file").set_input_files(download.value.path())
        console.submit("Show what would change", {"Its passphrase": PASSWORD})
        expect(page.get_by_text("The backup was made at")).to_be_visible()
        page.get_by_label("Replace what is here").check()
        console.submit("Restore", {})
        expect(page.get_by_role("status")).to_contain_text("Restored")
        assert door.present(finger[4]) is Signal.GRANTED
    assert console.errors == [] and all(url.startswith((console.url, "data:")) for url in console.requests)
