"""The 95% intervals and the size gains, from errors on patients that the weights have not seen."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fetometry.model.anatomy import MEASURES, PLANE_OF, Caliper, Plane

_COVERAGE, _COVERAGE_SDS = 0.95, 1.96
_PRIOR_SCANS = 8
"""A measurement with few held-out scans leans on the others, as if by this many more.

That may only widen its interval: a ratio is truly less exact than a head's circumference.
"""
_UNBIASED_SCANS = 50
"""A gain leans towards 1, as if by this many scans with no error."""
_LARGEST_BIAS = 0.03
_SITE_SDS = {Plane.HEAD: 0.025, Plane.ABDOMEN: 0.05, Plane.FEMUR: 0.05, Plane.THORAX: 0.04}
"""How much sites differ in where they put their calipers. docs/engine-net.md gives the evidence."""


class HeldOutError(NamedTuple):
    measure: str
    share: float
    """The label over our value, less 1."""
    doubt: float


def site_margins() -> dict[str, float]:
    """What a site that the model has never seen adds to each measurement's interval."""
    return {
        name: round(_COVERAGE_SDS * _SITE_SDS.get(plane, max(_SITE_SDS.values())), 4)
        for name, plane in PLANE_OF.items()
    }


def interval_factors(errors: list[HeldOutError]) -> dict[str, float]:
    """For each measurement, the multiple of the doubt that covers 95% of relative errors.

    Each measurement gets its own mean. The tail is pooled, since a dozen scans cannot show it.
    """
    ratios = defaultdict(list)
    for error in errors:
        ratios[error.measure].append(abs(error.share) / error.doubt)
    overall = float(np.mean([ratio for some in ratios.values() for ratio in some]))
    means = {}
    for name, some in ratios.items():
        with_prior = (sum(some) + _PRIOR_SCANS * overall) / (len(some) + _PRIOR_SCANS)
        means[name] = max(with_prior, sum(some) / len(some))
    pooled = sorted(ratio / means[name] for name, some in ratios.items() for ratio in some)
    covering_rank = min(len(pooled), math.ceil(_COVERAGE * (len(pooled) + 1)))
    tail = pooled[covering_rank - 1]
    return {name: round(mean * tail, 4) for name, mean in means.items()}


def size_gains(errors: list[HeldOutError]) -> dict[str, float]:
    """For each outline, the factor that removes its bias, as far as so few scans can show one."""
    gains = {}
    for measure in MEASURES.values():
        structure, caliper = measure.reading
        if caliper != Caliper.PERIMETER or measure.over:
            continue
        shares = [error.share for error in errors if error.measure == measure.name]
        total = float(np.clip(shares, -_LARGEST_BIAS, _LARGEST_BIAS).sum())
        gains[structure] = round(1 + total / (len(shares) + _UNBIASED_SCANS), 4)
    return gains
