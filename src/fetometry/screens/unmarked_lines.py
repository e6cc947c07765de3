"""Finding a solid line whose ends are bars across it, or are lost where it meets an outline."""

from collections.abc import Iterator

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, Segment
from fetometry.screens.dotted_lines import along_and_off, lies_along
from fetometry.screens.outlines import DrawnOutline, are_crossings
from fetometry.screens.solid_strokes import inks_of, is_ruled, solid_lines, stroke_mask

_LEAST_LENGTH_PX, _MOST_GAP_PX = 30, 8
_LINES_TRIED, _BARS_TRIED = 4, 5
_ON_STROKE_PX = 2.5
_BAR_OFFSETS_PX = np.array([-5, -4, 4, 5])
_BAR_SIDE_PX, _LEAST_BAR_LEVELS = 4, 12
_LEAST_SLANT_DEG = 0.7
"""A focus bar, a scale bar and a box's side are exactly upright or level, but in no outline."""


def _longest_strokes(mask: Frame) -> Iterator[Segment]:
    found = cv2.HoughLinesP(
        mask, 1, np.pi / 180, _LEAST_LENGTH_PX, None, _LEAST_LENGTH_PX, _MOST_GAP_PX
    )
    if found is None:
        return
    points = np.argwhere(mask)[:, ::-1].astype(np.float32)
    lines = [Segment(*ends) for ends in found.reshape(-1, 4).tolist()]
    for line in sorted(lines, key=lambda line: -line.length)[:_LINES_TRIED]:
        for _ in range(2):
            own = points[along_and_off(line, points)[1] <= _ON_STROKE_PX]
            dx, dy, x, y = cv2.fitLine(own, cv2.DIST_HUBER, 0, 0.01, 0.01).ravel().tolist()
            line = Segment(x, y, x + dx, y + dy)
        yield line


def _bars_along(line: Segment, layer: Frame) -> Floats:
    """The plainest places at which a thin stroke crosses the line, from one end to the other."""
    start, onward = line.ends[0], line.ends[1] - line.ends[0]
    reach_px = max(layer.shape)
    path = start + np.arange(-reach_px, reach_px)[:, None] * onward
    across = _BAR_OFFSETS_PX[:, None] * onward[::-1] * (1, -1)
    x, y = (path[:, None] + across).T.astype(np.float32)
    greys = cv2.remap(layer, x, y, cv2.INTER_LINEAR).astype(int)
    beside = np.maximum(np.roll(greys, _BAR_SIDE_PX, 1), np.roll(greys, -_BAR_SIDE_PX, 1))
    levels = (greys - beside).reshape(2, 2, -1).mean(1).min(0)
    places = []
    for _ in range(_BARS_TRIED):
        peak = int(levels.argmax())
        if levels[peak] < _LEAST_BAR_LEVELS:
            break
        places.append(peak)
        levels[max(0, peak - _BAR_SIDE_PX) : peak + _BAR_SIDE_PX + 1] = 0
    return np.asarray(path[sorted(places)])


def _is_slanted(line: Segment) -> bool:
    return min(line.angle_deg % 90, -line.angle_deg % 90) >= _LEAST_SLANT_DEG


def unmarked_lines(
    layers: list[Frame], skipped: list[Box], outlines: list[DrawnOutline]
) -> list[Segment]:
    """`outlines` are those that are found already."""
    lines: list[Segment] = []
    paths = [np.rint(outline.path).astype(np.int32) for outline in outlines]
    for layer, least_levels in inks_of(layers):
        mask = stroke_mask(layer, least_levels, skipped)
        cv2.polylines(mask, paths, True, 0, 2 * _BAR_SIDE_PX)
        for stroke in _longest_strokes(mask):
            if not outlines and not _is_slanted(stroke):
                continue
            bars = _bars_along(stroke, layer)
            line = next(solid_lines(layers, bars[~are_crossings(bars, outlines)]), None)
            if line and is_ruled(line, layer) and not any(lies_along(line, each) for each in lines):
                lines.append(line)
    return lines
