"""What the network sees and says. Training and inference both follow this file."""

import numpy as np

from fetometry.geometry import Ellipse, Floats, Shape, affine, chained
from fetometry.vocabulary import Plane, Subplane

VIEW_SIZE = (256, 192)
VIEW_CENTRE = ((VIEW_SIZE[0] - 1) / 2, (VIEW_SIZE[1] - 1) / 2)
STRIDE = 4
EDGE_SOFTNESS_PX = 2.0
"""A mask's logit grows by one over this distance, so its zero crossing is sub-pixel."""
SHAFT_RADIUS_PX = 5.0
END_SIGMA_PX = 4.5

MAPS = ("head", "abdomen", "thorax", "heart", "femur", "femur-ends")
CLASSES: tuple[Plane | None, ...] = (*Plane, None)
"""None stands for an image that is not an ultrasound scan."""
SUBPLANES = tuple(Subplane)

CELL_X = (np.arange(VIEW_SIZE[0] // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2)[None]
CELL_Y = (np.arange(VIEW_SIZE[1] // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2)[:, None]
MIRROR = affine(-1, 1, VIEW_SIZE[0] - 1)

_ZOOM_FILL = 0.82
_HEART_FILL = 0.5
"""A heart alone is shown about as large as it is within a zoomed chest."""


def _centred(cx: float, cy: float, zoom: float) -> Floats:
    return chained(affine(1, 1, -cx, -cy), affine(zoom, zoom, *VIEW_CENTRE))


def whole_view(rows: int, columns: int) -> Floats:
    """The map that fits a whole frame into the view."""
    zoom = min(VIEW_SIZE[0] / columns, VIEW_SIZE[1] / rows)
    return _centred((columns - 1) / 2, (rows - 1) / 2, zoom)


def zoomed_view(shape: Shape, structure: str = "") -> Floats:
    """The map that shows a shape at the size at which the network measures best."""
    if isinstance(shape, Ellipse):
        extent = 2 * np.sqrt(np.diag(shape.spread))
        fill = _HEART_FILL if structure == "heart" else _ZOOM_FILL
        return _centred(*shape.centre, fill * float(min(np.divide(VIEW_SIZE, extent))))
    return _centred(*shape.centre, _ZOOM_FILL * VIEW_SIZE[1] / shape.length)
