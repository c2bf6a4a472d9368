"""Staff lists as offices keep them, through the command line."""

import io
import json
import re
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest
from openpyxl.styles import Font

from edge_vein.cli.main import main
from edge_vein.directory.operations import imports
from operating import PASSWORD, office_at


@pytest.fixture
def run(state, capfd):
    def command(*arguments):
        status = main([*map(str, arguments), "--state", str(state)])
        return status, "".join(capfd.readouterr())

    return command


@pytest.fixture
def load(run, tmp_path):
    def command(content, *options):
        (file := tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("import", file, *options)

    return command


@pytest.fixture
def listed(run):
    def columns(*keys):
        return [tuple(person[key] for key in keys) for person in json.loads(run("people", "--json")[1])]

    return columns


def workbook(*sheets, merged="", hidden=(), calculated=False, **styles):
    """Each style is for the cell A2 of the first sheet."""
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    for cells in merged.split():
        book.active.merged_cells.add(cells)  # which keeps what they cover, as LibreOffice can
    for number in hidden:
        book.active.row_dimensions[number].hidden = True
    for name, style in styles.items():
        setattr(book.active["A2"], name, style)
    book.calculation.fullCalcOnLoad = not calculated
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_result(book, cell):
    """Its one formula, which is =A1, as a spreadsheet saves it."""
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"><f>A1</f><v ?(/|></v)>", cell, old.read(name)))
    return file.getvalue()


FORMULA = [["name", "suspended"], ["ada", "=A1"]]


def test_old_export_names_each_widening_and_needs_consent(run, load, listed):
    run("group", "staff", "--schedule", "weekdays")
    load("name,card\nada,\nbo,\ncy,\ndi,\ned,1:2\nflo,\n")
    old = run("people", "--csv")[1]
    limits = ("--suspended=yes", "--expires=2020-01-01", "--groups=staff", "--starts=2090-01-01", "--card=")
    for name, limit in zip(("ada", "bo", "cy", "di", "ed"), limits, strict=True):
        run("set", name, limit)
    before = run("people", "--json")
    status, said = load(old + "gus\n")
    assert status == 2 and "flo" not in said and run("people", "--json") == before
    for way in (
        "ada: no longer suspended",
        "bo: a later",
        "cy: another group",
        "di: an earlier",
        "ed: another card",
    ):
        assert way in said
    assert load(old, "--yes", "--preview")[0] == 0 and run("people", "--json") == before
    status, said = load(old, "--yes")
    assert (
        status == 0
        and "ada: suspended from yes to no" in said
        and said.startswith("Added 0 and changed 5.\n")
    )
    assert run("people", "--csv")[1] == old


def test_narrowing_and_a_first_card_need_no_consent(load, listed):
    load("name\nada\n")
    assert load("name,card,schedule,expires\nada,1:2,weekdays,2090-01-01\n")[0] == 0
    assert listed("card", "schedule") == [("1:2", "Mon-Fri")]


def test_consent_is_for_what_was_shown(run, state):
    file = b"name,suspended\nada,no\nbo,no\n"
    run("add", "ada", "--suspended", "yes")
    run("add", "bo")
    with office_at(state) as office:
        shown = imports.run(office.actor, file, preview=True)
        office.change_person("bo", {"suspended": "yes"})
        assert not imports.run(office.actor, file, shown.consent).applied and office.person("ada").suspended
        assert imports.run(office.actor, file, imports.run(office.actor, file).consent).applied


def test_blank_role_demotes_only_with_consent(run, load, state):
    load("name,role\nada,admin\nbo,admin\n")
    with office_at(state) as office:
        for name in ("ada", "bo"):
            office.set_password(name, PASSWORD)
        status, said = load("name,role\nada,\n")
        assert status == 2 and "ada: no longer an administrator, and their password is deleted" in said
        assert office.person("ada").admin and office.person("ada").password
        assert load("name,role\nada,\n", "--yes")[0] == 0 and not office.person("ada").admin


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,schedule\nada,Mon-Fri 8:00-12:00 1:00-5:00", "Row 2: In the schedule, '1:00-5:00' may mean"),
        ("name,schedule\nada,Mon-Fri 09:00-05:00", "write 09:00-05:00+1"),
        ("name;card\nada;2,9", "Row 2: Card '2,9' could be one integer or two"),
        ("name,card\nada,2 9", "Row 2: Card '2 9' could be one integer or two"),
        ("id,name\n#N/A,ada", "In row 2, the cell under 'id' holds the error #N/A"),
        ("name,card\nada,4711000\nbo,1\ncy,4711000", "Row 4: Card 4711000 is also in row 2, for ada"),
        ("name,card\nada,0099", "Row 2: Card 0099 is also held by zed"),
        (
            "name,expires\nada,01/02/2031\nbo,13/01/2031\ncy,01/13/2031",
            "Row 2: '01/02/2031' could be day first",
        ),
        ("name,expires\nada,12/31/99", "is not a date"),
        ("name,groups\nada,staf", "There is no group 'staf'"),
        ("name,role\nada,visitor", "A visitor needs an end"),
        ("name,pin\nada,4711", "'pin' in row 1"),
        ("name,first name\nDoe,Jo", "both first name and last name"),
        ("name\nKim\nkim", "give each their own external id"),
        ("id,name\n1,zed\n2,zed", "More than one row could be the zed"),
        (b"PK\x03\x04 cut off", "not a whole .xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (workbook([["name", "card"], ["ada", time(12, 34)]]), "Row 2: '12:34:00' is not a card number"),
        (workbook([["name"], ["ada"]], [["name"], ["a leaver"]]), "More than one sheet"),
        (workbook([["name"], ["ada"], ["a leaver"]], hidden=[3]), "Row 3 is hidden"),
        (workbook([["name"], ["a leaver"]], font=Font(strike=True)), "'name' is struck through"),
        (workbook([["card", "name"], [123456, "ada"]], number_format=r"00\-0000"), "format adds marks"),
        (workbook([["name", "expires"], ["ada", 48213]]), "'48213' is not a date"),
        (workbook([["name", "expires"], ["ada", time(17)]]), "is not a date"),
        (workbook([["name"], ["#REF!"]]), "holds the error #REF!"),
        (workbook(FORMULA, calculated=True), "'suspended' is a formula with no saved result"),
        (with_result(workbook(FORMULA), b"><f>A1</f><v>0</v>"), "no saved result"),
        (workbook([["name"], ["ada"], ["=A1"]]), "In row 3, the cell under 'name' is a formula"),
        (
            workbook([["name", "starts", "expires"], ["ada", date(2031, 2, 1)]], merged="B2:C2"),
            "In row 2, the cell under 'expires' is merged",
        ),
        (
            workbook([["name", "team"], ["Leavers"], ["ada"]], merged="A2:B2"),
            "delete the row if it is a title",
        ),
        (workbook([["name", "card"], ["ada", 1], [None, 2]], merged="A2:A3"), "ada is also in row 2"),
        (workbook([["name", "expires"], ["ada", None, "1.2.2031"]], merged="B1:C1"), "under no heading"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_doubt_is_named_and_nothing_is_imported(run, load, listed, text, cause):
    run("add", "zed", "--card", "99")
    status, said = load(text, "--yes")
    assert status == 2 and cause in said and listed("name") == [("zed",)]


@pytest.mark.parametrize(
    "footer",
    [
        "Total: 1 people",
        "TOTAL,1",
        ",1 employees",
        "Exported on 4 May",
        "id,name",
        ",Headcount: 1",
        ",Gesamt: 1 Person",
        ",(1 row)",
        "End",
        ",END",
        ",*** End of file ***",
        "-----,-----",
    ],
)
def test_footer_is_no_person(load, listed, footer):
    assert load(f"id,name\n7,Count Basie\n{footer}\n")[0] == 0 and listed("name") == [("Count Basie",)]


def test_employee_id_tells_people_apart_and_follows_a_new_name(run, load, listed):
    run("add", "Jo Doe", "--suspended", "yes")
    load("Employee ID;First name;Last name\n007;Jo;Doe\nE1;Kim;Lee\nE2;Kim;Lee\n")
    ids = listed("id")
    assert "Added 0 and changed 0" in load("Personnel No.,Name\n7,Jo Doe\n")[1]  # its zeros were dropped
    assert "Jo Doe: name from Jo Doe to Jo Roe" in load("Surname,Given name,Staff number\nRoe,Jo,007\n")[1]
    assert listed("id") == ids
    assert listed("shown_as", "suspended")[0] == ("Jo Roe", "yes")
    assert sorted(listed("shown_as"))[1:] == [("Kim Lee [E1]",), ("Kim Lee [E2]",)]


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["31-Dec-31", "12/31/31", "01.01.28"], ["2031-12-31", "2031-12-31", "2028-01-01"]),
        (["01/02/2031", "25/12/2031"], ["2031-02-01", "2031-12-25"]),
        (["01/02/31", "12/25/2031 5:00 PM", "25.12.31"], ["2031-01-02", "2031-12-25 17:00", "2031-12-25"]),
    ],
)
def test_dates(load, listed, cells, days):
    load("name,expires\n" + "".join(f"p{n},{cell}\n" for n, cell in enumerate(cells)))
    assert [day for (day,) in listed("expires")] == days


def test_workbook(load, listed):
    rows = [
        ["Staff"],
        [],
        [None, "Employee ID", "Name", "Card", "Start date", "Expires", "Suspended"],
        [None, 17, "Zoë Müller", 789888.0, datetime(2030, 1, 2, 8, 59, 59, 999_000), date(2031, 2, 1), True],
        [None, "E2", "王芳", "12:1"],
        [None, "Total", 2],
    ]
    assert "The sheet 'Sheet' has no column of names" in load(workbook([["Notes on this file"]], rows))[1]
    assert listed("external_id", "name", "card", "starts", "expires", "suspended") == [
        ("17", "Zoë Müller", "12:3456", "2030-01-02 09:00", "2031-02-01", "yes"),
        ("E2", "王芳", "12:1", "", "", "no"),
    ]


LAST = date(2031, 2, 1)


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        ([["Name", "Expires"], ["ada", LAST], [], ["bo", date(2099, 1, 1)], ["Total: 2"]], "B2:B5"),
        ([["Name", "Expires"], ["ada", LAST], [], ["bo", LAST], [], ["End"]], "A2:A3 B2:B3 A4:A5 A6:B6"),
        ([["Staff"], ["Name", None, "Expires"], ["ada", None, LAST], ["bo"]], "A1:D1 A2:B2 A3:B3 C3:D4"),
        ([["Name", "Access"], [None, "Starts", "Expires"], ["ada", None, LAST], ["bo"]], "A1:A2 B1:C1 C3:C4"),
        ([["Name", "Expires"], [], ["ada", LAST], ["bo"]], "A1:A2 B1:B2 B3:B4 C1:XFD1048576"),
    ],
    ids=["down", "tall rows", "wide columns", "two rows of headings", "tall headings"],
)
def test_merged_cell_limits_every_row_that_it_covers(load, listed, rows, merged):
    assert load(workbook(rows, merged=merged))[0] == 0
    assert listed("name", "expires") == [("ada", "2031-02-01"), ("bo", "2031-02-01")]


@pytest.mark.parametrize(("result", "suspended"), [(b"yes", "yes"), (b"", "no")])
def test_formula_gives_its_saved_result(load, listed, result, suspended):
    load(with_result(workbook(FORMULA, calculated=True), b' t="str"><f>A1</f><v>%s</v>' % result))
    assert listed("suspended") == [(suspended,)]


def test_last_instant_of_a_day_is_not_the_next_day(load, listed):
    load(workbook([["name", "expires", "email"], ["ada", datetime(2031, 2, 1, 23, 59, 59, 997_000), "=A2"]]))
    assert listed("expires") == [("2031-02-01 23:59",)]


def test_workbook_that_unpacks_hugely_is_refused(load):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr("xl/sharedStrings.xml", bytes(41_000_000))
    assert "larger than 40 MB" in load(file.getvalue())[1]


def test_ids_that_have_moved_to_other_names_need_consent(load):
    load("id,name\n1,ada\n2,bo\n")
    status, said = load("id,name\n1,bo\n2,ada\n")
    assert status == 2 and "ada: renamed to bo, who is someone else here" in said


def test_two_people_can_swap_cards(load, listed):
    load("name,card\nada,1\nbo,2\n")
    assert load("name,card\nada,2\nbo,1\n", "--yes")[0] == 0 and listed("card") == [("0:2",), ("0:1",)]


def test_missing_people_are_suspended_only_when_asked(load, listed):
    load("name,role,id\nada,,\nbo,,\nboss,admin,\nleaver,admin,9\n")
    assert load("name\nada\n")[0] == 0 and set(listed("suspended")) == {("no",)}
    status, said = load("name\nada\n", "--suspend-missing")
    assert status == 0 and "bo: suspended from no to yes" in said and "boss is missing, but" in said
    assert [name for name, suspended in listed("name", "suspended") if suspended == "yes"] == ["bo", "leaver"]
