"""Checks that hold for every engine: is there an image, and is the anatomy in it?"""

from collections.abc import Sequence

import cv2

from fetometry.measuring.named_views import is_confirmed
from fetometry.measuring.scan_edges import is_cut_off, share_in_scan
from fetometry.measuring.screens import Screen
from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Segment, Shape, Shapes
from fetometry.model.vocabulary import Reason
from fetometry.scans.scan import Pane

MIN_SHARE_IN_VIEW = 0.78
_MIN_SIDE_PX = 48
_MAX_ELONGATION = 12
_MAX_PIXEL_ASPECT = 10
_SAMPLE_COLUMNS, _SAMPLE_ROWS, _BLOCK_PX = 128, 96, 4
_MIN_CONTRAST = 1.5
_MIN_STRUCTURE = 0.14
"""The variance left after 4x4 averaging, as a share. White noise keeps 1/16, scans over 0.4."""
_MIN_RADIUS_PX = 14
_MAX_SHARE_IN_OTHER_PANE = 0.03


def check_image(screen: Screen, index: int) -> None:
    """Refuse a pane that holds no scan."""
    if screen.scan.has_only_traces:
        message = "The screen holds only Doppler or M-mode traces. Use a 2D image."
        raise NoMeasurement(Reason.NO_2D_REGION, message)
    pane = screen.panes[index]
    frame = pane.box.crop(screen.picture.grey)
    rows, columns = frame.shape
    if min(rows, columns) < _MIN_SIDE_PX or not _has_usual_shape(rows / columns, pane.aspect):
        raise NoMeasurement(
            Reason.TOO_SMALL, scan_notices.IMAGE_TOO_SMALL(columns=columns, rows=rows)
        )

    across, down = min(_SAMPLE_COLUMNS, columns) // _BLOCK_PX, min(_SAMPLE_ROWS, rows) // _BLOCK_PX
    size = across * _BLOCK_PX, down * _BLOCK_PX
    sample = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST)
    contrast = cv2.meanStdDev(sample)[1].item()
    if contrast < _MIN_CONTRAST:
        raise NoMeasurement(Reason.BLANK, "The image is blank. Check the export.")
    blocks = cv2.resize(sample, (across, down), interpolation=cv2.INTER_AREA)
    structure = (cv2.meanStdDev(blocks)[1].item() / contrast) ** 2
    if structure < _MIN_STRUCTURE:
        raise NoMeasurement(Reason.NOISE, "The image holds only noise. Check the export.")


def _has_usual_shape(rows_a_column: float, pixel_aspect: float) -> bool:
    has_usual_pixels = 1 / _MAX_PIXEL_ASPECT < pixel_aspect < _MAX_PIXEL_ASPECT
    return has_usual_pixels and 1 / _MAX_ELONGATION < rows_a_column * pixel_aspect < _MAX_ELONGATION


def _is_in_view(name: str, shape: Shape, screen: Screen, pane: Pane) -> bool:
    if isinstance(shape, Segment):
        # Black tissue or a caliper's mark can pass for the scan's edge, but the operator saw ends.
        has_marked_ends = is_confirmed(screen, {name: shape})
        return not is_cut_off(shape, screen, pane, has_marked_ends)
    return share_in_scan(shape, screen, pane) >= MIN_SHARE_IN_VIEW


def shapes_in_view(shapes: Shapes, screen: Screen, pane: Pane, are_outlines: bool = True) -> Shapes:
    """Those of a detection's shapes, in the stored image's pixels, that may be measured."""
    kept, innermost = {}, list(shapes)[-1:]
    for name, shape in shapes.items():
        if shape.radius < _MIN_RADIUS_PX:
            raise NoMeasurement(Reason.TOO_SMALL, scan_notices.STRUCTURE_TOO_SMALL(structure=name))
        if not are_outlines or _is_in_view(name, shape, screen, pane):
            kept[name] = shape
        elif name in innermost:  # A close-up that cuts the chest still shows the heart.
            raise NoMeasurement(Reason.OUT_OF_FRAME, scan_notices.OUT_OF_FRAME(structure=name))
    return kept


def check_scale(shapes: Shapes, panes: Sequence[Pane], pane: Pane) -> None:
    others = [other.box for other in panes if other is not pane]
    for name, shape in shapes.items():
        if any(box.holds(shape.outline()).mean() > _MAX_SHARE_IN_OTHER_PANE for box in others):
            raise NoMeasurement(Reason.SCALE_CONFLICT, scan_notices.IN_TWO_PANES(structure=name))
    if pane.conflict:
        raise NoMeasurement(Reason.SCALE_CONFLICT, pane.conflict)
