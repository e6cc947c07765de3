"""The hypotheses that each stage tries."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import cv2
import numpy as np

from fetometry.engines.cpbt.regions import (
    ANATOMY_SHARE,
    FEMUR_WIDTH,
    Canvas,
    Region,
    upright,
    wrapped_deg,
)
from fetometry.engines.resampling import Pyramid, rescaled
from fetometry.model.geometry import Floats, Frame, Shape, chained

Shrinking = Callable[[float], tuple[Frame, Floats]]
"""A zoom to the frame at that zoom, and the map to it."""
WORKING_SIDE_PX = 512
_GAMMA = 0.7
_LIFTED_SHADOWS = np.rint(255 * np.linspace(0, 1, 256) ** _GAMMA).astype(np.uint8)
_BORDER_PX = 3
"""Around the outermost regions of a canvas, for rectangles that are rounded outwards."""


@dataclass(frozen=True, slots=True)
class Stage:
    """A classifier's resolution, and its sampling intervals (the paper's delta)."""

    radius_px: int
    """The anatomy's half-length on this stage's canvases."""
    step_px: int
    size_step: float
    """Between neighbouring sizes, as the logarithm of their ratio."""
    angle_step: float
    """As a share of the anatomy's coarse angle step."""


COARSE = Stage(radius_px=12, step_px=2, size_step=0.15, angle_step=1.0)
FINE = Stage(radius_px=28, step_px=2, size_step=0.07, angle_step=0.5)
LOCAL_STEPS = 2
"""A local search goes this many steps each way, which spans one step of the stage before."""


@dataclass(frozen=True, slots=True)
class Anatomy:
    """The search space of one structure."""

    is_line: bool
    angle_step_deg: float
    """Zero for a structure so round that its orientation means nothing."""
    aspect: float
    """The usual ratio of its width to its length."""
    smallest: float
    largest: float
    """Radii, as shares of the square root of the frame's area."""

    @property
    def is_round(self) -> bool:
        return not self.angle_step_deg

    def region_of(self, shape: Shape) -> Region:
        """At the shape's own orientation or, if that means nothing, level."""
        return Region.around(shape, 0) if self.is_round else Region.around(shape)

    def radii(self, frame: Frame) -> list[float]:
        steps = np.arange(math.log(self.smallest), math.log(self.largest), COARSE.size_step)
        return list(math.sqrt(frame.size) * np.exp(steps))

    @property
    def angles_deg(self) -> list[float]:
        step_deg = self.angle_step_deg or 180
        return [wrapped_deg(angle) for angle in np.arange(0.0, 180, step_deg).tolist()]

    def nearest_angle_deg(self, angle_deg: float) -> float:
        return min(self.angles_deg, key=lambda other: abs(wrapped_deg(other - angle_deg)))


@dataclass(frozen=True, slots=True)
class SearchGrid:
    """Every pairing of some positions and some sizes on one canvas."""

    canvas: Canvas
    corners: np.ndarray
    """The regions' centres, as (x, y) of the canvas's pixel corners."""
    half_sizes: Floats
    """The regions' half-widths and half-heights on the canvas."""
    angle_deg: float
    zoom: float

    @property
    def radii(self) -> Floats:
        """The anatomy's half-sizes in the frame's pixels."""
        return self.half_sizes * (ANATOMY_SHARE / self.zoom)

    def region(self, size: int, position: int) -> Region:
        x, y = self.canvas.in_frame(self.corners[position]).tolist()
        return Region(x, y, self.angle_deg, *self.radii[size].tolist())


def working_frame(frame: Frame) -> tuple[Frame, Floats]:
    zoom = WORKING_SIDE_PX / max(frame.shape)
    shrunk, matrix = rescaled(frame, zoom, zoom)
    return np.asarray(cv2.LUT(shrunk, _LIFTED_SHADOWS)), matrix


def _even(length: float) -> int:
    return 2 * math.ceil(length / 2)


class CoarseLevel:
    """A frame shrunk so that anatomy of one radius has the coarse classifier's size."""

    def __init__(self, shrunk: Shrinking, anatomy: Anatomy, radius: float) -> None:
        self._zoom = COARSE.radius_px / radius
        self._image, self._to_image = shrunk(self._zoom)
        self._half_sizes = np.array([[1, anatomy.aspect]]) * (COARSE.radius_px / ANATOMY_SHARE)
        self._margin = _even(2 * (self._half_sizes.max() + _BORDER_PX))

    def _grid(
        self, to_canvas: Floats, size: tuple[int, int], corners: np.ndarray, angle_deg: float
    ) -> SearchGrid:
        image = np.asarray(cv2.warpAffine(self._image, to_canvas, size), np.uint8)
        canvas = Canvas(image, chained(self._to_image, to_canvas))
        return SearchGrid(canvas, corners, self._half_sizes, angle_deg, self._zoom)

    def _turned(self, angle_deg: float, size: tuple[int, int]) -> Floats:
        rows, columns = self._image.shape
        return upright((columns // 2 - 0.5, rows // 2 - 0.5), angle_deg, 1, size, mirror=False)

    def everywhere(self, angle_deg: float) -> SearchGrid:
        """Every position in the frame, at one angle."""
        # The anatomy's centre is not looked for at the very edge of the frame.
        height, width = (max(1, side - COARSE.radius_px) for side in self._image.shape)
        size, corners = _lattice(width, height, angle_deg, self._margin)
        return self._grid(self._turned(angle_deg, size), size, corners, angle_deg)

    def at(self, x: float, y: float, angle_deg: float) -> SearchGrid:
        """One position, resampled just as `everywhere` would, so that training sees no other."""
        size = self._margin, self._margin
        to_canvas = self._turned(angle_deg, size)
        corner = chained(self._to_image, to_canvas) @ (x, y, 1) + 0.5
        to_canvas[:, 2] -= np.rint(corner) - self._margin // 2
        return self._grid(to_canvas, size, np.array([size]) // 2, angle_deg)


@lru_cache(maxsize=512)  # Scans of one size share their lattices.
def _lattice(
    width: int, height: int, angle_deg: float, margin: int
) -> tuple[tuple[int, int], np.ndarray]:
    """A canvas that holds a turned rectangle, and the coarse positions within that rectangle."""
    cos = math.cos(math.radians(angle_deg))
    sin = math.sin(math.radians(angle_deg))
    reach_x = _even((width * abs(cos) + height * abs(sin)) / 2)
    reach_y = _even((width * abs(sin) + height * abs(cos)) / 2)
    x = np.arange(-reach_x, reach_x + 1, COARSE.step_px)
    y = np.arange(-reach_y, reach_y + 1, COARSE.step_px)[:, None]
    is_within_width = np.abs(x * cos - y * sin) <= width / 2
    is_within_height = np.abs(x * sin + y * cos) <= height / 2
    rows_and_columns = np.argwhere(is_within_width & is_within_height)
    corners = rows_and_columns[:, ::-1] * COARSE.step_px + margin // 2
    return (2 * reach_x + margin, 2 * reach_y + margin), np.ascontiguousarray(corners)


@cache
def _offsets(steps: int) -> np.ndarray:
    """Every pair of whole numbers from -steps to steps."""
    return np.array(list(product(range(-steps, steps + 1), repeat=2)))


def local_grid(
    pyramid: Pyramid,
    anatomy: Anatomy,
    stage: Stage,
    region: Region,
    *,
    steps: int = LOCAL_STEPS,
    mirror: bool = False,
    stretch: float = 1.0,
) -> SearchGrid:
    """Positions and sizes around a region, at its orientation."""
    zoom = stretch * stage.radius_px / region.along
    offsets = _offsets(steps)
    if anatomy.is_line:
        # A line has only one size, so it can be tried in half steps.
        size_steps = np.linspace(-steps, steps, 4 * steps + 1)[:, None]
        across = region.along * FEMUR_WIDTH
    else:
        size_steps = offsets
        across = region.across
    ratios = np.exp(stage.size_step * size_steps)
    half_sizes = ratios * (region.along, across) * (zoom / ANATOMY_SHARE)
    width, height = 2 * (half_sizes.max(axis=0) + steps * stage.step_px + _BORDER_PX)
    size = _even(width), _even(height)
    to_canvas = upright((region.x, region.y), region.angle_deg, zoom, size, mirror)
    corners = offsets * stage.step_px + np.array(size) // 2
    canvas = Canvas(pyramid.view(to_canvas, size), to_canvas)
    return SearchGrid(canvas, corners, half_sizes, region.angle_deg, zoom)


def local_angles_deg(anatomy: Anatomy, stage: Stage, region: Region) -> list[float]:
    if anatomy.is_round:
        return [region.angle_deg]
    step_deg = anatomy.angle_step_deg * stage.angle_step
    return [region.angle_deg - step_deg, region.angle_deg, region.angle_deg + step_deg]
