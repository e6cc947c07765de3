"""Edits of a long bone that leave its two ends where they are."""

import math

import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.training.scenes import (
    along_and_across,
    as_frame,
    pixel_axes,
    ramp,
    resampled_about,
)
from fetometry.model.geometry import Frame, Segment

_SHAFT = 0.75
"""The ends of a bone lie beyond this share of its half length."""


def bent(rng: Rng, image: Frame, bone: Segment) -> Frame:
    """Bowed, or angled as after a fracture. Some are thick too."""
    along, across = along_and_across(image, bone)
    from_middle = np.minimum(np.abs(along) / bone.radius, 1)
    bend = 1 - from_middle ** rng.uniform(1, 2.2)
    sag_px = rng.normal(-0.04, 0.16) * bone.radius
    thickening = rng.uniform(1.2, 2.2) if chance(rng, 0.3) else 1
    return resampled_about(image, bone, along, (across - sag_px * bend) / thickening)


def stubby(rng: Rng, image: Frame, bone: Segment) -> Frame:
    """A short bone, enlarged to its old length. Its shaft shrinks more than its ends do."""
    shortness = rng.uniform(0.5, 0.85)
    end_length = (1 - _SHAFT) / shortness
    far = 10  # In half lengths: beyond the edge of any view.
    along, across = along_and_across(image, bone)
    from_middle = np.interp(
        np.abs(along) / bone.radius,
        (0, 1 - end_length, 1 + far),
        (0, _SHAFT, 1 + far * shortness),
    )
    from_along = np.sign(along) * from_middle * bone.radius
    return resampled_about(image, bone, from_along, across * shortness)


def _shadowed_at(rng: Rng, image: Frame, x_px: float, half_width_px: float) -> Frame:
    """The narrow shadow of a rib, a finger or a dead element, which runs down the whole scan."""
    x, y = pixel_axes(image)
    lean = rng.normal(0, 0.08) * (y - len(image) / 2)
    inside_px = half_width_px - np.abs(x - x_px - lean)
    edge_px = rng.uniform(0.2, 1) * half_width_px
    darkness = min(1, rng.uniform(0.6, 1.2))
    return as_frame(image * (1 - darkness * ramp(inside_px, edge_px)))


def crossed_by_a_shadow(rng: Rng, image: Frame, bone: Segment) -> Frame:
    """The shaft is broken in the picture, but the bone is still measured from end to end."""
    half_span_px = abs(bone.x2 - bone.x1) / 2
    middle_x, _ = bone.centre
    x_px = middle_x + rng.uniform(-0.6, 0.6) * half_span_px
    half_width_px = rng.uniform(0.04, 0.2) * half_span_px + 0.5
    return _shadowed_at(rng, image, x_px, half_width_px)


def shadowed_at_its_end(rng: Rng, image: Frame, bone: Segment) -> Frame:
    half_width_px = rng.uniform(0.03, 0.16) * bone.radius
    x_px = bone.x2 + math.copysign(half_width_px, bone.x2 - bone.x1)
    return _shadowed_at(rng, image, x_px, half_width_px)


def cut_beyond_its_end(rng: Rng, image: Frame, bone: Segment) -> Frame:
    """The scan's edge, a little way past the bone's second end."""
    x, y = pixel_axes(image)
    bearing = math.atan2(bone.y2 - bone.y1, bone.x2 - bone.x1) + rng.normal(0, 0.35)
    beyond_px = (x - bone.x2) * math.cos(bearing) + (y - bone.y2) * math.sin(bearing)
    surround_grey = 0 if chance(rng, 0.7) else rng.integers(50)
    is_outside = beyond_px > rng.uniform(0.12, 0.4) * bone.radius
    return np.where(is_outside, np.uint8(surround_grey), image)
