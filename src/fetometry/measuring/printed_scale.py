"""What a printed length over its calipers does for a pane: it gives a scale, or checks one."""

from dataclasses import replace

from fetometry.measuring.pairing import CaliperPair
from fetometry.measuring.rulers import FROM_HEADER, MOST_MISFIT, UNREMARKABLE_MISFIT
from fetometry.model.geometry import Scale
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
    "The ruler and the length printed for the calipers disagree, so lengths are in pixels.",
    command="Give --mm-per-pixel or --scales.",
    page="Use Set scale.",
)
_CONFLICT = NoticeKind(
    "scale-against-calipers",
    "The {whose} scale is {gap:.0%} {direction} than the length printed for the operator's "
    "calipers shows. Was the image resized?",
    command="To go by the screen, {remedy}. To overrule it, add --ignore-ruler.",
    page="Use Set scale.",
)


def with_printed_scale(pane: Pane, pair: CaliperPair | None) -> Pane:
    """A header, a flag, a table or a ruler comes first. A scale marked in review is not checked."""
    if pair is None or pair.margin > _MOST_MARGIN or pane.conflict:
        return pane
    if pane.scale is None:
        scale = Scale(round(pair.mm_per_pixel, 6), round(pair.mm_per_pixel * pane.aspect, 6))
        source = ScaleSource.SCREEN_CALIPERS
        return replace(pane, scale=scale, scale_source=source, scale_margin=pair.margin, notes=())
    misfit = pane.scale.x / pair.mm_per_pixel - 1
    if pane.scale_source == ScaleSource.RULER or abs(misfit) <= UNREMARKABLE_MISFIT + pair.margin:
        return pane
    if abs(misfit) <= MOST_MISFIT + pair.margin:
        note = _SLIGHTLY_OFF(gap=abs(misfit)).text()
        return replace(pane, scale_margin=max(pane.scale_margin, abs(misfit)), notes=(note,))
    if pane.scale_source == ScaleSource.SCREEN_RULER:
        unscaled = Pane(pane.box, pixel_aspect=pane.aspect, is_scan_region=pane.is_scan_region)
        return replace(unscaled, notes=(_RULER_AT_ODDS().text(),))
    is_header = pane.scale_source in FROM_HEADER
    conflict = _CONFLICT(
        whose="header's" if is_header else "given",
        gap=abs(misfit),
        direction="larger" if misfit > 0 else "smaller",
        remedy="add --ignore-header-scale" if is_header else "leave the scale out",
    )
    return replace(pane, conflict=conflict.text())
