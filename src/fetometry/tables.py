"""Tables as people save them: CSV or a workbook, with titles above the header and empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.geometry import Scale

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text_cell(text: str) -> str:
    """Guard text with an apostrophe where a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip(" '").startswith(_FORMULA_STARTS) else text


def _from_text_cell(cell: str) -> str:
    return cell[1:] if as_text_cell(cell[1:]) == cell else cell


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    separator: str
    raw: Sequence[str] = ()
    """Every cell as it was written, in the order of `headings`."""
    headings: Sequence[str] = ()

    def fault(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        return _from_text_cell(self.cells.get(column, ""))

    def is_blank(self, column: str) -> bool:
        return self.text(column).lower() in _BLANKS

    def number(self, column: str, unit: str = "") -> float:
        cell = unicodedata.normalize("NFKC", self.text(column)).replace("\N{MINUS SIGN}", "-")
        if self.separator != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
            raise self.fault(
                f"the comma in {column} {cell!r} may mark decimals or thousands. Use a point."
            )
        try:
            value = float(_plain(cell.removesuffix(unit).strip()))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f"{column} should be a plain number, but is {cell!r}.")
        return value

    def scale(self, column: str) -> Scale | None:
        if self.is_blank(column):
            return None
        mm_per_pixel = self.number(column, "mm")
        if mm_per_pixel <= 0:
            raise self.fault(f"{column} should be above zero. Leave it empty if unknown.")
        return Scale(mm_per_pixel, mm_per_pixel)


def _plain(number: str) -> str:
    """With a decimal point and no thousands marks, which only a second mark makes certain."""
    if grouped := re.fullmatch(r"-?\d{1,3}([ ,.])\d{3}(?!\1)[,.]\d+", number):
        number = number.replace(grouped[1], "")
    return number.replace(",", ".")


def _key(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def _workbook_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _layouts(content: bytes) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """Each way to read a file as numbered rows: a workbook's sheets, or text by each separator."""
    if content.startswith(_WORKBOOK_STARTS):
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                yield "", enumerate(([*map(_workbook_text, row)] for row in rows), 1)
        except CalamineError as error:
            raise ValueError("it is damaged, or not a workbook") from error
        return
    from charset_normalizer import from_bytes

    text = str(from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best() or "")
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        yield separator, ((reader.line_num, cells) for cells in reader)


def read_rows(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    last_resorts: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """Yield the rows below the first line that names every `required` column.

    Headings match whatever their case and punctuation. `aliases` lists further columns, and
    other spellings of any column. A heading in `last_resorts` serves only if no other does.
    """
    names = {_key(name): name for name in required}
    for name, spellings in (aliases or {}).items():
        names |= {_key(spelling): name for spelling in (name, *spellings)}
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 256 MB")
        for separator, numbered in _layouts(path.read_bytes()):
            for _, headings in islice(numbered, _HEADER_SEARCH_ROWS):
                keys = list(map(_key, headings))
                columns = [names.get(key, "") for key in keys]
                for name, heading in (last_resorts or {}).items():
                    if name not in columns and heading in keys:
                        columns[keys.index(heading)] = name
                if any(columns) and set(required) <= set(columns):
                    yield from _rows_below(path, headings, columns, numbered, separator)
                    return
    except UsageError:
        raise
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    raise UsageError(f"{path} has no header row with the columns {', '.join(required)}.")


def _rows_below(
    path: Path,
    headings: list[str],
    columns: list[str],
    numbered: Iterable[tuple[int, list[str]]],
    separator: str,
) -> Iterator[Row]:
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise UsageError(f"{path} has more than one column for {name}. Keep one.")
    for line, raw in numbered:
        cells = [cell.strip() for cell in raw]
        row = Row(path, line, dict(zip(columns, cells, strict=False)), separator, raw, headings)
        if any(cells[len(columns) :]):
            raise row.fault("more cells than headings. Is a decimal comma unquoted?")
        if any(cells):
            yield row
