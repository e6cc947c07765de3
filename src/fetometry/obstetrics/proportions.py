"""Whether lengths fit one another, by INTERGROWTH-21st's medians. Arrays in, arrays out."""

from functools import cache

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.obstetrics.charts import size_at_centile

CHARTED = ("HC", "BPD", "OFD", "AC", "FL")
_WEEKS = np.arange(14, 41)
_MEDIAN_CENTILE, _ONE_SD_CENTILE = 50, 84.13


@cache
def _medians_mm(name: str) -> Floats:
    return size_at_centile(name, _MEDIAN_CENTILE, _WEEKS)


@cache
def _variations(name: str) -> Floats:
    """The standard deviation, as a share of the median."""
    return size_at_centile(name, _ONE_SD_CENTILE, _WEEKS) / _medians_mm(name) - 1


def weeks_of_median(name: str, mm: Floats) -> Floats:
    """The age at which this length is the median, held to 14 to 40 weeks."""
    return np.interp(mm, _medians_mm(name), _WEEKS)


def share_of_median(name: str, mm: Floats, weeks: Floats) -> Floats:
    return mm / np.interp(weeks, _WEEKS, _medians_mm(name))


def ratio_z_score(names: tuple[str, str], first_mm: Floats, second_mm: Floats) -> Floats:
    """How far two lengths' ratio lies from the usual one for a fetus of about their size."""
    first, second = names
    weeks = (weeks_of_median(first, first_mm) + weeks_of_median(second, second_mm)) / 2
    usual = np.interp(weeks, _WEEKS, _medians_mm(first) / _medians_mm(second))
    sd = np.interp(weeks, _WEEKS, np.hypot(_variations(first), _variations(second)))
    return np.asarray(np.log(first_mm / second_mm / usual) / sd)
