"""Checks that hold for every engine: is there an image, and is the anatomy in it?"""

from dataclasses import replace

import cv2
import numpy as np

from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement
from fetometry.geometry import Floats, Frame, Segment, Shape, Shapes
from fetometry.scans.scan import Pane, Scan
from fetometry.vocabulary import Reason

_MIN_SIDE_PX = 48
_MAX_ELONGATION = 12
_MIN_CONTRAST = 1.5
_MIN_STRUCTURE = 0.14
"""The variance left after 4x4 averaging, as a share. White noise keeps 1/16, scans over 0.4."""
_MIN_RADIUS_PX = 14
_MIN_SHARE_IN_VIEW = 0.78
_BLACK_LEVELS = 1
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
_MAX_SHARE_IN_OTHER_PANE = 0.03


def check_image(frame: Frame, aspect: float) -> None:
    rows, columns = frame.shape
    if min(rows, columns) < _MIN_SIDE_PX or not (
        1 / _MAX_ELONGATION < rows * aspect / columns < _MAX_ELONGATION and 0.1 < aspect < 10
    ):
        message = f"At {columns}x{rows} the image is too small or narrow. Export it at full size."
        raise NoMeasurement(Reason.TOO_SMALL, message)
    size = min(128, columns // 4 * 4), min(96, rows // 4 * 4)
    sample = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST)
    contrast = cv2.meanStdDev(sample)[1].item()
    if contrast < _MIN_CONTRAST:
        raise NoMeasurement(Reason.BLANK, "The image is blank. Check the export.")
    blocks = cv2.resize(sample, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    if (cv2.meanStdDev(blocks)[1].item() / contrast) ** 2 < _MIN_STRUCTURE:
        raise NoMeasurement(Reason.NOISE, "The image holds only noise. Check the export.")


def _is_scanned(
    points: Floats, reach_px: float, frame: Frame, scan: Scan, pane: Pane
) -> np.ndarray:
    """Which points lie in the scan itself: in the pane, and not on the black around the fan."""
    seen = pane.box.holds(points)
    for trace in scan.traces:
        seen &= ~trace.holds(points)
    around = (points[:, None] + reach_px * _NEIGHBOURS).round().astype(int)
    x, y = np.clip(around, 0, np.subtract(frame.shape[::-1], 1)).T
    black = int(pane.box.crop(frame)[::8, ::8].min()) + _BLACK_LEVELS
    return np.asarray(seen & (frame[y, x].max(0) > black))


def _is_in_view(shape: Shape, frame: Frame, scan: Scan, pane: Pane) -> bool:
    if isinstance(shape, Segment):
        # A bone that ends at the scan's edge may run on beyond it.
        beyond = Segment.around(*shape.centre, 1.08 * shape.radius, shape.angle_deg).ends
        return bool(_is_scanned(beyond, 0.04 * shape.radius, frame, scan, pane).all())
    just_inside = shape.grown(-0.03 * shape.b).outline()
    return bool(
        _is_scanned(just_inside, 0.03 * shape.b, frame, scan, pane).mean() >= _MIN_SHARE_IN_VIEW
    )


def well_placed(detection: Detection, frame: Frame, scan: Scan, pane: Pane) -> Detection:
    """Check a detection whose shapes are in the stored image's pixels, and give what is usable."""
    shapes = dict(detection.shapes)
    for name, shape in detection.shapes.items():
        if shape.radius < _MIN_RADIUS_PX:
            message = f"The {name} is too few pixels across to measure. Zoom in, or export larger."
            raise NoMeasurement(Reason.TOO_SMALL, message)
        if not detection.is_outline or _is_in_view(shape, frame, scan, pane):
            continue
        if name != "thorax" or "heart" not in shapes:
            message = f"Too much of the {name} is outside the scan. Use one that shows it whole."
            raise NoMeasurement(Reason.OUT_OF_FRAME, message)
        del shapes[name]  # A close-up of the heart still shows the heart.
    check_one_pane(shapes, scan, pane)
    return replace(detection, shapes=shapes)


def check_one_pane(shapes: Shapes, scan: Scan, pane: Pane) -> None:
    for name, shape in shapes.items():
        for other in scan.panes:
            if (
                other is not pane
                and other.box.holds(shape.outline()).mean() > _MAX_SHARE_IN_OTHER_PANE
            ):
                raise NoMeasurement(
                    Reason.SCALE_CONFLICT,
                    f"The {name} reaches into a second pane, so its scale is unclear. "
                    "Use an image that shows it in one pane.",
                )
