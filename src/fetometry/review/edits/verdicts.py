"""Accepting, rejecting and choosing a finding, and giving it to a fetus."""

from dataclasses import replace

from fetometry.exams.fetuses import by_fetus
from fetometry.measuring.reviewing import as_decision
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import Verdict
from fetometry.results import Result
from fetometry.review.edits.changes import (
    Changes,
    OpenScan,
    Question,
    decision_on,
    passed,
    without_plane,
)
from fetometry.sources.fetus_names import LABELS
from fetometry.sources.records import as_shown


def accept(scan: OpenScan) -> Changes:
    return scan.replacing(scan.finding, passed(decision_on(scan.finding)))


def reject(scan: OpenScan, keeps_lengths: bool | None) -> Changes:
    before = decision_on(scan.finding)
    has_view_and_lengths = bool(before.lengths) and before.plane != Plane.OTHER
    if has_view_and_lengths and keeps_lengths is None:
        names = ", ".join(before.lengths)
        raise Question(
            f"This scan also has a drawn {names}. What do you reject?",
            {
                f"The {before.plane} alone": {"keeps_lengths": True},
                "The whole scan": {"keeps_lengths": False},
            },
        )
    if has_view_and_lengths and keeps_lengths:
        return scan.replacing(scan.finding, without_plane(before))
    rejected = replace(before, verdict=Verdict.REJECTED, is_chosen=False)
    return scan.replacing(scan.finding, rejected)


def reset(scan: OpenScan) -> Changes:
    """Its scale and its fetus are not the model's to give, so they stay."""
    old, automatic = decision_on(scan.finding), scan.finding.automatic
    new = replace(as_decision(automatic), fetus=old.fetus) if automatic else None
    ((item, review),) = scan.replacing(scan.finding, new).reviews
    of_format_1 = {str(old.pane): old.ruler_mm_per_pixel} if old.ruler_mm_per_pixel else {}
    return Changes([(item, replace(review, mm_per_pixel=of_format_1 | review.mm_per_pixel))])


def _rivals(scan: OpenScan) -> list[Result]:
    """The views of the same plane and the same fetus."""
    own = scan.finding.result
    fetuses = by_fetus(scan.exam.group.results).values()
    siblings = next(results for results in fetuses if own in results)
    return [result for result in siblings if result.plane == own.plane]


def choose(scan: OpenScan, is_chosen: bool) -> Changes:
    if not as_shown(scan.finding.result).measurements:
        raise UsageError("This view has no measurement to count.")
    rivals = _rivals(scan) if is_chosen else []
    reviews = []
    for item in scan.exam.items:
        outdone = [each.decision for each in item.findings if each.result in rivals]
        is_own_file = item.number == scan.item.number
        decisions = [
            replace(decision, is_chosen=False) if decision in outdone else decision
            for decision in item.review.decisions
            if not (is_own_file and decision == scan.finding.decision)
        ]
        if is_own_file:
            decisions.append(replace(passed(decision_on(scan.finding)), is_chosen=is_chosen))
        reviews.append((item, replace(item.review, decisions=tuple(decisions))))
    return Changes(reviews)


def check_fetus(fetus: str | None) -> None:
    if fetus not in (None, *LABELS):
        raise UsageError("There is no such fetus.")


def assign(scan: OpenScan, fetus: str | None) -> Changes:
    """A view that was chosen for one fetus is not thereby chosen for another."""
    check_fetus(fetus)
    before = decision_on(scan.finding)
    is_chosen = before.is_chosen and before.fetus == fetus
    return scan.replacing(scan.finding, replace(before, fetus=fetus, is_chosen=is_chosen))
