"""Upright rectangles of whole pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fetometry.model.geometry.arrays import Floats, Frame


@dataclass(frozen=True, slots=True)
class Box:
    """Pixels `left <= x < right` and `top <= y < bottom`."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, frame: Frame) -> Self:
        rows, columns = frame.shape[:2]
        return cls(0, 0, columns, rows)

    @classmethod
    def around(cls, points: Floats, margin: float = 0) -> Self:
        left, top = np.floor(points.min(axis=0) - margin)
        right, bottom = np.ceil(points.max(axis=0) + margin + 1)
        return cls(int(left), int(top), int(right), int(bottom))

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return max(0, self.width) * max(0, self.height)

    def __and__(self, other: "Box") -> "Box":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def __or__(self, other: "Box") -> "Box":
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Box(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def within(self, outer: "Box") -> "Box":
        """A box of a crop, in the coordinates of what that was cropped from."""
        x, y = outer.left, outer.top
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def crop(self, frame: Frame) -> Frame:
        return frame[self.top : self.bottom, self.left : self.right]

    def holds(self, points: Floats) -> NDArray[np.bool_]:
        x, y = points.T + 0.5  # A pixel reaches half a pixel to each side of its centre.
        inside: NDArray[np.bool_] = (self.left <= x) & (x < self.right)
        inside &= (self.top <= y) & (y < self.bottom)
        return inside
