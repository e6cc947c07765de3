"""Growth charts laid out for drawing. `plot_marks.py` gives them their looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import chain

import numpy as np

from fetometry.exams.exam import Exam
from fetometry.exams.flagging import DOPPLER_TAILS
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.obstetrics.chart_file import Chart
from fetometry.obstetrics.charts import size_at_centile
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports.exam_text import TITLES, day_text

LEFT, RIGHT, TOP, BOTTOM = 34, 232, 8, 150
_LEAST_WEEKS_SHOWN = 12
"""A window around the fetus's age keeps the centiles far enough apart to read."""
_SPARE_WEEKS = 3
_SPARE_SHARE = 0.03
_MOST_WEEKS_IN_TWOS = 18
_MOST_SIZE_TICKS = 6
_TICK_STEPS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
_CURVE_POINTS = 25
_MEDIAN = 50
_SIZE_BANDS = ((3, 97), (10, 90))
_DOPPLER_BANDS = ((5, 95),)
_STOOD_IN_FOR = {"BPD": "HC", "UA_RI": "UA_PI", "UA_SD": "UA_PI"}
"""Each gets a chart only where the other has none."""
_NEVER_DRAWN = ("OFD",)
Spot = tuple[float, float]
COLOURS = ("#17212b", "#6d28d9", "#047857", "#a16207")


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    y: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, slots=True)
class Series:
    """One fetus."""

    caption: str
    colour: str
    dots: list[Dot]


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    bands: list[list[Spot]]
    """The widest first."""
    median: list[Spot]
    week_ticks: list[tuple[float, int]]
    size_ticks: list[tuple[float, float]]
    series: list[Series]


@dataclass(frozen=True, slots=True)
class _Point:
    exam: Exam
    weeks: float
    size: float
    margin: float


@dataclass(frozen=True, slots=True)
class _Axes:
    first_week: int
    last_week: int
    low: float
    high: float

    def x(self, week: float) -> float:
        share = (week - self.first_week) / (self.last_week - self.first_week)
        return round(LEFT + share * (RIGHT - LEFT), 1)

    def y(self, size: float) -> float:
        share = (size - self.low) / (self.high - self.low)
        return round(BOTTOM - share * (BOTTOM - TOP), 1)

    def dot(self, point: _Point) -> Dot:
        ends = self.y(point.size * (1 - point.margin)), self.y(point.size * (1 + point.margin))
        return Dot(self.x(point.weeks), self.y(point.size), ends if point.margin else None)

    def line(self, weeks_and_sizes: list[Spot]) -> list[Spot]:
        return [(self.x(week), self.y(size)) for week, size in weeks_and_sizes]

    def week_ticks(self) -> list[tuple[float, int]]:
        step = 2 if self.last_week - self.first_week < _MOST_WEEKS_IN_TWOS else 4
        return [(self.x(week), week) for week in range(self.first_week, self.last_week + 1, step)]

    def size_ticks(self) -> list[tuple[float, float]]:
        step = next(s for s in _TICK_STEPS if (self.high - self.low) / s < _MOST_SIZE_TICKS)
        counts = range(math.ceil(self.low / step), math.ceil(self.high / step))
        return [(self.y(count * step), round(count * step, 2)) for count in counts]


@lru_cache(maxsize=2048)
def _centile_line(
    chart: Chart, name: str, sex: str | None, first: int, last: int, centile: float
) -> list[Spot]:
    weeks = np.clip(np.linspace(first, last, _CURVE_POINTS), *chart.curves[name].weeks)
    sizes = size_at_centile(name, centile, weeks, chart, sex)
    return list(zip(weeks.tolist(), sizes.tolist(), strict=True))


def _window(weeks: list[float], covered: tuple[float, float]) -> tuple[int, int]:
    """The first and last week to show: around the visits, and within what the chart covers."""
    first_covered, last_covered = covered
    earliest, latest = math.floor(first_covered), math.ceil(last_covered)
    wanted = max(_LEAST_WEEKS_SHOWN, math.ceil(max(weeks) - min(weeks)) + _SPARE_WEEKS)
    span = min(wanted, latest - earliest)
    centred = round((min(weeks) + max(weeks) - span) / 2)
    first = min(max(earliest, centred), latest - span)
    return first, first + span


def _point(exam: Exam, name: str) -> _Point:
    assert exam.dating
    margin = WEIGHT_MARGIN if name == "EFW" else exam.measurements[name].margin
    weeks = exam.dating.age_days / DAYS_PER_WEEK
    return _Point(exam, weeks, exam.growth[name].size, margin or 0)


def _caption(name: str, current: Exam | None, is_dated: bool) -> str:
    """Of this visit alone: another visit's centile never stands in for one that is missing."""
    if current is None:
        return "not at this visit"
    day = f", {day_text(current.scan_date)}" if is_dated and current.scan_date else ""
    if name != "EFW" and name not in current.measurements and name not in current.withheld:
        return "not at this visit"
    if name not in current.growth:
        return f"no centile{day}"
    unconfirmed = ", unconfirmed" if name in current.unconfirmed else ""
    return f"centile {current.growth[name].centile_text}{unconfirmed}{day}"


def _title(name: str) -> str:
    unit = "g" if name == "EFW" else QUANTITIES[name].unit.symbol
    return f"{TITLES[name]}, {unit}" if unit else TITLES[name]


def _series(
    exams: Sequence[Exam], name: str, current: Sequence[Exam], points: list[_Point], axes: _Axes
) -> list[Series]:
    """One for each fetus that has a point."""
    fetuses: list[str | None] = [*sorted({exam.fetus for exam in exams if exam.fetus})] or [None]
    is_single = len(fetuses) == 1
    has_several_visits = len({exam.scan_date for exam in exams}) > 1
    series = []
    for colour, fetus in zip(COLOURS, fetuses, strict=False):
        dots = [axes.dot(point) for point in points if is_single or point.exam.fetus == fetus]
        own = next((exam for exam in current if is_single or exam.fetus == fetus), None)
        caption = _caption(name, own, has_several_visits)
        if dots:
            series.append(Series(caption if is_single else f"{fetus}: {caption}", colour, dots))
    return series


def _plot(exams: Sequence[Exam], name: str, current: Sequence[Exam]) -> Plot:
    points = [_point(exam, name) for exam in exams if name in exam.growth]
    chart = exams[0].growth_chart
    sexes = {point.exam.sex for point in points}
    first, last = _window([point.weeks for point in points], chart.curves[name].weeks)
    sex = sexes.pop() if len(sexes) == 1 else None
    bands = _DOPPLER_BANDS if name in DOPPLER_TAILS else _SIZE_BANDS
    lines = {each: _centile_line(chart, name, sex, first, last, each) for each in chain(*bands)}
    sizes = [size for line in lines.values() for _, size in line]
    lowest = (1 - _SPARE_SHARE) * min(point.size * (1 - point.margin) for point in points)
    highest = (1 + _SPARE_SHARE) * max(point.size * (1 + point.margin) for point in points)
    axes = _Axes(first, last, min(lowest, *sizes), max(highest, *sizes))
    return Plot(
        title=_title(name),
        bands=[axes.line([*lines[low], *reversed(lines[high])]) for low, high in bands],
        median=axes.line(_centile_line(chart, name, sex, first, last, _MEDIAN)),
        week_ticks=axes.week_ticks(),
        size_ticks=axes.size_ticks(),
        series=_series(exams, name, current, points, axes),
    )


def last_scan_date(exams: Sequence[Exam]) -> date | None:
    return max((exam.scan_date for exam in exams if exam.scan_date), default=None)


def growth_plots(
    exams: Sequence[Exam],
    names: Sequence[str] = ("EFW", *QUANTITIES),
    current: Sequence[Exam] | None = None,
) -> list[Plot]:
    """One pregnancy's exams, in order of date. Captions are of the `current` visit, or the last."""
    if current is None:
        last_day = last_scan_date(exams)
        current = [exam for exam in exams if exam.scan_date == last_day]
    charted = [name for name in names if any(name in exam.growth for exam in exams)]
    return [
        _plot(exams, name, current)
        for name in charted
        if name not in _NEVER_DRAWN and _STOOD_IN_FOR.get(name) not in charted
    ]
