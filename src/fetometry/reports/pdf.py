"""Reports as PDF, with a comment and a line to sign. Lengths here are in millimetres.

`pages.epw` is the width between the margins. A `room` is the height that must be left on the
page, or else a new one is started.
"""

import io
from collections.abc import Callable, Sequence
from typing import TypeVar

from fetometry.exams.exam import Exam
from fetometry.model.errors import UsageError
from fetometry.reports import plot_marks
from fetometry.reports.contents import (
    Alert,
    Contents,
    ReportCell,
    ReportTable,
    Tone,
    ViewFigure,
    checked_comment,
)
from fetometry.reports.exam_contents import exam_contents
from fetometry.reports.exam_text import Headline
from fetometry.reports.growth_plots import Plot
from fetometry.reports.looks import ACCENT, ALERT, INK, SOFT, UNUSUAL
from fetometry.reports.pdf_pages import MARGIN_MM, MM_PER_PT, Pages
from fetometry.reports.plot_marks import Area, Disc, PlotText, Trace, marks_of

Tile = TypeVar("Tile")
_TITLE_PT = 16
_HEADLINE_PT = 15
_SUBTITLE_PT = 10
_BODY_PT = 8.5
_SMALL_PT = 7
_GAP = 3
_PADDING = 1.2
_ROW_PADDING = 0.4
_HEADLINE_HEIGHT = 20
_TILES_ACROSS = 3
_FIRST_COLUMN = 44
_VIEW_ASPECT = 1.41
_HEADLINE_FILL = "#f1f5f8"
_TONES = {
    Tone.FINDING: (ALERT, "#fdeeed"),
    Tone.CONFLICT: (UNUSUAL, "#fff1e8"),
    Tone.NOTE: ("#c98a00", "#fff8e6"),
    Tone.PLAIN: (SOFT, _HEADLINE_FILL),
}
"""The colours of an alert's edge and ground."""
_ANCHOR_SHARES = {"start": 0, "middle": 0.5, "end": 1}


def _fill(pages: Pages, colour: str, x: float, width: float, height: float) -> None:
    pages.set_fill_color(colour)
    pages.rect(x, pages.y, width, min(height, pages.page_break_trigger - pages.y), "F")


def _heading(pages: Pages, text: str, room_below: float = 12) -> None:
    pages.make_room(room_below + 2 * _GAP)
    pages.ln(_GAP)
    pages.put(text, MARGIN_MM, pages.epw, _BODY_PT + 1, ACCENT, is_bold=True)


def _header(pages: Pages, contents: Contents) -> None:
    pages.put(contents.title, MARGIN_MM, pages.epw, _TITLE_PT, is_bold=True)
    pages.put(
        " · ".join([contents.subtitle, *contents.identity]), MARGIN_MM, pages.epw, _SUBTITLE_PT
    )
    pages.ln(_PADDING)
    pages.rule(ACCENT, 0.5)
    pages.ln(_PADDING)


def _alert(pages: Pages, alert: Alert) -> None:
    is_bold = alert.tone == Tone.FINDING
    width = pages.epw - 2 * _GAP
    height = pages.height_of(alert.text, width, _BODY_PT, is_bold) + 2 * _PADDING
    pages.make_room(height)
    edge, ground = _TONES[alert.tone]
    _fill(pages, ground, MARGIN_MM, pages.epw, height)
    _fill(pages, edge, MARGIN_MM, 1, height)
    pages.ln(_PADDING)
    pages.put(alert.text, MARGIN_MM + _GAP, width, _BODY_PT, is_bold=is_bold)
    pages.ln(2 * _PADDING)


def _tiles(
    pages: Pages, tiles: Sequence[Tile], room: float, draw: Callable[[Pages, Tile, float], None]
) -> None:
    """Side by side. `draw` is given a tile's left edge, and leaves the page at its foot."""
    for first in range(0, len(tiles), _TILES_ACROSS):
        pages.make_room(room)
        top = bottom = pages.y
        for place, tile in enumerate(tiles[first : first + _TILES_ACROSS]):
            pages.set_y(top)
            draw(pages, tile, _tile_left(pages, place))
            bottom = max(bottom, pages.y)
        pages.set_y(bottom + _PADDING)


def _tile_width(pages: Pages) -> float:
    return (pages.epw + _GAP) / _TILES_ACROSS - _GAP


def _tile_left(pages: Pages, place: int) -> float:
    return MARGIN_MM + place * (_tile_width(pages) + _GAP)


def _headline(pages: Pages, headline: Headline, x: float) -> None:
    top = pages.y
    inner = _tile_width(pages) - 2 * _GAP
    _fill(pages, _HEADLINE_FILL, x, _tile_width(pages), _HEADLINE_HEIGHT)
    pages.ln(_PADDING)
    pages.put(headline.label, x + _GAP, inner, _SMALL_PT + 1, SOFT)
    pages.put(headline.value, x + _GAP, inner, _HEADLINE_PT, is_bold=True)
    pages.put(headline.detail, x + _GAP, inner, _SMALL_PT, SOFT)
    pages.set_y(max(pages.y, top + _HEADLINE_HEIGHT))


def _table_row(pages: Pages, cells: Sequence[ReportCell]) -> None:
    width = (pages.epw - _FIRST_COLUMN) / max(len(cells) - 1, 1)
    pages.make_room(3 * pages.line_mm(_BODY_PT))
    top = bottom = pages.y + _ROW_PADDING
    for place, cell in enumerate(cells):
        is_label = place == 0
        value_left = MARGIN_MM + _FIRST_COLUMN + (place - 1) * width + _PADDING
        left = MARGIN_MM if is_label else value_left
        room = _FIRST_COLUMN if is_label else width - _PADDING
        align = "L" if is_label else "R"
        colour = UNUSUAL if cell.is_flagged else INK
        pages.set_y(top)
        pages.put(cell.text, left, room, _BODY_PT, colour, is_bold=cell.is_flagged, align=align)
        pages.put(cell.aside, left, room, _SMALL_PT, SOFT, align=align)
        bottom = max(bottom, pages.y)
    pages.set_y(bottom + _ROW_PADDING)
    pages.rule()


def _table(pages: Pages, table: ReportTable) -> None:
    _heading(pages, table.title, room_below=20)
    _table_row(pages, [ReportCell(aside=heading) for heading in table.headings])
    for row in table.rows:
        _table_row(pages, row)


def _plot(pages: Pages, plot: Plot, left: float) -> None:
    pages.put(plot.title, left, _tile_width(pages), _SMALL_PT + 1)
    top = pages.y
    zoom = _tile_width(pages) / plot_marks.WIDTH

    def at(spot: tuple[float, float]) -> tuple[float, float]:
        x, y = spot
        return left + x * zoom, top + y * zoom

    for mark in marks_of(plot):
        pages.set_fill_color(mark.colour)
        pages.set_draw_color(mark.colour)
        match mark:
            case Area():
                pages.polygon(list(map(at, mark.points)), style="F")
            case Trace():
                pages.set_line_width(mark.width * zoom)
                pages.polyline(list(map(at, mark.points)))
            case Disc():
                pages.circle(*at(mark.centre), mark.radius * zoom, style="F")
            case PlotText():
                text = pages.styled(mark.text, mark.size * zoom / MM_PER_PT, mark.colour)
                x, y = at(mark.at)
                pages.text(x - _ANCHOR_SHARES[mark.anchor] * pages.get_string_width(text), y, text)
    pages.set_y(top + plot_marks.HEIGHT * zoom)


def _view(pages: Pages, view: ViewFigure, x: float) -> None:
    width = _tile_width(pages)
    height = width / _VIEW_ASPECT
    if view.jpeg:
        _fill(pages, "#000000", x, width, height)
        pages.image(io.BytesIO(view.jpeg), x, pages.y, width, height, keep_aspect_ratio=True)
        pages.ln(height + _PADDING)
    pages.put(view.title, x, width, _SMALL_PT, is_bold=True)
    pages.put("\n".join(view.details), x, width, _SMALL_PT, SOFT)


def _sign_off(pages: Pages, comment: str) -> None:
    _heading(pages, "Comment", room_below=24)
    pages.put(comment, MARGIN_MM, pages.epw, _BODY_PT + 1)
    pages.make_room(18)
    pages.ln(10 if comment else 14)
    top = pages.y
    for place, label in enumerate(("Name", "Signature", "Date")):
        x = _tile_left(pages, place)
        pages.set_y(top)
        _fill(pages, INK, x, _tile_width(pages), 0.2)
        pages.ln(_PADDING)
        pages.put(label, x, _tile_width(pages), _SMALL_PT, SOFT)


def _findings(pages: Pages, contents: Contents) -> None:
    _header(pages, contents)
    for alert in contents.alerts:
        _alert(pages, alert)
    _tiles(pages, contents.headlines, room=24, draw=_headline)
    for note in contents.notes:
        _alert(pages, note)
    for table in contents.tables:
        _table(pages, table)
    pages.ln(_PADDING)
    figures = "; ".join(f"{label}: {value}" for label, value in contents.figures)
    pages.put(figures, MARGIN_MM, pages.epw, _SMALL_PT, SOFT)


def _evidence(pages: Pages, contents: Contents) -> None:
    if contents.plots:
        _heading(pages, "Charts", room_below=50)
        _tiles(pages, contents.plots, room=46, draw=_plot)
        pages.put(plot_marks.LEGEND, MARGIN_MM, pages.epw, _SMALL_PT, SOFT)
    if contents.views:
        _heading(pages, "Views", room_below=80)
        _tiles(pages, contents.views, room=76, draw=_view)
    for heading, items in contents.lists:
        _heading(pages, heading)
        pages.put("\n".join(items), MARGIN_MM, pages.epw, _SMALL_PT, SOFT)


def pdf_of(parts: Sequence[Contents], comment: str = "") -> bytes:
    """Each part starts a page. The signature follows all the findings, and the charts follow it."""
    comment = checked_comment(comment)
    pages = Pages(parts[0].title)
    pages.footer_identity = " · ".join(parts[0].identity[:2]) or parts[0].title
    for contents in parts:
        pages.add_page()
        _findings(pages, contents)
    _sign_off(pages, comment)
    for contents in parts:
        if len(parts) > 1:
            _heading(pages, contents.title, room_below=60)
        _evidence(pages, contents)
    return pages.finished()


def pdf_report(
    exam: Exam | Sequence[Exam], comment: str = "", *, identify: bool = False, banner: str = ""
) -> bytes:
    """An exam as a PDF on A4, with its scans, its charts and a line to sign.

    Args:
        exam: From `assess` or `assess_all`. For twins, give the exams of both.
        comment: The reader's own words, in any script.
        identify: Whether to name the patient, and to show whole panes.
        banner: Text to show above everything, such as that the scans are simulated.

    Returns:
        The file's bytes.

    Raises:
        UsageError: The exams are of different visits, or the comment is over 4,000 characters.

    Example:
        >>> from fetometry.reports.pdf import pdf_report
        >>> exam = fetometry.assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20w0d")
        >>> pdf_report(exam, comment="Rescan in four weeks.")[:5]
        b'%PDF-'
    """
    exams = [exam] if isinstance(exam, Exam) else list(exam)
    if len({each.id for each in exams}) != 1:
        raise UsageError("A PDF holds the fetuses of one exam.")
    return pdf_of([exam_contents(each, banner, identify) for each in exams], comment)
