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
"""A tint fades towards white, so anything from none of it to this much more is tissue."""
_PATCH = np.ones((3, 3), np.uint8)
_MAY_HOLD_COLOUR = ("heart",)


def _flow(rgb: np.ndarray, step: int) -> np.ndarray | None:
    """Where there are patches of colour, on a coarse grid. None on a grey screen."""
    sample = cv2.cvtColor(np.ascontiguousarray(rgb[::step, ::step]), cv2.COLOR_RGB2YCrCb)
    luma = sample[..., 0].astype(np.float32)
    chroma = sample[..., 1:].astype(np.float32) - 128
    is_lit = luma > _BLACK_LUMA
    if np.abs(chroma).max() < _LEAST_CHROMA or not is_lit.any():
        return None
    tint = np.median(chroma[is_lit] / luma[is_lit, None], 0)
    along = np.clip(chroma @ tint / (tint @ tint + 1e-9), 0, _MOST_TINT_STRENGTH * luma)
    is_off = np.linalg.norm(chroma - along[..., None] * tint, axis=2) > _LEAST_CHROMA
    return np.asarray(cv2.morphologyEx(is_off.view(np.uint8), cv2.MORPH_OPEN, _PATCH))


def _is_covered(shape: Shape, flow: np.ndarray, step: int) -> bool:
    if isinstance(shape, Segment):
        shape = Segment.around(*shape.centre, _BEYOND_ENDS * shape.radius, shape.angle_deg)
    points = shape.outline(100) / step
    x, y = np.rint(points[Box.of(flow).holds(points)]).astype(int).T
    return bool(flow[y, x].sum() >= _MOST_COVERED_SHARE * len(points))


def shapes_without_colour(shapes: Shapes, picture: Picture) -> Shapes:
    """Those that may be measured. A chest under colour still leaves its heart."""
    step = max(1, round(max(picture.grey.shape) / _SAMPLES_ACROSS))
    flow = _flow(picture.rgb(), step) if picture.rgb else None
    if flow is None:
        return shapes
    kept = {
        name: shape
        for name, shape in shapes.items()
        if name in _MAY_HOLD_COLOUR or not _is_covered(shape, flow, step)
    }
    if not kept:
        raise NoMeasurement(
            Reason.UNDER_COLOUR, scan_notices.UNDER_COLOUR(structure=next(iter(shapes)))
        )
    return kept
