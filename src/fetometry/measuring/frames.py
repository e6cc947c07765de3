"""One frame to results: run the engine on each pane, and check what it finds."""

from collections.abc import Sequence
from dataclasses import replace

from fetometry.engines.protocol import Detection, Engine
from fetometry.measuring.colour import shapes_without_colour
from fetometry.measuring.placement import check_image, check_scale, shapes_in_view
from fetometry.measuring.quality import geometric_quality
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import with_values
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, uncertain_view
from fetometry.model.geometry import inverse, transformed
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Result
from fetometry.settings import Settings

_INSET_SHARE = 0.4


def measure_pane(
    screen: Screen, index: int, engine: Engine, plane: Plane | None, before: Result | None = None
) -> Result:
    pane = screen.panes[index]
    blank = replace(
        screen.blank_result(index), engine=engine.name, model=engine.model_id, plane=plane
    )
    found = None
    try:
        check_image(pane.box.crop(screen.picture.grey), pane.aspect)
        view, to_view = screen.view(pane)
        previous = None
        if before and before.plane and before.shapes:
            previous = Detection(before.plane, transformed(before.shapes, to_view), confidence=0)
        found = engine.detect(view, plane, previous)
        blank = replace(blank, plane=found.plane, subplane=found.subplane)
        shapes = transformed(found.shapes, inverse(to_view))
        if found.is_outline:
            shapes = shapes_without_colour(shapes, screen.picture)
        shapes = shapes_in_view(shapes, screen, pane, found.is_outline)
        check_scale(shapes, screen.panes, pane)
    except NoMeasurement as refusal:
        if pane.conflict:
            return blank.failed(NoMeasurement(Reason.SCALE_CONFLICT, pane.conflict, refusal.plane))
        if found and found.is_candidate:
            return blank.failed(uncertain_view(found.plane))
        return blank.failed(refusal)
    quality = (
        geometric_quality(shapes, screen.scanned[index], pane.aspect) if found.is_outline else {}
    )
    placed = replace(found, shapes=shapes, quality=quality | found.quality)
    result = with_values(blank, placed, pane)
    return result.as_candidate(uncertain_view(found.plane)) if found.is_candidate else result


def _is_inset(result: Result, results: list[Result], screen: Screen) -> bool:
    """A small copy of a view, beside the main one, has a scale of its own that nothing states."""
    area = screen.scanned[result.pane].area
    return any(
        other.plane == result.plane and area < _INSET_SHARE * screen.scanned[other.pane].area
        for other in results
    )


def measure_screen(
    screen: Screen, engine: Engine, settings: Settings, previous: Sequence[Result] = ()
) -> list[Result]:
    """A result for each pane that shows a view or, if none does, the most telling refusal.

    `previous` holds the results of a clip's frame before this one.
    """
    before = {result.pane: result for result in previous}
    results = [
        measure_pane(screen, index, engine, settings.plane, before.get(index))
        for index in range(len(screen.panes))
    ]
    found = [result for result in results if result.status == Status.MEASURED]
    if not found and screen.may_be_one_pane:
        (whole,) = measure_screen(screen.as_one_pane(settings), engine, settings)
        is_unseen = all(result.plane in (None, Plane.OTHER) for result in results)
        is_only_candidate = whole.candidate and not any(result.candidate for result in results)
        if whole.status == Status.MEASURED or is_unseen or is_only_candidate:
            return [whole]
    # A view that is seen but refused in one pane is told of, even if another is measured.
    seen = [result for result in results if result.plane not in (None, Plane.OTHER)]
    kept = [result for result in seen if not _is_inset(result, seen, screen)]
    return kept or [min(results, key=lambda result: result.reason == Reason.BLANK)]
