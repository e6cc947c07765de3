"""The maps that the outliner should give for a view."""

import numpy as np

from fetometry.engines.net import layout
from fetometry.engines.net.layout import CELL_X, CELL_Y, MAPS
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Ellipse, Floats, Landmarks, Shapes

_LOOK_ALIKES = {"abdomen": "thorax", "thorax": "abdomen"}
_ABSENT_WEIGHT = 0.15


def _peaks(points: Floats, sigma_px: float) -> Floats:
    squared = np.min([(CELL_X - x) ** 2 + (CELL_Y - y) ** 2 for x, y in points.tolist()], 0)
    return np.asarray(np.exp(-squared / (2 * sigma_px**2)))


def _mask(inside_px: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(inside_px / (2 * layout.EDGE_SOFTNESS_PX)))


def target_maps(
    plane: Plane | None, shapes: Shapes, landmarks: Landmarks, label_weight: float
) -> tuple[Floats, Floats]:
    """Target maps, and the weight of each. A map that nothing is known about weighs nothing."""
    maps = np.zeros((len(MAPS), CELL_Y.size, CELL_X.size), np.float32)
    weights = np.full(len(MAPS), _ABSENT_WEIGHT, np.float32)

    def set_target(name: str, target: Floats | float, weight: float) -> None:
        maps[MAPS.index(name)], weights[MAPS.index(name)] = target, weight

    for structure in STRUCTURES.get(plane or Plane.OTHER, ()):
        for name in MAPS:
            if structure in name or name == _LOOK_ALIKES.get(structure):
                set_target(name, 0, 0)
        if (shape := shapes.get(structure)) is None:
            continue
        inside_px = -shape.signed_distance(CELL_X, CELL_Y)
        if isinstance(shape, Ellipse):
            mask = _mask(inside_px)
            set_target(structure, mask, label_weight)
            # The two trunk views look alike. Each map outlines both, so --plane can overrule.
            if structure in _LOOK_ALIKES:
                set_target(_LOOK_ALIKES[structure], mask, 0.1 * label_weight)
        else:
            set_target(structure, _mask(1.5 * (inside_px + layout.SHAFT_RADIUS_PX)), label_weight)
            set_target(
                f"{structure}-ends", _peaks(shape.ends, layout.END_SIGMA_PX), 8 * label_weight
            )
    for name in (name for name, its_plane in layout.LANDMARKS.items() if its_plane == plane):
        set_target(name, 0, 0)
    for name, at in landmarks.items():
        set_target(name, _peaks(np.array([at]), layout.LANDMARK_SIGMA_PX) if at else 0, 3)
    return maps, weights
