"""The demo's exam: four phantoms of a fetus of known size, as DICOM files."""

from datetime import date, timedelta
from pathlib import Path

from pydicom import uid

from fetometry.anatomy import Plane
from fetometry.biometry import biometry
from fetometry.demo.phantom_dicom import marked_as_simulated, phantom_dataset, region
from fetometry.geometry import Box, Scale, transformed
from fetometry.scans.phantoms import simulate

_SCAN_DATE = date(2026, 6, 15)
_AGE = timedelta(weeks=24, days=3)
# The radius in mm, the axis ratio, and the zoom in mm per pixel.
_VIEWS = {
    Plane.HEAD: (39.6, 0.79, 0.18),
    Plane.ABDOMEN: (32.2, 0.95, 0.17),
    Plane.FEMUR: (21.8, None, 0.15),
    Plane.THORAX: (28.0, 0.93, 0.14),
}


def write_simulated_exam(folder: Path) -> dict[str, dict[str, float]]:
    """Write the scans, and give each file's true measurements in millimetres."""
    folder.mkdir(parents=True, exist_ok=True)
    study_uid, truths = uid.generate_uid(), {}
    for plane, (radius_mm, ratio, mm_per_pixel) in _VIEWS.items():
        phantom, scale = (
            simulate(plane, 0, radius_mm / mm_per_pixel, ratio),
            Scale(mm_per_pixel, mm_per_pixel),
        )
        frame = marked_as_simulated(phantom.frame)
        dataset = phantom_dataset(frame, [region(Box.of(frame), scale)], study_uid, _SCAN_DATE)
        dataset.LastMenstrualDate = _SCAN_DATE - _AGE
        path = folder / f"simulated-{plane}.dcm"
        dataset.save_as(path, enforce_file_format=True)
        truths[str(path)] = biometry(transformed(phantom.shapes, scale.to_mm))
    return truths
