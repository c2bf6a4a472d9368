"""The console's guards and forms. tests/simulated drives it in a browser."""

import html
import io
import math
import re
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPSConnection

import pytest
from werkzeug.datastructures import MultiDict

from edge_vein import Recognizer, Sensor
from edge_vein.console import logins
from edge_vein.console.app import create_app
from edge_vein.console.config import ConsoleConfig
from edge_vein.console.server import CERTIFICATE_FILE, serving
from edge_vein.directory.operations import door
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES
from edge_vein.records.record import Kind, Record
from edge_vein.synthesis.people import captures
from operating import AWKWARD_NAME, PASSWORD, everything_in, free_port, office_at

OWN = {"Origin": "http://localhost"}


@pytest.fixture
def office(recognizer, state):
    with office_at(state) as operations:
        operations.change_person("ada", {"role": "administrator"})
        operations.set_password("ada", PASSWORD)
        operations.controller.recorder.write()
        yield operations


@pytest.fixture
def app(office):
    return create_app(office.controller, ConsoleConfig())


@pytest.fixture
def browser(app):
    client = app.test_client()
    assert log_in(client).status_code == 303
    return client


@pytest.fixture
def skip_time(monkeypatch):
    """Time passes only when it is called."""

    steps = [math.ceil(time.monotonic())]
    monkeypatch.setattr(time, "monotonic", lambda: sum(steps))
    return steps.append


def log_in(client, name="ada", password=PASSWORD, address="127.0.0.1"):
    form = {"name": name, "password": password}
    return client.post("/login", data=form, headers=OWN, environ_base={"REMOTE_ADDR": address})


def every_route(app, id):
    for rule in app.url_map.iter_rules():
        if rule.endpoint not in ("static", "entrance.login", "entrance.logout"):
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                yield method, re.sub("<.*>", "unlock", rule.rule) + f"?id={id}&finger={id}"


def test_every_route_needs_a_login_and_this_origin(app, browser, office, state):
    before, form, routes = (
        everything_in(state),
        {"sure": "on", "name": "mallory"},
        list(every_route(app, office.id_of("bo"))),
    )
    assert len(routes) > 15
    for method, path in routes:
        assert app.test_client().open(path, method=method, data=form, headers=OWN).status_code == 401
        elsewhere = [{"Origin": origin} for origin in ("http://other.test", "http://localhost:81", "null")]
        elsewhere += [{"Host": "other.test", "Origin": "http://other.test"}]
        elsewhere += [{}] if method == "POST" else [{"Sec-Fetch-Site": "same-site"}]
        for headers in elsewhere:
            assert browser.open(path, method=method, data=form, headers=headers).status_code == 403
    assert everything_in(state) == before


def test_no_one_logs_in_without_a_password_of_their_own(app, office):
    office.change_person("bo", {"role": "administrator"})
    for number, (name, password) in enumerate(
        [("bo", ""), ("admin", "admin"), ("ada", ""), ("bo", PASSWORD)]
    ):
        assert log_in(app.test_client(), name, password, f"127.0.0.{number + 2}").status_code == 401


def test_guessing_is_slowed_by_address_and_by_name(app, skip_time):
    client = app.test_client()
    assert [log_in(client, f"name {n}", "guess").status_code for n in range(4)] == [401] * 4
    waits = []
    for _ in range(3):
        waits.append(int(log_in(client).headers["Retry-After"]))  # even the right password must wait
        skip_time(waits[-1])
        assert log_in(client, "someone", "guess").status_code == 401
    assert waits == [2, 4, 8]
    statuses = [log_in(client, "ada", "guess", f"127.0.1.{n}").status_code for n in range(5)]
    assert statuses == [401] * 4 + [429]
    skip_time(16)
    assert log_in(client).status_code == 303


@pytest.mark.parametrize("ending", ["logout", "idle", "new password", "suspension"])
def test_session_ends(app, browser, office, skip_time, ending):
    cookie, copy = browser.get_cookie("edge-vein-8443"), app.test_client()
    copy.set_cookie(cookie.key, cookie.value)
    assert (cookie.http_only, cookie.same_site, copy.get("/people").status_code) == (True, "Strict", 200)
    {
        "logout": lambda: browser.post("/logout", headers=OWN),
        "idle": lambda: skip_time(logins.IDLE_SECONDS),
        "new password": lambda: office.set_password("ada", "another password"),
        "suspension": lambda: office.change_person("ada", {"suspended": "yes"}, force=True),
    }[ending]()
    assert copy.get("/people").status_code == 401


def test_names_stay_text_on_every_page(browser):
    saved = browser.post("/person", data={"name": AWKWARD_NAME}, headers=OWN)
    again = browser.post("/person", data={"name": AWKWARD_NAME}, headers=OWN)
    assert (saved.status_code, again.status_code) == (303, 400)
    for page in [again, *map(browser.get, (saved.location, "/", "/people", "/records"))]:
        assert "<b>" not in page.text and AWKWARD_NAME in html.unescape(page.text)
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_page_left_open_does_not_undo_a_suspension(browser, office):
    office.change_person("bo", {"suspended": "yes"})
    old = {"name": "bo", "role": "member", "card": "", "schedule": "", "expires": "", "suspended": "no"}
    form = old | {"card": "1:2"} | {f"was_{key}": text for key, text in old.items()}
    assert browser.post(f"/person?id={office.id_of('bo')}", data=form, headers=OWN).status_code == 303
    assert [(person.card, person.suspended) for person in office.people()][1] == ("1:2", "yes")


def test_removing_the_only_finger_keeps_the_person_to_enrol_again(browser, office):
    bo = office.people()[1]
    assert (
        browser.post(
            f"/person/remove-finger?id={bo.id}&finger={bo.fingers[0]['id']}", headers=OWN
        ).status_code
        == 303
    )
    assert [(person.name, len(person.fingers)) for person in office.people()] == [("ada", 1), ("bo", 0)]
    assert "None yet" in browser.get(f"/person?id={office.id_of('bo')}").text


def test_forms_name_their_mistakes(browser, office):
    new = {"new": "a new password", "again": "a new password"}
    for path, form, status, cause in [
        (f"/person/erase?id={office.id_of('bo')}", {}, 400, "Tick the box"),
        (f"/person/erase?id={office.id_of('ada')}", {"sure": "on"}, 400, "no administrator"),
        (f"/person/password?id={office.id_of('ada')}", new | {"own": "wrong"}, 400, "password is wrong"),
        (f"/person/password?id={office.id_of('bo')}", new | {"own": PASSWORD}, 400, "Only administrators"),
        ("/people/import", {"file": (io.BytesIO(b"name,role\ncy,\ndi,boss"), "a.csv")}, 400, "Row 3"),
        ("/people/import", {"file": (io.BytesIO(bytes(2 * MAX_CSV_BYTES)), "a.csv")}, 413, "too large"),
        ("/backup", {"passphrase": "short", "again": "short"}, 400, "12 characters"),
        ("/restore", {"file": (io.BytesIO(b"x"), "a"), "passphrase": "x"}, 400, "not an Edge Vein backup"),
    ]:
        reply = browser.post(path, data=form, headers=OWN)
        assert reply.status_code == status and cause in reply.text
    assert [person.name for person in office.people()] == ["ada", "bo"]


def test_default_is_loopback_and_a_strangers_upload_is_not_read(office, tmp_path):
    config = ConsoleConfig(port=free_port())
    with (
        serving(office.controller, config, tmp_path),
        closing(HTTPConnection("127.0.0.1", config.port, 5)) as link,
    ):
        link.request("POST", "/restore", headers={"Content-Length": str(10**9)})
        assert (link.getresponse().status, str(config.listen), config.tls) == (413, "127.0.0.1", False)


def test_upload_that_is_too_large_is_not_read_even_with_a_login(browser):
    body, size = io.BytesIO(b"x"), {"CONTENT_LENGTH": str(10**8)}
    kind = "application/x-www-form-urlencoded"
    reply = browser.post("/person", input_stream=body, content_type=kind, headers=OWN, environ_overrides=size)
    assert (reply.status_code, body.tell()) == (413, 0)


def test_anywhere_else_is_tls_and_silent_browsers_hold_up_no_other(office, state, tmp_path):
    config, trusting = ConsoleConfig(listen="0.0.0.0", port=free_port()), ssl.create_default_context()
    with serving(office.controller, config, tmp_path), ExitStack() as links:
        trusting.load_verify_locations(state / CERTIFICATE_FILE)
        trusting.check_hostname = False
        for _ in range(5):
            links.enter_context(socket.create_connection(("127.0.0.1", config.port)))
        link = links.enter_context(
            closing(HTTPSConnection("127.0.0.1", config.port, timeout=8, context=trusting))
        )
        form = {
            "Origin": f"https://127.0.0.1:{config.port}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        link.request("POST", "/login", f"name=ada&password={PASSWORD.replace(' ', '+')}", form)
        reply = link.getresponse()
        assert reply.status == 303 and "Secure" in reply.headers["Set-Cookie"]
        plain = links.enter_context(socket.create_connection(("127.0.0.1", config.port), 8))
        plain.sendall(b"GET /login HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with suppress(ConnectionError):
            assert b"Log in" not in plain.recv(99999)
    assert (state / CERTIFICATE_FILE).stat().st_mode & 0o777 == 0o600


def test_pages_of_a_palm_reader_speak_of_hands(state):
    palm = Sensor(modality="palm", framing="roi")
    with Recognizer.open(state, palm) as recognizer:
        recognizer.enroll("ada", captures(palm, 7, 0, 1), admin=True)
    with office_at(state) as office:
        office.set_password("ada", PASSWORD)
        log_in(client := create_app(office.controller, ConsoleConfig()).test_client())
        for path in ("/", f"/person?id={office.id_of('ada')}", "/backup"):
            words = re.sub("<[^>]*>", "", client.get(path).text).lower()
            assert "hands" in words and "finger" not in words


def form_on(browser, page, action):
    """The hidden fields of that form, as the browser would post them."""
    (form,) = re.findall(
        rf'<form method="post" action="{re.escape(action)}".*?</form>', browser.get(page).text, re.S
    )
    hidden = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form)
    return MultiDict((name, html.unescape(value)) for name, value in hidden)


def test_posts_that_race_act_once_and_all_say_so(app, browser, office):
    form, cookie = form_on(browser, "/person", "/person"), browser.get_cookie("edge-vein-8443")

    def post(name):
        (tab := app.test_client()).set_cookie(cookie.key, cookie.value)
        return tab.post(
            "/person", data={**form.to_dict(), "name": name}, headers=OWN, follow_redirects=True
        ).text

    with ThreadPoolExecutor(4) as taps:  # the last is Back, and another name
        assert all("Saved." in page for page in taps.map(post, ["cy", "cy", "cy", "di"]))
    assert [person.name for person in office.people()] == ["ada", "bo", "cy", "di"]


def test_ended_login_keeps_no_password_and_leads_only_to_this_console(browser, office):
    page = f"/person?id={office.id_of('ada')}"
    form = form_on(browser, page, action := page.replace("?", "/password?"))
    form.update({"own": PASSWORD, "new": "a new password", "again": "a new password"})
    browser.post("/logout", headers=OWN)
    login = browser.post(action, data=form, headers=OWN).text
    assert "nothing was done" in login and page in login and "a new" not in login and "horse" not in login
    for elsewhere in ("//other.test", "https://other.test", "/\\other.test", "/\t/other.test"):
        reply = browser.post(
            "/login", data={"name": "ada", "password": PASSWORD, "next": elsewhere}, headers=OWN
        )
        assert reply.location == "/"


def test_login_does_not_come_back_when_a_suspension_is_lifted(browser, office):
    for suspended in ("yes", "no"):
        office.change_person("ada", {"suspended": suspended}, force=True)
    assert browser.get("/people").status_code == 401


def test_open_page_gets_only_news_and_keeps_no_login_alive(browser, office, skip_time, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    version = browser.get("/live").json["version"]
    assert browser.get(f"/live?version={version}").json["parts"] == {}
    office.controller.tell(Record(Kind.FORCED))
    skip_time(logins.IDLE_SECONDS - 1)
    assert "The door was forced" in browser.get(f"/live?version={version}").json["parts"]["alarms"]
    skip_time(1)
    assert browser.get("/live").status_code == 401


def test_open_pages_share_one_drawing_but_no_forms_token(browser, office, monkeypatch):
    now, drawn, status = time.time(), [], door.status
    monkeypatch.setattr(time, "time", lambda: now)
    monkeypatch.setattr(door, "status", lambda actor: drawn.append(1) or status(actor))
    states = [browser.get("/live?status").json["parts"]["state"] for _ in range(2)]
    assert len(set(re.findall('_once" value="(.*?)"', "".join(states)))) == 4
    office.controller.tell(Record(Kind.EXIT))
    assert "exit button" in browser.get("/live?status").json["parts"]["latest"] and len(drawn) == 1


def test_records_page_back_and_forth_and_say_when_they_are_off(browser, office):
    for number in range(120):
        office.controller.tell(Record(Kind.DENIED, detail=f"try {number}."))
    page, firsts = browser.get("/records?kind=denied").text, []
    assert "120 records" in page and "turned off" not in page
    for link in ("Older", "Older", "Newer", "Newer"):
        page = browser.get(html.unescape(re.search(f'href="([^"]*)">{link}', page)[1])).text
        firsts.append(re.search(r"try (\d+)\.", page)[1])
    assert firsts == ["69", "19", "69", "119"] and "Newer" not in page
    office.controller.keeps_records = False
    assert "turned off" in browser.get("/records").text and "Latest" not in browser.get("/").text


def test_labels_of_a_persons_fingers_do_not_repeat(browser, office, fingers):
    office.enroll("bo", fingers[2][:3], label="finger 3")
    office.controller.running, start = True, f"/enrolment/?id={office.id_of('bo')}"
    assert "Enrol bo: finger 4" in browser.post(start, headers=OWN, follow_redirects=True).text
    again = browser.post(
        start, data={"label": "Finger 3", "duress": "on"}, headers=OWN, follow_redirects=True
    )
    assert "already labelled" in again.text and re.search('name="duress"[^>]* checked', again.text)
