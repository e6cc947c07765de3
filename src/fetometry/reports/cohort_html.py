"""A cohort as pages: one for each pregnancy, and an index with an overview of them all."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist, fmean, stdev

from fetometry.exams.cohort.cohort import Cohort
from fetometry.exams.cohort.entries import Entry
from fetometry.exams.cohort.exclusions import exclusion
from fetometry.exams.exam import Exam, Growth
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import due_date, weeks_and_days
from fetometry.reports.cohort_flow import flow_steps, methods
from fetometry.reports.cohort_table import name_of, report_name
from fetometry.reports.exam_text import TITLES
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.html import templates
from fetometry.reports.scatter import Scatter, scatter

INDEX = "index.html"
_SHOWN = ("EFW", "HC", "AC", "FL")
_Z_RANGE, _FAR_OUT_Z = (-6, 6), 4


def z_equivalent(growth: Growth) -> float:
    """WHO has no z-scores, so its centiles stand in. What is beyond them goes off the plot."""
    if growth.z_score is not None:
        return growth.z_score
    if growth.centile:
        return NormalDist().inv_cdf(growth.centile / 100)
    return -9 if growth.beyond == "below" else 9


def _exams(entries: Sequence[Entry]) -> list[Exam]:
    return [entry.exam for entry in entries if entry.exam]


def _overview(exams: Sequence[Exam]) -> Iterator[Scatter]:
    for name in _SHOWN:
        points = [
            (e.dating.age_days / 7, z_equivalent(e.growth[name]))
            for e in exams
            if e.dating and name in e.growth
        ]
        if within := [z for _, z in points if abs(z) <= _Z_RANGE[1]] or (points and [0.0]):
            summary = (
                f": mean {fmean(within):+.2f}, SD {stdev(within):.2f}" if len(within) > 2 else ""
            )
            yield scatter(
                f"{TITLES[name]}, z{summary}", "Weeks", points, _Z_RANGE, (0, -1.88, 1.88)
            )


def _index_row(entries: Sequence[Entry]) -> dict[str, object]:
    pregnancy, exams = entries[0].pregnancy, _exams(entries)
    assert pregnancy
    last = {exam.fetus: exam.growth["EFW"].centile_text for exam in exams if "EFW" in exam.growth}
    flags = {f"{flag.measure} {flag.code}": None for exam in exams for flag in exam.flags}
    z_scores = (growth.z_score for exam in exams for growth in exam.growth.values())
    return {
        "name": name_of(pregnancy),
        "file": report_name(pregnancy),
        "visits": len({exam.scan_date for exam in exams}),
        "dated_by": pregnancy.start.source if pregnancy.start else "",
        "centiles": ", ".join(f"{fetus}: " * bool(fetus) + text for fetus, text in last.items()),
        "flags": ", ".join(flags),
        "is_far_out": any(abs(z_score or 0) > _FAR_OUT_Z for z_score in z_scores),
        "excluded": ", ".join({why[0]: None for why in map(exclusion, entries) if why}),
    }


def index_page(cohort: Cohort) -> str:
    rows = sorted(
        map(_index_row, cohort.pregnancies), key=lambda r: (not r["is_far_out"], not r["flags"])
    )
    return (
        templates()
        .get_template("cohort.html")
        .render(
            overview=list(_overview(_exams(cohort.entries))),
            chart=CHARTS[cohort.study.chart].title,
            rows=rows,
            steps=flow_steps(cohort),
            methods=methods(cohort),
        )
    )


def pregnancy_page(entries: Sequence[Entry], its_methods: list[str]) -> str:
    pregnancy, exams = entries[0].pregnancy, _exams(entries)
    assert pregnancy
    return (
        templates()
        .get_template("pregnancy.html")
        .render(
            name=name_of(pregnancy),
            pregnancy=pregnancy,
            due=due_date(pregnancy.start.day if pregnancy.start else None, 0),
            visits=[(entry.exam, exclusion(entry)) for entry in entries],
            names=_SHOWN,
            weeks_and_days=weeks_and_days,
            chart=CHARTS[exams[0].chart].title,
            plots=growth_plots(exams, _SHOWN),
            methods=its_methods,
        )
    )
