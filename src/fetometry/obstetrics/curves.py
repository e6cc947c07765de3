"""The ways in which a chart describes sizes at an age `t`, in weeks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.obstetrics import transforms
from fetometry.obstetrics.ranges import as_numbers

OfAge = Callable[[Floats], Floats]
Weeks = tuple[float, float]
_ROUNDING = 1e-12
"""In the logarithm of a size: one that was computed from a curve must lie on it."""


def normal_centile(z: Floats) -> Floats:
    return as_numbers(100 * transforms.normal_share_below(z))


def _z_of(centile: float) -> float:
    return NormalDist().inv_cdf(centile / 100)


class SizeScale(StrEnum):
    """What a curve's equations describe: the size itself, or its logarithm."""

    LINEAR = "linear"
    LN = "ln"
    LOG10 = "log10"

    def of_size(self, size: Floats) -> Floats:
        if self == SizeScale.LINEAR:
            return size
        return as_numbers(np.log(size) if self == SizeScale.LN else np.log10(size))

    def size_of(self, scaled: Floats) -> Floats:
        if self == SizeScale.LINEAR:
            return scaled
        return as_numbers(np.exp(scaled) if self == SizeScale.LN else 10**scaled)


@dataclass(frozen=True, slots=True)
class TableColumn:
    """Straight lines between a table's rows."""

    weeks: Sequence[float]
    values: Sequence[float]

    def __call__(self, t: Floats) -> Floats:
        return as_numbers(np.interp(t, self.weeks, self.values))


@dataclass(frozen=True, slots=True)
class ShareOf:
    share: float
    whole: OfAge

    def __call__(self, t: Floats) -> Floats:
        return self.share * self.whole(t)


@dataclass(frozen=True, slots=True)
class Normal:
    weeks: Weeks
    scale: SizeScale
    mean: OfAge
    sd: OfAge
    skew: OfAge | None = None
    """Of Royston and Wright's exponential normal model. It is not the L of LMS."""

    def z_score(self, size: Floats, t: Floats) -> Floats:
        z = (self.scale.of_size(size) - self.mean(t)) / self.sd(t)
        if self.skew is None:
            return z
        return as_numbers(z * transforms.relative_growth(self.skew(t) * z))

    def centile(self, size: Floats, t: Floats) -> Floats:
        return normal_centile(self.z_score(size, t))

    def size_at(self, centile: float, t: Floats) -> Floats:
        z: Floats | float = _z_of(centile)
        if self.skew is not None:
            z = np.log1p(self.skew(t) * z) / self.skew(t)
        return self.scale.size_of(self.mean(t) + z * self.sd(t))


@dataclass(frozen=True, slots=True)
class Lms:
    """Cole's LMS method."""

    weeks: Weeks
    scale: SizeScale
    skew: OfAge
    median: OfAge
    variation: OfAge

    def z_score(self, size: Floats, t: Floats) -> Floats:
        transformed = transforms.box_cox(self.scale.of_size(size) / self.median(t), self.skew(t))
        return as_numbers(transformed / self.variation(t))

    def centile(self, size: Floats, t: Floats) -> Floats:
        return normal_centile(self.z_score(size, t))

    def size_at(self, centile: float, t: Floats) -> Floats:
        share = transforms.inverse_box_cox(_z_of(centile) * self.variation(t), self.skew(t))
        return self.scale.size_of(as_numbers(self.median(t) * share))


@dataclass(frozen=True, slots=True)
class CentileLines:
    """A few centiles. The z-score runs straight between them, and on past the outermost."""

    weeks: Weeks
    scale: SizeScale
    centiles: Sequence[float]
    lines: Sequence[OfAge]

    def z_score(self, size: Floats, t: Floats) -> Floats:
        """Each gap between two lines adds as much of its z as the size has climbed through."""
        scaled = self.scale.of_size(size)
        last_gap = len(self.lines) - 2
        z: Floats = np.asarray(_z_of(self.centiles[0]))
        for gap, step in enumerate(np.diff([_z_of(each) for each in self.centiles])):
            lower, upper = self.lines[gap](t), self.lines[gap + 1](t)
            least = -np.inf if gap == 0 else 0
            most = np.inf if gap == last_gap else 1
            z = z + step * np.clip((scaled - lower) / (upper - lower), least, most)
        return as_numbers(z)

    def centile(self, size: Floats, t: Floats) -> Floats:
        return normal_centile(self.z_score(size, t))

    def size_at(self, centile: float, t: Floats) -> Floats:
        z = _z_of(centile)
        z_scores = [_z_of(each) for each in self.centiles]
        gap = int(np.searchsorted(z_scores[1:-1], z))
        share = (z - z_scores[gap]) / (z_scores[gap + 1] - z_scores[gap])
        lower, upper = self.lines[gap](t), self.lines[gap + 1](t)
        return self.scale.size_of(lower + share * (upper - lower))


@dataclass(frozen=True, slots=True)
class Quantiles:
    """Quantile regression, as WHO reads it: no z-scores, and nothing past the outermost lines."""

    weeks: Weeks
    scale: SizeScale
    centiles: Sequence[float]
    lines: Sequence[OfAge]

    def z_score(self, size: Floats, t: Floats) -> Floats:
        """NaN for each size and age."""
        return size * t * np.nan

    def centile(self, size: Floats, t: Floats) -> Floats:
        """Minus or plus infinity beyond the outermost curves."""
        scaled = self.scale.of_size(size)
        lower = self.lines[0](t)
        centile = np.where(scaled < lower - _ROUNDING, -np.inf, self.centiles[0])
        # Each gap between two curves adds as much of its centiles as the size has climbed through.
        for line, step in zip(self.lines[1:], np.diff(self.centiles), strict=True):
            upper = line(t)
            centile += step * np.clip((scaled - lower) / (upper - lower), 0, 1)
            lower = upper
        return as_numbers(np.where(scaled > lower + _ROUNDING, np.inf, centile))

    def size_at(self, centile: float, t: Floats) -> Floats:
        rows = range(len(self.centiles))
        place = np.interp(centile, self.centiles, rows, left=np.nan, right=np.nan)
        if np.isnan(place):
            return t * np.nan
        row = min(int(place), rows[-1] - 1)
        lower, upper = self.lines[row](t), self.lines[row + 1](t)
        return self.scale.size_of(lower + (place - row) * (upper - lower))


Curve = Normal | Lms | CentileLines | Quantiles
