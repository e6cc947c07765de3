"""Painting tissue over calipers and text, so that a network cannot learn to follow them."""

from collections.abc import Sequence

import cv2
import numpy as np

from fetometry.model.geometry import Box, Ellipse, Floats, Frame, Segment, Shape, moved
from fetometry.screens.caliper_parts import grey_and_colour
from fetometry.screens.edges import SharpEdges
from fetometry.screens.shrinking import working_size
from fetometry.screens.spots import ridge_levels, spots_at, thin_places
from fetometry.screens.text_lines import find_text_lines

_ON_PATH_PX, _MARK_REACH_PX, _NUMBER_REACH_PX = 3, 14, 40
_ON_PATH_LEVELS, _MARK_LEVELS, _NUMBER_LEVELS, _NEVER_LEVELS = 12, 18, 30, 255
"""How far ink stands out from the speckle around it. Where ink is expected, less will do."""
_LIKELY, _PROBABLE = 0.5, 0.8
_BOLD_PX, _TEXT_MARGIN_PX, _PATH_STEP_PX = 9, 3, 4
_SPECKLE_WINDOW = (15, 15)
_RIM = np.ones((3, 3), np.uint8)
_INPAINT_RADIUS_PX = 2


def _path(shape: Shape) -> np.ndarray:
    count = 2 + round(2 * np.pi * shape.radius / _PATH_STEP_PX)
    return np.rint(shape.outline(count)).astype(np.int32)


def _mark_places(layer: Frame, shape: Shape) -> Floats:
    """A line has a mark at each end, and an ellipse may have one anywhere on its outline."""
    if isinstance(shape, Segment):
        return shape.ends
    spots = spots_at(layer, _path(shape))
    return spots.points[spots.mark_chances > _LIKELY]


def _stray_places(layer: Frame, calipers: Sequence[Shape]) -> Floats:
    """The dots and marks within an ellipse, of a diameter that was not found."""
    ellipses = [shape for shape in calipers if isinstance(shape, Ellipse)]
    if not ellipses:
        return np.empty((0, 2))
    places = thin_places(layer)
    distances_px = np.min([each.signed_distance(*places.T) for each in ellipses], axis=0)
    spots = spots_at(layer, places[distances_px < 0])
    return spots.points[spots.dot_chances + spots.mark_chances > _PROBABLE]


def _zones(layer: Frame, places: Floats, reach_px: int, levels: int) -> Frame:
    zones = np.full_like(layer, _NEVER_LEVELS)
    for place in np.rint(places).astype(int).tolist():
        cv2.circle(zones, place, reach_px, levels, cv2.FILLED)
    return zones


def _over_speckle(ridges: Frame) -> Frame:
    return np.asarray(cv2.subtract(ridges, cv2.blur(ridges, _SPECKLE_WINDOW)))


def _caliper_ink(layer: Frame, calipers: Sequence[Shape]) -> np.ndarray:
    """Tissue has thin level strokes too, so one is ink only at a mark."""
    marks = np.concatenate([_mark_places(layer, shape) for shape in calipers])
    at_marks = _zones(layer, marks, _MARK_REACH_PX, _MARK_LEVELS)
    least_levels = np.minimum(at_marks, _zones(layer, marks, _NUMBER_REACH_PX, _NUMBER_LEVELS))
    cv2.polylines(least_levels, list(map(_path, calipers)), True, _ON_PATH_LEVELS, 2 * _ON_PATH_PX)
    is_ink = _over_speckle(ridge_levels(layer)) > least_levels
    level_ridges = ridge_levels(np.ascontiguousarray(layer.T)).T
    is_ink |= level_ridges > at_marks
    centres = np.vstack([marks, _stray_places(layer, calipers)])
    is_centre = _zones(layer, centres, _ON_PATH_PX - 1, 0) == 0
    return np.asarray(is_ink | is_centre)


def _text_boxes(frame: Frame) -> list[Box]:
    working, to_screen = working_size(frame)
    lines = find_text_lines(SharpEdges.of(working))
    boxes = [line.box for line in lines if line.text >= _LIKELY]
    corners = (np.array([(box.left, box.top), (box.right, box.bottom)]) for box in boxes)
    return [Box.around(moved(each, to_screen), _TEXT_MARGIN_PX) & Box.of(frame) for each in corners]


def without_markings(
    frame: Frame, calipers: Sequence[Shape], rgb: np.ndarray | None = None
) -> Frame:
    """A copy of a frame, with its calipers and its text filled in from the tissue around them.

    Only what stands out as ink does is touched, so bone between the dots stays as it is. This is
    no way to hide a name: `redaction.without_text` is. `rgb` is the frame in colour.
    """
    is_ink = np.zeros_like(frame)
    for layer in grey_and_colour(frame, rgb) if calipers else ():
        is_ink |= _caliper_ink(layer, calipers)
    for box in _text_boxes(frame):
        text = box.crop(frame)
        box.crop(is_ink)[cv2.absdiff(text, cv2.medianBlur(text, _BOLD_PX)) > _MARK_LEVELS] = 1
    filled = cv2.inpaint(frame, cv2.dilate(is_ink, _RIM), _INPAINT_RADIUS_PX, cv2.INPAINT_NS)
    return np.asarray(filled)
