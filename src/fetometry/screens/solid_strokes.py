"""Finding calipers that are drawn with an unbroken stroke."""

from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, Segment
from fetometry.screens.outlines import DrawnOutline, likely_outlines

_ACROSS_PX = np.arange(-6, 7)
_MIDDLE, _LEFT, _RIGHT = slice(4, 9), slice(0, 3), slice(10, 13)
_STANDS_OUT_LEVELS, _WIDEST_STROKE_PX = 25, 5
_LEAST_PLAIN_SHARE, _LEAST_INKED_SHARE = 0.45, 0.88
_AS_BRIGHT_SHARE, _DIMMEST_SHARE = 0.85, 0.5
_LEAST_INK_LEVELS = (150, 20)
"""In grey, and in colour alone."""
_LEAST_RIDGE_LEVELS = 35
_LEAST_LINE_PX, _LEAST_PIECE_PX = 30, 24
_LEAST_POINTS, _MOST_POINTS = 150, 300
_STROKE = np.ones((7, 7), np.uint8)
_LINE_STEP_PX = 2
_NEAR_ENDS = np.r_[3:8, -8:-3]
"""The points just clear of a line's marks."""


def inks_of(layers: list[Frame]) -> list[tuple[Frame, int]]:
    """Each layer with the least level of ink in it. Colour comes first, since it is the plainer."""
    return list(zip(layers, _LEAST_INK_LEVELS, strict=False))[::-1]


def _is_inked(path: Floats, layer: Frame, least_levels: int) -> bool:
    """Whether a stroke runs all along a path. On bright bone it is only as bright as elsewhere."""
    onward = np.gradient(path, axis=0)
    across = onward[:, ::-1] * (1, -1) / np.linalg.norm(onward, axis=1, keepdims=True)
    x, y = (path[:, None] + _ACROSS_PX[:, None] * across[:, None]).T.astype(np.float32)
    # One row of samples could slip between the pixels of a thin diagonal.
    samples = [cv2.remap(layer, x + shift, y, cv2.INTER_NEAREST) for shift in (-0.5, 0.5)]
    greys = np.max(samples, axis=0).astype(int)
    middles = greys[_MIDDLE].max(0)
    sides = np.maximum(greys[_LEFT].min(0), greys[_RIGHT].min(0))
    is_plain = middles - sides >= min(_STANDS_OUT_LEVELS, least_levels // 2)
    is_thin = (2 * greys > middles + sides).sum(0) <= _WIDEST_STROKE_PX
    if (is_plain & is_thin).mean() < _LEAST_PLAIN_SHARE:
        return False
    ink_levels = np.median(middles[is_plain])
    is_inked = middles >= ink_levels * np.where(is_plain, _DIMMEST_SHARE, _AS_BRIGHT_SHARE)
    is_inked_to_ends = is_inked[_NEAR_ENDS].mean() >= _LEAST_INKED_SHARE
    return bool(
        is_inked_to_ends and ink_levels >= least_levels and is_inked.mean() >= _LEAST_INKED_SHARE
    )


def solid_lines(layers: list[Frame], marks: Floats) -> Iterator[Segment]:
    """The pairs of marks that a stroke joins, the longest first."""
    pairs = [Segment(*first, *second) for first, second in combinations(marks.tolist(), 2)]
    for line in sorted(pairs, key=lambda line: -line.length):
        path = line.outline(max(_LEAST_LINE_PX, round(line.length / _LINE_STEP_PX)))
        if line.length >= _LEAST_LINE_PX and any(_is_inked(path, *ink) for ink in inks_of(layers)):
            yield line


def stroke_mask(layer: Frame, least_levels: int, skipped: list[Box]) -> Frame:
    """1 wherever something is bright and thin."""
    ridges = cv2.morphologyEx(layer, cv2.MORPH_TOPHAT, _STROKE)
    least_ridge_levels = min(least_levels, _LEAST_RIDGE_LEVELS)
    mask = ((ridges >= least_ridge_levels) & (layer >= least_levels)).view(np.uint8)
    for box in skipped:
        (box & Box.of(layer)).crop(mask)[:] = 0
    return np.asarray(mask)


def _stroke_points(mask: Frame) -> Floats:
    """A sample of the strokes that are longer than a letter or a grain of speckle."""
    pieces = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    long = [piece[:, 0] for piece in pieces if max(cv2.boundingRect(piece)[2:]) >= _LEAST_PIECE_PX]
    if sum(map(len, long)) < _LEAST_POINTS:
        return np.empty((0, 2))
    points = np.concatenate(long).astype(float)
    return points[:: 1 + len(points) // _MOST_POINTS]


def solid_outline(layers: list[Frame], skipped: list[Box]) -> DrawnOutline | None:
    """A skull is a ring too, but a thicker one, and has gaps where the beam runs along it."""
    for layer, least_levels in inks_of(layers):
        for outline in likely_outlines(_stroke_points(stroke_mask(layer, least_levels, skipped))):
            if _is_inked(outline.path, layer, least_levels):
                return outline
    return None
