"""An exam's repeated measurements to one value each, unless they conflict."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from fetometry.biometry import FETAL_RANGES_MM, RATIOS
from fetometry.obstetrics.charts import size_at_centile
from fetometry.results import Result
from fetometry.vocabulary import Plane, Verdict

MEASURES = {
    "HC": Plane.HEAD,
    "BPD": Plane.HEAD,
    "OFD": Plane.HEAD,
    "AC": Plane.ABDOMEN,
    "FL": Plane.FEMUR,
}
_HEART_RATIOS = tuple(name for name in RATIOS if name.startswith("CTR"))
_HEAD = ("HC", "BPD", "OFD")
_LEAST_MARGIN = 0.025
"""Two good views of one fetus differ by this much, however well each is outlined."""
_UNKNOWN_MARGIN = 0.04
_IMPOSSIBLE_SD = 4
_HEAD_PROPORTIONS = {("BPD", "HC"): (0.2, 0.335), ("OFD", "HC"): (0.29, 0.42)}
_WEEKS = np.arange(14, 41)


@dataclass(frozen=True, slots=True)
class Pooled:
    value: float
    """Millimetres, or a ratio."""
    margin: float | None = None
    results: tuple[Result, ...] = ()
    """The results that it is the mean of. A typed-in value has none."""

    @property
    def is_corrected(self) -> bool:
        return any(result.review == Verdict.CORRECTED for result in self.results)


@dataclass(frozen=True, slots=True)
class Conflict:
    withheld: tuple[str, ...]
    message: str


def _falling_with(name: str) -> tuple[str, ...]:
    """A doubt about a shape's size is a doubt about all that is read from it."""
    return _HEAD if name == "HC" else _HEART_RATIOS if name in _HEART_RATIOS else (name,)


def _repeats(name: str, results: Sequence[Result]) -> list[Result]:
    usable = [
        r for r in results if name in r.measurements and (r.measurements[name].mm or name in RATIOS)
    ]
    return [result for result in usable if result.is_biometry_plane] or usable


def _pool_one(name: str, repeats: list[Result]) -> Pooled | Conflict:
    values = [result.measurements[name].amount for result in repeats]
    margins = [result.measurements[name].margin for result in repeats]
    reaches = [
        value * max(margin or _UNKNOWN_MARGIN, _LEAST_MARGIN)
        for value, margin in zip(values, margins, strict=True)
    ]
    lows, highs = np.subtract(values, reaches), np.add(values, reaches)
    if lows.max() > highs.min():
        extremes = (repeats[highs.argmin()], repeats[lows.argmax()])
        named = " and ".join(
            f"{r.measurements[name].text()} in {os.path.basename(r.source)}" for r in extremes
        )
        return Conflict(
            _falling_with(name),
            f"Repeats of {name} disagree: {named}. These may be twins, or mixed exams.",
        )
    # Repeats share a fetus, a scanner and a model, so their mean is given no narrower an interval.
    known = [margin for margin in margins if margin is not None]
    return Pooled(
        fmean(values), fmean(known) if len(known) == len(margins) else None, tuple(repeats)
    )


def _is_out_of_proportion(pair: tuple[str, str], pooled: dict[str, Pooled]) -> bool:
    """Compare two sizes' ratio with the usual one for a fetus of about that size."""
    medians = [size_at_centile(name, 50, _WEEKS) for name in pair]
    variations = [
        size_at_centile(name, 84.13, _WEEKS) / m - 1 for name, m in zip(pair, medians, strict=True)
    ]
    sizes = [pooled[name].value for name in pair]
    weeks = fmean(
        np.interp(size, median, _WEEKS) for size, median in zip(sizes, medians, strict=True)
    )
    usual, sd = (
        np.interp(weeks, _WEEKS, by_week)
        for by_week in (medians[0] / medians[1], np.hypot(*variations))
    )
    return abs(math.log(sizes[0] / sizes[1] / usual)) > _IMPOSSIBLE_SD * float(sd)


def _proportion_conflict(
    pairs: list[tuple[str, str]], pooled: dict[str, Pooled], culprits: list[str]
) -> Conflict:
    ratios = ", ".join(f"{a}/{b} is {pooled[a].value / pooled[b].value:.2f}" for a, b in pairs)
    return Conflict(
        tuple(name for culprit in culprits for name in _falling_with(culprit)),
        f"The proportions do not fit one fetus: {ratios}. Check the scales and the images: "
        "a wrong scale, mixed exams or a marked anomaly can cause this.",
    )


def _proportion_conflicts(pooled: dict[str, Pooled]) -> list[Conflict]:
    conflicts = [
        _proportion_conflict([(part, whole)], pooled, [whole])
        for (part, whole), (low, high) in _HEAD_PROPORTIONS.items()
        if {part, whole} <= pooled.keys()
        and not low <= pooled[part].value / pooled[whole].value <= high
    ]
    names: list[str] = [
        name for name in ("FL", "HC" if "HC" in pooled else "BPD", "AC") if name in pooled
    ]
    if odd := [pair for pair in combinations(names, 2) if _is_out_of_proportion(pair, pooled)]:
        # Where two of three agree, only the third is withheld.
        blame = Counter(name for pair in odd for name in pair)
        conflicts.append(
            _proportion_conflict(odd, pooled, [n for n in blame if blame[n] == max(blame.values())])
        )
    return conflicts


def pool(
    results: Sequence[Result], typed_mm: dict[str, float]
) -> tuple[dict[str, Pooled], list[Conflict]]:
    """The values that can be used, and why the others cannot. A typed value replaces the scans'."""
    outcomes = {
        name: Pooled(typed_mm[name]) if name in typed_mm else _pool_one(name, repeats)
        for name in (*MEASURES, *_HEART_RATIOS)
        if (repeats := _repeats(name, results)) or name in typed_mm
    }
    for name, outcome in outcomes.items():
        low, high = FETAL_RANGES_MM.get(name, (0, 1))
        if isinstance(outcome, Pooled) and not low <= outcome.value <= high:
            message = f"No fetus has {name} {outcome.value:.1f} mm. Check the scale and the unit."
            outcomes[name] = Conflict(_falling_with(name), message)
    conflicts: list[Conflict] = []
    for name, outcome in outcomes.items():
        if isinstance(outcome, Conflict) and name not in withheld_by(conflicts):
            conflicts.append(outcome)

    def usable() -> dict[str, Pooled]:
        return {
            n: o
            for n, o in outcomes.items()
            if isinstance(o, Pooled) and n not in withheld_by(conflicts)
        }

    conflicts += _proportion_conflicts(usable())
    return usable(), conflicts


def withheld_by(conflicts: Sequence[Conflict]) -> set[str]:
    return {name for conflict in conflicts for name in conflict.withheld}
