"""Finding a sheet's header, which may have two rows and a row of units, and what it says."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.sources.sheets.headings import (
    HeadingMeaning,
    is_only_a_unit,
    meaning_as_mapped,
    meaning_of,
    meaning_under,
)
from fetometry.sources.sheets.roles import MAY_REPEAT, Preference, Role
from fetometry.tables.cells import text_of
from fetometry.tables.grids import HEADER_SEARCH_ROWS, Cells

ColumnMap = Mapping[str, str]
"""The user's own headings, each with the heading that it should be read as."""
_LEAST_KNOWN_COLUMNS = 2
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Unread(StrEnum):
    """Why a column is not read."""

    UNKNOWN = "its heading is not known"
    IGNORED = "it is not needed"
    OUTRANKED = "another column gives the same"
    MAY_DATE = "its heading is not known, and it holds dates or ages"


class Column(Struct, frozen=True):
    index: int
    heading: str
    meaning: HeadingMeaning | None
    unread: Unread | None = None
    is_mapped: bool = False
    """By the user."""

    @property
    def role(self) -> Role | None:
        return self.meaning.role if self.meaning and not self.unread else None

    @property
    def letters(self) -> str:
        """As a spreadsheet names it."""
        rounds, rest = divmod(self.index, len(_LETTERS))
        first = _LETTERS[(rounds - 1) % len(_LETTERS)] if rounds else ""
        return first + _LETTERS[rest]

    def is_named(self, name: str) -> bool:
        """By its heading or, where headings repeat, as "column F"."""
        return _plain(name) in (_plain(self.heading), _plain(f"column {self.letters}"))


class HeaderRows(Struct, frozen=True):
    columns: list[Column]
    end: int
    """The index of the first row below it."""

    @property
    def known(self) -> int:
        return sum(column.role is not None for column in self.columns)


def find_header(rows: Sequence[Cells], mapping: ColumnMap) -> HeaderRows | None:
    """The first rows that name two known columns. Titles and notes above them are passed over."""
    top = [[text_of(cell) for cell in cells] for cells in rows[:HEADER_SEARCH_ROWS]]
    for index, texts in enumerate(top):
        header = _header_of(top, index, mapping)
        below = top[index + 1] if index + 1 < len(top) else []
        if _is_group_row(texts) and _is_lower_header(texts, below):
            header = _header_of(top, index + 1, mapping, groups=texts)
        if header.known >= _LEAST_KNOWN_COLUMNS:
            return header
    return None


def columns_of(headings: Sequence[str], mapping: ColumnMap) -> list[Column]:
    """For a table whose one row of headings is known."""
    return _header_of([list(headings)], 0, mapping).columns


def without_rivals(columns: Sequence[Column], place: str) -> list[Column]:
    """Where two columns give the same, keep the one that is preferred, and mark the other."""
    has_label = any(column.role == Role.PREGNANCY for column in columns)
    best: dict[object, Column] = {}
    for column in sorted((each for each in columns if each.role), key=_preference):
        assert column.meaning
        is_last_resort = _preference(column) == Preference.LAST_RESORT
        if has_label and is_last_resort and column.role == Role.PATIENT_ID:
            continue  # Beside a pregnancy's label, a bare "ID" may only number the rows.
        rival = best.setdefault(_subject(column), column)
        if rival is not column and _preference(rival) == _preference(column):
            raise UsageError(
                f"{place} has more than one column for {column.meaning.name}: "
                f"{rival.heading!r} and {column.heading!r}. Keep one, or give "
                f'--column "column {column.letters}=ignore".'
            )
    return [
        Column(column.index, column.heading, column.meaning, Unread.OUTRANKED, column.is_mapped)
        if column.role and column not in best.values()
        else column
        for column in columns
    ]


def _preference(column: Column) -> Preference:
    assert column.meaning
    return Preference.MAPPED if column.is_mapped else column.meaning.preference


def _subject(column: Column) -> object:
    """Columns with the same subject are rivals."""
    meaning = column.meaning
    assert meaning
    if meaning.role in MAY_REPEAT:
        return column.index
    return meaning.role, meaning.quantity, meaning.fetus


def _plain(heading: str) -> str:
    return " ".join(heading.casefold().split())


def _is_group_row(texts: list[str]) -> bool:
    """A lone cell in the first column is a title."""
    return any(texts[1:])


def _is_lower_header(upper: list[str], lower: list[str]) -> bool:
    """Whether a row holds headings too, which those above it group or qualify."""
    pairs = [
        (group, text) for group, text in zip(_spread(upper, lower), lower, strict=True) if text
    ]
    if all(is_only_a_unit(text) for _, text in pairs):
        return False
    has_data = any(text[0].isdigit() and not text[-1].isalpha() for _, text in pairs)
    known = sum(_adds_meaning(group, text) for group, text in pairs)
    return known >= _LEAST_KNOWN_COLUMNS and not has_data


def _adds_meaning(group: str, text: str) -> bool:
    """A cell such as "A" below "Twin" is data, though the two would make a heading."""
    return len(text) > 1 and meaning_under(group, text) is not None


def _spread(groups: list[str], lower: list[str]) -> list[str]:
    """A merged heading lies in its first cell, and holds for the headings to the right of that."""
    spread, current = [], ""
    for index, text in enumerate(lower):
        own = groups[index] if index < len(groups) else ""
        spread.append(own or current)
        is_over_a_heading = bool(text) and text != own
        if own or not text:
            current = own if is_over_a_heading else ""
    return spread


def _header_of(
    top: list[list[str]], index: int, mapping: ColumnMap, groups: list[str] | None = None
) -> HeaderRows:
    width = max(len(top[index]), len(groups or ()))
    headings = _padded(top[index], width)
    above = _spread(groups or [], headings)
    below = top[index + 1] if index + 1 < len(top) else []
    has_units = any(below) and all(is_only_a_unit(text) for text in below if text)
    units = _padded(below if has_units else [], width)
    columns = [
        _column(number, above[number], headings[number], units[number], mapping)
        for number in range(width)
    ]
    return HeaderRows(columns, index + 2 if has_units else index + 1)


def _padded(texts: list[str], width: int) -> list[str]:
    return [texts[index] if index < len(texts) else "" for index in range(width)]


def _column(index: int, group: str, heading: str, unit: str, mapping: ColumnMap) -> Column:
    if group == heading or not heading:
        group, heading = "", heading or group
    whole = " ".join(part for part in (group, heading, unit) if part)
    own = f"{heading} {unit}"
    for name, wanted in mapping.items():
        spellings = Column(index, whole, None), Column(index, heading, None)
        if any(spelling.is_named(name) for spelling in spellings):
            return _marked(index, whole, meaning_as_mapped(wanted, whole), is_mapped=True)
    return _marked(index, whole, meaning_under(group, own) if group else meaning_of(own))


def _marked(
    index: int, heading: str, meaning: HeadingMeaning | None, is_mapped: bool = False
) -> Column:
    if meaning is None:
        return Column(index, heading, None, Unread.UNKNOWN)
    unread = Unread.IGNORED if meaning.role == Role.IGNORE else None
    return Column(index, heading, meaning, unread, is_mapped)
