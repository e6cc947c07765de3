"""PNG, JPEG, BMP, TIFF, WebP and GIF."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.formats import TWELVE_BIT_JPEG
from fetometry.scans.grey import to_picture
from fetometry.scans.scan import (
    Picture,
    Pictures,
    Scan,
    check_limits,
    decoding,
    still,
    unless_damaged,
)

_ORIENTATION, _X_RESOLUTION, _Y_RESOLUTION = 0x0112, 0x011A, 0x011B
_QUARTER_TURNS = (5, 6, 7, 8)
_TWELVE_BIT_FRAME = re.compile(rb"\xff[\xc1\xc2]\0[\x0b\x11]\x0c")
_JPEG_HEADER_BYTES = 200_000
_PLAIN_PNG_KEYS = {"dpi", "aspect", "gamma", "srgb", "Software"}


def _open(file: BinaryIO, kind: str) -> Image.Image:
    # Loading only the one plugin saves importing Pillow's fifty others.
    __import__(f"PIL.{kind}ImagePlugin")
    try:
        return Image.open(file, formats=[kind.upper()])
    except Image.DecompressionBombError as error:
        message = "The image is over the limit of 64 megapixels. Export it smaller."
        raise NoMeasurement(Reason.TOO_LARGE, message) from error
    except UnidentifiedImageError as error:
        file.seek(0)
        if kind == "Jpeg" and _TWELVE_BIT_FRAME.search(file.read(_JPEG_HEADER_BYTES)):
            raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, TWELVE_BIT_JPEG) from error
        raise


def _upright_picture(image: Image.Image) -> Picture:
    check_limits(*image.size)
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in "1L" else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return to_picture(np.asarray(image))


def _page(image: Image.Image, file: BinaryIO, page: int) -> Picture:
    image.seek(page)
    if image.mode not in ("RGB", "RGBA") or ";16" not in str(getattr(image, "tile", "")):
        return _upright_picture(image)
    # Pillow keeps only the high byte of deep colour, which blacks out 12-bit data.
    file.seek(0)
    encoded = np.frombuffer(file.read(), np.uint8)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    return to_picture(cv2.imdecodemulti(encoded, flags, None, (page, page + 1))[1][0][..., ::-1])


def _plain_png(image: Image.Image, file: BinaryIO) -> Picture | None:
    """OpenCV decodes these, the commonest exports, a sixth faster. They have no EXIF to obey."""
    if image.mode not in ("L", "RGB") or image.info.keys() - _PLAIN_PNG_KEYS:
        return None
    file.seek(0)
    if b"eXIf" in (content := file.read()):
        return None
    if (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise EOFError
    return to_picture(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def _pixel_aspect(image: Image.Image, has_exif: bool = True) -> float:
    """From resolutions that differ across and down. Their size says nothing of the patient."""
    tags = image.getexif() if has_exif else Image.Exif()
    stated: list[Any] = [
        (tags.get(_X_RESOLUTION), tags.get(_Y_RESOLUTION)),
        *map(image.info.get, ("jfif_density", "dpi", "aspect")),
    ]
    for across, down in (map(float, pair) for pair in stated if pair and all(pair)):
        if abs(across / down - 1) > 0.005:
            is_turned = tags.get(_ORIENTATION) in _QUARTER_TURNS
            return down / across if is_turned else across / down
    return 1.0


def _full_size_pages(image: Image.Image, kind: str) -> list[int]:
    """Without a TIFF's thumbnails. The further pictures in a JPEG are previews too."""
    if kind != "Tiff":
        return list(range(1 if kind == "Jpeg" else getattr(image, "n_frames", 1)))
    sizes = []
    with suppress(EOFError, OSError, TypeError):  # The last page, or a cut.
        for page in count():
            image.seek(page)
            check_limits(*image.size, page + 1)
            sizes.append(image.size)
    largest = max(sizes, key=np.prod)
    if any(size != largest and 2 * size[0] > largest[0] for size in sizes):
        message = "The TIFF's pages differ in size, so they are no clip. Save each on its own."
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
    return [page for page, size in enumerate(sizes) if size == largest]


def read_open_image(source: str, image: Image.Image) -> Scan:
    """The frame that a caller's PIL image is at."""
    with decoding("image"):
        aspect = _pixel_aspect(image)
        return still(source, _upright_picture(image), aspect)


def read_image(source: str, opener: Callable[[], BinaryIO], kind: str) -> Scan:
    """Read an image. The pages of a TIFF, like the frames of an animation, make a clip."""

    def pictures_from(start: int) -> Pictures:
        with opener() as file, decoding("image"):
            image = _open(file, kind)
            for page in pages[start:]:
                yield unless_damaged(partial(_page, image, file, page))

    with opener() as file, decoding("image"):
        image = _open(file, kind)
        pages = _full_size_pages(image, kind)
        image.seek(pages[0])
        check_limits(*image.size, len(pages))
        if kind == "Png" and (plain := _plain_png(image, file)):
            return still(source, plain, _pixel_aspect(image, has_exif=False))
        # A TIFF forgets its orientation as it loads. A PNG loads when asked for its own.
        aspect = None if kind == "Png" else _pixel_aspect(image)
        picture = _page(image, file, pages[0])
        scan = still(source, picture, aspect or _pixel_aspect(image))
    if len(pages) == 1:
        return scan
    return replace(scan, pictures_from=pictures_from, frame_count=len(pages))
