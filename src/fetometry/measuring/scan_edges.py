"""Whether anatomy runs off the edge of its scan: of the fan, the pane or the screen."""

import numpy as np

from fetometry.measuring.screens import Screen
from fetometry.model.geometry import Box, Ellipse, Floats, Frame, Segment
from fetometry.scans.scan import Pane
from fetometry.screens.seams import seam_between

# Lengths in radii are shares of a bone's half-length, or of an ellipse's short semi-axis.
_INSIDE_OUTLINE_RADII = 0.03
_PAST_END_RADII, _AROUND_END_RADII = 0.08, 0.04
_SURROUND_RADII, _SURROUND_PX, _SURROUND_PATCH_RADII = 0.14, 10, 0.05
"""JPEG ruffles the surround next to a scan's edge, so it is looked at this far out."""
_PROFILE_RADII = 0.12
_PROFILE_OFFSETS_RADII = np.linspace(-0.06, 0.06, 5)
_NEARBY_RADII = 0.6
_STEEP_SLOPE = 0.4
_EVEN_LEVELS = 1
_EDGE_PX, _ABRUPT_SHARE = 3, 0.4
"""A bone's own end fades over more pixels than a scan's edge does."""
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1).T


def _greys(frame: Frame, points: Floats) -> np.ndarray:
    last = np.subtract(frame.shape[::-1], 1)
    x, y = np.minimum(np.maximum(points.round().astype(int), 0), last).T
    return np.asarray(frame[y, x].T, int)


def _are_scanned(points: Floats, reach_px: float, screen: Screen, pane: Pane) -> np.ndarray:
    """Which points lie in the scan itself: in the pane, and not on the even colour around it."""
    are_in_pane = pane.box.holds(points)
    for trace in screen.scan.traces:
        are_in_pane &= ~trace.holds(points)
    greys = _greys(screen.picture.grey, points[:, None] + reach_px * _NEIGHBOURS)
    return np.asarray(are_in_pane & (np.ptp(greys, axis=1) > _EVEN_LEVELS))


def share_in_scan(outline: Ellipse, screen: Screen, pane: Pane) -> float:
    inset_px = _INSIDE_OUTLINE_RADII * outline.b
    return float(_are_scanned(outline.grown(-inset_px).outline(), inset_px, screen, pane).mean())


def _drops_to_an_even_grey(frame: Frame, bone: Segment, end: Floats) -> bool:
    """A fan's edge, at any angle."""
    outward = end - bone.centre
    beyond = end + outward * (_SURROUND_RADII + _SURROUND_PX / bone.radius)
    patch = _greys(frame, beyond + _SURROUND_PATCH_RADII * bone.radius * _NEIGHBOURS)
    surround = np.sort(patch)[1:-1]
    if np.ptp(surround) > _EVEN_LEVELS + 1:
        return False
    reach_px = _PROFILE_RADII * bone.radius
    along_radii = np.arange(-reach_px, reach_px + _EDGE_PX) / bone.radius
    sideways = _PROFILE_OFFSETS_RADII[:, None, None] * outward[::-1] * (-1, 1)
    profiles = _greys(frame, end + along_radii[:, None] * outward + sideways)
    brightest = profiles[profiles.max(1).argmax()]
    steepest_drop = (brightest[:-2] - brightest[2:]).max()
    return bool(steepest_drop > _ABRUPT_SHARE * (brightest.max() - surround[0]))


def is_cut_off(bone: Segment, screen: Screen, pane: Pane, has_marked_ends: bool) -> bool:
    """A bone that ends at the scan's edge may run on beyond it, whatever is shown there."""
    longer_radius = (1 + _PAST_END_RADII) * bone.radius + _EDGE_PX
    past_ends = Segment.around(*bone.centre, longer_radius, bone.angle_deg).ends
    if not _are_scanned(past_ends, _AROUND_END_RADII * bone.radius, screen, pane).all():
        return True
    frame = screen.picture.grey
    if not has_marked_ends and any(_drops_to_an_even_grey(frame, bone, end) for end in bone.ends):
        return True
    span = Box.around(past_ends)
    nearby = Box.around(past_ends, _NEARBY_RADII * bone.radius) & pane.box
    for box in (pane.box, nearby):
        if seam_between(frame[box.top : box.bottom], span.left, span.right):
            return True
    if span.height <= _STEEP_SLOPE * span.width:
        return False
    return bool(seam_between(frame.T[nearby.left : nearby.right], span.top, span.bottom))
