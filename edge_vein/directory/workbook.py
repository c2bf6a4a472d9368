"""An Excel workbook's rows as text, with all that a person sees in them and a cell's value does not say."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from edge_vein.errors import VeinError

MOST_COLUMNS = 200
MERGED = "is merged with the cell on its left. Unmerge them, or delete the row if it is a title"
_UNCALCULATED = "is a formula with no saved result. Open the workbook in a spreadsheet, and save it again"
_STRUCK = "is struck through. Delete it, or take the line away"
_PUNCTUATED = "is a number whose format adds marks to it. Type it as text"
_MOST_UNPACKED_BYTES, _MOST_ROWS, _MOST_MERGED_CELLS = 40_000_000, 2**20, 1_000_000
_MARK_BETWEEN_DIGITS = re.compile(r'[0#]["\\ ]*[-:/]["\\ ]*[0#]')  # which shows 123456 as 12-3456
# Programs that cannot calculate save 0 or nothing as each result, and ask for this.
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')


@dataclass(slots=True)
class Row:
    """A CSV file's has only the first two."""

    number: int  # as a spreadsheet shows it
    cells: list[str]
    hidden: bool = False
    # By column:
    from_above: dict[int, str] = field(default_factory=dict)  # of merged cells that began in an earlier row
    doubts: dict[int, str] = field(default_factory=dict)  # why a cell may not mean what it holds

    def with_merged(self) -> list[str]:
        cells = self.cells + [""] * (max(self.from_above, default=-1) + 1 - len(self.cells))
        for column, text in self.from_above.items():
            cells[column] = text
        return cells


def sheets(data: bytes) -> dict[str, list[Row]]:
    """The visible ones, by name. Empty rows are left out, unless a merged cell reaches them."""
    from openpyxl import load_workbook

    try:
        packed = ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in packed.infolist()) > _MOST_UNPACKED_BYTES:
            raise VeinError(
                f"Unpacked, the workbook is larger than {_MOST_UNPACKED_BYTES // 10**6} MB. Split it."
            )
        # Read-only, since otherwise one merged range of a whole sheet fills the memory.
        workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        calculated = not _ASKS_FOR_CALCULATION.search(packed.read("xl/workbook.xml"))
        return {s.title: _rows(s, calculated) for s in workbook.worksheets if s.sheet_state == "visible"}
    except VeinError:
        raise
    except Exception:  # the library lets through whatever its zip and XML readers raise
        raise VeinError("The file is not a whole .xlsx workbook. Save it again as one, or as CSV.") from None


def _rows(sheet: Any, calculated: bool) -> list[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would drop rows
    numbered = enumerate(islice(sheet.iter_rows(), _MOST_ROWS), 1)
    rows = {number: _row(number, cells[:MOST_COLUMNS]) for number, cells in numbered if cells}
    with sheet._get_source() as xml:
        merged = list(_note_layout(xml, rows, calculated))
    _spread(merged, rows)
    kept = (row for row in rows.values() if any(row.cells) or row.doubts or row.from_above)
    return sorted(kept, key=lambda row: row.number)


def _row(number: int, cells: Sequence[Any]) -> Row:
    row = Row(number, [_text(cell.value) for cell in cells])
    for column, cell in enumerate(cells):
        if row.cells[column] and cell.has_style:
            if cell.font.strike:
                row.doubts[column] = _STRUCK
            elif cell.data_type == "n" and _MARK_BETWEEN_DIGITS.search(cell.number_format):
                row.doubts[column] = _PUNCTUATED
    return row


def _text(value: object) -> str:
    if isinstance(value, datetime):  # 17:00 can be 16:59:59.999, but a day's last instant is not the next day
        return f"{min(value + timedelta(seconds=0.5), datetime.combine(value, time.max)):%Y-%m-%d %H:%M}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _note_layout(xml: IO[bytes], rows: dict[int, Row], calculated: bool) -> Iterator[str]:
    """Marks hidden rows and formulas, and yields the merged ranges. A read-only sheet tells of none."""
    from openpyxl.utils import coordinate_to_tuple

    number = 0
    for _, element in iterparse(xml):
        if element.tag.endswith("}mergeCell"):
            yield element.attrib["ref"]
        elif element.tag.endswith("}row"):
            number = int(float(element.get("r", number + 1)))
            if row := rows.get(number):
                row.hidden = element.get("hidden") in ("1", "true") or float(element.get("ht", 1)) == 0
                for place, cell in enumerate(element):
                    if len(cell) and cell[0].tag.endswith("}f"):
                        has_result = cell.findtext("{*}v") or cell.get("t") in ("str", "inlineStr")
                        if not (calculated and has_result):
                            column = coordinate_to_tuple(at)[1] - 1 if (at := cell.get("r")) else place
                            row.doubts[column] = _UNCALCULATED
            element.clear()


def _spread(merged: list[str], rows: dict[int, Row]) -> None:
    from openpyxl.utils import range_boundaries

    last, area = max(rows, default=0), 0
    for left, top, right, bottom in map(range_boundaries, merged):
        first, columns = rows.get(top, Row(top, [])), range(left - 1, min(right, MOST_COLUMNS))
        text, doubt = "".join(first.cells[left - 1 : left]), first.doubts.get(left - 1)
        numbers = range(top, min(bottom, last) + 1)
        if (area := area + len(numbers) * max(len(columns), 1)) > _MOST_MERGED_CELLS:
            raise VeinError(f"The workbook has more than {_MOST_MERGED_CELLS:,} merged cells. Unmerge them.")
        for number in numbers:
            row = rows.setdefault(number, Row(number, []))
            for column in columns:
                if (number, column) == (top, left - 1):
                    continue
                if column < len(row.cells):  # LibreOffice keeps what a merge covers
                    row.cells[column] = ""
                row.doubts.pop(column, None)
                if column >= left:
                    row.doubts |= {column: MERGED} if text or doubt else {}
                elif doubt:
                    row.doubts[column] = doubt
                elif text:
                    row.from_above[column] = text
