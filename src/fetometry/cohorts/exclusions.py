"""Why a row of a cohort has no weight, or no centile for it."""

from enum import StrEnum

from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.exam import Exam
from fetometry.exams.views import UNSCALED
from fetometry.model.claims import Objection
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.vocabulary import Status
from fetometry.sources.sheets.roles import AGES, DATES, Role
from fetometry.sources.sheets.visit import UNKNOWN_CELL, UNREAD_DATES


class Excluded(StrEnum):
    """The codes are stable."""

    BAD_CELL = "bad-cell"
    AMBIGUOUS_MATCH = "ambiguous-match"
    CONTRADICTS_HEADERS = "contradicts-headers"
    UNREADABLE = "unreadable"
    NO_SCANS = "no-scans"
    UNASSIGNED_SCANS = "unassigned-scans"
    MIXED_FETUSES = "mixed-fetuses"
    REPEATS_DISAGREE = "repeats-disagree"
    WRONG_UNIT = "wrong-unit"
    IMPOSSIBLE_SIZE = "impossible-size"
    UNCONFIRMED = "unconfirmed"
    NO_SCALE = "no-scale"
    REFUSED_VIEWS = "refused-views"
    MISSING_VIEWS = "missing-views"
    OUTSIDE_FORMULA = "outside-formula"
    NO_SCAN_DATE = "no-scan-date"
    IMPOSSIBLE_DATES = "impossible-dates"
    CONFLICTING_DATES = "conflicting-dates"
    UNREAD_COLUMN = "unread-column"
    UNDATED = "undated"
    DATED_BY_THIS_SCAN = "dated-by-this-scan"
    OUTSIDE_CHART = "outside-chart"
    BEYOND_CHART = "beyond-chart"


_CONFLICTS = {code: NoticeKind(code, "{conflict}") for code in Excluded}
UNREADABLE = NoticeKind(Excluded.UNREADABLE, "Its files cannot be read.")
NO_SCANS = NoticeKind(Excluded.NO_SCANS, "It has no scans, and no reported lengths.")
UNCONFIRMED = NoticeKind(Excluded.UNCONFIRMED, "{names}: in doubt, and not reviewed.")
NO_SCALE = NoticeKind(Excluded.NO_SCALE, "Its scans have no scale.")
REFUSED_VIEWS = NoticeKind(Excluded.REFUSED_VIEWS, "Refused: {planes}.")
MISSING_VIEWS = NoticeKind(Excluded.MISSING_VIEWS, "There is no {names}.")
OUTSIDE_FORMULA = NoticeKind(
    Excluded.OUTSIDE_FORMULA, "The size or the age is outside the weight formula's range."
)
NO_SCAN_DATE = NoticeKind(Excluded.NO_SCAN_DATE, "The day of the scan is not known.")
IMPOSSIBLE_DATES = NoticeKind(
    Excluded.IMPOSSIBLE_DATES,
    "By the {label}, the scan is on day {days} of the pregnancy, which cannot be. Check the dates.",
)
CONFLICTING_DATES = NoticeKind(
    Excluded.CONFLICTING_DATES,
    "The pregnancy's dates contradict each other, and nothing shows which is right.",
)
UNREAD_DATE = NoticeKind(Excluded.UNDATED, "A date of this pregnancy could not be used.")
UNDATED = NoticeKind(Excluded.UNDATED, "There is no LMP, due date, CRL or scan before 22 weeks.")
IN_DOUBT = NoticeKind(Excluded.UNDATED, "It has no dates of its own. {doubt}")
DATED_BY_THIS_SCAN = NoticeKind(
    Excluded.DATED_BY_THIS_SCAN, "The pregnancy is dated by this visit."
)
OUTSIDE_CHART = NoticeKind(Excluded.OUTSIDE_CHART, "The chart does not cover this age.")
BEYOND_CHART = NoticeKind(
    Excluded.BEYOND_CHART, "The weight is {side} the chart's outermost centile."
)
_WEIGHED = ("HC", "AC", "FL")
_DATING_CELLS = {*DATES, *AGES, "CRL"} - {Role.SCAN_DATE}
_CONTRADICTIONS = (Objection.CONTRADICTED, Objection.OTHER_CALENDAR, Objection.UNSUPPORTED)


def has_weight_centile(exam: Exam) -> bool:
    growth = exam.growth.get("EFW")
    return growth is not None and growth.centile is not None


def is_dating_visit(entry: Entry) -> bool:
    """Whether it measures the crown-rump length and no abdomen, or its size dates the pregnancy."""
    exam = entry.exam
    return exam.is_dating_scan or (exam.dating is not None and exam.dating.is_from_this_scan)


def exclusion(entry: Entry) -> Notice | None:
    """Its code is one of `Excluded`. A scan of the crown-rump length is not meant to be weighed."""
    exam = entry.exam
    if has_weight_centile(exam):
        return None
    if entry.match.fault:
        return entry.match.fault
    if exam.is_dating_scan:
        return None if exam.dating else _why_no_age(entry)
    if not (exam.weight and exam.growth_chart.takes(exam.weight.formula)):
        return _why_no_weight(entry)
    if exam.dating is None:
        return _why_no_age(entry)
    if exam.dating.is_from_this_scan:
        return DATED_BY_THIS_SCAN()
    growth = exam.growth.get("EFW")
    return BEYOND_CHART(side=growth.beyond) if growth else OUTSIDE_CHART()


def shortfall(entry: Entry) -> Notice | None:
    """As `exclusion`, but a visit whose size dates the pregnancy lacks nothing either."""
    why = exclusion(entry)
    return None if why and why.kind is DATED_BY_THIS_SCAN else why


def _bad_cell(entry: Entry, subjects: set[str]) -> Notice | None:
    unread = entry.match.visit.unread if entry.match.visit else ()
    return next((notice for subject, notice in unread if subject in subjects), None)


def _why_no_weight(entry: Entry) -> Notice:
    exam = entry.exam
    absent = [name for name in _WEIGHED if name not in exam.measurements]
    for conflict in exam.conflicts:
        if not set(conflict.withheld).isdisjoint(absent):
            return _CONFLICTS[Excluded(conflict.code)](conflict=conflict.notice)
    has_scans = any(result.was_examined for result in exam.results)
    bad_cell = _bad_cell(entry, set(absent))
    if bad_cell and bad_cell.kind is not UNKNOWN_CELL and not has_scans:
        return bad_cell
    if not (has_scans or exam.measurements.keys() - {"CRL"}):
        is_unread = any(result.status == Status.ERROR for result in exam.results)
        return UNREADABLE() if is_unread else NO_SCANS()
    if exam.unconfirmed:
        return UNCONFIRMED(names=exam.unconfirmed)
    if _is_unscaled(exam, absent):
        return NO_SCALE()
    if exam.refused_views:
        return REFUSED_VIEWS(planes=exam.refused_views)
    if absent:
        return MISSING_VIEWS(names=" or ".join(absent))
    return OUTSIDE_FORMULA()


def _is_unscaled(exam: Exam, absent: list[str]) -> bool:
    unscaled = (view for view in exam.views if view.left_out and view.left_out.kind is UNSCALED)
    return any(view.result.measurements.keys() & absent for view in unscaled)


def _why_no_age(entry: Entry) -> Notice:
    exam, pregnancy = entry.exam, entry.pregnancy
    if exam.scan_date is None:
        bad_cell = _bad_cell(entry, {Role.SCAN_DATE, *AGES})
        return bad_cell if bad_cell and bad_cell.kind is not UNKNOWN_CELL else NO_SCAN_DATE()
    lost = {each.objection: each.claim for each in reversed(exam.dates.losers)}
    impossible = exam.dates.winner or lost.get(Objection.IMPOSSIBLE)
    if impossible:
        days = impossible.age_on(exam.scan_date if exam.dates.winner else impossible.visit)
        return IMPOSSIBLE_DATES(label=impossible.label, days=days)
    if Objection.UNREADABLE in lost:
        return _unread_date(entry)
    if lost.keys() & _CONTRADICTIONS:
        return CONFLICTING_DATES()
    return IN_DOUBT(doubt=pregnancy.doubt) if pregnancy.doubt else UNDATED()


def _unread_date(entry: Entry) -> Notice:
    """A column comes first, as one option mends it; then this row's cell; then another's."""
    visits = [match.visit for match in (entry.match, *entry.pregnancy.matches) if match.visit]
    unread = [
        notice
        for visit in visits
        for subject, notice in visit.unread
        if subject in _DATING_CELLS and notice.kind is not UNKNOWN_CELL
    ]
    if unread:
        return min(unread, key=lambda notice: notice.kind is not UNREAD_DATES)
    return next(filter(None, (match.fault for match in entry.pregnancy.matches)), UNREAD_DATE())
