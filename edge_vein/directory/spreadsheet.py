"""CSV as spreadsheets read and write it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

MAX_CSV_BYTES = 5_000_000
MAX_CSV_ROWS = 20_000
_FORMULA = re.compile(r"'*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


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


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
