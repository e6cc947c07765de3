"""A finding as the judge sees it: centred, level and of one size, whatever the screen."""

import math

import numpy as np

from fetometry.model.geometry import Floats, Segment, Shape, affine, chained

PORTRAIT_SIDE_PX = 128
PORTRAIT_SIZE = (PORTRAIT_SIDE_PX, PORTRAIT_SIDE_PX)
PORTRAIT_CENTRE = (PORTRAIT_SIDE_PX - 1) / 2
_RADII_PX = {"head": 57.0, "heart": 38.0}
_ELLIPSE_RADIUS_PX, _BONE_RADIUS_PX = 52.0, 44.0


def portrait_radius_px(structure: str, shape: Shape) -> float:
    usual_px = _BONE_RADIUS_PX if isinstance(shape, Segment) else _ELLIPSE_RADIUS_PX
    return _RADII_PX.get(structure, usual_px)


def portrait_view(structure: str, shape: Shape) -> Floats:
    """The map from a frame to a portrait. Bones and heads are turned level, but never over."""
    is_levelled = isinstance(shape, Segment) or structure == "head"
    turn = math.radians((shape.angle_deg + 90) % 180 - 90) if is_levelled else 0.0
    zoom = portrait_radius_px(structure, shape) / shape.radius
    cos, sin = zoom * math.cos(turn), zoom * math.sin(turn)
    cx, cy = shape.centre
    levelling = np.array([[cos, sin, PORTRAIT_CENTRE], [-sin, cos, PORTRAIT_CENTRE]])
    return chained(affine(1, 1, -cx, -cy), levelling)
