"""Rows as CSV, a workbook or Markdown, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain, islice

from fetometry.tables import as_text_cell


def encoded(text: str) -> bytes:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="backslashreplace")


def printable(text: str) -> str:
    """A file name may hold control codes, which a terminal would obey."""
    return text if text.isprintable() else ascii(text)[1:-1]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    if len(cells) == 1:
        return ""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
    return "\n".join(lines)


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows(
        [as_text_cell(cell) if cell and isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return lines.getvalue()


def csv_header(columns: Iterable[str]) -> str:
    """With a byte-order mark, without which Excel garbles accented names."""
    return "\ufeff" + csv_lines([columns])


def _workbook(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(
        file, {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    ) as workbook:
        sheet = workbook.add_worksheet()
        as_day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 13)
        for number, cells in enumerate(chain([columns], rows)):
            for column, cell in enumerate(cells):
                if not isinstance(cell, int | float | date | None):
                    sheet.write_string(number, column, encoded(str(cell)).decode())
                elif cell is not None:
                    sheet.write(number, column, cell, as_day if isinstance(cell, date) else None)
    return file.getvalue()


def table_bytes(
    columns: Sequence[str], rows: Iterable[Sequence[object]], suffix: str = ""
) -> bytes:
    if suffix.lower() == ".xlsx":
        return _workbook(columns, rows)
    remaining, parts = iter(rows), [encoded(csv_header(columns))]
    while lines := csv_lines(islice(remaining, 1000)):  # As one text it would take four times more.
        parts.append(encoded(lines))
    return b"".join(parts)
