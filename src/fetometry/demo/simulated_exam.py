"""The demo's exam: four phantoms of a fetus of known size, as DICOM files."""

from datetime import date, timedelta
from pathlib import Path

from pydicom import uid

from fetometry.demo.phantom_dicom import marked_as_simulated, phantom_dataset, region
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Box, Scale, transformed
from fetometry.scans.phantoms import simulate

_SCAN_DATE = date(2026, 6, 15)
_AGE = timedelta(weeks=24, days=3)
AXIS_RATIOS = {Plane.HEAD: 0.79, Plane.ABDOMEN: 0.95, Plane.FEMUR: None, Plane.THORAX: 0.93}
# The radius in mm, and the zoom in mm per pixel.
_VIEWS = {
    Plane.HEAD: (39.6, 0.18),
    Plane.ABDOMEN: (32.2, 0.17),
    Plane.FEMUR: (21.8, 0.15),
    Plane.THORAX: (28.0, 0.14),
}


def write_view(
    path: Path,
    plane: Plane,
    radius_mm: float,
    mm_per_pixel: float,
    study_uid: str,
    day: date,
    **elements: object,
) -> dict[str, float]:
    """Write one phantom, and give its true measurements in millimetres."""
    phantom = simulate(plane, 0, radius_mm / mm_per_pixel, AXIS_RATIOS[plane])
    scale = Scale(mm_per_pixel, mm_per_pixel)
    frame = marked_as_simulated(phantom.frame)
    dataset = phantom_dataset(frame, [region(Box.of(frame), scale)], study_uid, day)
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return biometry(transformed(phantom.shapes, scale.to_mm))


def write_simulated_exam(folder: Path) -> dict[str, dict[str, float]]:
    """Write the scans, and give each file's true measurements in millimetres."""
    study_uid = uid.generate_uid(entropy_srcs=[str(folder.absolute())])
    paths = {folder / f"simulated-{plane}.dcm": plane for plane in _VIEWS}
    return {
        str(path): write_view(
            path, plane, *_VIEWS[plane], study_uid, _SCAN_DATE, LastMenstrualDate=_SCAN_DATE - _AGE
        )
        for path, plane in paths.items()
    }
