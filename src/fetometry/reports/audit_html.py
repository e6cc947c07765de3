"""An audit as one self-contained page."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from heapq import nlargest
from statistics import fmean, stdev

from msgspec.structs import replace

from fetometry.cohorts import audit as rules
from fetometry.cohorts.audit import AUDITED, Audit, Pair, agreement, operator_naming
from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.assessing import assess_each
from fetometry.exams.exam import Exam
from fetometry.model.anatomy import PLANE_OF, Plane
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import Criterion
from fetometry.obstetrics.chart_file import Chart
from fetometry.reports.audit_table import SHOWN_COLUMNS, shown_cells
from fetometry.reports.cohort_flow import measuring_methods
from fetometry.reports.html import picture_base64, templates
from fetometry.reports.scatter import Scatter, padded, scatter
from fetometry.reports.z_plots import Z_LEVELS, z_points
from fetometry.results import Result

_PLACED = ("HC", "AC", "FL")
_PLANES = tuple(PLANE_OF[name] for name in _PLACED)
_WORST_SHOWN = 12
_GAP_RANGE_PERCENT = (-15, 15)
_Z_RANGE = (-4, 4)
_DATE_TICKS_AT = (0.1, 0.5, 0.9)
"""As shares of the axis."""
_MONTHS_PER_QUARTER = 3
_GROSS_Z = 6
_CRITERIA = {
    (Plane.HEAD, Criterion.MAGNIFIED): "Head magnified",
    (Plane.HEAD, Criterion.CAVUM_SEEN): "Cavum seen",
    (Plane.HEAD, Criterion.NO_CEREBELLUM): "No cerebellum",
    (Plane.ABDOMEN, Criterion.MAGNIFIED): "Abdomen magnified",
    (Plane.FEMUR, Criterion.MAGNIFIED): "Femur magnified",
    (Plane.FEMUR, Criterion.LEVEL): "Femur under 45°",
    (Plane.FEMUR, Criterion.CLEAR_ENDS): "Femur's ends clear",
}


def _day(pair: Pair) -> date | None:
    return pair.entry.match.scan_date if pair.entry else None


def _bland_altman_point(pair: Pair) -> tuple[float, float]:
    """A gross error would stretch the axis, so it is placed at the automatic value."""
    mean_mm = (pair.reported_mm + pair.automatic_mm) / 2
    size_mm = pair.automatic_mm if pair.is_gross else mean_mm
    return size_mm, pair.gap_percent


def _agreement_plots(pairs: Sequence[Pair]) -> Iterator[Scatter]:
    for name in AUDITED:
        own = [pair for pair in pairs if pair.measure == name]
        if not own:
            continue
        whole = agreement("", name, own)
        levels = [level for level in (whole.bias, *whole.limits) if level is not None]
        points = [_bland_altman_point(pair) for pair in own]
        title = f"{name}: reported less measured here, %"
        yield scatter(title, "Mean of the two, mm", points, _GAP_RANGE_PERCENT, levels)
        dated = [(day.toordinal(), pair.gap_percent) for pair in own if (day := _day(pair))]
        if dated:
            first, last = padded([day for day, _ in dated])
            days = [round(first + (last - first) * share) for share in _DATE_TICKS_AT]
            ticks = [(day, str(date.fromordinal(day))) for day in days]
            yield scatter(
                f"{name}: the same, over time", "", dated, _GAP_RANGE_PERCENT, levels[:1], ticks
            )


def _mean_and_count(gaps_percent: Sequence[float]) -> str:
    return f"{fmean(gaps_percent):+.1f} ({len(gaps_percent)})" if gaps_percent else ""


def _quarters(pairs: Sequence[Pair]) -> list[tuple[str, list[str]]]:
    gaps: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        day = _day(pair)
        if day and not pair.is_gross:
            quarter = f"{day.year} Q{math.ceil(day.month / _MONTHS_PER_QUARTER)}"
            gaps[quarter][pair.measure].append(pair.gap_percent)
    return [
        (quarter, [_mean_and_count(by_measure[name]) for name in AUDITED])
        for quarter, by_measure in sorted(gaps.items())
    ]


def _reported_exams(entries: Sequence[Entry], chart: Chart) -> list[Exam]:
    cases = [
        replace(entry.evidence, results=(), observations=tuple(entry.reported))
        for entry in entries
        if entry.exam.dating and entry.reported
    ]
    return assess_each(cases, chart)


def _z_summary(exams: Sequence[Exam], name: str) -> str:
    z_scores = [z for _, z in z_points(exams, name) if abs(z) < _GROSS_Z]
    if len(z_scores) <= 1:
        return ""
    return f"{fmean(z_scores):+.2f} ±{stdev(z_scores):.2f} ({len(z_scores):,})"


def _share(verdicts: Sequence[bool]) -> str:
    return f"{fmean(verdicts):.0%} of {len(verdicts):,}" if verdicts else ""


def _state_of(exam: Exam, plane: Plane) -> str:
    if any(PLANE_OF.get(name) == plane for name in exam.measurements):
        return "measured"
    is_left_out = any(view.result.plane == plane for view in exam.views)
    return "refused" if is_left_out or plane in exam.refused_views else "missing"


def _is_complete(exam: Exam) -> bool:
    return all(_state_of(exam, plane) == "measured" for plane in _PLANES)


def _share_meeting(criterion: Criterion, plane: Plane, results: Sequence[Result]) -> str:
    judged = [each for each in results if each.plane == plane and criterion in each.quality]
    return _share([result.quality[criterion] for result in judged])


def _operator(
    name: str, entries: Sequence[Entry], pairs: Sequence[Pair], chart: Chart
) -> dict[str, object]:
    exams = [
        entry.exam for entry in entries if any(result.was_examined for result in entry.exam.results)
    ]
    reported = _reported_exams(entries, chart)
    states = [Counter(_state_of(exam, plane) for exam in exams) for plane in _PLANES]
    results = [view.result for exam in exams for view in exam.views]
    z_plots = (
        scatter(f"Reported {measure}, z", "Weeks", points, _Z_RANGE, Z_LEVELS)
        for measure in _PLACED
        if (points := z_points(reported, measure))
    )
    return {
        "name": name,
        "exams": len(exams),
        "complete": _share([_is_complete(exam) for exam in exams]),
        "absent": [counts[state] for counts in states for state in ("missing", "refused")],
        "quality": [_share_meeting(criterion, plane, results) for plane, criterion in _CRITERIA],
        "z": [[_z_summary(some, measure) for measure in _PLACED] for some in (reported, exams)],
        "plots": [*_agreement_plots(pairs), *z_plots],
        "quarters": _quarters(pairs),
    }


def _is_corrected(pair: Pair) -> bool:
    return bool(pair.entry and pair.entry.exam.measurements[pair.measure].is_corrected)


def _disagreement(pair: Pair) -> dict[str, object]:
    assert pair.entry
    exam, visit = pair.entry.exam, pair.entry.match.visit
    return {
        "pair": pair,
        "exam": exam,
        "is_corrected": _is_corrected(pair),
        "place": visit and visit.place,
        "picture": picture_base64(exam.measurements[pair.measure].results[0], shows_operator=True),
    }


def audit_page(audit: Audit) -> str:
    cohort = audit.cohort
    chart = cohort.study.growth_chart
    operator_of = operator_naming(cohort.entries)
    entries, own_pairs = defaultdict(list), defaultdict(list)
    for entry in cohort.entries:
        entries[operator_of(entry)].append(entry)
    for pair in audit.pairs:
        own_pairs[pair.operator].append(pair)
    is_anybody_named = entries.keys() != {rules.UNKNOWN}
    worst = nlargest(_WORST_SHOWN, audit.pairs, key=lambda pair: abs(pair.gap_percent))
    page = templates().get_template("audit.html")
    return page.render(
        columns=SHOWN_COLUMNS,
        rows=[(row, shown_cells(row)) for row in audit.rows],
        department=_operator("The department", cohort.entries, audit.pairs, chart),
        operators=[
            _operator(name, entries[name], own_pairs[name], chart)
            for name in sorted(entries, key=str.casefold)
            if is_anybody_named
        ],
        disagreements=list(map(_disagreement, worst)),
        corrected=sum(map(_is_corrected, audit.pairs)),
        criteria=_CRITERIA.values(),
        planes=_PLANES,
        placed=_PLACED,
        audited=AUDITED,
        left_out=[notice.text(Reader.REPORT) for notice in audit.notices],
        account=[notice.text(Reader.REPORT) for notice in cohort.account],
        rules=rules,
        methods=measuring_methods(cohort),
    )
