"""A view with its shapes, and the tools with which training edits one."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, smooth_noise
from fetometry.model.geometry import Ellipse, Floats, Frame, Shape, Shapes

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


def radii_from_centre(image: Frame, outline: Ellipse) -> Floats:
    """Each pixel's distance from an outline's centre, where the outline itself is at 1."""
    along, across = along_and_across(image, outline)
    return np.asarray(np.sqrt((along / outline.a) ** 2 + (across / outline.b) ** 2))


def ramp(inside: Floats, width: float) -> Floats:
    """A soft edge of that width: 1 well inside it, a half where `inside` is 0, and 0 outside."""
    return np.asarray(np.clip(0.5 + inside / width, 0, 1))


def brightness_centile(image: Frame, centile: float) -> float:
    """Of every fourth row and column, which is near enough."""
    return float(np.percentile(image[::4, ::4], centile))


def either_sign(rng: Rng) -> int:
    return int(rng.choice([-1, 1]))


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
    """A share under 0 leaves the base as it is, and one over 1 gives only the patch."""
    weight = np.clip(patch_share, 0, 1).astype(np.float32, copy=False)
    return np.asarray(cv2.blendLinear(patch, base, weight, 1 - weight))


def wobble(rng: Rng, image: Frame, period_px: float) -> Floats:
    """Smooth noise of about unit size, which changes over the given distance."""
    rows = len(image)
    cells = min(rows, round(rows / period_px))
    return smooth_noise(rng, image, max(2, cells))


def as_frame(greys: np.ndarray) -> Frame:
    return np.asarray(np.clip(greys, 0, 255), np.uint8)
