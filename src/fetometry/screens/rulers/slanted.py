"""Finding a ruler of dots along a fan's edge."""

import cv2
import numpy as np

from fetometry.model.geometry import Floats, Frame
from fetometry.screens.rulers.thin_marks import FAINT_LEVELS, ThinMarks, reach_px_for
from fetometry.screens.rulers.tick_rows import LEAST_TICKS, TickRow, tick_row

_DOT_LEVELS = 50
_MOST_DOTS, _MOST_CORNERS = 120, 2400
_TURNS = np.arange(12) * np.pi / 6
_RINGS = np.concatenate(
    [radius * np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1) for radius in (1.2, 1.7, 2.4)]
)
"""Places around a dot, in units of the reach."""
_IS_UPPER, _ASIDE = _RINGS[:, 1] < np.finfo(np.float32).eps, 0.3
_UPPER_SIDES = [_IS_UPPER & (sign * _RINGS[:, 0] > _ASIDE) for sign in (-1, 1)]
_AS_BRIGHT_SHARE = 0.8
_LEAST_SLANT_DEG, _MOST_SLANT_DEG = 4, 62
_LEAST_STEP_REACHES, _LEAST_STEPS_A_FRAME = 3, 6
_ONWARD_STEPS = np.array([-2, -1, 2, 3])
_SHIFTS_X, _SHIFTS_Y = np.indices((3, 3)).reshape(2, -1, 1)
_LEAST_ONWARD_DOTS, _PAIRS_TRIED = 2, 2
_OUTSIDE_SHARES = np.linspace(0.03, 0.3, 12)
"""How far out from a ruler the screen is looked at, as shares of the frame's width."""
_EMPTY_LEVELS, _LEAST_EMPTY_SHARE = 2, 0.75


def _dots(frame: Frame) -> np.ndarray:
    """Small marks that stand alone, with darkness above them to the left or to the right."""
    reach, width = reach_px_for(len(frame)), frame.shape[1]
    inner = frame[reach:-reach, reach:-reach]
    beside = cv2.max(frame[reach:-reach, : -2 * reach], frame[reach:-reach, 2 * reach :])
    cv2.max(beside, frame[: -2 * reach, reach:-reach], beside)
    cv2.max(beside, frame[2 * reach :, reach:-reach], beside)
    is_mark = cv2.subtract(inner, beside, beside).ravel() >= _DOT_LEVELS
    marked = is_mark.nonzero()[0]
    if len(marked) < LEAST_TICKS:
        return np.empty((0, 2), int)
    row = inner.shape[1]
    earlier_neighbours = np.maximum(marked[:, None] - (1, row - 1, row, row + 1), 0)
    corners = marked[~is_mark[earlier_neighbours].any(1)][:_MOST_CORNERS]
    points = np.stack(np.divmod(corners, row)[::-1], 1) + reach
    around = points[:, None] + np.rint(reach * _RINGS).astype(int)
    greys = frame[around[..., 1].clip(0, len(frame) - 1), around[..., 0].clip(0, width - 1)]
    is_as_bright = greys > _AS_BRIGHT_SHARE * frame[points[:, 1], points[:, 0], None]
    darker_side = np.minimum(*(greys[:, side].max(1) for side in _UPPER_SIDES))
    return np.asarray(
        points[(is_as_bright.sum(1) <= 1) & (darker_side < FAINT_LEVELS)][:_MOST_DOTS]
    )


def _likely_steps(dots: Floats, marks: ThinMarks) -> list[tuple[Floats, Floats]]:
    """A dot and the step to its neighbour, for the pairs whose step leads on to the most dots."""
    places = (dots[:, 0] + 1j * dots[:, 1]).astype(np.complex64)
    steps = places - places[:, None]
    lengths = np.abs(steps)
    slant_deg = np.degrees(np.arctan2(np.abs(steps.real), steps.imag))
    is_step = (slant_deg > _LEAST_SLANT_DEG) & (slant_deg < _MOST_SLANT_DEG)
    is_step &= lengths > _LEAST_STEP_REACHES * marks.reach_px
    is_step &= lengths < len(marks.frame) / _LEAST_STEPS_A_FRAME
    first, second = np.nonzero(is_step)

    # A map at half size, with a border, of where there is a dot to within a few pixels.
    is_dot = np.zeros(np.array(marks.frame.shape) // 2 + 3, bool)
    x, y = (dots / 2).astype(int).T
    is_dot[y + _SHIFTS_Y, x + _SHIFTS_X] = True
    onward = (places[first, None] + steps[first, second, None] * _ONWARD_STEPS) / 2 + (1 + 1j)
    x = onward.real.clip(0, is_dot.shape[1] - 1).astype(int)
    y = onward.imag.clip(0, is_dot.shape[0] - 1).astype(int)
    hits = is_dot[y, x].sum(1)
    best = np.lexsort((lengths[first, second], -hits))[:_PAIRS_TRIED]
    return [
        (dots[first[pair]], dots[second[pair]] - dots[first[pair]])
        for pair in best
        if hits[pair] >= _LEAST_ONWARD_DOTS
    ]


def _borders_the_scan(row: TickRow, frame: Frame) -> bool:
    """Whether the screen outside the row is empty. A caliper's dots have tissue on both sides."""
    outwards = np.sign(row.step[0]) * _OUTSIDE_SHARES * frame.shape[1]
    x, y = np.rint(row.points).astype(int).T
    columns = x[:, None] + outwards.astype(int)
    is_off_screen = (columns < 0) | (columns >= frame.shape[1])
    greys = frame[y[:, None], columns.clip(0, frame.shape[1] - 1)].astype(int)
    is_empty = np.abs(greys - np.median(greys)) <= _EMPTY_LEVELS
    is_empty_outside = (is_empty | is_off_screen).mean(1) >= _LEAST_EMPTY_SHARE
    return bool(is_empty_outside.mean() >= _LEAST_EMPTY_SHARE)


def slanted_row(frame: Frame) -> TickRow | None:
    corners = _dots(frame)
    if len(corners) < LEAST_TICKS:
        return None
    marks = ThinMarks(frame)
    dots = marks.located(corners.astype(float), is_upright=False)[0]
    for start, step in _likely_steps(dots, marks):
        row = tick_row(marks, start, step, FAINT_LEVELS)
        if row and _borders_the_scan(row, frame):
            return row
    return None
