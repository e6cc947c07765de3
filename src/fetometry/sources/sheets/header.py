"""Finding a sheet's header, which may have two rows and a row of units, and what it says."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.errors import UsageError
from fetometry.sources.sheets.headings import (
    HeadingMeaning,
    is_only_a_unit,
    meaning_as_mapped,
    meaning_of,
    meaning_under,
    states_a_unit,
)
from fetometry.sources.sheets.roles import MAY_REPEAT, Preference, Role
from fetometry.tables.cells import text_of
from fetometry.tables.grids import HEADER_SEARCH_ROWS, Cells

ColumnMap = Mapping[str, str]
"""The user's own headings, each with the heading that it should be read as."""
_LEAST_KNOWN_COLUMNS = 2
_RIVAL_HEADER_ROWS = 6
"""A title block may hold words such as Date and Operator, with the true header soon after."""
_PANDAS_SUFFIX = re.compile(r"\.\d+$")
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Unread(StrEnum):
    """Why a column is not read."""

    UNKNOWN = "its heading is not known"
    IGNORED = "it is not needed"
    OUTRANKED = "another column is preferred for the same"
    VISIT_OR_TWIN = "its number may count visits or twins"
    MAY_DATE = "its heading is not known, and it holds dates or ages"


class Column(Struct, frozen=True):
    index: int
    heading: str
    meaning: HeadingMeaning | None
    unread: Unread | None = None
    mapped_as: str | None = None
    """The name by which the user has said what it is."""

    @property
    def is_mapped(self) -> bool:
        return self.mapped_as is not None

    @property
    def role(self) -> Role | None:
        return self.meaning.role if self.meaning and not self.unread else None

    @property
    def letters(self) -> str:
        return _letters(self.index)


class HeaderRows(Struct, frozen=True):
    columns: list[Column]
    end: int
    """The index of the first row below it."""

    @property
    def known(self) -> int:
        return sum(column.role is not None for column in self.columns)


def find_header(
    rows: Sequence[Cells], mapping: ColumnMap, least: int = _LEAST_KNOWN_COLUMNS
) -> HeaderRows | None:
    """The rows that name the most known columns. Titles are passed over."""
    top = [[text_of(cell) for cell in cells] for cells in rows[:HEADER_SEARCH_ROWS]]
    best: HeaderRows | None = None
    for index, texts in enumerate(top):
        if best and index >= best.end + _RIVAL_HEADER_ROWS:
            break
        if best and index < best.end:
            continue
        below = top[index + 1] if index + 1 < len(top) else []
        if _is_group_row(texts) and _is_lower_header(texts, below):
            header = header_at(top, index + 1, mapping, groups=texts)
        else:
            header = header_at(top, index, mapping)
        if header.known >= least and (best is None or header.known > best.known):
            best = header
    return best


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
                f"{rival.heading!r} and {column.heading!r}. If they are repeats or visits, "
                f'number them. If not, give --column "column {column.letters}=ignore".'
            )
    return [
        replace(column, unread=Unread.OUTRANKED)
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
    if meaning.role in MAY_REPEAT or meaning.quantity == "UA_EDF" or meaning.is_in_words:
        return column.index
    return meaning.role, meaning.quantity, meaning.fetus, meaning.series, meaning.quadrant


def _plain(heading: str) -> str:
    return " ".join(heading.casefold().split())


def _is_group_row(texts: list[str]) -> bool:
    """A lone cell is a title, unless it gives a unit to the headings below it."""
    filled = list(filter(None, texts))
    return len(filled) > 1 or (any(texts[1:]) and states_a_unit(filled[0]))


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


def header_at(
    top: list[list[str]], index: int, mapping: ColumnMap, groups: list[str] | None = None
) -> HeaderRows:
    width = max(len(top[index]), len(groups or ()))
    headings = _as_before_pandas(_padded(top[index], width))
    above = _spread(groups or [], headings)
    below = top[index + 1] if index + 1 < len(top) else []
    has_units = any(below) and all(is_only_a_unit(text) for text in below if text)
    units = _padded(below if has_units else [], width)
    columns = [
        _column(number, above[number], headings[number], units[number], mapping)
        for number in range(width)
    ]
    return HeaderRows(columns, index + 2 if has_units else index + 1)


def _as_before_pandas(headings: list[str]) -> list[str]:
    """It tells equal headings apart as HC, HC.1 and HC.2, and those numbers count no visits."""
    stems = [_PANDAS_SUFFIX.sub("", heading) for heading in headings]
    return [stem if stem in headings else own for stem, own in zip(stems, headings, strict=True)]


def _padded(texts: list[str], width: int) -> list[str]:
    return [texts[index] if index < len(texts) else "" for index in range(width)]


def _column(index: int, group: str, heading: str, unit: str, mapping: ColumnMap) -> Column:
    if group == heading or not heading:
        group, heading = "", heading or group
    whole = " ".join(part for part in (group, heading, unit) if part)
    own = f"{heading} {unit}".strip()
    for name, wanted in mapping.items():
        if _plain(name) in map(_plain, (whole, own, heading, f"column {_letters(index)}")):
            return Column(index, whole, *_read_or_not(meaning_as_mapped(wanted, whole)), name)
    alone = meaning_of(own)
    meaning = meaning_under(group, own) if group else alone
    is_qualified = meaning != alone or alone is None
    return Column(index, whole if is_qualified else own, *_read_or_not(meaning))


def _read_or_not(meaning: HeadingMeaning | None) -> tuple[HeadingMeaning | None, Unread | None]:
    if meaning is None:
        return None, Unread.UNKNOWN
    return meaning, Unread.IGNORED if meaning.role == Role.IGNORE else None


def _letters(index: int) -> str:
    """As a spreadsheet names a column."""
    rounds, rest = divmod(index, len(_LETTERS))
    return (_letters(rounds - 1) if rounds else "") + _LETTERS[rest]
