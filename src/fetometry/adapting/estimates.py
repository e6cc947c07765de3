"""Figures with 95% intervals. One woman's scans are alike, so it is the women who are counted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

Sample = Sequence[tuple[int, float]]
"""Each value, after the number of its patient."""
_UPPER_QUANTILE = 0.975
_SDS_PER_MEDIAN_DEVIATION = 1.4826


@dataclass(frozen=True, slots=True)
class Estimate:
    """The interval is None if there is only one patient."""

    value: float
    count: int
    interval: tuple[float, float] | None = None

    @property
    def is_surely_above_zero(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


def median_and_sd(values: Sequence[float]) -> tuple[float, float]:
    """A few strays move neither."""
    median = float(np.median(values))
    return median, _SDS_PER_MEDIAN_DEVIATION * float(np.median(np.abs(np.subtract(values, median))))


def small_sample_allowance(count: int) -> float:
    """How much wider an interval for a new value must be, than for those that it was fitted to."""
    tails = stdtrit(count - 1, _UPPER_QUANTILE) / ndtri(_UPPER_QUANTILE)
    return float(tails) * math.sqrt((count + 1) / (count - 1))


def _columns(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The patients, numbered from 0 with no gaps, and the values."""
    patients, values = np.array(sample, dtype=float).T
    return np.unique(patients, return_inverse=True)[1], values


def mean_estimate(
    sample: Sample, least: float = -math.inf, most: float = math.inf
) -> Estimate | None:
    """By Student's t, with a standard error that is clustered by patient.

    The interval of a few women can reach past what is possible, so it is cut at `least` and `most`.
    """
    if not sample:
        return None
    patients, values = _columns(sample)
    mean, degrees = float(values.mean()), int(patients.max())
    if not degrees:
        return Estimate(mean, len(values))
    totals = np.bincount(patients, values - mean)
    error = math.sqrt(totals @ totals * (degrees + 1) / degrees) / len(values)
    reach = float(stdtrit(degrees, _UPPER_QUANTILE)) * error
    return Estimate(mean, len(values), (max(least, mean - reach), min(most, mean + reach)))


def percent_estimate(sample: Sample) -> Estimate | None:
    """The share that is true, by Wilson's interval, as if each patient gave one verdict."""
    if not sample:
        return None
    patients, verdicts = _columns(sample)
    share, count = float(verdicts.mean()), int(patients.max()) + 1
    if count == 1:
        return Estimate(100 * share, len(verdicts))
    prior = float(ndtri(_UPPER_QUANTILE)) ** 2 / count
    centre = (share + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    interval = 100 * max(0, centre - reach), 100 * min(1, centre + reach)
    return Estimate(100 * share, len(verdicts), interval)


def sd_estimate(sample: Sample) -> Estimate | None:
    """By the chi-squared distribution, with a degree of freedom for each patient but one."""
    if len(sample) <= 1:
        return None
    patients, values = _columns(sample)
    sd, degrees = float(values.std(ddof=1)), int(patients.max())
    if not degrees:
        return Estimate(sd, len(values))
    quantiles = chdtri(degrees, [1 - _UPPER_QUANTILE, _UPPER_QUANTILE])
    low, high = (sd * np.sqrt(degrees / quantiles)).tolist()
    return Estimate(sd, len(values), (low, high))
