"""Examples for the two sorters: scans with text or calipers drawn on, cut up as in use."""

from pathlib import Path
from random import Random

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, Segment, moved, resizing
from fetometry.screens.edges import SharpEdges
from fetometry.screens.spots import SpotKind, patches_at, thin_places
from fetometry.screens.text_lines import STRIP_STRIDE, line_boxes, strip_of
from fetometry.screens.training.pens import CaliperPen, Colour, TextPen, paint, worn
from fetometry.screens.training.phrases import phrase

IS_TEXT, IS_VALUE, IS_AGE, IS_DEPTH, IS_FETUS = 1, 2, 4, 8, 16
"""The bits of a column's label, in the order of the line sorter's answers."""
TELLING_CHARACTERS = ("", "0123456789", ".,", "m", "c", "g", "wW", "dD", "/", ":", "M", "I", "H")
"""Naming these while it trains helps the line sorter to find the patterns that they make."""
_OPENING = {"[": IS_VALUE, "{": IS_AGE, "<": IS_DEPTH, "«": IS_FETUS}
_CLOSING = "]}>»"
_CHARACTER_KINDS = {each: kind for kind, some in enumerate(TELLING_CHARACTERS) for each in some}
_PAGE_ROWS, _PAGE_COLUMNS = 720, 1200
_SQUARE_PX = 80
_DOT_REACH_PX, _MARK_REACH_PX = 2.5, 6.0
_UNCLEAR_PX = 4
"""A place just out of a dot's or mark's reach is neither it nor nothing, and is left out."""
_LEAST_CHANGE_LEVELS = 14
_PLAIN_PLACES = 400
_MEETINGS = (
    *("end", "end", "end", "end", "on outline", "axis", "bare", "short", "crossing"),
    *("solid", "on solid", "solid axis"),
)


def _wear(random: Random, least_zoom: float) -> tuple[float, int | None]:
    zoom = random.choice((1, 1, 1, random.uniform(least_zoom, 1), random.uniform(1, 1.6)))
    return zoom, random.choice((None, None, random.randint(40, 95), random.randint(70, 95)))


def _draw_phrase(page: Frame, labels: Frame, pen: TextPen, marked: str, left: int, top: int) -> int:
    """Draw a line and its labels, and give its right end."""
    text = "".join(each for each in marked if each not in (*_OPENING, *_CLOSING))
    pen.draw(page, text, left, top)
    widths, bits = iter(pen.widths_px(text)), IS_TEXT
    for each in marked:
        if each in _OPENING:
            bits = IS_TEXT | _OPENING[each]
        elif each in _CLOSING:
            bits = IS_TEXT
        else:
            right = left + next(widths)
            labels[top : top + pen.size_px, left:right] = bits, _CHARACTER_KINDS.get(each, 0)
            left = right
    return left


def _with_bare_tissue(
    page: Frame, labels: Frame, scan: Frame, fonts: list[Path], random: Random
) -> tuple[Frame, Frame]:
    """Add sharp speckle and calipers beside a page, since neither is text."""
    tissue = _varied_tissue(_varied_tissue(scan, random), random)[: len(page)]
    for left in range(0, tissue.shape[1] - _SQUARE_PX, 2 * _SQUARE_PX):
        _draw_caliper(tissue[:_SQUARE_PX, left : left + _SQUARE_PX], fonts, random)
    tissue = np.pad(tissue, ((0, len(page) - len(tissue)), (0, 0)))
    return np.hstack([page, tissue]), np.pad(labels, ((0, 0), (0, tissue.shape[1]), (0, 0)))


def _page(scan: Frame, fonts: list[Path], random: Random) -> tuple[Frame, Frame]:
    """Lines of text on black, grey and tissue, and a picture of their labels."""
    page = np.full((_PAGE_ROWS, _PAGE_COLUMNS), random.choice((0, 0, 0, 30, 70, 100)), np.uint8)
    under = Box.of(page) & Box.of(scan)
    under.crop(page)[:] = under.crop(_varied_tissue(scan, random)) * random.choice((0.2, 0.4, 0.7))
    labels = np.zeros((*page.shape, 2), np.uint8)
    top = 4
    while top < _PAGE_ROWS - 40:
        size_px = random.choice((9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 23, 27))
        colour = random.choice((255, 255, 226, 200, 170))
        pen = TextPen(random.choice(fonts), size_px, colour, random.choice((True, True, False)))
        left = random.randint(4, 200)
        while left < _PAGE_COLUMNS - 12 * size_px:
            left = _draw_phrase(page, labels, pen, phrase(random), left, top)
            left += random.randint(50, 130)
        top += round(size_px * random.uniform(1.15, 1.9))
    page, labels = _with_bare_tissue(page, labels, scan, fonts, random)
    is_inverted = random.choices((False, True), (9, 1))[0]
    return (~page if is_inverted else page), labels


def line_examples(scan: Frame, fonts: list[Path], random: Random) -> tuple[Frame, Frame]:
    """A strip of lines, and for each of its answers the label's bits and the kind of character."""
    page, labels = _page(scan, fonts, random)
    zoom, quality = _wear(random, least_zoom=0.65)
    page = worn(page, zoom, quality)
    labels = np.asarray(cv2.resize(labels, page.shape[::-1], interpolation=cv2.INTER_NEAREST))
    # A page has far more text than a screen. Halves, padded, are not taken for grainy.
    halves = np.array_split(page, 2)
    boxes = [
        box.within(Box(0, top, 0, 0))
        for half, top in zip(halves, (0, len(halves[0])), strict=True)
        for box in line_boxes(SharpEdges.of(np.pad(half, ((0, 0), (0, page.shape[1])))))
    ]
    boxes = [box & Box.of(page) for box in boxes if box.left < page.shape[1] - box.height]
    strip, places = strip_of(page, boxes)
    answers = np.zeros((strip.shape[1] // STRIP_STRIDE, 2), np.uint8)
    for box, place in zip(boxes, places, strict=True):
        first, last = place.start // STRIP_STRIDE, place.stop // STRIP_STRIDE
        columns = box.left + (np.arange(last - first) + 0.25) * box.width / (last - first)
        answers[first:last] = labels[(box.top + box.bottom) // 2, columns.astype(int)]
    return strip, answers


def _draw_solid(canvas: Frame, line: Segment, colour: Colour, random: Random) -> None:
    first, last = np.rint(line.ends).astype(int).tolist()
    style = random.choice((cv2.LINE_8, cv2.LINE_AA))
    cv2.line(canvas, first, last, colour, random.choice((1, 1, 1, 2, 2, 3)), style)


def _draw_clutter(square: Frame, fonts: list[Path], random: Random) -> None:
    """Letters, lines, arrows and a fan's edge, which are not calipers."""
    colour = random.randint(130, 255)
    kind = random.choice(("text", "text", "text", "lines", "arrow", "edge", "none", "none"))
    if kind == "text":
        pen = TextPen(random.choice(fonts), random.choice((6, 7, 8, 10, 12, 14, 18)), colour)
        for top in range(0, _SQUARE_PX, round(random.uniform(1.1, 2.5) * pen.size_px)):
            letters = phrase(random).translate(str.maketrans("+xX", "tkK"))
            pen.draw(square, letters, random.randint(-20, 20), top)
    elif kind == "lines":
        corner = [random.uniform(20, 60) for _ in "xy"]
        for angle_deg in random.choices(
            (0, 90, random.uniform(0, 180), random.uniform(0, 180)), k=2
        ):
            ray = Segment.around(corner[0], corner[1], _SQUARE_PX, angle_deg)
            _draw_solid(square, Segment(*ray.centre, ray.x2, ray.y2), colour, random)
    elif kind == "arrow":
        corners = [(random.randint(32, 48), random.randint(32, 48)) for _ in range(3)]
        cv2.fillConvexPoly(square, np.array(corners), colour)
        paint(square, np.full((2, random.randint(6, 12)), 255, np.uint8), 10, 12, colour)
    elif kind == "edge":
        corners = [(0, 0), (random.randint(20, 160), 0), (0, random.randint(20, 160))]
        cv2.fillConvexPoly(square, np.array(corners), 0)


def _draw_caliper(
    square: Frame, fonts: list[Path], random: Random
) -> list[tuple[float, float, SpotKind]]:
    """Draw a mark, dots or both, as they meet in calipers. Gives what can be seen of them."""
    pen, before = CaliperPen.at_random(random), square.copy()
    cx, cy = (_SQUARE_PX / 2 + random.random() for _ in "xy")
    path = Segment.around(cx, cy, 0.45 * _SQUARE_PX, random.uniform(0, 360))
    across = Segment.around(cx, cy, path.radius, path.angle_deg + random.uniform(70, 110))
    onward = Segment(cx, cy, path.x2, path.y2)
    kind = random.choice(_MEETINGS)
    dotted = {"end": [onward], "on outline": [path], "axis": [onward, across]}
    dotted["crossing"] = [path, across]
    drawn = [
        (x, y, SpotKind.DOT)
        for line in dotted.get(kind, [])
        for x, y in pen.draw_dots(square, line)
    ]
    solid = {"solid": [onward], "on solid": [path], "solid axis": [onward, across]}
    for line in solid.get(kind, []):
        _draw_solid(square, line, pen.colour, random)
    mark_kind = SpotKind.CROSS if pen.is_cross and pen.figure == "arms" else SpotKind.PLUS
    if pen.is_hollow:
        mark_kind = SpotKind.RING
    if kind == "short":
        other = Segment.around(cx, cy, random.uniform(9, 22), random.gauss(90, 25)).ends[0]
        pen.draw_mark(square, other)
        drawn.append((other[0], other[1], mark_kind))
    if kind != "crossing":
        if random.choice((False, True)):
            left = round(cx) - 4 + random.choice((-1, 1)) * (pen.arm_px + 5)
            top = round(cy) - random.randint(-4, 18)
            numeral = TextPen(
                random.choice(fonts), random.randint(11, 17), random.randint(180, 255)
            )
            numeral.draw(square, random.choice("1234"), left, top)
        pen.draw_mark(square, np.array([cx, cy]))
        drawn.append((cx, cy, mark_kind))

    def is_visible(x: float, y: float, kind: SpotKind) -> bool:
        box = Box.around(np.array([(x, y)]), 1 if kind == SpotKind.DOT else pen.arm_px)
        return cv2.norm(box.crop(before), box.crop(square), cv2.NORM_INF) >= _LEAST_CHANGE_LEVELS

    return [spot for spot in drawn if is_visible(*spot)]


def _varied_tissue(scan: Frame, random: Random) -> Frame:
    """Other scanners' speckle is brighter, or finer and so more like a mark."""
    # The dimmest stands for a screen's colour alone, in which tissue hardly shows.
    tissue = cv2.convertScaleAbs(scan, alpha=random.choice((0.05, 1, 1, 1, 1, 1.4, 1.4, 2, 2)))
    if random.choice((False, True)):
        zoom = random.uniform(0.35, 0.7)
        small = cv2.resize(tissue, None, fx=zoom, fy=zoom)
        tissue = np.tile(small, (3, 3))[: scan.shape[0], : scan.shape[1]].copy()
    return np.asarray(tissue)


def spot_examples(
    scan: Frame, fonts: list[Path], random: Random
) -> tuple[Frame, np.ndarray, Floats]:
    """Patches, the kind of spot in each, and that spot's offset from the patch's centre."""
    canvas, spots = _varied_tissue(scan, random), []
    for top in range(0, scan.shape[0] - _SQUARE_PX, _SQUARE_PX):
        for left in range(0, scan.shape[1] - _SQUARE_PX, _SQUARE_PX):
            square = canvas[top : top + _SQUARE_PX, left : left + _SQUARE_PX]
            if random.choices((True, False), (2, 1))[0]:
                drawn = _draw_caliper(square, fonts, random)
                spots += [(left + x, top + y, kind) for x, y, kind in drawn]
            else:
                _draw_clutter(square, fonts, random)
    zoom, quality = _wear(random, least_zoom=0.55)
    canvas = worn(canvas, zoom, quality)
    table = np.array([*spots, (-100, -100, SpotKind.DOT)])
    points, kinds = moved(table[:, :2], resizing(zoom, zoom)), table[:, 2].astype(int)

    is_mark = kinds != SpotKind.DOT
    jitter = np.random.default_rng(random.getrandbits(32))
    near_marks = [points[is_mark] + jitter.normal(0, sd, (is_mark.sum(), 2)) for sd in (0.7, 2.5)]
    anywhere = jitter.uniform(0, canvas.shape[::-1], (_PLAIN_PLACES // 4, 2))
    # Numbers, dots and strokes crowd around a mark, and are its likeliest rivals.
    near_marks += [points[is_mark] + jitter.normal(0, 11, (is_mark.sum(), 2)) for _ in range(3)]
    places = np.concatenate([thin_places(canvas), *near_marks, anywhere])
    patches, centres = patches_at(canvas, np.rint(places).astype(int))

    offsets = points[None] - centres[:, None]
    beyond_px = np.hypot(*offsets.T).T - np.where(is_mark, _MARK_REACH_PX, _DOT_REACH_PX)
    nearest = beyond_px.argmin(1)
    everyone = np.arange(len(centres))
    is_on = beyond_px[everyone, nearest] <= 0
    is_plain = beyond_px[everyone, nearest] > _UNCLEAR_PX
    is_plain &= jitter.random(len(centres)) < 2 * _PLAIN_PLACES / max(1, is_plain.sum())
    is_kept = is_on | is_plain
    labels = np.where(is_on, kinds[nearest], SpotKind.NOTHING)
    return patches[is_kept], labels[is_kept], offsets[everyone, nearest][is_kept]
