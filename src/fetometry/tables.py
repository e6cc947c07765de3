"""CSV tables as people save them: any usual separator, titles above the header, empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.geometry import Scale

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


def read_rows(
    path: Path, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None
) -> Iterator[Row]:
    """Yield the rows below the first line that names every `required` column.

    Headings match whatever their case and punctuation. `aliases` lists further columns, and
    other spellings of any column.
    """
    names = {_key(name): name for name in required}
    for name, spellings in (aliases or {}).items():
        names |= {_key(spelling): name for spelling in (name, *spellings)}
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in _SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for header in islice(reader, _HEADER_SEARCH_ROWS):
                columns = [names.get(_key(heading), "") for heading in header]
                if set(required) <= set(columns):
                    numbered = ((reader.line_num, cells) for cells in reader)
                    yield from _rows_below(path, columns, numbered, separator)
                    return
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error
    raise UsageError(f"{path} has no header row with the columns {', '.join(required)}.")


def _rows_below(
    path: Path, columns: list[str], numbered: Iterator[tuple[int, list[str]]], separator: str
) -> Iterator[Row]:
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise UsageError(f"{path} has more than one column for {name}. Keep one.")
    for line, raw in numbered:
        cells = [cell.strip() for cell in raw]
        row = Row(path, line, dict(zip(columns, cells, strict=False)), separator)
        if any(cells[len(columns) :]):
            raise row.fault("more cells than headings. Is a decimal comma unquoted?")
        if any(cells):
            yield row
