"""DICOM objects: which are ultrasound images, and reading those."""

import hashlib
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from pydicom import Dataset, filereader, uid

from fetometry.model.errors import NoMeasurement, not_an_image
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import MANUFACTURER, Reason
from fetometry.scans.calibration import calibration
from fetometry.scans.damage import decoding
from fetometry.scans.dicom_elements import positive_number, whole_number_of
from fetometry.scans.dicom_header import header_of
from fetometry.scans.dicom_pixels import dicom_pictures, joined_video, transfer_syntax
from fetometry.scans.formats import KRETZ_VOLUME
from fetometry.scans.scan import DEFAULT_FRAMES_PER_S, Pictures, Scan, check_limits
from fetometry.scans.spooling import CHUNK_BYTES, Opener, SpooledBytes

_REPORT_CLASSES = ("1.2.840.10008.5.1.4.1.1.88.", "1.2.840.10008.5.1.4.1.1.104.")
_ULTRASOUND_CLASSES = (uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage)
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "")
_FILE_META_GROUP = 0x0002
_PIXEL_DATA_TAG = 0x7FE00010
_ENCODED_PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
"""Little and big endian."""
_EXPLICIT_PIXEL_VRS = (b"OB\0\0", b"OW\0\0", b"UN\0\0")
_MS_PER_S = 1000
_KRETZ_GROUP = 0x7FE1
_MAX_HEADER_BYTES = 16 << 20

PixelData = Callable[[], AbstractContextManager[tuple[BinaryIO, str]]]
"""Opens the pixel data's value, and gives its VR."""


def _sop_class(header: Dataset) -> str:
    stored_class = getattr(header, "file_meta", Dataset()).get("MediaStorageSOPClassUID")
    return str(header.get("SOPClassUID") or stored_class or "")


def _is_ours(header: Dataset) -> bool:
    return str(header.get("Manufacturer")) == MANUFACTURER


def _is_scanners_report(header: Dataset) -> bool:
    is_report = _sop_class(header).startswith(_REPORT_CLASSES) and "ContentSequence" in header
    return is_report and not _is_ours(header)


def check_is_ultrasound_image(header: Dataset) -> None:
    sop_class = _sop_class(header)
    modality = str(header.get("Modality") or "").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        message = "This is a DICOMDIR, an index of other files. Measure its folder."
        raise NoMeasurement(Reason.DICOM_DIRECTORY, message)
    if sop_class.startswith(_REPORT_CLASSES) or _is_ours(header):
        raise not_an_image()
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


def _frames_per_s(dataset: Dataset) -> float:
    frame_time_ms = positive_number(dataset.get("FrameTime"))
    return _MS_PER_S / frame_time_ms if frame_time_ms else DEFAULT_FRAMES_PER_S


def _stream_aspect(dataset: Dataset, pixel_data: PixelData) -> float:
    """The shape of pixels that a video stream within the file states."""
    if transfer_syntax(dataset) not in uid.MPEGTransferSyntaxes:
        return 1.0
    from fetometry.scans.video import pixel_aspect_of

    with pixel_data() as (data, _):
        return pixel_aspect_of(joined_video(data))


def _scan(source: str, dataset: Dataset, pixel_data: PixelData) -> Scan:
    if _is_scanners_report(dataset):
        return Scan(source, (), lambda _: iter(()), frame_count=0, header=header_of(dataset))
    check_is_ultrasound_image(dataset)
    rows, columns = whole_number_of(dataset, "Rows"), whole_number_of(dataset, "Columns")
    frame_count = max(1, whole_number_of(dataset, "NumberOfFrames", default=1))
    if rows < 1 or columns < 1:
        raise ValueError("an image of no size")
    check_limits(columns, rows, frame_count)

    def pictures_from(start: int) -> Pictures:
        with decoding("DICOM file"), pixel_data() as (data, vr):
            for picture in dicom_pictures(dataset, data, vr, start):
                if picture and picture.grey.shape != (rows, columns):
                    message = "The pixels are not the size that the header states. Export it again."
                    raise NoMeasurement(Reason.CORRUPT, message)
                yield picture

    def first_frame() -> Frame:
        for picture in pictures_from(0):
            if picture:
                return picture.grey
        raise EOFError

    stated = calibration(dataset, first_frame, _stream_aspect(dataset, pixel_data))
    return Scan(
        source,
        stated.panes,
        pictures_from,
        frame_count,
        _frames_per_s(dataset),
        stated.traces,
        stated.notices,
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
        chunk = inflater.decompress(packed, CHUNK_BYTES)
        if not packed and not chunk:
            return
        yield chunk


class _HeaderReader:
    """A file of which only a header's worth can be read, whatever a packed one inflates to."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._bytes_left = _MAX_HEADER_BYTES
        self.seek = file.seek
        self.tell = file.tell

    def read(self, size: int = -1) -> bytes:
        one_too_many = self._bytes_left + 1
        content = self._file.read(one_too_many if size < 0 else min(size, one_too_many))
        self._bytes_left -= len(content)
        if self._bytes_left >= 0:
            return content
        self._file.seek(0)
        if b"KRETZ_US" in self._file.read(_MAX_HEADER_BYTES):
            raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, KRETZ_VOLUME)
        message = "The DICOM header is over 16 MB. Export it without private data."
        raise NoMeasurement(Reason.TOO_LARGE, message)


class _DicomFile(NamedTuple):
    header: Dataset
    """The elements before the pixels."""
    opener: Opener
    """Of the file or, if that is deflated, of what it inflates to."""
    pixels_offset: int


def _parse_deflated(packed: BinaryIO) -> _DicomFile:
    """From just after the file meta. pydicom would inflate it all in memory."""
    opener = SpooledBytes(_inflated(packed)).open
    with opener() as file:
        header = filereader.read_dataset(
            cast(BinaryIO, _HeaderReader(file)),
            is_implicit_VR=False,
            is_little_endian=True,
            stop_when=lambda tag, *_: tag == _PIXEL_DATA_TAG,
        )
        header.set_original_encoding(is_implicit_vr=False, is_little_endian=True)
        return _DicomFile(header, opener, file.tell())


def _parse(opener: Opener) -> _DicomFile:
    with opener() as file:
        filereader.read_preamble(file, force=True)
        meta = filereader.read_dataset(
            file,
            is_implicit_VR=False,
            is_little_endian=True,
            stop_when=lambda tag, *_: tag.group != _FILE_META_GROUP,
        )
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            return _parse_deflated(file)
        file.seek(0)
        bounded = cast(BinaryIO, _HeaderReader(file))
        header = filereader.dcmread(bounded, stop_before_pixels=True, force=True)
        return _DicomFile(header, opener, file.tell())


def read_header(path: Path) -> tuple[Dataset, str | None]:
    """The elements before the pixels, and a digest of the pixels if any. No decoder runs."""
    with decoding("DICOM file"):
        parsed = _parse(lambda: path.open("rb"))
        with parsed.opener() as file:
            file.seek(parsed.pixels_offset)
            if file.read(4) not in _ENCODED_PIXEL_DATA_TAGS:
                return parsed.header, None
            # What comes before the value differs between implicit and explicit VR.
            if file.read(4) in _EXPLICIT_PIXEL_VRS:
                file.read(4)
            digest = hashlib.sha256()
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
        return parsed.header, digest.hexdigest()


def read_dicom(source: str, opener: Opener) -> Scan:
    """Read the header now, and the frames one by one when they are asked for."""

    @contextmanager
    def pixel_data() -> Iterator[tuple[BinaryIO, str]]:
        with parsed.opener() as file:
            file.seek(parsed.pixels_offset)
            tag, vr_or_length = file.read(4), file.read(4)
            if tag not in _ENCODED_PIXEL_DATA_TAGS:
                raise EOFError
            vr = "OW"
            if vr_or_length in _EXPLICIT_PIXEL_VRS:
                vr = vr_or_length[:2].decode()
                file.read(4)  # An explicit VR is followed by the length.
            yield file, vr

    with decoding("DICOM file"):
        parsed = _parse(opener)
        return _scan(source, parsed.header, pixel_data)
