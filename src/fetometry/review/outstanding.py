"""What is left to do in an exam. It is done once it has its answer, or none can be had."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from fetometry.decisions.decision import ExamReview
from fetometry.exams.exam import Exam
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.vocabulary import Status
from fetometry.results import Result
from fetometry.review.worklist import Item
from fetometry.scans.header import hashed
from fetometry.sources.records import as_shown


class Lack(StrEnum):
    """Why an exam has no answer, in the list's words."""

    CONFLICT = "conflict"
    UNCONFIRMED = "unconfirmed"
    NO_SCALE = "no scale"
    UNREAD_FILES = "unread files"
    NO_WEIGHT = "no weight"


ADVICE = {
    Lack.CONFLICT: "A conflict withholds values. Its cause and its remedy stand below, in red.",
    Lack.UNCONFIRMED: "A value is unconfirmed. Confirm, correct or reject its view, or type it.",
    Lack.NO_SCALE: "Some scans have no scale. Use Set scale on each, or type their values.",
    Lack.UNREAD_FILES: "Some files could not be read, and each says why. Have them read again, "
    "export them anew, or type their values.",
    Lack.NO_WEIGHT: "A fetus has no weight and no CRL. Look through all the scans for its missing "
    "views, or type their values.",
}


@dataclass(frozen=True, slots=True)
class Outstanding:
    views: int
    """Findings that nobody has decided on yet."""
    lack: Lack | None
    is_closed: bool
    """Whether somebody has said that no answer can be had."""

    @property
    def is_done(self) -> bool:
        return self.is_closed or not (self.views or self.lack)

    @property
    def text(self) -> str:
        if self.is_closed:
            return "closed"
        if self.views:
            return f"{self.views} left"
        return self.lack or "done"


def needs_a_person(result: Result) -> bool:
    return result.plane in STRUCTURES and result.review is None and result.status != Status.ERROR


def digest_of(items: Sequence[Item]) -> str:
    """A file that is added or mended opens a closed exam again."""
    return hashed(*sorted(item.content or item.source for item in items))


def _has_answer(exams: Sequence[Exam]) -> bool:
    """Every fetus has a weight, or the CRL of a dating scan."""
    fetuses = [exam for exam in exams if exam.fetus] or exams
    return bool(fetuses) and all(exam.weight or exam.is_dating_scan for exam in fetuses)


def _is_in_pixels(result: Result) -> bool:
    return bool(as_shown(result).measurements or result.drawn) and not result.mm_per_pixel


def _lack(exams: Sequence[Exam], results: Sequence[Result]) -> Lack | None:
    if any(exam.withheld for exam in exams):
        return Lack.CONFLICT
    if any(exam.unconfirmed for exam in exams):
        return Lack.UNCONFIRMED
    if _has_answer(exams):
        return None
    if any(map(_is_in_pixels, results)):
        return Lack.NO_SCALE
    if any(result.status == Status.ERROR for result in results):
        return Lack.UNREAD_FILES
    return Lack.NO_WEIGHT


def outstanding_in(
    items: Sequence[Item], exams: Sequence[Exam], saved: ExamReview | None
) -> Outstanding:
    results = [result for item in items for result in item.results]
    closed_files = saved.closed_files if saved else None
    is_closed = closed_files is not None and closed_files == digest_of(items)
    return Outstanding(sum(map(needs_a_person, results)), _lack(exams, results), is_closed)
