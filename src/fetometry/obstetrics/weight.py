"""Estimated fetal weight."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.geometry import Floats
from fetometry.model.units import MM_PER_CM
from fetometry.obstetrics.ranges import fetal_mm, within

_MM_PER_M = 1000
WEIGHT_MARGIN = 0.146
"""Two SD of Hadlock's four-measurement formula, the only one with a confirmed figure."""
_INTERGROWTH_AC_MM = (140, 408)
"""From a small fetus of 22 weeks, where the formula starts, to where it turns downwards."""
LEAST_WEIGHABLE_MM = {"HC": 75, "BPD": 20, "AC": 60, "FL": 6}
"""Below the smallest fetus of 14 weeks. No range is published, and the size charts start there."""


def _weighable_mm(name: str, mm: ArrayLike | None) -> Floats:
    return within(fetal_mm(name, mm), LEAST_WEIGHABLE_MM[name], np.inf)


def hadlock_weight_g(
    *,
    ac_mm: ArrayLike,
    fl_mm: ArrayLike,
    hc_mm: ArrayLike | None = None,
    bpd_outer_inner_mm: ArrayLike | None = None,
) -> Floats:
    """The estimated fetal weight (Hadlock et al., Am J Obstet Gynecol 1985;151:333-337).

    The arguments that are given pick one of four formulas, for all rows alike. The charts of
    INTERGROWTH-21st (2020) and WHO were built on the one with HC, AC and FL.

    Args:
        ac_mm: The abdominal circumference.
        fl_mm: The femur length.
        hc_mm: The head circumference.
        bpd_outer_inner_mm: The biparietal diameter. Convert ours with `bpd_outer_inner_mm`.

    Returns:
        Grams, or NaN where a given length is missing, or is not that of a fetus from 14 weeks on.

    Example:
        >>> from fetometry.obstetrics import hadlock_weight_g
        >>> round(hadlock_weight_g(hc_mm=175, ac_mm=150, fl_mm=33))
        339
    """
    ac = _weighable_mm("AC", ac_mm) / MM_PER_CM
    fl = _weighable_mm("FL", fl_mm) / MM_PER_CM
    hc = _weighable_mm("HC", hc_mm) / MM_PER_CM
    bpd = _weighable_mm("BPD", bpd_outer_inner_mm) / MM_PER_CM
    if hc_mm is None and bpd_outer_inner_mm is None:
        exponent = 1.304 + 0.05281 * ac + 0.1938 * fl - 0.004 * ac * fl
    elif hc_mm is None:
        exponent = 1.335 - 0.0034 * ac * fl + 0.0316 * bpd + 0.0457 * ac + 0.1623 * fl
    elif bpd_outer_inner_mm is None:
        exponent = 1.326 - 0.00326 * ac * fl + 0.0107 * hc + 0.0438 * ac + 0.158 * fl
    else:
        exponent = (
            1.3596 - 0.00386 * ac * fl + 0.0064 * hc + 0.00061 * bpd * ac + 0.0424 * ac + 0.174 * fl
        )
    return 10**exponent


def intergrowth_weight_g(*, ac_mm: ArrayLike, hc_mm: ArrayLike) -> Floats:
    """The estimated fetal weight (Stirnemann et al., Ultrasound Obstet Gynecol 2017).

    It is for 22 to 40 weeks, and goes with the chart "intergrowth-2017".

    Args:
        ac_mm: The abdominal circumference, from 140 to 408 mm.
        hc_mm: The head circumference.

    Returns:
        Grams, or NaN where a length is missing or out of range.

    Example:
        >>> from fetometry.obstetrics import intergrowth_weight_g
        >>> round(intergrowth_weight_g(hc_mm=280, ac_mm=260))
        1452
    """
    ac_m = within(ac_mm, *_INTERGROWTH_AC_MM) / _MM_PER_M
    hc_m = _weighable_mm("HC", hc_mm) / _MM_PER_M
    grams: Floats = np.exp(
        5.084820 - ac_m**3 * (54.06633 + 95.80076 * np.log(ac_m)) + 3.136370 * hc_m
    )
    return grams
