"""Ages, weights and centiles for many exams at once. NaN marks what is missing."""

import math
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from fetometry.exams.exam import HADLOCK_AGE, INTERGROWTH_AGE, Age, Growth, Weight
from fetometry.model.geometry import Floats
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics import age, charts, weight
from fetometry.obstetrics.age import DATING_MEASURES
from fetometry.obstetrics.charts import HADLOCK_WEIGHT, INTERGROWTH_WEIGHT, OUTER_INNER
from fetometry.obstetrics.dating import due_date

Columns = dict[str, Floats]
_INTERGROWTH_WEIGHT_DAYS = (22 * 7, 40 * 7)
_RATIOS = (("HC", "AC"), ("FL", "AC"), ("FL", "BPD"), ("FL", "HC"))
_BEYOND = {-math.inf: "below", math.inf: "above"}


def _known(*columns: Floats) -> Iterator[tuple[int, ...]]:
    """The rows in which the first column has a value, each as its number and its values."""
    rows = np.flatnonzero(~np.isnan(columns[0]))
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
        known_sd = two_sd if two_sd == two_sd else None
        ages[row].append(Age(method, names, days, known_sd, due_date(scan_dates[row], days)))


def composite_ages(
    mm: Columns, is_held: dict[str, np.ndarray], scan_dates: Sequence[date | None]
) -> list[Age | None]:
    """A regression with fewer inputs stands in for a missing length, never for a doubtful one."""
    weeks = age.hadlock_age_weeks(**_for_hadlock(mm, DATING_MEASURES))
    weeks[np.any([is_held[name] for name in DATING_MEASURES], 0)] = np.nan
    has = sum(~np.isnan(mm[name]) << bit for bit, name in enumerate(DATING_MEASURES))
    ages: list[list[Age]] = [[] for _ in scan_dates]
    for kind in np.unique(has).tolist():
        names = tuple(name for bit, name in enumerate(DATING_MEASURES) if kind >> bit & 1)
        some = np.where(has == kind, weeks, np.nan)
        _add_ages(ages, HADLOCK_AGE, names, some, age.hadlock_range_weeks(some, names), scan_dates)
    return [each[0] if each else None for each in ages]


def further_ages(
    mm: Columns, is_held: dict[str, np.ndarray], scan_dates: Sequence[date | None]
) -> list[list[Age]]:
    ages: list[list[Age]] = [[] for _ in scan_dates]
    for name in DATING_MEASURES:
        weeks = age.hadlock_age_weeks(**_for_hadlock(mm, (name,)))
        two_sd = age.hadlock_range_weeks(weeks, (name,))
        _add_ages(ages, HADLOCK_AGE, (name,), weeks, two_sd, scan_dates)
    weeks = age.intergrowth_age_weeks(hc_mm=mm["HC"], fl_mm=mm["FL"])
    has_femur = ~np.isnan(mm["FL"])
    for names, rows in ((("HC", "FL"), has_femur), (("HC",), ~has_femur & ~is_held["FL"])):
        some = np.where(rows, weeks, np.nan)
        _add_ages(ages, INTERGROWTH_AGE, names, some, np.nan * some, scan_dates)
    return ages


def weights_g(mm: Columns, is_held: dict[str, np.ndarray], age_days: Floats) -> Columns:
    """By formula. One with fewer inputs stands in for a missing head, never for a doubtful one."""
    no_hc = np.isnan(mm["HC"]) & ~is_held["HC"]
    no_head = no_hc & np.isnan(mm["BPD"]) & ~is_held["BPD"]
    first_day, last_day = _INTERGROWTH_WEIGHT_DAYS
    is_covered = (np.rint(age_days) >= first_day) & (np.rint(age_days) <= last_day)

    def hadlock(*names: str) -> Floats:
        return weight.hadlock_weight_g(**_for_hadlock(mm, names))

    return {
        HADLOCK_WEIGHT: hadlock("HC", "AC", "FL"),
        "Hadlock 1985 (BPD, AC, FL)": np.where(no_hc, hadlock("BPD", "AC", "FL"), np.nan),
        "Hadlock 1985 (AC, FL)": np.where(no_head, hadlock("AC", "FL"), np.nan),
        INTERGROWTH_WEIGHT: np.where(
            is_covered, weight.intergrowth_weight_g(ac_mm=mm["AC"], hc_mm=mm["HC"]), np.nan
        ),
    }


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


def growth(
    sizes: Columns, weeks: Floats, name: ChartName, sexes: Sequence[str | None] = ()
) -> list[dict[str, Growth]]:
    """`sizes` holds lengths in our own convention, and perhaps EFW by the chart's formula."""
    chart = charts.CHARTS[name]
    placed: list[dict[str, Growth]] = [{} for _ in weeks]
    for measure in (measure for measure in sizes if measure in chart.curves):
        size = sizes[measure]
        if measure == "BPD" and chart.bpd_convention == OUTER_INNER:
            size = age.bpd_outer_inner_mm(size)
        arguments = measure, size, weeks, name
        centiles = charts.centile(*arguments)
        for sex in chart.weight_by_sex.keys() & sexes if measure == "EFW" else ():
            centiles = np.where(
                [each == sex for each in sexes], charts.centile(*arguments, sex), centiles
            )
        for row, centile, z, at in _known(centiles, charts.z_score(*arguments), size):
            beyond = _BEYOND.get(centile)
            placed[row][measure] = Growth(
                at, None if beyond else centile, z if z == z else None, beyond
            )
    return placed
