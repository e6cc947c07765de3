"""Light augmentation, shared by the two classical engines."""

import math

import cv2
import numpy as np

from fetometry.engines.protocol import Example
from fetometry.geometry import Frame, Shapes, affine, chained, transformed


def perturbed(rng: np.random.Generator, example: Example, turn_deg: float) -> tuple[Frame, Shapes]:
    """A scan turned, perhaps mirrored, slightly stretched, and with another grey map."""
    rows, columns = example.frame.shape
    middle = (columns - 1) / 2, (rows - 1) / 2
    stretch_x, stretch_y = np.exp(rng.normal(0, 0.04, 2)) * (rng.choice([-1, 1]), 1)
    stretch = affine(stretch_x, stretch_y, middle[0] * (1 - stretch_x), middle[1] * (1 - stretch_y))
    matrix = chained(stretch, np.asarray(cv2.getRotationMatrix2D(middle, turn_deg, 1)))
    levels = np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.2)) * math.exp(rng.normal(0, 0.15))
    tuned = cv2.LUT(example.frame, np.clip(255 * levels, 0, 255).astype(np.uint8))
    frame = np.asarray(cv2.warpAffine(tuned, matrix, (columns, rows)), np.uint8)
    return frame, transformed(example.shapes, matrix)
