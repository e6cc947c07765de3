"""The criteria of a good image that follow from its shapes alone."""

import numpy as np

from fetometry.model.geometry import Box, Segment, Shapes, affine
from fetometry.model.vocabulary import Criterion

_MAGNIFIED_SHARE = 0.5
_STEEP_DEG = 45


def geometric_quality(shapes: Shapes, scanned: Box, aspect: float) -> dict[Criterion, bool]:
    """`scanned` is the part of the screen that the scan covers."""
    main = next(iter(shapes.values()))
    extent = np.ptp(main.outline(16), axis=0) / (scanned.width, scanned.height)
    quality = {Criterion.MAGNIFIED: bool(extent.max() > _MAGNIFIED_SHARE)}
    if isinstance(main, Segment):
        angle_deg = main.transformed(affine(1, aspect)).angle_deg
        quality[Criterion.LEVEL] = min(angle_deg, 180 - angle_deg) < _STEEP_DEG
    return quality
