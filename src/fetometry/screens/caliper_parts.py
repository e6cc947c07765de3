"""Gathering the dots and marks on a screen, before anything is made of them."""

from dataclasses import dataclass, field
from functools import reduce
from operator import add

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame
from fetometry.screens.edges import SharpEdges
from fetometry.screens.marks import Marks
from fetometry.screens.spots import SpotKind, Spots, sharpest_places, spots_at, thin_places

SAME_MARK_PX = 6.0
_SAME_DOT_PX = 2.2
_LIKELY, _SURE = 0.5, 0.95
_LONG_WORD_HEIGHTS, _BETWEEN_LINES_PX = 4, 3
_LEAST_GLANCED_DOTS = 2
_SIDE_SHARE = 0.07
"""Rulers and their markers lie within this share of the scan's width from its sides."""
_MOST_DOTS, _MOST_MARKS = 400, 16
_MOST_SMALL_MARKS, _MOST_SMALL_GREY_MARKS = 6, 8
_LEAST_CHROMA_LEVELS, _LEAST_SPECK_LEVELS = 60, 35
_WIDEST_DOT_PX, _WIDEST_MARK_PX = 9, 36
_LEAST_SQUARENESS = 0.75
_SPECK = np.ones((9, 9), np.uint8)


@dataclass(frozen=True, slots=True)
class NoCalipers:
    """The parts of a screen that hold something else."""

    certain: list[Box]
    """Rulers, traces, results, and the text around the scan."""
    likely: list[Box]
    """Text within the scan. A row of dots, or a mark with its number, can pass for that."""
    beside: list[Box] = field(default_factory=list)
    """The scan's sides, where a ruler's tick or a trace can pass for a mark that nothing joins."""

    def bare_marks(self, marks: Marks) -> Marks:
        return marks[~marks.spots.are_rings & ~_is_in_any(self.beside, marks.points)]


def may_have_calipers(edges: SharpEdges, scanned: Box, text: list[Box]) -> bool:
    """A glance at the sharpest few places. Most scans have no calipers, and stop here."""
    inset = round(_SIDE_SHARE * scanned.width)
    within = Box(scanned.left + inset, scanned.top, scanned.right - inset, scanned.bottom)
    places = sharpest_places(edges, within, text)
    if not len(places):
        return False
    spots = spots_at(edges.frame, places)
    has_mark = ((spots.mark_chances > _LIKELY) & ~spots.are_rings).any()
    return bool(has_mark or (spots.dot_chances > _SURE).sum() >= _LEAST_GLANCED_DOTS)


def grey_and_colour(frame: Frame, rgb: np.ndarray | None) -> list[Frame]:
    """The grey frame, and any colour alone: yellow on bone hardly shows in grey."""
    if rgb is None:
        return [frame]
    red, green, blue = cv2.split(np.ascontiguousarray(rgb))
    chroma = np.asarray(cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue)), np.uint8)
    return [frame, chroma] if chroma.max() >= _LEAST_CHROMA_LEVELS else [frame]


def is_near(points: Floats, others: Floats, reach_px: float = SAME_MARK_PX) -> np.ndarray:
    """Which of the points are at one of the others."""
    distances_px = np.linalg.norm(points[:, None] - others.reshape(-1, 2), axis=2)
    return np.asarray((distances_px <= reach_px).any(1))


def _is_in_any(boxes: list[Box], points: Floats, margin_px: int = 0) -> np.ndarray:
    sides = [(box.left, box.top - margin_px, box.right, box.bottom + margin_px) for box in boxes]
    left, top, right, bottom = np.reshape(sides, (-1, 4)).T
    x, y = points.T[..., None] + 0.5
    return np.asarray(((left <= x) & (x < right) & (top <= y) & (y < bottom)).any(1))


def _distinct(points: Floats, merits: Floats, apart_px: float, most: int) -> np.ndarray:
    """The indices of the best points, each once though it was seen from several places."""
    order = np.argsort(-merits, kind="stable")
    places = (points[order, 0] + 1j * points[order, 1]).astype(np.complex64)
    is_repeat = np.tril(np.abs(places[:, None] - places) < apart_px, -1).any(1)
    return np.asarray(order[~is_repeat][:most])


def likely_dots(spots: Spots) -> Floats:
    dots = spots[spots.dot_chances > _LIKELY]
    apart_px = _SAME_DOT_PX if len(dots) <= _MOST_DOTS else 2 * _SAME_DOT_PX
    return dots[_distinct(dots.points, dots.dot_chances, apart_px, _MOST_DOTS)].points


def _coloured_specks(chroma: Frame) -> tuple[Floats, Floats]:
    """The centres of those that are as small as dots, and of those that may be marks.

    Tissue has no colour, so these need no network, and may be of any form.
    """
    is_speck = cv2.morphologyEx(chroma, cv2.MORPH_TOPHAT, _SPECK) >= _LEAST_SPECK_LEVELS
    outlines = cv2.findContours(is_speck.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    # Flow in colour has specks without number.
    boxes = np.reshape(list(map(cv2.boundingRect, outlines[: 2 * _MOST_DOTS])), (-1, 4))
    centres, widths_px = boxes[:, :2] + (boxes[:, 2:] - 1) / 2, boxes[:, 2:].max(1)
    is_dot = widths_px <= _WIDEST_DOT_PX
    return centres[is_dot], centres[~is_dot & (widths_px <= _WIDEST_MARK_PX)]


def coloured_figures(chroma: Frame, no_calipers: NoCalipers) -> Floats:
    """The centres of the patches of colour that are of a mark's size, and as wide as high."""
    is_ink = (chroma >= _LEAST_SPECK_LEVELS).view(np.uint8)
    outlines = cv2.findContours(is_ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = np.reshape(list(map(cv2.boundingRect, outlines)), (-1, 4))
    centres = boxes[:, :2] + (boxes[:, 2:] - 1) / 2
    is_in_scan = ~_is_in_any(no_calipers.certain + no_calipers.beside, centres, _BETWEEN_LINES_PX)
    narrower_px, wider_px = np.sort(boxes[is_in_scan, 2:]).T
    if (wider_px > _WIDEST_MARK_PX).any():  # Flow in colour has patches of every size.
        return np.empty((0, 2))
    is_figure = (narrower_px > _WIDEST_DOT_PX) & (narrower_px >= _LEAST_SQUARENESS * wider_px)
    return np.asarray(centres[is_in_scan][is_figure])


def _true_marks(marks: Marks, no_calipers: NoCalipers) -> Marks:
    # Two lines of text can make a + between them.
    is_text = _is_in_any(no_calipers.certain, marks.points, _BETWEEN_LINES_PX)
    may_be_text = _is_in_any(no_calipers.likely, marks.points, _BETWEEN_LINES_PX)
    are_rings = marks.spots.are_rings
    is_doubtful = (may_be_text & are_rings) | ((may_be_text | are_rings) & ~marks.are_sure)
    marks = marks[~is_text & ~is_doubtful]
    # Bone can make the arms of a doubtful place bolder than those of the true mark beside it.
    merits = marks.support + np.where(marks.are_sure, marks.support.max(initial=0), 0)
    return marks[_distinct(marks.points, merits, SAME_MARK_PX, _MOST_MARKS)]


def _fat_dots(marks: Marks, frame: Frame) -> Floats:
    """Those of a grey frame's marks that are too many and too small, beside its large ones."""
    if len(marks) <= _MOST_SMALL_GREY_MARKS:
        return np.empty((0, 2))
    are_large = marks.have_long_arms(frame)
    small = marks[~are_large & marks.are_probable]
    dots = small[_distinct(small.points, small.support, SAME_MARK_PX, _MOST_DOTS)].points
    has_large_mark = (are_large & marks.are_sure).any()
    return dots if has_large_mark and len(dots) > _MOST_SMALL_GREY_MARKS else np.empty((0, 2))


def dots_and_marks(layers: list[Frame], no_calipers: NoCalipers) -> tuple[Floats, Marks]:
    # A mark with a name or number beside it may be taken for a short word.
    skipped = [box for box in no_calipers.certain if box.width > _LONG_WORD_HEIGHTS * box.height]
    places = [thin_places(layer, skipped) for layer in layers]
    coloured_dots: Floats = np.empty((0, 2))
    if len(layers) > 1:
        coloured_dots, coloured_marks = _coloured_specks(layers[-1])
        places[-1] = np.vstack([places[-1], np.rint(coloured_marks).astype(int)])
    in_layers = list(map(spots_at, layers, places))
    grey_marks, *coloured = map(Marks.among, in_layers, layers)
    marks = reduce(add, coloured, grey_marks)
    # A large round dot is much like a small +, but no screen has many of those.
    if is_near(coloured_dots, marks.points, _SAME_DOT_PX).sum() > _MOST_SMALL_MARKS:
        marks = marks[~is_near(marks.points, coloured_dots, _SAME_DOT_PX)]
    fat_dots = _fat_dots(grey_marks, layers[0])
    marks = _true_marks(marks[~is_near(marks.points, fat_dots, _SAME_DOT_PX)], no_calipers)
    spots = Spots.known(np.vstack([coloured_dots, fat_dots]), SpotKind.DOT) + reduce(add, in_layers)
    words = [box for box in no_calipers.likely if box.height > _WIDEST_DOT_PX]
    is_text = _is_in_any(no_calipers.certain + words, spots.points, _BETWEEN_LINES_PX)
    dots = likely_dots(spots[~is_text])
    return dots[~is_near(dots, marks.points[marks.are_sure])], marks
