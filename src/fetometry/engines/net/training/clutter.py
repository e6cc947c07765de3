"""What real screens add to a scan: borders, text, rulers and calipers."""

import string

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, point
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Ellipse, Frame, Segment, Shape, resizing

_LETTERS = list(string.ascii_letters + string.digits * 3 + " " * 10 + ".:/%")
"""Digits and spaces are repeated, since a screen has more of them."""
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LINE_PX = 36
"""From one line of text to the next, at a font scale of 1."""


def keep_fan(rng: Rng, image: Frame) -> None:
    """Black out, in place, all that lies outside a curved probe's fan."""
    rows, columns = image.shape
    apex_x = int(columns * rng.uniform(0.45, 0.55))
    apex_y = -int(rows * rng.uniform(0.3, 1.2))
    reach_px = int(rows * rng.uniform(0.95, 1.1)) - apex_y
    half_angle_deg = rng.uniform(24, 42)
    fan = np.zeros_like(image)
    cv2.ellipse(
        fan,
        center=(apex_x, apex_y),
        axes=(reach_px, reach_px),
        angle=90,
        startAngle=-half_angle_deg,
        endAngle=half_angle_deg,
        color=255,
        thickness=cv2.FILLED,
    )
    image &= fan


def write_text(rng: Rng, image: Frame, at: tuple[int, int], lines: int, grey: int) -> None:
    left, top = at
    font_scale = rng.uniform(0.22, 0.6)
    for line in range(lines):
        words = "".join(rng.choice(_LETTERS, rng.integers(3, 22)))
        origin = left, top + int(line * font_scale * _LINE_PX)
        cv2.putText(image, words, origin, _FONT, font_scale, grey, 1, cv2.LINE_AA)


def _add_banner(rng: Rng, image: Frame) -> None:
    grey = rng.integers(0, 120)
    height_px = rng.integers(8, len(image) // 9)
    image[:height_px] = grey


def _add_ruler(rng: Rng, image: Frame, ink: int) -> None:
    _, columns = image.shape
    left = int(columns * rng.choice([0.03, 0.1, 0.88, 0.95]))
    pitch_px = rng.integers(8, 40)
    tick_px = rng.integers(2, 9)
    image[::pitch_px, left : left + tick_px] = ink


def _add_grey_bar(rng: Rng, image: Frame) -> None:
    rows, columns = image.shape
    left = int(columns * rng.choice([0.01, 0.95]))
    top = int(rng.integers(rows // 2))
    width_px, height_px = 10, rows // 3
    image[top : top + height_px, left : left + width_px] = np.linspace(255, 0, height_px)[:, None]


def add_screen(rng: Rng, image: Frame) -> None:
    """Draw a scanner's banner, read-outs, depth ruler and grey bar."""
    ink = int(rng.integers(150, 256))
    if chance(rng, 0.3):
        _add_banner(rng, image)
    for _ in range(rng.integers(1, 5)):
        write_text(rng, image, at=point(rng, image), lines=int(rng.integers(1, 5)), grey=ink)
    if chance(rng, 0.5):
        _add_ruler(rng, image, ink)
    if chance(rng, 0.3):
        _add_grey_bar(rng, image)


def _misplaced_oval(rng: Rng, image: Frame, near: Shape | None) -> Ellipse:
    centre = near.centre if near else point(rng, image)
    radius = near.radius if near else rng.uniform(40, 160)
    short_radius = near.b if isinstance(near, Ellipse) else 0.85 * radius
    error_share = rng.choice([0.06, 0.12, 0.2])
    cx, cy = rng.normal(centre, 0.5 * error_share * radius).tolist()
    stretches = np.exp(rng.normal(0, error_share, 2))
    a, b = (stretches * (radius, short_radius)).tolist()
    angle_deg = near.angle_deg + rng.normal(0, 30 * error_share) if near else rng.uniform(0, 180)
    return Ellipse(cx, cy, a, b, angle_deg)


def _add_trace(rng: Rng, image: Frame, trace: Shape, ink: int, width_px: int) -> None:
    point_count = int(rng.integers(20, 120))
    points = trace.outline(point_count).round().astype(np.int32)
    style = rng.choice(("solid", "dotted", "none"), p=(0.2, 0.65, 0.15))
    if style == "solid":
        cv2.polylines(image, [points], True, ink, width_px, cv2.LINE_AA)
    elif style == "dotted":  # Each point is a line of its own.
        cv2.polylines(image, list(points[:, None]), True, ink, width_px + 1)


def _add_end_marks(rng: Rng, image: Frame, axes: list[Segment], ink: int, width_px: int) -> None:
    marker = (cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS)[rng.integers(2)]
    size_px = int(rng.integers(6, 30))
    is_labelled = chance(rng, 0.3)
    ends = np.concatenate([axis.ends for axis in axes])
    for x, y in ends.round().astype(int).tolist():
        cv2.drawMarker(image, (x, y), ink, marker, size_px, width_px)
        if is_labelled:
            label = "".join(rng.choice(_LETTERS, rng.integers(1, 4)))
            beside = x + size_px // 2, y + size_px // 2
            cv2.putText(image, label, beside, _FONT, size_px / _LINE_PX, ink, width_px)


def add_calipers(rng: Rng, image: Frame, near: Shape | None) -> None:
    """Draw calipers that are usually misplaced, so that the network learns to ignore them."""
    oval = _misplaced_oval(rng, image, near)
    is_line = isinstance(near, Segment) or chance(rng, 0.2)
    ink = int(rng.integers(170, 256))
    width_px = int(rng.integers(1, 3))
    shows_short_axis = rng.integers(3) > 1
    _add_trace(rng, image, oval.major_axis if is_line else oval, ink, width_px)
    if shows_short_axis and not is_line:
        _add_trace(rng, image, oval.minor_axis, ink, width_px)
    axes = [oval.major_axis] if is_line else [oval.major_axis, oval.minor_axis]
    _add_end_marks(rng, image, axes, ink, width_px)


def blank_overlay(view: Frame) -> Frame:
    """Marks are drawn at twice a view's size, since a screen's are finer than its pixels."""
    rows, columns = view.shape
    return np.zeros((2 * rows, 2 * columns), np.uint8)


def overlaid(rng: Rng, view: Frame, overlay: Frame) -> Frame:
    """Marks are bright, or on some scanners dark wherever the tissue is bright."""
    marks, _ = rescaled(overlay, 0.5, 0.5)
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
        near_on_overlay = near.transformed(resizing(2, 2)) if near else None
        add_calipers(rng, overlay, near_on_overlay)
    return overlaid(rng, view, overlay)
