"""Ways to vary a training scan, shared by the engines."""

import math
from collections.abc import Mapping
from typing import TypeVar

import cv2
import numpy as np

from fetometry.engines.protocol import Example
from fetometry.model.geometry import Frame, Shapes, affine, chained, transformed

Rng = np.random.Generator
Choice = TypeVar("Choice")


def chance(rng: Rng, probability: float) -> bool:
    return rng.random() < probability


def drawn(rng: Rng, odds: Mapping[Choice, float]) -> Choice:
    """One of some choices, each as often as its odds say."""
    cumulative = np.cumsum(list(odds.values()))
    return list(odds)[int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))]


def smooth_noise(rng: Rng, like: Frame, cells: int) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells * 4 // 3), np.float32)
    return cv2.resize(coarse, like.shape[::-1], interpolation=cv2.INTER_CUBIC)


def point(rng: Rng, image: Frame) -> tuple[int, int]:
    return int(rng.integers(image.shape[1])), int(rng.integers(image.shape[0]))


def retuned(rng: Rng, image: Frame, strength: float) -> Frame:
    """Another scanner's look: gain, grey map, uneven depth gain, blur and noise."""
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25 * strength))
    levels *= 255 * np.exp(rng.normal(0.03, 0.22 * strength))
    if chance(rng, 0.3 * strength):
        first_lifted = 0 if chance(rng, 0.5) else 2  # The surround may stay black.
        levels[first_lifted:] += rng.uniform(0, 70) * (1 - levels[first_lifted:] / 255)
    tuned = cv2.LUT(image, levels.astype(np.float32))
    if chance(rng, 0.5):
        tuned *= np.exp(0.22 * strength * smooth_noise(rng, image, int(rng.integers(2, 6))))
    if chance(rng, 0.35):
        sigma_x, sigma_y = rng.uniform(0.3, (1.5 * strength + 0.3, strength + 0.3)).tolist()
        blurred = cv2.GaussianBlur(tuned, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
        tuned = blurred if chance(rng, 0.7) else 2 * tuned - blurred
    if chance(rng, 0.3):
        tuned *= 1 + rng.uniform(0, 0.2) * smooth_noise(rng, image, int(rng.integers(40, 190)))
    return np.clip(tuned, 0, 255).astype(np.uint8)


def weakened(rng: Rng, image: Frame, blur_px: float) -> Frame:
    """A basic scanner's look, or a deep fetus's: soft, coarse, dark, and fading with depth."""
    sigma_x = rng.uniform(0.2, 1) * blur_px
    sigma_y = sigma_x * rng.uniform(0.35, 1)
    soft = cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y).astype(np.float32)
    if chance(rng, 0.5):
        rows, columns = image.shape
        grain_px = 1 + sigma_x * rng.uniform(0.5, 1.2)
        grains = rng.standard_normal(
            (int(rows / grain_px), int(columns / grain_px / 2)), np.float32
        )
        soft *= 1 + rng.uniform(0.04, 0.2) * cv2.resize(grains, (columns, rows))
    if chance(rng, 0.5):
        fading = np.linspace(0.4, -0.6, len(soft), dtype=np.float32) * rng.uniform(0, 1.8)
        soft *= np.exp(fading)[:, None]
    floor = rng.choice([0, rng.uniform(0, 0.1)])
    levels = np.linspace(-floor, 1, 256).clip(0) ** rng.uniform(0.9, 1.6)
    table = (255 * rng.uniform(0.45, 1.2) * levels).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(cv2.convertScaleAbs(soft), table))


def shadowed(rng: Rng, image: Frame) -> Frame:
    x, y = point(rng, image)
    width = rng.uniform(0.03, 0.2) * image.shape[1]
    lean = rng.normal(0, 0.2) * image.shape[0]
    bottom = y + image.shape[0]
    corners = [(x, y), (x + width, y), (x + 1.4 * width + lean, bottom), (x + lean, bottom)]
    shade = np.full_like(image, 255)
    cv2.fillConvexPoly(shade, np.array(corners, np.int32), int(rng.integers(20, 150)))
    return np.asarray(cv2.multiply(image, cv2.blur(shade, (9, 15)), scale=1 / 255))


def perturbed(rng: Rng, example: Example, turn_deg: float) -> tuple[Frame, Shapes]:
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
