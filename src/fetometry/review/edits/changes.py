"""What an edit works on, and the three ways in which it ends: changes, a question or a refusal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fetometry.decisions.decision import Decision, ExamReview, Review
from fetometry.exams.grouping import Group
from fetometry.measuring.reviewing import Reviewed, as_decision, screen_of
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Shapes, affine, rounded_shapes, transformed
from fetometry.model.vocabulary import Verdict
from fetometry.review.edits.kinds import PlaceEdit
from fetometry.review.worklist import Item, Worklist
from fetometry.serialising import Record

_MAX_DECISIONS = 64
_FARTHEST_PX = 1e6


class NothingFound(UsageError):
    """The page then offers to draw."""


class Question(Exception):
    """The edit could mean two things. Each answer has the fields with which it is sent again."""

    def __init__(self, text: str, answers: dict[str, Record]) -> None:
        super().__init__(text)
        self.text = text
        self.answers = answers


@dataclass(frozen=True, slots=True)
class Changes:
    reviews: Sequence[tuple[Item, Review]] = ()
    saved: ExamReview | None = None
    """None if what was typed for the exam stays as it is."""


@dataclass(frozen=True, slots=True)
class OpenExam:
    worklist: Worklist
    items: list[Item]
    group: Group

    @property
    def saved(self) -> ExamReview:
        return self.group.saved or ExamReview()


@dataclass(frozen=True, slots=True)
class OpenScan:
    """The file and the finding that the page has open."""

    exam: OpenExam
    item: Item
    finding: Reviewed

    def stored(self, shapes: Shapes) -> Shapes:
        """From the page's square pixels to the stored image's."""
        if any(abs(shape.outline()).max() > _FARTHEST_PX for shape in shapes.values()):
            raise UsageError("That is far outside the image.")
        aspect = self.exam.worklist.scan(self.item).panes[0].aspect
        return rounded_shapes(transformed(shapes, affine(1, 1 / aspect)))

    def screen(self, frame: int, shapes: Shapes, review: Review | None = None) -> Screen:
        """With the file's own review, unless another is given."""
        if frame < 0:
            raise UsageError("There is no such frame.")
        worklist = self.exam.worklist
        review = self.item.review if review is None else review
        return screen_of(worklist.scan(self.item), frame, shapes, review, worklist.settings)

    def finding_at(self, edit: PlaceEdit) -> Reviewed | None:
        for finding in (self.finding, *self.item.findings):
            if (finding.result.frame, finding.result.pane) == (edit.frame, edit.pane):
                return finding
        return None

    def replacing(self, old: Reviewed | None, new: Decision | None) -> Changes:
        """With a finding's decision replaced. Without an old finding, the new one is added."""
        review = self.item.review
        decisions = [each for each in review.decisions if old is None or each != old.decision]
        if len(decisions) >= _MAX_DECISIONS:
            raise UsageError(f"A file can have at most {_MAX_DECISIONS} findings.")
        if new and (new.verdict or new.fetus or new.lengths):
            decisions.append(new)
        return Changes([(self.item, replace(review, decisions=tuple(decisions)))])


def check_pane(screen: Screen, pane: int) -> None:
    if not 0 <= pane < len(screen.panes):
        raise UsageError("There is no such pane.")


def decision_on(finding: Reviewed) -> Decision:
    """One that has no verdict follows the model, so it is taken up afresh."""
    decision, automatic = finding.decision, finding.automatic
    if decision and (decision.verdict or automatic is None):
        return decision
    fresh = as_decision(automatic or finding.result)
    return replace(fresh, fetus=decision.fetus, lengths=decision.lengths) if decision else fresh


def passed(decision: Decision) -> Decision:
    return replace(decision, verdict=Verdict.CORRECTED if decision.is_changed else Verdict.ACCEPTED)


def without_plane(decision: Decision) -> Decision:
    """The scan shows none of the planes. Its fetus and its drawn lengths stay."""
    return replace(
        decision,
        verdict=Verdict.CORRECTED,
        plane=Plane.OTHER,
        shapes={},
        is_changed=True,
        is_redrawn=False,
        is_chosen=False,
        opinion=None,
    )
