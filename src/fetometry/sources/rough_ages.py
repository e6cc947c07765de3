"""A rough age from a visit's lengths: a witness for its dates and its links, and never a result."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from fetometry.obstetrics.age import hadlock_age_weeks

_KEYWORDS = {"HC": "hc_mm", "AC": "ac_mm", "FL": "fl_mm", "BPD": "bpd_outer_inner_mm"}
_MAX_SPREAD_WEEKS = 6
"""Lengths whose own ages lie further apart hold a slip or an anomaly, and witness nothing."""


def rough_ages_days(visits: Iterable[Mapping[str, float]]) -> list[int | None]:
    """Each visit is given as its lengths in millimetres, by name."""
    listed = list(visits)
    columns = {
        keyword: np.array([lengths_mm.get(name, math.nan) for lengths_mm in listed])
        for name, keyword in _KEYWORDS.items()
    }
    each_alone = [hadlock_age_weeks(**{keyword: mm}) for keyword, mm in columns.items()]
    spread_weeks = np.fmax.reduce(each_alone) - np.fmin.reduce(each_alone)
    is_coherent = spread_weeks <= _MAX_SPREAD_WEEKS
    # A length that gives no age alone, such as one in centimetres, has no say.
    usable = {
        keyword: np.where(np.isnan(weeks), np.nan, mm)
        for (keyword, mm), weeks in zip(columns.items(), each_alone, strict=True)
    }
    days = np.where(is_coherent, 7 * hadlock_age_weeks(**usable), np.nan)
    return [None if math.isnan(age) else round(age) for age in days.tolist()]
