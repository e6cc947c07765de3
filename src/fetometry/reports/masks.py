"""Shapes as PNG masks: white where a structure is, and black elsewhere."""

import io
import zlib

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fetometry.model.geometry import Box, Floats, Frame, Segment, Shape
from fetometry.model.vocabulary import MANUFACTURER
from fetometry.scans.grey import WHITE

FORCED_WORD = "forced"
"""Ends the name of a mask that is only a forced guess."""
CORNER_TO_CENTRE_PX = 0.5
"""COCO and CVAT count from the first pixel's outer corner, and we count from its centre."""
_BONE_WIDTH_PX = 5
_OUTLINE_POINTS = 90
_SOFTWARE_KEY = "Software"


def polygon_of(shape: Shape) -> Floats:
    """A bone is a narrow bar that ends just where it does. Its width means nothing."""
    if not isinstance(shape, Segment):
        return shape.outline(_OUTLINE_POINTS)
    start, end = shape.ends
    along_x, along_y = (end - start) / shape.length
    aside = np.array([-along_y, along_x]) * _BONE_WIDTH_PX / 2
    return np.array([start - aside, end - aside, end + aside, start + aside])


def _holds(shape: Shape, x: Floats, y: Floats) -> np.ndarray:
    if not isinstance(shape, Segment):
        return shape.signed_distance(x, y) <= 0
    start, end = shape.ends
    along_x, along_y = (end - start) / shape.length
    cx, cy = shape.centre
    x, y = x - cx, y - cy
    is_between_ends = np.abs(x * along_x + y * along_y) <= shape.radius
    is_within_width = np.abs(y * along_x - x * along_y) <= _BONE_WIDTH_PX / 2
    return np.asarray(is_between_ends & is_within_width)


def mask_of(shape: Shape, image_size: tuple[int, int]) -> Frame:
    """A pixel is white if its centre lies in the shape."""
    columns, rows = image_size
    mask = np.zeros((rows, columns), np.uint8)
    box = Box.around(polygon_of(shape), margin=1) & Box.of(mask)
    if box.area:
        x = np.arange(box.left, box.right, dtype=np.float32)
        y = np.arange(box.top, box.bottom, dtype=np.float32)[:, None]
        box.crop(mask)[_holds(shape, x, y)] = WHITE
    return mask


def mask_png(shape: Shape, image_size: tuple[int, int]) -> bytes:
    """The file says that we made it, so that it is never scored as if a person had."""
    maker = PngInfo()
    maker.add_text(_SOFTWARE_KEY, MANUFACTURER)
    encoded = io.BytesIO()
    image = Image.fromarray(mask_of(shape, image_size))
    image.save(encoded, "PNG", pnginfo=maker, compress_type=zlib.Z_RLE)
    return encoded.getvalue()


def is_our_mask(image: Image.Image) -> bool:
    return image.info.get(_SOFTWARE_KEY) == MANUFACTURER
