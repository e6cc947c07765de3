"""The list of exams, the most doubtful first."""

import os
import time
from dataclasses import dataclass

from fetometry.exams.assessing import assess_each
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam
from fetometry.exams.fetuses import above_fetus, by_fetus
from fetometry.exams.grouping import ExamKey
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.vocabulary import ChartName, Status
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review.worklist import UNREAD, Worklist
from fetometry.sources.records import folder_of

MAX_EXAM_SCANS = 500
_UPDATE_EVERY_S = 0.3


def needs_a_person(result: Result) -> bool:
    return result.plane in STRUCTURES and result.review is None and result.status != Status.ERROR


def names_of(key: ExamKey, results: list[Result]) -> tuple[str, str]:
    """What the page calls an exam, and what tells it from others of that name."""
    header = next(filter(None, (result.origin.header for result in results)), None)
    part = f", part {key.part}" * bool(key.part)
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
    rank: tuple[float, int]


def _concern(exams: list[Exam], results: list[Result]) -> tuple[float, str]:
    if any(exam.conflicts for exam in exams):
        return -3, "conflict"
    if any(exam.unconfirmed for exam in exams):
        return -2, "unusual"
    if any(exam.refused_views for exam in exams):
        return -1, "refused view"
    if any(view.result.doubtful and not view.left_out for exam in exams for view in exam.views):
        return -0.5, "doubtful"
    return min((r.confidence for r in results if r.confidence is not None), default=2), ""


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
            keys, worklist.changed_keys = list(worklist.changed_keys), set()
            members = [worklist.members(key) for key in keys]
            results = [[result for item in items for result in item.results] for items in members]
            cases = [
                [Evidence(results=tuple(some)) for some in by_fetus(each).values()]
                if 0 < len(each) <= MAX_EXAM_SCANS
                else []
                for each in results
            ]
            exams = iter(
                assess_each([case for some in cases for case in some], ChartName.INTERGROWTH)
            )
            for key, items, its_results, its_cases in zip(
                keys, members, results, cases, strict=True
            ):
                before, self.keys[key.id] = self._listed.pop(key.id, None), key
                doubt, concern = _concern([next(exams) for _ in its_cases], its_results)
                if items:
                    # Decisions move nothing, so that the list stays as the reader knows it.
                    is_placed = before and self._sizes[key.id] >= len(items)
                    rank = before.rank if before and is_placed else (doubt, items[0].number)
                    left = sum(map(needs_a_person, its_results))
                    self._sizes[key.id] = len(items)
                    self._listed[key.id] = Listed(
                        key.id, *names_of(key, its_results), concern, left, rank
                    )
                self._in_order = None
            self._updated_at = time.monotonic()

    def in_order(self) -> list[Listed]:
        with self._worklist.lock:
            if self._in_order is None:
                self._in_order = sorted(self._listed.values(), key=lambda listed: listed.rank)
            return self._in_order

    def search(self, words: str, only_left: bool) -> list[Listed]:
        wanted = words.casefold().replace("^", " ").split()
        found = [listed for listed in self.in_order() if listed.left or not only_left]
        return (
            [e for e in found if all(w in f"{e.name} {e.detail} {e.id}".casefold() for w in wanted)]
            if wanted
            else found
        )

    def neighbour(self, exam_id: str, step: int, among: list[Listed]) -> Listed | None:
        """The next or the previous, even if this one is no longer among them."""
        if (own := self._listed.get(exam_id)) is None:
            return next(iter(among), None)
        if step > 0:
            return next((listed for listed in among if listed.rank > own.rank), None)
        return next((listed for listed in reversed(among) if listed.rank < own.rank), None)
