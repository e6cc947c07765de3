"""Shrinking a very large screen, whose letters and marks are larger than the sorters know."""

import math

import cv2
import numpy as np

from fetometry.model.geometry import Floats, resizing

MOST_ROWS, MOST_COLUMNS = 1250, 2600


def shrink_of(pixels: np.ndarray) -> int:
    """By how many times a screen must be shrunk."""
    rows, columns = pixels.shape[:2]
    excess: float = max(rows / MOST_ROWS, columns / MOST_COLUMNS)
    return math.ceil(excess)


def shrunk(pixels: np.ndarray, shrink: int) -> np.ndarray:
    """Each pixel is the mean of a whole square. Rows and columns that are left over are dropped."""
    if shrink == 1:
        return pixels
    rows, columns = (max(1, side // shrink) for side in pixels.shape[:2])
    whole = pixels[: rows * shrink, : columns * shrink]
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))


def working_size(pixels: np.ndarray) -> tuple[np.ndarray, Floats]:
    """A frame at a size that the sorters know, and the map from that back to the screen."""
    shrink = shrink_of(pixels)
    return shrunk(pixels, shrink), resizing(shrink, shrink)
