"""A detection's shapes to a result's numbers."""

import math
from dataclasses import replace

from fetometry.engines.protocol import Detection
from fetometry.model.anatomy import FETAL_RANGES_MM, RATIOS
from fetometry.model.biometry import biometry, radii
from fetometry.model.geometry import affine, rounded_shapes, transformed
from fetometry.model.vocabulary import OFF_PLANE
from fetometry.results import Measurement, Result
from fetometry.scans.scan import Pane

NO_SCALE = "No scale is known, so lengths are in pixels. Give --mm-per-pixel or --scales."
_DOUBTFUL = "The view or its outline is doubtful. Check it by eye."


def _measurement(name: str, amount: float, margin: float | None, pane: Pane) -> Measurement:
    if name in RATIOS:
        return Measurement(value=round(amount, 4), margin=margin and round(margin, 5))
    mm = round(amount * pane.scale.x, 3) if pane.scale else None
    margin = margin and round(math.hypot(margin, pane.scale_margin), 5)
    return Measurement(px=round(amount, 2), mm=mm, margin=margin)


def with_values(blank: Result, detection: Detection, pane: Pane) -> Result:
    """Fill in the numbers for shapes in the stored image's pixels, rounded as they are stored.

    Where pixels are not square, `px` counts pixel widths, so that mm is always px times scale x.
    """
    shapes = rounded_shapes(detection.shapes)
    square = shapes if pane.aspect == 1 else transformed(shapes, affine(1, pane.aspect))
    measurements = {
        name: _measurement(name, amount, detection.margins.get(name), pane)
        for name, amount in (biometry if detection.is_outline else radii)(square).items()
    }
    notes = [*pane.notes] if pane.scale or pane.notes else [NO_SCALE]
    for name, (low, high) in FETAL_RANGES_MM.items():
        if name in measurements and (mm := measurements[name].mm) and not low <= mm <= high:
            notes.append(f"No fetus has {name} {mm:.0f} mm. Check the scale.")
    if detection.is_outline and shapes.keys() == {"heart"}:
        notes.append("The chest is not clear and whole in this view, so there is no ratio.")
    if detection.subplane in OFF_PLANE:
        notes.append("This head view is not a biometry plane. Prefer a trans-thalamic one.")
    if detection.is_doubtful:
        notes.append(_DOUBTFUL)
    return replace(
        blank,
        plane=detection.plane,
        subplane=detection.subplane,
        shapes=shapes,
        measurements=measurements,
        confidence=round(detection.confidence, 4),
        doubtful=detection.is_doubtful,
        quality=detection.quality,
        notes=(*blank.notes, *notes),
    )
