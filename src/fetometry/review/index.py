"""The list of exams, the most doubtful first."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from fetometry.decisions.decision import ExamReview
from fetometry.exams.exam import Exam
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.grouping import ExamKey, Group
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review.assessor import Assessor
from fetometry.review.outstanding import Outstanding, outstanding_in
from fetometry.review.searching import searchable, words_in
from fetometry.review.worklist import UNREAD, Worklist
from fetometry.sources.records import folder_of

_UPDATE_EVERY_S = 0.3
_ABOVE_ANY_CONFIDENCE = 2


def names_of(
    key: ExamKey, results: list[Result], saved: ExamReview | None = None
) -> tuple[str, str]:
    """What the page calls an exam, and what tells it from others of that name."""
    header = next(filter(None, (result.origin.header for result in results)), None)
    elements = header.elements if header and key != UNREAD else {}
    name = " ".join(elements.get("PatientName", "").replace("^", " ").split())
    patient_id = elements.get("PatientID", "")
    if not results or key == UNREAD:
        return printable(key.name), ""
    above, folder = os.path.split(above_fetus(folder_of(results[0])))
    day = str((saved and saved.scan_date) or key.scan_date or "")
    if key.part:
        title = name or patient_id or "No name"
        details = [name and patient_id, day, f"part {key.part} of {folder}"]
    elif header:
        title, details = name or patient_id or folder, [name and patient_id, day, folder]
    else:
        title, details = folder, [day, os.path.basename(above)]
    return printable(title), printable(" · ".join(filter(None, details)))


class Urgency(IntEnum):
    """What an exam needs a person for, the most urgent first."""

    CONFLICT = auto()
    UNUSUAL = auto()
    CANDIDATE = auto()
    FLAGGED = auto()
    REFUSED_VIEW = auto()
    DOUBTFUL = auto()
    NONE = auto()


def _urgency(exams: Sequence[Exam]) -> Urgency:
    used = [view.result for exam in exams for view in exam.views if not view.left_out]
    if any(exam.conflicts for exam in exams):
        return Urgency.CONFLICT
    if any(result.candidate for result in used):
        return Urgency.CANDIDATE
    if any(exam.unconfirmed for exam in exams):
        return Urgency.UNUSUAL
    if any(exam.flags or exam.possible_flags for exam in exams):
        return Urgency.FLAGGED
    if any(exam.refused_views for exam in exams):
        return Urgency.REFUSED_VIEW
    return Urgency.DOUBTFUL if any(result.doubtful for result in used) else Urgency.NONE


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    name: str
    detail: str
    urgency: Urgency
    outstanding: Outstanding
    rank: tuple[Urgency, float, int]
    """Its first urgency, then its least confident view, and then the order of the files."""
    files: int
    searchable: str

    @property
    def concern(self) -> str:
        if self.outstanding.is_done:
            return ""
        if self.urgency == Urgency.NONE:
            return self.outstanding.lack or ""
        return self.urgency.name.lower().replace("_", " ")


class ExamIndex:
    def __init__(self, worklist: Worklist, assessor: Assessor) -> None:
        self._worklist = worklist
        self._assessor = assessor
        self._listed: dict[str, Listed] = {}
        self._in_order: list[Listed] | None = None
        self.keys: dict[str, ExamKey] = {}
        self._updated_at = 0.0

    def update_now_and_then(self) -> None:
        if self._worklist.is_done or time.monotonic() - self._updated_at > _UPDATE_EVERY_S:
            self.update()

    def update(self) -> None:
        """List anew the exams whose files have changed."""
        worklist = self._worklist
        with worklist.lock:
            groups = [worklist.group(key) for key in worklist.changed_keys]
            worklist.changed_keys = set()
            for group, exams in zip(groups, self._assessor.assessed_each(groups), strict=True):
                self.relist(group, exams)
            self._updated_at = time.monotonic()

    def relist(self, group: Group, exams: Sequence[Exam], may_move: bool = False) -> Outstanding:
        """Take up an exam's latest assessment. The caller holds the worklist's lock."""
        key, items = group.key, self._worklist.members(group.key)
        outstanding = outstanding_in(items, exams, group.saved)
        before = self._listed.pop(key.id, None)
        self.keys[key.id] = key
        if not items:
            self._in_order = None
            return outstanding
        urgency = _urgency(exams)
        confidences = [each.confidence for each in group.results if each.confidence is not None]
        rank = (urgency, min(confidences, default=_ABOVE_ANY_CONFIDENCE), items[0].number)
        # Decisions move nothing, so that the list stays as the reader knows it.
        if before and before.files >= len(items) and not may_move:
            rank = before.rank
        name, detail = names_of(key, group.results, group.saved)
        detail = " · ".join(filter(None, [detail, printable(self._assessor.row_of(key))]))
        text = searchable(f"{name} {detail}")
        listed = Listed(key.id, name, detail, urgency, outstanding, rank, len(items), text)
        self._listed[key.id] = listed
        if listed != before:
            self._in_order = None
        return outstanding

    def listed(self, key: ExamKey) -> Listed | None:
        return self._listed.get(key.id)

    def in_order(self) -> list[Listed]:
        with self._worklist.lock:
            if self._in_order is None:
                self._in_order = sorted(self._listed.values(), key=lambda listed: listed.rank)
            return self._in_order

    def search(self, query: str, only_left: bool) -> list[Listed]:
        """By the words that the list shows, or by the whole of the ID that a report gives."""
        found = self.in_order()
        if only_left:
            found = [listed for listed in found if not listed.outstanding.is_done]
        for word in words_in(query):
            found = [listed for listed in found if word in listed.searchable or word == listed.id]
        return found

    def neighbour(self, exam_id: str, step: int, among: list[Listed]) -> Listed | None:
        """The next or the previous, even if this one is no longer among them."""
        own = self._listed.get(exam_id)
        if own is None:
            return next(iter(among), None)
        if step > 0:
            return next((listed for listed in among if listed.rank > own.rank), None)
        return next((listed for listed in reversed(among) if listed.rank < own.rank), None)
