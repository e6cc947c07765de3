"""People's decisions, applied to a scan's automatic results."""

from dataclasses import replace

import numpy as np

from fetometry.anatomy import Plane
from fetometry.decisions.decision import Decision
from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement
from fetometry.geometry import Scale
from fetometry.measuring.placement import check_scale
from fetometry.measuring.quality import geometric_quality
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import with_values
from fetometry.results import Result
from fetometry.scans.scan import Pane, Scan
from fetometry.settings import Settings
from fetometry.vocabulary import Reason, ScaleSource, Verdict


def _pane_index(decision: Decision, screen: Screen) -> int:
    """Panes can change with the options or the release, so the shapes' place counts first."""
    stated = min(decision.pane, len(screen.panes) - 1)
    centres = np.array([shape.centre for shape in decision.shapes.values()]).reshape(-1, 2)
    order = (stated, *range(len(screen.panes)))
    return next((n for n in order if screen.panes[n].box.holds(centres).all()), stated)


def screen_of(decision: Decision, scan: Scan, settings: Settings) -> Screen:
    """The decision's frame, as one pane if its shapes show that a dark band parts nothing."""
    screen = Screen.of(scan, decision.frame, scan.picture(decision.frame), settings)
    box = screen.panes[_pane_index(decision, screen)].box
    is_within = all(box.holds(shape.outline()).all() for shape in decision.shapes.values())
    return screen.as_one_pane(settings) if screen.may_be_one_pane and not is_within else screen


def _with_marked_ruler(pane: Pane, mm_per_pixel: float) -> Pane:
    marked = Scale(mm_per_pixel, mm_per_pixel * pane.aspect)
    if pane.scale is None or pane.scale_source == ScaleSource.SCREEN_RULER:
        return replace(
            pane, scale=marked, scale_source=ScaleSource.RULER, scale_margin=0, ticks=(), notes=()
        )
    is_same = marked.agrees_with(pane.scale)
    return pane if is_same else replace(pane, notes=("The ruler marked in review is not used.",))


def decided_result(decision: Decision, screen: Screen, automatic: Result | None = None) -> Result:
    """The decision as a result, by the same code as any other."""
    index, panes = _pane_index(decision, screen), list(screen.panes)
    if decision.ruler_mm_per_pixel:
        panes[index] = _with_marked_ruler(panes[index], decision.ruler_mm_per_pixel)
    screen, pane = replace(screen, panes=tuple(panes)), panes[index]
    blank = replace(screen.blank_result(index), review=decision.verdict, plane=decision.plane)
    if automatic:
        blank = replace(blank, engine=automatic.engine, model=automatic.model)
    try:
        if decision.verdict == Verdict.REJECTED or not decision.shapes:
            raise NoMeasurement(
                Reason.REJECTED, "Review found nothing to measure. Undo that there."
            )
        check_scale(decision.shapes, screen.panes, pane)
    except NoMeasurement as refusal:
        return blank.failed(refusal)
    quality = geometric_quality(decision.shapes, screen.scanned[index], pane.aspect)
    detection = Detection(decision.plane, decision.shapes, confidence=1.0, quality=quality)
    if automatic and (automatic.plane, automatic.frame) == (decision.plane, decision.frame):
        detection = replace(
            detection, subplane=automatic.subplane, quality=automatic.quality | quality
        )
        # The model's interval describes the model's shape, not a redrawn one.
        if automatic.shapes == decision.shapes and automatic.mm_per_pixel == pane.scale:
            kept = with_values(blank, detection, pane)
            return replace(kept, measurements=automatic.measurements)
    return with_values(blank, detection, pane)


def _overruled(
    decision: Decision, pane: int, results: list[Result], is_summary: bool
) -> Result | None:
    """In a clip's summary a decision covers its finding, whichever frame a model now prefers."""
    in_pane = [
        result for result in results if result.pane == pane or result.plane in (None, Plane.OTHER)
    ]
    if not is_summary:
        in_frame = (result for result in in_pane if result.frame == decision.frame)
        return min(in_frame, key=lambda result: result.pane != pane, default=None)
    frame = decision.frame if decision.replaces_frame is None else decision.replaces_frame
    alike = (r for r in in_pane if r.reason or r.plane in (decision.plane, decision.replaces))
    return min(
        alike, key=lambda r: (r.plane != decision.replaces, abs(r.frame - frame)), default=None
    )


def with_decisions(
    scan: Scan, results: list[Result], decisions: list[Decision], settings: Settings
) -> list[Result]:
    is_summary = scan.frame_count > 1 and not settings.every_frame
    kept, decided = list(results), []
    for decision in decisions:
        screen = screen_of(decision, scan, settings)
        automatic = _overruled(decision, _pane_index(decision, screen), kept, is_summary)
        kept = [result for result in kept if result is not automatic]
        decided.append(decided_result(decision, screen, automatic))
    return sorted(kept + decided, key=lambda result: (result.frame, result.pane))
