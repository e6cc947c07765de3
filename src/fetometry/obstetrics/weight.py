"""Estimated fetal weight."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.geometry import Floats
from fetometry.obstetrics.ranges import fetal_mm, within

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
    """Hadlock et al., Am J Obstet Gynecol 1985;151:333-337. The arguments pick the formula."""
    ac, fl = _weighable_mm("AC", ac_mm) / 10, _weighable_mm("FL", fl_mm) / 10
    hc = _weighable_mm("HC", hc_mm) / 10
    bpd = _weighable_mm("BPD", bpd_outer_inner_mm) / 10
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
    """Stirnemann et al., Ultrasound Obstet Gynecol 2017, for 22 to 40 weeks."""
    ac_m = within(ac_mm, *_INTERGROWTH_AC_MM) / 1000
    hc_m = _weighable_mm("HC", hc_mm) / 1000
    grams: Floats = np.exp(
        5.084820 - ac_m**3 * (54.06633 + 95.80076 * np.log(ac_m)) + 3.136370 * hc_m
    )
    return grams
