"""Random maps from a training scan to a view, like those of the engine's own looks."""

import math
from enum import Enum, auto

import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net import layout
from fetometry.engines.net.layout import VIEW_CENTRE, VIEW_SIZE
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.engines.net.training.scenes import either_sign
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box, Floats, Shape, affine, chained

_ROUND_PLANES = (Plane.ABDOMEN, Plane.THORAX, Plane.OTHER)
_LEAST_RADIUS_PX, _SMALL_RADIUS_PX = 14, 44


class Framing(Enum):
    ZOOMED = auto()
    WHOLE = auto()
    DISTANT = auto()
    """The whole scan, small on a large screen."""
    UNZOOMED = auto()
    """Small anatomy, to be set into a scan that fills the view."""


def _jitter(rng: Rng, plane: Plane, zoom: float, shift_px: Floats, strength: float) -> Floats:
    """Turn, mirror, stretch, zoom and shift a view about its centre."""
    spinning_share = 0.25 if plane in _ROUND_PLANES else 0.07
    spins = chance(rng, strength * spinning_share)
    turn = rng.uniform(-math.pi, math.pi) if spins else rng.normal(0, 0.2)
    stretch = math.exp(rng.normal(0, 0.04 + 0.03 * strength))
    mirror = either_sign(rng)
    cos, sin = math.cos(turn), math.sin(turn)
    linear = zoom * np.array([[cos, -sin], [sin, cos]]) @ np.diag([mirror * stretch, 1 / stretch])
    return np.column_stack([linear, VIEW_CENTRE + shift_px - linear @ VIEW_CENTRE])


def zoomed(rng: Rng, plane: Plane, shape: Shape, strength: float) -> Floats:
    """Some are loosely framed, as the first zoom on small anatomy is."""
    looseness = 2.5 if chance(rng, 0.25 * strength) else 1
    zoom = math.exp(rng.normal(-0.01 * looseness**2, 0.06 * looseness))
    shift_px = rng.normal(0, 4 * looseness, 2)
    return chained(layout.zoomed_view(shape), _jitter(rng, plane, zoom, shift_px, strength))


def whole(rng: Rng, scan: TrainingScan, is_distant: bool = False) -> Floats:
    plane, main = scan.example.plane, scan.main_shape
    base = layout.whole_view(scan.box if chance(rng, 0.75) else Box.of(scan.example.frame))
    if is_distant:
        zoom = math.exp(rng.uniform(-1.15, -0.15))
        if main is not None:
            radius_px = main.radius * base[0, 0]
            zoom = min(1, max(zoom, _LEAST_RADIUS_PX / radius_px))
    else:
        zoom = math.exp(rng.uniform(-0.12, 0.8 if plane == Plane.OTHER else 0.3))
    # The further the scan is from just filling the view, the more room it has to move.
    most_shift_share = 0.06 + 0.38 * abs(1 - min(zoom, 1.3))
    shift_px = rng.uniform(-1, 1, 2) * VIEW_SIZE * most_shift_share
    return chained(base, _jitter(rng, plane, zoom, shift_px, strength=1))


def unzoomed(rng: Rng, plane: Plane, shape: Shape) -> Floats:
    """Small, and where an operator would put it: near the middle, and not deep."""
    radius_px = rng.uniform(_LEAST_RADIUS_PX + 3, _SMALL_RADIUS_PX)
    centred = affine(1, 1, *np.subtract(VIEW_CENTRE, shape.centre))
    shift_x, shift_y = rng.uniform((-0.2, -0.3), (0.2, 0.15)) * VIEW_SIZE
    _, centre_y = VIEW_CENTRE
    shift_px = np.array([shift_x, max(shift_y, radius_px - centre_y)])  # Not out of the top.
    return chained(centred, _jitter(rng, plane, radius_px / shape.radius, shift_px, strength=0.6))
