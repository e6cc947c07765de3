"""Checks that hold for every engine: is there an image, and is the anatomy in it?"""

import cv2
import numpy as np

from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement
from fetometry.geometry import Box, Frame, Segment, Shapes
from fetometry.scans.scan import Pane, Scan
from fetometry.vocabulary import Reason

_MIN_SIDE_PX = 48
_MAX_ELONGATION = 12
_MIN_CONTRAST = 1.5
_MIN_STRUCTURE = 0.14
"""The variance left after 4x4 averaging, as a share. White noise keeps 1/16, scans over 0.4."""
_MIN_RADIUS_PX = 14
_MIN_SHARE_IN_FRAME = 0.72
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


def check_placement(detection: Detection, scan: Scan, pane: Pane) -> None:
    """Check a detection whose shapes are in the stored image's pixels."""
    for name, shape in detection.shapes.items():
        outline = shape.outline()
        if shape.radius < _MIN_RADIUS_PX:
            message = f"The {name} is too few pixels across to measure. Zoom in, or export larger."
            raise NoMeasurement(Reason.TOO_SMALL, message)
        box, needed = pane.box, _MIN_SHARE_IN_FRAME if detection.is_outline else 0.5
        if isinstance(shape, Segment):
            # A bone that ends at the image's edge may run on beyond it.
            rim = round(0.03 * shape.length)
            box, needed = Box(box.left + rim, box.top + rim, box.right - rim, box.bottom - rim), 1
        seen = box.holds(outline)
        for trace in scan.traces:
            seen &= ~trace.holds(outline)
        if np.mean(seen) < needed:
            message = (
                f"Too much of the {name} is outside the image. Use a scan that shows it whole."
            )
            raise NoMeasurement(Reason.OUT_OF_FRAME, message)
    check_one_pane(detection.shapes, scan, pane)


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
