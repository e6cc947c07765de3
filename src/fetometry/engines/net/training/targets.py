"""The maps that the outliner should give for a view."""

import numpy as np

from fetometry.engines.net import layout
from fetometry.engines.net.layout import CELL_X, CELL_Y, MAPS
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Ellipse, Floats, Landmarks, Shape, Shapes

_LOOK_ALIKES = {"abdomen": "thorax", "thorax": "abdomen"}
_ABSENT_WEIGHT = 0.15
"""Of the empty map of a structure that the view does not show."""
_LOOK_ALIKE_WEIGHT = 0.1
_ENDS_WEIGHT = 8
_LANDMARK_WEIGHT = 3
_SHAFT_SHARPNESS = 1.5


def _peaks(points: Floats, sigma_px: float) -> Floats:
    squared = np.min([(CELL_X - x) ** 2 + (CELL_Y - y) ** 2 for x, y in points.tolist()], 0)
    return np.asarray(np.exp(-squared / (2 * sigma_px**2)))


def _mask(inside_px: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(inside_px / (2 * layout.EDGE_SOFTNESS_PX)))


class _Targets:
    """Each map starts empty, as that of a structure which is not there."""

    def __init__(self) -> None:
        self.maps = np.zeros((len(MAPS), CELL_Y.size, CELL_X.size), np.float32)
        self.weights = np.full(len(MAPS), _ABSENT_WEIGHT, np.float32)

    def set(self, name: str, target: Floats | float, weight: float) -> None:
        index = MAPS.index(name)
        self.maps[index] = target
        self.weights[index] = weight

    def set_unknown(self, name: str) -> None:
        self.set(name, 0, weight=0)

    def set_shape(self, structure: str, shape: Shape, weight: float) -> None:
        inside_px = -shape.signed_distance(CELL_X, CELL_Y)
        if isinstance(shape, Ellipse):
            mask = _mask(inside_px)
            self.set(structure, mask, weight)
            # The two trunk views look alike. Each map outlines both, so --plane can overrule.
            if structure in _LOOK_ALIKES:
                self.set(_LOOK_ALIKES[structure], mask, _LOOK_ALIKE_WEIGHT * weight)
        else:
            shaft = _mask(_SHAFT_SHARPNESS * (inside_px + layout.SHAFT_RADIUS_PX))
            ends = _peaks(shape.ends, layout.END_SIGMA_PX)
            self.set(structure, shaft, weight)
            self.set(f"{structure}-ends", ends, _ENDS_WEIGHT * weight)


def target_maps(
    plane: Plane | None, shapes: Shapes, landmarks: Landmarks, label_weight: float
) -> tuple[Floats, Floats]:
    """Target maps, and the weight of each. A map that nothing is known about weighs nothing."""
    targets = _Targets()
    for structure in STRUCTURES.get(plane or Plane.OTHER, ()):
        for name in MAPS:
            if structure in name or name == _LOOK_ALIKES.get(structure):
                targets.set_unknown(name)
        if structure in shapes:
            targets.set_shape(structure, shapes[structure], label_weight)
    for name, its_plane in layout.LANDMARKS.items():
        if its_plane == plane:
            targets.set_unknown(name)
    for name, point in landmarks.items():
        peak = _peaks(np.array([point]), layout.LANDMARK_SIGMA_PX) if point else 0
        targets.set(name, peak, _LANDMARK_WEIGHT)
    return targets.maps, targets.weights
