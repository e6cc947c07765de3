"""An exam on the page, assessed just as `exam` would, or as `cohort` would if there is a sheet."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.linking import Linking, linked
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.study import Study
from fetometry.exams.exam import Exam
from fetometry.exams.exam_reviews import add_exam_reviews
from fetometry.exams.grouping import ExamKey, Group, grouped
from fetometry.model.errors import UsageError
from fetometry.model.notices import NoticeKind
from fetometry.obstetrics.chart_file import Chart
from fetometry.results import Result
from fetometry.review.worklist import UNREAD, Worklist
from fetometry.services.exam import NOTHING_STATED, assess_visits, holds_for_all
from fetometry.services.gathering import visits_of
from fetometry.services.options import Options
from fetometry.sources.sheets.visit import Visit
from fetometry.sources.typed import Stated

MAX_EXAM_SCANS = 500
_MOST_RELINKED_VISITS = 40
_IDLE_SHARE = 10
"""While measuring goes on, linking visits takes at most a tenth of the time."""

SHEET_NOT_USED = NoticeKind("sheet-not-used", "The sheet is not used here. {why}")
OPTION_NOT_USED = NoticeKind(
    "option-not-used", "The command's date cannot hold for all exams, so it is not used."
)


def _check_is_an_exam(group: Group) -> None:
    if len(group.results) > MAX_EXAM_SCANS:
        raise UsageError(f"Over {MAX_EXAM_SCANS} scans in one folder or study are not one exam.")
    if group.key == UNREAD:
        raise UsageError("These files belong to no exam.")
    if not group.results:
        raise UsageError("All of this exam's scans have moved to other exams.")


def _row_text(visit: Visit) -> str:
    cells = [f"sheet line {visit.line}", visit.patient_id, str(visit.scan_date or "")]
    return ", ".join(filter(None, cells))


def _can_take(group: Group, stated: Stated, options: Options) -> bool:
    """The command's date may be impossible at one of her visits. That visit's page says so."""
    try:
        if stated.has_dating:
            visits_of([group], stated, options)
    except UsageError:
        return False
    return True


class _Related(NamedTuple):
    """The visits that can bear on an exam's dates."""

    keys: set[ExamKey]
    rows: list[Visit]
    as_linked: Pregnancy | None
    """For an ID that is given to many: the exam's pregnancy, as all of those were linked."""


def _related_of(pregnancies: Sequence[Pregnancy], as_linked: Pregnancy | None) -> _Related:
    matches = [match for pregnancy in pregnancies for match in pregnancy.matches]
    keys = {group.key for match in matches for group in match.groups}
    rows = [match.visit for match in matches if match.visit]
    return _Related(keys, sorted(rows, key=lambda row: row.number), as_linked)


def _related_by_exam(pregnancies: Sequence[Pregnancy]) -> dict[ExamKey, _Related]:
    """All of one woman's visits are linked anew each time, since a typed date can change that."""
    by_identity = defaultdict(list)
    for pregnancy in pregnancies:
        by_identity[pregnancy.identity].append(pregnancy)
    every_related = []
    for hers in by_identity.values():
        if sum(len(pregnancy.matches) for pregnancy in hers) <= _MOST_RELINKED_VISITS:
            every_related.append(_related_of(hers, None))
        else:
            every_related += [_related_of([pregnancy], pregnancy) for pregnancy in hers]
    return {key: related for related in every_related for key in related.keys}


class Assessor:
    def __init__(
        self, worklist: Worklist, options: Options, stated: Stated, study: Study | None
    ) -> None:
        self._worklist, self._stated, self._study = worklist, stated, study
        self.options = replace(options, decisions=worklist.store.path)
        self._related: dict[ExamKey, _Related] = {}
        self._rows: dict[ExamKey, str] = {}
        self._linked_study = study
        """With what was found out about its sheet from all the scans."""
        self._next_linking_at = 0.0

    def link_now_and_then(self) -> dict[ExamKey, list[Exam]]:
        """Find the rows and visits that bear on each exam, so that it needs no others.

        Gives each exam as the sheet has it, if there is one and they were linked this time.
        """
        started = time.monotonic()
        if not (self._worklist.is_done or started > self._next_linking_at):
            return {}
        results = [result for item in list(self._worklist.items) for result in item.results]
        exams = {}
        if self._study:
            exams = self._link_by_sheet(self._study, results)
        else:
            self._link_by_headers(results)
        self._next_linking_at = started + max(1, _IDLE_SHARE * (time.monotonic() - started))
        return exams

    def _link_by_headers(self, results: list[Result]) -> None:
        groups, _ = grouped(results)
        add_exam_reviews(groups, self.options.decisions)
        matches = visits_of(groups, NOTHING_STATED, self.options)
        self._related = _related_by_exam(linked(matches, Linking(self.options.crl_formula)))

    def _link_by_sheet(self, study: Study, results: list[Result]) -> dict[ExamKey, list[Exam]]:
        cohort = Cohort.of(study, results)
        self._linked_study = cohort.study
        self._related = _related_by_exam([entries[0].pregnancy for entries in cohort.pregnancies])
        exams, rows = defaultdict(list), {}
        for entry in (entry for entry in cohort.entries if not entry.match.fault):
            for group in entry.match.groups:
                exams[group.key].append(entry.exam)
                if entry.match.visit:
                    rows[group.key] = _row_text(entry.match.visit)
        self._rows = rows
        return exams

    @property
    def has_sheet(self) -> bool:
        return self._study is not None

    def row_of(self, key: ExamKey) -> str:
        """Which row of the sheet an exam has taken, in words. Empty if none."""
        return self._rows.get(key, "")

    def _other_visits(self, key: ExamKey) -> list[Group]:
        keys = self._related[key].keys - {key} if key in self._related else set()
        others = map(self._worklist.group, sorted(keys, key=lambda other: other.unkeyed_id))
        return [group for group in others if group.results]

    def _by_sheet(self, group: Group, chart: Chart) -> tuple[list[Exam], list[Exam]] | None:
        related = self._related.get(group.key)
        if self._linked_study is None or related is None:
            return None
        study = replace(self._linked_study.part(related.rows, related.as_linked), chart=chart)
        others = [result for other in self._other_visits(group.key) for result in other.results]
        entries = Cohort.of(study, [*group.results, *others]).entries
        own = [e for e in entries if any(each.key == group.key for each in e.match.groups)]
        if fault := next((entry.match.fault for entry in own if entry.match.fault), None):
            group.notices.append(SHEET_NOT_USED(why=fault))
            return None
        history = [e for e in entries if any(e.pregnancy is each.pregnancy for each in own)]
        history.sort(key=lambda entry: str(entry.match.scan_date))
        return [entry.exam for entry in own], [entry.exam for entry in history]

    def _by_headers(self, group: Group, chart: Chart) -> tuple[list[Exam], list[Exam]]:
        stated, options = self._stated_for(group), replace(self.options, chosen_chart=chart)
        related = None if self._study else self._related.get(group.key)
        others = self._other_visits(group.key) if related else []
        groups = [group, *(other for other in others if _can_take(other, stated, options))]
        as_linked = related.as_linked if related else None
        exams, pregnancies = assess_visits(groups, stated, options, as_linked)
        own_number = groups.index(group)
        numbers = ([match.number for match in pregnancy.matches] for pregnancy in pregnancies)
        own_pregnancy = next(each for each in numbers if own_number in each)
        history = [exam for number in own_pregnancy for exam in exams[number]]
        return exams[own_number], history

    def _stated_for(self, group: Group) -> Stated:
        stated = self._stated
        if not stated.has_dating or holds_for_all(stated, self._worklist.people()):
            return stated
        if not (group.saved and group.saved.has_dating):
            group.notices.append(OPTION_NOT_USED())
        return Stated(scan_date=stated.scan_date)

    def assessed(self, group: Group, chart: Chart) -> tuple[list[Exam], list[Exam]]:
        """An exam for each fetus, and all of the pregnancy's exams that are known."""
        _check_is_an_exam(group)
        return self._by_sheet(group, chart) or self._by_headers(group, chart)

    def assessed_each(self, groups: Sequence[Group]) -> list[list[Exam]]:
        """For the list. A group that cannot be assessed has no exams."""
        assessed: list[list[Exam]] = []
        for group in groups:
            exams: list[Exam] = []
            with suppress(Exception):  # Its page tells why, and the measuring goes on.
                exams, _ = self.assessed(group, self.options.chart)
            assessed.append(exams)
        return assessed
