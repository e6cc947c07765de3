"""Following a row of evenly spaced ticks from a first guess, and measuring each tick."""

import math
from dataclasses import dataclass

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.screens.rulers.thin_marks import FAINT_LEVELS, STRONG_LEVELS, ThinMarks

LEAST_TICKS, _MOST_TICKS = 5, 80
_LEAST_FITTED_TICKS = 3
_LEAST_SPAN_SHARE, _LEAST_FOUND_SHARE, _LEAST_CLEAN_SHARE = 0.35, 0.7, 0.5
_MOST_SCATTER_PX = 0.9
_WHOLE_PIXEL_SCATTER_PX = 0.29
"""Ticks are drawn on whole pixels, which alone scatters them by this."""
_ROUNDS = ((4, 2.0), (10, 1.7), (_MOST_TICKS, 1.7), (_MOST_TICKS, 1.3))
"""How many ticks out from the first each round of fitting goes, and its tolerance in pixels."""
_INK_SHARE = 0.3
_MOST_CLUTTER_PIXELS = 2
_LONGEST_TICK_SIDES = 1.8


@dataclass(frozen=True, slots=True)
class TickRow:
    numbers: np.ndarray
    """Each tick's place in the row. A missing one leaves a gap."""
    points: Floats
    sizes: Floats
    """Two measures of each tick's length. Resampling can upset either, but not both alike."""
    step: tuple[float, float]
    """From one tick to the next, fitted over them all."""
    margin: float
    """Half-width of the step's 95% interval, as a share."""


@dataclass(frozen=True, slots=True)
class _PitchFit:
    numbers: np.ndarray
    points: Floats
    step: Floats
    step_error_px: float


def _sites(marks: ThinMarks, start: Floats, step: Floats) -> tuple[np.ndarray, Floats]:
    """The number and place of every tick that the row would have in the frame."""
    rows, columns = marks.frame.shape
    numbers = np.arange(-int(start[1] / step[1]), int((rows - 1 - start[1]) / step[1]) + 1)
    sites = start + numbers[:, None] * step
    if not step[0]:
        return numbers, sites
    is_inside = (sites[:, 0] >= 0) & (sites[:, 0] <= columns - 1)
    return numbers[is_inside], sites[is_inside]


def _fitted(marks: ThinMarks, start: Floats, step: Floats, least_levels: float) -> _PitchFit | None:
    """Follow a row outwards, and fit a line to its ticks."""
    is_upright = not step[0]
    for most_number, tolerance_px in _ROUNDS:
        numbers, sites = _sites(marks, start, step)
        points, strengths = marks.located(sites, is_upright)
        is_found = (strengths >= least_levels) & (np.abs(points - sites).max(1) < tolerance_px)
        is_complete = is_found.all()
        if not is_complete:
            is_found &= np.abs(numbers) <= most_number
            numbers, points = numbers[is_found], points[is_found]
        if len(numbers) < _LEAST_FITTED_TICKS:
            return None
        middle = numbers.sum() / len(numbers)
        centred = numbers - middle
        step = centred @ points / (centred @ centred)
        if is_upright:
            step[0] = 0
        start = points.sum(0) / len(points) - middle * step
        if is_complete:
            break
    residuals = (points - start - numbers[:, None] * step).ravel()
    scatter_px = math.sqrt(residuals @ residuals / (len(numbers) - 2))
    if scatter_px > _MOST_SCATTER_PX:
        return None
    error_px = 2 * max(scatter_px, _WHOLE_PIXEL_SCATTER_PX) / math.sqrt(centred @ centred)
    return _PitchFit(numbers, points, step, error_px)


def _sizes_and_cleanness(marks: ThinMarks, points: Floats) -> tuple[Floats, np.ndarray]:
    """A tick is clean if, on one side at least, little else is there. Letters are not."""
    reach, side = marks.reach_px, marks.side_px
    patches, centres = marks.patches(points, 2 * reach, side)
    own_rows = slice(2 * reach - reach // 2 - 1, 2 * reach + reach // 2 + 2)
    own = patches[:, own_rows]
    peaks = own[:, :, side - 1 : side + 2].max((1, 2))

    ink = np.where(own >= _INK_SHARE * peaks[:, None, None], own, 0)
    column_peaks, column_sums = ink.max(1), ink.sum(1)
    has_ink = column_peaks > 0
    has_ink[:, side] = True
    leftwards = np.logical_and.accumulate(has_ink[:, side::-1], axis=1)
    rightwards = np.logical_and.accumulate(has_ink[:, side:], axis=1)
    is_of_tick = np.concatenate([leftwards[:, :0:-1], rightwards], axis=1)
    sizes = (np.array([column_peaks, column_sums]) * is_of_tick).sum(2)

    x, y = centres.T
    behind = marks.frame[y, x].astype(float) - marks.excess[y, x]
    # A tick of one grey stands out less on bright tissue.
    headroom = np.maximum((behind + peaks).max() - behind, FAINT_LEVELS)

    is_clutter = patches > peaks[:, None, None] // 2
    is_clutter[:, own_rows] = False
    clutter = is_clutter.sum(1)
    least_clutter = np.minimum(clutter[:, : side + 2].sum(1), clutter[:, side - 1 :].sum(1))
    is_plain = (peaks >= STRONG_LEVELS) | (behind < FAINT_LEVELS)
    return sizes / headroom, is_plain & (least_clutter <= _MOST_CLUTTER_PIXELS)


def tick_row(
    marks: ThinMarks, start: Floats, step: Floats, least_levels: float, is_known: bool = False
) -> TickRow | None:
    """The row through `start`, if it is a ruler's. `is_known` says that a coarser one was."""
    fit = _fitted(marks, start, step, least_levels)
    if fit is None:
        return None
    places, pitch_px = int(fit.numbers[-1] - fit.numbers[0]) + 1, math.hypot(*fit.step)
    if not max(LEAST_TICKS, _LEAST_FOUND_SHARE * places) <= len(fit.numbers) <= _MOST_TICKS:
        return None
    if places * pitch_px < _LEAST_SPAN_SHARE * len(marks.frame):
        return None
    points = np.minimum(np.maximum(fit.points, 0), np.subtract(marks.frame.shape[::-1], 1))
    sizes, is_clean = _sizes_and_cleanness(marks, points)
    if not is_known and is_clean.sum() < _LEAST_CLEAN_SHARE * len(points):
        return None
    is_too_long = sizes[0] > _LONGEST_TICK_SIDES * marks.side_px
    if 2 * is_too_long.sum() > len(points):
        return None
    return TickRow(
        fit.numbers, points, sizes, tuple(fit.step.tolist()), fit.step_error_px / pitch_px
    )
