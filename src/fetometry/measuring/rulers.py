"""What a screen's ruler does for a pane: it gives a scale, or checks the one that is given."""

import math
from dataclasses import replace

from fetometry.model.geometry import Scale
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.scan import Pane
from fetometry.screens.rulers.finding import Ruler
from fetometry.settings import Settings

_USUAL_PITCHES_MM = (1, 2, 2.5, 5, 10, 20, 50)
UNREMARKABLE_MISFIT, MOST_MISFIT = 0.02, 0.06
"""Scales are often read off a ruler, even those in converted files, and are then up to 5% off."""
FROM_HEADER = (ScaleSource.REGION, ScaleSource.PIXEL_SPACING)
_UNSETTLED = (
    "A ruler was seen, but not whether its ticks are 5 or 10 mm apart, so lengths are in pixels. "
    "--ruler-mm X states the distance between its nearest ticks."
)
_SLIGHTLY_OFF = "The scale is 2 to 6% off the screen's ruler. The intervals are widened by that."
_AT_ODDS = (
    "The screen's rulers disagree, so lengths are in pixels. Give --mm-per-pixel or --scales."
)


def _misfit(ruler: Ruler, pane: Pane) -> float:
    """By what share the pane's scale is too large, going by this ruler."""
    assert pane.scale
    # A header that fits its image is better evidence of the unit than a pattern of ticks is.
    is_open = ruler.pitch_mm is None or pane.scale_source in FROM_HEADER
    pitches_mm = _USUAL_PITCHES_MM if is_open else (ruler.pitch_mm or 0,)
    return min((pane.scale.x * ruler.pitch_px / mm - 1 for mm in pitches_mm), key=abs)


def _checked(pane: Pane, rulers: list[Ruler]) -> Pane:
    ruler = min(rulers, key=lambda ruler: abs(_misfit(ruler, pane)))
    misfit, is_header = _misfit(ruler, pane), pane.scale_source in FROM_HEADER
    if abs(misfit) <= UNREMARKABLE_MISFIT + ruler.margin:
        return pane
    if abs(misfit) <= MOST_MISFIT + ruler.margin:
        return replace(pane, scale_margin=abs(misfit), notes=(_SLIGHTLY_OFF,))
    whose = "header's" if is_header else "given"
    gap = f"{abs(misfit):.0%} {'larger' if misfit > 0 else 'smaller'}"
    remedy = "add --ignore-header-scale" if is_header else "leave the scale out"
    return replace(
        pane,
        conflict=f"The {whose} scale is {gap} than the screen's ruler shows. Was the image "
        f"resized? To go by the ruler, {remedy}. To overrule it, add --ignore-ruler.",
    )


def with_rulers(pane: Pane, rulers: list[Ruler], settings: Settings) -> Pane:
    """A header, a flag or a table comes first."""
    if settings.ignore_ruler:
        rulers = [] if pane.scale else [replace(ruler, pitch_mm=None) for ruler in rulers]
    rulers = [ruler for ruler in rulers if ruler.pitch_mm] or rulers
    if not rulers or pane.conflict:
        return pane
    if pane.scale:
        return _checked(pane, rulers)
    ruler = max(rulers, key=lambda ruler: len(ruler.ticks))
    if (pitch_mm := ruler.pitch_mm or settings.ruler_mm) is None:
        return replace(pane, notes=(_UNSETTLED,))
    if not math.isclose(pitch_mm, settings.ruler_mm or pitch_mm):
        return replace(
            pane,
            conflict=f"The ruler's long and short ticks show that they are {pitch_mm:g} mm apart, "
            f"not {settings.ruler_mm:g}. Leave out --ruler-mm or, to insist, add --ignore-ruler.",
        )
    scales = [(each.pitch_mm or pitch_mm) / each.pitch_px for each in rulers]
    if max(scales) / min(scales) - 1 > UNREMARKABLE_MISFIT:
        return replace(pane, notes=(_AT_ODDS,))
    mm_per_pixel = pitch_mm / ruler.pitch_px
    return replace(
        pane,
        scale=Scale(round(mm_per_pixel, 6), round(mm_per_pixel * pane.aspect, 6)),
        scale_source=ScaleSource.SCREEN_RULER,
        scale_margin=ruler.margin,
        ticks=ruler.ticks,
    )
