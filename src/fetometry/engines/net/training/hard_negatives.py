"""True crops, edited into the views that are most easily taken for them.

An exam is mostly views of which there are no training scans: a spine, the kidneys, an outflow
tract. These edits take away what makes a view the standard one, so that the judge has to find it.
True crops get harmless edits of the same kinds, so that the marks of editing are no clue.

Sizes are in a crop's pixels, and `_X` and `_Y` count them from its centre.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, smooth_noise
from fetometry.engines.net.crops import CROP_CENTRE, CROP_SIDE_PX, crop_radius_px
from fetometry.engines.net.training.anomalies import grafted, without_stomach
from fetometry.engines.net.training.scenes import as_frame, blended, either_sign, ramp, resampled
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment

_X, _Y = np.meshgrid(*[np.arange(CROP_SIDE_PX, dtype=np.float32) - CROP_CENTRE] * 2)
_RADIUS = np.hypot(_X, _Y)
_TRUNK_RADIUS_PX = crop_radius_px("abdomen")
_TRUNK = Ellipse(CROP_CENTRE, CROP_CENTRE, _TRUNK_RADIUS_PX, _TRUNK_RADIUS_PX)
_TRUNK_CORE_PX = 39
_IS_CORE = _RADIUS < _TRUNK_CORE_PX
_KIDNEY_OFFSET_PX = 27
_NEAREST_SPINE_PX, _FURTHEST_SPINE_PX = 20, 38
_MAY_BE_SPINE = (_RADIUS > _NEAREST_SPINE_PX) & (_RADIUS < _FURTHEST_SPINE_PX)
_HEART_EDGE_PX = 42
_OUTSIDE_ANATOMY_PX = 46

Edit = Callable[[Rng, Frame], Frame | None]
"""Gives None where this crop does not lend itself."""


def _moved(image: Frame, from_x: Floats, from_y: Floats) -> Frame:
    return resampled(image, from_x + CROP_CENTRE, from_y + CROP_CENTRE)


def _along_and_across(angle: float) -> tuple[Floats, Floats]:
    """Each pixel's coordinates on axes that are turned by that angle."""
    cos, sin = math.cos(angle), math.sin(angle)
    return _X * cos + _Y * sin, _Y * cos - _X * sin


def _with_cavity(rng: Rng, image: Frame, outside_px: Floats) -> Frame:
    """Darken inside an outline and brighten its wall. Multiplying keeps the speckle."""
    outside_px = outside_px + 0.7 * smooth_noise(rng, image, 14)
    usual_grey = float(np.percentile(image[_IS_CORE], 70))
    wall_grey = rng.uniform(0, 0.6) * usual_grey
    wall = wall_grey * np.exp(-(((outside_px - 1.5) / 1.4) ** 2))
    darkness = rng.uniform(0.6, 0.92)
    gain = 1 - darkness * ramp(-outside_px, width=2)
    grain = 1 + 0.4 * smooth_noise(rng, image, 20)
    return as_frame(image * gain + wall * grain)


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
    half_width_px = rng.uniform(5, 14)
    in_line_with_spine = np.clip((half_width_px - sideways_px) / 4, 0, 1)
    below_spine = np.clip((_Y + 26) / 10, 0, 1)
    shadow = in_line_with_spine * below_spine
    darkness = rng.uniform(0.2, 0.85)
    return as_frame(upright * (1 - darkness * shadow))


def _with_kidney(rng: Rng, trunk: Frame, bearing: float, clarity: float) -> Frame:
    """A dark cortex in a bright capsule, and often a pelvis with urine in it."""
    cx = _KIDNEY_OFFSET_PX * math.cos(bearing)
    cy = _KIDNEY_OFFSET_PX * math.sin(bearing)
    kidney = Ellipse(cx, cy, rng.uniform(10, 15), rng.uniform(10, 15), rng.uniform(0, 180))
    outside_px = kidney.signed_distance(_X, _Y)
    cortex = np.where(outside_px < 0, rng.uniform(0.05, 0.35), 0)
    capsule = rng.uniform(0.1, 0.5) * np.exp(-(outside_px**2) / 2)
    trunk = as_frame(trunk * (1 + clarity * (capsule - cortex)))
    pelvis = Ellipse(cx, cy, rng.uniform(2.5, 6), rng.uniform(1, 3), rng.uniform(0, 180))
    if chance(rng, 0.3 + 0.7 * clarity):
        return _with_cavity(rng, trunk, pelvis.signed_distance(_X, _Y))
    return trunk


def kidneys(rng: Rng, abdomen: Frame) -> Frame | None:
    """No stomach or vein, and a kidney with a small pelvis on each side of the spine."""
    trunk = without_stomach(rng, abdomen, _TRUNK)
    if trunk is None:
        return None
    back = _bearing_of_spine(abdomen)
    apart = rng.uniform(0.6, 0.95)
    clarity = rng.uniform(0.1, 1)  # Real kidneys are often hard to make out.
    for bearing in (back - apart, back + apart):
        trunk = _with_kidney(rng, trunk, bearing, clarity)
    return _seen_from_behind(rng, trunk, back) if chance(rng, 0.5) else trunk


def great_vessels(rng: Rng, abdomen: Frame) -> Frame | None:
    """A chest above the heart: a long vessel, and two round ones beside it."""
    chest = without_stomach(rng, abdomen, _TRUNK)
    if chest is None:
        return None
    angle_deg = rng.uniform(0, 360)
    width = rng.uniform(4, 7.5)
    across = np.array([-math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))])
    # The pulmonary artery, the aorta and the vena cava lie in a row, each smaller than the last.
    half_lengths = rng.uniform(low=(10, 0.1, 0.1), high=(26, 14, 1))
    for place, half_length in enumerate(half_lengths):
        cx, cy = (across * (place - 1) * 2.1 * width + rng.normal(0, 2, 2)).tolist()
        vessel = Segment.around(cx, cy, half_length, angle_deg + rng.normal(0, 15))
        chest = _with_cavity(rng, chest, vessel.signed_distance(_X, _Y) - width * 0.8**place)
    zoom = rng.uniform(1, 1.6)
    return _moved(chest, _X / zoom, _Y / zoom)


def outflow_tract(rng: Rng, heart: Frame) -> Frame:
    """Half of the chambers closed, and a vessel that leaves through the crux."""
    angle = rng.uniform(0, 2 * math.pi)
    along, across = _along_and_across(angle)
    lung_x = _OUTSIDE_ANATOMY_PX * math.sin(angle)
    lung_y = -_OUTSIDE_ANATOMY_PX * math.cos(angle)
    lung = _moved(heart, _X * 0.6 + lung_x, _Y * 0.6 + lung_y)
    inside_closed_half_px = np.minimum(along - rng.uniform(-8, 6), _HEART_EDGE_PX - _RADIUS)
    heart = blended(heart, np.maximum(heart, lung), inside_closed_half_px / 6)

    curvature = rng.normal(0, 0.012)
    off_axis_px = across - curvature * along**2 + rng.normal(0, 3)
    start_px, end_px = -10, rng.uniform(22, 42)
    past_ends_px = np.maximum(0, np.maximum(along - end_px, start_px - along))
    radius_px = rng.uniform(3.5, 8)
    outside_px = np.hypot(off_axis_px, past_ends_px) - radius_px + smooth_noise(rng, heart, 7)
    return blended(heart, _with_cavity(rng, heart, outside_px), ramp(along, width=16))


def stirred(rng: Rng, image: Frame, strength_px: float = 8) -> Frame:
    """The outline stays, and what lies within it is warped at random."""
    inner = strength_px * np.clip((_OUTSIDE_ANATOMY_PX - _RADIUS) / 14, 0, 1)
    from_x = _X + inner * smooth_noise(rng, image, 6)
    from_y = _Y + inner * smooth_noise(rng, image, 6)
    return _moved(image, from_x, from_y)


def _folded(rng: Rng, along: Floats) -> Floats:
    """Coordinates that mirror the middle over and over, on one side or both, to hide an end."""
    reach_px = rng.uniform(16, 28)
    to_and_fro: Floats = np.abs((along - reach_px) % (4 * reach_px) - 2 * reach_px) - reach_px
    if chance(rng, 0.5):
        return to_and_fro
    return np.where(either_sign(rng) * along > 0, to_and_fro, along)


def lengthwise(rng: Rng, image: Frame) -> Frame:
    """A trunk that runs on beyond its outline."""
    angle = rng.normal(0, 0.4)
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = _along_and_across(angle)
    stretch = rng.uniform(1, 1.5)
    along = _folded(rng, along / stretch)
    return _moved(image, along * cos - across * sin, along * sin + across * cos)


def _beads(rng: Rng) -> Floats:
    """1 on each vertebra of a level spine, and 0 between them. Their spacing varies a little."""
    period_px = rng.uniform(6, 17)
    phase = (_X + 1.2 * np.sin(_X / 17 + rng.uniform(0, 6))) / period_px + rng.random()
    wave = rng.uniform(0.4, 0.8) + rng.uniform(0.4, 1.3) * np.sin(2 * math.pi * phase)
    return np.asarray(np.clip(wave, 0, 1))


def _with_second_bone(rng: Rng, bone: Frame, gap_px: float) -> Frame:
    """A copy of the bone, above or below it."""
    side = either_sign(rng)
    slope = rng.normal(0, 0.05)
    from_copy_px = _Y - side * gap_px - slope * _X
    mirror = either_sign(rng)
    shortening = rng.uniform(0.95, 1.12)
    copy = _moved(bone, _X * mirror * shortening, from_copy_px)
    dimmed = as_frame(copy * rng.uniform(0.75, 1.05))
    near_copy = (9 - np.abs(from_copy_px)) / 3
    return blended(bone, np.maximum(bone, dimmed), near_copy)


def paired_bones(rng: Rng, bone: Frame) -> Frame:
    """A forearm or a lower leg."""
    return _with_second_bone(rng, bone, rng.uniform(9, 17))


def spine(rng: Rng, bone: Frame) -> Frame:
    """One or two rows of vertebrae, which may run on out of the crop."""
    curved_y = _Y * rng.uniform(1, 1.5) - rng.normal(0, 0.002) * _X**2
    row = _moved(bone, _X / rng.uniform(1, 1.7), curved_y)
    # The gaps between the vertebrae are filled with the tissue that lies above the bone.
    tissue = _moved(row, _X, -np.abs(_Y) - rng.uniform(9, 16))
    tissue = np.minimum(tissue, as_frame(row * 0.3 + np.median(tissue)))
    beads = _beads(rng)
    on_the_bone = np.clip((11 - np.abs(_Y)) / 3, 0, 1)
    row = blended(row, np.minimum(row, tissue), (1 - beads) * on_the_bone)
    if chance(rng, 0.65):
        row = _with_second_bone(rng, row, rng.uniform(8, 18))
    shadows = 1 - rng.uniform(0, 0.6) * beads * np.clip(_Y / 20, 0, 1)
    return as_frame(row * shadows)


def endless(rng: Rng, bone: Frame) -> Frame:
    """A bright line that does not end where its calipers do, as skin or a wall does not."""
    return _moved(bone, _folded(rng, _X / rng.uniform(1, 1.3)), _Y)


def half_foreign(rng: Rng, image: Frame, foreign: Frame) -> Frame:
    """Half of the crop or more comes from another view."""
    along, _ = _along_and_across(rng.uniform(0, 2 * math.pi))
    wavy = along + 6 * smooth_noise(rng, image, 4)
    return blended(image, foreign, ramp(wavy + rng.uniform(0, 14), width=14))


def _with_graft_by_the_wall(rng: Rng, image: Frame, bearing: float) -> Frame:
    """Only tissue is covered, so that the stomach stays."""
    reach_px = 34
    from_spot_px = np.hypot(_X - reach_px * math.cos(bearing), _Y - reach_px * math.sin(bearing))
    is_tissue = cv2.GaussianBlur(image, (0, 0), 3) > 0.8 * np.median(image[_IS_CORE])
    spot = is_tissue & (from_spot_px < rng.uniform(5, 10))
    return grafted(rng, image, _TRUNK, spot) if spot.any() else image


def _with_outer_vessel(rng: Rng, image: Frame, bearing: float) -> Frame:
    reach_px = rng.uniform(36, 66)
    cx, cy = reach_px * math.cos(bearing), reach_px * math.sin(bearing)
    vessel = Segment.around(cx, cy, rng.uniform(0.1, 9), math.degrees(bearing) + 90)
    radius_px = rng.uniform(1.5, 4)
    return _with_cavity(rng, image, vessel.signed_distance(_X, _Y) - radius_px)


def harmlessly_edited(rng: Rng, image: Frame, is_bone: bool) -> Frame:
    """The same kinds of edit, where they leave the view what it was."""
    if is_bone:  # The other thigh.
        return _with_second_bone(rng, image, gap_px=rng.uniform(34, 56))
    kind = rng.choice(("graft", "vessel", "stir"))
    bearing = rng.uniform(0, 2 * math.pi)
    if kind == "graft":
        return _with_graft_by_the_wall(rng, image, bearing)
    if kind == "vessel":
        return _with_outer_vessel(rng, image, bearing)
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
