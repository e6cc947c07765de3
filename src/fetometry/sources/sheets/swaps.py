"""A date whose day and month are swapped, as only its patient's other rows can show."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from fetometry.model.claims import TERM_DAYS
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.dating import days_by_crl
from fetometry.sources.sheets.claims import claim_of
from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.values import swapped
from fetometry.sources.sheets.visit import BAD_CELL, StatedDate, Visit

DatedRows = list[tuple[Visit, StatedDate]]
ARE_SWAPPED = "Are the day and the month swapped?"
_USUAL_SPURT_DAYS, _MAX_SPURT_DAYS = 7, 12
"""By which a fetus's size may gain on its age. A swap moves a date by 27 days or more."""
_USUAL_LAG_DAYS = 14
_CRL_FITS_DAYS, _NEAR_DAYS, _STALL_DAYS = 4, 28, 21
_BEFORE_THE_DATING_SCAN, _EARLY_ALLOWANCE = timedelta(weeks=10), timedelta(days=5)
_MOST_VISITS = 40
"""More are of an ID that is given to many."""


def _whose(visit: Visit) -> tuple[str, str] | None:
    if visit.pregnancy or visit.patient_id:
        return visit.pregnancy, visit.patient_id.casefold()
    return None


def without_swapped(column: Column, pairs: DatedRows) -> DatedRows:
    """A date is left open if its patient's other rows have it the other way round."""
    rows = Counter((_whose(visit), said.day) for visit, said in pairs if _whose(visit))
    others = {day: swapped(day) for day in {day for _, day in rows} if day}
    checked = []
    for visit, said in pairs:
        whose, other = _whose(visit), others.get(said.day) if said.day else None
        if other and other != said.day and 0 < rows[whose, said.day] <= rows[whose, other]:
            why = f"It reads as {said.day}, and another visit has {other}. {ARE_SWAPPED}"
            visit.add_unread(
                said.role, BAD_CELL(place=visit.place, heading=column.heading, why=why)
            )
            checked.append((visit, replace(said, day=other, is_open=True)))
            said = replace(said, is_open=True)
        checked.append((visit, said))
    return checked


def open_swapped_scan_dates(
    column: Column, visits: Sequence[Visit], typed_rows: Container[int]
) -> None:
    """An age fits its row on any day, so a scan date is tried against the ages at other visits."""
    aged = defaultdict(list)
    for visit in visits:
        for said in visit.dates:
            if said.age_days and visit.scan_date and _whose(visit):
                aged[_whose(visit)].append((visit, visit.scan_date, timedelta(said.age_days)))
                break
    for rows in aged.values():
        days_by_start = defaultdict(set)
        for _, day, age in rows:
            days_by_start[day - age].add(day)
        if len(days_by_start) == 1:
            continue
        for visit, day, age in rows:
            other = swapped(day)
            is_alone = len(days_by_start[day - age]) == 1
            if other is None or other == day or not is_alone:
                continue
            may_be_earlier = visit.row in typed_rows and _may_be_of_earlier_pregnancy(
                day, other, age, days_by_start
            )
            if other - age in days_by_start or may_be_earlier:
                why = f"The ages at other visits fit {other}, and not {day}. {ARE_SWAPPED}"
                _leave_open(column, visit, (day, other), why)
            if may_be_earlier:  # As it is written, it is still tried for possible flags.
                due_date = day - age + timedelta(TERM_DAYS)
                visit.dates += (StatedDate(Role.EDD, due_date, is_open=True),)


def _may_be_of_earlier_pregnancy(
    day: date, other: date, age: timedelta, days_by_start: Mapping[date, set[date]]
) -> bool:
    """Of a scan so early that the pregnancy may have been lost, and another begun soon after."""
    if age > _BEFORE_THE_DATING_SCAN:
        return False
    starts = (start for start, days in days_by_start.items() if len(days) > 1 and day < min(days))
    contradicted = (start for start in starts if abs(day - age - start) > _EARLY_ALLOWANCE)
    return any(other < start < day for start in contradicted)


def _leave_open(column: Column, visit: Visit, either: tuple[date, date], why: str) -> None:
    visit.add_unread(Role.SCAN_DATE, BAD_CELL(place=visit.place, heading=column.heading, why=why))
    visit.scan_date, visit.open_scan_dates = None, either


class _SizedVisit(NamedTuple):
    day: date
    size_days: int

    @property
    def start(self) -> date:
        """The LMP that its size implies."""
        return self.day - timedelta(self.size_days)


_SizedRows = list[tuple[Visit, _SizedVisit]]


def open_scan_dates_against_growth(
    column: Column, visits: Sequence[Visit], typed_rows: Container[int]
) -> None:
    """A scan date that is typed in numbers is left open if only its swap fits the sizes."""
    by_fetus: dict[object, _SizedRows] = defaultdict(list)
    for visit in visits:
        crl_days = _age_by_crl(visit)
        size_days = visit.size_days or crl_days
        if visit.scan_date and size_days:
            # A row with no ID is a patient of its own.
            whose = _whose(visit) or visit.line
            by_fetus[whose, visit.fetus].append((visit, _SizedVisit(visit.scan_date, size_days)))
    for rows in chain.from_iterable(map(_by_pregnancy, by_fetus.values())):
        every = [sized for _, sized in rows]
        is_too_fast = _spurt_days(every) > _MAX_SPURT_DAYS
        for visit, sized in rows:
            other = swapped(sized.day) if visit.row in typed_rows else None
            if other is None:
                continue
            moved = sized._replace(day=other)
            rest = [each for each in every if each is not sized]
            fits_crl = not visit.size_days and _only_first_fits_dates(visit, moved, sized)
            ends_spurt = is_too_fast and _fits_among(moved, rest)
            if ends_spurt and _may_be_large(visit, sized, moved, rest):
                continue
            if fits_crl or ends_spurt or _ends_a_stall(sized, moved, rest):
                why = f"The fetus's size fits {other}, and not {sized.day}. {ARE_SWAPPED}"
                _leave_open(column, visit, (sized.day, other), why)


def _by_pregnancy(rows: _SizedRows) -> Iterator[_SizedRows]:
    """Under an ID that is given to many, the rows with one LMP or due date may be one woman's."""
    if len(rows) <= _MOST_VISITS:
        yield rows
        return
    by_date: dict[date | int, _SizedRows] = defaultdict(list)
    for visit, sized in rows:
        days = (said.day for said in visit.dates if not said.is_open)
        by_date[next(filter(None, days), visit.line)].append((visit, sized))
    yield from (alike for alike in by_date.values() if len(alike) <= _MOST_VISITS)


def _age_by_crl(visit: Visit) -> int | None:
    if visit.size_days or visit.crl_date:
        return None
    values = visit.values()
    if "CRL" not in values or "AC" in values:
        return None
    try:
        return days_by_crl(values["CRL"], CrlFormula.ROBINSON)
    except UsageError:
        return None


def _stated_starts(visit: Visit) -> list[date]:
    claims = (claim_of(said, visit, None) for said in visit.dates if said.day)
    return [claim.start for claim in claims if claim.start]


def _may_be_large(
    visit: Visit, sized: _SizedVisit, moved: _SizedVisit, others: Sequence[_SizedVisit]
) -> bool:
    """A large fetus does gain on its age. One that was two weeks behind does not catch up."""
    if not _only_first_fits_dates(visit, sized, moved, _MAX_SPURT_DAYS):
        return False
    soon_after = (each for each in others if 0 < (each.day - sized.day).days <= _NEAR_DAYS)
    would_have_shrunk = any(each.size_days < sized.size_days for each in soon_after)
    if would_have_shrunk:
        return False
    start = max(_stated_starts(visit))
    earlier = (each for each in others if start < each.day < sized.day)
    return all((each.start - start).days < _USUAL_LAG_DAYS for each in earlier)


def _only_first_fits_dates(
    visit: Visit, first: _SizedVisit, second: _SizedVisit, allowed_days: int = _CRL_FITS_DAYS
) -> bool:
    starts = _stated_starts(visit)

    def fits(each: _SizedVisit, within_days: int) -> bool:
        return any(abs((each.start - start).days) <= within_days for start in starts)

    return fits(first, allowed_days) and not fits(second, _MAX_SPURT_DAYS)


def _ends_a_stall(sized: _SizedVisit, moved: _SizedVisit, others: Sequence[_SizedVisit]) -> bool:
    """Whether the last visit shows weeks without growth, which its swapped date would undo.

    The fetus may really have stopped growing, so that reading is still tried for possible flags.
    """
    if not others or max(others).day > sized.day:
        return False
    before = max((each for each in others if each.day < moved.day), default=None)
    if before is None:
        return False
    has_stalled = (sized.start - max(each.start for each in others)).days >= _STALL_DAYS
    lag_days = (moved.start - before.start).days
    return has_stalled and -_USUAL_SPURT_DAYS <= lag_days <= _USUAL_LAG_DAYS


def _spurt_days(visits: Iterable[_SizedVisit]) -> int:
    """The most by which a fetus has grown faster than the time between two of its visits."""
    spurt_days, latest_start = 0, date.min
    for sized in sorted(visits):
        latest_start = max(latest_start, sized.start)
        spurt_days = max(spurt_days, (latest_start - sized.start).days)
    return spurt_days


def _fits_among(moved: _SizedVisit, others: Sequence[_SizedVisit]) -> bool:
    is_near = any(abs((moved.start - each.start).days) <= _NEAR_DAYS for each in others)
    return is_near and _spurt_days([moved, *others]) <= _USUAL_SPURT_DAYS
