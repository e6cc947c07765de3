"""Tables as people save them: CSV or a workbook, with titles above the header and empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Scale

Aliases = Mapping[str, Sequence[str]]
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "'-", "."})
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


_DIGITS = re.compile(r"[0-9]{1,15}(\.[0-9]*)?")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")


def as_text_cell(text: str) -> str:
    """Guard text with an apostrophe where a spreadsheet would run it as a formula."""
    is_formula = text.lstrip(" '").startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(
        text
    )
    return f"'{text}" if is_formula else text


def path_parts(name: str) -> tuple[str, ...]:
    """A path as a table may spell it. macOS spells accents otherwise than spreadsheets do."""
    return PurePosixPath(unicodedata.normalize("NFKC", name).replace("\\", "/").casefold()).parts


class Row(Struct, frozen=True):
    path: Path | str
    line: int
    cells: dict[str, str]
    separator: str
    raw: Sequence[object] = ()
    """Every cell as it was written, in the order of `headings`."""
    headings: Sequence[str] = ()
    columns: Sequence[str] = ()
    """What each heading stands for, or nothing."""
    problem: str | None = None

    def fault(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell[1:] if cell[:1] == "'" and as_text_cell(cell[1:]) == cell else cell

    def is_blank(self, column: str) -> bool:
        return self.cells.get(column, "").lower() in _BLANKS

    def number(self, column: str, unit: str = "") -> float:
        if _DIGITS.fullmatch(cell := self.cells.get(column, "")):
            return float(cell)
        cell = unicodedata.normalize("NFKC", self.text(column)).replace("\N{MINUS SIGN}", "-")
        if self.separator != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
            raise self.fault(
                f"the comma in {column} {cell!r} may mark decimals or thousands. Use a point."
            )
        try:
            value = float(_plain(cell.lower().removesuffix(unit).strip()))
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


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell.date() if isinstance(cell, datetime) else cell)


Numbered = Iterator[tuple[int, Sequence[object]]]


def _workbook_sheets(content: bytes) -> Iterator[Numbered]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            rows = sheet.to_python(skip_empty_area=False)
            # A cell that is merged over several visits holds for each.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges:
                for row in rows[top + 1 : bottom + 1] if rows and left < len(rows[0]) else ():
                    row[left] = rows[top][left]
            yield enumerate(rows, 1)
    except CalamineError as error:
        raise ValueError("it is damaged, or not a workbook") from error


def _layouts(content: bytes) -> Iterator[tuple[str, Numbered]]:
    """Each way to read a file as numbered rows: a workbook's sheets, or text by each separator."""
    if content.startswith(_WORKBOOK_STARTS):
        yield from (("", rows) for rows in _workbook_sheets(content))
        return
    from charset_normalizer import from_bytes

    text = str(from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best() or "")
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        yield separator, ((reader.line_num, cells) for cells in reader)


def _columns(
    headings: Sequence[str], aliases: Aliases, last_resorts: Mapping[str, str]
) -> list[str]:
    names = {_key(each): name for name, spellings in aliases.items() for each in (name, *spellings)}
    keys = list(map(_key, headings))
    columns = [names.get(key, "") for key in keys]
    for name, heading in last_resorts.items():
        if name not in columns and heading in keys:
            columns[keys.index(heading)] = name
    return columns


def read_rows(
    path: Path,
    required: Sequence[str],
    aliases: Aliases | None = None,
    last_resorts: Mapping[str, str] | None = None,
    is_lenient: bool = False,
) -> Iterator[Row]:
    """Yield the rows below the first line that names every `required` column, and two at least.

    Headings match whatever their case and punctuation. `aliases` lists further columns, and
    other spellings of any column. A heading in `last_resorts` serves only if no other does.
    A lenient reading marks a row with too many cells, where a strict one stops.
    """
    aliases = {**dict.fromkeys(required, ()), **(aliases or {})}
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 256 MB")
        for separator, numbered in _layouts(path.read_bytes()):
            for _, cells in islice(numbered, _HEADER_SEARCH_ROWS):
                headings = list(map(_text, cells))
                columns = _columns(headings, aliases, last_resorts or {})
                if len(set(columns) - {""}) >= 2 and set(required) <= set(columns):
                    for row in _rows_below(path, headings, columns, numbered, separator):
                        if row.problem and not is_lenient:
                            raise UsageError(row.problem)
                        yield row
                    return
    except UsageError:
        raise
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    wanted = f"the columns {', '.join(required)}" if required else f"two of {', '.join(aliases)}"
    raise UsageError(f"{path} has no header row with {wanted}.")


def rows_of_table(
    headings: list[str],
    rows: Iterable[Sequence[object]],
    aliases: Aliases,
    last_resorts: Mapping[str, str],
) -> Iterator[Row]:
    """A table that is already in memory. Its first row is line 2, as it would be in a file."""
    if not any(columns := _columns(headings, aliases, last_resorts)):
        raise UsageError(f"The table has none of the columns {', '.join(aliases)}.")
    return _rows_below("The table", headings, columns, enumerate(rows, 2), "")


def _rows_below(
    path: Path | str, headings: list[str], columns: list[str], numbered: Numbered, separator: str
) -> Iterator[Row]:
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise UsageError(f"{path} has more than one column for {name}. Keep one.")
    for line, raw in numbered:
        if any(cells := list(map(_text, raw))):
            problem = None
            if any(cells[len(columns) :]):
                problem = (
                    f"{path}, line {line}: more cells than headings. Is a decimal comma unquoted?"
                )
            by_column = dict(zip(columns, cells, strict=False))
            yield Row(path, line, by_column, separator, raw, headings, columns, problem)
