"""Reads people from a CSV file or an Excel workbook, as offices really keep them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import count, islice
from zipfile import ZipFile

from edge_vein.directory.details import DETAILS
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES, MAX_CSV_ROWS, unguarded
from edge_vein.errors import VeinError

Rows = Iterator[tuple[int, list[str]]]  # each with its number, as a spreadsheet shows it

_HEADINGS_WITHIN_ROWS = 20  # a title may stand above them
_MOST_COLUMNS, _MOST_UNPACKED_BYTES = 200, 40_000_000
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
    r"|(exported|generated|printed)(:| on | at | by | [0-9]).*|page [0-9]+( of [0-9]+)?|end of (list|report)",
    re.IGNORECASE,
)


@dataclass
class StaffList:
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)  # the number and details of each
    notes: list[str] = field(default_factory=list)  # what was skipped


def read(data: bytes) -> StaffList:
    if len(data) > MAX_CSV_BYTES:
        raise VeinError(f"The file is larger than {MAX_CSV_BYTES // 10**6} MB. Split it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise VeinError("That is an old or protected workbook. Save it as .xlsx with no password, or as CSV.")
    lists = list(_from_workbook(data)) if data.startswith(b"PK\x03\x04") else _from_text(data)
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


def _people(top: list[str], rows: Rows) -> StaffList:
    found, columns = StaffList(), [*map(_column, top)]
    headings = [cell.strip() for cell in top if cell.strip()]
    for number, row in rows:
        cells = [cell and unguarded(cell.replace("\xa0", " ").strip()) for cell in row]
        if not (filled := [cell for cell in cells if cell]):
            continue
        if _FOOTER.fullmatch(filled[0]) and all(c.isdigit() or _FOOTER.fullmatch(c) for c in filled[1:]):
            found.notes.append(f"Row {number} is no person, and is skipped: {filled[0][:40]}")
            continue
        if filled == headings:
            continue  # the headings again, as at the top of a printed page
        details = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if any(cells[len(columns) :]) or any(
            c for c, column in zip(cells, columns, strict=False) if not column
        ):
            raise VeinError(f"Row {number} has a cell under no heading. Is a comma in a name not quoted?")
        name = details.get("name") or " ".join(filter(None, map(details.get, _NAME_PARTS)))
        found.rows.append((number, {key: details[key] for key in DETAILS if key in details} | {"name": name}))
        if len(found.rows) > MAX_CSV_ROWS:
            raise VeinError(f"The file has more than {MAX_CSV_ROWS:,} people. Split it.")
    return found


def _headings(rows: Rows) -> list[str] | None:
    """Reads up to their row. None if this is no list of people."""
    for number, row in islice(rows, _HEADINGS_WITHIN_ROWS):
        columns = [_column(cell) for cell in row[:_MOST_COLUMNS]]
        both_parts = {"first name", "last name"} <= set(columns)
        if "name" not in columns and not both_parts:
            continue
        known = {*DETAILS, *(_NAME_PARTS if both_parts else ())}
        for cell, column in zip(row, columns, strict=False):
            # Skipping it could drop a misspelt limit, and let someone in for ever.
            if column not in ("", "skipped") and (column not in known or columns.count(column) > 1):
                raise VeinError(
                    f"The heading {cell.strip()[:40]!r} in row {number} is unknown or repeated. Remove that "
                    f"column, or call it one of: {', '.join(DETAILS)}, or both first name and last name."
                )
        return row[:_MOST_COLUMNS]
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
            headings = _headings(zip(numbers, reader(), strict=False))
        except csv.Error:
            continue
        try:
            if headings:  # quotes are checked only now, since a wrong delimiter upsets them too
                return [_people(headings, zip(numbers, reader(strict=True), strict=False))]
        except csv.Error as error:
            raise VeinError(
                f"Row {next(numbers) - 1} is not valid CSV ({error}). Check its quotes."
            ) from None
    return []


def _from_workbook(data: bytes) -> Iterator[StaffList]:
    from openpyxl import load_workbook

    try:
        if sum(member.file_size for member in ZipFile(io.BytesIO(data)).infolist()) > _MOST_UNPACKED_BYTES:
            raise VeinError(
                f"Unpacked, the workbook is larger than {_MOST_UNPACKED_BYTES // 10**6} MB. Split it."
            )
        workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly, which would drop rows
            values = islice(sheet.iter_rows(values_only=True), 2**20)
            rows = enumerate(([*map(_cell_text, row[:_MOST_COLUMNS])] for row in values), 1)
            if sheet.sheet_state == "visible" and (headings := _headings(rows)):
                yield _people(headings, rows)
    except VeinError:
        raise
    except Exception:  # the library lets through whatever its zip and XML readers raise
        raise VeinError("The file is not a whole .xlsx workbook. Save it again as one, or as CSV.") from None


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):  # a spreadsheet's 17:00 can be 16:59:59.999
        return f"{cell + timedelta(seconds=0.5):%Y-%m-%d %H:%M}"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)
