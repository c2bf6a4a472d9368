"""The tuning page in real Chromium, on the real daemon."""

import cv2
import pytest
from playwright.sync_api import expect

from edge_vein.capture.replay import LIFT
from operating import csv_rows, everything_in
from simulated.test_office_browser import SCREENS, Console, chromium  # noqa: F401
from vein_bridge.panel import Signal


@pytest.mark.parametrize("screen", SCREENS)
def test_focus_the_sensor_and_walk_away(tmp_path, chromium, finger_files, screen):  # noqa: F811
    console, finger, blurred = Console(tmp_path, chromium, screen), finger_files[0], tmp_path / "blurred.png"
    door, page = console.door, console.page
    cv2.imwrite(str(blurred), cv2.GaussianBlur(cv2.imread(str(finger[3])), (0, 0), 10))
    with door.running():
        console.first_login()
        door.office.enroll("ada", finger[:3])
        stored = everything_in(door.state)
        page.goto(f"{console.url}/tuning/")
        page.get_by_role("button", name="Start tuning").click()
        assert door.next_signal() is Signal.PLACE
        for image, advice in ((blurred, "Out of focus"), (finger[3], "Nothing to turn")):
            door.show_camera(image)
            expect(page.locator("#advice")).to_contain_text(advice)
        expect(page.locator("#figures tr")).to_have_count(4)
        assert page.evaluate("region.decode().then(() => region.naturalWidth)")
        console.look("tuning")
        stranger = chromium.new_context(ignore_https_errors=True).request.get(f"{page.url}/view")
        assert "data:image/jpeg" not in stranger.text() and "figures" not in stranger.text()
        if screen == "phone":
            page.close()
        else:
            page.get_by_role("button", name="Stop").click()
        assert door.next_signal() is Signal.READY and not door.pulses_ms and not console.errors
        door.await_record("sensor returned", "", "tuning")
        door.records(kind="sensor lent")
        assert [row["by"] for row in csv_rows((tmp_path / "export.csv").read_bytes())] == ["Mara"]
        now = everything_in(door.state)
        assert now.keys() == stored.keys() and now["store.sqlite"] == stored["store.sqlite"]
        door.show_camera(LIFT)
        assert door.present(finger[4]) is Signal.GRANTED
