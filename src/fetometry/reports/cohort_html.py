"""A cohort as pages: one for each pregnancy, and an index with an overview of them all."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.exclusions import shortfall
from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.dating_notices import ALL_FAR_OUT
from fetometry.exams.exam import Exam, Flag
from fetometry.exams.flagging import DOPPLER_TAILS
from fetometry.model.notices import Notice, Reader
from fetometry.reports.cohort_flow import flow_steps, methods
from fetometry.reports.cohort_table import report_name
from fetometry.reports.contents import Contents
from fetometry.reports.exam_text import TITLES, day_text
from fetometry.reports.growth_plots import last_scan_date
from fetometry.reports.html import templates
from fetometry.reports.pregnancy_contents import (
    earlier_visits,
    last_visit,
    pregnancy_contents,
    visit_name,
)
from fetometry.reports.restriction_text import VERDICTS, is_restricted
from fetometry.reports.result_tables import main_value
from fetometry.reports.scatter import Scatter, scatter
from fetometry.reports.z_plots import Z_LEVELS, z_equivalent, z_points

_SHOWN = ("EFW", "HC", "AC", "FL")
_Z_LIMIT = 6
_FAR_OUT_Z = 4
_LEAST_FOR_A_SUMMARY = 3


@dataclass(frozen=True, slots=True)
class IndexRow:
    name: str
    file: str
    visits: int
    dated_by: str
    centiles: list[tuple[str, str]]
    """For each fetus: the last visit's, and an earlier one with its date if that has none."""
    restriction: str
    flags: str
    """Of the last visit."""
    earlier_flags: str
    possible_flags: str
    is_far_out: bool
    lacks_flow: bool
    lowest_z: float
    excluded: str
    exam_id: str
    """Of its last exam that has scans."""

    @property
    def place(self) -> tuple[object, ...]:
        """A key that sorts the most worrying pregnancies first."""
        return (
            not self.lacks_flow,
            not self.is_far_out,
            not self.restriction,
            not self.flags,
            not self.earlier_flags,
            not self.possible_flags,
            self.lowest_z,
        )


def _overview(exams: Sequence[Exam]) -> Iterator[Scatter]:
    for name in _SHOWN:
        points = z_points(exams, name)
        within = [z for _, z in points if abs(z) <= _Z_LIMIT]
        title = f"{TITLES[name]}, z"
        if len(within) >= _LEAST_FOR_A_SUMMARY:
            title += f": mean {fmean(within):+.2f}, SD {stdev(within):.2f}"
        if points:
            yield scatter(title, "Weeks", points, (-_Z_LIMIT, _Z_LIMIT), Z_LEVELS)


def _last_centiles(entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """A figure from another visit carries its date, and never stands in."""
    exams = [entry.exam for entry in entries]
    last_day = last_scan_date(exams)
    fetuses: list[str | None] = [None]
    if entries[0].pregnancy.is_multiple:
        fetuses = [*sorted({exam.fetus for exam in exams if exam.fetus})] or fetuses
    for fetus in fetuses:
        who = f"{fetus}: " if fetus else ""
        weighed = [exam for exam in exams if "EFW" in exam.growth and fetus in (None, exam.fetus)]
        if not weighed:
            yield f"{who}none", ""
            continue
        latest = weighed[-1]
        centile = latest.growth["EFW"].centile_text
        is_of_last_visit = latest.scan_date == last_day if last_day else latest is exams[-1]
        if is_of_last_visit:
            yield who + centile, ""
        else:
            when = f"on {day_text(latest.scan_date)}" if latest.scan_date else "at another visit"
            yield f"{who}none", f"{centile} {when}"


def _listed(flags: Iterable[Flag]) -> str:
    return _as_words(f"{flag.measure} {flag.code}" for flag in flags)


def _as_words(codes: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(re.sub("[_-]", " ", code) for code in codes))


def _is_far_out(exam: Exam) -> bool:
    """WHO has no z-scores, and there only the exam's own check of its dates tells."""
    sizes = (growth for name, growth in exam.growth.items() if name not in DOPPLER_TAILS)
    has_far_z = any(abs(growth.z_score or 0) > _FAR_OUT_Z for growth in sizes)
    return has_far_z or any(notice.kind is ALL_FAR_OUT for notice in exam.notices)


def _has_scans(exam: Exam) -> bool:
    """Files that could not be read make no exam in review."""
    return any(result.was_examined for result in exam.results)


def _latest_restriction(exams: Sequence[Exam]) -> str:
    """With its date, unless the last visit shows one too."""
    restricted = [exam for exam in exams if is_restricted(exam)]
    if not restricted:
        return ""
    latest = restricted[-1]
    verdict = VERDICTS[latest.restriction.verdict]
    if any(map(is_restricted, last_visit(exams))):
        return verdict
    return f"{verdict} on {day_text(latest.scan_date)}"


def _index_row(entries: Sequence[Entry]) -> IndexRow:
    pregnancy = entries[0].pregnancy
    exams = [entry.exam for entry in entries]
    last = last_visit(exams)
    earlier = earlier_visits(exams)
    last_flags = [flag for exam in last for flag in exam.flags]
    weights = (z_equivalent(exam.growth["EFW"]) for exam in last if "EFW" in exam.growth)
    return IndexRow(
        name=pregnancy.name,
        file=report_name(pregnancy),
        visits=len({exam.scan_date for exam in exams}),
        dated_by=pregnancy.dates.winner.label if pregnancy.dates.winner else "",
        centiles=list(_last_centiles(entries)),
        restriction=_latest_restriction(exams),
        flags=_listed(last_flags),
        earlier_flags=_listed(flag for exam in earlier for flag in exam.flags),
        possible_flags=_listed(flag for exam in exams for flag in exam.possible_flags),
        is_far_out=any(map(_is_far_out, exams)),
        lacks_flow=any(flag.measure == "UA_EDF" for flag in last_flags),
        lowest_z=min(weights, default=0),
        excluded=_as_words(why.code for why in map(shortfall, entries) if why),
        exam_id=next((exam.id for exam in reversed(exams) if _has_scans(exam)), ""),
    )


def index_page(
    cohort: Cohort, review_link: str = "", names_by_exam_id: Mapping[str, str] | None = None
) -> str:
    page = templates().get_template("cohort.html")
    return page.render(
        overview=list(_overview([entry.exam for entry in cohort.entries])),
        chart=cohort.study.growth_chart.title,
        rows=sorted(map(_index_row, cohort.pregnancies), key=lambda row: row.place),
        review_link=review_link,
        names=names_by_exam_id or {},
        steps=flow_steps(cohort),
        account=_worded(cohort.account),
        methods=methods(cohort),
    )


def _worded(notices: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(notice.text(Reader.REPORT) for notice in notices))


def _visit_note(entry: Entry) -> str:
    exam = entry.exam
    why = shortfall(entry)
    excluded = why.text(Reader.REPORT) if why else ""
    notices = _worded((*(conflict.notice for conflict in exam.conflicts), *exam.notices))
    of_pregnancy = set(_worded(entry.pregnancy.notices))
    texts = [f"No weight centile ({why.code}): {excluded}"] if why else []
    texts += [text for text in notices if text not in of_pregnancy and text != excluded]
    for view in exam.views:
        if view.growth:
            value = main_value(view.result)
            texts.append(f"Not used: {value} (centile {view.growth.centile_text}).")
    return f"{visit_name(exam)}: {' '.join(texts)}" if texts else ""


def contents_of(entries: Sequence[Entry], its_methods: Sequence[str]) -> Contents:
    pregnancy = entries[0].pregnancy
    return pregnancy_contents(
        pregnancy.name,
        [entry.exam for entry in entries],
        its_methods,
        remarks=_worded(pregnancy.notices),
        visit_notes=list(filter(None, map(_visit_note, entries))),
    )
