"""Growth charts laid out for drawing as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fetometry.exams.exam import Exam
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.charts import CHARTS, size_at_centile
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports.exam_text import TITLES

_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 232, 8, 150
_LEAST_WEEKS_SHOWN = 12
"""A window around the fetus's age keeps the centiles far enough apart to read."""
_CURVE_POINTS = 25
COLOURS = ("#c2410c", "#6d28d9", "#047857", "#a16207")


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
    outer_band: str
    inner_band: str
    median: str
    week_ticks: list[tuple[float, int]]
    size_ticks: list[tuple[float, int]]
    series: list[Series]


@lru_cache(maxsize=2048)
def _curves(
    chart: ChartName, name: str, sex: str | None, first: int, last: int
) -> dict[int, list[float]]:
    weeks = np.linspace(first, last, _CURVE_POINTS)
    return {c: size_at_centile(name, c, weeks, chart, sex).tolist() for c in (3, 10, 50, 90, 97)}


def _window(weeks: list[float], covered: tuple[int, int]) -> tuple[int, int]:
    span = min(
        max(_LEAST_WEEKS_SHOWN, math.ceil(max(weeks) - min(weeks)) + 3), covered[1] - covered[0]
    )
    first = min(max(covered[0], round((min(weeks) + max(weeks) - span) / 2)), covered[1] - span)
    return first, first + span


def _plot(exams: list[Exam], name: str, fetuses: list[str | None]) -> Plot:
    chart, sexes = exams[0].chart, {exam.sex for exam in exams}
    weeks = [exam.dating.age_days / 7 for exam in exams if exam.dating]
    first, last = _window(weeks, CHARTS[chart].curves[name].weeks)
    curves = _curves(chart, name, sexes.pop() if len(sexes) == 1 else None, first, last)
    sizes = [exam.growth[name].size for exam in exams]
    margins = [WEIGHT_MARGIN if name == "EFW" else e.measurements[name].margin or 0 for e in exams]
    low = min(curves[3][0], *(0.97 * s * (1 - m) for s, m in zip(sizes, margins, strict=True)))
    high = max(curves[97][-1], *(1.03 * s * (1 + m) for s, m in zip(sizes, margins, strict=True)))

    def x(week: float) -> float:
        return round(_LEFT + (week - first) / (last - first) * (_RIGHT - _LEFT), 1)

    def y(size: float) -> float:
        return round(_BOTTOM - (size - low) / (high - low) * (_BOTTOM - _TOP), 1)

    def points(centile: int, step: int = 1) -> str:
        along = (x(first + n * (last - first) / (_CURVE_POINTS - 1)) for n in range(_CURVE_POINTS))
        return " ".join(
            [f"{a},{y(b)}" for a, b in zip(along, curves[centile], strict=True)][::step]
        )

    series = []
    for colour, fetus in zip(COLOURS, fetuses, strict=False):
        if own := [n for n, exam in enumerate(exams) if exam.fetus == fetus or len(fetuses) == 1]:
            ends = {
                n: (y(sizes[n] * (1 - margins[n])), y(sizes[n] * (1 + margins[n]))) for n in own
            }
            dots = [Dot(x(weeks[n]), y(sizes[n]), ends[n] if margins[n] else None) for n in own]
            caption = (
                f"{fetus}: " * (len(fetuses) > 1)
                + f"centile {exams[own[-1]].growth[name].centile_text}"
            )
            series.append(Series(caption, colour, dots))
    tick = next(t for t in (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000) if (high - low) / t < 6)
    return Plot(
        title=f"{TITLES[name]}, {'g' if name == 'EFW' else 'mm'}",
        outer_band=f"{points(3)} {points(97, -1)}",
        inner_band=f"{points(10)} {points(90, -1)}",
        median=points(50),
        week_ticks=[
            (x(week), week) for week in range(first, last + 1, 2 if last - first < 18 else 4)
        ],
        size_ticks=[
            (y(mark), mark) for mark in range(math.ceil(low / tick) * tick, int(high), tick)
        ],
        series=series,
    )


def growth_plots(exams: Sequence[Exam], names: Sequence[str] = ("EFW", *TITLES)) -> list[Plot]:
    """One pregnancy's exams, in order of date. Each caption is of the last."""
    fetuses: list[str | None] = [*sorted({exam.fetus for exam in exams if exam.fetus})] or [None]
    by_name = {name: [exam for exam in exams if name in exam.growth] for name in names}
    return [_plot(some, name, fetuses) for name, some in by_name.items() if some]
