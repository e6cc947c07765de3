"""The columns of the user's sheet, as they come out again at the start of a cohort's table."""

import re
from collections import Counter
from typing import NamedTuple

from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.proportions import CHARTED
from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.roles import NAMING, Role
from fetometry.sources.sheets.sheet import Sheet
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.visit import Visit

_NUMERAL = re.compile(r"(-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?)?")
"""What loses nothing by becoming a number, as an ID with leading zeros would."""


class _CopiedColumn(NamedTuple):
    index_in_sheet: int
    index_in_table: int
    is_numeric: bool


class OwnColumns:
    """Those of one heading in several sheets are one column."""

    def __init__(self, sheet: Sheet, keeps_text: bool) -> None:
        places: dict[tuple[str, int], int] = {}  # By heading, and which repeat of that it is.
        self._copied: dict[str, list[_CopiedColumn]] = {}
        for table in sheet.tables:
            repeats = Counter[str]()
            copied = self._copied[table.name] = []
            for column in table.columns:
                if not _is_copied(table, column):
                    continue
                heading = column.heading or f"column_{column.index + 1}"
                repeats[heading] += 1
                place = places.setdefault((heading, repeats[heading]), len(places))
                is_numeric = sheet.is_text and not keeps_text and _looks_numeric(table, column)
                copied.append(_CopiedColumn(column.index, place, is_numeric))
        self.headings = [heading for heading, _ in places]
        self._empty: list[object] = [None for _ in places]

    def cells(self, visit: Visit | None) -> list[object]:
        cells = self._empty.copy()
        if visit is None:
            return cells
        written = visit.cells
        for index, place, is_numeric in self._copied[visit.sheet]:
            cell = written[index] if index < len(written) else ""
            if is_numeric and isinstance(cell, str):
                cells[place] = float(cell) if cell.strip() else None
            elif isinstance(cell, float) and cell.is_integer():
                cells[place] = int(cell)  # A workbook holds the ID 7 as 7.0.
            elif cell != "":
                cells[place] = cell
        return cells


def _is_copied(table: Table, column: Column) -> bool:
    """A column of reported values is copied only if our own `reported_` column loses some of it."""
    if column.role != Role.VALUE:
        return bool(column.heading) or any(table.texts[column.index])
    assert column.meaning
    has_words = column.meaning.quantity not in CHARTED and not _looks_numeric(table, column)
    if has_words and column.heading.casefold() != QUANTITIES[column.meaning.name].column.casefold():
        return True
    if column.meaning.series or column.meaning.quadrant:
        return True  # Only their mean or their sum comes out otherwise.
    return column.meaning.quantity == "CRL" or column.meaning.stated.unit == "cm"


def _looks_numeric(table: Table, column: Column) -> bool:
    """In a CSV file all is text, so a column of plain numbers has to be told by its looks."""
    if column.role in (*NAMING, Role.FETUS):
        return False
    return all(map(_NUMERAL.fullmatch, set(table.texts[column.index])))
