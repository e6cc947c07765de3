"""Drawing calipers."""

import cv2
import numpy as np

from fetometry.model.geometry import Segment

_FINE_BITS = 4
_DASH_SHARE = 0.5


def path_of(shape, manner, random):
    """Points along a caliper. A hand that traces an outline wanders by a percent or two."""
    points = shape.outline(1440)
    if isinstance(shape, Segment):
        return points
    if manner.is_traced:
        turns = np.linspace(0, 2 * np.pi, len(points), endpoint=False)
        waves = (
            random.uniform(0, 0.009) * np.sin(n * turns + random.uniform(0, 7))
            for n in (3, 4, 5, 7)
        )
        points = shape.centre + (points - shape.centre) * (1 + sum(waves))[:, None]
    return np.vstack([points, points[:1]])


def distances_along(path):
    return np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])


def _stroke(cover, points, width_px, is_smooth):
    if is_smooth:
        fine = np.rint(np.array(points) * 2**_FINE_BITS).astype(np.int32)
        cv2.polylines(
            cover, [fine], False, 255, max(1, round(width_px - 0.6)), cv2.LINE_AA, _FINE_BITS
        )
        return
    for shift in np.ndindex(int(width_px), int(width_px)):
        whole = np.rint(np.add(points, shift) - (int(width_px) - 1) / 2).astype(np.int32)
        cv2.polylines(cover, [whole], False, 255)


def _draw_path(cover, path, style, manner):
    along_px = distances_along(path)
    if style == "solid":
        _stroke(
            cover, path[:: 8 if len(path) % 2 else len(path) - 1], manner.dot_px, manner.is_smooth
        )
    elif style != "none":
        dash_px = _DASH_SHARE * manner.pitch_px if style == "dashes" else 0
        for start in np.arange(manner.pitch_px, along_px[-1] - dash_px - 2, manner.pitch_px):
            ends = np.stack(
                [np.interp((start, start + dash_px), along_px, axis) for axis in path.T], 1
            )
            _stroke(cover, ends, manner.dot_px + (0.5 if style == "dots" else 0), manner.is_smooth)


def _draw_mark(cover, point, mark, angle_deg, manner):
    angles_deg = {"+": (0, 90), "x": (45, 135), "*": (0, 45, 90, 135), "T": (angle_deg + 90,)}
    for each in angles_deg.get(mark, ()):
        _stroke(
            cover,
            Segment.around(*point, manner.arm_px, each).ends,
            manner.stroke_px,
            manner.is_smooth,
        )
    if mark == "o":
        turns = np.linspace(0, 2 * np.pi, 25)
        ring = point + manner.arm_px * np.stack([np.cos(turns), np.sin(turns)], 1)
        _stroke(cover, ring, manner.stroke_px, manner.is_smooth)


def draw_caliper(cover, shape, path, mark, manner):
    """Draw on a stencil, and give the places of the marks."""
    is_line = isinstance(shape, Segment)
    is_older = cover > 0
    _draw_path(cover, path, manner.line if is_line else manner.outline, manner)
    if manner.dot_opacity < 1:
        cover[~is_older] = manner.dot_opacity * cover[~is_older]
    if is_line:
        ends = shape.ends
    elif manner.is_traced:
        ends = path[:1]
    else:
        ends = np.vstack([shape.major_axis.ends, shape.minor_axis.ends])[: manner.ellipse_marks]
    for end in ends:
        _draw_mark(cover, end, mark, shape.angle_deg, manner)
    return ends
