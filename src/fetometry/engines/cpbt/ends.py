"""The paper's detector, applied to each end of a bone.

A hypothesis that runs on into bright tissue still looks like a bone as a whole. Its false end does
not look like an end.
"""

from itertools import product

import cv2
import numpy as np

from fetometry.engines.cpbt.regions import Canvas, upright, wrapped_deg
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Segment, Shape

BONE_RADIUS_PX = 32
"""The bone's half-length on an end's canvas."""
END_HALF_SIZE_PX = np.array([22.0, 16.0])
"""Of the region around an end: along the bone, and across it."""
_BORDER_PX = 4
_AVERAGED_SHIFTS_PX = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])

# Where else an end is looked for.
_SLIDES_ALONG_PX = np.arange(-22, 23)
_SLIDES_ACROSS_PX = np.arange(-4, 5)
_SLIDING_SHIFTS_PX = np.array(list(product(_SLIDES_ALONG_PX, _SLIDES_ACROSS_PX)))
_PLACES_PER_END = 2
_SAME_PLACE_PX = 5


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


def _log_odds(search: Search, canvas: Canvas, corners: np.ndarray, tree: Tree) -> Floats:
    (chances,) = search.classify(canvas, corners, END_HALF_SIZE_PX[None], tree)
    log_odds: Floats = np.log(chances / (1 - chances))
    return log_odds


def ends_log_odds(search: Search, bone: Shape, tree: Tree) -> float:
    """The sum for both ends."""
    total = 0.0
    for is_left in (True, False):
        canvas, corners = end_canvas(search.pyramid, bone, is_left, _AVERAGED_SHIFTS_PX)
        total += float(_log_odds(search, canvas, corners, tree).mean())
    return total


def _likeliest_ends(search: Search, bone: Shape, is_left: bool, tree: Tree) -> list[Floats]:
    """The best few places for one end, along the bone's axis, in the frame's pixels."""
    canvas, corners = end_canvas(search.pyramid, bone, is_left, _SLIDING_SHIFTS_PX)
    grid_shape = len(_SLIDES_ALONG_PX), len(_SLIDES_ACROSS_PX)
    scores = cv2.blur(_log_odds(search, canvas, corners, tree).reshape(grid_shape), (3, 3))
    ends = []
    for _ in range(_PLACES_PER_END):
        best = int(scores.argmax())
        ends.append(canvas.in_frame(corners[best]))
        along_px, _across_px = _SLIDING_SHIFTS_PX[best]
        is_same_place = np.abs(_SLIDES_ALONG_PX - along_px) <= _SAME_PLACE_PX
        scores[is_same_place] = -np.inf
    return ends


def with_other_ends(search: Search, bone: Shape, tree: Tree) -> list[Shape]:
    """Shorter and longer hypotheses along the same shaft, which the coarse search may miss."""
    lefts = _likeliest_ends(search, bone, is_left=True, tree=tree)
    rights = _likeliest_ends(search, bone, is_left=False, tree=tree)
    return [Segment(*left.tolist(), *right.tolist()) for left, right in product(lefts, rights)]
