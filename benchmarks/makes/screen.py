"""One whole screen."""

from dataclasses import dataclass, field
from functools import cache
from itertools import cycle

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.makes.calipers import distances_along, draw_caliper, path_of
from benchmarks.makes.findings import findings_on
from benchmarks.makes.manner import COLOURS
from fetometry.model.geometry import affine, transformed

_MM_PER_INCH, _G_PER_OZ = 25.4, 28.35
_USUAL_SPELLINGS = {"distance": "Dist", "ventricle": "Vp", "SD": "S/D"}
_font = cache(ImageFont.truetype)


@dataclass
class MadeScreen:
    rgb: np.ndarray = None
    mm_per_pixel: float = 0
    banner_age_days: int | None = None
    printed: list = field(default_factory=list)
    """The quantity and the value of each, as it was rounded."""
    calipers: list = field(default_factory=list)
    """The shape of each, and its true length in pixels."""


def _age_fields(weeks, random):
    w, d = divmod(round(7 * weeks), 7)
    return {"w": w, "d": d, "centile": random.uniform(2, 98)}


def _shown_mm(template, mm):
    if "inch" in template:
        return round(mm / _MM_PER_INCH, 2) * _MM_PER_INCH
    return round(mm, 2 if "{mm:.2f}" in template else 1)


def _results(made, findings, manner, random):
    """The text of each result, and its caliper if it has one."""
    results = []
    marks, spellings = cycle(manner.calipers.marks), _USUAL_SPELLINGS | manner.names
    for number, (length, mark) in enumerate(zip(findings.lengths, marks, strict=False), 1):
        mm = _shown_mm(manner.length, length.mm)
        fields = {
            "name": spellings.get(length.quantity or "distance", length.quantity),
            "mm": mm,
            "cm": mm / 10,
            "inch": mm / _MM_PER_INCH,
            "number": number,
            "mark": mark,
        }
        template = manner.length + (manner.age if length.weeks else "")
        results.append(
            (template.format(**fields, **_age_fields(length.weeks or 0, random)), length.shape)
        )
        made.printed.append((length.quantity, mm))
    if grams := findings.weight_g:
        lb, oz = divmod(round(grams / _G_PER_OZ), 16)
        results.append(
            (manner.weight.format(g=grams, lb=lb, oz=oz, spread=round(0.15 * grams)), None)
        )
        made.printed.append(("EFW", grams))
    vessel = manner.vessels[findings.vessel]
    if findings.doppler and manner.doppler_heading:
        results.append((manner.doppler_heading.format(vessel=vessel), None))
    for name, value, unit in findings.doppler:
        shown = f"{value:.0f}" if unit == "bpm" else f"{value:.2f}"
        spelled = spellings.get(name, name)
        results.append(
            (manner.doppler.format(vessel=vessel, name=spelled, value=shown, unit=unit), None)
        )
        made.printed.append((findings.doppler_quantity(name), float(shown)))
    return results


class _Page:
    def __init__(self, rgb, manner, font_path):
        self.image, self.manner = Image.fromarray(rgb), manner
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.draw.fontmode = "1" if manner.is_bitmap else "L"
        self.font = _font(font_path, manner.text_px)
        self.row_px = round(manner.row_em * manner.text_px)

    def write(self, x, y, text, colour=COLOURS["grey"]):
        self.draw.text((round(x), round(y)), text, colour, self.font)

    def _cells(self, row):
        """Where each column of a row starts, and where the row ends."""
        cells, end = [], -self.manner.text_px
        for stop_em, text in zip((0, *self.manner.columns_em), row.split("\t"), strict=False):
            if self.manner.has_comma:
                text = "".join(
                    "," if a == "." and b.isdigit() else a
                    for a, b in zip(text, text[1:] + " ", strict=True)
                )
            start = max(stop_em * self.manner.text_px, end + self.manner.text_px)
            cells.append((start, text))
            end = start + self.font.getlength(text)
        return cells, end

    def size_of(self, text):
        rows = text.split("\n")
        return max(self._cells(row)[1] for row in rows), self.row_px * len(rows)

    def block(self, left, top, text):
        width, height = self.size_of(text)
        if self.manner.box:
            colour, opacity = self.manner.box
            corners = (left - 6, top - 3, left + width + 6, top + height + 3)
            self.draw.rectangle(corners, (*colour, round(255 * opacity)))
        for number, row in enumerate(text.split("\n")):
            cells, end = self._cells(row)
            indent = width - end if self.manner.is_right_aligned else 0
            for start, words in cells:
                self.write(
                    left + indent + start, top + number * self.row_px, words, self.manner.colour
                )

    def in_corner(self, texts, place):
        columns, rows = self.image.size
        width, height = self.size_of("\n".join(texts))
        left = columns - width - 14 if "right" in place else 14
        top = rows - height - 10 if "bottom" in place else 0.13 * rows
        self.block(left, top, "\n".join(texts))

    def in_rows(self, texts):
        lines = [""]
        for text in texts:
            if self.size_of(lines[-1] + text)[0] > self.image.width - 30:
                lines.append("")
            lines[-1] += text + " " * 8
        self.in_corner(lines, "bottom left")

    def beside(self, results):
        for text, shape in results:
            if shape:
                x, y = max(shape.outline(16).tolist(), key=lambda point: point[1])
                is_second = shape is not results[0][1]
                left = min(x - 40, self.image.width - self.size_of(text)[0] - 10)
                self.block(left, y + (70 if is_second else 22), text)
        if others := [text for text, shape in results if not shape]:
            self.in_corner(others, "bottom left")

    def surroundings(self, fields):
        columns, rows = self.image.size
        self.write(16, 4, "OKAFOR, Grace   ID 20931177")
        self.write(0.7 * columns, 4, "15/06/2026  10:42:07")
        for number, template in enumerate(self.manner.banner):
            self.write(16 + number * 0.36 * columns, 6 + self.row_px, template.format(**fields))
        is_left = "left" not in self.manner.place and self.manner.scan[0] > 0.07
        is_low = self.manner.place == "top right" and not is_left
        for number, template in enumerate(self.manner.settings):
            text = template.format(**fields)
            left = 8 if is_left else columns - 8 - self.font.getlength(text)
            self.write(left, (0.75 if is_low else 0.13) * rows + number * self.row_px, text)


def _with_scan(scan, manner):
    """The screen with a scan on it, and the map from the scan to the screen."""
    left, top, right, bottom = np.rint(np.multiply(manner.scan, manner.size * 2)).astype(int)
    zoom = min((right - left) / scan.shape[1], (bottom - top) / len(scan))
    fitted = cv2.resize(scan, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    fitted = fitted[: bottom - top, : right - left]
    rgb = np.full((*manner.size[::-1], 3), manner.ground, np.uint8)
    rgb[top : top + len(fitted), left : left + fitted.shape[1]] = fitted[..., None]
    return rgb, affine(zoom, zoom, left, top)


def _lay(rgb, cover, colour):
    y, x = cover.nonzero()
    rgb[y, x] = rgb[y, x] + (np.array(colour) - rgb[y, x]) * (cover[y, x, None] / 255)


def made_screen(scan, shapes, manner, font_path, random, has_results=True):
    rgb, to_screen = _with_scan(scan, manner)
    centre = to_screen @ (scan.shape[1] / 2, len(scan) / 2, 1)
    findings = findings_on(transformed(shapes, to_screen), centre, random)
    made, pen = MadeScreen(mm_per_pixel=findings.mm_per_pixel), manner.calipers
    lengths = findings.lengths if has_results else []
    cover, numerals = np.zeros(rgb.shape[:2], np.uint8), []
    for number, (length, mark) in enumerate(zip(lengths, cycle(pen.marks), strict=False), 1):
        if length.shape:
            path = path_of(length.shape, pen, random)
            ends = draw_caliper(cover, length.shape, path, mark, pen)
            numerals += [(end, str(number)) for end in ends[: pen.numbered_ends]]
            made.calipers.append((length.shape, distances_along(path)[-1]))
            length.mm = made.calipers[-1][1] * findings.mm_per_pixel
    if pen.has_shadow:
        _lay(rgb, np.roll(cover, (1, 1), (0, 1)), (0, 0, 0))
    _lay(rgb, cover, pen.colour)

    page = _Page(rgb, manner, font_path)
    for (x, y), numeral in numerals:
        page.write(x + pen.arm_px + 2, y + 1, numeral, pen.colour)
    depth = random.uniform(8, 20)
    age = _age_fields(findings.weeks + random.uniform(-1, 1), random)
    page.surroundings({"depth": depth, "depth_mm": 10 * depth, **age})
    if "{w}" in manner.banner[-1]:
        made.banner_age_days = 7 * age["w"] + age["d"]
    if has_results:
        results = _results(made, findings, manner, random)
        if manner.place == "beside":
            page.beside(results)
        elif manner.place == "bottom row":
            page.in_rows([text for text, _ in results])
        else:
            page.in_corner([text for text, _ in results], manner.place)
    made.rgb = np.asarray(page.image)
    return made
