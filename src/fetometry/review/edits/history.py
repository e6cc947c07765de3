"""Saving an edit's changes, and undoing them."""

from dataclasses import dataclass

from fetometry.decisions.decision import ExamReview
from fetometry.exams.grouping import ExamKey
from fetometry.model.errors import UsageError
from fetometry.review.edits.applying import is_same_review
from fetometry.review.edits.changes import Changes, OpenExam
from fetometry.review.worklist import Worklist


@dataclass(frozen=True, slots=True)
class _Step:
    key: ExamKey
    """Of the exam in which it was made."""
    done: Changes
    undoing: Changes


class History:
    """Of this run. The page keeps the numbers of its own steps."""

    def __init__(self, worklist: Worklist) -> None:
        self._worklist = worklist
        self._steps: list[_Step] = []

    def _write(self, key: ExamKey, changes: Changes) -> None:
        worklist = self._worklist
        for item, review in changes.reviews:  # What cannot be applied must not be stored.
            worklist.findings_under(item, review)
        saved = changes.saved or worklist.group(key).saved
        worklist.save(changes.reviews)
        # A folder's dates are found by its images, so they are saved anew if those have changed.
        if saved and worklist.members(key):
            worklist.save_exam(key, saved)

    def save(self, exam: OpenExam, changes: Changes) -> int | None:
        """Gives the step's number, or None if nothing changes."""
        if not changes.reviews and changes.saved is None:
            return None
        key, worklist = exam.group.key, self._worklist
        reviews_before = [(item, item.review) for item, _ in changes.reviews]
        undoing = Changes(reviews_before, exam.saved if changes.saved else None)
        parts_before = worklist.parts_beside(key)
        self._write(key, changes)
        for part, new_key in worklist.parts_beside(key).items():
            if part and part not in parts_before:  # An earlier part of this number was another's.
                worklist.save_exam(new_key, ExamReview())
        self._steps.append(_Step(key, changes, undoing))
        return len(self._steps) - 1

    def _is_as_left(self, step: _Step) -> bool:
        done = step.done
        self._worklist.refresh(item for item, _ in done.reviews)
        if not all(is_same_review(item.review, review) for item, review in done.reviews):
            return False
        return done.saved in (None, self._worklist.group(step.key).saved or ExamReview())

    def undo(self, number: int) -> ExamKey:
        """Only while all is as that step left it, so that no other tab's work is undone."""
        if not 0 <= number < len(self._steps):
            raise UsageError("There is no such step to undo.")
        step = self._steps[number]
        if not self._is_as_left(step):
            raise UsageError("That has been changed again since, so it cannot be undone.")
        self._write(step.key, step.undoing)
        return step.key
