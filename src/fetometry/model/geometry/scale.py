"""Millimetres per pixel."""

import math

import msgspec

from fetometry.model.geometry.arrays import Floats
from fetometry.model.geometry.maps import affine

_TYPED_SCALE_TOLERANCE = 0.005


class Scale(msgspec.Struct, frozen=True, array_like=True):
    """The size of a pixel.

    Args:
        x: Millimetres per pixel, across.
        y: Millimetres per pixel, down.

    Raises:
        ValueError: Either is not a positive number.

    Example:
        >>> (result,) = fetometry.measure("scans/head.png", mm_per_pixel=0.15)
        >>> result.mm_per_pixel
        Scale(x=0.15, y=0.15)
    """

    x: float
    y: float

    def __post_init__(self) -> None:
        if not (0 < self.x < math.inf and 0 < self.y < math.inf):
            raise ValueError("millimetres per pixel must be a positive number")

    @property
    def to_mm(self) -> Floats:
        """The 2x3 affine matrix from pixels to millimetres, for a shape's `transformed`."""
        return affine(self.x, self.y)

    def agrees_with(self, other: "Scale") -> bool:
        """Equal but for the rounding of a typed value."""
        gap_across = abs(self.x / other.x - 1)
        gap_down = abs(self.y / other.y - 1)
        return max(gap_across, gap_down) <= _TYPED_SCALE_TOLERANCE
