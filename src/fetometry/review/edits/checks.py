"""What cannot be drawn: a shape off the scan, or one that no fetus has."""

from fetometry.measuring.placement import MIN_SHARE_IN_VIEW
from fetometry.measuring.reviewing import pane_holding
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import FETAL_RANGES_MM, LINES, STRUCTURES, Plane
from fetometry.model.biometry import biometry
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Ellipse, Segment, Shape, Shapes, affine, transformed
from fetometry.model.quantities import QUANTITIES
from fetometry.review.drawables import title_of

_LEAST_PX = 2
_LEAST_SHARE_ON_SCAN = 0.3
_FLATTEST = 0.4
"""An ellipse's short axis over its long one. A very long head still has 0.55."""
_LONGEST_PERIMETER_MM = QUANTITIES["AC"].plausible[1]
_LEAST_SHARE_OF_HEART_IN_CHEST = 0.75
_NOT_SAVED = "It was not saved."


def pane_of_drawn(shapes: Shapes, screen: Screen, open_pane: int) -> int:
    pane = pane_holding(shapes, screen, max(open_pane, 0))
    if pane != open_pane and len(screen.panes) > 1:
        raise UsageError("That lies in another pane. Click that pane first, or press P.")
    return pane


def _check_place(name: str, shape: Shape, screen: Screen, pane: int) -> None:
    size_px = shape.length if isinstance(shape, Segment) else shape.b
    if size_px < _LEAST_PX:
        raise UsageError(f"The {title_of(name)} is too small to measure. {_NOT_SAVED}")
    outline = shape.outline()
    least_in_pane = 1 if isinstance(shape, Segment) else MIN_SHARE_IN_VIEW
    is_in_pane = screen.panes[pane].box.holds(outline).mean() >= least_in_pane
    is_on_scan = screen.scanned[pane].holds(outline).mean() >= _LEAST_SHARE_ON_SCAN
    if not (is_in_pane and is_on_scan):
        raise UsageError(f"That puts the {title_of(name)} off the scan. {_NOT_SAVED}")


def _in_mm(shapes: Shapes, screen: Screen, index: int) -> Shapes:
    """None of them, where no scale can be trusted."""
    pane = screen.showing(index, shapes).panes[index]
    return transformed(shapes, pane.scale.to_mm) if pane.scale and not pane.conflict else {}


def _impossible_size(name: str, mm: float) -> UsageError:
    return UsageError(
        f"That gives {name} {mm:.1f} mm, which is not possible. {_NOT_SAVED} "
        "Check what you are drawing, and the scale."
    )


def _check_sizes(in_mm: Shapes) -> None:
    for name, mm in biometry(in_mm).items():
        least_mm, most_mm = FETAL_RANGES_MM.get(name, (mm, mm))
        if not least_mm <= mm <= most_mm:
            raise _impossible_size(name, mm)
    for name, shape in in_mm.items():
        if isinstance(shape, Ellipse) and shape.perimeter > _LONGEST_PERIMETER_MM:
            raise _impossible_size(f"a {title_of(name)} of", shape.perimeter)


def _check_heart_is_in_chest(heart: Shape | None, chest: Shape | None) -> None:
    if not (isinstance(heart, Ellipse) and isinstance(chest, Ellipse)):
        return
    share_inside = (chest.signed_distance(*heart.outline().T) <= 0).mean()
    if share_inside < _LEAST_SHARE_OF_HEART_IN_CHEST or heart.b >= chest.b:
        raise UsageError(f"The heart must lie inside the chest. {_NOT_SAVED}")


def check_outlines(shapes: Shapes, plane: Plane, screen: Screen, pane: int) -> None:
    """All of a finding's shapes, in the stored image's pixels."""
    names = STRUCTURES.get(plane)
    if names is None:
        raise UsageError("Choose the plane first.")
    if names[-1] not in shapes or not shapes.keys() <= set(names):
        raise UsageError(f"Draw the {title_of(names[-1])} first.")
    for name, shape in shapes.items():
        if isinstance(shape, Segment) != (name in LINES):
            raise UsageError(f"The {title_of(name)} has the wrong kind of shape.")
        _check_place(name, shape, screen, pane)
        square = shape.transformed(affine(1, screen.panes[pane].aspect))
        if isinstance(square, Ellipse) and square.b < _FLATTEST * square.a:
            raise UsageError(f"No {title_of(name)} is so flat. {_NOT_SAVED}")
    _check_heart_is_in_chest(shapes.get("heart"), shapes.get("thorax"))
    _check_sizes(_in_mm(shapes, screen, pane))


def check_length(quantity: str, line: Segment, screen: Screen, pane: int) -> None:
    _check_place(quantity, line, screen, pane)
    in_mm = _in_mm({quantity: line}, screen, pane).get(quantity)
    least_mm, most_mm = QUANTITIES[quantity].plausible
    if isinstance(in_mm, Segment) and not least_mm <= in_mm.length <= most_mm:
        raise _impossible_size(QUANTITIES[quantity].label, in_mm.length)
