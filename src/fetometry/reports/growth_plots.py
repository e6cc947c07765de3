"""Growth charts laid out for drawing as SVG."""

import math
from dataclasses import dataclass

import numpy as np

from fetometry.exams.exam import Exam
from fetometry.geometry import Floats
from fetometry.obstetrics.charts import CHARTS, size_at_centile
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports.exam_text import TITLES

_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 232, 8, 150
_WEEKS_SHOWN = 12
"""A window around the fetus's age keeps the centiles far enough apart to read."""


@dataclass(frozen=True, slots=True)
class Plot:
    title: str
    centile: str
    outer_band: str
    inner_band: str
    median: str
    week_ticks: list[tuple[float, int]]
    size_ticks: list[tuple[float, int]]
    fetus: tuple[float, float]
    interval: tuple[float, float] | None


def _plot(exam: Exam, name: str, age_weeks: float) -> Plot:
    first, last = CHARTS[exam.chart].curves[name].weeks
    start = min(max(first, round(age_weeks) - _WEEKS_SHOWN // 2), last - _WEEKS_SHOWN)
    weeks = np.linspace(start, start + _WEEKS_SHOWN, 25)
    curves = {c: size_at_centile(name, c, weeks, exam.chart) for c in (3, 10, 50, 90, 97)}
    size = exam.growth[name].size
    margin = WEIGHT_MARGIN if name == "EFW" else exam.measurements[name].margin or 0
    ends = np.array([1 - margin, 1 + margin]) * size
    low, high = min(curves[3][0], 0.97 * ends[0]), max(curves[97][-1], 1.03 * ends[1])

    def x(at_weeks: Floats | float) -> Floats:
        return np.round(np.interp(at_weeks, weeks[[0, -1]], (_LEFT, _RIGHT)), 1)

    def y(sizes: Floats | float) -> Floats:
        return np.round(np.interp(sizes, (low, high), (_BOTTOM, _TOP)), 1)

    def points(centile: int, step: int = 1) -> str:
        return " ".join(
            f"{a},{b}" for a, b in zip(x(weeks[::step]), y(curves[centile][::step]), strict=True)
        )

    tick = next(t for t in (5, 10, 20, 50, 100, 200, 500, 1000, 2000) if (high - low) / t < 6)
    return Plot(
        title=f"{TITLES[name]}, {'g' if name == 'EFW' else 'mm'}",
        centile=exam.growth[name].centile_text,
        outer_band=f"{points(3)} {points(97, -1)}",
        inner_band=f"{points(10)} {points(90, -1)}",
        median=points(50),
        week_ticks=[(float(x(week)), week) for week in range(start, start + _WEEKS_SHOWN + 1, 2)],
        size_ticks=[
            (float(y(mark)), mark) for mark in range(math.ceil(low / tick) * tick, int(high), tick)
        ],
        fetus=(float(x(age_weeks)), float(y(size))),
        interval=(float(y(ends[0])), float(y(ends[1]))) if margin else None,
    )


def growth_plots(exam: Exam) -> list[Plot]:
    dating = exam.dating
    return (
        [_plot(exam, name, dating.age_days / 7) for name in TITLES if name in exam.growth]
        if dating
        else []
    )
