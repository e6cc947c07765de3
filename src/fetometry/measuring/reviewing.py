"""People's decisions, applied to a scan's automatic results."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fetometry.decisions.decision import Decision, Opinion, Review
from fetometry.engines.protocol import Detection
from fetometry.measuring.marked_scales import marked_scale_on, with_marked_scale, with_marked_scales
from fetometry.measuring.parts import split_off
from fetometry.measuring.placement import check_scale
from fetometry.measuring.quality import geometric_quality
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import MM_DECIMALS, PX_DECIMALS, with_values
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, poor_fit, uncertain_view
from fetometry.model.geometry import Segment, Shapes, affine
from fetometry.model.markings import DrawnLength
from fetometry.model.scan_notices import StoredNotice
from fetometry.model.vocabulary import Reason, Verdict
from fetometry.results import Measurement, Result
from fetometry.scans.scan import Scan
from fetometry.settings import Settings

_NO_PLANE = (None, Plane.OTHER)


@dataclass(frozen=True, slots=True)
class Reviewed:
    """A finding as it now stands, with what it was made from."""

    result: Result
    automatic: Result | None = None
    decision: Decision | None = None


def _outline_margin(measurement: Measurement, scale_margin: float) -> float:
    """A measurement's margin without its scale's part, since review may change the scale."""
    assert measurement.margin
    if measurement.px is None:
        return measurement.margin
    return math.sqrt(max(measurement.margin**2 - scale_margin**2, 0))


def opinion_of(result: Result) -> Opinion:
    scale_margin = result.origin.pane.scale_margin if result.origin.pane else 0
    margins = {
        name: _outline_margin(measurement, scale_margin)
        for name, measurement in result.measurements.items()
        if measurement.margin
    }
    return Opinion(
        subplane=result.subplane,
        confidence=result.confidence,
        doubtful=result.doubtful,
        quality=result.quality,
        margins=margins,
        reason=result.reason,
        message=result.message,
        cause=StoredNotice.of(result.cause) if result.cause else None,
    )


def as_decision(result: Result) -> Decision:
    """The decision that changes nothing about an automatic result.

    It holds a candidate's shapes, so that a verdict on it confirms or rejects those.
    """
    result = result.with_candidate_measured()
    return Decision(
        verdict=None,
        frame=result.frame,
        pane=result.pane,
        plane=result.plane or Plane.OTHER,
        shapes=result.shapes,
        replaces=result.plane,
        replaces_frame=result.frame,
        opinion=opinion_of(result),
    )


def pane_holding(shapes: Shapes, screen: Screen, stated: int = 0) -> int:
    """Panes can change with the options or the release, so the shapes' place counts first."""
    stated = min(stated, len(screen.panes) - 1)
    centres = np.array([shape.centre for shape in shapes.values()]).reshape(-1, 2)
    for number in (stated, *range(len(screen.panes))):
        if screen.panes[number].box.holds(centres).all():
            return number
    return stated


def screen_of(scan: Scan, frame: int, shapes: Shapes, review: Review, settings: Settings) -> Screen:
    """A frame's screen with its marked scales. Shapes that span two panes show that it is one."""
    screen = Screen.of(scan, frame, scan.picture(frame), settings)
    box = screen.panes[pane_holding(shapes, screen)].box
    fit_their_pane = all(box.holds(shape.outline()).all() for shape in shapes.values())
    if screen.may_be_one_pane and not fit_their_pane:
        screen = screen.as_one_pane()
    return with_marked_scales(screen, review, shapes)


def _opinion_for(decision: Decision, automatic: Result | None) -> Opinion:
    """The model's opinion as it was stored with the decision.

    Format 1 stored none. There today's model gives it, if it still makes the same finding.
    """
    if decision.opinion is not None:
        return decision.opinion
    if automatic is None:
        return Opinion()
    is_same_plane = (automatic.plane or Plane.OTHER) == decision.plane
    if not is_same_plane or automatic.frame != decision.frame:
        return Opinion()
    if automatic.shapes == decision.shapes:
        return opinion_of(automatic)
    return Opinion(automatic.subplane)


def _check_has_shapes(decision: Decision, opinion: Opinion) -> None:
    if decision.verdict == Verdict.REJECTED:
        raise NoMeasurement(Reason.REJECTED, scan_notices.REJECTED())
    if decision.shapes:
        return
    if opinion.reason and not decision.is_changed:  # The model's own refusal was accepted.
        cause = opinion.cause or StoredNotice(opinion.reason.value)
        raise NoMeasurement(opinion.reason, cause.notice(opinion.message or ""))
    raise NoMeasurement(Reason.REJECTED, scan_notices.REJECTED())


def _detection(decision: Decision, opinion: Opinion, screen: Screen, index: int) -> Detection:
    # The model's interval and doubt describe the model's shape, not a redrawn one.
    of_shapes = Opinion() if decision.is_redrawn else opinion
    aspect = screen.panes[index].aspect
    quality = geometric_quality(decision.shapes, screen.scanned[index], aspect)
    return Detection(
        decision.plane,
        decision.shapes,
        confidence=1.0 if of_shapes.confidence is None else of_shapes.confidence,
        subplane=opinion.subplane,
        margins=of_shapes.margins,
        is_doubtful=of_shapes.doubtful,
        quality=opinion.quality | quality,
    )


def _with_spreads_of(clip_finding: Result, result: Result) -> Result:
    measurements = {
        name: replace(measurement, spread=clip_finding.measurements[name].spread)
        for name, measurement in result.measurements.items()
    }
    return replace(result, good_frames=clip_finding.good_frames, measurements=measurements)


def decided_result(decision: Decision, screen: Screen, automatic: Result | None = None) -> Result:
    """The decision as a result, by the same code and the same check of scale as any other."""
    index = pane_holding(decision.shapes, screen, decision.pane)
    panes = list(screen.panes)
    panes[index] = with_marked_scale(panes[index], decision.ruler_mm_per_pixel)
    screen = replace(screen, panes=tuple(panes)).showing(index, decision.shapes)
    pane = screen.panes[index]

    blank = replace(screen.blank_result(index), review=decision.verdict, plane=decision.plane)
    if automatic:
        automatic = automatic.with_candidate_measured()
        blank = replace(blank, engine=automatic.engine, model=automatic.model)
    opinion = _opinion_for(decision, automatic)
    try:
        _check_has_shapes(decision, opinion)
        check_scale(decision.shapes, screen.panes, pane)
    except NoMeasurement as failure:
        return blank.failed(failure)

    result = with_values(blank, _detection(decision, opinion, screen, index), pane)
    if automatic and automatic.good_frames and automatic.shapes == result.shapes:
        return _with_spreads_of(automatic, result)
    return result


def _drawn_length(quantity: str, line: Segment, decision: Decision, screen: Screen) -> DrawnLength:
    index = pane_holding({quantity: line}, screen, decision.pane)
    panes = list(screen.showing(index, decision.shapes).panes)
    pane = with_marked_scale(panes[index], decision.ruler_mm_per_pixel)
    panes[index] = pane
    px = line.transformed(affine(1, pane.aspect)).length
    mm = None
    with suppress(NoMeasurement):  # Where its scale is in doubt, it stays in pixels.
        check_scale({quantity: line}, panes, pane)
        if pane.scale:
            mm = round(px * pane.scale.x, MM_DECIMALS)
    return DrawnLength(quantity, line, round(px, PX_DECIMALS), mm)


def _drawn_lengths(decision: Decision, screen: Screen) -> tuple[DrawnLength, ...]:
    if decision.verdict == Verdict.REJECTED:
        return ()
    return tuple(
        _drawn_length(quantity, line, decision, screen)
        for quantity, line in decision.lengths.items()
    )


def _holder_of_lengths(screen: Screen, pane: int) -> Result:
    """A refusal to carry the drawn lengths of a frame on which nothing else is measured."""
    blank = screen.showing(pane, {}).blank_result(pane)
    return blank.failed(
        NoMeasurement(Reason.OTHER_VIEW, scan_notices.ONLY_DRAWN_LENGTHS(), Plane.OTHER)
    )


def _clip_finding_for(decision: Decision, findings: list[Result]) -> Result | None:
    """A decision covers its finding, whichever frame a model now prefers."""
    frame = decision.frame if decision.replaces_frame is None else decision.replaces_frame

    def may_be_meant(finding: Result) -> bool:
        refuses_whole_clip = finding.reason is not None and finding.candidate is None
        return refuses_whole_clip or finding.plane in (decision.plane, decision.replaces)

    def unlikeness(finding: Result) -> tuple[bool, int]:
        is_other_plane = finding.plane != decision.replaces
        frames_apart = abs(finding.frame - frame)
        return is_other_plane, frames_apart

    return min(filter(may_be_meant, findings), key=unlikeness, default=None)


@dataclass(frozen=True, slots=True)
class _ReviewedScan:
    scan: Scan
    review: Review
    settings: Settings

    def screen_for(self, decision: Decision) -> Screen:
        return screen_of(self.scan, decision.frame, decision.shapes, self.review, self.settings)

    def result_under(self, decision: Decision, pane: int, results: list[Result]) -> Result | None:
        """The automatic result that a decision is about, if there is one."""
        if decision.is_added:
            return None
        in_pane = [result for result in results if result.pane == pane]
        if self.scan.frame_count > 1 and not self.settings.every_frame:
            return _clip_finding_for(decision, in_pane)
        return next((result for result in in_pane if result.frame == decision.frame), None)

    def with_marked_scale(self, automatic: Result) -> Result:
        if not (self.review.scales or self.review.mm_per_pixel):
            return automatic
        decision = as_decision(automatic)
        screen = self.screen_for(decision)
        if marked_scale_on(screen, automatic.pane, self.review) is None:
            return automatic
        rescaled = decided_result(decision, screen, automatic)
        if automatic.candidate and rescaled.measurements:  # A scale confirms no view.
            refusal = poor_fit if automatic.reason == Reason.POOR_FIT else uncertain_view
            return rescaled.as_candidate(refusal(automatic.candidate.plane))
        return rescaled

    def finding_of(self, decision: Decision, undecided: list[Result]) -> Reviewed | None:
        """None if the decision has no verdict, and the model no longer makes its finding."""
        screen = self.screen_for(decision)
        pane = pane_holding(decision.shapes, screen, decision.pane)
        automatic = self.result_under(decision, pane, undecided)
        is_on_models_frame = automatic is not None and automatic.frame == decision.frame
        if decision.verdict:
            result = decided_result(decision, screen, automatic)
        elif decision.lengths and not is_on_models_frame:
            result = _holder_of_lengths(screen, pane)
            automatic = None
        elif automatic:
            result = self.with_marked_scale(automatic)
        else:
            return None
        is_chosen = decision.is_chosen and result.reason is None
        drawn = _drawn_lengths(decision, screen)
        result = replace(result, fetus=decision.fetus, chosen=is_chosen, drawn=drawn)
        return Reviewed(result, automatic, decision)


def reviewed(
    scan: Scan, results: list[Result], review: Review, settings: Settings
) -> list[Reviewed]:
    """A file's findings with all its decisions applied, in the order of frames and panes."""
    reviewed_scan = _ReviewedScan(scan, review, settings)
    undecided = list(results)
    findings = []
    for decision in review.decisions:
        if finding := reviewed_scan.finding_of(decision, undecided):
            findings.append(finding)
            undecided = [result for result in undecided if result is not finding.automatic]
    if findings:
        # That a file shows no view is moot once somebody has said what it does show.
        undecided = [result for result in undecided if result.plane not in _NO_PLANE]
    for automatic in undecided:
        findings.append(Reviewed(reviewed_scan.with_marked_scale(automatic), automatic))
    if review.part:
        findings = [replace(each, result=split_off(each.result, review)) for each in findings]
    return sorted(findings, key=lambda each: (each.result.frame, each.result.pane))
