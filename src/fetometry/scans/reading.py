"""Anything that holds a scan, to a `Scan`."""

import io
import os
import stat
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import numpy as np

from fetometry.errors import NoMeasurement, UsageError, unreadable
from fetometry.scans.formats import DICOM, HEAD_BYTES, VIDEO, format_of
from fetometry.scans.grey import to_grey
from fetometry.scans.images import read_image
from fetometry.scans.scan import Scan, check_limits, decoding, still
from fetometry.vocabulary import Reason

if TYPE_CHECKING:
    from pydicom import Dataset

Source: TypeAlias = "str | os.PathLike[str] | bytes | np.ndarray | Dataset | Scan"


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.source if isinstance(source, Scan) else f"<{type(source).__name__}>"


def open_file(path: str) -> io.BufferedReader:
    try:
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise NoMeasurement(
                Reason.UNREADABLE, "This is not a regular file. Name a scan's file."
            )
        return open(path, "rb")
    except OSError as error:
        raise unreadable(error) from error


def _read_encoded(name: str, opener: Callable[[], BinaryIO]) -> Scan:
    with opener() as file, decoding("file"):
        head = file.read(HEAD_BYTES)
    kind = format_of(head)
    if kind == DICOM:
        from fetometry.scans.dicom import read_dicom

        return read_dicom(name, opener)
    if kind == VIDEO:
        from fetometry.scans.video import read_video

        return read_video(name, opener)
    if kind is not None:
        return read_image(name, opener, kind)
    if not head:
        raise NoMeasurement(Reason.CORRUPT, "The file is empty. Copy or export it again.")
    raise NoMeasurement(
        Reason.UNKNOWN_FORMAT,
        "The content is not DICOM, PNG, JPEG, BMP, TIFF, WebP or video. Export it as one of those.",
    )


def read_header(path: str) -> "Dataset | None":
    """A DICOM file's header, or None for any other file."""
    with open_file(path) as file, decoding("file"):
        if format_of(file.read(HEAD_BYTES)) != DICOM:
            return None
        from fetometry.scans.dicom import header_of

        file.seek(0)
        return header_of(file)


def _read_array(name: str, pixels: np.ndarray) -> Scan:
    is_image = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not is_image or not pixels.size or pixels.dtype.kind not in "buif":
        raise UsageError(
            "An array should hold numbers as (rows, columns) or (rows, columns, channels), "
            f"but this is {pixels.dtype} {pixels.shape}. Pass a clip's frames one at a time."
        )
    check_limits(pixels.shape[1], pixels.shape[0])
    return still(name, to_grey(pixels))


def read(source: Source) -> Scan:
    """Open a path, a file's bytes, a pydicom dataset or an array, whatever its name.

    Raises `NoMeasurement`, with the reason, if it holds no readable scan.
    """
    name = name_of(source)
    if isinstance(source, Scan):
        return source
    if isinstance(source, str | os.PathLike):
        return _read_encoded(name, partial(open_file, name))
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_encoded(name, partial(io.BytesIO, bytes(source)))
    if isinstance(source, np.ndarray):
        return _read_array(name, source)
    from pydicom import Dataset

    from fetometry.scans.dicom import read_dataset

    if not isinstance(source, Dataset):
        raise TypeError(f"Expected a path, bytes, an array or a pydicom dataset, not {name}.")
    return read_dataset(name, source)
