"""A view with its shapes, and the tools with which training edits one."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, smooth_noise
from fetometry.model.geometry import Floats, Frame, Shape, Shapes

BLACK = 4
"""Greys under this are the screen around a scan."""


@dataclass(frozen=True, slots=True)
class Scene:
    image: Frame
    shapes: Shapes
    """In the image's pixels, the largest first."""

    @property
    def main_shape(self) -> Shape:
        return next(iter(self.shapes.values()))


@cache
def _pixel_axes(rows: int, columns: int) -> tuple[Floats, Floats]:
    return np.arange(columns, dtype=np.float32)[None], np.arange(rows, dtype=np.float32)[:, None]


def pixel_axes(image: Frame) -> tuple[Floats, Floats]:
    """A row of x and a column of y, which broadcast to the image."""
    return _pixel_axes(*image.shape)


def level_direction(shape: Shape) -> tuple[float, float]:
    """The unit vector along a shape that points rightwards."""
    turn = math.radians((shape.angle_deg + 90) % 180 - 90)
    return math.cos(turn), math.sin(turn)


def along_and_across(image: Frame, shape: Shape) -> tuple[Floats, Floats]:
    """Each pixel's offset from a shape's centre, in pixels. Across grows with depth."""
    x, y = pixel_axes(image)
    cx, cy = shape.centre
    cos, sin = level_direction(shape)
    return (x - cx) * cos + (y - cy) * sin, (y - cy) * cos - (x - cx) * sin


def resampled(image: Frame, from_x: Floats, from_y: Floats) -> Frame:
    """Each pixel taken from another place."""
    x = np.asarray(from_x, np.float32)
    y = np.asarray(from_y, np.float32)
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def resampled_about(image: Frame, shape: Shape, along: Floats, across: Floats) -> Frame:
    """As `resampled`, with the places given as `along_and_across` gives them."""
    cx, cy = shape.centre
    cos, sin = level_direction(shape)
    return resampled(image, cx + along * cos - across * sin, cy + along * sin + across * cos)


def blended(base: Frame, patch: Frame, patch_share: Floats) -> Frame:
    weight = np.clip(patch_share, 0, 1).astype(np.float32, copy=False)
    return np.asarray(cv2.blendLinear(patch, base, weight, 1 - weight))


def wobble(rng: Rng, image: Frame, period_px: float) -> Floats:
    """Smooth noise of about unit size, which changes over the given distance."""
    return smooth_noise(rng, image, max(2, min(len(image), round(len(image) / period_px))))


def as_frame(greys: Floats) -> Frame:
    return np.asarray(np.clip(greys, 0, 255), np.uint8)
