"""Masks and polygons to the ellipses and segments that are measured."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fetometry.model.geometry import Ellipse, Floats, Segment

Mask = NDArray[np.bool_]
ImageSize = tuple[int, int]
"""Columns and rows."""

_LEAST_POINTS = 6
_LEAST_PIXELS = 12
_MOST_SPECK_SHARE = 0.1
"""A piece under this share of the largest one's area is a slip of the brush."""
_WIDEST_PEN_PX = 5
_MOST_MISFIT_SHARE = 0.08
"""The mean distance of an outline from its ellipse, as a share of the short semi-axis."""
_LEAST_SHARE_DRAWN = 0.6
"""Of the ellipse's way around. A shorter arc does not settle its size."""
_LEAST_BONE_ELONGATION = 2
_EDGE_INSET_PX = 0.45
"""How far inside a region's edge the centres of its outermost pixels lie, on average."""
_TANGENT_REACH_POINTS = 3
_AT_BORDER_PX = 0.6
_STRAIGHT_PX = 1.5
_CUT_OVER_USUAL_SIDE = 3
_LEAST_CUT_SHARE = 0.3
"""Of the outline's greatest width. A straight side that long, in a curved outline, is a cut."""
_LEAST_FILLED_SHARE = 0.4


class UnusableLabel(Exception):
    """A scan's label cannot be used. The message says why, and names no file."""


def _area(polygon: Floats) -> float:
    return cv2.contourArea(polygon.astype(np.float32))


def main_piece(polygons: Sequence[Floats], structure: str) -> Floats:
    largest, *others = sorted(polygons, key=_area, reverse=True)
    if others and _area(others[0]) >= _MOST_SPECK_SHARE * _area(largest):
        raise UnusableLabel(f"The {structure} is in several separate pieces.")
    return largest


def edge_of(mask: Mask, structure: str) -> Floats:
    """The outer edge of a region, between its pixels and their neighbours."""
    if np.count_nonzero(mask) < _LEAST_PIXELS:
        raise UnusableLabel(f"The {structure} is only a few pixels.")
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    centres = main_piece([contour[:, 0].astype(float) for contour in contours], structure)
    ahead = np.roll(centres, -_TANGENT_REACH_POINTS, axis=0)
    behind = np.roll(centres, _TANGENT_REACH_POINTS, axis=0)
    along_x, along_y = (ahead - behind).T
    # OpenCV walks an outer contour anticlockwise on the screen.
    outward = np.stack([-along_y, along_x], axis=1)
    outward /= np.maximum(np.hypot(along_x, along_y), 1)[:, None]
    edge: Floats = centres + _EDGE_INSET_PX * outward
    return edge


def pen_line(mask: Mask) -> Floats | None:
    """The pixels of an outline that was drawn with a thin pen, or None if the mask is filled."""
    pixels = cv2.findNonZero(mask.astype(np.uint8))
    if pixels is None:
        return None
    hull = cv2.convexHull(pixels)
    is_thin = len(pixels) <= _WIDEST_PEN_PX * cv2.arcLength(hull, closed=True)
    is_hollow = len(pixels) < cv2.contourArea(hull) / 2
    return pixels.reshape(-1, 2).astype(float) if is_thin and is_hollow else None


def _share_drawn(ellipse: Ellipse, points: Floats) -> float:
    """All but the widest gap between the points, as a share of the way around."""
    x, y = ((points - ellipse.centre) @ np.linalg.inv(ellipse.semi_axes)).T
    turns = np.sort(np.arctan2(y, x)) / math.tau
    gaps = np.diff(turns, append=turns[0] + 1)
    return 1 - float(gaps.max())


def check_is_filled(mask: Mask, edge: Floats, structure: str) -> None:
    """A broad brush runs along the edge, but a mask of the bone ends at it."""
    if np.count_nonzero(mask) < _LEAST_FILLED_SHARE * _area(edge):
        raise UnusableLabel(
            f"The {structure} is a thick ring, so its edge is unclear. Fill it, or use a thin line."
        )


def without_straight_cuts(edge: Floats) -> Floats:
    """Where a shadow or the fan's edge cuts a mask short, that side is no part of the outline."""
    corners = cv2.approxPolyDP(edge.astype(np.float32), _STRAIGHT_PX, closed=True)[:, 0]
    ends = np.roll(corners, -1, axis=0)
    lengths = np.hypot(*(ends - corners).T)
    least_cut_px = max(
        _CUT_OVER_USUAL_SIDE * np.median(lengths), _LEAST_CUT_SHARE * np.ptp(edge, axis=0).max()
    )
    is_cut = lengths > least_cut_px
    for start, end in zip(corners[is_cut], ends[is_cut], strict=True):
        cut = Segment(*start.tolist(), *end.tolist())
        is_at_its_end = np.hypot(*(edge - cut.centre).T) > cut.radius - _STRAIGHT_PX
        is_off_the_cut = cut.signed_distance(*edge.T) > _STRAIGHT_PX
        edge = edge[is_at_its_end | is_off_the_cut]
    return edge


def ellipse_through(points: Floats, size: ImageSize, structure: str) -> Ellipse:
    """The best fit. Where the image cuts a structure off, its border is no part of the outline."""
    if len(points) < _LEAST_POINTS:
        raise UnusableLabel(f"The {structure} has under {_LEAST_POINTS} points, as a box would.")
    is_inside = (points > _AT_BORDER_PX) & (points < np.subtract(size, 1 + _AT_BORDER_PX))
    points = points[is_inside.all(axis=1)]
    if len(points) < _LEAST_POINTS:
        raise UnusableLabel(f"The {structure} lies along the image's border. Is its mask inverted?")
    no_ellipse = UnusableLabel(f"The {structure} is far from being a whole ellipse.")
    (cx, cy), (width, height), angle_deg = cv2.fitEllipseDirect(points.astype(np.float32))
    try:
        ellipse = Ellipse(cx, cy, width / 2, height / 2, angle_deg)
    except ValueError:
        raise no_ellipse from None
    misfit_px = np.abs(ellipse.signed_distance(*points.T)).mean()
    if misfit_px > _MOST_MISFIT_SHARE * ellipse.b:
        raise no_ellipse
    if _share_drawn(ellipse, points) < _LEAST_SHARE_DRAWN:
        raise no_ellipse
    return ellipse


def segment_along(polygon: Floats, structure: str) -> Segment:
    """From end to end of a bone's outline, along its long axis."""
    moments = cv2.moments(polygon.astype(np.float32))
    if not moments["m00"]:
        raise UnusableLabel(f"The {structure}'s outline holds no area.")
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    direction = np.array([math.cos(angle), math.sin(angle)])
    along = (polygon - centre) @ direction
    across = (polygon - centre) @ (-direction[1], direction[0])
    if np.ptp(along) < _LEAST_BONE_ELONGATION * np.ptp(across):
        raise UnusableLabel(f"The {structure} is too wide for a bone.")
    ends = centre + np.outer((along.min(), along.max()), direction)
    return Segment(*ends.ravel().tolist())


def mask_of_runs(runs: Sequence[int], rows: int, columns: int) -> Mask:
    """Row by row, from the lengths of runs that are outside and inside by turns."""
    if min(runs, default=-1) < 0 or sum(runs) != rows * columns:
        raise UnusableLabel("A mask's run lengths do not add up to its size.")
    is_inside = np.arange(len(runs)) % 2 == 1
    return np.repeat(is_inside, runs).reshape(rows, columns)
