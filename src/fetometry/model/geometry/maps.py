"""Affine maps, each a 2x3 matrix on (x, y, 1)."""

import numpy as np

from fetometry.model.geometry.arrays import Floats

Landmarks = dict[str, tuple[float, float] | None]
"""Points that were looked for. None is one that could not be seen."""


def affine(scale_x: float, scale_y: float, shift_x: float = 0, shift_y: float = 0) -> Floats:
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y]], dtype=float)


def resizing(scale_x: float, scale_y: float) -> Floats:
    """The map of an image resize, which keeps the image's outer corner in place."""
    return affine(scale_x, scale_y, (scale_x - 1) / 2, (scale_y - 1) / 2)


def inverse(matrix: Floats) -> Floats:
    (a, b, x), (c, d, y) = matrix.tolist()
    adjugate: Floats = np.array([[d, -b, b * y - d * x], [-c, a, c * x - a * y]])
    return adjugate / float(a * d - b * c)


def chained(first: Floats, then: Floats) -> Floats:
    combined: Floats = then[:, :2] @ first
    combined[:, 2] += then[:, 2]
    return combined


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def moved_landmarks(landmarks: Landmarks, matrix: Floats) -> Landmarks:
    placed: Landmarks = dict.fromkeys(landmarks)
    for name, point in landmarks.items():
        if point is not None:
            x, y = (matrix @ (*point, 1)).tolist()
            placed[name] = x, y
    return placed
