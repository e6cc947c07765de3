"""Gestational age from size, and when it should replace the menstrual age."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.ranges import fetal_mm, within

TERM_DAYS = 280
CRL_RANGES_MM = {CrlFormula.ROBINSON: (10, 84), CrlFormula.INTERGROWTH: (15, 95)}
HADLOCK_WEEKS = (14, 42)
INTERGROWTH_WEEKS = (14, 34)
"""Where the equation dates a fetus of the standard's own median size within two days."""

# Hadlock, Deter, Harrist and Park, Radiology 1984;152:497-501. Centimetres to weeks.
_HADLOCK: dict[tuple[str, ...], Callable[..., Floats]] = {
    ("BPD",): lambda bpd: 9.54 + 1.482 * bpd + 0.1676 * bpd**2,
    ("HC",): lambda hc: 8.96 + 0.540 * hc + 0.0003 * hc**3,
    ("AC",): lambda ac: 8.14 + 0.753 * ac + 0.0036 * ac**2,
    ("FL",): lambda fl: 10.35 + 2.460 * fl + 0.170 * fl**2,
    ("BPD", "HC"): lambda bpd, hc: 10.32 + 0.009 * hc**2 + 1.32 * bpd + 0.00012 * hc**3,
    ("BPD", "AC"): lambda bpd, ac: 9.57 + 0.524 * ac + 0.122 * bpd**2,
    ("BPD", "FL"): lambda bpd, fl: 10.50 + 0.197 * bpd * fl + 0.95 * fl + 0.73 * bpd,
    ("HC", "AC"): lambda hc, ac: 10.31 + 0.012 * hc**2 + 0.385 * ac,
    ("HC", "FL"): lambda hc, fl: 11.19 + 0.070 * hc * fl + 0.263 * hc,
    ("AC", "FL"): lambda ac, fl: 10.47 + 0.442 * ac + 0.314 * fl**2 - 0.0121 * fl**3,
    ("BPD", "HC", "AC"): lambda bpd, hc, ac: (
        10.58 + 0.005 * hc**2 + 0.3635 * ac + 0.02864 * bpd * ac
    ),
    ("BPD", "HC", "FL"): lambda bpd, hc, fl: 11.38 + 0.070 * hc * fl + 0.98 * bpd,
    ("BPD", "AC", "FL"): lambda bpd, ac, fl: 10.61 + 0.175 * bpd * fl + 0.297 * ac + 0.71 * fl,
    ("HC", "AC", "FL"): lambda hc, ac, fl: 10.33 + 0.031 * hc * fl + 0.361 * hc + 0.0298 * ac * fl,
    ("BPD", "HC", "AC", "FL"): lambda bpd, hc, ac, fl: (
        10.85 + 0.060 * hc * fl + 0.67 * bpd + 0.168 * ac
    ),
}
DATING_MEASURES = ("BPD", "HC", "AC", "FL")
_PERIOD_STARTS_WEEKS = (18, 24, 30, 36)
_TWO_SD_WEEKS: dict[tuple[str, ...], tuple[float, ...]] = {
    ("BPD",): (1.19, 1.73, 2.18, 3.08, 3.20),
    ("HC",): (1.19, 1.48, 2.06, 2.98, 2.70),
    ("AC",): (1.66, 2.06, 2.18, 2.96, 3.04),
    ("FL",): (1.38, 1.80, 2.08, 2.96, 3.12),
    DATING_MEASURES: (1.08, 1.40, 1.80, 2.44, 2.30),
}
# ACOG Committee Opinion 700: the first day of each band of menstrual age, and the gap it allows.
_ACOG_BAND_STARTS_DAYS = (63, 112, 154, 196)
_ACOG_GAPS_DAYS = (5, 7, 10, 14, 21)


def bpd_outer_inner_mm(bpd_outer_outer_mm: ArrayLike) -> Floats:
    """Our BPD in Hadlock's and WHO's convention (Wong et al., AJUM 2018;21:161-168)."""
    converted: Floats = 0.9714153 * np.asarray(bpd_outer_outer_mm, float) - 0.403458
    return converted


def hadlock_age_weeks(
    *,
    bpd_outer_inner_mm: ArrayLike | None = None,
    hc_mm: ArrayLike | None = None,
    ac_mm: ArrayLike | None = None,
    fl_mm: ArrayLike | None = None,
) -> Floats:
    """Hadlock 1984: for each row, the regression on just those measurements that it has."""
    given = (np.asarray(mm, float) for mm in (bpd_outer_inner_mm, hc_mm, ac_mm, fl_mm))
    columns = dict(zip(DATING_MEASURES, np.broadcast_arrays(*given), strict=True))
    has = sum(~np.isnan(mm) << bit for bit, mm in enumerate(columns.values()))
    weeks = np.full(np.shape(has), np.nan)
    for names, equation in _HADLOCK.items():
        rows = has == sum(1 << DATING_MEASURES.index(name) for name in names)
        weeks[rows] = equation(*(fetal_mm(name, columns[name][rows]) / 10 for name in names))
    return within(weeks, *HADLOCK_WEEKS)


def hadlock_range_weeks(
    age_weeks: ArrayLike, measures: tuple[str, ...] = DATING_MEASURES
) -> Floats:
    """Two standard deviations. They are confirmed only for single measurements and for all four."""
    weeks = within(age_weeks, *HADLOCK_WEEKS)
    by_period = _TWO_SD_WEEKS.get(tuple(name for name in DATING_MEASURES if name in measures))
    periods = np.searchsorted(_PERIOD_STARTS_WEEKS, weeks, side="right")
    two_sd: Floats = np.take(by_period or [np.nan] * 5, periods) + 0 * weeks
    return two_sd


def intergrowth_age_weeks(*, hc_mm: ArrayLike, fl_mm: ArrayLike | None = None) -> Floats:
    """Papageorghiou et al., Ultrasound Obstet Gynecol 2016. HC serves alone without FL."""
    hc = fetal_mm("HC", hc_mm)
    log_hc = np.log(hc)
    with_femur = 0.03243 * log_hc**2 + 0.001644 * fetal_mm("FL", fl_mm) * log_hc + 3.813
    alone = 0.05970 * log_hc**2 + 6.409e-9 * hc**3 + 3.3258
    days = np.exp(np.where(np.isnan(np.asarray(fl_mm, float)), alone, with_femur))
    return within(days / 7, *INTERGROWTH_WEEKS)


def crl_age_days(crl_mm: ArrayLike, formula: CrlFormula | str = CrlFormula.ROBINSON) -> Floats:
    """Robinson and Fleming 1975, or INTERGROWTH-21st (doi:10.1002/uog.13448)."""
    if formula not in CRL_RANGES_MM:
        raise UsageError(f"The crown-rump formula should be one of {', '.join(CrlFormula)}.")
    crl = within(crl_mm, *CRL_RANGES_MM[CrlFormula(formula)])
    if formula == CrlFormula.ROBINSON:
        return np.asarray(8.052 * np.sqrt(1.037 * crl) + 23.73)[()]
    return np.asarray(40.9041 + 3.21585 * np.sqrt(crl) + 0.348956 * crl)[()]


def redating_gap_days(menstrual_age_days: ArrayLike) -> NDArray[np.int_]:
    bands = np.searchsorted(_ACOG_BAND_STARTS_DAYS, np.asarray(menstrual_age_days), side="right")
    return np.take(_ACOG_GAPS_DAYS, bands)


def needs_redating(menstrual_age_days: ArrayLike, scan_age_days: ArrayLike) -> NDArray[np.bool_]:
    """Whether the ages differ by more than ACOG allows. This is for a pregnancy's first scan."""
    gap_days = np.abs(np.rint(np.asarray(scan_age_days, float)) - np.asarray(menstrual_age_days))
    differs: NDArray[np.bool_] = gap_days > redating_gap_days(menstrual_age_days)
    return differs
