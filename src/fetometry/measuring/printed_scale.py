"""What a printed length over its calipers does for a pane: it gives a scale, or checks one."""

from dataclasses import replace

from fetometry.measuring.pairing import CaliperPair
from fetometry.measuring.rulers import (
    MOST_MISFIT,
    UNREMARKABLE_MISFIT,
    contradicted,
    with_screen_scale,
)
from fetometry.model import scan_notices
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.scan import Pane

_MOST_MARGIN = 0.035
"""A caliper of a few dozen pixels is too short to give a scale."""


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
        notice = scan_notices.SCALE_OFF_CALIPERS(gap=abs(misfit))
        return replace(pane, scale_margin=max(pane.scale_margin, abs(misfit)), notices=(notice,))
    if pane.scale_source != ScaleSource.SCREEN_RULER:
        return contradicted(pane, misfit, "printed length")
    notice = scan_notices.RULER_AGAINST_CALIPERS(
        by_ruler=pane.scale.x, by_calipers=pair.mm_per_pixel
    )
    return Pane(
        pane.box, pixel_aspect=pane.aspect, is_scan_region=pane.is_scan_region, notices=(notice,)
    )
