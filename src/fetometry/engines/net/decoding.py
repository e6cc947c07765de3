"""The network's maps to shapes, with measures of how well they fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.engines.net.layout import CELL_X, CELL_Y, EDGE_SOFTNESS_PX, STRIDE
from fetometry.model.geometry import Ellipse, Floats, Segment, Shape

FAINT_LOGIT = -3.0
_CLEAR_LOGIT = 3.0
"""A mask counts as fully there from this logit up."""
_LEAST_EDGE_POINTS, _LEAST_SHAFT_CELLS = 12, 5
_LEAST_ROUNDNESS = 0.05
"""A conic's determinant is 1 for a circle, and falls to 0 as it flattens."""
_ROBUST_ROUNDS = 3
_TOLERANCE_SHARE, _TOLERANCE_PX = 0.02, 0.3
"""An edge point this far from the ellipse, by a share of its radius and pixels, counts half."""
_CLEAN_FIT = 0.6
"""If no point is further off than this share of the tolerance, reweighting changes nothing."""
_END_WINDOW_PX = 11.0
_COLD_END_LOGIT = -8.0
"""An end's heat is left out where its logit is this far under the peak's."""
_USUAL_END_PEAK = 0.82
_SHAFT_OVERHANG_PX = 7.0
"""How much longer than the bone its mask's cells reach, since the mask has round caps."""
_X_OF_CELL, _Y_OF_CELL = (at.astype(float).ravel() for at in np.broadcast_arrays(CELL_X, CELL_Y))
_CELLS = np.stack([_X_OF_CELL, _Y_OF_CELL], 1)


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
    logits = maps[structure]
    end_logits = maps.get(f"{structure}-ends")
    floor = faintest_logit if end_logits is None else min(faintest_logit, FAINT_LOGIT)
    shortfall = float(logits.max()) - _CLEAR_LOGIT
    if floor < 0 and shortfall < 0:
        logits = logits - max(shortfall, floor)
    region = _strongest_region(logits)
    if region is None:
        return None
    return _ellipse(region, logits) if end_logits is None else _segment(region, end_logits)


def _strongest_region(logits: Floats) -> np.ndarray | None:
    mask = logits > 0
    label_count, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
    region_count = label_count - 1  # The background has a label too.
    if region_count <= 1:
        return mask if region_count else None
    strengths = np.bincount(regions.ravel(), np.clip(logits, 0, _CLEAR_LOGIT).ravel())
    return np.asarray(regions == np.argmax(strengths))


def _edge_points(region: np.ndarray, logits: Floats) -> tuple[Floats, Floats, Floats]:
    """The x and y of zero crossings between neighbouring cells, and the logit's step at each."""
    cells, columns = region.ravel(), region.shape[1]
    across = (cells[:-1] != cells[1:]).nonzero()[0]
    across = across[across % columns != columns - 1]  # A row's end has no neighbour.
    down = (cells[:-columns] != cells[columns:]).nonzero()[0]
    firsts = np.concatenate([across, down])
    seconds = np.concatenate([across + 1, down + columns])
    first_logits = logits.ravel()[firsts]
    steps = first_logits - logits.ravel()[seconds]
    offsets_px = STRIDE * first_logits / steps
    x, y = _X_OF_CELL[firsts], _Y_OF_CELL[firsts]
    x[: len(across)] += offsets_px[: len(across)]
    y[len(across) :] += offsets_px[len(across) :]
    return x, y, np.abs(steps)


def _conic(terms: Floats, weights: Floats) -> Ellipse | None:
    """The weighted least-squares ellipse (1 + p)x² + 2qxy + (1 - p)y² + dx + ey + f = 0."""
    sums = (terms[:5] * weights) @ terms.T
    _, solution = cv2.solve(sums[:, :5], sums[:, 5:])
    p, q, d, e, f = solution.ravel().tolist()
    determinant = 1 - p * p - q * q
    if determinant < _LEAST_ROUNDNESS:
        return None
    cx = (q * e - (1 - p) * d) / 2 / determinant
    cy = (q * d - (1 + p) * e) / 2 / determinant
    level = -f - (d * cx + e * cy) / 2
    if level < 1:
        return None
    size = level / determinant
    moments = np.array([[size * (1 - p), -size * q], [-size * q, size * (1 + p)]])
    return Ellipse.from_moments(cx, cy, moments)


def _ellipse(region: np.ndarray, logits: Floats) -> Fit | None:
    x, y, steps = _edge_points(region, logits)
    count = len(x)
    if count < _LEAST_EDGE_POINTS:
        return None
    origin_x = float(x.sum()) / count
    origin_y = float(y.sum()) / count
    x, y = x - origin_x, y - origin_y
    xx, yy = x * x, y * y
    weights = np.ones(count)
    terms = np.array([xx - yy, 2 * x * y, x, y, weights, -xx - yy])
    for _ in range(_ROBUST_ROUNDS):
        ellipse = _conic(terms, weights)
        if ellipse is None:
            return None
        distances = np.abs(ellipse.signed_distance(x, y))
        tolerance_px = _TOLERANCE_SHARE * ellipse.b + _TOLERANCE_PX
        if distances.max() < _CLEAN_FIT * tolerance_px:
            break
        # Cauchy weights: a leak into the placenta hardly pulls the rest of the outline.
        weights = 1 / (1 + (distances / tolerance_px) ** 2)
    assert ellipse is not None
    # Along a round outline the mean step between cells is π/4 of the step straight across it.
    crisp_step = STRIDE / EDGE_SOFTNESS_PX * math.pi / 4
    return Fit(
        replace(ellipse, cx=ellipse.cx + origin_x, cy=ellipse.cy + origin_y),
        sharpness=float(steps.sum()) / count / crisp_step,
        misfit=float(distances.sum()) / count / ellipse.b,
    )


def _end_near(
    tip: Floats, first_window_px: float, cells: Floats, heat: Floats
) -> tuple[Floats, float]:
    """Mean shift from a shaft's tip: a wide window finds the peak, and a narrow one centres it."""
    end, peak = tip, 0.0
    for window_px in (max(first_window_px, STRIDE), _END_WINDOW_PX, _END_WINDOW_PX):
        offsets = cells - end
        is_near = np.einsum("ij,ij->i", offsets, offsets) <= window_px**2
        if not is_near.any():
            break
        masses = heat[is_near] ** 2
        end = masses @ cells[is_near] / masses.sum()
        peak = math.sqrt(masses.max())
    return end, peak


def _segment(region: np.ndarray, end_logits: Floats) -> Fit | None:
    shaft = _CELLS[region.ravel()]
    if len(shaft) < _LEAST_SHAFT_CELLS:
        return None
    centre = shaft.sum(0) / len(shaft)
    offsets = shaft - centre
    (xx, xy), (_, yy) = (offsets.T @ offsets).tolist()
    turn = math.atan2(2 * xy, xx - yy) / 2
    along = np.array([math.cos(turn), math.sin(turn)])
    reaches_px = offsets @ along
    tips_px = float(reaches_px.min()), float(reaches_px.max())

    logits = end_logits.ravel()
    is_warm = logits > logits.max() + _COLD_END_LOGIT
    cells = _CELLS[is_warm]
    heat = 1 / (1 + np.exp(-logits[is_warm].astype(float)))
    (first, first_peak), (second, second_peak) = (
        _end_near(centre + tip_px * along, min(2 * _END_WINDOW_PX, abs(tip_px)), cells, heat)
        for tip_px in tips_px
    )
    if math.dist(first, second) < STRIDE:
        return None
    segment = Segment(*first.tolist(), *second.tolist())
    shaft_length_px = tips_px[1] - tips_px[0] - _SHAFT_OVERHANG_PX
    return Fit(
        segment,
        sharpness=min(first_peak, second_peak) / _USUAL_END_PEAK,
        misfit=abs(shaft_length_px / segment.length - 1),
    )
