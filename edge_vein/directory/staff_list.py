"""Reads people from a CSV file or an Excel workbook, as offices really keep them."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice

from edge_vein.directory import workbook
from edge_vein.directory.details import DETAILS
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES, MAX_CSV_ROWS, unguarded
from edge_vein.directory.workbook import MERGED, MOST_COLUMNS, Row
from edge_vein.errors import VeinError

_HEADINGS_WITHIN_ROWS = 20  # a title may stand above them
_NAME_PARTS = ("first name", "middle name", "last name")
_PLAIN = {key.replace("_", ""): key for key in DETAILS}
_HEADINGS = {
    "name": "(full|employee|staff|display)name",
    "first name": "(first|given|fore)names?",
    "middle name": "middle(names?|initial)",
    "last name": "(last|family|sur)name",
    "card": "(card|badge)(number|no)",
    "expires": "expiry|(expiry|expiration|end)date|ends|valid(until|to)",
    "starts": "start|startdate|validfrom",
    "external_id": "id|(employee|emp|staff|personnel|worker)(id|number|no|nr|#)",
    "groups": "group",
    # Columns that staff lists have, and that cannot be a limit.
    "skipped": "(comment|company|department|email|emailaddress|floor|jobtitle|manager|mobile|note|phone"
    "|phonenumber|position|remark|room|team|title)s?",
}
_FOOTER = re.compile(
    r"((grand |sub-?)?totals?|sum|count)( ?[:=].*| [0-9].*| (people|rows|records|employees|staff)\b.*)?"
    r"|[^0-9:=]+[:=] *[0-9][0-9,.]*( \w+)?"  # any label with a count
    r"|\(?[0-9][0-9,. ]* (people|persons?|rows?|records?|employees?|entries)\b.*"
    r"|(exported|generated|printed)(:| on | at | by | [0-9]).*|page [0-9]+( of [0-9]+)?"
    r"|[-*=~_#<>\[\](). ]*((the )?end( of .*)?|ende|eof|nothing follows)[-*=~_#<>\[\](). ]*|[-*=~_. ]{3,}",
    re.IGNORECASE,
)
_ERROR_VALUE = re.compile(r"#(N/A|NV|[A-Z/0]+[!?]|##+)|Err:[0-9]{3}")  # where a formula has failed


@dataclass
class StaffList:
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)  # the number and details of each
    notes: list[str] = field(default_factory=list)  # what was skipped


def read(data: bytes) -> StaffList:
    if len(data) > MAX_CSV_BYTES:
        raise VeinError(f"The file is larger than {MAX_CSV_BYTES // 10**6} MB. Split it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise VeinError("That is an old or protected workbook. Save it as .xlsx with no password, or as CSV.")
    lists = _from_workbook(data) if data.startswith(b"PK\x03\x04") else _from_text(data)
    if not lists:
        raise VeinError(
            f"No column is headed 'name', or 'first name' and 'last name'. "
            f"Start with a row of headings: {', '.join(DETAILS)}."
        )
    if len(lists := [found for found in lists if found.rows]) != 1:
        raise VeinError(
            "More than one sheet lists people. Keep one."
            if lists
            else "The file has headings, but no people."
        )
    return lists[0]


def _people(top: list[str], rows: Iterable[Row]) -> StaffList:
    found, columns = StaffList(), [*map(_column, top)]
    headings = [cell.strip() for cell in top if cell.strip()]
    for row in rows:
        cells = _tidied(row.cells)
        if not (filled := [cell for cell in cells if cell]):
            _check_sure(
                row.number, top, columns, {at: why for at, why in row.doubts.items() if why != MERGED}
            )
            continue
        if _FOOTER.fullmatch(filled[0]) and all(c.isdigit() or _FOOTER.fullmatch(c) for c in filled[1:]):
            found.notes.append(f"Row {row.number} is no person, and is skipped: {filled[0][:40]}")
            continue
        if filled == headings:
            continue  # the headings again, as at the top of a printed page
        if row.hidden:  # someone who has left, or only someone whom a filter leaves out?
            raise VeinError(f"Row {row.number} is hidden or filtered out. Show it, or delete it.")
        cells = _tidied(row.with_merged()) if row.from_above else cells
        failed = {
            at: f"holds the error {cell}. Mend its formula"
            for at, cell in enumerate(cells)
            if _ERROR_VALUE.fullmatch(cell)
        }
        _check_sure(row.number, top, columns, row.doubts | failed)
        details = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if any(cells[len(columns) :]) or any(
            c for c, column in zip(cells, columns, strict=False) if not column
        ):
            raise VeinError(f"Row {row.number} has a cell under no heading. Is a comma in a name not quoted?")
        name = details.get("name") or " ".join(filter(None, map(details.get, _NAME_PARTS)))
        found.rows.append(
            (row.number, {key: details[key] for key in DETAILS if key in details} | {"name": name})
        )
        if len(found.rows) > MAX_CSV_ROWS:
            raise VeinError(f"The file has more than {MAX_CSV_ROWS:,} people. Split it.")
    return found


def _tidied(cells: list[str]) -> list[str]:
    return [cell and unguarded(cell.replace("\xa0", " ").strip()) for cell in cells]


def _check_sure(number: int, top: list[str], columns: list[str], doubts: dict[int, str]) -> None:
    """A cell that is read wrongly as empty would drop a limit."""
    for at, why in doubts.items():
        if at < len(columns) and columns[at] and (columns[at] != "skipped" or why == MERGED):
            raise VeinError(f"In row {number}, the cell under {top[at].strip()[:40]!r} {why}.")


def _headings(rows: Iterator[Row], upper: Container[int] = ()) -> list[str] | None:
    """Reads up to their row, which is none of `upper`. None if this is no list of people."""
    for row in islice(rows, _HEADINGS_WITHIN_ROWS):
        cells = row.with_merged()[:MOST_COLUMNS]
        columns = [*map(_column, cells)]
        both_parts = {"first name", "last name"} <= set(columns)
        if row.number in upper or ("name" not in columns and not both_parts):
            continue
        known = {*DETAILS, *(_NAME_PARTS if both_parts else ())}
        for cell, column in zip(cells, columns, strict=True):
            # Skipping it could drop a misspelt limit, and let someone in for ever.
            if column not in ("", "skipped") and (column not in known or columns.count(column) > 1):
                raise VeinError(
                    f"The heading {cell.strip()[:40]!r} in row {row.number} is unknown or repeated. Remove "
                    f"that column, or call it one of: {', '.join(DETAILS)}, or both first name and last name."
                )
        return cells
    return None


def _column(heading: str) -> str:
    word = re.sub(r"[\s_.-]", "", heading[:100].casefold())
    meant = (key for key, spellings in _HEADINGS.items() if re.fullmatch(spellings, word))
    return _PLAIN.get(word) or next(meant, word and "?")


def _from_text(data: bytes) -> list[StaffList]:
    """The delimiter is the one that gives a heading for names."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise VeinError("The file is not UTF-8 text. In the spreadsheet, save it as CSV UTF-8.") from None
    for delimiter in ",;\t|":
        lines, numbers = io.StringIO(text, newline=""), count(1)
        reader = partial(csv.reader, lines, delimiter=delimiter, skipinitialspace=True)
        try:
            headings = _headings(map(Row, numbers, reader()))
        except csv.Error:
            continue
        try:
            if headings:  # quotes are checked only now, since a wrong delimiter upsets them too
                return [_people(headings, map(Row, numbers, reader(strict=True)))]
        except csv.Error as error:
            raise VeinError(
                f"Row {next(numbers) - 1} is not valid CSV ({error}). Check its quotes."
            ) from None
    return []


def _from_workbook(data: bytes) -> list[StaffList]:
    lists, notes = [], []
    for name, rows in workbook.sheets(data).items():
        # Where a heading is merged downwards, those beside it are topics, and the last row has the headings.
        upper = [
            row.number - 1
            for row in rows[: _HEADINGS_WITHIN_ROWS + 1]
            if any(_column(text) not in ("", "?") for text in row.from_above.values())
        ]
        if headings := _headings(rest := iter(rows), upper):
            lists.append(_people(headings, rest))
        elif rows:
            notes.append(f"The sheet {name[:40]!r} has no column of names, and is skipped.")
    for found in lists:
        found.notes += notes
    return lists
