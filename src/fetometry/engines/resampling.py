"""Alias-free views of a frame at any scale and angle."""

import math

import cv2
import numpy as np

from fetometry.model.geometry import Floats, Frame, chained, inverse, resizing


def _halved(frame: Frame) -> Frame:
    rows, columns = frame.shape[0] // 2, frame.shape[1] // 2
    even = frame[: rows * 2, : columns * 2]
    return np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))


def rescaled(frame: Frame, scale_x: float, scale_y: float) -> tuple[Frame, Floats]:
    """Resize a frame, and give the exact map from its pixels to the new ones."""
    rows, columns = frame.shape
    size = max(1, round(columns * scale_x)), max(1, round(rows * scale_y))
    method = cv2.INTER_AREA if max(scale_x, scale_y) <= 1 else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(frame, size, interpolation=method), np.uint8)
    return resized, resizing(size[0] / columns, size[1] / rows)


class Pyramid:
    """A frame and its halvings, which are made when first needed."""

    def __init__(self, frame: Frame) -> None:
        self._levels = {0: frame}
        self._deepest = min(frame.shape).bit_length() - 1

    def level(self, level: int) -> Frame:
        """Threads may race here: at worst, two of them make the same level."""
        if level not in self._levels:
            self._levels[level] = _halved(self.level(level - 1))
        return self._levels[level]

    def nearest_level(self, halvings: float) -> tuple[int, Floats]:
        """The last level within so many halvings, and the map from the frame to it."""
        level = min(self._deepest, max(0, math.floor(halvings)))
        return level, resizing(0.5**level, 0.5**level)

    def shrunk(self, zoom: float) -> tuple[Frame, Floats]:
        """As `rescaled`, but faster: from the last halving that is still half too large."""
        level, to_level = self.nearest_level(-math.log2(1.5 * zoom))
        image, to_image = rescaled(self.level(level), zoom * 2**level, zoom * 2**level)
        return image, chained(to_level, to_image)

    def doubled_view(self, to_view: Floats, size: tuple[int, int]) -> Frame:
        """The view at twice its size, black outside the frame."""
        to_double = chained(to_view, resizing(2, 2))
        zoom = math.sqrt(abs(to_double[0, 0] * to_double[1, 1] - to_double[0, 1] * to_double[1, 0]))
        level, to_level = self.nearest_level(0.2 - math.log2(zoom))
        matrix = chained(inverse(to_level), to_double)
        return np.asarray(cv2.warpAffine(self.level(level), matrix, (size[0] * 2, size[1] * 2)))

    def view(self, to_view: Floats, size: tuple[int, int]) -> Frame:
        """The frame under an affine map, `size` (columns, rows) large."""
        return _halved(self.doubled_view(to_view, size))
