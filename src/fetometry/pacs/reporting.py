"""Reporting each study once it is quiet and measured."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import Reason, Status
from fetometry.pacs.assessing import StudyExam, exams_of
from fetometry.pacs.logs import cause_of, log
from fetometry.pacs.measuring import Backlog
from fetometry.pacs.pauses import pause_after_s
from fetometry.pacs.setup import NodeSetup
from fetometry.pacs.spool.expired import is_misfiled
from fetometry.pacs.spool.inbox import HeldObject, QuietStudy, StudyOutcome
from fetometry.pacs.spool.reports import NewReport
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.spool.troubles import Trouble
from fetometry.pacs.versions import new_reports
from fetometry.results import Result
from fetometry.services.options import Options

_TRIES_WITH_PICTURE = 5
"""On a full disk the SR then goes alone, after about 7 seconds. It is a hundredth of the size."""
_OUR_FAULTS = (Reason.CRASHED, Reason.TIMED_OUT, Reason.INTERNAL_ERROR, Reason.MISSING)
_CANNOT_WITHDRAW = (
    "Some of its images have come again under another patient or study, after its files were "
    "deleted. Send all of them, or delete its report from the archive and use --give-up."
)
_IS_SPLIT = "Its images differ in patient ID, name or day, so each part is assessed on its own."


class _Postponement(NamedTuple):
    failures: int = 0
    until: float = 0.0


def _log_unread(study: str, results: Sequence[Result]) -> None:
    unread = Counter(result.reason for result in results if result.status == Status.ERROR)
    for reason, count in unread.items():
        log.warning("Study %s: %d of its files could not be read (%s).", study, count, reason)


def _has_failed(results: Sequence[Result], exams: Sequence[StudyExam]) -> bool:
    """Whether a study that gives nothing might have given something."""
    if any(exam.has_findings for exam in exams):
        return False
    has_unread = any(result.status == Status.ERROR for result in results)
    has_examined = any(result.was_examined for result in results)
    is_our_fault = any(result.reason in _OUR_FAULTS for result in results)
    return is_our_fault or (has_unread and not has_examined)


def _log_outcome(
    study: str, results: Sequence[Result], reports: Sequence[NewReport], has_history: bool
) -> None:
    withdrawals = sum(report.facts.is_withdrawal for report in reports)
    if withdrawals:
        log.warning("Study %s: a report is withdrawn, since its images have moved.", study)
    if len(reports) > withdrawals:
        what = "reported again" if has_history else "reported"
        views = sum(bool(result.measurements) for result in results)
        log.info("Study %s: %s. Views measured: %d.", study, what, views)
    if reports:
        return
    if has_history:
        log.info("Study %s: the answer has not changed. Nothing is sent.", study)
    else:
        log.info("Study %s: nothing to measure. Nothing is sent.", study)


class Reporter:
    def __init__(
        self,
        setup: NodeSetup,
        options: Options,
        spool: Spool,
        backlog: Backlog,
        on_report: Callable[[], None],
    ) -> None:
        self._setup = setup
        self._spool = spool
        self._backlog = backlog
        self._options = options
        self._on_report = on_report
        self._postponed: dict[str, _Postponement] = {}

    def report_next(self) -> bool:
        """False if no study is ready."""
        for quiet in self._spool.inbox.quiet_studies(self._setup.quiet_s):
            postponement = self._postponed.get(quiet.study, _Postponement())
            if self._backlog.is_measuring(quiet.study) or time.monotonic() < postponement.until:
                continue
            try:
                self._report_or_fail(quiet, postponement.failures < _TRIES_WITH_PICTURE)
            except (OSError, sqlite3.Error) as error:
                self._postpone(quiet.study, postponement.failures + 1, error)
            else:
                self._postponed.pop(quiet.study, None)
            return True
        return False

    def _postpone(self, study: str, failures: int, error: Exception) -> None:
        until = time.monotonic() + pause_after_s(failures)
        self._postponed[study] = _Postponement(failures, until)
        cause = f"Its report cannot be stored ({cause_of(error)}). It will be tried again."
        self._spool.troubles.note(Trouble.REPORT_FAILED, cause, study)

    def _fail(self, quiet: QuietStudy, why: str) -> None:
        """Trying again would end the same way, so that waits for a new object or a restart."""
        cause = f"No report could be made. {why}"
        self._spool.troubles.note(Trouble.REPORT_FAILED, cause, quiet.study)
        self._spool.outbox.conclude(quiet, StudyOutcome.FAILED)

    def _report_or_fail(self, quiet: QuietStudy, has_room_for_picture: bool) -> None:
        try:
            objects = self._spool.inbox.objects_of(quiet.study)
            results = self._backlog.results_of(objects)
            if results is not None and not self._restore_damaged(quiet, results):
                self._report(quiet, objects, results, has_room_for_picture)
        except (OSError, sqlite3.Error):
            raise
        except UsageError:
            self._fail(quiet, "An image lacks a UID that an SR must cite.")
        except Exception as error:
            self._fail(quiet, cause_of(error))

    def _restore_damaged(self, quiet: QuietStudy, results: Sequence[Result]) -> bool:
        """A damaged copy of an object must not cost the value that a whole one gave."""
        unreadable = {result.source for result in results if result.status == Status.ERROR}
        restored = self._spool.inbox.settle_copies(quiet, unreadable)
        if restored:
            log.warning("Study %s: a damaged copy is ignored for the earlier one.", quiet.study)
        return restored > 0

    def _reopen_outdated(self, study: str) -> None:
        """Take up again each expired report whose images this study has corrected."""
        for outdated in self._spool.expired.outdated_by(study):
            if outdated.header is not None:
                self._spool.expired.reopen(outdated, by_study=study)
            elif outdated.study != study:
                self._spool.troubles.note(Trouble.REPORT_STANDS, _CANNOT_WITHDRAW, outdated.study)

    def _note_split(self, study: str, exams: Sequence[StudyExam]) -> None:
        if len(exams) > 1:
            self._spool.troubles.note(Trouble.STUDY_SPLIT, _IS_SPLIT, study)
        else:
            self._spool.troubles.clear(Trouble.STUDY_SPLIT, study)

    def _report(
        self,
        quiet: QuietStudy,
        objects: Sequence[HeldObject],
        results: Sequence[Result],
        has_room_for_picture: bool,
    ) -> None:
        study, outbox = quiet.study, self._spool.outbox
        _log_unread(study, results)
        self._reopen_outdated(study)
        outbox.recall_unoffered(study)
        if self._spool.expired.is_repeat(study):
            outbox.conclude(quiet, StudyOutcome.REPORTED)
            log.info("Study %s: these objects were reported before. Nothing is sent.", study)
            return
        exams = exams_of(results, self._options, self._spool.gaps.of(study))
        if _has_failed(results, exams):
            self._fail(quiet, "Its images could not be read or measured, and the log says why.")
            return
        self._note_split(study, exams)
        if self._setup.with_picture and not has_room_for_picture:
            log.warning("Study %s: there is no room for a picture, so the SR goes alone.", study)
        with_picture = self._setup.with_picture and has_room_for_picture

        history = outbox.history(study)
        with_pdf = self._setup.with_pdf and has_room_for_picture
        held_objects = {held.object for held in objects}
        reports = new_reports(exams, history, held_objects, with_picture, with_pdf)
        if is_misfiled(history, reports):
            self._spool.troubles.note(Trouble.REPORT_STANDS, _CANNOT_WITHDRAW, study)
        outcome = StudyOutcome.REPORTED if reports or history else StudyOutcome.EMPTY
        outbox.conclude(quiet, outcome, reports)
        if (self._setup.with_picture or self._setup.with_pdf) and not has_room_for_picture:
            for report in reports:
                outbox.note_missing_picture(study, report.facts.version)
        _log_outcome(study, results, reports, bool(history))
        self._on_report()
