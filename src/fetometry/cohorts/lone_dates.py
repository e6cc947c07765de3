"""A date that only one visit gives, under an ID that is given to many.

Where women are followed through pregnancy, each one's LMP or due date comes again at her other
visits. One that does not may be mistyped, or a due date that was moved late and hides slow growth.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fetometry.cohorts.match import Match
from fetometry.cohorts.visit_pairs import FAR_FROM_SIZE_DAYS, MAX_LAG_DAYS, VisitTiming
from fetometry.exams.dating import LATEST_DATING_BY_SIZE_DAYS, allowed_gap_days

_LEAST_VISITS, _LEAST_SHARE_REPEATED = 10, 0.8
"""With fewer, or with more dates that are given once, one such date is nothing unusual."""
_LARGEST_SPURT_DAYS = 14
_MOST_RELATIVES = 3

RowsByDay = dict[int | None, list[VisitTiming]]


def relatives_of_lone_dates(timings: Sequence[VisitTiming]) -> dict[int, list[Match]]:
    """By the number of each visit whose date is lone: those of other dates that it may go with."""
    dated = [timing for timing in timings if timing.day and timing.starts]
    by_start: dict[int, RowsByDay] = defaultdict(lambda: defaultdict(list))
    for timing in timings:
        for start in timing.starts:
            by_start[start][timing.day].append(timing)
    lone = [timing for timing in dated if len(by_start[timing.starts[0]]) == 1]
    repeated_count = len(dated) - len(lone)
    if len(dated) < _LEAST_VISITS or repeated_count < _LEAST_SHARE_REPEATED * len(dated):
        return {}
    in_doubt = (timing for timing in lone if not _is_borne_out_early(timing))
    return {timing.match.number: _relatives(timing, by_start) for timing in in_doubt}


def _is_borne_out_early(timing: VisitTiming) -> bool:
    if timing.size_days is None or timing.day is None:
        return False
    age_days = timing.day - timing.starts[0]
    is_early = age_days < LATEST_DATING_BY_SIZE_DAYS
    return is_early and abs(timing.size_days - age_days) <= allowed_gap_days(age_days)


def _relatives(lone: VisitTiming, by_start: Mapping[int, RowsByDay]) -> list[Match]:
    """The nearest visit of each date that its size could have, the best fitting first."""
    by_size, day = lone.start_by_size, lone.day
    if by_size is None or day is None:
        return []
    misfits: list[tuple[int, int, Match]] = []
    for start in range(by_size - MAX_LAG_DAYS, by_size + FAR_FROM_SIZE_DAYS + 1):
        visits = by_start.get(start, {})
        if not visits or day in visits:
            continue
        rows = visits[min(visits, key=lambda other_day: abs((other_day or 0) - day))]
        nearest = next((row for row in rows if row.fetus == lone.fetus), rows[0])
        lag_days = by_size - (nearest.start or start)
        if (nearest.day or 0) > day:
            lag_days = -lag_days
        if -_LARGEST_SPURT_DAYS <= lag_days <= MAX_LAG_DAYS:
            misfits.append((abs(lag_days), start, nearest.match))
    return [match for _, _, match in sorted(misfits)[:_MOST_RELATIVES]]
