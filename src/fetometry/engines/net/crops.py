"""A finding as the judge sees it: centred, level and of one size, whatever the screen."""

import math

import numpy as np

from fetometry.model.anatomy import LINES
from fetometry.model.geometry import Floats, Shape, affine, chained

CROP_SIDE_PX = 128
CROP_SIZE = (CROP_SIDE_PX, CROP_SIDE_PX)
CROP_CENTRE = (CROP_SIDE_PX - 1) / 2
_RADII_PX = {"head": 57.0, "heart": 38.0}
_ELLIPSE_RADIUS_PX, _BONE_RADIUS_PX = 52.0, 44.0


def crop_radius_px(structure: str) -> float:
    if structure in LINES:
        return _BONE_RADIUS_PX
    return _RADII_PX.get(structure, _ELLIPSE_RADIUS_PX)


def crop_view(structure: str, shape: Shape) -> Floats:
    """The map from a frame to a crop. Bones and heads are turned level, but never over."""
    is_levelled = structure in (*LINES, "head")
    turn = math.radians((shape.angle_deg + 90) % 180 - 90) if is_levelled else 0.0
    zoom = crop_radius_px(structure) / shape.radius
    cos, sin = zoom * math.cos(turn), zoom * math.sin(turn)
    cx, cy = shape.centre
    levelling = np.array([[cos, sin, CROP_CENTRE], [-sin, cos, CROP_CENTRE]])
    return chained(affine(1, 1, -cx, -cy), levelling)
