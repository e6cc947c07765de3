"""Other surroundings for the same anatomy: another scan's, or the layers just under the probe."""

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.training.scenes import (
    BLACK,
    along_and_across,
    as_frame,
    blended,
    brightness_centile,
    either_sign,
    pixel_axes,
    radii_from_centre,
    resampled_about,
    wobble,
)
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment, Shape


def _body_around(rng: Rng, shape: Shape) -> Ellipse:
    """A bone comes with its thigh and its shadow, and an outline is its own body."""
    if isinstance(shape, Ellipse):
        return shape
    cx, cy = shape.centre
    half_length = shape.radius
    half_width = rng.uniform(0.45, 0.9) * half_length
    return Ellipse(cx, cy + 0.1 * half_length, 1.25 * half_length, half_width, shape.angle_deg)


def _nearness(rng: Rng, image: Frame, body: Ellipse, margin: float) -> Floats:
    """1 on a body and for a margin of its radii around it, then fading to 0 on a wavy line."""
    radii = radii_from_centre(image, body)
    waves = np.clip(wobble(rng, image, body.b), -1.5, 1.5)
    reach = 1 + margin * (1 + 0.5 * waves)
    fade = rng.uniform(0.1, 0.3) + 0.3 * margin
    return np.asarray(np.clip(1 + (reach - radii) / fade, 0, 1))


def covered(rng: Rng, image: Frame, shape: Shape, tissue: Frame) -> Frame:
    """A scan whose anatomy is replaced by other tissue, within its own fan."""
    share = _nearness(rng, image, _body_around(rng, shape), margin=0.12)
    return blended(image, tissue, share * (image >= BLACK))


def _with_pool(rng: Rng, host: Frame, body: Ellipse) -> Frame:
    """Amniotic fluid, on whose floor or wall a young fetus lies."""
    radius_px = body.a * rng.uniform(1.3, 2.6)
    cx = body.cx + rng.normal(0, 0.6) * body.a
    cy = body.cy - rng.uniform(-0.2, 0.7) * body.a
    pool = Ellipse(cx, cy, radius_px, radius_px * rng.uniform(0.5, 0.9), rng.normal(0, 25))
    depth_px = 0.2 * pool.b * wobble(rng, host, pool.b) - pool.signed_distance(*pixel_axes(host))
    darkness = rng.uniform(0.7, 0.97)
    return as_frame(host * (1 - darkness * np.clip(depth_px / 2, 0, 1)))


def _mean_grey(image: Frame, where: np.ndarray) -> float:
    grey, *_other_channels = cv2.mean(image, where.view(np.uint8))
    return grey


def transplanted(rng: Rng, guest: Frame, shape: Shape, host: Frame) -> Frame:
    """The guest's anatomy and what lies close to it, set into another scan."""
    body = _body_around(rng, shape)
    if chance(rng, 0.45):
        host = _with_pool(rng, host, body)
    share = _nearness(rng, guest, body, margin=rng.uniform(0.06, 0.6))
    host_grey = _mean_grey(host, where=host >= BLACK)
    guest_grey = _mean_grey(guest, where=share == 1)
    matching_gain = np.clip((host_grey + 10) / (guest_grey + 10), 0.5, 2)
    gain = matching_gain ** rng.uniform(0.4, 1)  # Real anatomy may be brighter or darker too.
    levelled = np.asarray(cv2.convertScaleAbs(guest, alpha=gain), np.uint8)
    return blended(host, levelled, share)


def with_skin_line(rng: Rng, image: Frame, bone: Segment) -> Frame:
    """A line above a bone that is as bright as it, but longer and curved."""
    along, across = along_and_across(image, bone)
    gap_px = rng.uniform(0.17, 0.6) * bone.radius
    curve_px = rng.normal(0, 0.07) * np.minimum(along**2 / bone.radius, 2 * bone.radius)
    from_line_px = across + gap_px - curve_px - rng.normal(0, 0.04) * along
    stretch = rng.uniform(1.3, 2.6) * either_sign(rng)
    slid = (along - rng.normal(0, 0.15) * bone.radius) / stretch
    line = resampled_about(image, bone, slid, from_line_px * rng.uniform(1, 1.8))
    line = as_frame(line * np.float32(rng.uniform(0.7, 1.1)))
    half_width_px = 0.11 * bone.radius
    share = 3 * (1 - np.abs(from_line_px) / half_width_px)
    return blended(image, np.maximum(image, line), share)


def _layered_wall(
    rng: Rng, image: Frame, depth_in_walls: Floats, anatomy_radius_px: float
) -> Frame:
    """Skin, fat and muscle: bands of random brightness, which follow the probe's face."""
    layer_count = int(rng.integers(5, 14))
    layer_brightness = rng.random(layer_count) ** 1.5
    wavy_depth = depth_in_walls + 0.04 * wobble(rng, image, period_px=0.6 * anatomy_radius_px)
    brightness = np.interp(wavy_depth * layer_count, np.arange(layer_count), layer_brightness)
    brightest = brightness_centile(image, 99) * rng.uniform(0.7, 1.2)
    grain = 1 + 0.15 * wobble(rng, image, period_px=0.06 * anatomy_radius_px + 1)
    return as_frame(brightest * (0.25 + 0.85 * brightness) * grain)


def under_the_probe(rng: Rng, image: Frame, shape: Shape) -> Frame:
    """The probe's curved face just above the anatomy, with the bright layers of a thin wall."""
    x, y = pixel_axes(image)
    centre_x, _ = shape.centre
    outline_x, outline_y = shape.outline(16).T
    top_y = float(outline_y.min())
    face_radius_px = shape.radius * rng.uniform(1.3, 5)
    wall_px = shape.radius * rng.uniform(0.2, 0.7)
    apex_x = centre_x + rng.normal(0, 0.3) * shape.radius
    apex_y = top_y - wall_px - face_radius_px
    depth_px = np.sqrt((x - apex_x) ** 2 + (y - apex_y) ** 2) - face_radius_px

    wall = _layered_wall(rng, image, depth_px / wall_px, shape.radius)
    wall_share = (0.85 * wall_px - depth_px) / (0.3 * wall_px)
    scan = blended(image, wall, wall_share)

    # The fan holds all of the anatomy, and widens with depth.
    widest_px = float(np.abs(outline_x - apex_x).max()) * rng.uniform(1.08, 1.6)
    spread_px = rng.uniform(0.45, 0.8) * (y - top_y)
    is_in_fan = (depth_px > 0) & (np.abs(x - apex_x) < widest_px + spread_px)
    return np.asarray(scan * is_in_fan, np.uint8)
