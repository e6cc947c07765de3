"""PNG, JPEG, BMP, TIFF, WebP and GIF."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.damage import decoding, unless_damaged
from fetometry.scans.formats import TWELVE_BIT_JPEG, FileFormat
from fetometry.scans.grey import to_picture
from fetometry.scans.scan import Picture, Pictures, Scan, check_limits, still
from fetometry.scans.spooling import Opener

_ORIENTATION_TAG, _X_RESOLUTION_TAG, _Y_RESOLUTION_TAG = 0x0112, 0x011A, 0x011B
_UPRIGHT = 1
_QUARTER_TURNS = (5, 6, 7, 8)
_SQUARE_TOLERANCE = 0.005
"""Resolutions that differ by less than this share were only rounded."""
_TWELVE_BIT_FRAME = re.compile(rb"\xff[\xc1\xc2]\0[\x0b\x11]\x0c")
_JPEG_HEADER_BYTES = 200_000


def _open(file: BinaryIO, kind: FileFormat) -> Image.Image:
    # Loading only the one plugin saves importing Pillow's fifty others.
    import_module(f"PIL.{kind.value}ImagePlugin")
    try:
        return Image.open(file, formats=[kind.name])
    except Image.DecompressionBombError as error:
        message = "The image is over the limit of 64 megapixels. Export it smaller."
        raise NoMeasurement(Reason.TOO_LARGE, message) from error
    except UnidentifiedImageError as error:
        file.seek(0)
        if kind == FileFormat.JPEG and _TWELVE_BIT_FRAME.search(file.read(_JPEG_HEADER_BYTES)):
            raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, TWELVE_BIT_JPEG) from error
        raise


def _readable_mode(image: Image.Image) -> str:
    """The nearest of Pillow's modes that `to_picture` takes."""
    is_deep_grey = image.mode.startswith(("I", "F"))
    if is_deep_grey:
        return image.mode
    if image.has_transparency_data:
        return "RGBA"
    return "L" if image.mode in ("1", "L") else "RGB"


def _upright_picture(image: Image.Image) -> Picture:
    check_limits(*image.size)
    if image.getexif().get(_ORIENTATION_TAG, _UPRIGHT) != _UPRIGHT:
        image = ImageOps.exif_transpose(image)
    mode = _readable_mode(image)
    if image.mode != mode:
        image = image.convert(mode)
    return to_picture(np.asarray(image))


def _deep_colour_page(file: BinaryIO, page: int) -> Picture:
    """Pillow keeps only the high byte of deep colour, which blacks out 12-bit data."""
    file.seek(0)
    encoded = np.frombuffer(file.read(), np.uint8)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    _, pages_bgr = cv2.imdecodemulti(encoded, flags, None, (page, page + 1))
    if not pages_bgr:
        raise EOFError
    return to_picture(pages_bgr[0][..., ::-1])


def _page(image: Image.Image, file: BinaryIO, page: int) -> Picture:
    image.seek(page)
    has_16_bits = ";16" in str(getattr(image, "tile", ""))
    if has_16_bits and image.mode in ("RGB", "RGBA"):
        return _deep_colour_page(file, page)
    return _upright_picture(image)


def _pixel_aspect(image: Image.Image, exif: Image.Exif) -> float:
    """From resolutions that differ across and down. Their size says nothing of the patient."""
    resolutions: list[Any] = [
        (exif.get(_X_RESOLUTION_TAG), exif.get(_Y_RESOLUTION_TAG)),
        image.info.get("jfif_density"),
        image.info.get("dpi"),
        image.info.get("aspect"),
    ]
    for resolution in resolutions:
        try:
            across, down = (float(along) for along in resolution)
        except (TypeError, ValueError):  # It is missing, or is no pair of numbers.
            continue
        if across and down and abs(across / down - 1) > _SQUARE_TOLERANCE:
            is_turned = exif.get(_ORIENTATION_TAG) in _QUARTER_TURNS
            return down / across if is_turned else across / down
    return 1.0


def _full_size_tiff_pages(image: Image.Image) -> list[int]:
    """Without its thumbnails, which are at most half as wide."""
    sizes = []
    with suppress(EOFError, OSError, TypeError):  # The last page, or a cut.
        for page in count():
            image.seek(page)
            check_limits(*image.size, page + 1)
            sizes.append(image.size)
    largest = max(sizes, key=math.prod)
    other_widths = [size[0] for size in sizes if size != largest]
    if any(width > largest[0] / 2 for width in other_widths):
        message = "The TIFF's pages differ in size, so they are no clip. Save each on its own."
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
    return [page for page, size in enumerate(sizes) if size == largest]


def _pages(image: Image.Image, kind: FileFormat) -> list[int]:
    if kind == FileFormat.TIFF:
        return _full_size_tiff_pages(image)
    if kind == FileFormat.JPEG:
        return [0]  # Any further pictures in it are previews.
    return list(range(getattr(image, "n_frames", 1)))


def read_open_image(source: str, image: Image.Image) -> Scan:
    """The frame that a caller's PIL image is at."""
    with decoding("image"):
        aspect = _pixel_aspect(image, image.getexif())
        return still(source, _upright_picture(image), aspect)


def read_image(source: str, opener: Opener, kind: FileFormat) -> Scan:
    """Read an image. The pages of a TIFF, like the frames of an animation, make a clip."""

    def pictures_from(start: int) -> Pictures:
        with opener() as file, decoding("image"):
            image = _open(file, kind)
            for page in pages[start:]:
                yield unless_damaged(partial(_page, image, file, page))

    with opener() as file, decoding("image"):
        image = _open(file, kind)
        pages = _pages(image, kind)
        image.seek(pages[0])
        check_limits(*image.size, len(pages))
        if kind != FileFormat.PNG:
            # The aspect comes first, since a TIFF forgets its orientation as it loads.
            aspect = _pixel_aspect(image, image.getexif())
            picture = _page(image, file, pages[0])
        else:
            # The picture comes first, since asking a PNG for its EXIF loads it with 8 bits.
            picture = _page(image, file, pages[0])
            aspect = _pixel_aspect(image, image.getexif())
    scan = still(source, picture, aspect)
    if len(pages) == 1:
        return scan
    return replace(scan, pictures_from=pictures_from, frame_count=len(pages))
