"""Age, weight and growth as pure functions, on numbers or on arrays of them.

Lengths are in millimetres, weights in grams. NaN in means missing; NaN out means that the
formula does not cover that case. Nothing is extrapolated. Arrays of different shapes are
broadcast together, and plain numbers give a plain number.

Example:
    >>> from fetometry import obstetrics
    >>> grams = obstetrics.hadlock_weight_g(hc_mm=[175, 280], ac_mm=[150, 260], fl_mm=[33, 58])
    >>> obstetrics.centile("EFW", grams, age_weeks=[20, 30]).round()
    array([76., 75.])
"""

from fetometry.obstetrics.age import (
    bpd_outer_inner_mm,
    crl_age_days,
    hadlock_age_weeks,
    hadlock_range_weeks,
    intergrowth_age_weeks,
    needs_redating,
)
from fetometry.obstetrics.charts import centile, size_at_centile, z_score
from fetometry.obstetrics.doppler import peak_velocity_mom
from fetometry.obstetrics.weight import hadlock_weight_g, intergrowth_weight_g

__all__ = [
    "bpd_outer_inner_mm",
    "centile",
    "crl_age_days",
    "hadlock_age_weeks",
    "hadlock_range_weeks",
    "hadlock_weight_g",
    "intergrowth_age_weeks",
    "intergrowth_weight_g",
    "needs_redating",
    "peak_velocity_mom",
    "size_at_centile",
    "z_score",
]
