"""Finding scans that are copies of each other, even after they were resized or compressed."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Frame, Shape, affine, chained

_SIDE_PX, _RADIUS_PX = 48, 22
_COARSE_SIGMA_PX = 1.5
"""What is coarser than this is alike in all scans of one view."""
_MOST_LEVELS = 4
"""Bone is bright in every scan, and must not outweigh the speckle."""
_LEAST_LIKENESS = 0.8
"""Copies come to over 0.9, and different scans stay under 0.6."""


def texture_at(frame: Frame, shape: Shape) -> Floats:
    """The fine detail around a label, as a unit vector."""
    cx, cy = shape.centre
    zoom = _RADIUS_PX / shape.radius
    to_view = chained(affine(1, 1, -cx, -cy), affine(zoom, zoom, _SIDE_PX / 2, _SIDE_PX / 2))
    view = Pyramid(frame).view(to_view, (_SIDE_PX, _SIDE_PX)).astype(np.float32)
    detail = (view - cv2.GaussianBlur(view, (0, 0), _COARSE_SIGMA_PX)).ravel()
    detail = detail.clip(-_MOST_LEVELS, _MOST_LEVELS)
    return np.asarray(detail / max(float(np.linalg.norm(detail)), 1), np.float32)


def copies_among(textures: Sequence[Floats]) -> Iterator[tuple[int, int]]:
    """The place of each copy in the list, and that of the first scan that it is a copy of."""
    if not textures:
        return
    stacked = np.stack(textures)
    is_copy_of = np.tril(stacked @ stacked.T >= _LEAST_LIKENESS, -1)
    for copy in np.flatnonzero(is_copy_of.any(axis=1)).tolist():
        yield copy, int(is_copy_of[copy].argmax())
