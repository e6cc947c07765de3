"""Phantoms written as a scanner would write them: DICOM files with a calibrated region."""

from datetime import date

import cv2
import numpy as np
from pydicom import Dataset, uid

from fetometry.model.geometry import Box, Frame, Scale
from fetometry.model.units import MM_PER_CM

_FRAME_AXES = 2
# PS3.3, C.8.5.5.
_FORMAT_2D = 1
_TYPE_TISSUE = 1
_FLAG_SCALING_PROTECTED = 2
_UNIT_CM = 3
_MARK_AT_PX = (12, 28)
_MARK_FONT_SCALE = 0.6
_MARK_GREY = 200


def region(box: Box, scale: Scale) -> Dataset:
    """An item of the Sequence of Ultrasound Regions for a 2D tissue pane."""
    item = Dataset()
    item.RegionSpatialFormat = _FORMAT_2D
    item.RegionDataType = _TYPE_TISSUE
    item.RegionFlags = _FLAG_SCALING_PROTECTED
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box.left, box.top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box.right - 1, box.bottom - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = _UNIT_CM
    item.PhysicalDeltaX, item.PhysicalDeltaY = scale.x / MM_PER_CM, scale.y / MM_PER_CM
    return item


def marked_as_simulated(frame: Frame) -> Frame:
    marked = frame.copy()
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(
        marked, "SIMULATED", _MARK_AT_PX, font, _MARK_FONT_SCALE, _MARK_GREY, 1, cv2.LINE_AA
    )
    return marked


def phantom_dataset(
    frames: np.ndarray, regions: list[Dataset], study_uid: str, day: date
) -> Dataset:
    """`frames` is one frame, or a clip as (frames, rows, columns)."""
    dataset = Dataset()
    is_clip = frames.ndim > _FRAME_AXES
    dataset.SOPClassUID = (
        uid.UltrasoundMultiFrameImageStorage if is_clip else uid.UltrasoundImageStorage
    )
    dataset.Modality = "US"
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.PatientName = "Phantom^Simulated"
    dataset.PatientID = "PHANTOM"
    dataset.StudyInstanceUID = study_uid
    dataset.StudyDate = f"{day:%Y%m%d}"
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[study_uid])
    dataset.SequenceOfUltrasoundRegions = regions
    dataset.set_pixel_data(frames, "MONOCHROME2", bits_stored=8)
    return dataset
