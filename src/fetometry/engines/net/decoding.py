"""The network's maps to shapes, with measures of how well they fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.engines.net.layout import CELL_X, CELL_Y, EDGE_SOFTNESS_PX, STRIDE
from fetometry.geometry import Ellipse, Floats, Segment, Shape

_MIN_EDGE_POINTS = 12
_END_WINDOW_PX = 11.0
_USUAL_END_PEAK = 0.82
_SHAFT_OVERHANG_PX = 7.0
"""How much longer than the bone its mask's cells reach, since the mask has round caps."""
_ROBUST_ROUNDS = 3
_FAINT_DEPTH, FAINT_LOGIT = 3.0, -3.0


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


def _edge_points(region: np.ndarray, logits: Floats) -> tuple[Floats, Floats]:
    """Zero crossings between neighbouring cells, and the logit's step across each."""
    points, steps = [], []
    for down, across in ((0, 1), (1, 0)):
        rows, columns = region.shape[0] - down, region.shape[1] - across
        y, x = np.nonzero(region[:rows, :columns] != region[down:, across:])
        near, far = logits[y, x], logits[y + down, x + across]
        offset = STRIDE * near / (near - far)
        points.append(np.stack([CELL_X[0, x] + across * offset, CELL_Y[y, 0] + down * offset], 1))
        steps.append(np.abs(near - far))
    return np.concatenate(points).astype(float), np.concatenate(steps)


def _conic(points: Floats, weights: Floats) -> Ellipse | None:
    """The weighted least-squares ellipse, with the trace of its quadratic form held fixed."""
    origin = points.mean(0)
    x, y = (points - origin).T
    terms = np.stack([x * x - y * y, 2 * x * y, x, y, np.ones_like(x)])
    weighted = terms * weights
    normal = weighted @ terms.T + 1e-9 * np.eye(5)
    p, q, d, e, f = np.linalg.solve(normal, weighted @ -(x * x + y * y)).tolist()
    determinant = 1 - p * p - q * q
    if determinant < 0.05:
        return None
    inverse_form = np.array([[1 - p, -q], [-q, 1 + p]]) / determinant
    cx, cy = (inverse_form @ (-d / 2, -e / 2)).tolist()
    level = -f - (d * cx + e * cy) / 2
    if level < 1:
        return None
    return Ellipse.from_moments(cx + float(origin[0]), cy + float(origin[1]), inverse_form * level)


def _ellipse(region: np.ndarray, logits: Floats) -> Fit | None:
    points, steps = _edge_points(region, logits)
    if len(points) < _MIN_EDGE_POINTS:
        return None
    weights = np.ones(len(points))
    for _ in range(_ROBUST_ROUNDS):
        ellipse = _conic(points, weights)
        if ellipse is None:
            return None
        distance = np.abs(ellipse.signed_distance(*points.T))
        # Cauchy weights: a leak into the placenta hardly pulls the rest of the outline.
        weights = 1 / (1 + (distance / (0.02 * ellipse.b + 0.3)) ** 2)
    assert ellipse is not None
    # Along a round outline the mean step between cells is π/4 of the step straight across it.
    sharpness = float(steps.mean()) / (STRIDE / EDGE_SOFTNESS_PX * np.pi / 4)
    return Fit(ellipse, sharpness, float(distance.mean()) / ellipse.b)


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
