"""What the outliner sees, and what a newly trained one says. A model file states its own."""

import numpy as np

from fetometry.model.anatomy import LINES, STRUCTURES, Plane
from fetometry.model.geometry import Box, Ellipse, Floats, Shape, affine, chained
from fetometry.model.vocabulary import Subplane

VIEW_SIZE = (256, 192)
VIEW_CENTRE = ((VIEW_SIZE[0] - 1) / 2, (VIEW_SIZE[1] - 1) / 2)
STRIDE = 4
EDGE_SOFTNESS_PX = 2.0
"""A mask's logit grows by one over this distance, so its zero crossing is sub-pixel."""
SHAFT_RADIUS_PX = 5.0
END_SIGMA_PX = 4.5
LANDMARK_SIGMA_PX = 7.0

LANDMARKS = {"cavum": Plane.HEAD}
ELLIPSES = tuple(name for names in STRUCTURES.values() for name in names if name not in LINES)
MAPS = (*ELLIPSES, *(name for line in LINES for name in (line, f"{line}-ends")), *LANDMARKS)
CLASSES: tuple[Plane | None, ...] = (*Plane, None)
"""None stands for an image that is not an ultrasound scan."""
SUBPLANES = tuple(Subplane)
JUDGED = {plane: names[-1] for plane, names in STRUCTURES.items()}
"""The structure by which each view is judged."""

CELL_X = (np.arange(VIEW_SIZE[0] // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2)[None]
CELL_Y = (np.arange(VIEW_SIZE[1] // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2)[:, None]
MIRROR = affine(-1, 1, VIEW_SIZE[0] - 1)

_ZOOM_FILL = 0.82
_HEART_FILL = 0.5
"""A heart alone is shown about as large as it is within a zoomed chest."""


def _centred(cx: float, cy: float, zoom: float) -> Floats:
    return chained(affine(1, 1, -cx, -cy), affine(zoom, zoom, *VIEW_CENTRE))


def whole_view(box: Box) -> Floats:
    """The map that fits a part of a frame into the view."""
    zoom = min(VIEW_SIZE[0] / box.width, VIEW_SIZE[1] / box.height)
    return _centred((box.left + box.right - 1) / 2, (box.top + box.bottom - 1) / 2, zoom)


def zoomed_view(shape: Shape, structure: str = "") -> Floats:
    """The map that shows a shape at the size at which the network measures best."""
    if isinstance(shape, Ellipse):
        extent = 2 * np.sqrt(np.diag(shape.moments))
        fill = _HEART_FILL if structure == "heart" else _ZOOM_FILL
        return _centred(*shape.centre, fill * float(min(np.divide(VIEW_SIZE, extent))))
    return _centred(*shape.centre, _ZOOM_FILL * VIEW_SIZE[1] / shape.length)
