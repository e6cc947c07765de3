"""The paper's detector, applied to each end of a bone.

A hypothesis that runs on into bright tissue still looks like a bone as a whole. Its false end does
not look like an end.
"""

import numpy as np

from fetometry.engines.cpbt.regions import Canvas, upright, wrapped_deg
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Shape

BONE_RADIUS_PX = 32
"""The bone's half-length on an end's canvas."""
END_HALF_SIZE_PX = np.array([22.0, 16.0])
"""Of the region around an end: along the bone, and across it."""
_BORDER_PX = 4
_AVERAGED_SHIFTS_PX = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])


def left_and_right_ends(bone: Shape) -> np.ndarray:
    ends = bone.outline(2)
    return ends[np.argsort(ends[:, 0])]


def end_canvas(
    pyramid: Pyramid, bone: Shape, is_left: bool, shifts_px: np.ndarray
) -> tuple[Canvas, np.ndarray]:
    """A canvas on which the shaft comes from the left; and the end's position, shifted each way."""
    left, right = left_and_right_ends(bone)
    x, y = left if is_left else right
    middle = END_HALF_SIZE_PX.astype(int) + _BORDER_PX + np.abs(shifts_px).max(axis=0)
    width, height = (2 * middle).tolist()
    zoom = BONE_RADIUS_PX / bone.radius
    to_canvas = upright((x, y), wrapped_deg(bone.angle_deg), zoom, (width, height), mirror=is_left)
    canvas = Canvas(pyramid.view(to_canvas, (width, height)), to_canvas)
    return canvas, middle + shifts_px


def ends_log_odds(search: Search, bone: Shape, tree: Tree) -> float:
    """The sum for both ends."""
    total = 0.0
    for is_left in (True, False):
        canvas, corners = end_canvas(search.pyramid, bone, is_left, _AVERAGED_SHIFTS_PX)
        chances = search.classify(canvas, corners, END_HALF_SIZE_PX[None], tree)
        total += float(np.log(chances / (1 - chances)).mean())
    return total
