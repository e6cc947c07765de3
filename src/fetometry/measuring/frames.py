"""One frame to results: run the engine on each pane, and check what it finds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fetometry.engines.protocol import Detection, Engine
from fetometry.measuring.colour import shapes_without_colour
from fetometry.measuring.named_views import check_names, disagreement, is_confirmed, named_view
from fetometry.measuring.placement import check_image, check_scale, shapes_in_view
from fetometry.measuring.quality import geometric_quality
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import with_values
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError, poor_fit, uncertain_view
from fetometry.model.geometry import Ellipse, inverse, transformed
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Result

_INSET_SHARE = 0.4


def _detected(
    screen: Screen, index: int, engine: Engine, plane: Plane | None, near: Detection | None
) -> Detection:
    """What the engine finds in a pane. `near` and the answer are in the stored image's pixels."""
    view, to_view = screen.view(screen.panes[index])
    hint = replace(near, shapes=transformed(near.shapes, to_view)) if near and near.shapes else None
    found = engine.detect(view, plane, hint)
    return replace(found, shapes=transformed(found.shapes, inverse(to_view)))


def _is_confirmed(screen: Screen, index: int, found: Detection) -> bool:
    """Named calipers settle the view, but make no outline clearer."""
    return not found.is_unclear and is_confirmed(screen.showing(index, found.shapes), found.shapes)


def _reservation(found: Detection) -> NoMeasurement | None:
    """Why the engine offers a finding only as a candidate, if it does."""
    if found.is_unclear:
        return poor_fit(found.plane)
    return uncertain_view(found.plane) if found.is_candidate else None


def _at_named_calipers(
    screen: Screen, index: int, engine: Engine, plane: Plane | None
) -> Detection | None:
    """Our own outline of the view that the operator's calipers name, if it lies where they do."""
    named = named_view(screen.showing(index, {}))
    if named is None or plane not in (None, named.plane):
        return None
    # The calipers say where to look only if the engine cannot find the place unaided.
    hints = (None, named) if named.shapes else (None,)
    for near in hints:
        with suppress(NoMeasurement, UsageError):
            engine.check(named.plane)
            found = _detected(screen, index, engine, named.plane, near)
            if _is_confirmed(screen, index, found):
                return found
    return None


def _found(
    screen: Screen, index: int, engine: Engine, plane: Plane | None, before: Result | None
) -> Detection:
    """The engine's own finding, unless named calipers confirm it or show a better one."""
    previous = None
    if before and before.plane:
        previous = Detection(before.plane, before.shapes, confidence=0, is_doubtful=before.doubtful)
    try:
        found = _detected(screen, index, engine, plane, previous)
    except NoMeasurement:
        if screen.markings.calipers and (named := _at_named_calipers(screen, index, engine, plane)):
            return named
        raise
    if not screen.markings.calipers:
        return found
    if _is_confirmed(screen, index, found):
        return replace(found, is_candidate=False)
    return _at_named_calipers(screen, index, engine, plane) or found


def _checked(screen: Screen, index: int, found: Detection) -> Detection:
    """With only the shapes that may be measured, and the quality that follows from them."""
    pane, shapes = screen.panes[index], found.shapes
    if found.is_outline:
        shapes = shapes_without_colour(shapes, screen.picture)
    shapes = shapes_in_view(shapes, screen, pane, found.is_outline)
    check_scale(shapes, screen.panes, pane)
    if not found.is_outline:
        return replace(found, shapes=shapes)
    quality = geometric_quality(shapes, screen.scanned[index], pane.aspect)
    return replace(found, shapes=shapes, quality=quality | found.quality)


def measure_pane(
    screen: Screen, index: int, engine: Engine, plane: Plane | None, before: Result | None = None
) -> Result:
    """`plane` is the view that the user states, and `before` the last frame's result."""

    def blank(shown: Screen, view: Plane | None) -> Result:
        result = shown.blank_result(index)
        return replace(result, engine=engine.name, model=engine.model_id, plane=view)

    def refused(shown: Screen, result: Result, refusal: NoMeasurement) -> Result:
        if conflict := shown.panes[index].conflict:
            refusal = NoMeasurement(Reason.SCALE_CONFLICT, conflict, refusal.plane)
        return result.failed(refusal)

    try:
        check_image(screen, index)
        found = _found(screen, index, engine, plane, before)
    except NoMeasurement as refusal:
        shown = screen.showing(index, {})
        return refused(shown, blank(shown, plane), refusal)

    shown = screen.showing(index, found.shapes)
    try:
        check_names(shown, found, is_plane_stated=plane is not None)
    except NoMeasurement as refusal:
        return refused(shown, blank(shown, plane), refusal)

    seen = replace(blank(shown, found.plane), subplane=found.subplane)
    try:
        result = with_values(seen, _checked(shown, index, found), shown.panes[index])
    except NoMeasurement as refusal:
        return refused(shown, seen, _reservation(found) or refusal)
    reservation = disagreement(shown, found.shapes) or _reservation(found)
    return result.as_candidate(reservation) if reservation else result


def _is_inset(result: Result, results: list[Result], screen: Screen) -> bool:
    """A small copy of a view, beside the main one, has a scale of its own that nothing states."""
    area = screen.scanned[result.pane].area
    return any(
        other.plane == result.plane and area < _INSET_SHARE * screen.scanned[other.pane].area
        for other in results
    )


def _is_one_scan(whole: Result, in_panes: list[Result], screen: Screen) -> bool:
    """Whether the screen's result as one pane is better than its panes' refusals."""
    if not screen.may_be_one_pane:
        # A shadow's edge can pass for a seam. A whole head or abdomen across it shows that it is
        # none, but a bone may only seem to run on into another scan.
        are_outlines = all(isinstance(shape, Ellipse) for shape in whole.shapes.values())
        return whole.status == Status.MEASURED and are_outlines and not whole.doubtful
    is_unseen = all(result.plane in (None, Plane.OTHER) for result in in_panes)
    is_only_candidate = whole.candidate is not None and not any(r.candidate for r in in_panes)
    return whole.status == Status.MEASURED or is_unseen or is_only_candidate


def measure_screen(screen: Screen, engine: Engine, previous: Sequence[Result] = ()) -> list[Result]:
    """A result for each pane that shows a view or, if none does, the most telling refusal.

    `previous` holds the results of a clip's frame before this one.
    """
    before = {result.pane: result for result in previous}
    results = [
        measure_pane(screen, index, engine, screen.settings.plane, before.get(index))
        for index in range(len(screen.panes))
    ]
    is_any_measured = any(result.status == Status.MEASURED for result in results)
    if screen.is_split_by_its_look and not is_any_measured:
        (whole,) = measure_screen(screen.as_one_pane(), engine)
        if _is_one_scan(whole, results, screen):
            return [whole]
    # A view that is seen but refused in one pane is told of, even if another is measured.
    seen = [result for result in results if result.plane not in (None, Plane.OTHER)]
    kept = [result for result in seen if not _is_inset(result, seen, screen)]
    if kept:
        return kept
    telling = min(results, key=lambda result: result.reason == Reason.BLANK)
    return [replace(telling, calipers=tuple(each for r in results for each in r.calipers))]
