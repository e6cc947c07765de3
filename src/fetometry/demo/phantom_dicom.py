"""Phantoms written as a scanner would write them: DICOM files with a calibrated region."""

from datetime import date

import cv2
import numpy as np
from pydicom import Dataset, uid

from fetometry.model.geometry import Box, Frame, Scale

_FRAME_AXES = 2


def region(box: Box, scale: Scale) -> Dataset:
    """An item of the Sequence of Ultrasound Regions for a 2D tissue pane."""
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = 1, 1, 2
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box.left, box.top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box.right - 1, box.bottom - 1
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = scale.x / 10, scale.y / 10
    return item


def marked_as_simulated(frame: Frame) -> Frame:
    return np.asarray(
        cv2.putText(
            frame.copy(), "SIMULATED", (12, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 200, 1, cv2.LINE_AA
        )
    )


def phantom_dataset(
    frames: np.ndarray, regions: list[Dataset], study_uid: str, day: date
) -> Dataset:
    """`frames` is one frame, or a clip as (frames, rows, columns)."""
    dataset = Dataset()
    is_clip = frames.ndim > _FRAME_AXES
    dataset.SOPClassUID = (
        uid.UltrasoundMultiFrameImageStorage if is_clip else uid.UltrasoundImageStorage
    )
    dataset.Modality, dataset.ImageType = "US", ["DERIVED", "SECONDARY"]
    dataset.PatientName, dataset.PatientID = "Phantom^Simulated", "PHANTOM"
    dataset.StudyInstanceUID, dataset.StudyDate = study_uid, f"{day:%Y%m%d}"
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[study_uid])
    dataset.SequenceOfUltrasoundRegions = regions
    dataset.set_pixel_data(frames, "MONOCHROME2", 8)
    return dataset
