"""Anything that holds a scan, to a `Scan`."""

import io
import os
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import numpy as np
from PIL import Image

from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason
from fetometry.scans.files import CHUNK_BYTES, ZIP_START, Opener, Spool, opener_of
from fetometry.scans.formats import DICOM, HEAD_BYTES, KRETZ, KRETZ_VOLUME, VIDEO, format_of
from fetometry.scans.grey import to_picture
from fetometry.scans.images import read_image, read_open_image
from fetometry.scans.scan import Scan, check_limits, decoding, still

if TYPE_CHECKING:
    from pydicom import Dataset

Source: TypeAlias = (
    "str | os.PathLike[str] | bytes | BinaryIO | np.ndarray | Image.Image | Dataset | Scan"
)


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.source if isinstance(source, Scan) else f"<{type(source).__name__}>"


def read_encoded(name: str, opener: Opener) -> Scan:
    with opener() as file, decoding("file"):
        head = file.read(HEAD_BYTES)
    kind = format_of(head)
    if kind == DICOM:
        from fetometry.scans.dicom import read_dicom

        return read_dicom(name, opener)
    if kind == VIDEO:
        from fetometry.scans.video import read_video

        return read_video(name, opener)
    if kind == KRETZ:
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, KRETZ_VOLUME)
    if kind is not None:
        return read_image(name, opener, kind)
    if not head:
        raise NoMeasurement(Reason.CORRUPT, "The file is empty. Copy or export it again.")
    if head.startswith(ZIP_START):
        message = "This is a zip, not one scan. Give it by its own path, or unpack it."
    else:
        message = "The content is not DICOM, a common image format or video. Export it as one."
    raise NoMeasurement(Reason.UNKNOWN_FORMAT, message)


def _read_array(name: str, pixels: np.ndarray) -> Scan:
    is_image = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not is_image or not pixels.size or pixels.dtype.kind not in "buif":
        raise UsageError(
            "An array should hold numbers as (rows, columns) or (rows, columns, channels), "
            f"but this is {pixels.dtype} {pixels.shape}. Pass a clip's frames one at a time."
        )
    check_limits(pixels.shape[1], pixels.shape[0])
    return still(name, to_picture(pixels))


def _read_open_file(name: str, file: BinaryIO) -> Scan:
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
        raise UsageError('A file should be open, and in binary mode: open(path, "rb").')
    if isinstance(file, io.IOBase) and file.seekable():
        file.seek(0)  # One that has just been written is left at its end.
    return read_encoded(name, Spool(iter(partial(file.read, CHUNK_BYTES), b"")).open)


def read(source: Source, name: str | None = None) -> Scan:
    """Open a path, bytes, an open file, an array, a PIL image or a pydicom dataset.

    Raises `NoMeasurement`, with the reason, if it holds no readable scan.
    """
    name = name_of(source) if name is None else name
    if isinstance(source, Scan):
        return replace(source, source=name)
    if isinstance(source, str | os.PathLike):
        return read_encoded(name, opener_of(os.path.abspath(source)))
    if isinstance(source, bytes | bytearray | memoryview):
        return read_encoded(name, partial(io.BytesIO, bytes(source)))
    if isinstance(source, np.ndarray):
        return _read_array(name, source)
    if isinstance(source, Image.Image):
        return read_open_image(name, source)
    if "pydicom" in sys.modules and isinstance(source, sys.modules["pydicom"].Dataset):
        from fetometry.scans.dicom import read_dataset

        return read_dataset(name, source)
    if not hasattr(source, "read"):
        raise UsageError(
            "Expected a path, bytes, an open file, an array, a PIL image or a pydicom dataset, "
            f"not {type(source).__name__}."
        )
    return _read_open_file(name, source)  # type: ignore[arg-type]
