"""Finding the ellipse that some of a screen's dots outline."""

import cv2
import numpy as np

from fetometry.model.geometry import Ellipse, Floats

ON_OUTLINE_PX = 1.5
_POINTS_A_CONIC = 5
_TRIALS, _REFINED = 700, 4
_REFINING_REACHES_PX = (5.0, 3.0, 2.0, ON_OUTLINE_PX)
_LEAST_DOTS = 9
_LEAST_RADIUS_PX = 14
_LEAST_AXIS_RATIO = 0.4
_BARE_TURNS, _MOST_BARE_SHARE = 1 / 8, 0.42
"""A stretch longer than the first without dots is bare. Half an outline does not fix its size."""
_MOST_BARE_SHARE_IF_UNEVEN = 0.3
_EVEN_SHARE, _EVEN_PX = 0.15, 1.2
_LEAST_EVEN_GAPS = 0.5
_LEAST_PITCH_PX = 4.5
_DOTS_BEYOND_CHANCE = 30
"""So many never lie on one ellipse by chance. Dashes give that many, at no even pitch."""


def dots_on(ellipse: Ellipse, dots: Floats, reach_px: float = ON_OUTLINE_PX) -> np.ndarray:
    return np.abs(ellipse.signed_distance(dots[:, 0], dots[:, 1])) <= reach_px


def _fitted(dots: Floats) -> Ellipse | None:
    if len(dots) < _POINTS_A_CONIC:
        return None
    (cx, cy), (width, height), angle_deg = cv2.fitEllipseDirect(dots.astype(np.float32))
    shorter, longer = sorted((width, height))
    if not shorter >= max(2 * _LEAST_RADIUS_PX, _LEAST_AXIS_RATIO * longer):
        return None
    return Ellipse(cx, cy, width / 2, height / 2, angle_deg)


def _likely_groups(dots: Floats) -> np.ndarray:
    """Which dots lie on each of the best few ellipses through five dots picked at random."""
    spread_px = dots.std() + 1
    x, y = ((dots - dots.mean(0)) / spread_px).T.astype(np.float32)
    # An ellipse is x² + y² = a(x² - y²) + bxy + cx + dy + e, which is linear in its five unknowns.
    terms, squares = np.stack([x * x - y * y, x * y, x, y, np.ones_like(x)], 1), x * x + y * y
    picks = np.random.default_rng(0).integers(len(dots), size=(_TRIALS, _POINTS_A_CONIC))
    picks = picks[np.abs(np.linalg.det(terms[picks])) > np.finfo(np.float32).eps]
    unknowns = np.linalg.solve(terms[picks], squares[picks, None])[..., 0]
    flattening = (1 - _LEAST_AXIS_RATIO**2) / (1 + _LEAST_AXIS_RATIO**2)
    unknowns = unknowns[np.hypot(unknowns[:, 0], unknowns[:, 1] / 2) < flattening]
    a, b, c, d, _ = unknowns.T[..., None]
    slopes_squared = (2 * (a - 1) * x + b * y + c) ** 2 + (b * x - 2 * (a + 1) * y + d) ** 2
    misses_squared = (unknowns @ terms.T - squares) ** 2
    is_near = misses_squared <= slopes_squared * (2 * ON_OUTLINE_PX / spread_px) ** 2
    return np.asarray(is_near[np.argsort(-is_near.sum(1), kind="stable")[:_REFINED]])


def _refined(dots: Floats, is_member: np.ndarray) -> Ellipse | None:
    ellipse = _fitted(dots[is_member])
    for reach_px in _REFINING_REACHES_PX:
        if ellipse is None:
            return None
        ellipse = _fitted(dots[dots_on(ellipse, dots, reach_px)])
    return ellipse


def _is_drawn(ellipse: Ellipse, dots: Floats) -> bool:
    """Whether its dots go most of the way round at an even pitch, as stray ones never do."""
    own = dots[dots_on(ellipse, dots)]
    if len(own) < _LEAST_DOTS:
        return False
    along, across = np.linalg.solve(ellipse.semi_axes.T, (own - ellipse.centre).T)
    turns = np.arctan2(across, along) / (2 * np.pi) % 1
    gaps_turns = np.diff(np.sort(turns), append=turns.min() + 1)
    bare_share = gaps_turns[gaps_turns > _BARE_TURNS].sum()
    if bare_share > _MOST_BARE_SHARE:
        return False
    if len(own) >= _DOTS_BEYOND_CHANCE and bare_share <= _MOST_BARE_SHARE_IF_UNEVEN:
        return True
    gaps_px = np.hypot(*np.diff(own[np.argsort(turns)], axis=0).T)
    # Neighbouring gaps are compared, since some makes space their dots by angle.
    is_even = np.abs(np.diff(gaps_px)) <= np.maximum(_EVEN_PX, _EVEN_SHARE * gaps_px[1:])
    # A solid line, such as a colour box's, gives a point at every step of the search.
    is_even &= gaps_px[1:] > _LEAST_PITCH_PX
    return bool(is_even.mean() >= _LEAST_EVEN_GAPS)


def dotted_ellipse(dots: Floats) -> Ellipse | None:
    """The ellipse with the most dots on it, if one is drawn."""
    if len(dots) < _LEAST_DOTS:
        return None
    candidates = (_refined(dots, group) for group in _likely_groups(dots))
    drawn = [each for each in candidates if each and _is_drawn(each, dots)]
    return max(drawn, key=lambda each: dots_on(each, dots).sum(), default=None)
