"""A table whose columns are known beforehand, read row by row. A bad row stops the reading."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Scale
from fetometry.tables.cells import BLANKS, names_a_total, number_of, text_of, unguarded
from fetometry.tables.grids import HEADER_SEARCH_ROWS, Cells, Grid, read_grids

Aliases = Mapping[str, Sequence[str]]
_EMPTY_OR_UNIT = re.compile(r"\W*((mm|px|pixels|deg|mm/(px|pixel))\W*)?", re.IGNORECASE)
"""A row of nothing else holds units, dashes or a rule, and no data."""
_NOT_FOUND_BY_LOOKUP = "#n/a"


class Row(Struct, frozen=True):
    path: Path | str
    line: int
    cells: dict[str, str]
    separator: str

    def fault(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        return unguarded(self.cells.get(column, ""))

    def is_blank(self, column: str) -> bool:
        text = self.cells.get(column, "").lower()
        return text in BLANKS or text == _NOT_FOUND_BY_LOOKUP

    def number(self, column: str, unit: str = "") -> float:
        try:
            return number_of(self.cells.get(column, ""), unit, self.separator == ";")
        except UsageError as error:
            raise self.fault(f"{column} {error}") from error

    def scale(self, column: str) -> Scale | None:
        if self.is_blank(column):
            return None
        mm_per_pixel = self.number(column, "mm")
        if mm_per_pixel <= 0:
            raise self.fault(f"{column} should be above zero. Leave it empty if unknown.")
        return Scale(mm_per_pixel, mm_per_pixel)


def read_rows(
    path: Path,
    required: Sequence[str],
    aliases: Aliases | None = None,
    last_resorts: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """Yield the rows below the header, of every visible sheet that names the `required` columns.

    Headings match whatever their case and punctuation. `aliases` lists further columns, and
    other spellings of any column. A heading in `last_resorts` serves only if no other does.
    """
    spellings = {**dict.fromkeys(required, ()), **(aliases or {})}
    names = {_key(each): name for name, others in spellings.items() for each in (name, *others)}

    def header_in(rows: Sequence[Cells]) -> tuple[int, list[str]] | None:
        for index, cells in enumerate(rows[:HEADER_SEARCH_ROWS]):
            columns = _columns(cells, names, last_resorts or {})
            if set(required) <= set(columns):
                return index, columns
        return None

    grids = read_grids(path, lambda top: header_in(top) is not None)
    tables = [(grid, header) for grid in grids if (header := header_in(grid.rows))]
    if not tables:
        raise UsageError(f"{path} has no header row with the columns {', '.join(required)}.")
    for grid, (index, columns) in tables:
        place = f"{path}, sheet {grid.name}" if len(tables) > 1 else path
        yield from _rows_below(place, grid, index, columns)


def _key(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading.lower())


def _columns(cells: Cells, names: dict[str, str], last_resorts: Mapping[str, str]) -> list[str]:
    """What each heading stands for, or nothing."""
    keys = [_key(text_of(cell)) for cell in cells]
    columns = [names.get(key, "") for key in keys]
    for name, heading in last_resorts.items():
        if name not in columns and heading in keys:
            columns[keys.index(heading)] = name
    return columns


def _start_of_totals(rows: Sequence[Cells]) -> int:
    """Totals stand at a table's foot. Higher up, such a word may be a file's name."""
    for end in range(len(rows), 0, -1):
        first_text = next(filter(None, map(text_of, rows[end - 1])), "")
        if first_text and not names_a_total(first_text):
            return end
    return 0


def _rows_below(place: Path | str, grid: Grid, header: int, columns: list[str]) -> Iterator[Row]:
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise UsageError(f"{place} has more than one column for {name}. Keep one.")
    body = slice(header + 1, _start_of_totals(grid.rows))
    for line, cells in zip(grid.lines[body], grid.rows[body], strict=True):
        texts = [text_of(cell) for cell in cells]
        if all(map(_EMPTY_OR_UNIT.fullmatch, texts)):
            continue
        row = Row(place, line, dict(zip(columns, texts, strict=False)), grid.separator)
        if any(texts[len(columns) :]):
            raise row.fault("more cells than headings. Is a decimal comma unquoted?")
        yield row
