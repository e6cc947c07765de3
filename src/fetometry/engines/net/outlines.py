"""A structure as the last looks saw it, and how far that can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fetometry.engines.net.decoding import Fit
from fetometry.model.geometry import Ellipse, Shape, affine, aligned_ends, mean_shape

AGREED_GAP = 0.01
"""Two looks agree if their shapes lie within this share of the radius."""
_COMPARED_POINTS = 16
# What each sign of a poor outline adds to the expected error, as a share of the measurement.
_LEAST_DOUBT = 0.006
_DOUBT_PER_BLUR, _DOUBT_PER_DISAGREEMENT, _DOUBT_PER_MISFIT = 0.03, 0.3, 0.3


def gap(one: Shape, other: Shape) -> float:
    """Mean distance between two outlines, or two pairs of ends, as a share of the radius."""
    if isinstance(one, Ellipse):
        distances = np.abs(one.signed_distance(*other.outline(_COMPARED_POINTS).T))
    else:
        distances = np.hypot(*np.subtract(*aligned_ends([one, other])).T)
    return float(distances.sum()) / len(distances) / one.radius


def is_alike(one: Shape, other: Shape) -> bool:
    """Of the same size and form, wherever each lies."""
    shift = affine(1, 1, *np.subtract(other.centre, one.centre))
    return gap(one.transformed(shift), other) < AGREED_GAP


@dataclass(frozen=True, slots=True)
class Outline:
    shape: Shape
    disagreement: float
    """The gap between two looks. A single look is taken to be as far off as it may be."""
    sharpness: float
    misfit: float

    @classmethod
    def of_one(cls, fit: Fit) -> Self:
        return cls(fit.shape, AGREED_GAP, fit.sharpness, fit.misfit)

    @classmethod
    def of_two(cls, first: Fit, second: Fit) -> Self:
        return cls(
            mean_shape([first.shape, second.shape]),
            disagreement=gap(first.shape, second.shape),
            sharpness=(first.sharpness + second.sharpness) / 2,
            misfit=(first.misfit + second.misfit) / 2,
        )

    @property
    def doubt(self) -> float:
        """A rough expected error, as a share. It grows as edges blur and as two looks disagree."""
        blur = max(0.0, 1 - self.sharpness)
        return (
            _LEAST_DOUBT
            + _DOUBT_PER_BLUR * blur
            + _DOUBT_PER_DISAGREEMENT * self.disagreement
            + _DOUBT_PER_MISFIT * self.misfit
        )


def mean_doubt(outlines: Iterable[Outline]) -> float:
    doubts = [outline.doubt for outline in outlines]
    return sum(doubts) / len(doubts)
