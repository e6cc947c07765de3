"""Drawing calipers and text as scanners do, and wearing them as exports do."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fetometry.model.geometry import Floats, Frame, Segment, Shape

Colour = int | tuple[int, int, int]
_OUTLINE = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_LEAST_ARM_PX, _WIDEST_RING_PX = 3, 10
_SMOOTHING_PX = 0.55
_SHADOW_GREY = 20


def paint(canvas: np.ndarray, cover: Frame, left: int, top: int, colour: Colour) -> None:
    """Lay a colour on a grey or RGB canvas, through a stencil of 0 to 255."""
    cover = cover[max(0, -top) :, max(0, -left) :]
    left, top = max(0, left), max(0, top)
    target = canvas[top : top + cover.shape[0], left : left + cover.shape[1]]
    share = cover[: target.shape[0], : target.shape[1]].astype(np.float32) / 255
    if canvas.ndim > share.ndim:
        share = share[..., None]
    target[:] = target + (np.array(colour, np.float32) - target) * share


@dataclass(frozen=True, slots=True)
class CaliperPen:
    """One make's way of drawing calipers."""

    colour: Colour = 255
    arm_px: int = 7
    stroke_px: int = 1
    is_cross: bool = False
    has_open_centre: bool = False
    figure: str = "arms"
    """`arms`, `star`, `ring`, `square` or `diamond`."""
    is_smooth: bool = False
    edging: str = "none"
    """`none`, `outline` or `shadow`."""
    dot_px: int = 2
    dot_pitch_px: float = 12
    dash_px: int = 0
    dot_colour: Colour = 255

    @classmethod
    def at_random(cls, random: Random) -> Self:
        white, grey, dark = (
            random.randint(200, 255),
            random.randint(90, 200),
            random.randint(30, 90),
        )
        colour = random.choices((white, grey, dark), (5, 2, 3))[0]
        arm_px = random.choice((2, 3, 3, 4, 4, 5, 5, 6, 7, 7, 8, 9, 11, 13))
        dot_px = random.choice((1, 1, 1, 2, 2, 2, 2, 3, 3, 4))
        figure = random.choices(("arms", "star", "ring", "square", "diamond"), (26, 2, 2, 1, 1))[0]
        edging = random.choice(("none", "none", "outline", "shadow"))
        if arm_px < _LEAST_ARM_PX:  # So small a mark shows only by its black edge.
            colour, edging = random.randint(140, 255), "outline"
        return cls(
            figure=figure if _LEAST_ARM_PX < arm_px < _WIDEST_RING_PX else "arms",
            is_smooth=random.choice((False, False, True)),
            colour=colour,
            arm_px=arm_px,
            stroke_px=random.randint(1, min(4, 1 + arm_px * 2 // 5)),
            is_cross=arm_px >= _LEAST_ARM_PX and random.choice((False, False, True)),
            has_open_centre=arm_px > _LEAST_ARM_PX and random.choice((False, False, True)),
            edging=edging,
            dot_px=dot_px,
            dot_pitch_px=dot_px + random.choice((3, 4, 6, 8, 11, 14, 18, 22)),
            dash_px=random.choice((0, 0, 0, 0, 0, 0, 0, 3, 4, 6)),
            dot_colour=random.choice(
                (colour, colour, colour, max(colour * 2 // 3, 40), max(colour // 2, 40))
            ),
        )

    def _stamp(self, canvas: np.ndarray, cover: Frame, point: Floats, colour: Colour) -> None:
        left, top = np.rint(point - (np.array(cover.shape[::-1]) - 1) / 2).astype(int).tolist()
        if self.edging == "outline":
            paint(canvas, np.asarray(cv2.dilate(np.pad(cover, 1), _OUTLINE)), left - 1, top - 1, 0)
        elif self.edging == "shadow":
            paint(canvas, cover, left + 1, top + 1, _SHADOW_GREY)
        paint(canvas, cover, left, top, colour)

    @property
    def is_hollow(self) -> bool:
        return self.figure not in ("arms", "star")

    def _mark_ink(self) -> np.ndarray:
        side = 2 * self.arm_px + 2 - self.stroke_px % 2
        x, y = np.abs(np.mgrid[:side, :side] - (side - 1) / 2)
        if self.is_hollow:
            radii = {"ring": np.hypot(x, y), "square": np.maximum(x, y), "diamond": x + y}
            inside_px = self.arm_px + 0.5 - radii[self.figure]
            return np.asarray((inside_px >= 0) & (inside_px < self.stroke_px))
        cross = (np.abs(x - y) < (self.stroke_px + 1) / 2) & (x + y <= 1.6 * self.arm_px + 1)
        plus = np.minimum(x, y) < self.stroke_px / 2
        if self.figure == "star":
            return np.asarray(cross | plus)
        is_ink = cross if self.is_cross else plus
        if self.has_open_centre:
            is_ink &= np.maximum(x, y) > max(self.stroke_px / 2, self.arm_px / 5)
        return np.asarray(is_ink)

    def draw_mark(self, canvas: np.ndarray, point: Floats) -> None:
        cover = 255 * self._mark_ink().astype(np.uint8)
        if self.is_smooth and self.arm_px >= _LEAST_ARM_PX:
            cover = np.asarray(cv2.GaussianBlur(np.pad(cover, 1), (3, 3), _SMOOTHING_PX))
        self._stamp(canvas, cover, point, self.colour)

    def draw_dots(self, canvas: np.ndarray, shape: Shape) -> Floats:
        """Dot a line or an outline. Gives the dots' centres."""
        path = shape.outline(1500)
        along_px = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
        margin_px = self.arm_px + 2 if isinstance(shape, Segment) else 0
        starts = np.arange(margin_px, along_px[-1] - margin_px, self.dot_pitch_px + self.dash_px)
        stops = (starts[:, None] + np.arange(max(1, self.dash_px))).ravel()
        dots = np.stack([np.interp(stops, along_px, axis) for axis in path.T], 1)
        cover = np.full((self.dot_px, self.dot_px), 255, np.uint8)
        for dot in dots:
            self._stamp(canvas, cover, dot, self.dot_colour)
        return dots


@cache
def _glyph(font_path: Path, size_px: int, character: str, is_smooth: bool) -> Frame:
    font = _font(font_path, size_px)
    image = Image.new("L", (max(1, round(font.getlength(character))), round(1.3 * size_px)))
    draw = ImageDraw.Draw(image)
    draw.fontmode = "L" if is_smooth else "1"
    draw.text((0, size_px), character, 255, font, anchor="ls")
    return np.asarray(image)


@cache
def _font(path: Path, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size_px, layout_engine=ImageFont.Layout.BASIC)


@dataclass(frozen=True, slots=True)
class TextPen:
    font: Path
    size_px: int
    colour: Colour = 255
    is_smooth: bool = True

    def widths_px(self, text: str) -> list[int]:
        return [_glyph(self.font, self.size_px, each, self.is_smooth).shape[1] for each in text]

    def draw(self, canvas: np.ndarray, text: str, left: int, top: int) -> None:
        glyphs = [_glyph(self.font, self.size_px, each, self.is_smooth) for each in text]
        paint(canvas, np.hstack(glyphs), left, top, self.colour)


def worn(canvas: np.ndarray, zoom: float, jpeg_quality: int | None) -> np.ndarray:
    """A screen after it was resized, and perhaps saved as JPEG."""
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    resized = cv2.resize(canvas, None, fx=zoom, fy=zoom, interpolation=interpolation)
    if jpeg_quality is None:
        return resized
    packed = cv2.imencode(".jpg", resized, (cv2.IMWRITE_JPEG_QUALITY, jpeg_quality))[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
