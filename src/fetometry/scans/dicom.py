"""DICOM objects: which are ultrasound images, and reading those."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from pydicom import Dataset, filereader, uid

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import MANUFACTURER, Reason
from fetometry.scans.calibration import calibration
from fetometry.scans.dicom_header import header_of
from fetometry.scans.dicom_pixels import dicom_pictures, joined_video, transfer_syntax
from fetometry.scans.files import CHUNK_BYTES, Opener, Spool
from fetometry.scans.formats import KRETZ_VOLUME
from fetometry.scans.header import Header, ReportOnly
from fetometry.scans.scan import Pictures, Scan, check_limits, decoding

_REPORT_CLASSES = ("1.2.840.10008.5.1.4.1.1.88.", "1.2.840.10008.5.1.4.1.1.104.")
_ULTRASOUND_CLASSES = (uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage)
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "")
_PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
_KRETZ_GROUP = 0x7FE1
_MAX_HEADER_BYTES = 16 << 20

PixelData = Callable[[], AbstractContextManager[tuple[BinaryIO, str]]]
"""Opens the pixel data's value, and gives its VR."""


def _check_is_ultrasound_image(header: Dataset) -> None:
    stored_class = getattr(header, "file_meta", Dataset()).get("MediaStorageSOPClassUID")
    sop_class = str(header.get("SOPClassUID") or stored_class or "")
    modality = str(header.get("Modality") or "").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        message = "This is a DICOMDIR, an index of other files. Measure its folder."
        raise NoMeasurement(Reason.DICOM_DIRECTORY, message)
    if sop_class.startswith(_REPORT_CLASSES) or str(header.get("Manufacturer")) == MANUFACTURER:
        message = "This is a DICOM report, not an image. Measure the study's images."
        if "ContentSequence" in header and str(header.get("Manufacturer")) != MANUFACTURER:
            raise ReportOnly(message, header_of(header))
        raise NoMeasurement(Reason.DICOM_REPORT, message)
    if modality not in _MAYBE_ULTRASOUND:
        named = modality if re.fullmatch(r"[A-Z]{2,8}", modality) else "unknown"
        message = f"The modality is {named}, not ultrasound. Leave it out."
        raise NoMeasurement(Reason.OTHER_MODALITY, message)
    if header.group_dataset(_KRETZ_GROUP) and "PixelData" not in header:
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, KRETZ_VOLUME)
    if "Rows" not in header:
        if sop_class in (*_ULTRASOUND_CLASSES, ""):
            raise EOFError
        raise NoMeasurement(Reason.NO_PIXELS, "This DICOM object holds no image. Leave it out.")


def _scan(source: str, dataset: Dataset, pixel_data: PixelData) -> Scan:
    _check_is_ultrasound_image(dataset)
    count = max(1, int(dataset.get("NumberOfFrames") or 1))
    check_limits(dataset.Columns, dataset.Rows, count)
    is_video = transfer_syntax(dataset) in uid.MPEGTransferSyntaxes

    def pictures_from(start: int) -> Pictures:
        with decoding("DICOM file"), pixel_data() as (data, vr):
            for picture in dicom_pictures(dataset, data, vr, start):
                if picture and picture.grey.shape != (dataset.Rows, dataset.Columns):
                    message = "The pixels are not the size that the header states. Export it again."
                    raise NoMeasurement(Reason.CORRUPT, message)
                yield picture

    stream_aspect = 1.0
    if is_video:
        from fetometry.scans.video import pixel_aspect_of

        with pixel_data() as (data, _):
            stream_aspect = pixel_aspect_of(joined_video(data))
    stated = calibration(dataset, lambda: next(filter(None, pictures_from(0))).grey, stream_aspect)
    frames_per_s = 1000 / (float(dataset.get("FrameTime") or 0) or 40)
    return Scan(
        source,
        stated.panes,
        pictures_from,
        count,
        frames_per_s,
        stated.traces,
        stated.notes,
        header_of(dataset),
    )


def read_dataset(source: str, dataset: Dataset) -> Scan:
    def pixel_data() -> AbstractContextManager[tuple[BinaryIO, str]]:
        if "PixelData" not in dataset:
            message = "The dataset has no pixel data. Read it without stop_before_pixels."
            raise NoMeasurement(Reason.NO_PIXELS, message)
        return nullcontext((io.BytesIO(dataset.PixelData), dataset["PixelData"].VR))

    with decoding("DICOM dataset"):
        return _scan(source, dataset, pixel_data)


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof:
        packed = inflater.unconsumed_tail or file.read(CHUNK_BYTES)
        if not (chunk := inflater.decompress(packed, CHUNK_BYTES)) and not packed:
            return
        yield chunk


def _header_and_body(opener: Opener) -> tuple[Dataset, Opener, int]:
    """The elements before the pixels, the file that holds those, and where in it they start."""
    with opener() as file:
        filereader.read_preamble(file, force=True)
        meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            opener = Spool(_inflated(file)).open  # pydicom would inflate it all in memory.
        else:
            meta = Dataset()
    with opener() as file:
        start = cast(BinaryIO, _Bounded(file))
        if meta:
            header = filereader.read_dataset(
                start, False, True, stop_when=lambda tag, *_: tag == 0x7FE00010
            )
            header.set_original_encoding(False, True)
        else:
            header = filereader.dcmread(start, stop_before_pixels=True, force=True)
        return header, opener, file.tell()


def read_header(path: Path) -> tuple[Header, str]:
    """Whose it is, and its manufacturer. No decoder runs."""
    with decoding("DICOM file"):
        dataset = _header_and_body(lambda: path.open("rb"))[0]
        return header_of(dataset), str(dataset.get("Manufacturer"))


class _Bounded:
    """A file of which only a header's worth can be read, whatever a packed one inflates to."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._left = file, _MAX_HEADER_BYTES
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int = -1) -> bytes:
        content = self._file.read(self._left + 1 if size < 0 else min(size, self._left + 1))
        self._left -= len(content)
        if self._left < 0:
            self._file.seek(0)
            if b"KRETZ_US" in self._file.read(_MAX_HEADER_BYTES):
                raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, KRETZ_VOLUME)
            message = "The DICOM header is over 16 MB. Export it without private data."
            raise NoMeasurement(Reason.TOO_LARGE, message)
        return content


def read_dicom(source: str, opener: Opener) -> Scan:
    """Read the header now, and the frames one by one when they are asked for."""

    @contextmanager
    def pixel_data() -> Iterator[tuple[BinaryIO, str]]:
        with body() as file:
            file.seek(pixels_at)
            element = file.read(8)
            if element[:4] not in _PIXEL_DATA_TAGS:
                raise EOFError
            vr = "OW"
            if element[4:] in (b"OB\0\0", b"OW\0\0", b"UN\0\0"):
                vr = element[4:6].decode()
                file.read(4)  # An explicit VR is followed by the length.
            yield file, vr

    with decoding("DICOM file"):
        header, body, pixels_at = _header_and_body(opener)
        return _scan(source, header, pixel_data)
