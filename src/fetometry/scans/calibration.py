"""The panes and scales that a DICOM header states (PS3.3 C.8.5.5)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydicom import Dataset

from fetometry.model import scan_notices
from fetometry.model.geometry import Box, Frame, Scale
from fetometry.model.notices import Notice
from fetometry.model.units import MM_PER_CM
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.dicom_elements import items_of, positive_number, values_of, whole_number_of
from fetometry.scans.scan import Pane

Pair = tuple[float, float]

# The standard's codes for a region's format, its data and its units.
_FORMAT_2D = 1
_M_MODE_OR_SPECTRAL = (2, 3)
_TISSUE_OR_FLOW = (1, 2)
_CENTIMETRES = 3

_MAX_REGIONS = 64
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_PLACEHOLDER_SPACING = (1, 1)
_SAME_ROW_PX = 32
_FULL_EXTENT_SHARE = 0.85
"""Regions that reach this far across or down the image are taken to fit it."""
_STRIP_GAP_PX, _STRIP_WIDTH_PX = 2, 16
_BLACK_LEVEL = 8
_MIN_SPECKLED_SHARE = 0.45


@dataclass(frozen=True, slots=True)
class Calibration:
    panes: tuple[Pane, ...]
    traces: tuple[Box, ...] = ()
    notices: tuple[Notice, ...] = ()


def _box(region: Dataset) -> Box:
    return Box(
        left=whole_number_of(region, "RegionLocationMinX0", default=0),
        top=whole_number_of(region, "RegionLocationMinY0", default=0),
        right=whole_number_of(region, "RegionLocationMaxX1", default=0) + 1,
        bottom=whole_number_of(region, "RegionLocationMaxY1", default=0) + 1,
    )


def _positive_pair(values: Sequence[object]) -> Pair | None:
    match [positive_number(value) for value in values]:
        case [float() as first, float() as second]:
            return first, second
    return None


def _region_scale(region: Dataset) -> Scale | None:
    units = region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")
    deltas_cm = _positive_pair((region.get("PhysicalDeltaX"), region.get("PhysicalDeltaY")))
    if units != (_CENTIMETRES, _CENTIMETRES) or deltas_cm is None:
        return None
    across_cm, down_cm = deltas_cm
    return Scale(round(MM_PER_CM * across_cm, 9), round(MM_PER_CM * down_cm, 9))


def _stated_spacings(header: Dataset) -> set[Pair | None]:
    """Each as (down, across). An enhanced object may state one for every frame."""
    groups = [
        *items_of(header, "SharedFunctionalGroupsSequence"),
        *items_of(header, "PerFrameFunctionalGroupsSequence"),
    ]
    measures = [item for group in groups for item in items_of(group, "PixelMeasuresSequence")]
    return {_positive_pair(values_of(item, "PixelSpacing")) for item in measures or [header]}


def _scale_of_spacing(header: Dataset, spacing: Pair | None) -> Scale | None:
    if spacing is None or spacing == _PLACEHOLDER_SPACING:
        return None
    is_capture = str(header.get("SOPClassUID", "")).startswith(_SECONDARY_CAPTURE)
    if is_capture and not header.get("PixelSpacingCalibrationType"):
        return None  # On a screen capture the value proves nothing.
    down_mm, across_mm = spacing
    return Scale(across_mm, down_mm)


def _pixel_aspect(header: Dataset, spacing: Pair | None, stream_aspect: float) -> float:
    """From the first statement that the pixels are not square."""
    for shape in (_positive_pair(values_of(header, "PixelAspectRatio")), spacing):
        if shape is None:
            continue
        height, width = shape
        if height != width:
            return height / width
    return stream_aspect


def _is_2d_scan(region: Dataset) -> bool:
    return (
        region.get("RegionSpatialFormat") == _FORMAT_2D
        and region.get("RegionDataType") in _TISSUE_OR_FLOW
        and _box(region).area > 1
    )


def _panes_of(regions: list[Dataset], pixel_aspect: float) -> list[Pane]:
    """Those with a scale or, if none has one, all."""
    panes = [
        Pane(_box(region), _region_scale(region), pixel_aspect=pixel_aspect, is_scan_region=True)
        for region in regions
        if _is_2d_scan(region)
    ]
    scaled = [replace(pane, scale_source=ScaleSource.REGION) for pane in panes if pane.scale]
    return scaled or panes


def _contradicts(pane: Pane, scale: Scale | None) -> bool:
    return pane.scale is not None and scale is not None and not pane.scale.agrees_with(scale)


def _lies_on(pane: Pane, larger: Pane) -> bool:
    is_mostly_covered = (pane.box & larger.box).area > pane.box.area / 2
    return is_mostly_covered and not _contradicts(pane, larger.scale)


def _distinct(panes: list[Pane]) -> list[Pane]:
    """Drop a colour box that lies on its tissue region, and order the rest as they are read."""
    kept: list[Pane] = []
    for pane in sorted(panes, key=lambda pane: -pane.box.area):
        if not any(_lies_on(pane, larger) for larger in kept):
            kept.append(pane)
    return sorted(kept, key=lambda pane: (pane.box.top // _SAME_ROW_PX, pane.box.left))


def _was_shrunk(regions: list[Dataset], screen: Box) -> bool:
    """Whether a region overruns the image. Several scanners put the far corner one pixel out."""
    boxes = [_box(region) for region in regions]
    return any(box.right > screen.right + 1 or box.bottom > screen.bottom + 1 for box in boxes)


def _shows_tissue(strip: Frame) -> bool:
    """Tissue is neither dark nor flat; text and panels are one or the other for the most part."""
    is_speckled = (strip[1:] > _BLACK_LEVEL) & (strip[1:] != strip[:-1])
    return bool(is_speckled.size and is_speckled.mean() > _MIN_SPECKLED_SHARE)


def _was_enlarged(boxes: list[Box], screen: Box, first_frame: Callable[[], Frame]) -> bool:
    """Whether the regions huddle in the top left while the scan runs on beyond them."""
    right = max(box.right for box in boxes)
    bottom = max(box.bottom for box in boxes)
    if right > _FULL_EXTENT_SHARE * screen.right or bottom > _FULL_EXTENT_SHARE * screen.bottom:
        return False
    frame = first_frame()
    beside = frame[bottom // 2 : bottom, right + _STRIP_GAP_PX :]
    below = frame[bottom + _STRIP_GAP_PX :, right // 2 : right]
    return _shows_tissue(beside[:, :_STRIP_WIDTH_PX]) or _shows_tissue(below[:_STRIP_WIDTH_PX])


def calibration(
    header: Dataset, first_frame: Callable[[], Frame], stream_aspect: float = 1.0
) -> Calibration:
    """`stream_aspect` is the shape of pixels that a video stream within the file states."""
    screen = Box(0, 0, whole_number_of(header, "Columns"), whole_number_of(header, "Rows"))
    spacings = _stated_spacings(header)
    spacing = min((each for each in spacings if each), default=None)
    whole = Pane(screen, pixel_aspect=_pixel_aspect(header, spacing, stream_aspect))
    if len(spacings) > 1:
        return Calibration((whole,), notices=(scan_notices.HEADER_SCALE_VARIES(),))

    spacing_scale = _scale_of_spacing(header, spacing)
    regions = items_of(header, "SequenceOfUltrasoundRegions")
    if len(regions) > _MAX_REGIONS:
        raise ValueError("too many regions")
    if not regions:
        if spacing_scale:
            whole = replace(whole, scale=spacing_scale, scale_source=ScaleSource.PIXEL_SPACING)
        return Calibration((whole,))

    traces = [
        _box(region) & screen
        for region in regions
        if region.get("RegionSpatialFormat") in _M_MODE_OR_SPECTRAL
    ]
    panes = _panes_of(regions, whole.pixel_aspect)
    if not panes:
        return Calibration((whole,), tuple(traces))

    boxes = [pane.box for pane in panes] + traces
    if _was_shrunk(regions, screen) or _was_enlarged(boxes, screen, first_frame):
        unscaled = replace(whole, pixel_aspect=panes[0].aspect)
        return Calibration((unscaled,), notices=(scan_notices.EDITED_AFTER_EXPORT(),))
    if all(_contradicts(pane, spacing_scale) for pane in panes):
        panes = [replace(pane, conflict=scan_notices.HEADER_AGAINST_ITSELF()) for pane in panes]
    on_screen = [replace(pane, box=pane.box & screen) for pane in _distinct(panes)]
    return Calibration(tuple(on_screen), tuple(traces))
