"""Finding the straight seam at which two scans touch, or at which one is cut off."""

import cv2
import numpy as np

from fetometry.model.geometry import Floats, Frame

_SEAM_RATIO = 2.4
_REACH_PX, _BLOCK_PX = 4, 16
_BLOCK_SHARE, _LEAST_CHANGE_LEVELS = 0.8, 0.7
_SPANS_PX = (1, 4)
"""One pixel finds a crisp seam even in coarse speckle, and a longer span one that was blurred."""
_SAMPLED_ROWS, _PEAKS_TRIED = 96, 4
_PEAK_SHARE = 0.8
_HALF_STRIP_PX = 8
_LIT_LEVELS = 8
_LEAST_LIT_ROWS, _LEAST_LIT_SHARE = 12, 0.06
_PARTS, _PART_RATIO = 3, 0.6 * _SEAM_RATIO
_BLOCK_BEFORE = (np.arange(2 * _BLOCK_PX + 1) < _BLOCK_PX - _REACH_PX).astype(np.uint8)[None]
_BLOCK_AFTER = _BLOCK_BEFORE[:, ::-1].copy()
_NEIGHBOURS = {
    span_px: (np.abs(np.arange(-_REACH_PX, _REACH_PX + 1)) >= span_px).astype(np.uint8)[None]
    for span_px in _SPANS_PX
}
"""The columns near one, without those that its own jump reaches."""


def _jump_ratios(rows: Frame, span_px: int) -> Floats:
    """For each column, how much more the image changes just before it than a little way off.

    Tissue changes evenly, and a thin line changes twice. Between two scans, or at a scan's
    straight edge, there is one jump.
    """
    differences = cv2.absdiff(rows[:, span_px:], rows[:, :-span_px])
    changes = cv2.reduce(differences, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    usual = cv2.dilate(changes, _NEIGHBOURS[span_px])
    ratios, first = np.zeros(rows.shape[1], np.float32), (span_px + 1) // 2
    jumps = ratios[None, first : first + changes.size]
    np.divide(changes, usual + _LEAST_CHANGE_LEVELS, jumps)
    if jumps.max() < _PART_RATIO:
        return ratios
    # Strong compression leaves a jump at the edge of every block, whatever its size has become.
    at_blocks = np.minimum(cv2.dilate(changes, _BLOCK_BEFORE), cv2.dilate(changes, _BLOCK_AFTER))
    np.divide(changes, np.maximum(usual, _BLOCK_SHARE * at_blocks) + _LEAST_CHANGE_LEVELS, jumps)
    return ratios


def _runs_all_the_way(frame: Frame, column: int, span_px: int) -> bool:
    """Tissue runs on past an inset or a blacked-out box, though the box's side is a jump too."""
    strip, middle = frame[:, column - _HALF_STRIP_PX : column + _HALF_STRIP_PX], _HALF_STRIP_PX
    are_both_lit = np.minimum(strip[:, middle - 2], strip[:, middle + 1]) > _LIT_LEVELS
    if are_both_lit.sum() < max(_LEAST_LIT_ROWS, _LEAST_LIT_SHARE * len(frame)):
        return True
    parts = np.array_split(strip[are_both_lit], _PARTS)
    jumps = (_jump_ratios(part, span_px)[middle - 1 : middle + 2].max() for part in parts)
    return all(jump > _PART_RATIO for jump in jumps)


def seam_between(frame: Frame, first: int, last: int) -> int | None:
    """The first column of a second scan, or of whatever cuts this one off, within a range."""
    first, last = max(first, _HALF_STRIP_PX), min(last, frame.shape[1] - _HALF_STRIP_PX)
    if first >= last:
        return None
    left, step = max(0, first - _BLOCK_PX), max(1, len(frame) // _SAMPLED_ROWS)
    rows = np.ascontiguousarray(frame[::step, left : last + _BLOCK_PX])
    for span_px in _SPANS_PX:
        ratios = _jump_ratios(rows, span_px)[first - left : last - left]
        for _ in range(_PEAKS_TRIED):
            peak = int(ratios.argmax())
            if ratios[peak] < _SEAM_RATIO:
                break
            start = max(0, peak - span_px)
            near = ratios[start : peak + span_px + 1]
            middle = float(np.flatnonzero(near > _PEAK_SHARE * ratios[peak]).mean())
            column = first + start + int(middle + 0.5)
            if _runs_all_the_way(frame, column, span_px):
                return column
            near[:] = 0
    return None
