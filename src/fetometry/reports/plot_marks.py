"""How a growth chart looks, as plain marks. HTML, PDF and the node's picture all paint these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from fetometry.reports.growth_plots import BOTTOM, LEFT, RIGHT, TOP, Plot, Series, Spot

WIDTH, HEIGHT = 240, 166
LEGEND = (
    "Age in weeks. The line is the median. The bands span centiles 10 to 90 and 3 to 97, "
    "or 5 to 95 for Doppler."
)
_GRID, _SOFT, _MEDIAN = "#e6eaee", "#5b6672", "#14587a"
_BAND_COLOURS = ("#e3ebef", "#c0d2db")
_TICK_SIZE = 8.5
_CAPTION_SIZE = 10
_CAPTION_PITCH = 12
_CAPTION_INDENT = 6
# The widths of lines.
_GRID_WIDTH = 0.6
_MEDIAN_WIDTH = 1
_SERIES_WIDTH = 0.9
_INTERVAL_WIDTH = 1.3


@dataclass(frozen=True, slots=True)
class Area:
    points: Sequence[Spot]
    colour: str


@dataclass(frozen=True, slots=True)
class Trace:
    points: Sequence[Spot]
    colour: str
    width: float


@dataclass(frozen=True, slots=True)
class Disc:
    centre: Spot
    colour: str
    radius: float = 2.6


@dataclass(frozen=True, slots=True)
class PlotText:
    at: Spot
    """On its baseline."""
    text: str
    colour: str
    size: float
    anchor: Literal["start", "middle", "end"]


PlotMark = Area | Trace | Disc | PlotText


def _series_marks(series: Series, place: int) -> Iterator[PlotMark]:
    if len(series.dots) > 1:
        yield Trace([(dot.x, dot.y) for dot in series.dots], series.colour, _SERIES_WIDTH)
    for dot in series.dots:
        if dot.interval:
            yield Trace([(dot.x, y) for y in dot.interval], series.colour, _INTERVAL_WIDTH)
        yield Disc((dot.x, dot.y), series.colour)
    at = LEFT + _CAPTION_INDENT, TOP + _CAPTION_PITCH * place
    yield PlotText(at, series.caption, series.colour, _CAPTION_SIZE, "start")


def marks_of(plot: Plot) -> Iterator[PlotMark]:
    """From the back to the front, on a page of `WIDTH` by `HEIGHT` whose y runs down."""
    for y, size in plot.size_ticks:
        yield Trace([(LEFT, y), (RIGHT, y)], _GRID, _GRID_WIDTH)
        yield PlotText((LEFT - 4, y + 3), f"{size:g}", _SOFT, _TICK_SIZE, "end")
    for x, week in plot.week_ticks:
        yield Trace([(x, TOP), (x, BOTTOM)], _GRID, _GRID_WIDTH)
        yield PlotText((x, BOTTOM + 12), str(week), _SOFT, _TICK_SIZE, "middle")
    for band, colour in zip(plot.bands, _BAND_COLOURS, strict=False):
        yield Area(band, colour)
    yield Trace(plot.median, _MEDIAN, _MEDIAN_WIDTH)
    for place, series in enumerate(plot.series, 1):
        yield from _series_marks(series, place)
