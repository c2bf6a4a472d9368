"""CSV as spreadsheets read and write it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

from edge_vein.directory.details import DETAILS
from edge_vein.errors import VeinError

MAX_CSV_BYTES = 5_000_000
MAX_CSV_ROWS = 20_000
_HEADER_WITHIN_ROWS = 20  # a title may stand above it
_ALSO_CALLED = {
    "fullname": "name",
    "cardnumber": "card",
    "expiry": "expires",
    "expirydate": "expires",
    **{key.replace("_", ""): key for key in DETAILS},
}
# Columns that staff lists have, and that cannot be a limit.
_SKIPPED = re.compile(r"(comment|department|email|floor|jobtitle|mobile|note|phone|remark|room|team|title)s?")
_FORMULA = re.compile(r"'*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


def read_people(data: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, as a spreadsheet shows it, and its details."""
    if len(data) > MAX_CSV_BYTES:
        raise VeinError(f"The file is larger than {MAX_CSV_BYTES // 10**6} MB. Split it.")
    try:
        columns, rows = _from_header(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise VeinError("The file is not UTF-8 text. In the spreadsheet, save it as CSV UTF-8.") from None
    number = people = 0
    try:
        for number, row in rows:
            cells = [_unguarded(cell.replace("\xa0", " ").strip()) for cell in row]
            cells += [""] * (len(columns) - len(row))
            details = {
                column: cell for column, cell in zip(columns, cells, strict=False) if column in DETAILS
            }
            if any(cell and not column for column, cell in zip_longest(columns, cells)):
                raise VeinError(f"Row {number} has a cell under no heading. Is a comma in a name not quoted?")
            if any(cells):
                if (people := people + 1) > MAX_CSV_ROWS:
                    raise VeinError(f"The file has more than {MAX_CSV_ROWS:,} people. Split it.")
                yield number, details
    except csv.Error as error:
        where = f"Row {number + 1}" if number else "The first row under the headings"
        raise VeinError(f"{where} is not valid CSV ({error}). Check its quotes.") from None


def write_rows(heading: Iterable[str], batches: Iterable[Iterable[Iterable[str]]]) -> Iterator[bytes]:
    """Without the byte-order mark, Excel garbles names."""
    yield _lines([heading]).encode("utf-8-sig")
    for rows in batches:
        yield _lines(rows).encode()


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # An apostrophe keeps a name such as "=1+1" from running as a formula. Quotes keep it in one cell.
    guarded = (["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(guarded)
    return text.getvalue()


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _from_header(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The delimiter is the one that gives a heading called "name"."""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        try:
            above = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _HEADER_WITHIN_ROWS)
            number, row = next((n, row) for n, row in enumerate(above, 1) if "name" in map(_column, row))
        except (csv.Error, StopIteration):
            continue
        columns = [_column(cell) for cell in row]
        for cell, column in zip(row, columns, strict=True):
            # Skipping it could drop a misspelt limit, and let someone in for ever.
            if (
                column
                and not _SKIPPED.fullmatch(column)
                and (column not in DETAILS or columns.count(column) > 1)
            ):
                raise VeinError(
                    f"The heading {cell.strip()[:40]!r} in row {number} is unknown or repeated. "
                    f"Remove that column, or call it one of: {', '.join(DETAILS)}."
                )
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        return columns, enumerate(rows, number + 1)
    raise VeinError(f"No column is headed 'name'. Start with a row of headings: {', '.join(DETAILS)}.")


def _column(heading: str) -> str:
    word = re.sub(r"[\s_-]", "", heading.casefold())
    return _ALSO_CALLED.get(word, word)
