"""Telling values that cannot be right from values that are only unusual."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fetometry.exams.exam import ConflictCode, Flag, FlagCode
from fetometry.exams.pooling import Pool
from fetometry.model.anatomy import EXAM_LENGTHS, FETAL_RANGES_MM, PLANE_OF
from fetometry.model.geometry import Floats
from fetometry.obstetrics.proportions import (
    CHARTED,
    ratio_z_score,
    share_of_median,
    weeks_of_median,
)

_CENTIMETRE_SHARES = (0.04, 0.16)
"""A length this small beside its median is a tenth of a real one. No anomaly goes so far."""
_HEAD_PROPORTIONS = {"BPD": (0.2, 0.335), "OFD": (0.29, 0.42)}
"""As shares of HC. They follow from an ellipse's geometry, so no skull lies outside them."""
_UNUSUAL_SD = 4
_COMPARED = ("FL", "HC", "BPD", "AC")


def lengths_mm(pools: Sequence[Pool]) -> dict[str, Floats]:
    """A column for each length, with NaN where an exam lacks it."""
    return {
        name: np.array([p.value if (p := pool.values.get(name)) else np.nan for pool in pools])
        for name in EXAM_LENGTHS
    }


def _rows(is_true: np.ndarray) -> list[int]:
    return list(np.flatnonzero(is_true).tolist())


def _withhold_centimetres(pools: Sequence[Pool], dated_weeks: Floats) -> None:
    mm = lengths_mm(pools)
    by_largest = np.fmax.reduce([weeks_of_median(name, mm[name]) for name in CHARTED])
    weeks = np.where(dated_weeks >= 14, np.fmax(dated_weeks, by_largest), by_largest)
    # With no age and nothing larger to go by, all are tested as if against a fetus of 14 weeks.
    low, high = _CENTIMETRE_SHARES
    for name in CHARTED:
        share = share_of_median(name, mm[name], weeks)
        for row in _rows((share > low) & (share < high) & (weeks > 14)):
            if (pooled := pools[row].values.get(name)) is None:
                continue
            remedy = (
                f"If it is in centimetres, give {10 * pooled.value:.4g} or {pooled.value:.4g}cm."
            )
            if pooled.results:
                remedy = "The scale may be in centimetres per pixel, and not millimetres."
            message = (
                f"{name} {pooled.value:.1f} mm is about a tenth of what fits this fetus. {remedy}"
            )
            pools[row].withhold([name], ConflictCode.WRONG_UNIT, message)


def _withhold_impossible(pools: Sequence[Pool]) -> None:
    mm = lengths_mm(pools)
    for name, (low, high) in FETAL_RANGES_MM.items():
        for row in _rows((mm[name] < low) | (mm[name] > high)):
            if name in pools[row].values:
                unit = "Is it in centimetres?" if mm[name][row] < low else "Check the unit."
                message = f"No fetus has {name} {mm[name][row]:.1f} mm. Check the scale. {unit}"
                pools[row].withhold([name], ConflictCode.IMPOSSIBLE_SIZE, message)
    for name, (low, high) in _HEAD_PROPORTIONS.items():
        share = mm[name] / mm["HC"]
        for row in _rows((share < low) | (share > high)):
            if {name, "HC"} <= pools[row].values.keys():
                message = f"No skull has {name}/HC {share[row]:.2f}. Check both values."
                pools[row].withhold(["HC", name], ConflictCode.IMPOSSIBLE_SIZE, message)


def _odd_pairs(pools: Sequence[Pool]) -> dict[int, list[tuple[str, str]]]:
    mm = lengths_mm(pools)
    mm["BPD"][~np.isnan(mm["HC"])] = np.nan  # It only stands in for a missing HC.
    odd: dict[int, list[tuple[str, str]]] = {}
    for first, second in combinations(_COMPARED, 2):
        z_scores = ratio_z_score((first, second), mm[first], mm[second])
        for row in _rows(np.abs(z_scores) > _UNUSUAL_SD):
            odd.setdefault(row, []).append((first, second))
    return odd


def _leave_out_doubtful_misfits(pools: Sequence[Pool]) -> None:
    """A doubtful view that does not fit the others is most likely not that view at all."""
    for row, pairs in _odd_pairs(pools).items():
        pool = pools[row]
        results = (r for pair in pairs for name in pair for r in pool.values[name].results)
        doubtful = [result for result in results if result.doubtful and not result.is_confirmed]
        pool.leave_out(doubtful, "it is doubtful, and does not fit the other views")


def _proportion_flags(pool: Pool, pairs: list[tuple[str, str]]) -> list[Flag]:
    """Where two of three lengths agree, only the third is flagged."""
    blame, flags = Counter(name for pair in pairs for name in pair), []
    for name in (name for name in blame if blame[name] == max(blame.values())):
        ratios = ", ".join(
            f"{a}/{b} {pool.values[a].value / pool.values[b].value:.2f}"
            for a, b in pairs
            if name in (a, b)
        )
        message = f"{name} is out of proportion ({ratios}), by over {_UNUSUAL_SD} SD."
        flags.append(Flag(FlagCode.OUT_OF_PROPORTION, name, message))
    return flags


def check(pools: Sequence[Pool], dated_weeks: Floats) -> dict[int, list[Flag]]:
    """Withhold from each pool what cannot be right, and flag by row what is out of proportion."""
    _withhold_centimetres(pools, dated_weeks)
    _withhold_impossible(pools)
    _leave_out_doubtful_misfits(pools)
    return {row: _proportion_flags(pools[row], pairs) for row, pairs in _odd_pairs(pools).items()}


def unconfirmed(pool: Pool, flags: list[Flag]) -> tuple[str, ...]:
    """The flagged automatic values, with the others that come from the same shapes."""
    planes = {PLANE_OF[f.measure] for f in flags if not pool.values[f.measure].is_confirmed}
    return tuple(
        name
        for name, pooled in pool.values.items()
        if PLANE_OF[name] in planes and not pooled.is_confirmed
    )
