"""True portraits, edited into the views that are most easily taken for them.

An exam is mostly views of which there are no training scans: a spine, the kidneys, an outflow
tract. These edits take away what makes a view the standard one, so that the judge has to find it.
Each has a harmless twin, so that the marks of editing are no clue. None imitates an anomaly such
as a bowed femur or a large heart, which must still be measured.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, smooth_noise
from fetometry.engines.net.portraits import PORTRAIT_CENTRE, PORTRAIT_SIDE_PX, PORTRAIT_SIZE
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment

_X, _Y = np.meshgrid(*[np.arange(PORTRAIT_SIDE_PX, dtype=np.float32) - PORTRAIT_CENTRE] * 2)
_RADIUS = np.hypot(_X, _Y)
_TRUNK_CORE_PX, _BONE_REACH_PX = 39, 48
_LEAST_STOMACH_PX = 60

Edit = Callable[[Rng, Frame], Frame | None]
"""Gives None where this portrait does not lend itself."""


def _blended(base: Frame, patch: Frame, share: Floats) -> Frame:
    weight = np.clip(share, 0, 1).astype(np.float32)
    return np.asarray(cv2.blendLinear(patch, base, weight, 1 - weight))


def _moved(image: Frame, from_x: Floats, from_y: Floats) -> Frame:
    x, y = ((along + PORTRAIT_CENTRE).astype(np.float32) for along in (from_x, from_y))
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def _grafted(rng: Rng, image: Frame, area: np.ndarray) -> Frame:
    """Cover an area with the most ordinary tissue that a turn of the portrait brings there."""
    usual = np.median(image[_RADIUS < _TRUNK_CORE_PX])
    centre = PORTRAIT_CENTRE, PORTRAIT_CENTRE
    turns = (
        cv2.getRotationMatrix2D(centre, a, rng.uniform(1, 1.4)) for a in rng.uniform(60, 300, 5)
    )
    donors = [np.asarray(cv2.warpAffine(image, turn, PORTRAIT_SIZE), np.uint8) for turn in turns]
    donor = min(donors, key=lambda donor: float(np.abs(donor[area] - 1.1 * usual).mean()))
    return _blended(
        image,
        donor,
        3.0 * np.asarray(cv2.GaussianBlur(area.astype(np.float32), (0, 0), 2.5), np.float32),
    )


def _with_cavity(rng: Rng, image: Frame, distance: Floats) -> Frame:
    """Darken inside an outline and brighten its wall. Multiplying keeps the speckle."""
    distance = distance + 0.7 * smooth_noise(rng, image, 14)
    usual = float(np.percentile(image[_RADIUS < _TRUNK_CORE_PX], 70))
    rim = rng.uniform(0, 0.6) * usual * np.exp(-(((distance - 1.5) / 1.4) ** 2))
    fluid = 1 - rng.uniform(0.6, 0.92) * np.clip(0.5 - distance / 2, 0, 1)
    return np.asarray(
        np.clip(image * fluid + rim * (1 + 0.4 * smooth_noise(rng, image, 20)), 0, 255), np.uint8
    )


def _without_fluid(rng: Rng, image: Frame) -> Frame | None:
    smooth = cv2.GaussianBlur(image, (0, 0), 1.5)
    core = _RADIUS < _TRUNK_CORE_PX
    around = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
    fluid = core & (smooth < 0.62 * np.minimum(around, np.percentile(smooth[core], 70)))
    return _grafted(rng, image, fluid) if _LEAST_STOMACH_PX < fluid.sum() < core.sum() / 3 else None


def lower_trunk(rng: Rng, abdomen: Frame) -> Frame | None:
    """No stomach or vein, and often two kidneys, each with a small pelvis."""
    trunk = _without_fluid(rng, abdomen)
    if trunk is None or rng.random() < 0.35:
        return trunk
    back, apart = rng.uniform(0, 2 * math.pi), rng.uniform(0.6, 0.95)
    for side in (-1, 1):
        cx = 27 * math.cos(back + side * apart)
        cy = 27 * math.sin(back + side * apart)
        kidney = Ellipse(cx, cy, rng.uniform(10, 15), rng.uniform(10, 15), rng.uniform(0, 180))
        distance = kidney.signed_distance(_X, _Y)
        shade = (
            1
            - rng.uniform(0, 0.3) * (distance < 0)
            + rng.uniform(0, 0.5) * np.exp(-(distance**2) / 2)
        )
        trunk = np.asarray(np.clip(trunk * shade, 0, 255), np.uint8)
        pelvis = Ellipse(cx, cy, rng.uniform(2.5, 6), rng.uniform(1, 3), rng.uniform(0, 180))
        trunk = _with_cavity(rng, trunk, pelvis.signed_distance(_X, _Y))
    return trunk


def great_vessels(rng: Rng, abdomen: Frame) -> Frame | None:
    """A chest above the heart: a long vessel, and two round ones beside it."""
    chest = _without_fluid(rng, abdomen)
    if chest is None:
        return None
    angle_deg, width = rng.uniform(0, 360), rng.uniform(4, 7.5)
    across = np.array([-math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))])
    for place, half_length in enumerate(rng.uniform((10, 0.1, 0.1), (26, 14, 1))):
        cx, cy = (across * (place - 1) * 2.1 * width + rng.normal(0, 2, 2)).tolist()
        vessel = Segment.around(cx, cy, half_length, angle_deg + rng.normal(0, 15))
        chest = _with_cavity(rng, chest, vessel.signed_distance(_X, _Y) - width * 0.8**place)
    zoom = rng.uniform(1, 1.6)
    return _moved(chest, _X / zoom, _Y / zoom)


def outflow_tract(rng: Rng, heart: Frame) -> Frame:
    """Half of the chambers closed, and a vessel that leaves through the crux."""
    angle = rng.uniform(0, 2 * math.pi)
    along = _X * math.cos(angle) + _Y * math.sin(angle)
    lung = _moved(heart, _X * 0.6 + 46 * math.sin(angle), _Y * 0.6 - 46 * math.cos(angle))
    closed = np.minimum(along - rng.uniform(-8, 6), 42 - _RADIUS) / 6
    heart = _blended(heart, np.maximum(heart, lung), closed)
    reach, bend = rng.uniform(22, 42), rng.normal(0, 0.012)
    off_axis = _Y * math.cos(angle) - _X * math.sin(angle) - bend * along**2 + rng.normal(0, 3)
    beyond = np.maximum(0, np.maximum(along - reach, -10 - along))
    distance = np.hypot(off_axis, beyond) - rng.uniform(3.5, 8) + smooth_noise(rng, heart, 7)
    return _blended(heart, _with_cavity(rng, heart, distance), np.clip(0.5 + along / 16, 0, 1))


def stirred(rng: Rng, image: Frame, strength_px: float = 8) -> Frame:
    """The outline kept, and what lies within it out of all order."""
    inner = strength_px * np.clip((46 - _RADIUS) / 14, 0, 1)
    return _moved(image, *(along + inner * smooth_noise(rng, image, 6) for along in (_X, _Y)))


def _folded(rng: Rng, along: Floats) -> Floats:
    """Run to and fro over the middle, from some point on, so that an end is never reached."""
    reach_px, side = rng.uniform(16, 28), rng.choice([-1, 1])
    to_and_fro: Floats = np.abs((along - reach_px) % (4 * reach_px) - 2 * reach_px) - reach_px
    return to_and_fro if rng.random() < 0.5 else np.where(side * along > 0, to_and_fro, along)


def lengthwise(rng: Rng, image: Frame) -> Frame:
    """A trunk that runs on beyond its outline."""
    angle = rng.normal(0, 0.4)
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = _X * cos + _Y * sin, _Y * cos - _X * sin
    along = _folded(rng, along / rng.uniform(1, 1.5))
    return _moved(image, along * cos - across * sin, along * sin + across * cos)


def _beads(rng: Rng) -> Floats:
    period_px = rng.uniform(6, 17)
    phase = (_X + 1.2 * np.sin(_X / 17 + rng.uniform(0, 6))) / period_px + rng.random()
    gaps: Floats = np.clip(
        rng.uniform(0.4, 0.8) + rng.uniform(0.4, 1.3) * np.sin(2 * math.pi * phase), 0, 1
    )
    return gaps


def _with_second_bone(rng: Rng, bone: Frame, gap_px: float) -> Frame:
    offset = _Y - gap_px - rng.normal(0, 0.05) * _X
    copy = _moved(bone, _X * rng.choice([-1, 1]) * rng.uniform(0.95, 1.12), offset)
    dimmed = (copy * rng.uniform(0.75, 1.05)).clip(0, 255).astype(np.uint8)
    return _blended(bone, np.maximum(bone, dimmed), (9 - np.abs(offset)) / 3)


def paired_bones(rng: Rng, bone: Frame) -> Frame:
    """A forearm or a lower leg."""
    return _with_second_bone(rng, bone, rng.choice([-1, 1]) * rng.uniform(9, 17))


def spine(rng: Rng, bone: Frame) -> Frame:
    """One or two rows of vertebrae, which may run on out of the portrait."""
    row = _moved(
        bone, _X / rng.uniform(1, 1.7), _Y * rng.uniform(1, 1.5) - rng.normal(0, 0.002) * _X**2
    )
    tissue = _moved(row, _X, np.abs(_Y) * -1 - rng.uniform(9, 16))
    tissue = np.minimum(tissue, (row * 0.3 + np.median(tissue)).clip(0, 255).astype(np.uint8))
    beads = _beads(rng)
    row = _blended(row, np.minimum(row, tissue), (1 - beads) * np.clip((11 - np.abs(_Y)) / 3, 0, 1))
    if rng.random() < 0.65:
        row = _with_second_bone(rng, row, rng.choice([-1, 1]) * rng.uniform(8, 18))
    shadows = 1 - rng.uniform(0, 0.6) * beads * np.clip(_Y / 20, 0, 1)
    return np.asarray(row * shadows, np.uint8)


def endless(rng: Rng, bone: Frame) -> Frame:
    """A bright line that does not end where its calipers do, as skin or a wall does not."""
    return _moved(bone, _folded(rng, _X / rng.uniform(1, 1.3)), _Y)


def half_foreign(rng: Rng, image: Frame, foreign: Frame) -> Frame:
    angle = rng.uniform(0, 2 * math.pi)
    along = _X * math.cos(angle) + _Y * math.sin(angle) + 6 * smooth_noise(rng, image, 4)
    return _blended(image, foreign, 0.5 + (along + rng.uniform(0, 14)) / 14)


def harmlessly_edited(rng: Rng, image: Frame, is_bone: bool) -> Frame:
    """The same kinds of edit, where they leave the view what it was."""
    kind = rng.integers(3)
    if is_bone:
        if kind == 0:  # The other thigh.
            return _with_second_bone(rng, image, rng.choice([-1, 1]) * rng.uniform(34, 56))
        bow = rng.normal(0, 0.003) * (np.minimum(_X**2, _BONE_REACH_PX**2) - 44**2)
        return _moved(image, _X, (_Y - bow) / rng.uniform(0.9, 1.7))  # Bowed, or short and thick.
    angle = rng.uniform(0, 2 * math.pi)
    if kind == 0:
        spot = np.hypot(_X - 34 * math.cos(angle), _Y - 34 * math.sin(angle)) < rng.uniform(5, 10)
        spot &= cv2.GaussianBlur(image, (0, 0), 3) > 0.8 * np.median(
            image[_RADIUS < _TRUNK_CORE_PX]
        )
        return _grafted(rng, image, spot) if spot.any() else image
    if kind == 1:
        reach_px = rng.uniform(36, 66)
        cx, cy = reach_px * math.cos(angle), reach_px * math.sin(angle)
        vessel = Segment.around(cx, cy, rng.uniform(0.1, 9), math.degrees(angle) + 90)
        return _with_cavity(rng, image, vessel.signed_distance(_X, _Y) - rng.uniform(1.5, 4))
    return stirred(rng, image, strength_px=2)


EDITS: dict[str, tuple[tuple[str, Edit], ...]] = {
    "head": (("head", stirred), ("abdomen", lower_trunk)),
    "abdomen": (
        *[("abdomen", lower_trunk)] * 3,
        ("abdomen", great_vessels),
        ("abdomen", lengthwise),
        ("heart", lengthwise),
    ),
    "heart": (
        *[("heart", outflow_tract)] * 2,
        ("heart", stirred),
        ("heart", lengthwise),
        ("abdomen", great_vessels),
    ),
    "femur": (*[("femur", spine)] * 3, ("femur", paired_bones), ("femur", endless)),
}
"""For each structure, the portraits and edits from which its counterfeits are made."""
