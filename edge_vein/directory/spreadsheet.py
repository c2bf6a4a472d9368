"""CSV as spreadsheets read and write it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

MAX_CSV_BYTES = 5_000_000
MAX_CSV_ROWS = 20_000
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet would run as a formula, or take for a number, time or date and save as something else.
_ALTERED = re.compile(
    rf"""'*( [=+\-@\t\r\uff1d\uff0b\uff0d\uff20]
    | (?! ([1-9]\d{{0,10}} | 0 | \d{{4}}-\d\d-\d\d) $ )  # these come back as they were
      ( \d[\d:]* | [\d.][\d.,/ -]*(e[+-]?\d+|%)? | true | false
      | (\d+[ -]?)?{_MONTH}[ -]?\d+ | \d+[ -]?{_MONTH} ) $ )""",
    re.IGNORECASE | re.VERBOSE,
)


def write_rows(heading: Iterable[str], batches: Iterable[Iterable[Iterable[str]]]) -> Iterator[bytes]:
    """Without the byte-order mark, Excel garbles names."""
    yield _lines([heading]).encode("utf-8-sig")
    for rows in batches:
        yield _lines(rows).encode()


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # An apostrophe keeps "=1+1" or the card "12:34" as text. Quotes keep it in one cell.
    guarded = (["'" + cell if _ALTERED.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(guarded)
    return text.getvalue()


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _ALTERED.match(cell) else cell
