"""True crops, edited into the views that are most easily taken for them.

An exam is mostly views of which there are no training scans: a spine, the kidneys, an outflow
tract. These edits take away what makes a view the standard one, so that the judge has to find it.
Each has a harmless twin, so that the marks of editing are no clue. Sizes are in a crop's pixels.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, smooth_noise
from fetometry.engines.net.crops import CROP_CENTRE, CROP_SIDE_PX, crop_radius_px
from fetometry.engines.net.training.anomalies import grafted, without_stomach
from fetometry.engines.net.training.scenes import as_frame, blended, resampled
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment

_X, _Y = np.meshgrid(*[np.arange(CROP_SIDE_PX, dtype=np.float32) - CROP_CENTRE] * 2)
_RADIUS = np.hypot(_X, _Y)
_TRUNK_RADIUS_PX = crop_radius_px("abdomen")
_TRUNK = Ellipse(CROP_CENTRE, CROP_CENTRE, _TRUNK_RADIUS_PX, _TRUNK_RADIUS_PX)
_TRUNK_CORE_PX = 39
_IS_CORE = _RADIUS < _TRUNK_CORE_PX
_KIDNEY_OFFSET_PX = 27
_SPINE_OFFSETS_PX = (20, 38)
_MAY_BE_SPINE = (_SPINE_OFFSETS_PX[0] < _RADIUS) & (_SPINE_OFFSETS_PX[1] > _RADIUS)

Edit = Callable[[Rng, Frame], Frame | None]
"""Gives None where this crop does not lend itself."""


def _moved(image: Frame, from_x: Floats, from_y: Floats) -> Frame:
    return resampled(image, from_x + CROP_CENTRE, from_y + CROP_CENTRE)


def _either_side(rng: Rng) -> int:
    return int(rng.choice([-1, 1]))


def _with_cavity(rng: Rng, image: Frame, distance: Floats) -> Frame:
    """Darken inside an outline and brighten its wall. Multiplying keeps the speckle."""
    distance = distance + 0.7 * smooth_noise(rng, image, 14)
    usual_grey = float(np.percentile(image[_IS_CORE], 70))
    rim = rng.uniform(0, 0.6) * usual_grey * np.exp(-(((distance - 1.5) / 1.4) ** 2))
    fluid = 1 - rng.uniform(0.6, 0.92) * np.clip(0.5 - distance / 2, 0, 1)
    return as_frame(image * fluid + rim * (1 + 0.4 * smooth_noise(rng, image, 20)))


def _bearing_of_spine(trunk: Frame) -> float:
    """The spine is the brightest spot that lies well inside the ribs."""
    greys = trunk.astype(np.float32)
    spots = cv2.GaussianBlur(greys, (0, 0), 2) - cv2.GaussianBlur(greys, (0, 0), 7)
    brightest = np.argmax(spots * _MAY_BE_SPINE)
    return math.atan2(_Y.flat[brightest], _X.flat[brightest])


def _seen_from_behind(rng: Rng, trunk: Frame, back: float) -> Frame:
    """As the kidneys are scanned: the spine uppermost, and its shadow between them."""
    turn = back + math.pi / 2 + rng.normal(0, 0.25)
    cos, sin = math.cos(turn), math.sin(turn)
    upright = _moved(trunk, _X * cos - _Y * sin, _X * sin + _Y * cos)
    sideways_px = np.abs(_X + 2 * smooth_noise(rng, trunk, 6))
    shadow = np.clip((rng.uniform(5, 14) - sideways_px) / 4, 0, 1) * np.clip((_Y + 26) / 10, 0, 1)
    return as_frame(upright * (1 - rng.uniform(0.2, 0.85) * shadow))


def kidneys(rng: Rng, abdomen: Frame) -> Frame | None:
    """No stomach or vein, and a kidney with a small pelvis on each side of the spine."""
    trunk = without_stomach(rng, abdomen, _TRUNK)
    if trunk is None:
        return None
    back = _bearing_of_spine(abdomen)
    apart = rng.uniform(0.6, 0.95)
    clarity = rng.uniform(0.1, 1)  # Real kidneys are often hard to make out.
    for bearing in (back - apart, back + apart):
        cx = _KIDNEY_OFFSET_PX * math.cos(bearing)
        cy = _KIDNEY_OFFSET_PX * math.sin(bearing)
        kidney = Ellipse(cx, cy, rng.uniform(10, 15), rng.uniform(10, 15), rng.uniform(0, 180))
        distance = kidney.signed_distance(_X, _Y)
        cortex = np.where(distance < 0, rng.uniform(0.05, 0.35), 0)
        capsule = rng.uniform(0.1, 0.5) * np.exp(-(distance**2) / 2)
        trunk = as_frame(trunk * (1 + clarity * (capsule - cortex)))
        pelvis = Ellipse(cx, cy, rng.uniform(2.5, 6), rng.uniform(1, 3), rng.uniform(0, 180))
        if chance(rng, 0.3 + 0.7 * clarity):
            trunk = _with_cavity(rng, trunk, pelvis.signed_distance(_X, _Y))
    return _seen_from_behind(rng, trunk, back) if chance(rng, 0.5) else trunk


def great_vessels(rng: Rng, abdomen: Frame) -> Frame | None:
    """A chest above the heart: a long vessel, and two round ones beside it."""
    chest = without_stomach(rng, abdomen, _TRUNK)
    if chest is None:
        return None
    angle_deg = rng.uniform(0, 360)
    width = rng.uniform(4, 7.5)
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
    cos, sin = math.cos(angle), math.sin(angle)
    along = _X * cos + _Y * sin
    lung = _moved(heart, _X * 0.6 + 46 * sin, _Y * 0.6 - 46 * cos)
    closed = np.minimum(along - rng.uniform(-8, 6), 42 - _RADIUS) / 6
    heart = blended(heart, np.maximum(heart, lung), closed)
    off_axis = _Y * cos - _X * sin - rng.normal(0, 0.012) * along**2 + rng.normal(0, 3)
    beyond = np.maximum(0, np.maximum(along - rng.uniform(22, 42), -10 - along))
    distance = np.hypot(off_axis, beyond) - rng.uniform(3.5, 8) + smooth_noise(rng, heart, 7)
    return blended(heart, _with_cavity(rng, heart, distance), 0.5 + along / 16)


def stirred(rng: Rng, image: Frame, strength_px: float = 8) -> Frame:
    """The outline kept, and what lies within it out of all order."""
    inner = strength_px * np.clip((46 - _RADIUS) / 14, 0, 1)
    from_x = _X + inner * smooth_noise(rng, image, 6)
    from_y = _Y + inner * smooth_noise(rng, image, 6)
    return _moved(image, from_x, from_y)


def _folded(rng: Rng, along: Floats) -> Floats:
    """Run to and fro over the middle, from some point on, so that an end is never reached."""
    reach_px = rng.uniform(16, 28)
    to_and_fro: Floats = np.abs((along - reach_px) % (4 * reach_px) - 2 * reach_px) - reach_px
    if chance(rng, 0.5):
        return to_and_fro
    return np.where(_either_side(rng) * along > 0, to_and_fro, along)


def lengthwise(rng: Rng, image: Frame) -> Frame:
    """A trunk that runs on beyond its outline."""
    angle = rng.normal(0, 0.4)
    cos, sin = math.cos(angle), math.sin(angle)
    along = _folded(rng, (_X * cos + _Y * sin) / rng.uniform(1, 1.5))
    across = _Y * cos - _X * sin
    return _moved(image, along * cos - across * sin, along * sin + across * cos)


def _beads(rng: Rng) -> Floats:
    period_px = rng.uniform(6, 17)
    phase = (_X + 1.2 * np.sin(_X / 17 + rng.uniform(0, 6))) / period_px + rng.random()
    wave = rng.uniform(0.4, 0.8) + rng.uniform(0.4, 1.3) * np.sin(2 * math.pi * phase)
    return np.asarray(np.clip(wave, 0, 1))


def _with_second_bone(rng: Rng, bone: Frame, gap_px: float) -> Frame:
    offset = _Y - _either_side(rng) * gap_px - rng.normal(0, 0.05) * _X
    copy = _moved(bone, _X * _either_side(rng) * rng.uniform(0.95, 1.12), offset)
    dimmed = as_frame(copy * rng.uniform(0.75, 1.05))
    return blended(bone, np.maximum(bone, dimmed), (9 - np.abs(offset)) / 3)


def paired_bones(rng: Rng, bone: Frame) -> Frame:
    """A forearm or a lower leg."""
    return _with_second_bone(rng, bone, rng.uniform(9, 17))


def spine(rng: Rng, bone: Frame) -> Frame:
    """One or two rows of vertebrae, which may run on out of the crop."""
    curved_y = _Y * rng.uniform(1, 1.5) - rng.normal(0, 0.002) * _X**2
    row = _moved(bone, _X / rng.uniform(1, 1.7), curved_y)
    tissue = _moved(row, _X, -np.abs(_Y) - rng.uniform(9, 16))
    tissue = np.minimum(tissue, as_frame(row * 0.3 + np.median(tissue)))
    beads = _beads(rng)
    row = blended(row, np.minimum(row, tissue), (1 - beads) * np.clip((11 - np.abs(_Y)) / 3, 0, 1))
    if chance(rng, 0.65):
        row = _with_second_bone(rng, row, rng.uniform(8, 18))
    shadows = 1 - rng.uniform(0, 0.6) * beads * np.clip(_Y / 20, 0, 1)
    return as_frame(row * shadows)


def endless(rng: Rng, bone: Frame) -> Frame:
    """A bright line that does not end where its calipers do, as skin or a wall does not."""
    return _moved(bone, _folded(rng, _X / rng.uniform(1, 1.3)), _Y)


def half_foreign(rng: Rng, image: Frame, foreign: Frame) -> Frame:
    angle = rng.uniform(0, 2 * math.pi)
    along = _X * math.cos(angle) + _Y * math.sin(angle) + 6 * smooth_noise(rng, image, 4)
    return blended(image, foreign, 0.5 + (along + rng.uniform(0, 14)) / 14)


def harmlessly_edited(rng: Rng, image: Frame, is_bone: bool) -> Frame:
    """The same kinds of edit, where they leave the view what it was."""
    if is_bone:  # The other thigh.
        return _with_second_bone(rng, image, rng.uniform(34, 56))
    kind = rng.choice(("graft", "vessel", "stir"))
    angle = rng.uniform(0, 2 * math.pi)
    if kind == "graft":
        spot = np.hypot(_X - 34 * math.cos(angle), _Y - 34 * math.sin(angle)) < rng.uniform(5, 10)
        spot &= cv2.GaussianBlur(image, (0, 0), 3) > 0.8 * np.median(image[_IS_CORE])
        return grafted(rng, image, _TRUNK, spot) if spot.any() else image
    if kind == "vessel":
        reach_px = rng.uniform(36, 66)
        cx, cy = reach_px * math.cos(angle), reach_px * math.sin(angle)
        vessel = Segment.around(cx, cy, rng.uniform(0.1, 9), math.degrees(angle) + 90)
        return _with_cavity(rng, image, vessel.signed_distance(_X, _Y) - rng.uniform(1.5, 4))
    return stirred(rng, image, strength_px=2)


EDITS: dict[str, dict[tuple[str, Edit], int]] = {
    "head": {("head", stirred): 1, ("abdomen", kidneys): 1},
    "abdomen": {
        ("abdomen", kidneys): 4,
        ("abdomen", great_vessels): 1,
        ("abdomen", lengthwise): 1,
        ("heart", lengthwise): 1,
    },
    "heart": {
        ("heart", outflow_tract): 2,
        ("heart", stirred): 1,
        ("heart", lengthwise): 1,
        ("abdomen", great_vessels): 1,
    },
    "femur": {("femur", spine): 3, ("femur", paired_bones): 1, ("femur", endless): 1},
}
"""For each structure: the crop and the edit that make each hard negative, and its odds."""
