"""An exam as one picture, for viewers that show no SR."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from fetometry.exams.exam import Exam
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import LEFT, Plot, growth_plots
from fetometry.reports.looks import ALERT, INK, SOFT, picture_font
from fetometry.reports.overlays import in_colour, overlay_of, surroundings
from fetometry.reports.plot_marks import WIDTH, Area, Disc, PlotText, Trace, marks_of
from fetometry.reports.restriction_text import is_restricted, restriction_text

_COLUMNS = 4
_TILE_WIDTH_PX, _TILE_HEIGHT_PX = 320, 250
_MARGIN_PX = 16
_WIDTH_PX = _COLUMNS * _TILE_WIDTH_PX + 2 * _MARGIN_PX
_TEXT_PX = 17
_LINE_PX = 24
_LINE_CHARACTERS = 125
_CHART_TITLE_PX = 24
# These two are in a plot's own units.
_ROOM_ABOVE_CHART = 18
_CHART_TITLE_Y = -12
_MOST_VIEWS = 8
_TABS_PX = (0, 130, 250, 430, 530, 620)
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}
_CHARTED = ("EFW", "HC", "AC", "FL", "UA_PI", "MCA_PI", "CPR", "UtA_PI")
Row = tuple[Sequence[str], str]
"""A line's cells, and its colour."""


def _wrapped(texts: Sequence[str], colour: str) -> list[Row]:
    return [([line], colour) for text in texts for line in textwrap.wrap(text, _LINE_CHARACTERS)]


def _text(rows: Sequence[Row]) -> Image.Image:
    block = Image.new("RGB", (_WIDTH_PX, _LINE_PX * len(rows) + _MARGIN_PX), "white")
    draw = ImageDraw.Draw(block)
    for number, (cells, colour) in enumerate(rows):
        for tab_px, cell in zip(_TABS_PX, cells, strict=False):
            corner = _MARGIN_PX + tab_px, _MARGIN_PX + number * _LINE_PX
            draw.text(corner, cell, colour, picture_font(_TEXT_PX))
    return block


def _table_row(line: exam_text.Line) -> Row:
    cells = line.label, line.value, line.interval, line.centile, line.z_score, line.basis
    if line.is_flagged:
        return cells, ALERT
    return cells, INK if line.name else SOFT


def _summary(exam: Exam) -> list[Row]:
    heads = exam_text.Line("", "Value", "95% interval", "Centile", "z", basis="From")
    headlines = [f"{each.label}: {each.value}. {each.detail}" for each in exam_text.headlines(exam)]
    return [
        *_wrapped([f"Fetus {exam.fetus}"] if exam.fetus else [], INK),
        *_wrapped(exam_text.flags(exam), ALERT),
        *_wrapped(exam_text.labelled_possible_flags(exam), ALERT),
        *_wrapped([restriction_text(exam)], ALERT if is_restricted(exam) else INK),
        *_wrapped(exam_text.conflicts(exam), ALERT),
        *_wrapped(headlines, INK),
        *(_table_row(line) for line in (heads, *exam_text.lines(exam))),
        *_wrapped(exam_text.notes(exam) + exam_text.values_not_used(exam), SOFT),
    ]


def _chart(plot: Plot) -> Image.Image:
    """Drawn at twice its size, which smooths its lines."""
    tile = Image.new("RGB", (2 * _TILE_WIDTH_PX, 2 * _TILE_HEIGHT_PX), "white")
    draw = ImageDraw.Draw(tile)
    zoom = tile.width / WIDTH

    def at(x: float, y: float) -> tuple[float, float]:
        return x * zoom, (y + _ROOM_ABOVE_CHART) * zoom

    draw.text(
        at(LEFT, _CHART_TITLE_Y), f"{plot.title}, by week", INK, picture_font(_CHART_TITLE_PX)
    )
    for mark in marks_of(plot):
        match mark:
            case Area():
                draw.polygon([at(*spot) for spot in mark.points], mark.colour)
            case Trace():
                width_px = round(mark.width * zoom)
                draw.line([at(*spot) for spot in mark.points], mark.colour, width_px)
            case Disc():
                draw.circle(at(*mark.centre), mark.radius * zoom, mark.colour)
            case PlotText():
                font = picture_font(round(mark.size * zoom))
                draw.text(at(*mark.at), mark.text, mark.colour, font, _ANCHORS[mark.anchor])
    return tile.reduce(2)


def _views(exam: Exam) -> Iterator[Image.Image]:
    used = [view for view in exam.views if not view.left_out]
    for view in used[:_MOST_VIEWS]:
        overlay = overlay_of(view.result, framing=surroundings)
        if overlay is not None:
            picture = Image.fromarray(in_colour(overlay))
            yield ImageOps.pad(picture, (_TILE_WIDTH_PX, _TILE_HEIGHT_PX), color="black")


def _rows_of(tiles: Sequence[Image.Image]) -> Iterator[Image.Image]:
    for first in range(0, len(tiles), _COLUMNS):
        row = Image.new("RGB", (_WIDTH_PX, _TILE_HEIGHT_PX + _MARGIN_PX // 2), "white")
        for place, tile in enumerate(tiles[first : first + _COLUMNS]):
            row.paste(tile, (_MARGIN_PX + place * _TILE_WIDTH_PX, _MARGIN_PX // 2))
        yield row


def exam_picture(fetuses: Sequence[Exam], version: int = 1) -> np.ndarray:
    title = f"fetometry {VERSION}, scan date {exam_text.day_text(fetuses[0].scan_date)}."
    replaces = f" Version {version}: it replaces the earlier pictures." if version > 1 else ""
    heading: list[Row] = [([title + replaces], INK), ([RESEARCH_NOTICE], ALERT)]
    blocks = [_text(heading)]
    for exam in fetuses:
        blocks += [_text(_summary(exam)), *_rows_of(list(_views(exam)))]
    blocks += _rows_of(list(map(_chart, growth_plots(fetuses, _CHARTED))))
    blocks.append(_text(_wrapped([exam_text.chart_method(fetuses[0])], SOFT)))
    return np.vstack([np.asarray(block) for block in blocks])
