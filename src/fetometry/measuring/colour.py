"""Colour Doppler hides what lies under it. A tint, or a coloured caliper, does not."""

import cv2
import numpy as np

from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Segment, Shape, Shapes
from fetometry.model.vocabulary import Reason
from fetometry.scans.scan import Picture

_SAMPLES_ACROSS = 200
_LEAST_CHROMA = 22
"""How far off the scan's own tint a colour is, in levels of Cr and Cb."""
_BLACK_LUMA = 12
_MOST_COVERED_SHARE = 0.03
_BEYOND_ENDS = 1.25
"""Colour just past a bone's end may be hiding the rest of it."""
_MOST_TINT_STRENGTH = 1.6
"""A tint fades towards white, so tissue may have from none to this many times the usual tint."""
_NEUTRAL_CHROMA = 128
_TINY = 1e-9
"""Keeps a grey scan, which has no tint, from dividing by zero."""
_OUTLINE_POINTS = 100
_SMALLEST_PATCH = np.ones((3, 3), np.uint8)
_MAY_HOLD_COLOUR = ("heart",)


def _colour_mask(rgb: np.ndarray, step_px: int) -> np.ndarray | None:
    """Where there are patches of colour, on a coarse grid. None on a grey screen."""
    coarse = np.ascontiguousarray(rgb[::step_px, ::step_px])
    sample = cv2.cvtColor(coarse, cv2.COLOR_RGB2YCrCb)
    luma = sample[..., 0].astype(np.float32)
    chroma = sample[..., 1:].astype(np.float32) - _NEUTRAL_CHROMA
    is_lit = luma > _BLACK_LUMA
    if np.abs(chroma).max() < _LEAST_CHROMA or not is_lit.any():
        return None

    # A tint adds chroma in step with the brightness. Colour is the chroma that it cannot explain.
    tint = np.median(chroma[is_lit] / luma[is_lit, None], axis=0)
    tint_amounts = chroma @ tint / (tint @ tint + _TINY)
    tint_amounts = np.clip(tint_amounts, 0, _MOST_TINT_STRENGTH * luma)
    unexplained = chroma - tint_amounts[..., None] * tint
    is_coloured = np.linalg.norm(unexplained, axis=2) > _LEAST_CHROMA
    patches = cv2.morphologyEx(is_coloured.view(np.uint8), cv2.MORPH_OPEN, _SMALLEST_PATCH)
    return np.asarray(patches)


def _is_covered(shape: Shape, colour_mask: np.ndarray, step_px: int) -> bool:
    if isinstance(shape, Segment):
        shape = Segment.around(*shape.centre, _BEYOND_ENDS * shape.radius, shape.angle_deg)
    points = shape.outline(_OUTLINE_POINTS) / step_px
    on_screen = points[Box.of(colour_mask).holds(points)]
    x, y = np.rint(on_screen).astype(int).T
    return bool(colour_mask[y, x].sum() >= _MOST_COVERED_SHARE * len(points))


def shapes_without_colour(shapes: Shapes, picture: Picture) -> Shapes:
    """The shapes that colour does not cover. A heart may be measured with colour in it."""
    step_px = max(1, round(max(picture.grey.shape) / _SAMPLES_ACROSS))
    colour_mask = _colour_mask(picture.rgb(), step_px) if picture.rgb else None
    if colour_mask is None:
        return shapes
    kept = {
        name: shape
        for name, shape in shapes.items()
        if name in _MAY_HOLD_COLOUR or not _is_covered(shape, colour_mask, step_px)
    }
    if not kept:
        raise NoMeasurement(
            Reason.UNDER_COLOUR, scan_notices.UNDER_COLOUR(structure=next(iter(shapes)))
        )
    return kept
