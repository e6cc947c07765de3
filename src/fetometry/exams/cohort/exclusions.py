"""Why a row of a cohort has no weight, or no centile for it."""

from enum import StrEnum

from fetometry.exams.cohort.entries import Entry
from fetometry.exams.exam import Exam
from fetometry.exams.views import UNSCALED
from fetometry.model.vocabulary import Status
from fetometry.obstetrics.charts import CHARTS


class Excluded(StrEnum):
    """The codes are stable, and in the order in which they are tested."""

    BAD_CELL = "bad-cell"
    AMBIGUOUS_MATCH = "ambiguous-match"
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
    UNDATED = "undated"
    DATED_BY_THIS_SCAN = "dated-by-this-scan"
    OUTSIDE_CHART = "outside-chart"
    BEYOND_CHART = "beyond-chart"


def _why_no_weight(exam: Exam) -> tuple[Excluded, str]:
    if conflict := next((c for c in exam.conflicts if {"HC", "AC", "FL"} & set(c.withheld)), None):
        return Excluded(conflict.code), conflict.message
    if not (exam.measurements or any(result.was_examined for result in exam.results)):
        is_unread = any(result.status == Status.ERROR for result in exam.results)
        return (
            (Excluded.UNREADABLE, "Its files cannot be read.")
            if is_unread
            else (Excluded.NO_SCANS, "It has no scans, and no reported lengths.")
        )
    if exam.unconfirmed:
        return (
            Excluded.UNCONFIRMED,
            f"{', '.join(exam.unconfirmed)}: out of proportion, and not reviewed.",
        )
    absent = [m for m in ("HC", "AC", "FL") if m not in exam.measurements]
    if any(v.left_out == UNSCALED() and v.result.measurements.keys() & absent for v in exam.views):
        return Excluded.NO_SCALE, "Its scans have no scale."
    if exam.refused_views:
        return Excluded.REFUSED_VIEWS, f"Refused: {', '.join(exam.refused_views)}."
    if absent:
        return Excluded.MISSING_VIEWS, f"There is no {' or '.join(absent)}."
    return Excluded.OUTSIDE_FORMULA, "The size or the age is outside the weight formula's range."


def exclusion(entry: Entry) -> tuple[Excluded, str] | None:
    match, exam = entry.match, entry.exam
    assert exam
    if (growth := exam.growth.get("EFW")) and growth.centile is not None:
        return None
    if match.visit and match.visit.problem:
        return Excluded.BAD_CELL, match.visit.problem
    if match.ambiguity:
        return Excluded.AMBIGUOUS_MATCH, match.ambiguity
    if not (exam.weight and CHARTS[exam.chart].takes(exam.weight.formula)):
        return _why_no_weight(exam)
    if exam.scan_date is None:
        return Excluded.NO_SCAN_DATE, "The day of the scan is not known."
    if entry.date_problem:
        return Excluded.IMPOSSIBLE_DATES, entry.date_problem
    if exam.dating is None:
        return Excluded.UNDATED, "There is no LMP, due date, CRL or scan before 22 weeks."
    if exam.dating.is_from_this_scan:
        return Excluded.DATED_BY_THIS_SCAN, "The pregnancy is dated by this visit."
    if growth is None:
        return Excluded.OUTSIDE_CHART, "The chart does not cover this age."
    return Excluded.BEYOND_CHART, f"The weight is {growth.beyond} the chart's outermost centile."
