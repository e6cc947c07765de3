"""A date whose day and month are swapped, as only its patient's other rows can show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.values import swapped
from fetometry.sources.sheets.visit import BAD_CELL, StatedDate, Visit

Stated = list[tuple[Visit, StatedDate]]
ARE_SWAPPED = "Are the day and the month swapped?"


def _whose(visit: Visit) -> tuple[str, str] | None:
    if visit.pregnancy or visit.patient_id:
        return visit.pregnancy, visit.patient_id.casefold()
    return None


def without_swapped(column: Column, pairs: Stated) -> Stated:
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
            said = replace(said, is_open=True)
        checked.append((visit, said))
    return checked


def open_swapped_scan_dates(column: Column, visits: Sequence[Visit]) -> None:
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
            if other and other != day and is_alone and other - age in days_by_start:
                why = f"The ages at other visits fit {other}, and not {day}. {ARE_SWAPPED}"
                notice = BAD_CELL(place=visit.place, heading=column.heading, why=why)
                visit.add_unread(Role.SCAN_DATE, notice)
                visit.scan_date, visit.open_scan_dates = None, (day, other)
