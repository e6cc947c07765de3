"""Growth charts, each with the weight formula and BPD convention that it was built on."""

from dataclasses import dataclass, field

import numpy as np
from numpy import exp, log
from numpy.typing import ArrayLike

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats
from fetometry.model.vocabulary import ChartName, Sex
from fetometry.obstetrics import who_coefficients
from fetometry.obstetrics.curves import Curve, LogLms, Normal, OfAge, Quantiles
from fetometry.obstetrics.ranges import within

HADLOCK_WEIGHT = "Hadlock 1985 (HC, AC, FL)"
HADLOCK_BPD_WEIGHT = "Hadlock 1985 (BPD, AC, FL)"
HADLOCK_HEADLESS_WEIGHT = "Hadlock 1985 (AC, FL)"
INTERGROWTH_WEIGHT = "INTERGROWTH-21st 2017 (HC, AC)"
OUTER_OUTER, OUTER_INNER = "outer to outer", "outer to inner"
_SIZE_WEEKS = (14, 40)
_LOWEST_CENTILE, _HIGHEST_CENTILE = 0, 100
_SEXES = {
    **dict.fromkeys(("f", "female", "girl"), Sex.FEMALE),
    **dict.fromkeys(("m", "male", "boy"), Sex.MALE),
    **dict.fromkeys(("", "u", "?", "o", "unknown", "not known", "undetermined", "indeterminate")),
}


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    citation: str
    bpd_convention: str
    weight_formula: str
    curves: dict[str, Curve]
    other_weight_formulas: tuple[str, ...] = ()
    weight_by_sex: dict[str, Curve] = field(default_factory=dict)

    def takes(self, formula: str) -> bool:
        """Whether a weight by this formula may be placed on the chart."""
        return formula == self.weight_formula or formula in self.other_weight_formulas


def _in_log(t: Floats, a: float, b: float, c: float = 0) -> Floats:
    """a + b ln(t) + c ln(t)²."""
    log_t: Floats = log(t)
    return a + log_t * (b + c * log_t)


# Papageorghiou et al., Lancet 2014;384:869-879. The SD terms nearly cancel, so every digit counts.
_INTERGROWTH_SIZES: dict[str, Curve] = {
    "HC": Normal(
        _SIZE_WEEKS,
        lambda t: -28.2849 + t**2 * _in_log(t, 1.69267, -0.397485),
        lambda t: 1.98735 + t**3 * _in_log(t, 0.0136772, -0.00726264, 0.000976253),
    ),
    "BPD": Normal(
        _SIZE_WEEKS,
        lambda t: 5.60878 + 0.158369 * t**2 - 0.00256379 * t**3,
        lambda t: exp(0.101242 + t**3 * _in_log(t, 0.00150557, -0.000771535, 0.0000999638)),
    ),
    "OFD": Normal(
        _SIZE_WEEKS,
        lambda t: -12.4097 + t**2 * _in_log(t, 0.626342, -0.148075),
        lambda t: exp(-0.880034 + t**2 * _in_log(t, 0.0631165, -0.0317136, 0.00408302)),
    ),
    "AC": Normal(
        _SIZE_WEEKS,
        lambda t: -81.3243 + 11.6772 * t - 0.000561865 * t**3,
        lambda t: -4.36302 + 0.121445 * t**2 + t**3 * _in_log(t, -0.0130256, 0.00282143),
    ),
    "FL": Normal(
        _SIZE_WEEKS,
        lambda t: -39.9616 + 4.32298 * t - 0.0380156 * t**2,
        lambda t: exp(0.605843 - 42.0014 / t**2 + 0.00000917972 * t**3),
    ),
}
_INTERGROWTH_2020_WEIGHT = LogLms(
    (18, 41),
    lambda t: 9.43643 + _in_log(t / 10, 9.41579, -83.54220) / (t / 10) ** 2,
    lambda t: -2.42272 + 1.86478 * t**0.5 - 1.93299e-5 * t**3,
    lambda t: 0.0193557 + _in_log(t / 10, 0.0310716, -0.0657587) / (t / 10) ** 2,
)
_INTERGROWTH_2017_WEIGHT = LogLms(
    (22, 40),
    lambda t: -4.257629 - 2162.234 / t**2 + 0.0002301829 * t**3,
    lambda t: 4.956737 + t**3 * _in_log(t, 0.0005019687, -0.0001227065),
    lambda t: 0.0001 * (-6.997171 + t**3 * _in_log(t, 0.057559, -0.01493946)),
)


def _hadlock_median_g(t: Floats) -> Floats:
    grams: Floats = exp(0.578 + 0.332 * t - 0.00354 * t**2)
    return grams


def _fixed(sd_mm: float) -> OfAge:
    return lambda t: np.full_like(t, sd_mm)


_HADLOCK: dict[str, Curve] = {
    "BPD": Normal(_SIZE_WEEKS, lambda t: -30.8 + 4.1 * t - 0.00061 * t**3, _fixed(3)),
    "HC": Normal(_SIZE_WEEKS, lambda t: -114.8 + 15.6 * t - 0.002548 * t**3, _fixed(10)),
    "AC": Normal(_SIZE_WEEKS, lambda t: -133 + 16.1 * t - 0.0998 * t**2, _fixed(13.4)),
    "FL": Normal(_SIZE_WEEKS, lambda t: -39.1 + 4.27 * t - 0.034 * t**2, _fixed(3)),
    # The paper states its spread in three ways. This one reproduces its table.
    "EFW": Normal((10, 40), _hadlock_median_g, lambda t: 0.1327 * _hadlock_median_g(t)),
}
_LANCET = "Papageorghiou et al., Lancet 2014;384:869-879"

CHARTS = {
    ChartName.INTERGROWTH: Chart(
        "INTERGROWTH-21st (size 2014, weight 2020)",
        f"{_LANCET}; Stirnemann et al., Ultrasound Obstet Gynecol 2020;56:946-948",
        OUTER_OUTER,
        HADLOCK_WEIGHT,
        _INTERGROWTH_SIZES | {"EFW": _INTERGROWTH_2020_WEIGHT},
    ),
    ChartName.INTERGROWTH_2017: Chart(
        "INTERGROWTH-21st (size 2014, weight 2017)",
        f"{_LANCET}; Stirnemann et al., Ultrasound Obstet Gynecol 2017, doi:10.1002/uog.17347",
        OUTER_OUTER,
        INTERGROWTH_WEIGHT,
        _INTERGROWTH_SIZES | {"EFW": _INTERGROWTH_2017_WEIGHT},
    ),
    ChartName.WHO: Chart(
        "WHO 2017",
        "Kiserud et al., PLoS Med 2017;14(1):e1002220",
        OUTER_INNER,
        HADLOCK_WEIGHT,
        {
            name: Quantiles(_SIZE_WEEKS, who_coefficients.CENTILES, polynomials)
            for name, polynomials in who_coefficients.POLYNOMIALS.items()
        },
        weight_by_sex={
            sex: Quantiles(_SIZE_WEEKS, who_coefficients.CENTILES, polynomials)
            for sex, polynomials in who_coefficients.WEIGHT_BY_SEX.items()
        },
    ),
    ChartName.HADLOCK: Chart(
        "Hadlock (size 1984, weight 1991)",
        "Hadlock et al., Radiology 1984;152:497-501 and 1991;181:129-133, "
        "with the weight's SD as 13.27% of its median",
        OUTER_INNER,
        HADLOCK_WEIGHT,
        _HADLOCK,
        other_weight_formulas=(HADLOCK_BPD_WEIGHT, HADLOCK_HEADLESS_WEIGHT),
    ),
}


def chart_named(name: ChartName | str) -> Chart:
    if not isinstance(name, str) or name not in CHARTS:
        raise UsageError(f"The chart should be one of {', '.join(CHARTS)}.")
    return CHARTS[ChartName(name)]


def sex_of(text: object) -> Sex | None:
    word = "" if text is None else str(text).strip().lower()
    if word not in _SEXES:
        raise UsageError(f"The sex should be female, male or unknown, not {text!r}.")
    return _SEXES[word]


def _curve(
    chart: ChartName | str, measure: str, age_weeks: ArrayLike, sex: str | None = None
) -> tuple[Curve, Floats]:
    """With the ages that it covers, and NaN for the others."""
    named = chart_named(chart)
    curves = named.curves
    known_sex = sex_of(sex)
    if known_sex and known_sex in named.weight_by_sex:
        curves = curves | {"EFW": named.weight_by_sex[known_sex]}
    if measure not in curves:
        raise UsageError(f"The {chart} chart has only {', '.join(curves)}.")
    return curves[measure], within(age_weeks, *curves[measure].weeks)


def z_score(
    measure: str, size: ArrayLike, age_weeks: ArrayLike, chart: ChartName | str = "intergrowth"
) -> Floats:
    """How many standard deviations a size lies above the mean for its age.

    Args:
        measure: As for `centile`.
        size: Millimetres, or grams for "EFW", in the chart's own convention: see `centile`.
        age_weeks: The gestational age, from a source other than this size.
        chart: "intergrowth", "intergrowth-2017" or "hadlock". "who" has no z-scores.

    Returns:
        The z-score, or NaN outside the chart's weeks and on WHO's chart.

    Raises:
        UsageError: There is no such chart, or it lacks that measure.

    Example:
        >>> from fetometry.obstetrics import z_score
        >>> print(z_score("HC", 160, age_weeks=20).round(2))
        -1.68
    """
    curve, weeks = _curve(chart, measure, age_weeks)
    return curve.z_score(within(size, 1, np.inf), weeks)


def centile(
    measure: str,
    size: ArrayLike,
    age_weeks: ArrayLike,
    chart: ChartName | str = "intergrowth",
    sex: str | None = None,
) -> Floats:
    """The percentage of fetuses of the same age that are smaller.

    Nothing is converted, so give each chart what it was built on:

        chart               BPD             EFW
        "intergrowth"       outer to outer  `hadlock_weight_g` from HC, AC and FL; 18 to 41 weeks
        "intergrowth-2017"  outer to outer  `intergrowth_weight_g`; 22 to 40 weeks
        "who"               outer to inner  `hadlock_weight_g` from HC, AC and FL; 14 to 40 weeks
        "hadlock"           outer to inner  any `hadlock_weight_g`; 10 to 40 weeks

    Every chart has lengths from 14 to 40 weeks.

    Args:
        measure: "HC", "BPD", "AC", "FL" or "EFW". INTERGROWTH-21st also has "OFD".
        size: Millimetres, or grams for "EFW".
        age_weeks: The gestational age, from a source other than this size. 20w3d is 20 + 3 / 7.
        chart: One of those above.
        sex: "female" or "male", for all rows alike. Only WHO's weights differ by it.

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
    return curve.centile(within(size, 1, np.inf), weeks)


def size_at_centile(
    measure: str,
    centile: float,
    age_weeks: ArrayLike,
    chart: ChartName | str = "intergrowth",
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
