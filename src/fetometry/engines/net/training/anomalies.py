"""Anomalies painted into normal views, so that an abnormal fetus is still measured.

Heads and abdomens get the same kinds of fluid, so that its shape cannot decide between them.
Lengths in this file are shares of the outline's radius, unless their names say otherwise.
`u` and `v` are each pixel's coordinates along and across the outline, which is their unit circle.
A region is given as its `depth`: how far inside it each pixel is, and negative outside.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.training import bones
from fetometry.engines.net.training.scanners import speckle_for
from fetometry.engines.net.training.scenes import (
    Scene,
    along_and_across,
    as_frame,
    blended,
    pixel_axes,
    ramp,
    resampled,
    wobble,
)
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment

_INSIDE_THE_WALL = 0.74
"""Ribs, skin and skull lie beyond this."""
_OVAL_REACH = 0.86
"""An oval stays about this near to the centre."""
_FLUID_OF_TISSUE = 0.62
"""Fluid is darker than this share of the tissue around it."""
_LEAST_STOMACH_SHARE, _MOST_STOMACH_SHARE = 0.012, 1 / 3
"""Of the area inside the wall."""
_TISSUE_CENTILE = 70
_GRAFTS_TRIED = 5
_MOST_HEART_OF_CHEST = 0.9


def _unit_coordinates(image: Frame, outline: Ellipse) -> tuple[Floats, Floats]:
    along, across = along_and_across(image, outline)
    return along / outline.a, across / outline.b


def _is_inside_the_wall(u: Floats, v: Floats) -> np.ndarray:
    return np.asarray(u * u + v * v < _INSIDE_THE_WALL**2)


def _kept_within(radius: float, depth: Floats, u: Floats, v: Floats) -> Floats:
    """The part of a region that is no further than that from the centre."""
    return np.asarray(np.minimum(depth, radius - np.sqrt(u * u + v * v)))


def _oval(rng: Rng, u: Floats, v: Floats, radius: float) -> Floats:
    """How far each point is inside an oval that lies at random within the wall."""
    bearing, turn = rng.uniform(0, 2 * math.pi, 2).tolist()
    offset = max(0.0, _OVAL_REACH - radius) * math.sqrt(rng.random())
    u = u - offset * math.cos(bearing)
    v = v - offset * math.sin(bearing)
    elongation = math.exp(rng.normal(0, 0.2))
    long = (u * math.cos(turn) + v * math.sin(turn)) / elongation
    short = (v * math.cos(turn) - u * math.sin(turn)) * elongation
    depth: Floats = radius - np.sqrt(long * long + short * short)
    return depth


def _cyst(rng: Rng, u: Floats, v: Floats) -> Floats:
    return _oval(rng, u, v, rng.uniform(0.25, 0.7))


def _several_cysts(rng: Rng, u: Floats, v: Floats) -> Floats:
    """A double bubble, dilated bowel, or cystic kidneys."""
    count = int(rng.integers(2, 7))
    largest = 0.6 / math.sqrt(count)
    depths = [_oval(rng, u, v, rng.uniform(0.4, 1) * largest) for _ in range(count)]
    return np.asarray(np.maximum.reduce(depths))


def _free_fluid(rng: Rng, u: Floats, v: Floats) -> Floats:
    """Ascites, an effusion, or fluid around the brain: all but an island of organs."""
    return -_oval(rng, u, v, rng.uniform(0.45, 0.8))


def _ventricles(rng: Rng, u: Floats, v: Floats) -> Floats:
    """A lobe on either side of the midline, from mild dilatation to no mantle at all."""
    size = rng.uniform(0.45, 1.1)
    width = size * rng.uniform(0.55, 1.1)
    backwards = rng.normal(0, 0.3) * (1.15 - size)
    lobes = 1 - np.sqrt(((u - backwards) / size) ** 2 + (v / width) ** 2)
    midline_half_width = rng.uniform(-0.02, 0.12)
    depth = np.minimum(size * lobes, np.abs(v) - midline_half_width)
    if chance(rng, 0.5):  # The dangling choroid plexus.
        depth = np.minimum(depth, -_oval(rng, u, v, rng.uniform(0.1, 0.25)))
    return np.asarray(depth)


_FLUID_KINDS = (_cyst, _several_cysts, _free_fluid, _ventricles)
_FLUID_ODDS_IN_A_HEAD = (0.2, 0.1, 0.15, 0.55)
_FLUID_ODDS_IN_A_TRUNK = (0.36, 0.18, 0.42, 0.04)


def with_fluid(
    rng: Rng, image: Frame, outline: Ellipse, is_head: bool = False, spared: Ellipse | None = None
) -> Frame:
    """Fluid of some shape within an outline. `spared` is an organ that stays as it is."""
    u, v = _unit_coordinates(image, outline)
    odds = _FLUID_ODDS_IN_A_HEAD if is_head else _FLUID_ODDS_IN_A_TRUNK
    fluid_kind = _FLUID_KINDS[rng.choice(len(_FLUID_KINDS), p=odds)]
    depth = fluid_kind(rng, u, v)
    waviness = rng.uniform(0, 0.07)
    depth = depth + waviness * wobble(rng, image, period_px=0.4 * outline.b)
    depth = _kept_within(rng.uniform(0.8, 0.93), depth, u, v)
    if spared:
        outside_spared = spared.signed_distance(*pixel_axes(image)) / outline.b
        depth = np.minimum(depth, outside_spared)

    edge_width = rng.uniform(0.02, 0.08)
    darkness = rng.uniform(0.7, 1)
    gain = 1 - darkness * ramp(depth, edge_width)
    if chance(rng, 0.4):  # An interface with fluid echoes brightly.
        rim = np.clip(1 - np.abs(depth / edge_width + 1), 0, 1)
        gain += rng.uniform(0.1, 0.7) * rim
    return as_frame(image * gain)


def _with_bright_mass(rng: Rng, image: Frame, outline: Ellipse) -> Frame:
    """Echogenic bowel, a bleed or a tumour."""
    u, v = _unit_coordinates(image, outline)
    depth = _oval(rng, u, v, radius=rng.uniform(0.2, 0.5))
    depth += 0.08 * wobble(rng, image, period_px=0.25 * outline.b)
    brightening = rng.uniform(0.4, 1.2)
    return as_frame(image * (1 + brightening * ramp(depth, width=0.1)))


def _with_solid_mass(rng: Rng, image: Frame, outline: Ellipse) -> Frame:
    """Plain tissue in place of the organs, so that only the wall tells a head from an abdomen."""
    u, v = _unit_coordinates(image, outline)
    depth = _oval(rng, u, v, radius=rng.uniform(0.45, 0.95))
    depth = depth + 0.06 * wobble(rng, image, period_px=0.4 * outline.b)
    depth = _kept_within(rng.uniform(0.75, 0.9), depth, u, v)
    organs = image[_is_inside_the_wall(u, v)]
    if not organs.size:
        return image

    grey = float(np.percentile(organs, rng.uniform(50, 90)))
    beam_px = max(0.6, rng.uniform(0.01, 0.03) * outline.b)
    pulse_px = beam_px * rng.uniform(0.5, 1)
    speckle = speckle_for(rng, image, beam_px, pulse_px)
    speckle_contrast = rng.uniform(0.08, 0.3)
    tissue = as_frame(grey * (1 + speckle_contrast * speckle))
    return blended(image, tissue, ramp(depth, width=rng.uniform(0.04, 0.15)))


def grafted(rng: Rng, image: Frame, outline: Ellipse, area: np.ndarray) -> Frame:
    """Cover an area with other tissue of the same image.

    The image is turned about the outline's centre a few times, and the turn that brings the most
    ordinary grey to the area is taken.
    """
    u, v = _unit_coordinates(image, outline)
    usual_grey = 1.1 * np.median(image[_is_inside_the_wall(u, v)])

    def oddness(turned: Frame) -> float:
        return float(np.abs(turned[area] - usual_grey).mean())

    turned_images = []
    for turn_deg in rng.uniform(60, 300, _GRAFTS_TRIED):
        zoom = rng.uniform(1, 1.4)
        turn = cv2.getRotationMatrix2D(outline.centre, turn_deg, zoom)
        turned_images.append(np.asarray(cv2.warpAffine(image, turn, image.shape[::-1]), np.uint8))
    feathered = cv2.GaussianBlur(area.astype(np.float32), (0, 0), 0.05 * outline.b)
    cover = 3 * np.asarray(feathered, np.float32)  # So that the area's own edge is covered too.
    return blended(image, min(turned_images, key=oddness), cover)


def _largest_part(area: np.ndarray) -> np.ndarray:
    _, part_numbers = cv2.connectedComponents(area.view(np.uint8))
    largest = np.bincount(part_numbers[area]).argmax()
    return np.asarray(part_numbers == largest)


def without_stomach(
    rng: Rng, image: Frame, outline: Ellipse, keeps_vessels: bool = False
) -> Frame | None:
    """The trunk with its fluid filled in, or None if it shows none."""
    u, v = _unit_coordinates(image, outline)
    core = _is_inside_the_wall(u, v)
    if not core.any():
        return None
    smooth = cv2.GaussianBlur(image, (0, 0), 0.03 * outline.b)
    reach_px = 2 * round(0.3 * outline.b) + 1
    # Closing fills each dark patch with the grey of the tissue around it.
    around = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((reach_px, reach_px), np.uint8))
    tissue = np.minimum(around, np.percentile(smooth[core], _TISSUE_CENTILE))
    fluid = core & (smooth < _FLUID_OF_TISSUE * tissue)
    if not _LEAST_STOMACH_SHARE < fluid.sum() / core.sum() < _MOST_STOMACH_SHARE:
        return None
    return grafted(rng, image, outline, _largest_part(fluid) if keeps_vessels else fluid)


def _with_large_heart(rng: Rng, scene: Scene, chest: Ellipse, heart: Ellipse) -> Scene:
    """The heart swells towards the middle of the chest, and squeezes the lungs."""
    growth = min(rng.uniform(1.1, 1.45), _MOST_HEART_OF_CHEST * chest.b / heart.a)
    pull = min(1, 2.2 * (growth - 1))  # The share of the way to the chest's centre.
    cx = heart.cx + pull * (chest.cx - heart.cx)
    cy = heart.cy + pull * (chest.cy - heart.cy)
    large = Ellipse(cx, cy, growth * heart.a, growth * heart.b, heart.angle_deg)
    leaves_the_chest = (chest.signed_distance(*large.outline(16).T) > 0).any()
    if growth <= 1 or leaves_the_chest:
        return scene

    # Pixels move with the heart where they are near it, and not at all at the chest's wall.
    x, y = pixel_axes(scene.image)
    to_wall_px = np.maximum(-chest.signed_distance(x, y), 0)
    to_heart_px = np.maximum(large.signed_distance(x, y), 0)
    follows_heart = to_wall_px / (to_wall_px + to_heart_px + 1e-3)
    from_x = x + follows_heart * (heart.cx + (x - cx) / growth - x)
    from_y = y + follows_heart * (heart.cy + (y - cy) / growth - y)
    return Scene(resampled(scene.image, from_x, from_y), scene.shapes | {"heart": large})


def with_anomaly(rng: Rng, scene: Scene) -> Scene:
    """An anomaly that suits the scene's anatomy."""
    image, main = scene.image, scene.main_shape
    if isinstance(main, Segment):
        edit = bones.stubby if chance(rng, 0.55) else bones.bent
        return replace(scene, image=edit(rng, image, main))
    heart = scene.shapes.get("heart")
    if isinstance(heart, Ellipse):
        if heart is main:
            return scene
        if chance(rng, 0.6):
            return _with_large_heart(rng, scene, main, heart)
        return replace(scene, image=with_fluid(rng, image, main, spared=heart))
    if chance(rng, 0.08):
        return replace(scene, image=_with_bright_mass(rng, image, main))
    if chance(rng, 0.1):
        return replace(scene, image=_with_solid_mass(rng, image, main))
    if "abdomen" in scene.shapes and chance(rng, 0.28):
        filled_in = without_stomach(rng, image, main, keeps_vessels=chance(rng, 0.6))
        return scene if filled_in is None else replace(scene, image=filled_in)
    return replace(scene, image=with_fluid(rng, image, main, is_head="head" in scene.shapes))
