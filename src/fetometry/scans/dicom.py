"""DICOM objects: which are ultrasound images, and reading those."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import pydicom
from pydicom import Dataset, uid

from fetometry.errors import NoMeasurement
from fetometry.geometry import Frame
from fetometry.scans.calibration import calibration
from fetometry.scans.dicom_pixels import dicom_frames, transfer_syntax
from fetometry.scans.scan import Scan, check_limits, decoding
from fetometry.vocabulary import Reason

_REPORT_CLASSES = ("1.2.840.10008.5.1.4.1.1.88.", "1.2.840.10008.5.1.4.1.1.104.")
_ULTRASOUND_CLASSES = (uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage)
_MAYBE_ULTRASOUND = ("US", "OT", "SC", "")
_PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")


def header_of(file: BinaryIO) -> Dataset:
    return pydicom.dcmread(file, stop_before_pixels=True, force=True)


def _check_is_ultrasound_image(header: Dataset) -> None:
    stored_class = getattr(header, "file_meta", Dataset()).get("MediaStorageSOPClassUID")
    sop_class = str(header.get("SOPClassUID") or stored_class or "")
    modality = str(header.get("Modality") or "").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        message = "This is a DICOMDIR, an index of other files. Measure its folder."
        raise NoMeasurement(Reason.DICOM_DIRECTORY, message)
    if sop_class.startswith(_REPORT_CLASSES):
        message = "This is a DICOM report, not an image. Measure the study's images."
        raise NoMeasurement(Reason.DICOM_REPORT, message)
    if modality not in _MAYBE_ULTRASOUND:
        named = modality if re.fullmatch(r"[A-Z]{2,8}", modality) else "unknown"
        message = f"The modality is {named}, not ultrasound. Leave it out."
        raise NoMeasurement(Reason.OTHER_MODALITY, message)
    if "Rows" not in header:
        if sop_class in (*_ULTRASOUND_CLASSES, ""):
            raise EOFError
        raise NoMeasurement(Reason.NO_PIXELS, "This DICOM object holds no image. Leave it out.")


def _scan(source: str, header: Dataset, frames_from: Callable[[int], Iterator[Frame]]) -> Scan:
    _check_is_ultrasound_image(header)
    count = int(header.get("NumberOfFrames") or 1)
    check_limits(header.Columns, header.Rows, count)
    transfer_syntax(header)

    def checked_frames_from(start: int) -> Iterator[Frame]:
        with decoding("DICOM file"):
            for frame in frames_from(start):
                if frame.shape != (header.Rows, header.Columns):
                    message = "The pixels are not the size that the header states. Export it again."
                    raise NoMeasurement(Reason.CORRUPT, message)
                yield frame

    stated = calibration(header, lambda: next(checked_frames_from(0)))
    return Scan(
        source,
        stated.panes,
        checked_frames_from,
        count,
        1000 / float(header.get("FrameTime") or 40),
        stated.traces,
        stated.notes,
        is_dicom=True,
        study_uid=str(header.get("StudyInstanceUID") or "") or None,
        image_uid=str(header.get("SOPInstanceUID") or "") or None,
    )


def read_dataset(source: str, dataset: Dataset) -> Scan:
    def frames_from(start: int) -> Iterator[Frame]:
        if "PixelData" not in dataset:
            message = "The dataset has no pixel data. Read it without stop_before_pixels."
            raise NoMeasurement(Reason.NO_PIXELS, message)
        return dicom_frames(dataset, dataset.PixelData, dataset["PixelData"].VR, start)

    with decoding("DICOM dataset"):
        return _scan(source, dataset, frames_from)


def read_dicom(source: str, opener: Callable[[], BinaryIO]) -> Scan:
    """Read the header now, and the frames one by one when they are asked for."""
    with opener() as file, decoding("DICOM file"):
        header = header_of(file)
        if header.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            file.seek(0)
            return read_dataset(source, pydicom.dcmread(file))
        pixels_at = file.tell()

    def frames_from(start: int) -> Iterator[Frame]:
        with opener() as file:
            file.seek(pixels_at)
            element = file.read(8)
            if element[:4] not in _PIXEL_DATA_TAGS:
                raise EOFError
            vr = "OW"
            if element[4:] in (b"OB\0\0", b"OW\0\0", b"UN\0\0"):
                vr = element[4:6].decode()
                file.read(4)  # An explicit VR is followed by the length.
            yield from dicom_frames(header, file, vr, start)

    with decoding("DICOM file"):
        return _scan(source, header, frames_from)
