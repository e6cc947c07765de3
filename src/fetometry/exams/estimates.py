"""Ages, weights and centiles for many exams at once. NaN marks what is missing."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import compress

import numpy as np

from fetometry.exams.exam import HADLOCK_AGE, INTERGROWTH_AGE, Age, Growth, Weight
from fetometry.model.geometry import Floats
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics import age, charts, weight
from fetometry.obstetrics.age import DATING_MEASURES
from fetometry.obstetrics.chart_file import (
    HADLOCK_BPD_WEIGHT,
    HADLOCK_HEADLESS_WEIGHT,
    HADLOCK_WEIGHT,
    INTERGROWTH_WEIGHT,
    OUTER_INNER,
    Chart,
    chart_of,
)
from fetometry.obstetrics.dating import due_date
from fetometry.obstetrics.proportions import CHARTED

Columns = dict[str, Floats]
Held = dict[str, np.ndarray]
"""For each quantity, the rows in which it is withheld or in doubt."""
WEIGHED = ("HC", "BPD", "AC", "FL")
_FAR_OUT_Z = 4
_INTERGROWTH_WEIGHT_DAYS = (22 * 7, 40 * 7)
_RATIOS = (("HC", "AC"), ("FL", "AC"), ("FL", "BPD"), ("FL", "HC"))
_BEYOND = {-math.inf: "below", math.inf: "above"}


def _known(*columns: Floats) -> Iterator[tuple[int, ...]]:
    """The rows in which the first column has a value, each as its number and its values."""
    (rows,) = np.nonzero(~np.isnan(columns[0]))
    return zip(rows.tolist(), *(column[rows].tolist() for column in columns), strict=True)


def _for_hadlock(mm: Columns, names: Sequence[str]) -> Columns:
    arguments = {f"{name.lower()}_mm": mm[name] for name in names if name != "BPD"}
    if "BPD" in names:
        arguments["bpd_outer_inner_mm"] = age.bpd_outer_inner_mm(mm["BPD"])
    return arguments


def _add_ages(
    ages: list[list[Age]],
    method: str,
    names: tuple[str, ...],
    weeks: Floats,
    two_sd_weeks: Floats,
    scan_dates: Sequence[date | None],
) -> None:
    for row, days, two_sd in _known(7 * weeks, 7 * two_sd_weeks):
        known_sd = None if math.isnan(two_sd) else two_sd
        ages[row].append(Age(method, names, days, known_sd, due_date(scan_dates[row], days)))


def composite_ages(
    mm: Columns, is_held: Held, scan_dates: Sequence[date | None]
) -> list[Age | None]:
    """A regression with fewer inputs stands in for a missing length, never for a doubtful one."""
    weeks = age.hadlock_age_weeks(**_for_hadlock(mm, DATING_MEASURES))
    weeks[np.any([is_held[name] for name in DATING_MEASURES], 0)] = np.nan
    is_known = np.array([~np.isnan(mm[name]) for name in DATING_MEASURES])
    ages: list[list[Age]] = [[] for _ in scan_dates]
    for known in set(map(tuple, is_known.T.tolist())):
        names = tuple(compress(DATING_MEASURES, known))
        some = np.where(np.equal(known, is_known.T).all(axis=1), weeks, np.nan)
        _add_ages(ages, HADLOCK_AGE, names, some, age.hadlock_range_weeks(some, names), scan_dates)
    return [each[0] if each else None for each in ages]


def further_ages(mm: Columns, is_held: Held, scan_dates: Sequence[date | None]) -> list[list[Age]]:
    ages: list[list[Age]] = [[] for _ in scan_dates]
    for name in DATING_MEASURES:
        if np.isnan(mm[name]).all():
            continue
        weeks = age.hadlock_age_weeks(**_for_hadlock(mm, (name,)))
        two_sd = age.hadlock_range_weeks(weeks, (name,))
        _add_ages(ages, HADLOCK_AGE, (name,), weeks, two_sd, scan_dates)
    weeks = age.intergrowth_age_weeks(hc_mm=mm["HC"], fl_mm=mm["FL"])
    has_femur = ~np.isnan(mm["FL"])
    for names, rows in ((("HC", "FL"), has_femur), (("HC",), ~has_femur & ~is_held["FL"])):
        some = np.where(rows, weeks, np.nan)
        _add_ages(ages, INTERGROWTH_AGE, names, some, np.nan * some, scan_dates)
    return ages


def every_weight_g(mm: Columns, age_days: Floats) -> Columns:
    """By each formula, the best first."""
    first_day, last_day = _INTERGROWTH_WEIGHT_DAYS
    is_covered = (np.rint(age_days) >= first_day) & (np.rint(age_days) <= last_day)
    by_intergrowth = weight.intergrowth_weight_g(ac_mm=mm["AC"], hc_mm=mm["HC"])

    def hadlock(*names: str) -> Floats:
        return weight.hadlock_weight_g(**_for_hadlock(mm, names))

    return {
        HADLOCK_WEIGHT: hadlock("HC", "AC", "FL"),
        HADLOCK_BPD_WEIGHT: hadlock("BPD", "AC", "FL"),
        HADLOCK_HEADLESS_WEIGHT: hadlock("AC", "FL"),
        INTERGROWTH_WEIGHT: np.where(is_covered, by_intergrowth, np.nan),
    }


def weights_g(mm: Columns, is_held: Held, age_days: Floats) -> Columns:
    """By formula. One with fewer inputs stands in for a missing head, never for a doubtful one.

    A fetus that is older than a formula's last week is weighed too, so that it can be flagged.
    """
    _, last_day = _INTERGROWTH_WEIGHT_DAYS
    no_hc = np.isnan(mm["HC"]) & ~is_held["HC"]
    no_head = no_hc & np.isnan(mm["BPD"]) & ~is_held["BPD"]
    grams = every_weight_g(mm, np.minimum(age_days, last_day))
    grams[HADLOCK_BPD_WEIGHT][~no_hc] = np.nan
    grams[HADLOCK_HEADLESS_WEIGHT][~no_head] = np.nan
    return grams


def within_their_weeks(grams: Columns, age_days: Floats) -> Columns:
    """`weights_g`, without those that are too old for their formula."""
    _, last_day = _INTERGROWTH_WEIGHT_DAYS
    by_intergrowth = np.where(np.rint(age_days) > last_day, np.nan, grams[INTERGROWTH_WEIGHT])
    return grams | {INTERGROWTH_WEIGHT: by_intergrowth}


def charted_weight_g(grams: Columns, chart: Chart) -> Floats:
    """By the formula that the chart was built on."""
    taken = [column for formula, column in grams.items() if chart.takes(formula)]
    return np.asarray(np.fmax.reduce(taken))


def weights(grams: Columns, count: int) -> list[list[Weight]]:
    listed: list[list[Weight]] = [[] for _ in range(count)]
    low, high = 1 - weight.WEIGHT_MARGIN, 1 + weight.WEIGHT_MARGIN
    for formula, column in grams.items():
        for row, g in _known(column):
            listed[row].append(Weight(formula, g, (g * low, g * high)))
    return listed


def ratios(mm: Columns, count: int) -> list[dict[str, float]]:
    columns = {f"{a}/{b}": mm[a] / mm[b] for a, b in _RATIOS}
    columns["cephalic_index"] = 100 * mm["BPD"] / mm["OFD"]
    listed: list[dict[str, float]] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, ratio in _known(column):
            listed[row][name] = ratio
    return listed


def _placed(
    measure: str, size: Floats, weeks: Floats, chart: Chart, sexes: Sequence[str | None]
) -> Floats:
    """The centiles, and the z-scores."""

    def for_sex(sex: str | None) -> Floats:
        return np.array(charts.centile_and_z_score(measure, size, weeks, chart, sex))

    placed = for_sex(None)
    if measure == "EFW":
        for sex in chart.weight_by_sex.keys() & sexes:
            placed = np.where([each == sex for each in sexes], for_sex(sex), placed)
    return placed


def growth(
    sizes: Columns,
    weeks: Floats,
    chart: Chart,
    sexes: Sequence[str | None] = (),
    *,
    holds_last_week: bool = False,
) -> list[dict[str, Growth]]:
    """`sizes` holds values in our own convention, and perhaps EFW by the chart's formula.

    With `holds_last_week`, a fetus that is older than the chart is read at its last week.
    """
    placed: list[dict[str, Growth]] = [{} for _ in weeks]
    for measure, size in sizes.items():
        if measure not in chart.curves or np.isnan(size).all():
            continue
        if measure == "BPD" and chart.bpd_convention == OUTER_INNER:
            size = age.bpd_outer_inner_mm(size)
        last_week = chart.curves[measure].weeks[1]
        at_weeks = np.minimum(weeks, last_week) if holds_last_week else weeks
        centiles, z_scores = _placed(measure, size, at_weeks, chart, sexes)
        for row, centile, z_score, value in _known(centiles, z_scores, size):
            beyond = _BEYOND.get(centile)
            known_z_score = None if math.isnan(z_score) else z_score
            placed[row][measure] = Growth(value, None if beyond else centile, known_z_score, beyond)
    return placed


def are_all_far_out(mm: Columns, weeks: Floats) -> np.ndarray:
    """By INTERGROWTH-21st, whichever chart is in use, since not every chart has z-scores."""
    curves = chart_of(ChartName.INTERGROWTH).curves
    distances = [
        np.abs(charts.z_score(name, mm[name], np.clip(weeks, *curves[name].weeks)))
        for name in CHARTED
    ]
    return np.asarray(np.fmin.reduce(distances) > _FAR_OUT_Z)
