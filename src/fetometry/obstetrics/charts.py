"""Placing sizes on a chart."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats
from fetometry.model.vocabulary import Sex
from fetometry.obstetrics.chart_file import ChartLike, chart_of
from fetometry.obstetrics.curves import Curve, Quantiles, normal_centile
from fetometry.obstetrics.ranges import within

_LEAST_SIZE = 0.01
_LOWEST_CENTILE, _HIGHEST_CENTILE = 0, 100
_SEXES = {
    **dict.fromkeys(("f", "female", "girl"), Sex.FEMALE),
    **dict.fromkeys(("m", "male", "boy"), Sex.MALE),
    **dict.fromkeys(("", "u", "?", "o", "unknown", "not known", "undetermined", "indeterminate")),
}


def sex_of(text: object) -> Sex | None:
    word = "" if text is None else str(text).strip().lower()
    if word not in _SEXES:
        raise UsageError(f"The sex should be female, male or unknown, not {text!r}.")
    return _SEXES[word]


def _curve(
    chart: ChartLike, measure: str, age_weeks: ArrayLike, sex: str | None = None
) -> tuple[Curve, Floats]:
    """A measure's curve, and the ages with NaN for any that it does not cover."""
    named = chart_of(chart)
    curves = named.curves
    known_sex = sex_of(sex)
    if known_sex and known_sex in named.weight_by_sex:
        curves = curves | {"EFW": named.weight_by_sex[known_sex]}
    if measure not in curves:
        raise UsageError(f"The {named.name} chart has only {', '.join(curves)}.")
    return curves[measure], within(age_weeks, *curves[measure].weeks)


def z_score(
    measure: str,
    size: ArrayLike,
    age_weeks: ArrayLike,
    chart: ChartLike = "intergrowth",
    sex: str | None = None,
) -> Floats:
    """How many standard deviations a size lies above the mean for its age.

    Args:
        measure: As for `centile`.
        size: Millimetres, or grams for "EFW", in the chart's own convention: see `centile`.
        age_weeks: The gestational age, from a source other than this size.
        chart: As for `centile`. "who" has no z-scores.
        sex: As for `centile`.

    Returns:
        The z-score, or NaN outside the chart's weeks and on WHO's chart.

    Raises:
        UsageError: There is no such chart, or it lacks that measure.

    Example:
        >>> from fetometry.obstetrics import z_score
        >>> print(z_score("HC", 160, age_weeks=20).round(2))
        -1.68
    """
    curve, weeks = _curve(chart, measure, age_weeks, sex)
    return curve.z_score(within(size, _LEAST_SIZE, np.inf), weeks)


def centile(
    measure: str,
    size: ArrayLike,
    age_weeks: ArrayLike,
    chart: ChartLike = "intergrowth",
    sex: str | None = None,
) -> Floats:
    """The percentage of fetuses of the same age that are smaller.

    Nothing is converted, so give each chart what it was built on:

        chart               BPD             EFW
        "intergrowth"       outer to outer  `hadlock_weight_g` from HC, AC and FL; 18 to 41 weeks
        "intergrowth-2017"  outer to outer  `intergrowth_weight_g`; 22 to 40 weeks
        "who"               outer to inner  `hadlock_weight_g` from HC, AC and FL; 14 to 40 weeks
        "hadlock"           outer to inner  any `hadlock_weight_g`; 10 to 40 weeks
        "fmf"               outer to outer  `hadlock_weight_g` from HC, AC and FL; 20 to 41 weeks
        "marsal"            outer to outer  `hadlock_weight_g` from HC, AC and FL; 22 to 42 weeks

    Each of these has HC, BPD, AC and FL from 14 to 40 weeks.

    Args:
        measure: "HC", "BPD", "AC", "FL" or "EFW". INTERGROWTH-21st also has "OFD". Every chart
            has "CRL", "HL", "TCD", "UA_PI", "UA_RI", "UA_SD", "MCA_PI", "CPR" and "UtA_PI".
        size: Millimetres, or grams for "EFW".
        age_weeks: The gestational age, from a source other than this size. 20w3d is 20 + 3 / 7.
        chart: One of those above, or the path of a chart's file.
        sex: "female" or "male", for all rows alike. WHO's and Marsal's weights differ by it.

    Returns:
        0 to 100, or NaN outside the chart's weeks. WHO's chart ends at its 1st and 99th
        centiles, and gives minus and plus infinity beyond them.

    Raises:
        UsageError: There is no such chart or sex, or the chart lacks that measure.

    Example:
        >>> from fetometry.obstetrics import centile
        >>> centile("AC", [135, 150, 165], age_weeks=20).round()
        array([ 5., 62., 99.])
    """
    curve, weeks = _curve(chart, measure, age_weeks, sex)
    return curve.centile(within(size, _LEAST_SIZE, np.inf), weeks)


def centile_and_z_score(
    measure: str, size: Floats, age_weeks: Floats, chart: ChartLike, sex: str | None
) -> tuple[Floats, Floats]:
    """As `centile` and `z_score` give them, with the curve evaluated only once."""
    curve, weeks = _curve(chart, measure, age_weeks, sex)
    size = within(size, _LEAST_SIZE, np.inf)
    z_scores = curve.z_score(size, weeks)
    if isinstance(curve, Quantiles):
        return curve.centile(size, weeks), z_scores
    return normal_centile(z_scores), z_scores


def size_at_centile(
    measure: str,
    centile: float,
    age_weeks: ArrayLike,
    chart: ChartLike = "intergrowth",
    sex: str | None = None,
) -> Floats:
    """The size that lies on a centile: the inverse of `centile`.

    Args:
        measure: As for `centile`.
        centile: One number, above 0 and below 100.
        age_weeks: The gestational age.
        chart: As for `centile`.
        sex: As for `centile`.

    Returns:
        Millimetres, or grams for "EFW". It is NaN outside the chart's weeks, and beyond the 1st
        and 99th centiles of WHO's chart.

    Raises:
        UsageError: There is no such chart, sex or centile, or the chart lacks that measure.

    Example:
        >>> from fetometry.obstetrics import size_at_centile
        >>> size_at_centile("EFW", 10, age_weeks=[24, 32, 42]).round()
        array([ 559., 1556.,   nan])
    """
    if not _LOWEST_CENTILE < centile < _HIGHEST_CENTILE:
        raise UsageError(f"The centile should be above 0 and below 100, not {centile!r}.")
    curve, weeks = _curve(chart, measure, age_weeks, sex)
    return curve.size_at(centile, weeks)
