"""One section of a chart's file, as a curve. docs/charts.md describes the format."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from fetometry.model.errors import UsageError
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.obstetrics.curves import (
    CentileLines,
    Curve,
    Lms,
    Normal,
    OfAge,
    Quantiles,
    ShareOf,
    SizeScale,
    TableColumn,
    Weeks,
)
from fetometry.obstetrics.equations import Equation
from fetometry.tables.cells import number_of

_SETTINGS = ("weeks", "scale", "source", "z_scores", "table")
_CENTILE_KEY = re.compile(r"p(0?[1-9](\.\d+)?|[1-9]\d(\.\d+)?)")
_WEEKS_AND_DAYS = re.compile(r"(\d\d?)(?:\+|w)([0-6])d?")
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) ?%")
_AGE_HEADINGS = {"weeks": 1, "days": DAYS_PER_WEEK}
"""How many of each make a week."""
_POSSIBLE_WEEKS = (5, 45)
_NEEDED_CENTILES = (10, 90)
_NEEDED_WITHOUT_Z_SCORES = (1, 99)
"""A size beyond such a chart's lines is shown as "<1" or ">99"."""
_CHECKED_CENTILES = (3, 10, 50, 90, 97)
_CHECKED_AGES = 60


class ChartFault(Exception):
    """Something wrong at a key, or at a row of the table below that key."""

    def __init__(self, key: str, problem: str, row: str = "") -> None:
        super().__init__(problem)
        self.key = key
        self.row = row


def _weeks_of(age: object) -> float:
    """From 20, 20.5 or "20+3"."""
    if match := _WEEKS_AND_DAYS.fullmatch(str(age)):
        weeks, days = map(int, match.groups())
        return (DAYS_PER_WEEK * weeks + days) / DAYS_PER_WEEK
    return number_of(str(age))


def _range(ends: object) -> Weeks:
    problem = 'Give the first and last week, as in weeks = [14, 40] or [20, "41+6"].'
    if not isinstance(ends, list):
        raise ChartFault("weeks", problem)
    try:
        first, last = map(_weeks_of, ends)
    except ValueError as error:
        raise ChartFault("weeks", problem) from error
    earliest, latest = _POSSIBLE_WEEKS
    if not earliest <= first < last <= latest:
        raise ChartFault("weeks", problem)
    return first, last


def _row_numbers(row: str, headings: list[str]) -> list[float]:
    age, *cells = _cells(row)
    if len(cells) != len(headings) - 1:
        raise ChartFault("table", f"The row should have {len(headings)} cells.", row)
    try:
        return [_weeks_of(age) / _AGE_HEADINGS[headings[0]], *map(number_of, cells)]
    except UsageError as error:
        raise ChartFault("table", f"Each cell {error}", row) from error


def _cells(row: str) -> list[str]:
    """A comma parts the cells only where nothing else does, since it may mark decimals."""
    cells = [cell.strip(",") for cell in re.split(r"[\s;]+", row.strip())]
    return cells if len(cells) > 1 else row.strip().split(",")


def _centile_of(key: str) -> float:
    """From a key such as p2.5."""
    return float(key.removeprefix("p"))


def _check_centiles_rise(keys: list[str], sizes: list[float], row: str) -> None:
    by_centile = sorted(zip(map(_centile_of, keys), sizes, strict=True))
    if any(upper <= lower for (_, lower), (_, upper) in pairwise(by_centile)):
        raise ChartFault("table", "Each centile should be above the one before.", row)


def _table_columns(table: object, weeks: Weeks) -> dict[str, OfAge]:
    filled_rows = [row for row in str(table).splitlines() if row.strip(" \t,;")]
    heading_row, *rows = filled_rows or [""]
    headings = _cells(heading_row.lower())
    age_heading, *keys = headings
    has_repeats = len(set(headings)) < len(headings)
    if age_heading not in _AGE_HEADINGS or has_repeats or not rows:
        problem = "A table starts with headings such as: weeks p3 p10 p50 p90 p97."
        raise ChartFault("table", problem, heading_row)

    numbers = [_row_numbers(row, headings) for row in rows]
    ages, *columns = zip(*numbers, strict=True)
    for row, (earlier, later) in zip(rows[1:], pairwise(ages), strict=True):
        if later <= earlier:
            raise ChartFault("table", "The ages should rise from row to row.", row)
    if all(map(_CENTILE_KEY.fullmatch, keys)):
        for row, (_, *sizes) in zip(rows, numbers, strict=True):
            _check_centiles_rise(keys, sizes, row)
    first_week, last_week = weeks
    if first_week < ages[0] or last_week > ages[-1]:
        raise ChartFault("weeks", f"The table covers only weeks {ages[0]:g} to {ages[-1]:g}.")
    return {key: TableColumn(ages, column) for key, column in zip(keys, columns, strict=True)}


def _terms(section: Mapping[str, object], weeks: Weeks) -> dict[str, OfAge]:
    """Each term, such as the mean or the 10th centile, from its equation or its column."""
    terms = _table_columns(section["table"], weeks) if "table" in section else {}
    # The SD comes last, since it may be a percentage of the mean.
    for key in sorted(section.keys() - _SETTINGS, key=lambda key: key == "sd"):
        text = str(section[key])
        percentage = _PERCENTAGE.fullmatch(text)
        if key in terms:
            raise ChartFault(key, f"The table has {key} too. Keep one.")
        if isinstance(section[key], dict):
            raise ChartFault(key, 'A key with a point needs quotes, as in "p2.5".')
        if key == "sd" and percentage and "mean" in terms:
            terms[key] = ShareOf(float(percentage[1]) / 100, terms["mean"])
            continue
        try:
            terms[key] = Equation.of(text)
        except ValueError as error:
            raise ChartFault(key, str(error)) from error
    return terms


def _of_centiles(
    terms: dict[str, OfAge], weeks: Weeks, scale: SizeScale, has_z_scores: object
) -> Curve:
    if not isinstance(has_z_scores, bool):
        raise ChartFault("z_scores", "It should be true or false.")
    by_centile = {_centile_of(key): line for key, line in terms.items()}
    centiles = sorted(by_centile)
    lowest, highest = _NEEDED_CENTILES if has_z_scores else _NEEDED_WITHOUT_Z_SCORES
    if centiles[0] > lowest or centiles[-1] < highest:
        raise ChartFault("", f"The centiles should reach from p{lowest} to p{highest} at least.")
    kind = CentileLines if has_z_scores else Quantiles
    return kind(weeks, scale, centiles, [by_centile[centile] for centile in centiles])


def check_curve(curve: Curve, medians: tuple[float, float]) -> None:
    """Raises `ChartFault` where its centiles cross, or its median leaves the range `medians`."""
    weeks = np.linspace(*curve.weeks, _CHECKED_AGES)
    with np.errstate(all="ignore"):
        sizes = {centile: curve.size_at(centile, weeks) for centile in _CHECKED_CENTILES}
        is_in_order = np.all(np.diff(list(sizes.values()), axis=0) > 0, axis=0)
    if not is_in_order.all():
        week = weeks[~is_in_order][0]
        raise ChartFault("", f"At {week:.1f} weeks its centiles are undefined or out of order.")
    least, most = medians
    for week, median in zip(weeks, sizes[50], strict=True):
        if not least <= median <= most:
            raise ChartFault(
                "",
                f"At {week:.1f} weeks its median is {median:.4g}, which no fetus has. "
                "Lengths are in millimetres and weights in grams; t is weeks and d is days.",
            )


def curve_of(section: Mapping[str, object]) -> Curve:
    """Raises `ChartFault`."""
    weeks = _range(section.get("weeks"))
    if section.get("scale", SizeScale.LINEAR) not in list(SizeScale):
        raise ChartFault("scale", f"The scale should be one of {', '.join(SizeScale)}.")
    scale = SizeScale(str(section.get("scale", SizeScale.LINEAR)))
    terms = _terms(section, weeks)
    curve: Curve
    if terms.keys() - {"skew"} == {"mean", "sd"}:
        curve = Normal(weeks, scale, terms["mean"], terms["sd"], terms.get("skew"))
    elif terms.keys() == {"l", "m", "s"}:
        curve = Lms(weeks, scale, terms["l"], terms["m"], terms["s"])
    elif terms and all(map(_CENTILE_KEY.fullmatch, terms)):
        curve = _of_centiles(terms, weeks, scale, section.get("z_scores", True))
    else:
        raise ChartFault(
            "",
            "Give mean and sd; or L, M and S; or centiles such as p10, p50 and p90. "
            f"It has {', '.join(terms) or 'none'}.",
        )
    return curve
