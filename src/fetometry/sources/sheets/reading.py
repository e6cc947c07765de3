"""A table's rows to visits, a column at a time. A bad cell costs only itself."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import partial

from msgspec.structs import replace

from fetometry.model.notices import NoticeKind
from fetometry.model.quantities import QUANTITIES
from fetometry.sources.fetus_names import chorionicity_in, label_of, named_fetus
from fetometry.sources.rough_ages import rough_ages_days
from fetometry.sources.sheets import values
from fetometry.sources.sheets.dates import DatesRead, add_dates
from fetometry.sources.sheets.day_order import Witness
from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.observing import add_observations, add_remarks
from fetometry.sources.sheets.roles import NAMING, Role
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.visit import SHIFTED_ROW, Visit
from fetometry.tables.cells import BLANKS, unguarded

_SIMPLE_READERS = {
    Role.SEX: values.read_sex,
    Role.EMBRYO_DAYS: values.read_embryo_days,
    Role.BPD_CALIPERS: values.read_calipers,
}
WHICH_VISIT = NoticeKind(
    "which-visit",
    "{place}: these values have no visit's number in their headings, so they go with no other.",
    command='Number them, as in --column "UA PI=UA PI 3".',
)
_TWINS = 2
_SAVED_AS_DECIMAL = re.compile(r"(\d+)\.0")
"""As statistics programs write a column of whole numbers that has gaps."""
_COUNT_BY_DUMMY = {"0": 1, "1": 2}


def read_visits(
    table: Table, first_number: int, witnesses: Mapping[tuple[str, int], Witness]
) -> tuple[list[Visit], DatesRead]:
    """`witnesses` tell, by sheet and row, what the rows' scans show."""
    rows = [
        Visit(0, line, cells, table.name, row)
        for row, (line, cells) in enumerate(zip(table.lines, table.rows, strict=True))
    ]
    for visit, label in zip(rows, table.visit_labels, strict=False):
        visit.label = label
    for row in table.overflowing:
        rows[row].problem = SHIFTED_ROW(place=rows[row].place)
    _add_names(table, rows)
    _add_fetuses(table, rows)
    by_fetus = _columns_by_fetus(table)
    _add_values(table, rows, by_fetus.pop(None))
    add_remarks(table, rows)
    twins = {fetus: _twin_rows(table, rows, fetus, own) for fetus, own in by_fetus.items()}

    # Of twins side by side, the larger speaks for the dates.
    ages_days = [rough_ages_days(map(Visit.values, own)) for own in (rows, *twins.values())]
    for visit, ages in zip(rows, zip(*ages_days, strict=True), strict=True):
        visit.size_days = max(filter(None, ages), default=None)
    dates_read = add_dates(table, rows, witnesses)

    for visit in rows if table.visit_labels else ():
        if not (visit.label or visit.scan_date or visit.crl_date) and visit.observations:
            visit.notices += (WHICH_VISIT(place=visit.place),)

    visits = list(_one_for_each_fetus(rows, twins)) if twins else rows
    for number, visit in enumerate(visits, first_number):
        visit.number = number
    return visits, dates_read


def _add_names(table: Table, visits: Sequence[Visit]) -> None:
    for column in table.with_roles(*NAMING):
        role = str(column.role)
        for visit, name in table.read(column, visits, unguarded):
            setattr(visit, role, name)
    for visit in visits:
        if whole_number := _SAVED_AS_DECIMAL.fullmatch(visit.patient_id):
            visit.patient_id = whole_number[1]
    # A column called Pregnancy may hold its kind, such as Singleton, in place of a label.
    labels = Counter(visit.pregnancy for visit in visits if len(visit.pregnancy) > 1)
    counts = {label: count for label in labels if (count := values.count_in_words(label))}
    if 2 * sum(labels[label] for label in counts) <= labels.total():
        counts = {label: count for label, count in counts.items() if count == 1}
    for visit in visits:
        if visit.pregnancy in counts:
            visit.pregnancy, visit.fetuses = "", counts[visit.pregnancy]


def _add_fetuses(table: Table, visits: Sequence[Visit]) -> None:
    """A column called Twin may say which, or only whether."""
    for column in table.with_roles(Role.FETUS, Role.FETUSES, Role.CHORIONICITY):
        filled = {text for text in set(table.texts[column.index]) if text.lower() not in BLANKS}
        is_dummy = filled == _COUNT_BY_DUMMY.keys()
        reader = partial(_fetus_or_count, role=column.role, is_dummy=is_dummy)
        for visit, said in table.read(column, visits, reader):
            if isinstance(said, int):
                visit.fetuses = max(said, visit.fetuses or 1)
            else:
                visit.fetus_as_written, visit.fetus = said, label_of(said)
        kinds = {text: kind for text in filled if (kind := chorionicity_in(text))}
        if kinds:
            for visit, text in zip(visits, table.texts[column.index], strict=True):
                visit.chorionicity = kinds.get(text, visit.chorionicity)


def _fetus_or_count(text: str, role: Role | None, is_dummy: bool) -> str | int:
    if is_dummy or text == "0":
        return _COUNT_BY_DUMMY[text]
    if count := values.count_in_words(text):
        return count
    if chorionicity_in(text) and not named_fetus(text):
        return _TWINS
    is_letter = len(text) == 1 and text.isalpha()
    return unguarded(text) if role == Role.FETUS or is_letter else values.read_count(text)


def _columns_by_fetus(table: Table) -> dict[str | None, list[Column]]:
    """Twins may stand side by side, under headings such as "HC twin A"."""
    by_fetus: dict[str | None, list[Column]] = {None: []}
    for column in table.with_roles(Role.VALUE, *_SIMPLE_READERS):
        assert column.meaning
        by_fetus.setdefault(column.meaning.fetus, []).append(column)
    return by_fetus


def _add_values(table: Table, visits: Sequence[Visit], columns: Sequence[Column]) -> None:
    for column in columns:
        if column.role in _SIMPLE_READERS:
            for visit, value in table.read(column, visits, _SIMPLE_READERS[column.role]):
                setattr(visit, column.role, value)
    add_observations(table, visits, [column for column in columns if column.role == Role.VALUE])


def _twin_rows(
    table: Table, rows: Sequence[Visit], fetus: str | None, columns: Sequence[Column]
) -> list[Visit]:
    """Just what the columns of one fetus hold, for each row."""
    own = [
        replace(row, fetus=fetus, sex=None, observations=(), ranges=(), notices=(), unread=())
        for row in rows
    ]
    _add_values(table, own, columns)
    return own


def _one_for_each_fetus(
    rows: Sequence[Visit], twins: Mapping[str | None, Sequence[Visit]]
) -> Iterator[Visit]:
    for index, row in enumerate(rows):
        parts = [own[index] for own in twins.values()]
        parts = [part for part in parts if part.observations or part.unread]
        if not parts:
            yield row
            continue
        mothers = tuple(each for each in row.observations if QUANTITIES[each.quantity].is_maternal)
        if len(row.observations) > len(mothers) or row.ranges:
            # A plain heading is the first twin's, as in "HC, HC twin 2", unless that has its own.
            row.fetus = row.fetus if "A" in twins else "A"
            yield row
        for part in parts:
            visit = copy(row)
            visit.fetus, visit.fetus_as_written = part.fetus, part.fetus or ""
            visit.observations, visit.sex = (*part.observations, *mothers), part.sex
            visit.ranges = part.ranges
            visit.notices += part.notices
            visit.unread += part.unread
            yield visit
