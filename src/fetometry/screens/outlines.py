"""Finding the ellipse, or the outline traced by hand, that some of a screen's points lie on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fetometry.model.geometry import Ellipse, Floats
from fetometry.screens.caliper_parts import is_near

ON_OUTLINE_PX = 1.5
_ON_STROKE_PX, _MOST_OVERSHOOT_PX = 2.5, 15
_POINTS_A_CONIC = 5
_TRIALS, _REFINED = 700, 4
_REFINING_REACHES_PX = (5.0, 3.0, 2.0, ON_OUTLINE_PX)
_LEAST_DOTS, _LEAST_GROUP = 9, 7
_SAME_GROUP_SHARE = 0.9
_LEAST_RADIUS_PX = 14
LEAST_AXIS_RATIO = 0.4
_BARE_PITCHES, _BARE_TURNS = 6, (1 / 12, 1 / 8)
"""A stretch is bare if it lacks so many dots, within these limits."""
_MOST_BARE_SHARE = 0.42
"""Half an outline does not fix its size."""
_MOST_BARE_SHARE_IF_UNEVEN = 0.3
_MOST_BARE_SHARE_IF_TRACED = 0.2
_MOST_BARE_SHARE_IF_PRINTED, _MOST_GAP_TURNS = 0.65, 0.36
"""An outline is still fixed by stretches of dots on all its sides."""
_LEAST_DOTS_IF_PRINTED = 14
_STEP_PX = 3
_EVEN_SHARE, _EVEN_PX = 0.15, 1.2
_LEAST_EVEN_GAPS = 0.5
_LEAST_PITCH_PX = 4.5
_DOTS_BEYOND_CHANCE = 30
"""So many never lie on one ellipse by chance. Dashes give that many, at no even pitch."""
_PATH_POINTS = 240
_WANDER_SHARES = (0.1, 0.07)
"""How far a hand may stray from an ellipse, as shares of its radius, in each round of fitting."""
_TRACING_REACHES_PX = (6.0, 4.0, 2.5, 2.0)
_MOST_WAVES, _POINTS_A_WAVE = 9, 7
_STIFFNESS = 0.02
_TRACED_GAIN = 1.25
"""An outline is taken as traced only if that puts so many times more points on it."""
_PATH_TURNS = np.arange(_PATH_POINTS) / _PATH_POINTS


def polar(ellipse: Ellipse, points: Floats) -> tuple[Floats, Floats]:
    """How far round each point is, in turns, and how far out, where the ellipse is 1."""
    along, across = np.linalg.solve(ellipse.semi_axes.T, (points - ellipse.centre).T)
    return np.arctan2(across, along) / (2 * np.pi) % 1, np.hypot(along, across)


@dataclass(frozen=True, slots=True)
class DrawnOutline:
    guide: Ellipse
    radii: Floats
    """How far out it runs at each of `_PATH_TURNS`, where its guide is 1."""

    @classmethod
    def on(cls, ellipse: Ellipse) -> Self:
        return cls(ellipse, np.ones(_PATH_POINTS))

    @property
    def path(self) -> Floats:
        spokes = self.guide.outline(_PATH_POINTS) - self.guide.centre
        return np.asarray(self.guide.centre + spokes * self.radii[:, None])

    @property
    def ellipse(self) -> Ellipse:
        """The one of its own place, shape and length."""
        guide = self.guide
        growth = cv2.arcLength(self.path.astype(np.float32), closed=True) / guide.perimeter
        return Ellipse(*guide.centre, growth * guide.a, growth * guide.b, guide.angle_deg)

    def holds(self, points: Floats, reach_px: float = ON_OUTLINE_PX) -> np.ndarray:
        turns, radii = polar(self.guide, points)
        own_radii = np.interp(turns, _PATH_TURNS, self.radii, period=1)
        return np.asarray(np.abs(radii - own_radii) * self.guide.b <= reach_px)


def are_crossings(points: Floats, outlines: list[DrawnOutline]) -> np.ndarray:
    """A line that crosses an outline makes a + there. It is no end if a mark lies just inside."""
    is_crossing = np.zeros(len(points), bool)
    for outline in outlines:
        is_on = outline.holds(points, _ON_STROKE_PX)
        inside = points[~is_on & (polar(outline.guide, points)[1] < 1)]
        is_crossing |= is_on & is_near(points, inside, _MOST_OVERSHOOT_PX)
    return is_crossing


def _dots_on(ellipse: Ellipse, dots: Floats, reach_px: float = ON_OUTLINE_PX) -> np.ndarray:
    return np.abs(ellipse.signed_distance(dots[:, 0], dots[:, 1])) <= reach_px


def _fitted(dots: Floats) -> Ellipse | None:
    if len(dots) < _POINTS_A_CONIC:
        return None
    (cx, cy), (width, height), angle_deg = cv2.fitEllipseDirect(dots.astype(np.float32))
    shorter, longer = sorted((width, height))
    if not shorter >= max(2 * _LEAST_RADIUS_PX, LEAST_AXIS_RATIO * longer):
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
    flattening = (1 - LEAST_AXIS_RATIO**2) / (1 + LEAST_AXIS_RATIO**2)
    unknowns = unknowns[np.hypot(unknowns[:, 0], unknowns[:, 1] / 2) < flattening]
    a, b, c, d, _ = unknowns.T[..., None]
    slopes_squared = (2 * (a - 1) * x + b * y + c) ** 2 + (b * x - 2 * (a + 1) * y + d) ** 2
    misses_squared = (unknowns @ terms.T - squares) ** 2
    is_member = misses_squared <= slopes_squared * (2 * ON_OUTLINE_PX / spread_px) ** 2
    return np.asarray(is_member[np.argsort(-is_member.sum(1), kind="stable")[:_REFINED]])


def _refined(dots: Floats, is_member: np.ndarray) -> Ellipse | None:
    ellipse = _fitted(dots[is_member])
    for reach_px in _REFINING_REACHES_PX:
        if ellipse is None:
            return None
        ellipse = _fitted(dots[_dots_on(ellipse, dots, reach_px)])
    return ellipse


def _waves(turns: Floats, count: int) -> Floats:
    angles = 2 * np.pi * turns[:, None] * np.arange(count + 1)
    return np.hstack([np.cos(angles), np.sin(angles)])


def _traced(start: Ellipse, points: Floats) -> DrawnOutline | None:
    """A smooth path through the points near an ellipse."""
    guide: Ellipse | None = start
    for share in _WANDER_SHARES:
        guide = guide and _fitted(points[_dots_on(guide, points, share * guide.b)])
    if guide is None:
        return None
    is_own = _dots_on(guide, points, _WANDER_SHARES[-1] * guide.b)
    turns, radii = polar(guide, points)
    wave_count = min(_MOST_WAVES, int(is_own.sum()) // _POINTS_A_WAVE)
    waves, path_waves = _waves(turns, wave_count), _waves(_PATH_TURNS, wave_count)
    # Without stiffness, the path would swing freely where it has no points.
    stiffness = np.diag(_STIFFNESS * (1 + np.tile(np.arange(wave_count + 1), 2) ** 2))
    for reach_px in _TRACING_REACHES_PX:
        own = waves[is_own]
        heights = np.linalg.solve(own.T @ own + stiffness, own.T @ (radii[is_own] - 1))
        is_own = np.abs(1 + waves @ heights - radii) * guide.b <= reach_px
    return DrawnOutline(guide, 1 + path_waves @ heights)


def likely_outlines(points: Floats) -> Iterator[DrawnOutline]:
    """The best few, whether or not any is drawn."""
    if len(points) < _LEAST_DOTS:
        return
    is_used = np.zeros(len(points), bool)
    for group in _likely_groups(points):
        # Several groups mostly lead to one ellipse, which need be tried only once.
        if group.sum() < _LEAST_GROUP or is_used[group].mean() >= _SAME_GROUP_SHARE:
            continue
        ellipse = _refined(points, group)
        if ellipse is None:
            continue
        plain = DrawnOutline.on(ellipse)
        is_used |= _dots_on(ellipse, points, 2 * ON_OUTLINE_PX)
        least_traced = _TRACED_GAIN * plain.holds(points).sum()
        is_close = _dots_on(ellipse, points, _WANDER_SHARES[0] * ellipse.b)
        traced = _traced(ellipse, points) if is_close.sum() >= least_traced else None
        if traced and traced.holds(points).sum() >= least_traced:
            yield traced
        yield plain


def _bare_share(outline: DrawnOutline, own_dots: Floats) -> float:
    """How much of its way round lies in stretches that have no dots."""
    turns = np.sort(polar(outline.guide, own_dots)[0])
    gaps_turns = np.diff(turns, append=turns[0] + 1)
    bare_turns = np.clip(_BARE_PITCHES * np.median(gaps_turns), *_BARE_TURNS)
    return float(gaps_turns[gaps_turns > bare_turns].sum())


def _is_dotted(outline: DrawnOutline, dots: Floats) -> bool:
    """Whether its dots go most of the way round at an even pitch, as stray ones never do."""
    own = dots[outline.holds(dots)]
    if len(own) < _LEAST_DOTS:
        return False
    turns, bare_share = polar(outline.guide, own)[0], _bare_share(outline, own)
    is_traced = np.ptp(outline.radii) > 0
    if bare_share > (_MOST_BARE_SHARE_IF_TRACED if is_traced else _MOST_BARE_SHARE):
        return False
    if len(own) >= _DOTS_BEYOND_CHANCE and bare_share <= _MOST_BARE_SHARE_IF_UNEVEN:
        return True
    gaps_px = np.hypot(*np.diff(own[np.argsort(turns)], axis=0).T)
    # Neighbouring gaps are compared, since some makes space their dots by angle.
    is_even = np.abs(np.diff(gaps_px)) <= np.maximum(_EVEN_PX, _EVEN_SHARE * gaps_px[1:])
    # A solid line, such as a colour box's, gives a point at every step of the search.
    is_even &= gaps_px[1:] > _LEAST_PITCH_PX
    return bool(is_even.mean() >= _LEAST_EVEN_GAPS)


def dotted_outline(dots: Floats) -> DrawnOutline | None:
    """The outline with the most dots on it, if one is drawn."""
    drawn = [each for each in likely_outlines(dots) if _is_dotted(each, dots)]
    return max(drawn, key=lambda each: each.holds(dots).sum(), default=None)


def _is_fixed_by(outline: DrawnOutline, points: Floats) -> bool:
    own = points[outline.holds(points)]
    if len(own) < _LEAST_DOTS_IF_PRINTED:
        return False
    turns = np.sort(polar(outline.guide, own)[0])
    widest_gap_turns = np.diff(turns, append=turns[0] + 1).max()
    is_surrounded = widest_gap_turns <= _MOST_GAP_TURNS
    return bool(is_surrounded and _bare_share(outline, own) <= _MOST_BARE_SHARE_IF_PRINTED)


def partly_dotted_outline(
    dots: Floats, handles: Floats, dots_along: Callable[[Floats], Floats]
) -> DrawnOutline | None:
    """The outline of a circumference that is printed, if enough of it shows and a mark is on it.

    `dots_along` looks for the dots along a path, among them those too dim to be found alone.
    """
    points = np.vstack([dots, handles])
    guess = max(likely_outlines(points), key=lambda each: each.holds(points).sum(), default=None)
    if guess is None:
        return None
    path = guess.guide.outline(round(guess.guide.perimeter / _STEP_PX))
    points = np.vstack([dots_along(path), handles])
    fixed = [
        outline
        for outline in likely_outlines(points)
        if _is_fixed_by(outline, points) and outline.holds(handles, 2 * ON_OUTLINE_PX).any()
    ]
    return max(fixed, key=lambda each: each.holds(points).sum(), default=None)
