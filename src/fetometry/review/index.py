"""The list of exams, the most doubtful first."""

import os
import time
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import islice

from fetometry.exams.assessing import assess_each
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam
from fetometry.exams.fetuses import above_fetus, by_fetus
from fetometry.exams.grouping import ExamKey
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.vocabulary import ChartName, Status
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review.worklist import UNREAD, Item, Worklist
from fetometry.sources.dicom import headers_of, reported_values, reports_several
from fetometry.sources.records import folder_of

MAX_EXAM_SCANS = 500
_UPDATE_EVERY_S = 0.3
_ABOVE_ANY_CONFIDENCE = 2


def _results_of(items: list[Item]) -> list[Result]:
    return [result for item in items for result in item.results]


def needs_a_person(result: Result) -> bool:
    return result.plane in STRUCTURES and result.review is None and result.status != Status.ERROR


def names_of(key: ExamKey, results: list[Result]) -> tuple[str, str]:
    """What the page calls an exam, and what tells it from others of that name."""
    header = next(filter(None, (result.origin.header for result in results)), None)
    part = f", part {key.part}" if key.part else ""
    if header is None or key == UNREAD:
        above, folder = os.path.split(key.name)
        return printable(folder + part), printable(os.path.basename(above))
    name = " ".join(header.elements.get("PatientName", "").replace("^", " ").split())
    patient_id = header.elements.get("PatientID", "")
    folder = os.path.basename(above_fetus(folder_of(results[0])))
    details = filter(None, (name and patient_id, str(key.scan_date or ""), folder))
    return printable((name or patient_id or folder) + part), printable(" · ".join(details))


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    name: str
    detail: str
    concern: str
    left: int
    """Findings that nobody has decided on yet."""
    rank: tuple["Urgency", float, int]
    """Then the least confident view, and then the order of the files."""


class Urgency(IntEnum):
    """What an exam needs a person for, the most urgent first."""

    CONFLICT = auto()
    UNUSUAL = auto()
    CANDIDATE = auto()
    REFUSED_VIEW = auto()
    DOUBTFUL = auto()
    NONE = auto()


def _urgency(exams: list[Exam]) -> Urgency:
    used = [view.result for exam in exams for view in exam.views if not view.left_out]
    if any(exam.conflicts for exam in exams):
        return Urgency.CONFLICT
    if any(result.candidate for result in used):
        return Urgency.CANDIDATE
    if any(exam.unconfirmed for exam in exams):
        return Urgency.UNUSUAL
    if any(exam.refused_views for exam in exams):
        return Urgency.REFUSED_VIEW
    return Urgency.DOUBTFUL if any(result.doubtful for result in used) else Urgency.NONE


def _cases(results: list[Result]) -> list[Evidence]:
    """Without dates, which cost time and change no concern."""
    if not 0 < len(results) <= MAX_EXAM_SCANS:
        return []
    headers = headers_of(results)
    is_multiple = reports_several(headers)
    fetuses = by_fetus(results, is_multiple)
    is_multiple = is_multiple or len(fetuses) > 1
    reported = () if is_multiple else tuple(reported_values(headers))
    return [
        Evidence(results=tuple(some), observations=reported, is_unassigned=is_multiple and not name)
        for name, some in fetuses.items()
    ]


class ExamIndex:
    def __init__(self, worklist: Worklist) -> None:
        self._worklist = worklist
        self._listed: dict[str, Listed] = {}
        self._in_order: list[Listed] | None = None
        self._sizes: dict[str, int] = {}
        self.keys: dict[str, ExamKey] = {}
        self._updated_at = 0.0

    def update_now_and_then(self) -> None:
        if self._worklist.is_done or time.monotonic() - self._updated_at > _UPDATE_EVERY_S:
            self.update()

    def update(self) -> None:
        worklist = self._worklist
        with worklist.lock:
            members = {key: worklist.members(key) for key in worklist.changed_keys}
            worklist.changed_keys = set()
            cases = {key: _cases(_results_of(items)) for key, items in members.items()}
            everyone = [case for some in cases.values() for case in some]
            exams = iter(assess_each(everyone, ChartName.INTERGROWTH))
            for key, items in members.items():
                self._list(key, items, list(islice(exams, len(cases[key]))))
            self._updated_at = time.monotonic()

    def _list(self, key: ExamKey, items: list[Item], exams: list[Exam]) -> None:
        before = self._listed.pop(key.id, None)
        self.keys[key.id] = key
        self._in_order = None
        if not items:
            return
        results, urgency = _results_of(items), _urgency(exams)
        confidences = [result.confidence for result in results if result.confidence is not None]
        rank = (urgency, min(confidences, default=_ABOVE_ANY_CONFIDENCE), items[0].number)
        # Decisions move nothing, so that the list stays as the reader knows it.
        if before and self._sizes[key.id] >= len(items):
            rank = before.rank
        self._sizes[key.id] = len(items)
        name, detail = names_of(key, results)
        concern = "" if urgency == Urgency.NONE else urgency.name.lower().replace("_", " ")
        left = sum(map(needs_a_person, results))
        self._listed[key.id] = Listed(key.id, name, detail, concern, left, rank)

    def in_order(self) -> list[Listed]:
        with self._worklist.lock:
            if self._in_order is None:
                self._in_order = sorted(self._listed.values(), key=lambda listed: listed.rank)
            return self._in_order

    def search(self, words: str, only_left: bool) -> list[Listed]:
        wanted = words.casefold().replace("^", " ").split()
        found = [listed for listed in self.in_order() if listed.left or not only_left]
        for word in wanted:
            found = [e for e in found if word in f"{e.name} {e.detail} {e.id}".casefold()]
        return found

    def neighbour(self, exam_id: str, step: int, among: list[Listed]) -> Listed | None:
        """The next or the previous, even if this one is no longer among them."""
        if (own := self._listed.get(exam_id)) is None:
            return next(iter(among), None)
        if step > 0:
            return next((listed for listed in among if listed.rank > own.rank), None)
        return next((listed for listed in reversed(among) if listed.rank < own.rank), None)
