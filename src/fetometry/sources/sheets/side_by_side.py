"""Numbered columns. They are repeats at one visit, or visits that stand side by side in one row."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fetometry.sources.sheets.header import Column, Unread
from fetometry.sources.sheets.numbering import SeriesMark
from fetometry.sources.sheets.roles import AGES, OF_ONE_VISIT, Role
from fetometry.tables.cells import BLANKS, text_of
from fetometry.tables.grids import Cells

_WHEN = (Role.SCAN_DATE, *AGES)
_UNNUMBERED = ""


class Stacking(Struct, frozen=True):
    """How a row of several visits is made into a row for each."""

    columns: list[Column]
    """Of the new rows."""
    shared: list[int]
    """The old columns that hold for every visit. They come first."""
    own: dict[str, list[int | None]]
    """By each visit's label, the old column for each further new one."""

    def rows_of(self, cells: Cells) -> list[tuple[str, Cells]]:
        """With their labels. A visit whose cells are all empty has not taken place."""

        def at(index: int | None) -> object:
            return "" if index is None or index >= len(cells) else cells[index]

        visits = [(label, list(map(at, indices))) for label, indices in self.own.items()]
        made = [visit for visit in visits if not _is_blank(visit[1])] or visits[:1]
        return [(label, [*map(at, self.shared), *own]) for label, own in made]


def _is_blank(cells: Cells) -> bool:
    return all(text_of(cell).lower() in BLANKS for cell in cells)


def _series(column: Column) -> SeriesMark | None:
    return column.meaning.series if column.meaning and column.role else None


def _label(column: Column) -> str:
    series = _series(column)
    return series.label if series else _UNNUMBERED


def _in_series(column: Column, series: SeriesMark | None) -> Column:
    assert column.meaning
    return replace(column, meaning=replace(column.meaning, series=series))


def with_series_settled(columns: Sequence[Column]) -> list[Column]:
    """Then either every series is a visit, or all are repeats of values."""
    columns = _with_blocks_numbered(columns)
    numbered = [column for column in columns if _series(column)]
    values = [column for column in numbered if column.role == Role.VALUE]
    timed = {_label(column) for column in numbered if column.role in _WHEN}
    have_own_days = any(_label(column) in timed for column in values)
    if have_own_days and not _share_one_day(columns):
        return [_as_visit(column) if column in numbered else column for column in columns]
    # Ages and lengths that are numbered alike, on one day, may be those of twins.
    repeats = [] if have_own_days else [column for column in values if not _says_visit(column)]
    return [
        replace(column, meaning=None, unread=Unread.VISIT_OR_TWIN)
        if column in numbered and column not in repeats
        else column
        for column in columns
    ]


def _as_visit(column: Column) -> Column:
    return _in_series(column, SeriesMark(_label(column), is_visit=True))


def _says_visit(column: Column) -> bool:
    series = _series(column)
    return series is not None and series.is_visit


def _share_one_day(columns: Sequence[Column]) -> bool:
    """Whether the row has one scan date, and only numbered values to go with it."""
    dated = {_label(column) for column in columns if column.role == Role.SCAN_DATE}
    valued = {_label(column) for column in columns if column.role == Role.VALUE}
    return dated == {_UNNUMBERED} and _UNNUMBERED not in valued


def _with_blocks_numbered(columns: Sequence[Column]) -> list[Column]:
    """In "Date, HC, AC, Date, HC, AC", each date begins a visit."""
    of_visits = [column for column in columns if column.role in OF_ONE_VISIT]
    if not of_visits or of_visits[0].role not in _WHEN or any(map(_series, of_visits)):
        return list(columns)
    leaders = [column for column in of_visits if column.meaning == of_visits[0].meaning]
    counts = Counter(column.meaning for column in columns if column.role)
    blocks = [sum(leader.index <= column.index for leader in leaders) for column in columns]
    valued = {blocks[column.index] for column in of_visits if column.role == Role.VALUE}
    if len(valued) <= 1:
        return list(columns)
    return [
        _in_series(column, SeriesMark(str(block), is_visit=True))
        if column.role in OF_ONE_VISIT or (column.role and block and counts[column.meaning] > 1)
        else column
        for column, block in zip(columns, blocks, strict=True)
    ]


def stacking_of(columns: Sequence[Column]) -> Stacking | None:
    """None unless visits stand side by side."""
    if not any(map(_says_visit, columns)):
        return None
    numbered_roles = {column.role for column in columns if _series(column)}
    by_subject: dict[object, dict[str, Column]] = defaultdict(dict)
    shared = []
    for column in columns:
        if column.role in OF_ONE_VISIT or column.role in numbered_roles:
            alike = by_subject[_subject(column)]
            if alike.setdefault(_label(column), column) is not column:
                by_subject[column.index][_label(column)] = column
        else:
            shared.append(column)
    labels = sorted({label for alike in by_subject.values() for label in alike}, key=_in_order)
    stacked = [*shared, *(_merged(list(alike.values())) for alike in by_subject.values())]
    return Stacking(
        [replace(column, index=index) for index, column in enumerate(stacked)],
        [column.index for column in shared],
        {
            label: [alike[label].index if label in alike else None for alike in by_subject.values()]
            for label in labels
        },
    )


def _in_order(label: str) -> tuple[int, str]:
    return len(label), label


def _subject(column: Column) -> object:
    """Columns of different visits that have the same subject become one."""
    meaning = column.meaning
    assert meaning
    if meaning.role == Role.VALUE or meaning.role in AGES:
        return replace(meaning, series=None)
    return meaning.role


def _merged(alike: Sequence[Column]) -> Column:
    heading = " / ".join(dict.fromkeys(column.heading for column in alike))
    return replace(_in_series(alike[0], None), heading=heading)
