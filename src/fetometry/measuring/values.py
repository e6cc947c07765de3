"""A detection's shapes to a result's numbers."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import FETAL_RANGES_MM, RATIOS
from fetometry.model.biometry import biometry, radii
from fetometry.model.geometry import affine, rounded_shapes, transformed
from fetometry.model.notices import Notice
from fetometry.model.vocabulary import OFF_PLANE
from fetometry.results import Measurement, Result
from fetometry.scans.scan import Pane

PX_DECIMALS = 2
MM_DECIMALS = 3
_RATIO_DECIMALS = 4
_MARGIN_DECIMALS = 5
_CONFIDENCE_DECIMALS = 4


def _ratio(ratio: float, margin: float | None) -> Measurement:
    if margin:
        margin = round(margin, _MARGIN_DECIMALS)
    return Measurement(value=round(ratio, _RATIO_DECIMALS), margin=margin)


def _length(px: float, margin: float | None, pane: Pane) -> Measurement:
    """Its margin is that of its outline and that of its scale together."""
    mm = round(px * pane.scale.x, MM_DECIMALS) if pane.scale else None
    if margin:
        margin = round(math.hypot(margin, pane.scale_margin), _MARGIN_DECIMALS)
    return Measurement(px=round(px, PX_DECIMALS), mm=mm, margin=margin)


def _measurement(name: str, amount: float, margin: float | None, pane: Pane) -> Measurement:
    return _ratio(amount, margin) if name in RATIOS else _length(amount, margin, pane)


def _notices(
    detection: Detection, measurements: dict[str, Measurement], pane: Pane
) -> Iterator[Notice]:
    yield from pane.notices
    if not pane.scale and not pane.notices:
        yield scan_notices.NO_SCALE()
    for name, (least_mm, most_mm) in FETAL_RANGES_MM.items():
        mm = measurements[name].mm if name in measurements else None
        if mm and not least_mm <= mm <= most_mm:
            yield scan_notices.NO_SUCH_SIZE(name=name, mm=mm)
    if detection.is_outline and detection.shapes.keys() == {"heart"}:
        yield scan_notices.NO_CHEST()
    if detection.subplane in OFF_PLANE:
        yield scan_notices.OFF_PLANE_HEAD()
    if detection.is_doubtful:
        yield scan_notices.DOUBTFUL()


def with_values(blank: Result, detection: Detection, pane: Pane) -> Result:
    """Fill in the numbers for shapes in the stored image's pixels, rounded as they are stored.

    Where pixels are not square, `px` counts pixel widths, so that mm is always px times scale x.
    """
    shapes = rounded_shapes(detection.shapes)
    square = shapes if pane.aspect == 1 else transformed(shapes, affine(1, pane.aspect))
    amounts = biometry(square) if detection.is_outline else radii(square)
    measurements = {
        name: _measurement(name, amount, detection.margins.get(name), pane)
        for name, amount in amounts.items()
    }
    return replace(
        blank,
        plane=detection.plane,
        subplane=detection.subplane,
        shapes=shapes,
        measurements=measurements,
        confidence=round(detection.confidence, _CONFIDENCE_DECIMALS),
        doubtful=detection.is_doubtful,
        quality=detection.quality,
        notices=(*blank.notices, *_notices(detection, measurements, pane)),
    )
