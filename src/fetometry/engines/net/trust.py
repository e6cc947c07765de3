"""How far a fit can be trusted, and the 95% intervals that follow."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from fetometry.engines.net.passes import Outline
from fetometry.model.anatomy import MEASURES, Caliper

_PRIOR_SCANS = 8
"""A measurement with few held-out scans leans on the others, as if by this many more."""
_UNBIASED_SCANS = 50
_PERIMETERS = {
    m.structure: m.name
    for m in MEASURES.values()
    if m.reading[1] == Caliper.PERIMETER and not m.over
}


def doubt(outlines: Iterable[Outline]) -> float:
    """A rough expected error, as a share. It grows as edges blur and as two looks disagree."""
    doubts = [
        0.006
        + 0.03 * max(0.0, 1 - outline.sharpness)
        + 0.3 * outline.disagreement
        + 0.3 * outline.misfit
        for outline in outlines
    ]
    return sum(doubts) / len(doubts)


def interval_factors(errors: list[tuple[str, float, float]]) -> dict[str, float]:
    """For each measurement, the multiple of the doubt that covers 95% of relative errors.

    `errors` holds (measurement, relative error, doubt) on patients that the weights have not seen.
    Each measurement gets its own mean. The tail is pooled, since a dozen scans cannot show it.
    """
    ratios = defaultdict(list)
    for name, error, its_doubt in errors:
        ratios[name].append(abs(error) / its_doubt)
    overall = float(np.mean([ratio for some in ratios.values() for ratio in some]))
    means = {
        name: (sum(some) + _PRIOR_SCANS * overall) / (len(some) + _PRIOR_SCANS)
        for name, some in ratios.items()
    }
    pooled = sorted(ratio / means[name] for name, some in ratios.items() for ratio in some)
    tail = pooled[min(len(pooled), math.ceil(0.95 * (len(pooled) + 1))) - 1]
    return {name: round(mean * tail, 4) for name, mean in means.items()}


def size_gains(errors: list[tuple[str, float, float]]) -> dict[str, float]:
    """For each outline, the factor that removes its bias, as far as so few scans can show one."""
    gains = {}
    for structure, perimeter in _PERIMETERS.items():
        some = np.clip([error for name, error, _ in errors if name == perimeter], -0.03, 0.03)
        gains[structure] = round(1 + float(some.sum()) / (len(some) + _UNBIASED_SCANS), 4)
    return gains
