"""Whole screens, drawn around a scan in the manner of several makes, with their right answers."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import matplotlib
import numpy as np

from fetometry.model.geometry import Segment, affine
from fetometry.screens.training.pens import CaliperPen, TextPen
from tests.support import phantom

DEJAVU = Path(matplotlib.get_data_path()) / "fonts/ttf"
SANS = DEJAVU / "DejaVuSans.ttf"
WHITE, YELLOW, GREEN, CYAN = (255, 255, 255), (255, 240, 60), (80, 255, 80), (60, 230, 255)
LEFT, TOP = 150, 84
NAME, ID, BORN = "HARTLEY, MIRANDA", "ID 48213377", "DOB 14.03.1994"
SETTINGS = ("OB Gen", "C5-1", "38Hz", "2D", "Gn 60", "Dyn R 50", "P Low", "HGen")


@dataclass(frozen=True)
class Make:
    pen: CaliperPen
    corner: str
    line: str
    """How a length is printed."""
    colour: tuple = WHITE
    box_grey: int | None = None
    is_smooth: bool = True
    has_decimal_comma: bool = False


def pen(colour, **habits):
    return CaliperPen(colour=colour, dot_colour=colour, **habits)


MAKES = {
    "open marks": Make(
        pen(WHITE, stroke_px=2, has_open_centre=True, edging="outline", dot_pitch_px=20),
        "bottom left",
        "+ {name}\t{cm:.2f} cm",
    ),
    "yellow box": Make(
        pen(YELLOW, arm_px=5, dot_px=1, dot_pitch_px=6, edging="shadow"),
        "bottom right",
        "{name} {cm:.2f}cm",
        YELLOW,
        box_grey=70,
    ),
    "bitmap": Make(
        pen(WHITE, arm_px=4, dot_px=1, dot_pitch_px=14),
        "bottom right",
        "{name} {cm:.2f}cm",
        box_grey=0,
        is_smooth=False,
    ),
    "crosses": Make(
        pen(GREEN, arm_px=6, stroke_px=2, is_cross=True, dot_pitch_px=9),
        "top right",
        "{name}: {mm:.1f} mm",
        GREEN,
        box_grey=0,
    ),
    "dashes": Make(
        pen(CYAN, arm_px=8, dot_px=1, dash_px=3, dot_pitch_px=5),
        "bottom left",
        "1 {name}\t{mm:.1f}mm",
        CYAN,
        box_grey=30,
        has_decimal_comma=True,
    ),
}


@dataclass
class DrawnScreen:
    """A scan on a black screen, with a banner and a column of settings."""

    scan: np.ndarray
    make: Make = MAKES["open marks"]
    mm_per_pixel: float = 0.15
    font: Path = SANS
    size_px: int = 16
    banner_age: str = ""
    calipers: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)
    printed: dict = field(default_factory=dict)

    def placed(self, shape):
        """A shape of the scan, where it lies on the screen."""
        return shape.transformed(affine(1, 1, LEFT, TOP))

    def measured(self, name, shape, is_printed=True):
        self.calipers[name] = self.placed(shape)
        px = shape.length if isinstance(shape, Segment) else shape.perimeter
        return self.with_length(name, px * self.mm_per_pixel) if is_printed else self

    def with_length(self, name, mm):
        line = self.make.line.format(name=name, mm=mm, cm=mm / 10)
        self.printed[name] = round(mm, 1)
        return self.with_lines(line.replace(".", ",") if self.make.has_decimal_comma else line)

    def with_lines(self, *lines):
        self.lines += lines
        return self

    def _draw_results(self, canvas, text):
        text = replace(text, colour=self.make.colour)
        pitch, tab = round(1.4 * self.size_px), 7 * self.size_px
        rows = [line.partition("\t") for line in self.lines]
        widths = [
            tab + sum(text.widths_px(value)) if value else sum(text.widths_px(name))
            for name, _, value in rows
        ]
        top = TOP + 8 if "top" in self.make.corner else len(canvas) - 10 - pitch * len(rows)
        is_right = "right" in self.make.corner
        left = canvas.shape[1] - 12 - max(widths) if is_right else 44
        if self.make.box_grey is not None:
            box = np.s_[top - 3 : top + pitch * len(rows) + 3, left - 40 : left + max(widths) + 8]
            canvas[box] = self.make.box_grey
        for number, ((name, _, value), width) in enumerate(zip(rows, widths, strict=True)):
            start = left + max(widths) - width if is_right else left
            text.draw(canvas, name, start, top + pitch * number)
            if value:
                text.draw(canvas, value, start + tab, top + pitch * number)

    def rgb(self):
        below = 20 + round(1.4 * self.size_px * len(self.lines)) * (self.make.box_grey is None)
        canvas = cv2.cvtColor(np.pad(self.scan, ((TOP, below), (LEFT, 60))), cv2.COLOR_GRAY2RGB)
        text = TextPen(self.font, self.size_px, (225, 225, 225), self.make.is_smooth)
        canvas[: TOP - 24] = (30, 40, 70)
        width = canvas.shape[1]
        banner = [(NAME, ID), (BORN, self.banner_age), ("TIb 0.2  MI 1.1", "15.06.2026")]
        for column, pair in enumerate(banner):
            for row, words in enumerate(pair):
                if words:
                    text.draw(canvas, words, 20 + column * width // 3, 4 + 26 * row)
        for row, words in enumerate(SETTINGS):
            text.draw(canvas, words, 8, TOP + round(1.3 * self.size_px * row))
        for shape in self.calipers.values():
            self.make.pen.draw_dots(canvas, shape)
            for end in (shape if isinstance(shape, Segment) else shape.major_axis).ends:
                self.make.pen.draw_mark(canvas, end)
        if self.lines:
            self._draw_results(canvas, text)
        return canvas


def screen_of(plane, stretch=1.0, **choices):
    """A phantom as an operator would leave it, with calipers `stretch` times its true size."""
    simulated = phantom(plane)
    screen, true = DrawnScreen(simulated.frame, **choices), simulated.shapes[plane]
    cx, cy = true.centre
    shape = true.transformed(affine(stretch, stretch, cx * (1 - stretch), cy * (1 - stretch)))
    if plane == "head":
        screen.measured("BPD", Segment.around(cx, cy, 0.97 * shape.b, shape.angle_deg + 93))
    return screen.measured({"head": "HC", "abdomen": "AC", "femur": "FL"}[plane], shape)
