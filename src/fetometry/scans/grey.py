"""Arrays of any depth and colour to 8-bit pictures."""

import cv2
import numpy as np

from fetometry.model.geometry import Frame
from fetometry.scans.scan import Picture

WHITE = 255
GREY_AXES, COLOUR_AXES = 2, 3
"""(rows, columns) and (rows, columns, channels)."""
GREY_ALPHA_CHANNELS, RGB_CHANNELS, RGBA_CHANNELS = 2, 3, 4
_USUAL_DEPTHS = (8, 10, 12, 14, 16)


def _white_level(peak: float, bits: int | None, may_be_a_share: bool) -> float:
    """That of `bits`, or else of the shallowest usual depth that holds the brightest value."""
    if may_be_a_share and peak <= 1:
        return 1
    depths = (bits,) if bits else _USUAL_DEPTHS
    for depth in depths:
        white: int = 2**depth - 1
        if peak <= white:
            return white
    return peak


def to_8_bits(pixels: np.ndarray, bits: int | None = None) -> Frame:
    if pixels.dtype == np.uint8 and bits in (None, 8):
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    darkest = min(0.0, float(values.min()))
    values -= darkest
    is_float_or_boolean = pixels.dtype.kind in "fb"
    white = _white_level(float(values.max()), bits, may_be_a_share=is_float_or_boolean)
    is_normalised = is_float_or_boolean and darkest < 0 and values.any()
    if is_normalised:  # As from -1 to 1, or to a mean of 0.
        white = float(values.max())
    greys: Frame = np.rint(values * (WHITE / white)).astype(np.uint8)
    return greys


def to_picture(pixels: np.ndarray, bits: int | None = None) -> Picture:
    """A grey, RGB or RGBA array as a picture. What is transparent becomes black."""
    pixels = np.ascontiguousarray(to_8_bits(pixels, bits))
    if pixels.ndim == GREY_AXES:
        return Picture(pixels)
    channels = pixels.shape[2]
    has_colour = channels >= RGB_CHANNELS
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if has_colour else pixels[..., 0].copy()
    if channels in (GREY_ALPHA_CHANNELS, RGBA_CHANNELS):
        opacity = cv2.extractChannel(pixels, channels - 1)
        grey = cv2.multiply(grey, opacity, scale=1 / WHITE)
    if has_colour:
        return Picture(np.asarray(grey), rgb=lambda: pixels[..., :RGB_CHANNELS])
    return Picture(np.asarray(grey))
