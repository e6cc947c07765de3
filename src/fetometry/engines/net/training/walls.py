"""Edits of an outline's wall, which late in pregnancy is thick, and often partly unseen."""

import math

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.training.scenes import (
    along_and_across,
    as_frame,
    blended,
    pixel_axes,
    radii_from_centre,
    resampled_about,
    wobble,
)
from fetometry.model.geometry import Ellipse, Frame

_OVER_THE_RIBS = 0.9
"""Fat and skin lie beyond this share of the radius."""
_SIDES = ((-1,), (1,), (-1, 1))


def _either_or_both_sides(rng: Rng) -> tuple[int, ...]:
    return _SIDES[rng.integers(len(_SIDES))]


def with_thick_skin(rng: Rng, image: Frame, outline: Ellipse) -> Frame:
    """The fat of a late or large fetus, or oedema. The ribs move in, and the skin line stays."""
    along, across = along_and_across(image, outline)
    radii = radii_from_centre(image, outline) + 1e-3  # Never 0, since it divides.
    ribs = _OVER_THE_RIBS - rng.uniform(0.03, 0.13)
    inwards = np.interp(radii, (0, ribs, 1), (0, _OVER_THE_RIBS - ribs, 0))
    stretch = 1 + inwards / radii
    return resampled_about(image, outline, along * stretch, across * stretch)


def with_faded_sides(rng: Rng, image: Frame, outline: Ellipse) -> Frame:
    """A wall that runs along the beam gives no echo, and may lie in a rib's shadow too."""
    x, _ = pixel_axes(image)
    half_width_px = math.sqrt(outline.moments[0, 0])
    sideways = (x - outline.cx) / half_width_px + 0.08 * wobble(rng, image, 0.7 * outline.b)
    blur_px = 2 * round(rng.uniform(0.1, 0.25) * outline.b) + 1
    haze = cv2.blur(cv2.blur(image, (blur_px, blur_px)), (blur_px, blur_px))
    grain = 1 + 0.1 * wobble(rng, image, 0.03 * outline.b + 1)
    faded = as_frame(haze * grain * rng.uniform(0.3, 1))
    for side in _either_or_both_sides(rng):
        share = (side * sideways - rng.uniform(0.5, 0.8)) / 0.15
        image = blended(image, faded, np.minimum(share, rng.uniform(0.75, 1.1)))
    return image


def overflowing_the_fan(rng: Rng, image: Frame, outline: Ellipse) -> Frame:
    """The fan's edges cut the upper corners off anatomy that is too large for it."""
    x, y = pixel_axes(image)
    is_seen = np.ones(image.shape, bool)
    slope = math.radians(rng.uniform(20, 42) if chance(rng, 0.85) else 0)
    for side in _either_or_both_sides(rng):
        outwards = np.array([side * math.cos(slope), -math.sin(slope)])
        outward_x, outward_y = outwards
        reach_px = math.sqrt(outwards @ outline.moments @ outwards)
        outwards_px = (x - outline.cx) * outward_x + (y - outline.cy) * outward_y
        is_seen &= outwards_px < rng.uniform(0.78, 1.03) * reach_px
    return np.asarray(image * is_seen, np.uint8)


def with_hard_wall(rng: Rng, image: Frame, outline: Ellipse, is_abdomen: bool) -> Frame:
    """A wall that is hard to outline. Each edit is made now and then, most often to an abdomen."""
    if is_abdomen and chance(rng, 0.25):
        image = with_thick_skin(rng, image, outline)
    if chance(rng, 0.2 if is_abdomen else 0.05):
        image = with_faded_sides(rng, image, outline)
    if chance(rng, 0.15 if is_abdomen else 0.05):
        image = overflowing_the_fan(rng, image, outline)
    return image
