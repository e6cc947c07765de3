"""The same anatomy, as another scanner would show it."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, retuned, shadowed, weakened
from fetometry.engines.net.training.scenes import Scene, as_frame, brightness_centile
from fetometry.model.geometry import Floats, Frame, Segment, Shapes

_SPECKLE_SIDE_PX = 768
_SPECKLE_GRAIN_PX = 1.5
_BLOOM_OF_BEAM = 0.5
"""How far a bright end or wall moves out, as a share of the blur. Calipers follow it."""
_BRIGHT_WALLS = ("head", "abdomen")


@cache
def _speckle() -> Floats:
    """Fully developed speckle after log compression, with no mean and unit spread."""
    scatterers = np.random.default_rng(0).standard_normal((_SPECKLE_SIDE_PX, _SPECKLE_SIDE_PX, 2))
    echo = cv2.GaussianBlur(scatterers.astype(np.float32), (0, 0), _SPECKLE_GRAIN_PX)
    power = (echo**2).sum(2)
    decibels = np.log(power + 0.1 * power.mean())
    return np.asarray((decibels - decibels.mean()) / decibels.std(), np.float32)


def speckle_for(rng: Rng, image: Frame, beam_px: float, pulse_px: float) -> Floats:
    """Speckle of the image's size, whose grain is as wide as the beam and as deep as the pulse."""
    rows, columns = image.shape
    width = min(_SPECKLE_SIDE_PX, round(columns * _SPECKLE_GRAIN_PX / beam_px))
    height = min(_SPECKLE_SIDE_PX, round(rows * _SPECKLE_GRAIN_PX / pulse_px))
    left = rng.integers(_SPECKLE_SIDE_PX - width + 1)
    top = rng.integers(_SPECKLE_SIDE_PX - height + 1)
    patch = _speckle()[top : top + height, left : left + width]
    return np.asarray(cv2.resize(patch, (columns, rows)), np.float32)


def _bloomed(shapes: Shapes, beam_px: float, pulse_px: float) -> Shapes:
    """A bone lies across the beam, and a wall is brightest where the pulse meets it."""
    larger = dict(shapes)
    for name, shape in shapes.items():
        if isinstance(shape, Segment):
            half_length = shape.radius + _BLOOM_OF_BEAM * beam_px
            larger[name] = Segment.around(*shape.centre, half_length, shape.angle_deg)
        elif name in _BRIGHT_WALLS:
            larger[name] = shape.grown(_BLOOM_OF_BEAM * pulse_px)
    return larger


def _through_a_wide_beam(rng: Rng, scene: Scene, widest_beam_px: float) -> Scene:
    """Echoes add as power, so bright things spread over dark ones, and the speckle is new."""
    beam_px = rng.uniform(0.3, 1) * widest_beam_px
    pulse_px = max(0.5, beam_px * rng.uniform(0.3, 0.7))
    exponent = rng.uniform(1.5, 3)
    to_power = np.linspace(0, 1, 256, dtype=np.float32) ** exponent
    power = cv2.GaussianBlur(cv2.LUT(scene.image, to_power), (0, 0), beam_px, sigmaY=pulse_px)
    greys = cv2.pow(power, 1 / exponent)
    speckle = speckle_for(rng, scene.image, beam_px, pulse_px)
    speckle_size = rng.uniform(0.05, 0.22) * np.minimum(greys, 0.25 + 0.2 * greys)
    image = as_frame(255 * (greys + speckle_size * speckle))
    return Scene(image, _bloomed(scene.shapes, beam_px, pulse_px))


def _with_other_contrast(rng: Rng, image: Frame) -> Frame:
    """A narrow dynamic range with burnt-out whites, or a wide one with grey fluid."""
    brightest = max(30.0, brightness_centile(image, 99.5))
    levels = np.arange(256) / brightest
    if chance(rng, 0.5):
        levels = (levels - rng.uniform(0, 0.15)) * rng.uniform(1, 1.8)
    else:
        levels = levels ** rng.uniform(0.5, 0.9) * rng.uniform(0.6, 0.95)
    return np.asarray(cv2.LUT(image, as_frame(255 * levels)))


def on_any_scanner(rng: Rng, scene: Scene, blur_px: float, strength: float) -> Scene:
    """`blur_px` is the most that a basic scanner would blur at this zoom."""
    if chance(rng, 0.2):
        scene = replace(scene, image=shadowed(rng, scene.image))
    kind = rng.choice(("wide beam", "weak", "retuned"), p=(0.33, 0.17, 0.5))
    if kind == "wide beam":
        scene = _through_a_wide_beam(rng, scene, 1.25 * blur_px)
        image = retuned(rng, scene.image, 0.6 * strength)
    elif kind == "weak":
        image = weakened(rng, retuned(rng, scene.image, 0.4 * strength), blur_px)
    else:
        image = retuned(rng, scene.image, strength)
    if chance(rng, 0.2):
        image = _with_other_contrast(rng, image)
    return replace(scene, image=image)
