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


def _measurement(name: str, amount: float, margin: float | None, pane: Pane) -> Measurement:
    if name in RATIOS:
        return Measurement(value=round(amount, 4), margin=round(margin, 5) if margin else margin)
    mm = round(amount * pane.scale.x, 3) if pane.scale else None
    if margin:
        margin = round(math.hypot(margin, pane.scale_margin), 5)
    return Measurement(px=round(amount, 2), mm=mm, margin=margin)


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
        confidence=round(detection.confidence, 4),
        doubtful=detection.is_doubtful,
        quality=detection.quality,
        notices=(*blank.notices, *_notices(detection, measurements, pane)),
    )
