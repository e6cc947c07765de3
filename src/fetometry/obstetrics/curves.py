"""The three ways in which a growth standard describes sizes at an age `t`, in weeks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.obstetrics.ranges import as_numbers

OfAge = Callable[[Floats], Floats]
_ROUNDING = 1e-12
"""In the logarithm of a size: one that was computed from a curve must lie on it."""


def _normal_centile(z: Floats) -> Floats:
    from scipy.special import ndtr

    return as_numbers(100 * ndtr(z))


@dataclass(frozen=True, slots=True)
class Normal:
    weeks: tuple[int, int]
    mean: OfAge
    sd: OfAge

    def z_score(self, size: Floats, t: Floats) -> Floats:
        return (size - self.mean(t)) / self.sd(t)

    def centile(self, size: Floats, t: Floats) -> Floats:
        return _normal_centile(self.z_score(size, t))

    def size_at(self, centile: float, t: Floats) -> Floats:
        return self.mean(t) + NormalDist().inv_cdf(centile / 100) * self.sd(t)


@dataclass(frozen=True, slots=True)
class LogLms:
    """Cole's LMS method, applied to the logarithm of the size."""

    weeks: tuple[int, int]
    skew: OfAge
    median: OfAge
    variation: OfAge

    def z_score(self, size: Floats, t: Floats) -> Floats:
        from scipy.special import boxcox

        transformed = boxcox(np.log(size) / self.median(t), self.skew(t))
        return as_numbers(transformed / self.variation(t))

    def centile(self, size: Floats, t: Floats) -> Floats:
        return _normal_centile(self.z_score(size, t))

    def size_at(self, centile: float, t: Floats) -> Floats:
        from scipy.special import inv_boxcox

        z = NormalDist().inv_cdf(centile / 100)
        log_size = self.median(t) * inv_boxcox(z * self.variation(t), self.skew(t))
        return as_numbers(np.exp(log_size))


@dataclass(frozen=True, slots=True)
class Quantiles:
    """Quantile regression: a polynomial in age for the logarithm of each of a few centiles."""

    weeks: tuple[int, int]
    centiles: Sequence[float]
    polynomials: Sequence[Sequence[float]]

    def _log_size(self, row: int, t: Floats) -> Floats:
        return np.asarray(np.polyval(self.polynomials[row][::-1], t))

    def z_score(self, size: Floats, t: Floats) -> Floats:
        """Such a standard has none."""
        return size * t * np.nan

    def centile(self, size: Floats, t: Floats) -> Floats:
        """Minus or plus infinity beyond the outermost curves."""
        log_size = np.log(size)
        lower = self._log_size(0, t)
        centile = np.where(log_size < lower - _ROUNDING, -np.inf, self.centiles[0])
        # Each gap between two curves adds as much of its centiles as the size has climbed through.
        for row, step in enumerate(np.diff(self.centiles), 1):
            upper = self._log_size(row, t)
            centile += step * np.clip((log_size - lower) / (upper - lower), 0, 1)
            lower = upper
        return as_numbers(np.where(log_size > lower + _ROUNDING, np.inf, centile))

    def size_at(self, centile: float, t: Floats) -> Floats:
        rows = range(len(self.centiles))
        place = np.interp(centile, self.centiles, rows, left=np.nan, right=np.nan)
        if np.isnan(place):
            return t * np.nan
        row = min(int(place), rows[-1] - 1)
        lower, upper = self._log_size(row, t), self._log_size(row + 1, t)
        return as_numbers(np.exp(lower + (place - row) * (upper - lower)))


Curve = Normal | LogLms | Quantiles
