"""Anything that holds a scan, to a `Scan`."""

import io
import os
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import numpy as np

from fetometry.model.errors import NoMeasurement, UsageError, not_an_image
from fetometry.model.vocabulary import Reason
from fetometry.scans.damage import decoding
from fetometry.scans.files import opener_of
from fetometry.scans.formats import HEAD_BYTES, KRETZ_VOLUME, ZIP_START, FileFormat, format_of
from fetometry.scans.grey import to_picture
from fetometry.scans.scan import Scan, still
from fetometry.scans.spooling import Opener, SpooledBytes, chunks_of
from fetometry.scans.stacks import checked_frame, is_stack, read_stack

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

Source: TypeAlias = (
    "str | os.PathLike[str] | bytes | BinaryIO | np.ndarray | Image.Image | Dataset | Scan"
    " | list[np.ndarray] | tuple[np.ndarray, ...]"
)


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.source if isinstance(source, Scan) else f"<{type(source).__name__}>"


def read_encoded(name: str, opener: Opener) -> Scan:
    with opener() as file, decoding("file"):
        head = file.read(HEAD_BYTES)
    kind = format_of(head)
    if kind == FileFormat.DICOM:
        from fetometry.scans.dicom import read_dicom

        return read_dicom(name, opener)
    if kind == FileFormat.VIDEO:
        from fetometry.scans.video import read_video

        return read_video(name, opener)
    if kind == FileFormat.KRETZ:
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, KRETZ_VOLUME)
    if kind == FileFormat.PNG:
        from fetometry.scans.plain_png import plain_picture

        with opener() as file, decoding("image"):
            if picture := plain_picture(file):
                return still(name, picture)
    if kind is not None:
        from fetometry.scans.images import read_image

        return read_image(name, opener, kind)
    if not head:
        raise NoMeasurement(Reason.CORRUPT, "The file is empty. Copy or export it again.")
    if head.startswith(ZIP_START):
        message = "This is a zip, not one scan. Give it by its own path, or unpack it."
    else:
        message = "The content is not DICOM, a common image format or video. Export it as one."
    raise NoMeasurement(Reason.UNKNOWN_FORMAT, message)


def _read_open_file(name: str, file: BinaryIO) -> Scan:
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
        raise UsageError('A file should be open, and in binary mode: open(path, "rb").')
    if isinstance(file, io.IOBase) and file.seekable():
        file.seek(0)  # One that has just been written is left at its end.
    return read_encoded(name, SpooledBytes(chunks_of(file)).open)


def read(source: Source, name: str | None = None) -> Scan:
    """Open an image, a DICOM object or a video, without measuring it.

    Args:
        source: A path, a file's bytes, a file opened in binary mode, a PIL image, a pydicom
            dataset, or an array of (rows, columns) or (rows, columns, channels) in RGB order.
            A stack or list of such arrays, with the frames first, is a clip.
            The format is told by the content, never by the name.
        name: What to call it. By default this is its path.

    Returns:
        A `Scan`, which gives the frames and whatever scale the file states. `measure` takes it.

    Raises:
        NoMeasurement: It holds no readable scan. The error's `reason` says why.
        UsageError: `source` is of none of those kinds.

    Example:
        >>> scan = fetometry.read("fetometry-demo/scans/simulated-femur.dcm")
        >>> scan.frame_count, scan.frame(0).shape, str(scan.panes[0].scale_source)
        (1, (540, 800), 'dicom-region')
    """
    scan = read_scan_or_report(source, name)
    if scan.is_report:
        raise not_an_image()
    return scan


def read_scan_or_report(source: Source, name: str | None = None) -> Scan:
    name = name_of(source) if name is None else name
    if isinstance(source, Scan):
        return replace(source, source=name)
    if isinstance(source, str | os.PathLike):
        return read_encoded(name, opener_of(os.path.abspath(source)))
    if isinstance(source, bytes | bytearray | memoryview):
        return read_encoded(name, partial(io.BytesIO, bytes(source)))
    if isinstance(source, np.ndarray) and not is_stack(source):
        return still(name, to_picture(checked_frame(source)))
    if isinstance(source, np.ndarray | list | tuple):
        return read_stack(name, source)
    # Only a caller who has imported one of these libraries can hold its objects.
    if "PIL.Image" in sys.modules and isinstance(source, sys.modules["PIL.Image"].Image):
        from fetometry.scans.images import read_open_image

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
