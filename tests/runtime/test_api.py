"""The API on the console's port, and its tokens. tests/simulated checks it against its document."""

import io
import json
import re

import pytest

from edge_vein import VeinError
from edge_vein.api import app as on_socket
from edge_vein.api import network
from edge_vein.cli.main import main
from edge_vein.directory.operations import tokens
from edge_vein.records.record import Kind, Record
from operating import PASSWORD, everything_in, office_at


@pytest.fixture
def office(state):
    assert main(["add", "boss", "--role", "admin", "--state", str(state)]) == 0
    with office_at(state) as operations:
        yield operations


@pytest.fixture
def app(office):
    return network.create_app(office.controller)


def client_with(app, token):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    return client


@pytest.fixture
def api(app, office):
    return client_with(app, tokens.make(office.actor, office.id_of("boss")))


def every_route(app, id):
    for rule in app.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield method, re.sub("<.*?>", id, rule.rule)


def test_every_route_refuses_a_missing_wrong_or_revoked_token(app, office, state, capsys):
    assert main(["token", "Boss", "--label", "hr", "--state", str(state)]) == 0
    token, boss = capsys.readouterr().out.removesuffix("\n"), office.id_of("boss")
    assert client_with(app, token).get("/api/v1/people").status_code == 200
    reader = client_with(app, tokens.make(office.actor, boss, read_only=True))
    assert main(["token", "boss", "--revoke", "--label", "HR", "--state", str(state)]) == 0
    office.controller.directory.refresh()
    before, routes = everything_in(state), list(every_route(app, boss))
    assert len(routes) > 20 and not any(token.encode() in data for data in before.values())
    for method, url in routes:
        for client in (app.test_client(), *(client_with(app, text) for text in (token, "", "é", boss))):
            assert client.open(url, method=method, json={"name": "x"}).status_code == 401, url
        if method != "GET":
            assert reader.open(url, method=method, json={"name": "x"}).status_code == 403, url
    assert everything_in(state) == before and reader.get("/api/v1/people").status_code == 200


def test_large_body_is_refused_before_the_token_is_looked_at(app):
    assert app.test_client().post("/api/v1/people", data=bytes(64_001)).status_code == 413


@pytest.mark.parametrize(
    ("away", "back"), [({"suspended": "yes"}, {"suspended": "no"}), ({"role": "member"}, {"role": "admin"})]
)
def test_tokens_end_for_good_with_their_administrator(api, office, away, back):
    for details in (away, back):
        office.change_person("boss", details)
        assert api.get("/api/v1/people").status_code == 401


def test_expired_administrators_token_and_a_members_are_refused(api, office):
    office.change_person("boss", {"expires": "2020-01-01"})
    assert api.get("/api/v1/people").status_code == 401
    with pytest.raises(VeinError, match="Only an administrator"):
        tokens.make(office.actor, office.add_person({"name": "ada"}))


def test_restore_does_not_revive_a_token_unasked(api, office):
    office.backup(file := io.BytesIO(), PASSWORD)
    tokens.revoke(office.actor, office.id_of("boss"))
    with pytest.raises(VeinError, match="boss would gain access: another API token"):
        office.restore(file, PASSWORD)


def test_network_has_no_route_to_veins_secrets_or_the_last_administrator(app, api, office):
    boss = office.id_of("boss")
    office.set_password("boss", PASSWORD)
    private = set(every_route(on_socket.create_app(office.controller), boss)) - set(every_route(app, boss))
    assert {
        ("POST", "/api/v1/backup"),
        ("POST", "/api/v1/sensor/loans"),
        ("PUT", "/api/v1/password"),
    } <= private
    assert {api.open(url, method=method).status_code for method, url in private} <= {404, 405}
    assert "no administrator" in api.delete(f"/api/v1/people/{boss}?force=true").json["error"]


def test_a_person_from_added_to_erased(api, office):
    assert api.post("/api/v1/groups", json={"name": "lab", "doors": ["lab"]}).json["unknown_doors"] == ["lab"]
    made = api.post(
        "/api/v1/people", json={"name": "Zoë", "groups": ["LAB"], "pin": "918273", "external_id": "E1"}
    )
    url = f"/api/v1/people/{made.json['id']}"
    assert made.status_code == 201 and made.json == office.call("GET", "people")[0] and made.json["has_pin"]
    assert api.get("/api/v1/people?external_id=e1").json == [made.json]
    assert api.get(f"{url}/access").json["rule"] == "in no group for this door"
    assert api.patch(url, json=made.json | {"suspended": True}).json == made.json | {"suspended": "yes"}
    for wrong in (
        {"expirs": "2020-01-01"},
        {"expires": None},
        {"pin": "12"},
        {"groups": [""]},
        {"groups": "x"},
    ):
        assert api.patch(url, json=wrong).status_code == 400, wrong
    assert "918273" not in api.get("/api/v1/records").text
    assert [api.delete(url).status_code, api.delete(url).status_code, api.get(url).status_code] == [
        200,
        404,
        404,
    ]
    last = api.get("/api/v1/records").json[-1]
    assert (last["event"], last["person"], last["by"], last["via"]) == (
        "person erased",
        "(erased)",
        "boss",
        "API",
    )


def test_pages_miss_no_one_when_the_last_one_seen_is_erased(api, office):
    office.import_people(("name\n" + "".join(f"p{n:03}\n" for n in range(250))).encode())
    url, seen = "/api/v1/people", []
    while url:
        page = api.get(url)
        seen += [person["name"] for person in page.json]
        office.remove(seen[-1])
        url = page.headers.get("Link", "").partition(">")[0][1:]
    assert seen == ["boss", *(f"p{n:03}" for n in range(250))] and len(page.json) == 51
    assert len(office.people()) == 248


def test_records_follow_an_id_whatever_the_clock_did(api, office):
    last = api.get("/api/v1/records").json[-1]["id"]
    for number, at in enumerate((2e9, 5.0, 1.9e9)):
        office.controller.tell(Record(Kind.EXIT, detail=str(number), at=at))
    page = api.get(f"/api/v1/records?after={last}&limit=2")
    rest = api.get(page.headers["Link"][1:].partition(">")[0])
    assert [record["detail"] for record in page.json + rest.json] == [
        "0",
        "1",
        "2",
    ] and "Link" not in rest.headers
    assert api.get("/api/v1/records?after=gone").status_code == 404


def test_document_has_every_route(app, api):
    document = api.get("/api/v1/openapi.json").json
    told = {
        (verb.upper(), re.sub("{.*}", "x", path))
        for path, verbs in document["paths"].items()
        for verb in verbs
    }
    assert told == set(every_route(app, "x")) - {("GET", "/api/v1/openapi.json")}
    for name in re.findall(r'"#/components/schemas/(.*?)"', json.dumps(document)):
        assert name in document["components"]["schemas"]
