"""Whether anatomy runs off the edge of its scan: of the fan, the pane or the screen."""

import numpy as np

from fetometry.measuring.screens import Screen
from fetometry.model.geometry import Box, Ellipse, Floats, Frame, Segment
from fetometry.scans.scan import Pane
from fetometry.screens.seams import seam_between

# Lengths in radii are shares of a bone's half-length, or of an ellipse's short semi-axis.
_INSIDE_OUTLINE_RADII = 0.03
_PAST_END_RADII = 0.08
_AROUND_END_RADII = 0.04
_SURROUND_RADII, _SURROUND_PX = 0.14, 10
"""JPEG ruffles the surround next to a scan's edge, so it is looked at this far out, in all."""
_SURROUND_PATCH_RADII = 0.05
_PROFILE_RADII = 0.12
"""A profile of the greys runs along a bone, this far to each side of its end."""
_PROFILE_OFFSETS_RADII = np.linspace(-0.06, 0.06, 5)
"""Several profiles lie side by side, since the line may be a little off the bone."""
_NEARBY_RADII = 0.6
_STEEP_SLOPE = 0.4
"""A bone that is steeper may also cross a level seam."""
_EVEN_LEVELS = 1
"""Greys that differ by no more are the screen's surround. Tissue always has speckle."""
_EDGE_PX = 3
_ABRUPT_SHARE = 0.4
"""At a scan's edge the grey drops by this share within two pixels. A bone's own end fades."""
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
"""The nine offsets of a patch of three by three."""


def _greys(frame: Frame, points: Floats) -> np.ndarray:
    """The grey at each point. A point outside the frame takes that of the nearest pixel."""
    rows, columns = frame.shape
    pixels = np.maximum(points.round().astype(int), 0)
    x, y = np.minimum(pixels, (columns - 1, rows - 1)).T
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
    just_inside = outline.grown(-inset_px).outline()
    return float(_are_scanned(just_inside, inset_px, screen, pane).mean())


def _surround_beyond(frame: Frame, bone: Segment, end: Floats) -> int | None:
    """The screen's even grey past one end of a bone, or None if there is tissue."""
    outward = end - bone.centre
    beyond = end + outward * (_SURROUND_RADII + _SURROUND_PX / bone.radius)
    patch = _greys(frame, beyond + _SURROUND_PATCH_RADII * bone.radius * _NEIGHBOURS)
    darkest, *_, brightest = np.sort(patch)[1:-1]  # The two extremes may be a mark or noise.
    is_even = brightest - darkest <= _EVEN_LEVELS + 1
    return int(darkest) if is_even else None


def _brightest_profile(frame: Frame, bone: Segment, end: Floats) -> np.ndarray:
    """The greys along a bone and out through its end, a pixel apart."""
    outward = end - bone.centre
    outward_x, outward_y = outward
    sideways = np.array([-outward_y, outward_x])
    reach_px = _PROFILE_RADII * bone.radius
    along_radii = np.arange(-reach_px, reach_px + _EDGE_PX) / bone.radius
    line = end + along_radii[:, None] * outward
    profiles = _greys(frame, line + _PROFILE_OFFSETS_RADII[:, None, None] * sideways)
    return np.asarray(profiles[profiles.max(axis=1).argmax()])


def _ends_at_fans_edge(frame: Frame, bone: Segment, end: Floats) -> bool:
    """Whether the bone drops abruptly to an even grey. The edge may lie at any angle."""
    surround_grey = _surround_beyond(frame, bone, end)
    if surround_grey is None:
        return False
    profile = _brightest_profile(frame, bone, end)
    drops_over_two_px = profile[:-2] - profile[2:]
    return bool(drops_over_two_px.max() > _ABRUPT_SHARE * (profile.max() - surround_grey))


def _crosses_a_seam(frame: Frame, bone: Segment, ends: Floats, pane: Pane) -> bool:
    """Whether the straight border between two pictures runs between the ends."""
    span = Box.around(ends)
    nearby = Box.around(ends, _NEARBY_RADII * bone.radius) & pane.box
    for box in (pane.box, nearby):
        if seam_between(frame[box.top : box.bottom], span.left, span.right):
            return True
    if span.height <= _STEEP_SLOPE * span.width:
        return False
    return bool(seam_between(frame.T[nearby.left : nearby.right], span.top, span.bottom))


def is_cut_off(bone: Segment, screen: Screen, pane: Pane, has_marked_ends: bool) -> bool:
    """A bone that ends at the scan's edge may run on beyond it, whatever is shown there."""
    longer_radius = (1 + _PAST_END_RADII) * bone.radius + _EDGE_PX
    past_ends = Segment.around(*bone.centre, longer_radius, bone.angle_deg).ends
    if not _are_scanned(past_ends, _AROUND_END_RADII * bone.radius, screen, pane).all():
        return True
    frame = screen.picture.grey
    if not has_marked_ends and any(_ends_at_fans_edge(frame, bone, end) for end in bone.ends):
        return True
    return _crosses_a_seam(frame, bone, past_ends, pane)
