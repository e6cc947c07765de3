"""Shapes, boxes, scales and maps, in the one coordinate convention.

Coordinates are pixels: x right, y down, the centre of the first pixel at (0, 0).
An angle turns from x towards y.
"""

from fetometry.model.geometry.arrays import Floats, Frame
from fetometry.model.geometry.boxes import Box
from fetometry.model.geometry.maps import (
    Landmarks,
    affine,
    chained,
    inverse,
    moved,
    moved_landmarks,
    resizing,
)
from fetometry.model.geometry.scale import Scale
from fetometry.model.geometry.shapes import (
    Drawn,
    Ellipse,
    Segment,
    Shape,
    Shapes,
    aligned_ends,
    enlarged,
    mean_shape,
    rounded_shapes,
    transformed,
)

__all__ = [
    "Box",
    "Drawn",
    "Ellipse",
    "Floats",
    "Frame",
    "Landmarks",
    "Scale",
    "Segment",
    "Shape",
    "Shapes",
    "affine",
    "aligned_ends",
    "chained",
    "enlarged",
    "inverse",
    "mean_shape",
    "moved",
    "moved_landmarks",
    "resizing",
    "rounded_shapes",
    "transformed",
]
