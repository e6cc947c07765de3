"""Gestational age from size, and when it should replace the menstrual age."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.ranges import as_numbers, fetal_cm, fetal_mm, within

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
_BITS = {name: 1 << place for place, name in enumerate(DATING_MEASURES)}
# Hadlock's two SD, before the first of these weeks and then from each of them on.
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
    """Convert a BPD to the calipers that Hadlock and WHO used (Wong et al., AJUM 2018;21:161-168).

    Args:
        bpd_outer_outer_mm: Measured from outer edge to outer edge of the skull, as ours is.

    Returns:
        Millimetres from the outer edge of the near bone to the inner edge of the far one.

    Example:
        >>> from fetometry.obstetrics import bpd_outer_inner_mm
        >>> print(bpd_outer_inner_mm(50).round(1))
        48.2
    """
    converted: Floats = 0.9714153 * np.asarray(bpd_outer_outer_mm, float) - 0.403458
    return converted


def hadlock_age_weeks(
    *,
    bpd_outer_inner_mm: ArrayLike | None = None,
    hc_mm: ArrayLike | None = None,
    ac_mm: ArrayLike | None = None,
    fl_mm: ArrayLike | None = None,
) -> Floats:
    """The age by size (Hadlock et al., Radiology 1984;152:497-501).

    Each row uses the regression on just those lengths that it has.

    Args:
        bpd_outer_inner_mm: The biparietal diameter. Convert ours with `bpd_outer_inner_mm`.
        hc_mm: The head circumference.
        ac_mm: The abdominal circumference.
        fl_mm: The femur length.

    Returns:
        Weeks, or NaN if there is no length, if one is no fetus's, or outside 14 to 42 weeks.

    Example:
        >>> from fetometry.obstetrics import hadlock_age_weeks
        >>> hadlock_age_weeks(hc_mm=[175, float("nan")], fl_mm=[33, 58]).round(1)
        array([19.8, 30.3])
    """
    given = [np.asarray(mm, float) for mm in (bpd_outer_inner_mm, hc_mm, ac_mm, fl_mm)]
    lengths_mm = dict(zip(DATING_MEASURES, np.broadcast_arrays(*given), strict=True))
    # The set of lengths that a row has is a number, with a bit for each length.
    sets = sum(np.where(np.isnan(mm), 0, _BITS[name]) for name, mm in lengths_mm.items())
    sets_present = np.flatnonzero(np.bincount(np.ravel(sets)))
    weeks = np.full(np.shape(sets), np.nan)
    for its_set in sets_present:
        names = tuple(name for name, bit in _BITS.items() if its_set & bit)
        if not names:
            continue
        has_just_these = sets == its_set
        lengths_cm = [fetal_cm(name, lengths_mm[name][has_just_these]) for name in names]
        weeks[has_just_these] = _HADLOCK[names](*lengths_cm)
    return within(weeks, *HADLOCK_WEEKS)


def hadlock_range_weeks(
    age_weeks: ArrayLike, measures: tuple[str, ...] = DATING_MEASURES
) -> Floats:
    """How far the true age may lie to each side of `hadlock_age_weeks`.

    Args:
        age_weeks: The age that it gave.
        measures: The lengths that it had, out of "BPD", "HC", "AC" and "FL".

    Returns:
        Two standard deviations, in weeks. They are confirmed only for single lengths and for all
        four, so any other set gives NaN, as does an age outside 14 to 42 weeks.

    Example:
        >>> from fetometry.obstetrics import hadlock_range_weeks
        >>> print(hadlock_range_weeks(20), hadlock_range_weeks(20, ("FL",)))
        1.4 1.8
    """
    weeks = within(age_weeks, *HADLOCK_WEEKS)
    in_order = tuple(name for name in DATING_MEASURES if name in measures)
    if in_order not in _TWO_SD_WEEKS:
        return weeks * np.nan
    periods = np.searchsorted(_PERIOD_STARTS_WEEKS, weeks, side="right")
    two_sd = np.take(_TWO_SD_WEEKS[in_order], periods)
    return as_numbers(np.where(np.isnan(weeks), np.nan, two_sd))


def intergrowth_age_weeks(*, hc_mm: ArrayLike, fl_mm: ArrayLike | None = None) -> Floats:
    """The age by size, by INTERGROWTH-21st (Papageorghiou et al., Ultrasound Obstet Gynecol 2016).

    Args:
        hc_mm: The head circumference.
        fl_mm: The femur length. Where it is missing, the head serves alone.

    Returns:
        Weeks, or NaN if a length is no fetus's, or outside 14 to 34 weeks.

    Example:
        >>> from fetometry.obstetrics import intergrowth_age_weeks
        >>> print(intergrowth_age_weeks(hc_mm=175, fl_mm=33).round(1))
        20.3
    """
    hc = fetal_mm("HC", hc_mm)
    log_hc = np.log(hc)
    with_femur = 0.03243 * log_hc**2 + 0.001644 * fetal_mm("FL", fl_mm) * log_hc + 3.813
    alone = 0.05970 * log_hc**2 + 6.409e-9 * hc**3 + 3.3258
    days = np.exp(np.where(np.isnan(np.asarray(fl_mm, float)), alone, with_femur))
    return within(days / DAYS_PER_WEEK, *INTERGROWTH_WEEKS)


def crl_age_days(crl_mm: ArrayLike, formula: CrlFormula | str = CrlFormula.ROBINSON) -> Floats:
    """The age by crown-rump length.

    Args:
        crl_mm: The crown-rump length.
        formula: "robinson" (Robinson and Fleming 1975), for 10 to 84 mm, or "intergrowth"
            (doi:10.1002/uog.13448), for 15 to 95 mm.

    Returns:
        Days since the last menstrual period, or NaN outside the formula's range.

    Raises:
        UsageError: There is no such formula.

    Example:
        >>> from fetometry.obstetrics import crl_age_days
        >>> crl_age_days([60, 100]).round()
        array([87., nan])
    """
    if formula not in CRL_RANGES_MM:
        raise UsageError(f"The crown-rump formula should be one of {', '.join(CrlFormula)}.")
    crl = within(crl_mm, *CRL_RANGES_MM[CrlFormula(formula)])
    if formula == CrlFormula.ROBINSON:
        return as_numbers(8.052 * np.sqrt(1.037 * crl) + 23.73)
    return as_numbers(40.9041 + 3.21585 * np.sqrt(crl) + 0.348956 * crl)


def redating_gap_days(menstrual_age_days: ArrayLike) -> NDArray[np.int_]:
    bands = np.searchsorted(_ACOG_BAND_STARTS_DAYS, np.asarray(menstrual_age_days), side="right")
    return np.take(_ACOG_GAPS_DAYS, bands)


def needs_redating(menstrual_age_days: ArrayLike, scan_age_days: ArrayLike) -> NDArray[np.bool_]:
    """Whether a pregnancy's first scan should replace its LMP (ACOG Committee Opinion 700).

    The gap that is allowed is 5 days before 9 weeks, 7 before 16 weeks, 10 before 22 weeks,
    14 before 28 weeks, and 21 after that.

    Args:
        menstrual_age_days: The age on the day of the scan, by the last menstrual period.
        scan_age_days: The age on that day by the scan.

    Returns:
        True where the two differ by more than is allowed. A missing age gives False.

    Example:
        >>> from fetometry.obstetrics import needs_redating
        >>> needs_redating(84, [91, 92])
        array([False,  True])
    """
    gap_days = np.abs(np.rint(np.asarray(scan_age_days, float)) - np.asarray(menstrual_age_days))
    differs: NDArray[np.bool_] = gap_days > redating_gap_days(menstrual_age_days)
    return differs
