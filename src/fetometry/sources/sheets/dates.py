"""A table's columns of dates and ages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.claims import TERM_DAYS
from fetometry.sources.sheets import values
from fetometry.sources.sheets.day_order import DateColumn, DateTable, OpenDate, Witness
from fetometry.sources.sheets.header import Column, Unread
from fetometry.sources.sheets.headings import AgeUnit
from fetometry.sources.sheets.roles import AGES, DATES, Role
from fetometry.sources.sheets.swaps import (
    ARE_SWAPPED,
    DatedRows,
    open_scan_dates_against_growth,
    open_swapped_scan_dates,
    without_swapped,
)
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.unread_dates import (
    is_age_of_fetus,
    note_rows_left_blank,
    note_unread_dates,
)
from fetometry.sources.sheets.values import Readings
from fetometry.sources.sheets.visit import BAD_CELL, SWAPPED_BACK, StatedDate, Visit

_BY_SCAN = {Role.EDD: Role.EDD_BY_SCAN, Role.GA: Role.GA_BY_SCAN}
_AGREED = {by_scan: agreed for agreed, by_scan in _BY_SCAN.items()}
_NOT_UNDERSTOOD = (Unread.UNKNOWN, Unread.VISIT_OR_TWIN)
_ROWS_TO_JUDGE, _PREGNANCIES_TO_JUDGE, _NEARLY_ALL = 10, 5, 0.8
_ROWS_OF_AN_EXACT_COPY = 4
_COPIED_DAYS, _FOLLOWING_DAYS = 1, 4
"""How near to our age by size one lies that is by the same formula, or by a scanner's own."""


class DatesRead(Struct):
    """What was found out about the columns, by their index."""

    dates: dict[int, DateColumn] = {}
    age_units: dict[int, AgeUnit | None] = {}
    following_size: set[int] = set()
    may_date: set[int] = set()


def add_dates(
    table: Table, visits: Sequence[Visit], witnesses: Mapping[tuple[str, int], Witness]
) -> DatesRead:
    found = DatesRead()
    stated = _read_dates(table, visits, witnesses, found) | _read_ages(table, visits, found)
    lmp_columns = (stated[column.index] for column in table.with_roles(Role.LMP))
    lmps = {visit.row: said.day for pairs in lmp_columns for visit, said in pairs}
    for column in sorted(table.with_roles(*DATES, *AGES), key=_most_trusted):
        pairs = stated.get(column.index, [])
        role = _role_by_sizes(column, pairs)
        if role not in (Role.LMP, *AGES):  # LMPs are put to a vote anyway.
            pairs = without_swapped(column, pairs)
        if role in _AGREED and role != column.role:
            found.following_size.add(column.index)
        for visit, said in _without_copies_of_lmp(pairs, lmps):
            if role != said.role:
                said = replace(said, role=role)
            visit.dates += (said,)
    for column in table.columns:
        is_open = column.unread in _NOT_UNDERSTOOD or is_age_of_fetus(table, column, visits)
        if is_open and note_unread_dates(table, column, visits):
            found.may_date.add(column.index)
    for column in table.with_roles(Role.SCAN_DATE):
        typed_rows = _typed_rows(found.dates[column.index], visits, witnesses)
        open_swapped_scan_dates(column, visits, typed_rows)
        if typed_rows:
            open_scan_dates_against_growth(column, visits, typed_rows)
    note_rows_left_blank(table, visits)
    return found


def _typed_rows(
    own: DateColumn, visits: Sequence[Visit], witnesses: Mapping[tuple[str, int], Witness]
) -> set[int]:
    """Those whose scan date is typed in numbers, with no header to bear it out."""
    if not own.has_typed:
        return set()
    rows = set()
    for visit, cell in zip(visits, own.cells, strict=True):
        witness = witnesses.get((visit.sheet, visit.row))
        if cell and cell.is_typed and not (witness and witness.header_date == visit.scan_date):
            rows.add(visit.row)
    return rows


def _without_copies_of_lmp(pairs: DatedRows, lmps: Mapping[int, date | None]) -> DatedRows:
    """A due date that is its row's LMP plus 280 days says nothing more."""
    term = timedelta(TERM_DAYS)
    kept = []
    for visit, said in pairs:
        if said.role == Role.EDD and said.day and said.day - term == lmps.get(visit.row):
            visit.has_due_date_by_lmp = True
        else:
            kept.append((visit, said))
    return kept


def _most_trusted(column: Column) -> int:
    assert column.meaning
    return column.meaning.preference


def _mark_unreadable(visit: Visit, role: Role) -> None:
    if role not in (Role.SCAN_DATE, Role.CRL_DATE):
        visit.dates += (StatedDate(role),)


def _read_dates(
    table: Table,
    visits: Sequence[Visit],
    witnesses: Mapping[tuple[str, int], Witness],
    found: DatesRead,
) -> dict[int, DatedRows]:
    columns = table.with_roles(*DATES)
    reader = partial(values.read_date, day_0=table.day_0)
    cells_of: dict[int, list[Readings | None]] = {}
    for column in columns:
        assert column.meaning
        role = column.meaning.role
        read = table.read(column, visits, reader, partial(_mark_unreadable, role=role))
        by_row = {visit.row: readings for visit, readings in read}
        cells_of[column.index] = [by_row.get(visit.row) for visit in visits]
    has_typed = any(cell and cell.is_typed for cells in cells_of.values() for cell in cells)
    for column in columns:
        assert column.meaning
        cells = cells_of[column.index]
        if has_typed:
            cells = [_as_written(*pair, column) for pair in zip(cells, visits, strict=True)]
        role, day_order = column.meaning.role, column.meaning.stated.day_order
        found.dates[column.index] = DateColumn(role, cells, day_order)
    of_rows = [witnesses.get((v.sheet, v.row)) or Witness(v.size_days) for v in visits]
    dates = DateTable(list(found.dates.values()), of_rows)
    return {
        column.index: _settled(column, found.dates[column.index], dates, visits)
        for column in columns
    }


def _as_written(readings: Readings | None, visit: Visit, column: Column) -> Readings | None:
    """Only the cell itself tells a workbook's own date from one that is written as text."""
    if readings is None or readings.is_typed:
        return readings
    return replace(readings, is_spelled_out=values.is_spelled_out(visit.cells[column.index]))


def _settled(
    column: Column, own: DateColumn, dates: DateTable, visits: Sequence[Visit]
) -> DatedRows:
    assert column.meaning
    role, embryo_days = own.role, column.meaning.stated.embryo_days
    stated = []
    for row, (visit, cell) in enumerate(zip(visits, own.cells, strict=True)):
        day = dates.read(own, row)
        if cell is None or day is None:
            continue
        if isinstance(day, OpenDate):
            notice = BAD_CELL(place=visit.place, heading=column.heading, why=_why_open(day))
            visit.add_unread(role, notice)
            if role == Role.SCAN_DATE:
                visit.open_scan_dates = day.either
            elif role != Role.CRL_DATE:
                visit.dates += tuple(StatedDate(role, each, is_open=True) for each in day.either)
            continue
        if not cell.is_typed and day != cell.first:
            visit.notices += (SWAPPED_BACK(place=visit.place, heading=column.heading, day=day),)
        if role == Role.SCAN_DATE:
            visit.scan_date = day
        elif role == Role.CRL_DATE:
            visit.crl_date = day
        else:
            visit.embryo_days = visit.embryo_days or embryo_days
            stated.append((visit, StatedDate(role, day)))
    return stated


def _why_open(cell: OpenDate) -> str:
    first, second = (f"{day.day} {day:%B %Y}" for day in cell.either)
    if cell.is_against_size:
        return f"{first} does not fit the fetus's size, where {second} does. {ARE_SWAPPED}"
    return (
        f"It is ambiguous: it could be {first} or {second}. "
        "Write it as YYYY-MM-DD text, or add (dd/mm/yyyy) or (mm/dd/yyyy) to the heading."
    )


def _read_ages(table: Table, visits: Sequence[Visit], found: DatesRead) -> dict[int, DatedRows]:
    """Weeks and days may stand in two columns."""
    stated: dict[int, DatedRows] = {}
    for column in sorted(table.with_roles(*AGES), key=lambda each: _holds_odd_days(table, each)):
        assert column.meaning
        role, texts = column.meaning.role, table.texts[column.index]
        unit = values.unit_of_ages(texts, column.meaning.stated.unit)
        found.age_units[column.index] = unit
        reader = partial(values.read_age_days, unit=unit)
        ages = list(table.read(column, visits, reader, partial(_mark_unreadable, role=role)))
        if _holds_odd_days(table, column):
            _add_odd_days(stated, role, {visit.row: days for visit, days in ages})
            continue
        is_whole = unit != AgeUnit.DAYS and all(text.isdecimal() for text in set(texts) if text)
        stated[column.index] = [
            (visit, StatedDate(role, None, days, is_whole and days % 7 == 0))
            for visit, days in ages
        ]
    return stated


def _holds_odd_days(table: Table, column: Column) -> bool:
    assert column.meaning
    if column.meaning.stated.unit != AgeUnit.DAYS:
        return False
    return all(len(text) == 1 for text in set(table.texts[column.index]) if text.isdecimal())


def _add_odd_days(stated: dict[int, DatedRows], role: Role, days_by_row: dict[int, int]) -> None:
    for pairs in stated.values():
        for index, (visit, said) in enumerate(pairs):
            days = days_by_row.get(visit.row)
            if said.role == role and said.is_whole_weeks and said.age_days and days is not None:
                pairs[index] = visit, StatedDate(role, None, said.age_days + days)


def _role_by_sizes(column: Column, pairs: DatedRows) -> Role:
    """Whatever its heading, a long column shows whether it only follows each visit's size."""
    assert column.role
    if column.role not in (*_BY_SCAN, *_AGREED):
        return column.role
    gaps_days, starts = [], defaultdict(list)
    for visit, said in pairs:
        age_days = _age_days(said, visit.scan_date)
        if age_days and visit.size_days:
            gaps_days.append(abs(age_days - visit.size_days))
        if age_days and visit.scan_date and (visit.pregnancy or visit.patient_id):
            starts[visit.pregnancy, visit.patient_id].append(visit.scan_date.toordinal() - age_days)
    sizes = len({visit.size_days for visit, _ in pairs} - {None})
    if sizes >= _ROWS_OF_AN_EXACT_COPY and set(gaps_days) == {0} and not column.is_mapped:
        return _BY_SCAN.get(column.role, column.role)
    if sizes < _ROWS_TO_JUDGE:
        return column.role
    follows = bool(gaps_days) and fmean(gap <= _FOLLOWING_DAYS for gap in gaps_days) >= _NEARLY_ALL
    if not follows:
        return _AGREED.get(column.role, column.role)
    moves = [len(set(own)) > 1 for own in starts.values() if len(own) > 1]
    is_moving = len(moves) >= _PREGNANCIES_TO_JUDGE and fmean(moves) >= _NEARLY_ALL
    is_copied = fmean(gap <= _COPIED_DAYS for gap in gaps_days) >= _NEARLY_ALL
    _, first_said = pairs[0]
    if (is_moving or is_copied) and not (column.is_mapped or first_said.is_whole_weeks):
        return _BY_SCAN.get(column.role, column.role)
    return column.role


def _age_days(said: StatedDate, scan_date: date | None) -> int | None:
    if said.day and scan_date:
        return TERM_DAYS - (said.day - scan_date).days
    return said.age_days
