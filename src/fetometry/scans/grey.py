"""Arrays of any depth and colour to 8-bit pictures."""

import cv2
import numpy as np

from fetometry.model.geometry import Frame
from fetometry.scans.scan import Picture

_USUAL_DEPTHS = (8, 10, 12, 14, 16)


def to_8_bits(pixels: np.ndarray, bits: int | None = None) -> Frame:
    """Scale from `bits` or else the shallowest usual depth that holds the values (1 for floats)."""
    if pixels.dtype == np.uint8 and bits in (None, 8):
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    values -= min(0.0, float(values.min()))
    peak = float(values.max())
    whites = [2**depth - 1 for depth in ([bits] if bits else _USUAL_DEPTHS)]
    if pixels.dtype.kind in "fb":
        whites.insert(0, 1)
    white = next((white for white in whites if peak <= white), peak)
    return np.rint(values * (255 / white)).astype(np.uint8)


def to_picture(pixels: np.ndarray, bits: int | None = None) -> Picture:
    """A grey, RGB or RGBA array as a picture. What is transparent becomes black."""
    pixels = np.ascontiguousarray(to_8_bits(pixels, bits))
    if pixels.ndim == 2:
        return Picture(pixels)
    channels = pixels.shape[2]
    grey = pixels[..., 0].copy() if channels < 3 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if channels in (2, 4):
        grey = cv2.multiply(grey, pixels[..., -1].copy(), scale=1 / 255)
    return Picture(np.asarray(grey), None if channels < 3 else lambda: pixels[..., :3])
