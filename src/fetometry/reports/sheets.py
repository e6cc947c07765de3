"""Rows as CSV, a workbook or Markdown, in which users' text stays text."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain, islice, repeat
from types import NoneType

import msgspec

from fetometry.tables import as_text_cell

_ROWS_AT_ONCE = 500
_COLUMN_CHARACTERS = 13
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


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


def _field(cell: object) -> str:
    if cell is None:
        return ""
    text = as_text_cell(cell) if isinstance(cell, str) else str(cell)
    if not _NEEDS_QUOTES.search(text):
        return text
    escaped = text.replace('"', '""')
    return f'"{escaped}"'


def _fields(column: Sequence[object]) -> Iterable[str]:
    """A column is mostly empty, or numbers, or a few texts over and over."""
    kinds = set(map(type, column)) - {NoneType}
    if not kinds:
        return repeat("", len(column))
    if kinds == {float}:
        # The JSON encoder writes the same digits as `repr`, many times faster.
        numbers = msgspec.json.encode(column).decode().strip("[]")
        return numbers.replace("null", "").split(",")
    if len(kinds) == 1 and issubclass(kinds.pop(), str | int | date):
        field_of = {cell: _field(cell) for cell in set(column)}
        return map(field_of.__getitem__, column)
    return map(_field, column)


def csv_line(cells: Iterable[object]) -> str:
    return ",".join(map(_field, cells)) + "\r\n"


def _csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """As `csv_line` for each row, but a column at a time, which is faster."""
    columns = map(_fields, zip(*rows, strict=True))
    return "".join([",".join(fields) + "\r\n" for fields in zip(*columns, strict=True)])


def csv_header(columns: Iterable[str]) -> str:
    """With a byte-order mark, without which Excel garbles accented names."""
    return "\ufeff" + csv_line(columns)


def _workbook(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(
        file, {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    ) as workbook:
        sheet = workbook.add_worksheet()
        as_day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, _COLUMN_CHARACTERS)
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
    parts = [encoded(csv_header(columns))]
    remaining = iter(rows)
    while lines := _csv_lines(islice(remaining, _ROWS_AT_ONCE)):
        parts.append(encoded(lines))
    return b"".join(parts)
