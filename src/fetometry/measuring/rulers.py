"""What a screen's ruler does for a pane: it gives a scale, or checks the one that is given."""

import math
from dataclasses import replace

from fetometry.model import scan_notices
from fetometry.model.geometry import Scale
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.scan import Pane
from fetometry.screens.rulers.finding import Ruler
from fetometry.settings import Settings

UNREMARKABLE_MISFIT, MOST_MISFIT = 0.02, 0.06
"""Scales are often read off a ruler, even those in converted files, and are then up to 5% off."""
_USUAL_PITCHES_MM = (1, 2, 2.5, 5, 10, 20, 50)
_FROM_HEADER = (ScaleSource.REGION, ScaleSource.PIXEL_SPACING)


def contradicted(pane: Pane, misfit: float, witness: str) -> Pane:
    """A pane in which nothing may be measured, as its scale is too large by the share `misfit`."""
    is_header = pane.scale_source in _FROM_HEADER
    kind = scan_notices.HEADER_AGAINST_SCREEN if is_header else scan_notices.GIVEN_AGAINST_SCREEN
    direction = "larger" if misfit > 0 else "smaller"
    conflict = kind(gap=abs(misfit), direction=direction, witness=witness)
    return replace(pane, conflict=conflict)


def with_screen_scale(pane: Pane, mm_per_pixel: float, source: ScaleSource, margin: float) -> Pane:
    scale = Scale(round(mm_per_pixel, 6), round(mm_per_pixel * pane.aspect, 6))
    return replace(pane, scale=scale, scale_source=source, scale_margin=margin, notices=())


def _misfit(ruler: Ruler, pane: Pane) -> float:
    """By what share the pane's scale is too large, going by this ruler."""
    assert pane.scale
    pitches_mm: tuple[float, ...] = _USUAL_PITCHES_MM
    # A header that fits its image is better evidence of the unit than a pattern of ticks is.
    if ruler.pitch_mm and pane.scale_source not in _FROM_HEADER:
        pitches_mm = (ruler.pitch_mm,)
    return min((pane.scale.x * ruler.pitch_px / mm - 1 for mm in pitches_mm), key=abs)


def _checked(pane: Pane, rulers: list[Ruler]) -> Pane:
    nearest = min(rulers, key=lambda ruler: abs(_misfit(ruler, pane)))
    misfit = _misfit(nearest, pane)
    if abs(misfit) <= UNREMARKABLE_MISFIT + nearest.margin:
        return pane
    if abs(misfit) <= MOST_MISFIT + nearest.margin:
        return replace(pane, scale_margin=abs(misfit), notices=(scan_notices.SCALE_OFF_RULER(),))
    return contradicted(pane, misfit, "ruler")


def _scaled(pane: Pane, rulers: list[Ruler], stated_mm: float | None) -> Pane:
    longest = max(rulers, key=lambda ruler: len(ruler.ticks))
    pitch_mm = longest.pitch_mm or stated_mm
    if pitch_mm is None:
        return replace(pane, notices=(scan_notices.RULER_UNIT_OPEN(),))
    if stated_mm and not math.isclose(pitch_mm, stated_mm):
        conflict = scan_notices.RULER_PITCH_DIFFERS(shown_mm=pitch_mm, stated_mm=stated_mm)
        return replace(pane, conflict=conflict)
    scales = [(ruler.pitch_mm or pitch_mm) / ruler.pitch_px for ruler in rulers]
    if max(scales) / min(scales) - 1 > UNREMARKABLE_MISFIT:
        return replace(pane, notices=(scan_notices.RULERS_DISAGREE(),))
    mm_per_pixel = pitch_mm / longest.pitch_px
    scaled = with_screen_scale(pane, mm_per_pixel, ScaleSource.SCREEN_RULER, longest.margin)
    return replace(scaled, ticks=longest.ticks)


def with_rulers(pane: Pane, rulers: list[Ruler], settings: Settings) -> Pane:
    """A header, a flag or a table comes first."""
    if not rulers or pane.conflict:
        return pane
    if settings.ignore_ruler:
        if pane.scale or not settings.ruler_mm:
            return pane
        rulers = [replace(ruler, pitch_mm=None) for ruler in rulers]
    settled = [ruler for ruler in rulers if ruler.pitch_mm]
    if pane.scale:
        return _checked(pane, settled or rulers)
    return _scaled(pane, settled or rulers, settings.ruler_mm)
