"""Exports, opened and saved by real LibreOffice."""

import subprocess

import pytest

from edge_vein.cli.main import main
from operating import AWKWARD_NAME, office_at
from runtime.test_imports import workbook

PEOPLE = [
    {"name": "Zoë Müller", "card": "12:3456", "schedule": "Mon-Fri 08:00-18:00", "expires": "2031-12-31"},
    {"name": AWKWARD_NAME, "card": "12:34", "external_id": "007", "suspended": "yes"},
    {"name": "May 5", "card": "4711", "external_id": "1e5", "expires": "2031-02-03 17:00"},
    {"name": "true", "card": "1:2", "external_id": "12345678901234567890"},
    {"name": "'007", "card": "255:65535", "external_id": "1.50"},
]


def soffice(folder, *arguments):
    profile = f"-env:UserInstallation={(folder.parents[1] / 'soffice').as_uri()}"  # slow to make, so shared
    subprocess.run(["soffice", profile, "--headless", *arguments, "--outdir", folder], check=True)


def resave(files, folder, delimiter, eager):
    """`eager` is "Detect special numbers", which reads cells much as Excel does. Only text is quoted."""
    write = f"csv:Text - txt - csv (StarCalc):{ord(delimiter)},34,76,1,,0,true,true,true"
    soffice(folder, f"--infilter=CSV:44,34,76,1,,1033,false,{eager}", "--convert-to", write, *files)


@pytest.mark.parametrize(("delimiter", "eager"), [(",", "false"), (";", "true")])
def test_export_comes_back_unchanged_and_its_times_are_dates(
    recognizer, state, tmp_path, capsys, delimiter, eager
):
    files = [tmp_path / "people.csv", tmp_path / "records.csv"]
    with office_at(state) as office, files[0].open("wb") as people, files[1].open("wb") as records:
        for details in PEOPLE:
            office.add_person(details)
        office.export_people(people)
        office.export_records({}, records)
        before = office.people()
    resave(files, saved := tmp_path / "saved", delimiter, eager)
    assert main(["import", str(saved / "people.csv"), "--state", str(state)]) == 0
    assert "Added 0 and changed 0." in capsys.readouterr().out
    with office_at(state) as office:
        assert office.people() == before
    time, *_, day = (saved / "records.csv").read_text().splitlines()[1].split(delimiter)
    assert day[0].isdigit() and (time[0].isdigit() or eager == "false")


def test_workbook_that_libreoffice_has_calculated_keeps_its_merged_limit(recognizer, state, tmp_path, capsys):
    rows = [["Name", "Expires", "Suspended"], ["cy", '="2031-02-"&"01"', '=""'], ["di", None, "=1=1"]]
    (file := tmp_path / "staff.xlsx").write_bytes(workbook(rows, merged="B2:B3"))
    assert main(["import", str(file), "--state", str(state)]) == 2
    assert "no saved result" in capsys.readouterr().err
    soffice(tmp_path / "saved", "--convert-to", "xlsx", file)
    assert main(["import", str(tmp_path / "saved" / file.name), "--state", str(state)]) == 0
    with office_at(state) as office:
        added = [(person.expires, person.suspended) for person in office.people()[2:]]
    assert added == [("2031-02-01", "no"), ("2031-02-01", "yes")]
