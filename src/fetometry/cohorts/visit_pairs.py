"""Whether two visits can be of one pregnancy, by their dates and their sizes.

Days are ordinal numbers here. A "start" is the day from which an age is counted.
"""

from enum import Enum, auto

from msgspec import Struct

from fetometry.cohorts.match import Match

LONGEST_PREGNANCY_DAYS = 315
_FARTHEST_VISITS_DAYS = 200
"""Between visits of which nothing else is known."""
_AGREEING_DAYS, _DIFFERING_DAYS, _SAME_START_DAYS = 7, 14, 70
MAX_REDATING_DAYS = 5 * 7
"""Nobody moves a due date by more. Such a gap is a slip, or another pregnancy."""
FAR_FROM_SIZE_DAYS = 21
"""ACOG's widest allowance between an age by dates and one by size."""
MAX_LAG_DAYS = 8 * 7
"""By which a restricted fetus's size can fall behind between two visits."""
_FIRST_TRIMESTER_DAYS = 14 * 7
_LEAST_SCATTER_DAYS, _SCATTER_SHARE = 14, 0.12
"""Of an age by size: about two SD of the gap between two scans."""
_SPURT_SHARE = 0.1
_TWINS_GAP_DAYS = 28


class VisitTiming(Struct, frozen=True, gc=False):
    """What one visit shows of its pregnancy."""

    match: Match
    day: int | None
    size_days: int | None
    starts: tuple[int, ...]
    """By each of its dates that can be right, the most trusted first."""
    unfitting_starts: tuple[int, ...]
    """By those that cannot go with its day."""
    lmp: int | None
    """If nothing better than an LMP dates it."""
    fetus: str | None

    @property
    def start_by_size(self) -> int | None:
        return self.day - self.size_days if self.day and self.size_days else None

    @property
    def start(self) -> int | None:
        return self.start_by_size or next(iter(self.starts), None)

    @property
    def fits_own_dates(self) -> bool:
        by_size = self.start_by_size
        return bool(by_size and self.starts and abs(by_size - self.starts[0]) <= _DIFFERING_DAYS)


class Linkage(Enum):
    SAME = auto()
    SUCCESSIVE = auto()
    """One pregnancy was over before the next began."""
    CLASHING = auto()
    """They overlap, so they are of two women, or one of them holds a slip."""


def linkage(earlier: VisitTiming, later: VisitTiming, is_sure_id: bool) -> Linkage:
    """Under an ID that is not sure, dates that differ count against a link."""
    if _can_be_one(earlier, later, is_sure_id):
        return Linkage.SAME
    if earlier.day and later.day:
        start = next(iter(later.starts), None) or later.start
        if (start and start > earlier.day) or later.day - earlier.day > _FARTHEST_VISITS_DAYS:
            return Linkage.SUCCESSIVE
    return Linkage.CLASHING


def _can_be_one(earlier: VisitTiming, later: VisitTiming, is_sure_id: bool) -> bool:
    gaps = [abs(one - other) for one in earlier.starts for other in later.starts]
    gap_days = min(gaps, default=None)
    dates_agree = gap_days is not None and gap_days <= _AGREEING_DAYS
    if earlier.start_by_size and later.start_by_size:
        if not _can_have_grown(earlier, later, dates_agree):
            return False
        if gap_days is None or dates_agree:
            return True
        return not _is_each_by_own_dates(earlier, later, gap_days, is_sure_id)
    if dates_agree:
        return True
    if not (earlier.day and later.day) and (gap_days or 0) > MAX_REDATING_DAYS:
        return False
    has_two_lmps = earlier.lmp and later.lmp
    if has_two_lmps and not is_sure_id and (gap_days or 0) > _DIFFERING_DAYS:
        return False
    return _fit_in_one_term(earlier, later)


def _can_have_grown(earlier: VisitTiming, later: VisitTiming, dates_agree: bool) -> bool:
    assert earlier.day and earlier.size_days and later.day and later.size_days
    elapsed_days, grown_days = later.day - earlier.day, later.size_days - earlier.size_days
    scatter_days = max(_LEAST_SCATTER_DAYS, _SCATTER_SHARE * later.size_days)
    if earlier.fetus != later.fetus:
        scatter_days += _TWINS_GAP_DAYS
    is_too_fast = grown_days > elapsed_days * (1 + _SPURT_SHARE) + scatter_days
    has_shrunk = grown_days < -scatter_days
    max_lag_days = _DIFFERING_DAYS if later.size_days <= _FIRST_TRIMESTER_DAYS else MAX_LAG_DAYS
    is_too_slow = elapsed_days - grown_days > max_lag_days and not dates_agree
    is_past_term = earlier.size_days + elapsed_days > LONGEST_PREGNANCY_DAYS + scatter_days
    return not (is_too_fast or has_shrunk or is_too_slow or is_past_term)


def _is_each_by_own_dates(
    earlier: VisitTiming, later: VisitTiming, gap_days: int, is_sure_id: bool
) -> bool:
    """Whether two dates that differ are of two pregnancies, each of which is as large as it should.

    A later date that makes the fetus younger may only be hiding slow growth. So under a sure ID it
    splits nothing, and a due date never does.
    """
    if earlier.day == later.day and earlier.fetus == later.fetus:
        return True
    if gap_days <= _DIFFERING_DAYS or not (earlier.fits_own_dates and later.fits_own_dates):
        return False
    assert earlier.start_by_size and later.start_by_size
    lag_days = later.start_by_size - earlier.start_by_size
    if abs(lag_days) <= _DIFFERING_DAYS:
        return False
    if min(gap_days, abs(lag_days)) > MAX_REDATING_DAYS:
        return True
    has_two_lmps = bool(earlier.lmp and later.lmp)
    if lag_days > 0:
        return has_two_lmps and not is_sure_id
    return has_two_lmps or not is_sure_id


def _fit_in_one_term(earlier: VisitTiming, later: VisitTiming) -> bool:
    starts = [start for start in (earlier.start, later.start) if start]
    days = [day for day in (earlier.day, later.day) if day]
    if not days:
        return not starts or max(starts) - min(starts) <= _SAME_START_DAYS
    if not starts:
        return max(days) - min(days) <= _FARTHEST_VISITS_DAYS
    if max(days) - min(starts) > LONGEST_PREGNANCY_DAYS:
        return False
    are_close = len(starts) > 1 and max(starts) - min(starts) <= _SAME_START_DAYS
    return max(starts) < min(days) or are_close
