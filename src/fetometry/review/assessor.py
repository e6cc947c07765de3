"""An exam on the page, assessed just as `exam` would, or as `cohort` would if there is a sheet."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.exams.exam import Exam
from fetometry.exams.grouping import ExamKey, Group
from fetometry.model.errors import UsageError
from fetometry.model.notices import NoticeKind
from fetometry.obstetrics.chart_file import Chart
from fetometry.review.worklist import UNREAD, Worklist
from fetometry.services.exam import assess_groups, holds_for_all
from fetometry.services.options import Options
from fetometry.sources.sheets.visit import Visit
from fetometry.sources.typed import Stated

MAX_EXAM_SCANS = 500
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


class Assessor:
    def __init__(
        self, worklist: Worklist, options: Options, stated: Stated, study: Study | None
    ) -> None:
        self._worklist, self.options, self._stated, self._study = worklist, options, stated, study
        self._pregnancies: dict[ExamKey, tuple[Study, set[ExamKey]]] = {}
        self._rows: dict[ExamKey, str] = {}
        self._next_linking_at = 0.0

    def link_now_and_then(self) -> dict[ExamKey, list[Exam]]:
        """Find which rows and exams make up each pregnancy, so that one can be assessed alone.

        Gives each exam as the sheet has it, if they were linked this time.
        """
        started = time.monotonic()
        if self._study is None or not (self._worklist.is_done or started > self._next_linking_at):
            return {}
        results = [result for item in list(self._worklist.items) for result in item.results]
        pregnancies: dict[ExamKey, tuple[Study, set[ExamKey]]] = {}
        cohort = Cohort.of(self._study, results)
        for entries in cohort.pregnancies:
            keys = {group.key for entry in entries for group in entry.match.groups}
            pregnancies |= dict.fromkeys(keys, (cohort.study_of(entries[0].pregnancy), keys))
        self._pregnancies = pregnancies
        self._next_linking_at = started + max(1, _IDLE_SHARE * (time.monotonic() - started))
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

    def _by_sheet(self, group: Group, chart: Chart) -> tuple[list[Exam], list[Exam]] | None:
        if self._study is None or (linked := self._pregnancies.get(group.key)) is None:
            return None
        study, keys = linked
        others = [
            result
            for key in keys - {group.key}
            for item in self._worklist.members(key)
            for result in item.results
        ]
        entries = Cohort.of(replace(study, chart=chart), [*group.results, *others]).entries
        own = [e for e in entries if any(each.key == group.key for each in e.match.groups)]
        if fault := next((entry.match.fault for entry in own if entry.match.fault), None):
            group.notices.append(SHEET_NOT_USED(why=fault))
            return None
        history = sorted(entries, key=lambda entry: str(entry.match.scan_date))
        return [entry.exam for entry in own], [entry.exam for entry in history]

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
        if by_sheet := self._by_sheet(group, chart):
            return by_sheet
        options = replace(self.options, chosen_chart=chart)
        exams = assess_groups([group], self._stated_for(group), options)
        return exams, exams

    def assessed_each(self, groups: Sequence[Group]) -> list[list[Exam]]:
        """For the list. A group that cannot be assessed has no exams."""
        assessed: list[list[Exam]] = []
        for group in groups:
            exams: list[Exam] = []
            with suppress(Exception):  # Its page tells why, and the measuring goes on.
                exams, _ = self.assessed(group, self.options.chart)
            assessed.append(exams)
        return assessed
