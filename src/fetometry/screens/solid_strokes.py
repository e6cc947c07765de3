"""Finding calipers that are drawn with an unbroken stroke."""

from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, Segment
from fetometry.screens.outlines import LEAST_AXIS_RATIO, DrawnOutline, likely_outlines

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
_GLIMPSED_SHARES, _MOST_DARK_SHARE = np.linspace(0.1, 0.9, 12), 0.2
_NEAR_PX = np.array([(-2, -1, 0, 1, 2, 0, 0, 0, 0), (0, 0, 0, 0, 0, -2, -1, 1, 2)])
"""The x and y of the pixels around a point, among which a stroke near it must pass."""
_BEYOND_END_PX = np.arange(12, 60)
_RULED_POINTS, _EVEN_INK_SHARE = 60, 0.25
_LEAST_EVEN_SHARE, _LEAST_SHARP_SHARE = 0.8, 0.92
_LEAST_UPRIGHT_PX, _LEAST_BULGE_SHARE = 40, 0.12
_NEAR_ENDS = np.r_[3:8, -8:-3]
"""The points just clear of a line's marks."""


def inks_of(layers: list[Frame]) -> list[tuple[Frame, int]]:
    """Each layer with the least level of ink in it. Colour comes first, since it is the plainer."""
    return list(zip(layers, _LEAST_INK_LEVELS, strict=False))[::-1]


def _stroke_along(path: Floats, layer: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each point of a path: the grey on it, the grey beside it, and whether it is thin."""
    onward = np.gradient(path, axis=0)
    across = onward[:, ::-1] * (1, -1) / np.linalg.norm(onward, axis=1, keepdims=True)
    x, y = (path[:, None] + _ACROSS_PX[:, None] * across[:, None]).T.astype(np.float32)
    # One row of samples could slip between the pixels of a thin diagonal.
    samples = [cv2.remap(layer, x + shift, y, cv2.INTER_NEAREST) for shift in (-0.5, 0.5)]
    greys = np.max(samples, axis=0).astype(int)
    middles = greys[_MIDDLE].max(0)
    sides = np.maximum(greys[_LEFT].min(0), greys[_RIGHT].min(0))
    is_thin = (2 * greys > middles + sides).sum(0) <= _WIDEST_STROKE_PX
    return middles, sides, is_thin


def is_ruled(line: Segment, layer: Frame) -> bool:
    """Whether a stroke is thin and of one grey nearly all the way, as no bone or membrane is."""
    middles, sides, is_thin = _stroke_along(line.outline(_RULED_POINTS), layer)
    ink_levels = np.median(middles)
    is_even = np.abs(middles - ink_levels) <= _EVEN_INK_SHARE * ink_levels
    is_sharp = is_thin & (middles > sides)
    return bool(is_even.mean() >= _LEAST_EVEN_SHARE and is_sharp.mean() >= _LEAST_SHARP_SHARE)


def _is_inked(path: Floats, layer: Frame, least_levels: int) -> bool:
    """Whether a stroke runs all along a path. On bright bone it is only as bright as elsewhere."""
    middles, sides, is_thin = _stroke_along(path, layer)
    is_plain = middles - sides >= min(_STANDS_OUT_LEVELS, least_levels // 2)
    if (is_plain & is_thin).mean() < _LEAST_PLAIN_SHARE:
        return False
    ink_levels = np.median(middles[is_plain])
    is_inked = middles >= ink_levels * np.where(is_plain, _DIMMEST_SHARE, _AS_BRIGHT_SHARE)
    is_inked_to_ends = is_inked[_NEAR_ENDS].mean() >= _LEAST_INKED_SHARE
    return bool(
        is_inked_to_ends and ink_levels >= least_levels and is_inked.mean() >= _LEAST_INKED_SHARE
    )


def _may_be_inked(paths: Floats, layer: Frame, least_levels: int) -> np.ndarray:
    """A quick look at a few points of each path. Most cross something too dark to be ink."""
    x, y = np.moveaxis(np.rint(paths).astype(int), -1, 0)[..., None] + _NEAR_PX[:, None, None]
    greys = layer[y.clip(0, len(layer) - 1), x.clip(0, layer.shape[1] - 1)].max(-1)
    return np.asarray((greys < _DIMMEST_SHARE * least_levels).mean(1) <= _MOST_DARK_SHARE)


def _runs_on(line: Segment, layer: Frame, least_levels: int) -> bool:
    """Whether the stroke goes on past an end. That is then no mark, but two lines' crossing."""
    outwards = (line.ends - line.centre) / line.radius
    beyond = line.ends[:, None] + _BEYOND_END_PX[:, None] * outwards[:, None]
    return any(_is_inked(path, layer, least_levels) for path in beyond)


def solid_lines(layers: list[Frame], marks: Floats) -> Iterator[Segment]:
    """The pairs of marks that a stroke joins, the longest first."""
    pairs = [Segment(*first, *second) for first, second in combinations(marks.tolist(), 2)]
    lines = [line for line in pairs if line.length >= _LEAST_LINE_PX]
    if not lines:
        return
    lines.sort(key=lambda line: -line.length)
    starts, ends = np.stack([line.ends for line in lines], 1)[:, :, None]
    glimpses = starts + (ends - starts) * _GLIMPSED_SHARES[:, None]
    inks = [(ink, _may_be_inked(glimpses, *ink)) for ink in inks_of(layers)]
    for index, line in enumerate(lines):
        for ink, may_be_inked in inks:
            point_count = max(_LEAST_LINE_PX, round(line.length / _LINE_STEP_PX))
            if may_be_inked[index] and _is_inked(line.outline(point_count), *ink):
                if not _runs_on(line, *ink):
                    yield line
                break


def stroke_mask(layer: Frame, least_levels: int, skipped: list[Box]) -> Frame:
    """1 wherever something is bright and thin."""
    ridges = cv2.morphologyEx(layer, cv2.MORPH_TOPHAT, _STROKE)
    least_ridge_levels = min(least_levels, _LEAST_RIDGE_LEVELS)
    mask = ((ridges >= least_ridge_levels) & (layer >= least_levels)).view(np.uint8)
    for box in skipped:
        (box & Box.of(layer)).crop(mask)[:] = 0
    return np.asarray(mask)


def _may_be_a_side(piece: np.ndarray) -> bool:
    """An outline has upright, curved sides. Echoes are nearly level, and a grey bar is straight."""
    _, _, width, height = cv2.boundingRect(piece)
    is_upright = height >= max(_LEAST_UPRIGHT_PX, LEAST_AXIS_RATIO * width)
    return is_upright and width >= _LEAST_BULGE_SHARE * height


def _stroke_points(mask: Frame) -> Floats:
    """A sample of the strokes that are longer than a letter or a grain of speckle."""
    pieces = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    long = [piece[:, 0] for piece in pieces if len(piece) >= _LEAST_PIECE_PX]
    long = [piece for piece in long if max(cv2.boundingRect(piece)[2:]) >= _LEAST_PIECE_PX]
    if not any(map(_may_be_a_side, long)) or sum(map(len, long)) < _LEAST_POINTS:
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
