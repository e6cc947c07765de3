"""Checks that hold for every engine: is there an image, and is the anatomy in it?"""

from collections.abc import Sequence

import cv2
import numpy as np

from fetometry.measuring.screens import Screen
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Floats, Frame, Segment, Shape, Shapes
from fetometry.model.vocabulary import Reason
from fetometry.scans.scan import Pane
from fetometry.screens.seams import seam_between

_MIN_SIDE_PX = 48
_MAX_ELONGATION = 12
_MAX_PIXEL_ASPECT = 10
_MIN_CONTRAST = 1.5
_MIN_STRUCTURE = 0.14
"""The variance left after 4x4 averaging, as a share. White noise keeps 1/16, scans over 0.4."""
_MIN_RADIUS_PX = 14
MIN_SHARE_IN_VIEW = 0.78
_EVEN_LEVELS = 1
_EDGE_PX, _ABRUPT_SHARE = 3, 0.4
"""A bone's own end fades over more pixels than a scan's edge does."""
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
_MAX_SHARE_IN_OTHER_PANE = 0.03


def check_image(screen: Screen, index: int) -> None:
    """Refuse a pane that holds no scan."""
    pane = screen.panes[index]
    frame, aspect = pane.box.crop(screen.picture.grey), pane.aspect
    if screen.scan.has_only_traces:
        message = "The screen holds only Doppler or M-mode traces. Use a 2D image."
        raise NoMeasurement(Reason.NO_2D_REGION, message)
    rows, columns = frame.shape
    has_usual_shape = 1 / _MAX_ELONGATION < rows * aspect / columns < _MAX_ELONGATION
    has_usual_pixels = 1 / _MAX_PIXEL_ASPECT < aspect < _MAX_PIXEL_ASPECT
    if min(rows, columns) < _MIN_SIDE_PX or not (has_usual_shape and has_usual_pixels):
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


def _is_scanned(points: Floats, reach_px: float, screen: Screen, pane: Pane) -> np.ndarray:
    """Which points lie in the scan itself: in the pane, and not on the even colour around it."""
    seen, frame = pane.box.holds(points), screen.picture.grey
    for trace in screen.scan.traces:
        seen &= ~trace.holds(points)
    greys = _greys(frame, points[:, None] + reach_px * _NEIGHBOURS)
    return np.asarray(seen & (np.ptp(greys, axis=1) > _EVEN_LEVELS))


def _greys(frame: Frame, points: Floats) -> np.ndarray:
    x, y = np.clip(points.round().astype(int), 0, np.subtract(frame.shape[::-1], 1)).T
    return np.asarray(frame[y, x].T, int)


def _drops_to_an_even_grey(frame: Frame, end: Floats, outward: Floats) -> bool:
    """A fan's edge, at any angle. JPEG ruffles the surround next to it, so look further out."""
    radius_px = float(np.hypot(*outward))
    across = outward[::-1] * (-1, 1)
    further = end + outward * (0.14 + 10 / radius_px) + 0.05 * radius_px * _NEIGHBOURS
    surround = np.sort(_greys(frame, further))[1:-1]
    if np.ptp(surround) > _EVEN_LEVELS + 1:
        return False
    along = np.arange(-0.12 * radius_px, 0.12 * radius_px + _EDGE_PX) / radius_px
    lines = _greys(
        frame, end + along[:, None] * outward + np.linspace(-0.06, 0.06, 5)[:, None, None] * across
    )
    line = lines[lines.max(1).argmax()]
    return bool((line[:-2] - line[2:]).max() > _ABRUPT_SHARE * (line.max() - surround[0]))


def _is_cut(bone: Segment, screen: Screen, pane: Pane) -> bool:
    """A bone that ends at the scan's edge may run on beyond it, whatever is shown there."""
    beyond = Segment.around(*bone.centre, 1.08 * bone.radius + _EDGE_PX, bone.angle_deg).ends
    if not _is_scanned(beyond, 0.04 * bone.radius, screen, pane).all():
        return True
    frame, span = screen.picture.grey, Box.around(beyond)
    if any(_drops_to_an_even_grey(frame, end, end - bone.centre) for end in bone.ends):
        return True
    near = Box.around(beyond, 0.6 * bone.radius) & pane.box
    for box in (pane.box, near):
        if seam_between(frame[box.top : box.bottom], span.left, span.right):
            return True
    is_steep = span.height > 0.4 * span.width
    return is_steep and bool(seam_between(frame.T[near.left : near.right], span.top, span.bottom))


def _is_in_view(shape: Shape, screen: Screen, pane: Pane) -> bool:
    if isinstance(shape, Segment):
        return not _is_cut(shape, screen, pane)
    just_inside = shape.grown(-0.03 * shape.b).outline()
    return bool(_is_scanned(just_inside, 0.03 * shape.b, screen, pane).mean() >= MIN_SHARE_IN_VIEW)


def shapes_in_view(shapes: Shapes, screen: Screen, pane: Pane, are_outlines: bool = True) -> Shapes:
    """Those of a detection's shapes, in the stored image's pixels, that may be measured."""
    kept = dict(shapes)
    for name, shape in shapes.items():
        if shape.radius < _MIN_RADIUS_PX:
            message = f"The {name} is too few pixels across to measure. Zoom in, or export larger."
            raise NoMeasurement(Reason.TOO_SMALL, message)
        if not are_outlines or _is_in_view(shape, screen, pane):
            continue
        if name == list(shapes)[-1]:
            message = f"Too much of the {name} is outside the scan. Use one that shows it whole."
            raise NoMeasurement(Reason.OUT_OF_FRAME, message)
        del kept[name]  # A close-up of the heart still shows the heart.
    return kept


def check_scale(shapes: Shapes, panes: Sequence[Pane], pane: Pane) -> None:
    for name, shape in shapes.items():
        for other in panes:
            if (
                other is not pane
                and other.box.holds(shape.outline()).mean() > _MAX_SHARE_IN_OTHER_PANE
            ):
                raise NoMeasurement(
                    Reason.SCALE_CONFLICT,
                    f"The {name} reaches into a second pane, so its scale is unclear. "
                    "Use an image that shows it in one pane.",
                )
    if pane.conflict:
        raise NoMeasurement(Reason.SCALE_CONFLICT, pane.conflict)
