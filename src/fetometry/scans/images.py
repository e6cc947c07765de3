"""PNG, JPEG, BMP, TIFF and WebP."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from fetometry.errors import NoMeasurement
from fetometry.geometry import Frame
from fetometry.scans.grey import to_grey
from fetometry.scans.scan import Scan, check_limits, decoding, still
from fetometry.vocabulary import Reason


def _open(file: BinaryIO, kind: str) -> Image.Image:
    # Loading only the one plugin saves importing Pillow's fifty others.
    __import__(f"PIL.{kind}ImagePlugin")
    try:
        return Image.open(file, formats=[kind.upper()])
    except Image.DecompressionBombError as error:
        message = "The image is over the limit of 64 megapixels. Export it smaller."
        raise NoMeasurement(Reason.TOO_LARGE, message) from error


def _upright_grey(image: Image.Image, file: BinaryIO) -> Frame:
    check_limits(*image.size)
    if image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", "")):
        # Pillow keeps only the high byte of deep colour, which blacks out 12-bit data.
        file.seek(0)
        deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH)
        return to_grey(np.asarray(deep))
    image.draft("L", None)
    ImageOps.exif_transpose(image, in_place=True)
    if not image.mode.startswith(("I", "F")):
        mode = "LA" if image.has_transparency_data else "L"
        image = image if image.mode == mode else image.convert(mode)
    return to_grey(np.asarray(image))


def read_image(source: str, opener: Callable[[], BinaryIO], kind: str) -> Scan:
    """Read an image. The pages of a TIFF, like the frames of an animation, make a clip."""

    def frames_from(start: int) -> Iterator[Frame]:
        with opener() as file, decoding("image"):
            image = _open(file, kind)
            for page in range(start, pages):
                image.seek(page)
                yield _upright_grey(image, file)

    with opener() as file, decoding("image"):
        image = _open(file, kind)
        # The further pictures in a JPEG are previews.
        pages = 1 if kind == "Jpeg" else getattr(image, "n_frames", 1)
        check_limits(*image.size, pages)
        scan = still(source, _upright_grey(image, file))
    return scan if pages == 1 else replace(scan, frames_from=frames_from, frame_count=pages)
