"""The scales that were marked in review, and the frames on which each holds."""

import math
from dataclasses import replace

import cv2

from fetometry.decisions.decision import MarkedScale, Review
from fetometry.measuring.rulers import UNREMARKABLE_MISFIT
from fetometry.measuring.screens import Screen
from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Frame, Scale, Segment, Shapes
from fetometry.model.notices import Notice
from fetometry.model.vocabulary import READ_OFF_THE_SCREEN, ScaleSource
from fetometry.scans.scan import Pane
from fetometry.screens.rulers.finding import Ruler

_BESIDE_LINE_PX = 12
"""A line is marked near a ruler's ticks, and not always on them."""
_SAME_PITCH_SHARE = 0.01
_NOISE_LEVELS = 48
"""A video's compression changes a still picture by less than this, and a tick by more."""


def _shows_same_marks(line: Segment, marked_frame: Frame, frame: Frame) -> bool:
    """Whether there is something along the line, and it has not moved."""
    strip = Box.around(line.ends, _BESIDE_LINE_PX) & Box.of(frame)
    if not strip.area:
        return False
    before = strip.crop(marked_frame)
    now = strip.crop(frame)
    has_marks = int(before.max()) - int(before.min()) > _NOISE_LEVELS
    return has_marks and cv2.norm(before, now, cv2.NORM_INF) < _NOISE_LEVELS


def _is_same_ruler(first: Ruler, second: Ruler) -> bool:
    is_same_pitch = math.isclose(first.pitch_px, second.pitch_px, rel_tol=_SAME_PITCH_SHARE)
    is_same_pattern = (first.pitch_mm, first.is_plain) == (second.pitch_mm, second.is_plain)
    return is_same_pitch and is_same_pattern


def _holds_on(marked: MarkedScale, screen: Screen) -> bool:
    """The zoom can change within a clip, so another frame must show that it has not."""
    if marked.frame == screen.index:
        return True
    try:
        marked_picture = screen.scan.picture(marked.frame)
    except NoMeasurement:
        return False
    marked_frame, frame = marked_picture.grey, screen.picture.grey
    if marked_frame.shape != frame.shape:
        return False
    rulers = Screen.of(screen.scan, marked.frame, marked_picture, screen.settings).rulers
    if rulers and len(rulers) == len(screen.rulers):
        return all(map(_is_same_ruler, rulers, screen.rulers))
    return _shows_same_marks(marked.line, marked_frame, frame)


def nearest_marked(screen: Screen, pane: int, review: Review) -> MarkedScale | None:
    """Of the scales that hold for a pane, the one that was marked on the nearest frame."""
    of_pane = [marked for marked in review.scales if marked.pane == pane]
    for marked in sorted(of_pane, key=lambda marked: abs(marked.frame - screen.index)):
        if _holds_on(marked, screen):
            return marked
    return None


def marked_scale_on(screen: Screen, pane: int, review: Review) -> float | None:
    """In millimetres per pixel."""
    marked = nearest_marked(screen, pane, review)
    return marked.mm_per_pixel if marked else review.mm_per_pixel.get(str(pane))


def can_be_scaled(pane: Pane) -> bool:
    """A header's scale, or one that was given, stands unless something contradicts it."""
    return pane.scale is None or bool(pane.conflict) or pane.scale_source in READ_OFF_THE_SCREEN


def gap_from_screen(mm_per_pixel: float, pane: Pane) -> float:
    """By what share a marked scale is larger than the screen's own. 0 if that has none."""
    if pane.scale is None or pane.conflict or pane.scale_source == ScaleSource.RULER:
        return 0
    return mm_per_pixel / pane.scale.x - 1


def gap_notice(gap: float) -> Notice:
    direction = "longer" if gap > 0 else "shorter"
    return scan_notices.MARKED_SCALE_OFF_SCREEN(gap=abs(gap), direction=direction)


def with_marked_scale(pane: Pane, mm_per_pixel: float | None) -> Pane:
    if mm_per_pixel is None:
        return pane
    marked = Scale(mm_per_pixel, mm_per_pixel * pane.aspect)
    if pane.scale and not can_be_scaled(pane):
        if marked.agrees_with(pane.scale):
            return pane
        return replace(pane, notices=(scan_notices.MARKED_SCALE_NOT_USED(),))
    gap = gap_from_screen(mm_per_pixel, pane)
    notices = (gap_notice(gap),) if abs(gap) > UNREMARKABLE_MISFIT else ()
    return Pane(
        pane.box, marked, ScaleSource.RULER, is_scan_region=pane.is_scan_region, notices=notices
    )


def with_marked_scales(screen: Screen, review: Review, shapes: Shapes) -> Screen:
    """`shapes` help to read the operator's calipers, whose scale a marked one is compared with."""
    panes = list(screen.panes)
    for number in range(len(panes)):
        mm_per_pixel = marked_scale_on(screen, number, review)
        if mm_per_pixel is not None:
            as_read = screen.showing(number, shapes).panes[number]
            panes[number] = with_marked_scale(as_read, mm_per_pixel)
    return replace(screen, panes=tuple(panes))
