"""Scatter plots laid out for drawing as SVG, however many points they have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_LEFT, _RIGHT, _TOP, _BOTTOM = 36, 352, 8, 186
_MOST_TICK_GAPS = 6
_PADDING_SHARE = 0.06
Range = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Scatter:
    title: str
    x_label: str
    dots: str
    """An SVG path. Points that fall on one spot are drawn once."""
    strays: str
    """Those beyond the range, drawn at its edge."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    levels: list[tuple[float, bool]]
    """Level lines, and whether each is dashed."""


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers within a range."""
    rough = (high - low) / _MOST_TICK_GAPS
    decade = 10 ** math.floor(math.log10(rough))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def padded(values: Sequence[float], least: float = 1) -> Range:
    room = max(least, _PADDING_SHARE * (max(values) - min(values)))
    return min(values) - room, max(values) + room


def scatter(
    title: str,
    x_label: str,
    points: Sequence[tuple[float, float]],
    y_range: Range,
    levels: Sequence[float] = (),
    x_ticks: Sequence[tuple[float, str]] | None = None,
) -> Scatter:
    """The first of `levels` is drawn solid."""
    across, down = np.transpose(points)
    x_range = padded(across.tolist())

    def x(values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, x_range, (_LEFT, _RIGHT)))

    def y(values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, y_range, (_BOTTOM, _TOP)), 1)

    def path(chosen: np.ndarray) -> str:
        spots = np.stack([x(across[chosen]), y(down[chosen]).round()], 1).astype(int)
        return "".join(f"M{left} {top}h0" for left, top in np.unique(spots, axis=0).tolist())

    lowest, highest = y_range
    is_within = (down >= lowest) & (down <= highest)
    x_ticks = x_ticks or [(tick, f"{tick:g}") for tick in _ticks(*x_range)]
    return Scatter(
        title=title,
        x_label=x_label,
        dots=path(is_within),
        strays=path(~is_within),
        x_ticks=[(float(x(at)), text) for at, text in x_ticks],
        y_ticks=[(float(y(tick)), f"{tick:g}") for tick in _ticks(*y_range)],
        levels=[(float(y(level)), place > 0) for place, level in enumerate(levels)],
    )
