"""Poses and corrections, which let one regression serve shapes of any size, place and angle.

A pose is the affine map from a unit circle, or a unit bone, to a shape. A correction is a small
change to that unit shape, so it is in the shape's own radii and along its own axes.
"""

import math

import numpy as np

from fetometry.engines.cpbt.regions import wrapped_deg
from fetometry.model.geometry import Ellipse, Floats, Segment, Shape, inverse

_UNIT_CIRCLE = Ellipse(0, 0, 1, 1)
_UNIT_ENDS = np.array([-1.0, 0, 1, 0])
_MOST_CORRECTION_RADII = 0.3


def pose_of(shape: Shape, is_upright: bool, is_mirrored: bool = False) -> Floats:
    """An upright pose stretches without turning, so that the beam still comes from above."""
    turn = math.radians(wrapped_deg(shape.angle_deg))
    cos, sin = math.cos(turn), math.sin(turn)
    side = -1 if is_mirrored else 1
    x, y = shape.centre
    a = shape.radius
    b = shape.b if isinstance(shape, Ellipse) else a
    if not is_upright:
        return np.array([[side * a * cos, -b * sin, x], [side * a * sin, b * cos, y]])
    xx = a * cos**2 + b * sin**2
    xy = (a - b) * cos * sin
    yy = a * sin**2 + b * cos**2
    return np.array([[side * xx, xy, x], [side * xy, yy, y]])


def correction(pose: Floats, target: Shape) -> Floats:
    """In radii: how a bone's ends move, or an ellipse's centre, two stretches and shear."""
    seen = target.transformed(inverse(pose))
    if isinstance(seen, Segment):
        left_to_right = seen.ends if seen.x1 < seen.x2 else seen.ends[::-1]
        return np.asarray(left_to_right.ravel() - _UNIT_ENDS)
    (xx, xy, x), (_, yy, y) = pose_of(seen, is_upright=True).tolist()
    return np.array([x, y, xx - 1, yy - 1, xy])


def corrected(pose: Floats, change: Floats) -> Shape:
    """The shape that a `correction` leads to."""
    change = change.clip(-_MOST_CORRECTION_RADII, _MOST_CORRECTION_RADII)
    if len(change) == len(_UNIT_ENDS):
        return Segment(*(change + _UNIT_ENDS).tolist()).transformed(pose)
    x, y, xx, yy, xy = change.tolist()
    within_pose = np.array([[1 + xx, xy, x], [xy, 1 + yy, y], [0, 0, 1]])
    return _UNIT_CIRCLE.transformed(pose @ within_pose)


def distance(shape: Shape, other: Shape) -> float:
    """The largest part of the correction from one shape to the other."""
    return float(np.abs(correction(pose_of(shape, is_upright=False), other)).max())
