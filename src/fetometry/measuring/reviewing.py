"""People's decisions, applied to a scan's automatic results."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fetometry.decisions.decision import Decision, Opinion, Review
from fetometry.engines.protocol import Detection
from fetometry.measuring.placement import check_scale
from fetometry.measuring.quality import geometric_quality
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import with_values
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, uncertain_view
from fetometry.model.geometry import Scale, Shapes
from fetometry.model.vocabulary import READ_OFF_THE_SCREEN, Reason, ScaleSource, Verdict
from fetometry.results import Result
from fetometry.scans.scan import Pane, Scan
from fetometry.settings import Settings

_NO_PLANE = (None, Plane.OTHER)


@dataclass(frozen=True, slots=True)
class Reviewed:
    """A finding as it now stands, with what it was made from."""

    result: Result
    automatic: Result | None = None
    decision: Decision | None = None


def opinion_of(result: Result) -> Opinion:
    """The margins are the outline's alone, without what its scale adds to them."""
    scale_margin = result.origin.pane.scale_margin if result.origin.pane else 0
    margins = {
        name: math.sqrt(max(m.margin**2 - scale_margin**2, 0)) if m.px else m.margin
        for name, m in result.measurements.items()
        if m.margin
    }
    return Opinion(
        result.subplane,
        result.confidence,
        result.doubtful,
        result.quality,
        margins,
        result.reason,
        result.message,
    )


def as_decision(result: Result) -> Decision:
    """The decision that changes nothing about an automatic result.

    It holds a candidate's shapes, so that a verdict on it confirms or rejects those.
    """
    result = result.with_candidate_measured()
    return Decision(
        None,
        result.frame,
        result.pane,
        result.plane or Plane.OTHER,
        result.shapes,
        replaces=result.plane,
        replaces_frame=result.frame,
        opinion=opinion_of(result),
    )


def pane_holding(shapes: Shapes, screen: Screen, stated: int = 0) -> int:
    """Panes can change with the options or the release, so the shapes' place counts first."""
    stated = min(stated, len(screen.panes) - 1)
    centres = np.array([shape.centre for shape in shapes.values()]).reshape(-1, 2)
    order = (stated, *range(len(screen.panes)))
    return next((n for n in order if screen.panes[n].box.holds(centres).all()), stated)


def _with_marked_scale(pane: Pane, mm_per_pixel: float | None) -> Pane:
    if mm_per_pixel is None:
        return pane
    marked = Scale(mm_per_pixel, mm_per_pixel * pane.aspect)
    if pane.scale is None or pane.conflict or pane.scale_source in READ_OFF_THE_SCREEN:
        return Pane(pane.box, marked, ScaleSource.RULER, is_scan_region=pane.is_scan_region)
    is_same = marked.agrees_with(pane.scale)
    return pane if is_same else replace(pane, notes=("The ruler marked in review is not used.",))


def screen_of(scan: Scan, frame: int, shapes: Shapes, review: Review, settings: Settings) -> Screen:
    """With its marked scales, and as one pane if the shapes show that a dark band parts nothing."""
    screen = Screen.of(scan, frame, scan.picture(frame), settings)
    box = screen.panes[pane_holding(shapes, screen)].box
    if screen.may_be_one_pane and not all(box.holds(s.outline()).all() for s in shapes.values()):
        screen = screen.as_one_pane()
    marked = (review.mm_per_pixel.get(str(number)) for number in range(len(screen.panes)))
    return replace(screen, panes=tuple(map(_with_marked_scale, screen.panes, marked)))


def _refusal(decision: Decision, opinion: Opinion) -> NoMeasurement | None:
    if decision.verdict != Verdict.REJECTED and decision.shapes:
        return None
    if decision.verdict != Verdict.REJECTED and opinion.reason and not decision.is_changed:
        return NoMeasurement(opinion.reason, opinion.message or "")
    return NoMeasurement(Reason.REJECTED, "Review found nothing to measure. Undo that there.")


def decided_result(decision: Decision, screen: Screen, automatic: Result | None = None) -> Result:
    """The decision as a result, by the same code as any other."""
    index = pane_holding(decision.shapes, screen, decision.pane)
    panes = list(screen.panes)
    panes[index] = _with_marked_scale(panes[index], decision.ruler_mm_per_pixel)
    screen = replace(screen, panes=tuple(panes)).showing(index, decision.shapes)
    pane = screen.panes[index]
    opinion = decision.opinion or Opinion()
    blank = replace(screen.blank_result(index), review=decision.verdict, plane=decision.plane)
    if automatic:
        automatic = automatic.with_candidate_measured()
        blank = replace(blank, engine=automatic.engine, model=automatic.model)
        if decision.opinion is None and (automatic.plane or Plane.OTHER, automatic.frame) == (
            decision.plane,
            decision.frame,
        ):
            is_same = automatic.shapes == decision.shapes
            opinion = opinion_of(automatic) if is_same else Opinion(automatic.subplane)
    try:
        if refusal := _refusal(decision, opinion):
            raise refusal
        check_scale(decision.shapes, screen.panes, pane)
    except NoMeasurement as failure:
        return blank.failed(failure)
    # The model's interval and doubt describe the model's shape, not a redrawn one.
    stands = Opinion() if decision.is_redrawn else opinion
    detection = Detection(
        decision.plane,
        decision.shapes,
        1.0 if stands.confidence is None else stands.confidence,
        opinion.subplane,
        stands.margins,
        is_doubtful=stands.doubtful,
        quality=opinion.quality
        | geometric_quality(decision.shapes, screen.scanned[index], pane.aspect),
    )
    result = with_values(blank, detection, pane)
    if automatic and automatic.good_frames and automatic.shapes == result.shapes:
        spreads = {
            n: replace(m, spread=automatic.measurements[n].spread)
            for n, m in result.measurements.items()
        }
        return replace(result, good_frames=automatic.good_frames, measurements=spreads)
    return result


def _overruled(
    decision: Decision, pane: int, results: list[Result], is_summary: bool
) -> Result | None:
    """In a clip's summary a decision covers its finding, whichever frame a model now prefers."""
    in_pane = [result for result in results if result.pane == pane]
    if decision.is_added:
        return None
    if not is_summary:
        return next((result for result in in_pane if result.frame == decision.frame), None)
    frame = decision.frame if decision.replaces_frame is None else decision.replaces_frame
    alike = (r for r in in_pane if r.reason or r.plane in (decision.plane, decision.replaces))
    return min(
        alike, key=lambda r: (r.plane != decision.replaces, abs(r.frame - frame)), default=None
    )


def reviewed(
    scan: Scan, results: list[Result], review: Review, settings: Settings
) -> list[Reviewed]:
    is_summary = scan.frame_count > 1 and not settings.every_frame
    untouched, findings = list(results), []

    def as_it_stands(automatic: Result) -> Result:
        if str(automatic.pane) not in review.mm_per_pixel:
            return automatic
        decision = as_decision(automatic)
        screen = screen_of(scan, automatic.frame, decision.shapes, review, settings)
        rescaled = decided_result(decision, screen, automatic)
        if automatic.candidate and rescaled.measurements:  # A scale confirms no view.
            return rescaled.as_candidate(uncertain_view(automatic.candidate.plane))
        return rescaled

    for decision in review.decisions:
        screen = screen_of(scan, decision.frame, decision.shapes, review, settings)
        automatic = _overruled(
            decision, pane_holding(decision.shapes, screen, decision.pane), untouched, is_summary
        )
        untouched = [result for result in untouched if result is not automatic]
        if decision.verdict or automatic:
            stands = automatic if decision.verdict is None else None
            result = as_it_stands(stands) if stands else decided_result(decision, screen, automatic)
            result = replace(
                result, fetus=decision.fetus, chosen=decision.is_chosen and not result.reason
            )
            findings.append(Reviewed(result, automatic, decision))
    # That a file shows no view is moot once somebody has said what it does show.
    is_moot = bool(findings)
    findings += [
        Reviewed(as_it_stands(r), r) for r in untouched if not (is_moot and r.plane in _NO_PLANE)
    ]
    if review.part:
        findings = [
            replace(each, result=replace(each.result, part=review.part)) for each in findings
        ]
    return sorted(findings, key=lambda each: (each.result.frame, each.result.pane))
