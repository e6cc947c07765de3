"""The panes and scales that a DICOM header states (PS3.3 C.8.5.5)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydicom import Dataset

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Frame, Scale
from fetometry.model.vocabulary import Reason, ScaleSource
from fetometry.scans.scan import Pane

_FORMAT_2D, _TRACE_FORMATS = 1, (2, 3)
_TISSUE_OR_FLOW = (1, 2)
_CENTIMETRES = 3
_MAX_REGIONS = 64
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_VARYING = "The header's scale changes from frame to frame, so it is not used."
_EDITED = (
    "The header's regions do not fit the image, which was cropped or resized after export, "
    "so its scale is not used. Use the original file, or give the scale."
)


@dataclass(frozen=True, slots=True)
class Calibration:
    panes: tuple[Pane, ...]
    traces: tuple[Box, ...] = ()
    notes: tuple[str, ...] = ()


def _box(region: Dataset) -> Box:
    left = region.get("RegionLocationMinX0") or 0
    top = region.get("RegionLocationMinY0") or 0
    right = region.get("RegionLocationMaxX1") or 0
    bottom = region.get("RegionLocationMaxY1") or 0
    return Box(left, top, right + 1, bottom + 1)


def _positive_pair(values: Any) -> tuple[float, float] | None:
    try:
        first, second = (abs(float(value)) for value in values)
    except (TypeError, ValueError):
        return None
    return (first, second) if 0 < first < math.inf and 0 < second < math.inf else None


def _region_scale(region: Dataset) -> Scale | None:
    units = region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")
    deltas_cm = _positive_pair((region.get("PhysicalDeltaX"), region.get("PhysicalDeltaY")))
    if units != (_CENTIMETRES, _CENTIMETRES) or deltas_cm is None:
        return None
    return Scale(round(10 * deltas_cm[0], 9), round(10 * deltas_cm[1], 9))


def _stated_spacings(header: Dataset) -> set[tuple[float, float] | None]:
    """An enhanced object states its spacing in functional groups, perhaps for each frame."""
    groups = [
        *(header.get("SharedFunctionalGroupsSequence") or ()),
        *(header.get("PerFrameFunctionalGroupsSequence") or ()),
    ]
    holders = [item for group in groups for item in group.get("PixelMeasuresSequence") or ()]
    return {_positive_pair(holder.get("PixelSpacing")) for holder in holders or [header]}


def _pixel_spacing(header: Dataset, down_across: tuple[float, float] | None) -> Scale | None:
    is_capture = str(header.get("SOPClassUID", "")).startswith(_SECONDARY_CAPTURE)
    # Converters write 1\1 as a placeholder, and on a screen capture the value proves nothing.
    if down_across in (None, (1, 1)) or (
        is_capture and not header.get("PixelSpacingCalibrationType")
    ):
        return None
    assert down_across is not None
    return Scale(down_across[1], down_across[0])


def _distinct(panes: list[Pane]) -> list[Pane]:
    """Drop a colour box that lies on its tissue region, and order the rest as they are read."""
    kept: list[Pane] = []
    for pane in sorted(panes, key=lambda pane: -pane.box.area):
        if not any(
            (pane.box & larger.box).area > pane.box.area / 2
            and (not pane.scale or not larger.scale or pane.scale.agrees_with(larger.scale))
            for larger in kept
        ):
            kept.append(pane)
    return sorted(kept, key=lambda pane: (pane.box.top // 32, pane.box.left))


def _was_enlarged(boxes: list[Box], screen: Box, first_frame: Callable[[], Frame]) -> bool:
    """Whether the regions huddle in the top left while the scan runs on beyond them."""
    right = max(box.right for box in boxes)
    bottom = max(box.bottom for box in boxes)
    if right > 0.85 * screen.right or bottom > 0.85 * screen.bottom:
        return False
    frame = first_frame()
    strips = (
        frame[bottom // 2 : bottom, right + 2 :][:, :16],
        frame[bottom + 2 :, right // 2 : right][:16],
    )
    # Tissue is neither dark nor flat; text and panels are one or the other for the most part.
    return any(
        strip.size and ((strip[1:] > 8) & (strip[1:] != strip[:-1])).mean() > 0.45
        for strip in strips
    )


def calibration(
    header: Dataset, first_frame: Callable[[], Frame], stream_aspect: float = 1.0
) -> Calibration:
    """`stream_aspect` is the shape of pixels that a video stream within the file states."""
    screen = Box(0, 0, header.Columns, header.Rows)
    spacings = _stated_spacings(header)
    down_across = min(filter(None, spacings), default=None)
    shapes = _positive_pair(header.get("PixelAspectRatio")), down_across, (stream_aspect, 1)
    aspect = next((pair[0] / pair[1] for pair in shapes if pair and pair[0] != pair[1]), 1.0)
    unscaled = Pane(screen, pixel_aspect=aspect)
    if len(spacings) > 1:
        return Calibration((unscaled,), notes=(_VARYING,))
    spacing = _pixel_spacing(header, down_across)
    regions = list(header.get("SequenceOfUltrasoundRegions") or ())
    if len(regions) > _MAX_REGIONS:
        raise ValueError("too many regions")
    if not regions:
        source = ScaleSource.PIXEL_SPACING if spacing else None
        return Calibration((replace(unscaled, scale=spacing, scale_source=source),))

    traces = tuple(
        _box(r) & screen for r in regions if r.get("RegionSpatialFormat") in _TRACE_FORMATS
    )
    panes = [
        replace(unscaled, box=_box(region), scale=_region_scale(region), is_scan_region=True)
        for region in regions
        if region.get("RegionSpatialFormat") == _FORMAT_2D
        and region.get("RegionDataType") in _TISSUE_OR_FLOW
        and _box(region).area > 1
    ]
    panes = [replace(p, scale_source=ScaleSource.REGION) for p in panes if p.scale] or panes
    if not panes:
        if traces:
            message = "The screen holds only Doppler or M-mode traces. Use a 2D image."
            raise NoMeasurement(Reason.NO_2D_REGION, message)
        return Calibration((unscaled,))

    # Several scanners put the far corner one pixel past the image.
    overruns = any(
        box.right > screen.right + 1 or box.bottom > screen.bottom + 1 for box in map(_box, regions)
    )
    if overruns or _was_enlarged([pane.box for pane in panes] + list(traces), screen, first_frame):
        return Calibration((replace(unscaled, pixel_aspect=panes[0].aspect),), notes=(_EDITED,))
    if spacing and not any(not pane.scale or pane.scale.agrees_with(spacing) for pane in panes):
        conflict = (
            "The header's PixelSpacing and its ultrasound region disagree. "
            "Give the right scale, with --ignore-header-scale."
        )
        panes = [replace(pane, conflict=conflict) for pane in panes]
    return Calibration(tuple(replace(p, box=p.box & screen) for p in _distinct(panes)), traces)
