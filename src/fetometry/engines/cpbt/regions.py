"""The five-parameter region (the paper's theta), and the rotated integral images that hold it."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fetometry.model.geometry import Ellipse, Floats, Frame, Segment, Shape, inverse

ANATOMY_SHARE = 0.75
"""The paper's r: the anatomy spans this much of its region, so features see its surroundings."""
CHANNELS = 3
FEMUR_WIDTH = 0.45
"""A femur has no second axis, so its region's height is this share of its length."""


def wrapped_deg(angle_deg: float) -> float:
    """The same axis, from -90 up to 90 degrees."""
    return (angle_deg + 90) % 180 - 90


@dataclass(frozen=True, slots=True)
class Region:
    """A centre, an orientation, and the anatomy's half-sizes along and across it."""

    x: float
    y: float
    angle_deg: float
    along: float
    across: float

    @classmethod
    def around(cls, shape: Shape, angle_deg: float | None = None) -> Self:
        """The region of a shape, at its own orientation or at the given one."""
        if angle_deg is None:
            angle_deg = wrapped_deg(shape.angle_deg)
        if isinstance(shape, Segment):
            return cls(*shape.centre, angle_deg, shape.radius, FEMUR_WIDTH * shape.radius)
        turn = math.radians(shape.angle_deg - angle_deg)
        cos, sin = math.cos(turn), math.sin(turn)
        along = math.hypot(shape.a * cos, shape.b * sin)
        across = math.hypot(shape.a * sin, shape.b * cos)
        return cls(*shape.centre, angle_deg, along, across)

    def shape(self, is_line: bool) -> Shape:
        if is_line:
            return Segment.around(self.x, self.y, self.along, self.angle_deg)
        return Ellipse(self.x, self.y, self.along, self.across, self.angle_deg)


def upright(
    centre: tuple[float, float], angle_deg: float, zoom: float, size: tuple[int, int], mirror: bool
) -> Floats:
    """The map that lays `angle_deg` along x, and puts `centre` in the middle of a canvas."""
    cos = zoom * math.cos(math.radians(angle_deg))
    sin = zoom * math.sin(math.radians(angle_deg))
    side = -1 if mirror else 1
    x, y = centre
    width, height = size
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    return np.array(
        [
            [side * cos, side * sin, middle_x - side * (cos * x + sin * y)],
            [-sin, cos, middle_y + sin * x - cos * y],
        ]
    )


class Canvas:
    """The integral images of a frame at one orientation and zoom.

    `sums` stacks three channels from top to bottom: grey level, and edge strength across and down.
    Positions on a canvas are pixel corners, which are also the integral image's indices.
    """

    def __init__(self, image: Frame, to_canvas: Floats) -> None:
        self.to_canvas = to_canvas
        edges = (cv2.convertScaleAbs(slope, alpha=0.5) for slope in cv2.spatialGradient(image))
        self.sums = cv2.integral(np.concatenate([image, *edges]), sdepth=cv2.CV_32S)
        _, squares = cv2.integral2(image, sdepth=cv2.CV_32S)
        self.squares = np.asarray(squares, float)

    def in_frame(self, corners: np.ndarray) -> Floats:
        back = inverse(self.to_canvas)
        points: Floats = (corners - 0.5) @ back[:, :2].T + back[:, 2]
        return points
