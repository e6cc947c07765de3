"""The network's maps to shapes, with measures of how well they fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.engines.net.layout import CELL_X, CELL_Y, EDGE_SOFTNESS_PX, STRIDE
from fetometry.model.geometry import Ellipse, Floats, Segment, Shape

_MIN_EDGE_POINTS = 12
_END_WINDOW_PX = 11.0
_USUAL_END_PEAK = 0.82
_SHAFT_OVERHANG_PX = 7.0
"""How much longer than the bone its mask's cells reach, since the mask has round caps."""
_ROBUST_ROUNDS = 3
_FAINT_DEPTH, FAINT_LOGIT = 3.0, -3.0
_X_OF_CELL, _Y_OF_CELL = (at.astype(float).ravel() for at in np.broadcast_arrays(CELL_X, CELL_Y))


@dataclass(frozen=True, slots=True)
class Fit:
    shape: Shape
    sharpness: float
    """1 where the edge or ends are as crisp as in training, towards 0 where they are vague."""
    misfit: float
    """Mean distance of the mask's edge from the shape, as a share of its radius."""


def decode(maps: Mapping[str, Floats], structure: str, faintest_logit: float = 0) -> Fit | None:
    """A mask that stays below zero is raised, by as much as `faintest_logit` allows.

    A faint one will do to frame the next look. So it will for a bone's shaft, as its ends count.
    """
    logits, ends = maps[structure], maps.get(f"{structure}-ends")
    floor = faintest_logit if ends is None else min(faintest_logit, FAINT_LOGIT)
    if floor:
        logits = logits - min(max(float(logits.max()) - _FAINT_DEPTH, floor), 0)
    if (region := _strongest_region(logits)) is None:
        return None
    return _ellipse(region, logits) if ends is None else _segment(region, ends)


def _strongest_region(logits: Floats) -> np.ndarray | None:
    count, regions = cv2.connectedComponents((logits > 0).view(np.uint8), connectivity=8)
    if count < 2:
        return None
    strength = np.bincount(regions.ravel(), np.clip(logits, 0, 3).ravel()) if count > 2 else (0, 1)
    return np.asarray(regions == np.argmax(strength))


def _edge_points(region: np.ndarray, logits: Floats) -> tuple[Floats, Floats, Floats]:
    """The x and y of zero crossings between neighbouring cells, and the logit's step at each."""
    cells, columns = region.ravel(), region.shape[1]
    across, down = ((cells[:-gap] != cells[gap:]).nonzero()[0] for gap in (1, columns))
    across = across[across % columns != columns - 1]
    first, flat = np.concatenate([across, down]), logits.ravel()
    near = flat[first]
    steps = near - flat[np.concatenate([across + 1, down + columns])]
    offsets, x, y = STRIDE * near / steps, _X_OF_CELL[first], _Y_OF_CELL[first]
    x[: len(across)] += offsets[: len(across)]
    y[len(across) :] += offsets[len(across) :]
    return x, y, np.abs(steps)


def _conic(terms: Floats, weights: Floats) -> Ellipse | None:
    """The weighted least-squares ellipse, with the trace of its quadratic form held fixed."""
    sums = (terms[:5] * weights) @ terms.T
    p, q, d, e, f = cv2.solve(sums[:, :5], sums[:, 5:])[1].ravel().tolist()
    determinant = 1 - p * p - q * q
    if determinant < 0.05:
        return None
    cx, cy = (q * e - (1 - p) * d) / 2 / determinant, (q * d - (1 + p) * e) / 2 / determinant
    level = -f - (d * cx + e * cy) / 2
    if level < 1:
        return None
    return Ellipse.from_moments(cx, cy, np.array([[1 - p, -q], [-q, 1 + p]]) * level / determinant)


def _ellipse(region: np.ndarray, logits: Floats) -> Fit | None:
    x, y, steps = _edge_points(region, logits)
    if (count := len(x)) < _MIN_EDGE_POINTS:
        return None
    origin_x = float(x.sum()) / count
    origin_y = float(y.sum()) / count
    weights = np.ones(count)
    x, y = x - origin_x, y - origin_y
    xx, yy = x * x, y * y
    terms = np.array([xx - yy, 2 * x * y, x, y, weights, -xx - yy])
    for _ in range(_ROBUST_ROUNDS):
        if (ellipse := _conic(terms, weights)) is None:
            return None
        distance = np.abs(ellipse.signed_distance(x, y))
        # Cauchy weights: a leak into the placenta hardly pulls the rest of the outline.
        weights = 1 / (1 + (distance / (0.02 * ellipse.b + 0.3)) ** 2)
    assert ellipse is not None
    # Along a round outline the mean step between cells is π/4 of the step straight across it.
    sharpness = float(steps.sum()) / count / (STRIDE / EDGE_SOFTNESS_PX * np.pi / 4)
    placed = replace(ellipse, cx=ellipse.cx + origin_x, cy=ellipse.cy + origin_y)
    return Fit(placed, sharpness, float(distance.sum()) / count / ellipse.b)


def _segment(region: np.ndarray, end_logits: Floats) -> Fit | None:
    y, x = np.nonzero(region)
    if len(x) < 5:
        return None
    shaft = np.stack([CELL_X[0, x], CELL_Y[y, 0]], 1).astype(float)
    centre = shaft.mean(0)
    along = np.linalg.eigh((shaft - centre).T @ (shaft - centre))[1][:, -1]
    reach = (shaft - centre) @ along
    heat = 1 / (1 + np.exp(-np.maximum(end_logits, -30)))
    ends, peaks = [], []
    for tip_reach in (reach.min(), reach.max()):
        end = centre + tip_reach * along
        # Mean shift from the shaft's tip: a wide window to find the peak, a narrow one to centre.
        for window_px in (min(2 * _END_WINDOW_PX, abs(tip_reach)), *[_END_WINDOW_PX] * 2):
            near = (CELL_X - end[0]) ** 2 + (CELL_Y - end[1]) ** 2 <= max(window_px, STRIDE) ** 2
            mass = (heat * near).astype(float) ** 2 + 1e-40
            end = np.array([(mass * CELL_X).sum(), (mass * CELL_Y).sum()]) / mass.sum()
        ends.extend(end.tolist())
        peaks.append(float(mass.max()) ** 0.5)
    if np.hypot(ends[0] - ends[2], ends[1] - ends[3]) < STRIDE:
        return None
    segment = Segment(*ends)
    overhang = float(np.ptp(reach) - _SHAFT_OVERHANG_PX) / segment.length - 1
    return Fit(segment, min(peaks) / _USUAL_END_PEAK, abs(overhang))
