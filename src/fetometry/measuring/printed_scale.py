"""What a printed length over its calipers does for a pane: it gives a scale, or checks one."""

from dataclasses import replace

from fetometry.measuring.pairing import CaliperPair
from fetometry.measuring.rulers import (
    MOST_MISFIT,
    UNREMARKABLE_MISFIT,
    contradicted,
    with_screen_scale,
)
from fetometry.model.notices import NoticeKind
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.scan import Pane

_MOST_MARGIN = 0.035
"""A caliper of a few dozen pixels is too short to give a scale."""
_SLIGHTLY_OFF = NoticeKind(
    "scale-off-calipers",
    "The scale is {gap:.0%} off the length printed for the operator's calipers. "
    "The intervals are widened by that.",
)
_RULER_AT_ODDS = NoticeKind(
    "ruler-against-calipers",
    "The screen's ruler gives {by_ruler:.3g} mm per pixel, and the length printed for its "
    "calipers {by_calipers:.3g}, so lengths are in pixels.",
    command="Give --mm-per-pixel or --scales.",
)


def with_printed_scale(pane: Pane, pair: CaliperPair | None) -> Pane:
    """A header, a flag, a table or a ruler comes first. A scale marked in review is not checked."""
    if pair is None or pair.margin > _MOST_MARGIN or pane.conflict:
        return pane
    if pane.scale is None:
        return with_screen_scale(pane, pair.mm_per_pixel, ScaleSource.SCREEN_CALIPERS, pair.margin)
    misfit = pane.scale.x / pair.mm_per_pixel - 1
    if pane.scale_source == ScaleSource.RULER or abs(misfit) <= UNREMARKABLE_MISFIT + pair.margin:
        return pane
    if abs(misfit) <= MOST_MISFIT + pair.margin:
        note = _SLIGHTLY_OFF(gap=abs(misfit)).text()
        return replace(pane, scale_margin=max(pane.scale_margin, abs(misfit)), notes=(note,))
    if pane.scale_source != ScaleSource.SCREEN_RULER:
        return contradicted(pane, misfit, "printed length")
    note = _RULER_AT_ODDS(by_ruler=pane.scale.x, by_calipers=pair.mm_per_pixel).text()
    return Pane(
        pane.box, pixel_aspect=pane.aspect, is_scan_region=pane.is_scan_region, notes=(note,)
    )
