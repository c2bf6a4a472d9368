"""The manual's links lead somewhere, and it names all that the program has. Walk-throughs run in .ci/."""

import re

import pytest

from edge_vein import Reason
from edge_vein.cli.main import main
from edge_vein.records.record import Kind
from manual import DOCS

PAGES = sorted([*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")])


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


@pytest.mark.parametrize(("page", "names"), [("commands.md", Reason), ("people.md", Kind)])
def test_every_reason_and_event_is_listed(page, names):
    text = (DOCS / page).read_text("utf-8")
    assert not [name.value for name in names if f"`{name.value}`" not in text]


def test_every_command_is_listed(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"(?m)^    ([a-z-]+)\b", capsys.readouterr().out)
    text = (DOCS / "commands.md").read_text("utf-8")
    assert "enroll" in commands and not [name for name in commands if not re.search(f"`{name}[` ]", text)]
