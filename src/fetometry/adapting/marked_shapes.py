"""Which of an operator's calipers outline a whole head, abdomen or femur."""

import math

import numpy as np

from fetometry.adapting.inputs import ADAPTED_MEASURES
from fetometry.model.anatomy import PLANE_OF, Plane
from fetometry.model.geometry import Ellipse, Segment, Shape, affine, inverse
from fetometry.model.markings import Naming, OperatorCaliper
from fetometry.results import Result

_DIAMETER_NAMES = ("TAD", "APAD")
_MOST_DIAMETER_COSINE = 0.26
"""Two diameters cross within 15 degrees of a right angle."""
_MOST_DIAMETER_OFFSET_SHARE = 0.3
"""How far apart their middles may be, as a share of the radius."""


def _plane_shown_by(caliper: OperatorCaliper, seen: Plane | None) -> Plane | None:
    """The view whose whole shape this is, by its name on the screen or else by what we see."""
    plane = seen
    if caliper.named_by in (Naming.PRINTED, Naming.LABEL):
        plane = PLANE_OF.get(caliper.quantity or "")
    if plane is None or plane not in ADAPTED_MEASURES:
        return None
    is_whole_shape = caliper.quantity in (None, ADAPTED_MEASURES[plane])
    is_right_kind = isinstance(caliper.shape, Segment) == plane.structures[0].is_line
    return plane if is_whole_shape and is_right_kind else None


def _ellipse_through(first: Shape, second: Shape) -> Ellipse | None:
    """None unless these are lines that cross squarely, near their middles."""
    if not (isinstance(first, Segment) and isinstance(second, Segment)):
        return None
    cosine = abs(math.cos(math.radians(first.angle_deg - second.angle_deg)))
    offset_share = math.dist(first.centre, second.centre) / first.radius
    if cosine > _MOST_DIAMETER_COSINE or offset_share > _MOST_DIAMETER_OFFSET_SHARE:
        return None
    cx, cy = np.mean([first.centre, second.centre], axis=0).tolist()
    return Ellipse(cx, cy, first.radius, second.radius, first.angle_deg)


def _abdomen_by_diameters(result: Result) -> Shape | None:
    """Many operators mark two crossing diameters, and draw no ellipse."""
    diameters = [each for each in result.calipers if each.quantity in (None, *_DIAMETER_NAMES)]
    is_abdomen = result.plane == Plane.ABDOMEN or any(each.quantity for each in diameters)
    if not is_abdomen or len(diameters) != len(_DIAMETER_NAMES):
        return None
    pane = result.origin.pane
    to_square_pixels = affine(1, pane.aspect if pane else 1)
    ellipse = _ellipse_through(*(each.shape.transformed(to_square_pixels) for each in diameters))
    return ellipse.transformed(inverse(to_square_pixels)) if ellipse else None


def marked_shapes(result: Result) -> list[tuple[Plane, Shape]]:
    """If any of them has a name, those that have none are left out."""
    named: list[tuple[Plane, Shape]] = []
    unnamed: list[tuple[Plane, Shape]] = []
    for caliper in result.calipers:
        plane = _plane_shown_by(caliper, result.plane)
        if plane and caliper.quantity:
            named.append((plane, caliper.shape))
        elif plane:
            unnamed.append((plane, caliper.shape))
    if named or unnamed:
        return named or unnamed
    abdomen = _abdomen_by_diameters(result)
    return [(Plane.ABDOMEN, abdomen)] if abdomen else []
