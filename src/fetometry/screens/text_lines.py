"""Finding a screen's lines of text, and telling which are worth reading, without reading any.

Reading one line costs more than measuring the scan. So a tiny network sorts the lines by their
look, and only those that may hold a result are ever read.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.model.geometry import Box, Frame
from fetometry.screens.edges import CELL_PX, LEAST_STEP_LEVELS, SharpEdges
from fetometry.screens.networks import LINE_SORTER, run_network

STRIP_ROWS = 14
"""Every line is resized to this height, and the lines are laid end to end in one strip."""
STRIP_STRIDE = 4
"""The network answers once for this many columns of the strip."""
_STRIP_GAP = 4 * STRIP_STRIDE
_LEAST_HEIGHT_PX, _MOST_HEIGHT_PX = 5, 44
_SCREEN_ROWS_PER_GAP_CELL, _LEAST_GAP_CELLS = 120, 5
"""Words are joined over a gap that grows with the screen, as its font does."""
_FAINT_ROW_SHARE = 0.12
_VALLEY_SHARE = 0.3
"""Between two lines of text, a row has under this share of either line's edges."""
_LEAST_EDGE_SHARE = 0.07
_MOST_LINES = 150
_WORD_GAP_HEIGHTS, _CELL_GAP_HEIGHTS, _COLUMN_GAP_HEIGHTS = 1.6, 12, 18
"""The widest gaps between a phrase's words, between a table's cells, and from name to value."""
_MOST_HEIGHT_RATIO, _SAME_ROW_HEIGHTS = 1.7, 0.7
"""Two boxes are on one row if they differ by no more than this in height, and in place."""
_LEAST_STEM_SHARE = 0.3
_MAY_BE_A_WORD, _SURELY_A_WORD = 0.5, 0.97
_NUMBER_HEIGHTS = (1.5, 4.5)
"""The least and greatest width of a number, in heights of its line."""
UNIT_GAP_HEIGHTS, _WIDEST_UNIT_HEIGHTS, _LEAST_UNIT_DROP_PX = 6, 3.5, 2
_BAND_ROWS = 15
_THREE_BANDS = np.ones((3, 1), np.uint8)
"""An edge that runs through three bands of rows is taller than any letter."""
_POSSIBLE, _LIKELY, _LIKELY_IN_BANNER, _BEYOND_DOUBT = 0.04, 0.6, 0.85, 0.995
"""The chance of a value for which a line is read: next to a result, anywhere, in the banner, and
if it looks like a depth too."""
_MAY_BE_A_DEPTH = 0.5
LEAST_READABLE_PX = 6
_BLOCK_GAP_HEIGHTS = 3
BANNER_SHARE = 0.14
_PLAIN_LEVELS, _LEAST_PLAIN_SHARE = 10, 0.6


@dataclass(frozen=True, slots=True)
class TextLine:
    """A box that may hold text, and what it may be. The numbers are chances."""

    box: Box
    text: float
    looks_like_a_value: bool
    """A measured value, such as `6.41 cm` or `0.98`."""
    age: float
    """Weeks and days, such as `32w0d`."""
    depth: float
    """A depth setting, such as `16cm`."""
    fetus: float = 0
    """A word such as `Fetus` or `Twin`."""


def _row_spans(edge_counts: list[int], top: int) -> Iterator[tuple[int, int]]:
    """The first row of each line in a block of text, and the row after its last."""
    interior = edge_counts[_LEAST_HEIGHT_PX:-_LEAST_HEIGHT_PX]
    if interior:
        valley = _LEAST_HEIGHT_PX + interior.index(min(interior))
        above, below = edge_counts[:valley], edge_counts[valley + 1 :]
        if edge_counts[valley] <= _VALLEY_SHARE * min(max(above), max(below)):
            yield from _row_spans(above, top)
            yield from _row_spans(below, top + valley + 1)
            return
    faint = _FAINT_ROW_SHARE * max(edge_counts)
    rows = [row for row, count in enumerate(edge_counts) if count > faint]
    if rows:
        yield top + rows[0], top + rows[-1] + 1


def _lines_in(block: Box, mask: Frame) -> Iterator[Box]:
    row_sums: np.ndarray = cv2.reduce(block.crop(mask), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    edge_counts = row_sums.ravel().tolist()
    for top, bottom in _row_spans(edge_counts, block.top):
        height = bottom - top
        if not _LEAST_HEIGHT_PX <= height <= _MOST_HEIGHT_PX:
            continue
        left, _, width, _ = cv2.boundingRect(mask[top:bottom, block.left : block.right])
        edge_count = sum(edge_counts[top - block.top : bottom - block.top])
        if width >= height and edge_count >= _LEAST_EDGE_SHARE * width * height:
            yield Box(block.left + left + 1, top, block.left + left + width + 1, bottom)


def _without_upright_rules(cells: Frame) -> Frame:
    """The side of a grey bar or of a box would join the lines beside it into one block."""
    band_count = len(cells) // _BAND_ROWS
    if not band_count:
        return cells
    is_full = cells[: band_count * _BAND_ROWS].reshape(band_count, _BAND_ROWS, -1).min(1)
    rules = cv2.erode(is_full, _THREE_BANDS)
    if not cv2.countNonZero(rules):
        return cells
    kept = cells.copy()
    bands = kept[: band_count * _BAND_ROWS].reshape(band_count, _BAND_ROWS, -1)
    bands &= cv2.dilate(rules, _THREE_BANDS, iterations=2)[:, None] == 0
    return kept


def line_boxes(edges: SharpEdges) -> list[Box]:
    """Boxes in which sharp edges crowd along a row, as letters do. Some hold only speckle."""
    gap_cells = max(_LEAST_GAP_CELLS, len(edges.frame) // _SCREEN_ROWS_PER_GAP_CELL) | 1
    cells = _without_upright_rules(edges.cells)
    # This closes the gaps, and takes a cell off each end, so that lone strokes vanish.
    joined = cv2.dilate(cells, np.ones((1, gap_cells), np.uint8))
    words = cv2.erode(joined, np.ones((1, gap_cells + 2), np.uint8))
    outlines = cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes: list[Box] = []
    for left, top, width, height in map(cv2.boundingRect, outlines):
        if height >= _LEAST_HEIGHT_PX:
            block = Box(max(0, left - 1) * CELL_PX, top, (left + width + 1) * CELL_PX, top + height)
            boxes.extend(_lines_in(block, edges.mask))
    return sorted(boxes, key=lambda box: -box.width)[:_MOST_LINES]


def strip_of(frame: Frame, boxes: list[Box]) -> tuple[Frame, list[slice]]:
    """The lines at one height and contrast, end to end, and the columns that each takes."""
    places, start = [], _STRIP_GAP
    for box in boxes:
        width = round(box.width * STRIP_ROWS / (box.height + 2) / STRIP_STRIDE) * STRIP_STRIDE
        places.append(slice(start, start + width))
        start += width + _STRIP_GAP
    strip = np.zeros((STRIP_ROWS, start), np.uint8)
    for box, place in zip(boxes, places, strict=True):
        crop = frame[max(0, box.top - 1) : box.bottom + 1, box.left : box.right]
        line = cv2.resize(crop, (place.stop - place.start, STRIP_ROWS))
        cv2.normalize(line, strip[:, place], 0, 255, cv2.NORM_MINMAX)
    return strip, places


def is_on_plain_ground(box: Box, frame: Frame) -> bool:
    """Whether the rows just above and below are of one grey, as on a banner and not in tissue."""
    rows = [max(0, box.top - 2), min(len(frame) - 1, box.bottom + 1)]
    greys = frame[rows, box.left : box.right].astype(int)
    # A strip of dark tissue is nearly of one grey too, and is lower than nearly any text.
    levels = _PLAIN_LEVELS if box.height >= LEAST_READABLE_PX else _PLAIN_LEVELS / 2
    return bool((np.abs(greys - np.median(greys)) <= levels).mean() >= _LEAST_PLAIN_SHARE)


def are_stacked(box: Box, other: Box) -> bool:
    gap_px = max(box.top - other.bottom, other.top - box.bottom)
    return gap_px <= _BLOCK_GAP_HEIGHTS * box.height and (box & other).width > 0


def _value_boxes(boxes: list[Box], values: list[float], depths: list[float], rows: int) -> set[Box]:
    """A depth and the banner's `MI 0.85` look much like values, and must not be read in vain."""
    likely, possible = set(), []
    for box, value, depth in zip(boxes, values, depths, strict=True):
        if depth >= _MAY_BE_A_DEPTH:
            least_chance = _BEYOND_DOUBT
        elif box.bottom <= BANNER_SHARE * rows:
            least_chance = _LIKELY_IN_BANNER
        else:
            least_chance = _LIKELY
        if value >= least_chance and box.height >= LEAST_READABLE_PX:
            likely.add(box)
        elif value >= _POSSIBLE and box.height >= LEAST_READABLE_PX:
            possible.append(box)
    # Results come in blocks, so a line above or below one needs less.
    for box in (*possible, *reversed(possible)):
        if any(are_stacked(box, other) for other in likely):
            likely.add(box)
    return likely


def sorted_lines(frame: Frame, boxes: list[Box]) -> list[TextLine]:
    """What the line sorter makes of each box."""
    if not boxes:
        return []
    strip, places = strip_of(frame, boxes)
    chances = run_network(LINE_SORTER, strip[None, :, None])[0, :, 0]
    bounds = [end // STRIP_STRIDE for place in places for end in (place.start, place.stop)]
    # The highest chance between each two bounds. Every other stretch is a gap between lines.
    highest = np.maximum.reduceat(chances, bounds, 1)[:, ::2]
    texts, values, ages, depths, fetuses = highest.tolist()
    value_boxes = _value_boxes(boxes, values, depths, len(frame))
    return [
        TextLine(box, text, box in value_boxes, age, depth, fetus)
        for box, text, age, depth, fetus in zip(boxes, texts, ages, depths, fetuses, strict=True)
    ]


def find_text_lines(edges: SharpEdges) -> list[TextLine]:
    """Every box that may be a line of text, from the top down."""
    return sorted_lines(edges.frame, sorted(line_boxes(edges), key=lambda box: (box.top, box.left)))


def lines_on_row(box: Box, lines: list[TextLine]) -> list[TextLine]:
    return [
        other
        for other in lines
        if abs(other.box.top + other.box.bottom - box.top - box.bottom)
        <= _SAME_ROW_HEIGHTS * box.height
        and other.box.height <= _MOST_HEIGHT_RATIO * box.height
    ]


def _on_row(box: Box, lines: list[TextLine]) -> list[Box]:
    return [other.box for other in lines_on_row(box, lines)]


def row_of(line: TextLine, lines: list[TextLine]) -> list[TextLine]:
    """A line and those beside it in the same table, from the left."""
    runs: list[list[TextLine]] = []
    for other in sorted(lines_on_row(line.box, lines), key=lambda other: other.box.left):
        if runs and other.box.left - runs[-1][-1].box.right <= _CELL_GAP_HEIGHTS * line.box.height:
            runs[-1].append(other)
        else:
            runs.append([other])
    return next(run for run in runs if line in run)


def word_after(line: TextLine, lines: list[TextLine]) -> Box | None:
    """The nearest phrase to the right of a line, on its own row."""
    box = line.box
    reach_px = _COLUMN_GAP_HEIGHTS * box.height
    after = [word for word in _on_row(box, lines) if 0 <= word.left - box.right <= reach_px]
    return min(after, key=lambda word: word.left, default=None)


def _is_short_word(line: TextLine, width_heights: tuple[float, float]) -> bool:
    least, most = width_heights
    return line.text >= _SURELY_A_WORD and least <= line.box.width / line.box.height <= most


def _is_unit_after(box: Box, line: TextLine) -> bool:
    """A unit is in small letters, so it starts lower than the digits before it."""
    other = line.box
    is_near = 0 <= other.left - box.right <= UNIT_GAP_HEIGHTS * box.height
    starts_lower = _LEAST_UNIT_DROP_PX <= other.top - box.top <= box.height / 2
    return is_near and starts_lower and other.width <= _WIDEST_UNIT_HEIGHTS * box.height


def numbers_between_columns(lines: list[TextLine]) -> list[TextLine]:
    """Those that may be the number in `FL | 41.6 | mm`. Alone, it looks like a setting."""
    words = [line for line in lines if line.text >= _MAY_BE_A_WORD]
    return [
        line
        for line in words
        if not line.looks_like_a_value
        and _is_short_word(line, _NUMBER_HEIGHTS)
        and any(_is_unit_after(line.box, other) for other in words)
        and words_before(line, words)
    ]


def ink_before(box: Box, frame: Frame) -> Box | None:
    """The nearest strokes to the left of a line. `PI` is too narrow to be found as a line."""
    reach = Box(
        box.left - _COLUMN_GAP_HEIGHTS * box.height, box.top, box.left - box.height // 2, box.bottom
    )
    row = reach & Box.of(frame)
    if row.width <= CELL_PX:
        return None
    edge_counts = SharpEdges.above(row.crop(frame), LEAST_STEP_LEVELS).mask.sum(0)
    (stems,) = np.nonzero(edge_counts >= _LEAST_STEM_SHARE * box.height)
    if not len(stems):
        return None
    last_word = np.split(stems, np.flatnonzero(np.diff(stems) > box.height) + 1)[-1]
    return replace(row, left=row.left + int(last_word[0]), right=row.left + int(last_word[-1]) + 2)


def words_before(line: TextLine, lines: list[TextLine], is_near_only: bool = False) -> list[Box]:
    """The nearest phrase to the left of a line, on its own row, in reading order."""
    box, words = line.box, []
    on_row = [word for word in _on_row(box, lines) if word.right <= box.left]
    reach = _WORD_GAP_HEIGHTS if is_near_only else _COLUMN_GAP_HEIGHTS
    start = box.left
    for word in sorted(on_row, key=lambda word: -word.right):
        if start - word.right > reach * box.height:
            break
        if word.right > start:  # Two blocks that overlap may each hold the same word.
            continue
        words.append(word)
        start, reach = word.left, _WORD_GAP_HEIGHTS
    return words[::-1]
