"""One frame to results: run the engine on each pane, and turn its shapes into numbers."""

from collections.abc import Sequence
from dataclasses import replace

from fetometry.biometry import FETAL_RANGES_MM, RATIOS, biometry, radii
from fetometry.engines.protocol import Detection, Engine
from fetometry.engines.resampling import rescaled
from fetometry.errors import NoMeasurement
from fetometry.geometry import Floats, Frame, affine, chained, inverse, transformed
from fetometry.measuring.screening import check_image, well_placed
from fetometry.results import Measurement, Result
from fetometry.scans.scan import Pane, Scan
from fetometry.vocabulary import OFF_PLANE, Plane, Reason, Status

_NO_SCALE = "No scale is known, so lengths are in pixels. Give --mm-per-pixel or --scales."


def blank_result(scan: Scan, frame_index: int, pane_index: int) -> Result:
    """What is known of a pane before anything is measured in it."""
    pane = scan.panes[pane_index]
    return Result(
        source=scan.source,
        frame=frame_index,
        pane=pane_index,
        mm_per_pixel=None if pane.conflict else pane.scale,
        scale_source=None if pane.conflict else pane.scale_source,
        notes=scan.notes,
        study_uid=scan.study_uid,
        image_uid=scan.image_uid,
    )


def measured(blank: Result, detection: Detection, pane: Pane) -> Result:
    """Fill in the numbers for shapes in the stored image's pixels.

    Where pixels are not square, `px` counts pixel widths, so that mm is always px times scale x.
    """
    square = detection.shapes
    if pane.aspect != 1:
        square = transformed(square, affine(1, pane.aspect))
    scale = blank.mm_per_pixel
    notes = [] if scale else [_NO_SCALE]
    measurements = {}
    for name, amount in (biometry if detection.is_outline else radii)(square).items():
        margin = detection.margins.get(name)
        if name in RATIOS:
            measurements[name] = Measurement(value=amount, margin=margin)
            continue
        mm = amount * scale.x if scale else None
        measurements[name] = Measurement(px=amount, mm=mm, margin=margin)
        low, high = FETAL_RANGES_MM.get(name, (0, float("inf")))
        if mm is not None and not low <= mm <= high:
            notes.append(f"No fetus has {name} {mm:.0f} mm. Check the scale.")
    if detection.is_outline and detection.shapes.keys() == {"heart"}:
        notes.append("The chest is not clear and whole in this view, so there is no ratio.")
    if detection.subplane in OFF_PLANE:
        notes.append("This head view is not a biometry plane. Prefer a trans-thalamic one.")
    return replace(
        blank,
        plane=detection.plane,
        subplane=detection.subplane,
        shapes=detection.shapes,
        measurements=measurements,
        confidence=detection.confidence,
        notes=(*blank.notes, *notes),
    )


def pane_view(frame: Frame, scan: Scan, pane: Pane) -> tuple[Frame, Floats]:
    """A pane alone, with square pixels, and the map to it from the stored image."""
    if any((trace & pane.box).area for trace in scan.traces):
        frame = frame.copy()
        for trace in scan.traces:
            trace.crop(frame)[:] = 0
    view, to_view = pane.box.crop(frame), affine(1, 1, -pane.box.left, -pane.box.top)
    if pane.aspect == 1:
        return view, to_view
    view, stretch = rescaled(view, max(1, 1 / pane.aspect), max(1, pane.aspect))
    return view, chained(to_view, stretch)


def _measure_pane(
    frame: Frame,
    scan: Scan,
    blank: Result,
    engine: Engine,
    plane: Plane | None,
    before: Result | None,
) -> Result:
    pane = scan.panes[blank.pane]
    blank = replace(blank, engine=engine.name, model=engine.model_id, plane=plane)
    try:
        check_image(pane.box.crop(frame), pane.aspect)
        view, to_view = pane_view(frame, scan, pane)
        lead = None
        if before and before.plane and before.shapes:
            lead = Detection(before.plane, transformed(before.shapes, to_view), confidence=0)
        detection = engine.detect(view, plane, lead)
        blank = replace(blank, plane=detection.plane, subplane=detection.subplane)
        detection = replace(detection, shapes=transformed(detection.shapes, inverse(to_view)))
        detection = well_placed(detection, frame, scan, pane)
        if pane.conflict:
            raise NoMeasurement(Reason.SCALE_CONFLICT, pane.conflict)
    except NoMeasurement as refusal:
        return blank.failed(refusal)
    return measured(blank, detection, pane)


def measure_frame(
    frame: Frame,
    index: int,
    scan: Scan,
    engine: Engine,
    plane: Plane | None,
    previous: Sequence[Result] = (),
) -> list[Result]:
    """A result for each pane measured or, if there is none, the most telling refusal.

    `previous` holds the results of a clip's frame before this one.
    """
    blanks = (blank_result(scan, index, pane) for pane in range(len(scan.panes)))
    before = {result.pane: result for result in previous}
    results = [
        _measure_pane(frame, scan, blank, engine, plane, before.get(blank.pane)) for blank in blanks
    ]
    kept = [result for result in results if result.status == Status.MEASURED]
    return kept or [
        min(results, key=lambda r: (r.plane in (None, Plane.OTHER), r.reason == Reason.BLANK))
    ]
