"""Checks on the shapes and scales that a person draws."""

from fetometry.measuring.placement import MIN_SHARE_IN_VIEW
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import LINES, STRUCTURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment, Shapes
from fetometry.model.vocabulary import READ_OFF_THE_SCREEN
from fetometry.scans.scan import Pane

_LEAST_PX = 2
_LEAST_SHARE_ON_SCAN = 0.3
_POSSIBLE_MM_PER_PIXEL = (1e-3, 10)
_RULERS = READ_OFF_THE_SCREEN


def check_drawn(shapes: Shapes, plane: Plane, screen: Screen, pane: int) -> None:
    names = STRUCTURES.get(plane)
    if names is None:
        raise UsageError("Choose the plane first.")
    if names[-1] not in shapes or not shapes.keys() <= set(names):
        raise UsageError(f"Draw the {names[-1]} first.")
    for name, shape in shapes.items():
        if isinstance(shape, Segment) != (name in LINES):
            raise UsageError(f"The {name} has the wrong kind of shape.")
        size_px = shape.length if isinstance(shape, Segment) else shape.b
        if size_px < _LEAST_PX:
            raise UsageError(f"The {name} is too small to measure.")
        outline = shape.outline()
        least_in_pane = 1 if isinstance(shape, Segment) else MIN_SHARE_IN_VIEW
        is_in_pane = screen.panes[pane].box.holds(outline).mean() >= least_in_pane
        is_on_scan = screen.scanned[pane].holds(outline).mean() >= _LEAST_SHARE_ON_SCAN
        if not (is_in_pane and is_on_scan):
            raise UsageError(f"That puts the {name} off the scan, so it was not saved.")


def marked_mm_per_pixel(line: Segment, mm: float, pane: Pane) -> float:
    if pane.scale and not pane.conflict and pane.scale_source not in _RULERS:
        raise UsageError("This scan has its scale already.")
    finest, coarsest = _POSSIBLE_MM_PER_PIXEL
    if not finest * line.length < mm < coarsest * line.length:
        raise UsageError("That distance gives no possible scale. Type it in millimetres.")
    return mm / line.length
