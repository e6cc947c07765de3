"""What real screens add to a scan: borders, text, rulers and calipers."""

import string

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, point
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Ellipse, Frame, Segment, Shape, resizing

_LETTERS = list(string.ascii_letters + string.digits * 3 + " " * 10 + ".:/%")


def keep_fan(rng: Rng, image: Frame) -> None:
    rows, columns = image.shape
    apex = int(columns * rng.uniform(0.45, 0.55)), -int(rows * rng.uniform(0.3, 1.2))
    reach = int(rows * rng.uniform(0.95, 1.1)) - apex[1]
    half_angle = rng.uniform(24, 42)
    fan = np.zeros_like(image)
    cv2.ellipse(fan, apex, (reach, reach), 90, -half_angle, half_angle, 255, -1)
    image &= fan


def write_text(rng: Rng, image: Frame, at: tuple[int, int], lines: int, grey: int) -> None:
    size = rng.uniform(0.22, 0.6)
    for line in range(lines):
        words = "".join(rng.choice(_LETTERS, rng.integers(3, 22)))
        origin = at[0], at[1] + int(line * size * 36)
        cv2.putText(image, words, origin, cv2.FONT_HERSHEY_SIMPLEX, size, grey, 1, cv2.LINE_AA)


def add_screen(rng: Rng, image: Frame) -> None:
    """Draw a scanner's banner, read-outs, depth ruler and grey bar."""
    rows, columns = image.shape
    ink = int(rng.integers(150, 256))
    if chance(rng, 0.3):
        image[: rng.integers(8, rows // 9)] = rng.integers(0, 120)
    for _ in range(rng.integers(1, 5)):
        write_text(rng, image, point(rng, image), int(rng.integers(1, 5)), ink)
    if chance(rng, 0.5):
        x = int(columns * rng.choice([0.03, 0.1, 0.88, 0.95]))
        image[:: rng.integers(8, 40), x : x + rng.integers(2, 9)] = ink
    if chance(rng, 0.3):
        x, y = int(columns * rng.choice([0.01, 0.95])), int(rng.integers(rows // 2))
        image[y : y + rows // 3, x : x + 10] = np.linspace(255, 0, rows // 3)[:, None]


def add_calipers(rng: Rng, image: Frame, near: Shape | None) -> None:
    """Draw calipers that are usually misplaced, so that the network learns to ignore them."""
    centre = near.centre if near else point(rng, image)
    radius = near.radius if near else rng.uniform(40, 160)
    slip = rng.choice([0.06, 0.12, 0.2])
    cx, cy = rng.normal(centre, 0.5 * slip * radius).tolist()
    radii = radius, near.b if isinstance(near, Ellipse) else 0.85 * radius
    a, b = (np.exp(rng.normal(0, slip, 2)) * radii).tolist()
    angle_deg = near.angle_deg + rng.normal(0, 30 * slip) if near else rng.uniform(0, 180)
    oval = Ellipse(cx, cy, a, b, angle_deg)
    is_line = isinstance(near, Segment) or chance(rng, 0.2)
    axes = [oval.major_axis] if is_line else [oval.major_axis, oval.minor_axis]
    ink, width = int(rng.integers(170, 256)), int(rng.integers(1, 3))
    for trace in [axes[0] if is_line else oval, *axes[1 : rng.integers(3)]]:
        points = trace.outline(int(rng.integers(20, 120))).round().astype(np.int32)
        style = rng.choice(("solid", "dotted", "none"), p=(0.2, 0.65, 0.15))
        if style == "solid":
            cv2.polylines(image, [points], True, ink, width, cv2.LINE_AA)
        elif style == "dotted":
            cv2.polylines(image, list(points[:, None]), True, ink, width + 1)
    marker, size = int(rng.integers(2)), int(rng.integers(6, 30))
    is_labelled = chance(rng, 0.3)
    for x, y in np.concatenate([axis.ends for axis in axes]).round().astype(int).tolist():
        cv2.drawMarker(image, (x, y), ink, marker, size, width)
        if is_labelled:
            label = "".join(rng.choice(_LETTERS, rng.integers(1, 4)))
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(image, label, (x + size // 2, y + size // 2), font, size / 36, ink, width)


def blank_overlay(view: Frame) -> Frame:
    """Marks are drawn at twice a view's size, since a screen's are finer than its pixels."""
    return np.zeros((2 * view.shape[0], 2 * view.shape[1]), np.uint8)


def overlaid(rng: Rng, view: Frame, overlay: Frame) -> Frame:
    """Marks are bright, or on some scanners dark wherever the tissue is bright."""
    marks = rescaled(overlay, 0.5, 0.5)[0]
    if chance(rng, 0.7):
        return np.asarray(cv2.addWeighted(view, 1, marks, 0.85, 0))
    is_dark_tissue = view < rng.uniform(70, 140)
    ink = np.where(is_dark_tissue, np.uint8(255), np.uint8(0))
    share = marks / np.float32(255)
    return np.asarray(cv2.blendLinear(ink, view, share, 1 - share))


def cluttered(rng: Rng, view: Frame, near: Shape | None, screen_share: float) -> Frame:
    """Some views get a screen's text, and some get calipers near their anatomy."""
    has_screen = chance(rng, screen_share)
    has_calipers = chance(rng, 0.28)
    if not (has_screen or has_calipers):
        return view
    overlay = blank_overlay(view)
    if has_screen:
        add_screen(rng, overlay)
    if has_calipers:
        add_calipers(rng, overlay, near and near.transformed(resizing(2, 2)))
    return overlaid(rng, view, overlay)
