"""A scan with its calipers and values drawn on it."""

import io
import zlib
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image

from fetometry.engines.resampling import rescaled
from fetometry.model.biometry import calipers
from fetometry.model.geometry import (
    Box,
    Floats,
    Frame,
    Segment,
    Shape,
    affine,
    chained,
    moved,
    transformed,
)
from fetometry.reports.result_tables import headline_values
from fetometry.results import Result
from fetometry.scans.scan import Pane, Picture
from fetometry.screens.redaction import without_text
from fetometry.sources.records import as_shown

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_OUR_YELLOW, _OPERATORS_BLUE = (255, 214, 10), (70, 200, 255)
_INK_LEVELS = 16
_GREY_LEVELS = 256 - 2 * _INK_LEVELS
_TO_GREY_LEVEL = np.rint(np.linspace(0, _GREY_LEVELS - 1, 256)).astype(np.uint8)
_RAMPS = ((_WHITE, _GREY_LEVELS), (_OUR_YELLOW, _INK_LEVELS), (_OPERATORS_BLUE, _INK_LEVELS))
# An overlay has one byte a pixel, which is several times faster to compress than RGB. Its palette
# is three ramps from black: the greys, our ink, and the operator's. A line's dim edge outlines it.
PALETTE = np.rint(np.vstack([np.linspace(_BLACK, *ramp) for ramp in _RAMPS])).astype(np.uint8)
_LEAST_SIDE_PX, _MOST_SIDE_PX = 480, 1280
_SUBPIXEL_BITS = 4
_CAPTION_HEIGHT_PX = 28
_CAPTION_MARGIN_PX = 8
_CAPTION_SIZE = 0.6
_DASH_PX = 7
_OUTLINE_POINTS = 120
_TICK_RING_PX = 5
_JPEG_QUALITY = 82
_MARK_ARMS = np.array([(-7, 0), (7, 0), (0, -7), (0, 7)])
_LEAST_HALF_SIDE_SHARE, _MARGIN_SHARE = 0.2, 0.08
"""Of the anatomy's size. A level bone is still shown with some tissue above and below it."""


def surroundings(result: Result, pane: Pane) -> Box:
    """The anatomy and little else."""
    shapes = [*result.shapes.values(), *(each.shape for each in result.calipers if each.quantity)]
    outline = np.concatenate([shape.outline() for shape in shapes])
    size_px = float(np.ptp(outline, axis=0).max())
    centre = outline.mean(axis=0)
    least_half_side_px = _LEAST_HALF_SIDE_SHARE * size_px
    points = np.vstack([outline, centre - least_half_side_px, centre + least_half_side_px])
    return pane.box & Box.around(points, _MARGIN_SHARE * size_px)


def shown_box(result: Result, pane: Pane) -> Box:
    """The part of the screen for an overlay. Names are often burnt in around a DICOM's scan."""
    if pane.is_scan_region or result.origin.header is None:
        return pane.box
    box = surroundings(result, pane)
    if pane.ticks:
        box |= Box.around(np.array(pane.ticks), _CAPTION_MARGIN_PX)
    return box & pane.box


def _strokes(ink: Frame, ends: Floats, width_px: int) -> None:
    """Draw a line from each even-numbered point to the next."""
    fixed = np.rint(ends * 2**_SUBPIXEL_BITS).astype(np.int32).reshape(-1, 2, 2)
    cv2.polylines(ink, list(fixed), False, 255, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw(ink: Frame, shape: Shape, is_dashed: bool) -> None:
    if isinstance(shape, Segment):
        dash_count = max(1, round(shape.length / (2 * _DASH_PX)))
        _strokes(ink, shape.outline(2 * dash_count), width_px=1)
        crosses = shape.ends[:, None] + _MARK_ARMS
        _strokes(ink, crosses, width_px=1 if is_dashed else 2)
    elif is_dashed:
        _strokes(ink, shape.outline(_OUTLINE_POINTS), width_px=1)
    else:
        outline = shape.outline(_OUTLINE_POINTS)
        sides = np.stack([outline, np.roll(outline, 1, axis=0)], axis=1)
        _strokes(ink, sides, width_px=2)


def caption(result: Result) -> str:
    values = headline_values(result, interval=False)
    if not values:
        return ""
    words = [result.plane, *values] if result.plane else values
    if result.forced:
        words.insert(0, "FORCED GUESS")
    elif result.candidate:
        words.append("unconfirmed")
    elif result.review:
        words.append(result.review)
    elif result.doubtful:
        words.append("doubtful")
    return "   ".join(words)


def _write_caption(ink: Frame, text: str) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX
    (full_width_px, _), _ = cv2.getTextSize(text, font, fontScale=1, thickness=1)
    room_px = ink.shape[1] - 2 * _CAPTION_MARGIN_PX
    size = min(_CAPTION_SIZE, room_px / max(1, full_width_px))
    corner = _CAPTION_MARGIN_PX, len(ink) - _CAPTION_MARGIN_PX
    cv2.putText(ink, text, corner, font, size, 255, 1, cv2.LINE_AA)


def _draw_result(ink: Frame, result: Result, to_view: Floats) -> None:
    """Its calipers, and a ring on each tick of the ruler that gave its scale."""
    is_dashed = bool(result.candidate or result.forced)
    for shape in calipers(transformed(result.shapes, to_view)):
        _draw(ink, shape, is_dashed)
    ticks = result.origin.pane.ticks if result.origin.pane else ()
    for tick in ticks:
        x, y = moved(np.array(tick), to_view).round().astype(int).tolist()
        cv2.circle(ink, (x, y), _TICK_RING_PX, 255, 1, cv2.LINE_AA)


def _lay_on(picture: Frame, ink: Frame, first_level: int) -> None:
    """Copy what is drawn in `ink`, as the levels of the ramp that starts at `first_level`."""
    np.copyto(picture, ink // (256 // _INK_LEVELS) + first_level, where=ink > 0)


def draw_overlay(
    frame: Frame,
    box: Box,
    aspect: float,
    results: list[Result],
    note: str = "",
    operators: Sequence[Shape] = (),
) -> Frame:
    """Indices into `PALETTE`, with square pixels and a caption below."""
    crop = box.crop(frame)
    rows, columns = crop.shape
    side_px = max(columns, rows * aspect)
    zoom = np.clip(side_px, _LEAST_SIDE_PX, _MOST_SIDE_PX) / side_px
    view, to_view = rescaled(crop, zoom, zoom * aspect)
    to_view = chained(affine(1, 1, -box.left, -box.top), to_view)
    picture = np.zeros((len(view) + _CAPTION_HEIGHT_PX, view.shape[1]), np.uint8)
    picture[: len(view)] = cv2.LUT(view, _TO_GREY_LEVEL)

    if operators:
        theirs = np.zeros_like(picture)
        for shape in operators:
            _draw(theirs[: len(view)], shape.transformed(to_view), is_dashed=False)
        _lay_on(picture, theirs, _GREY_LEVELS + _INK_LEVELS)
    ours = np.zeros_like(picture)
    for result in results:
        _draw_result(ours[: len(view)], result, to_view)
    _write_caption(ours, "   ".join(filter(None, [note, *map(caption, results)])))
    _lay_on(picture, ours, _GREY_LEVELS)
    return picture


def overlay_of(
    result: Result,
    frame: Frame | None = None,
    framing: Callable[[Result, Pane], Box] = shown_box,
    *,
    hides_text: bool = False,
    shows_operator: bool = False,
) -> Frame | None:
    """None if the result has lost its pixels. A candidate is drawn dashed."""
    picture = result.origin.picture() if frame is None else Picture(frame)
    pane = result.origin.pane
    if picture is None or pane is None:
        return None
    result = as_shown(result)
    box = framing(result, pane)
    if not box.area:
        box = pane.box
    shown = picture.grey
    if hides_text:
        shown = without_text(shown, box, picture.rgb() if picture.rgb else None)
    operators = [each.shape for each in result.calipers] if shows_operator else []
    return draw_overlay(shown, box, pane.aspect, [result], operators=operators)


def as_png(overlay: Frame) -> bytes:
    image = Image.fromarray(overlay)
    encoded = io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(encoded, "PNG", compress_level=1, compress_type=zlib.Z_RLE)  # The fastest.
    return encoded.getvalue()


def in_colour(overlay: Frame) -> Frame:
    return np.asarray(cv2.applyColorMap(overlay, PALETTE[:, None]), np.uint8)


def as_jpeg(overlay: Frame) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(in_colour(overlay)).save(encoded, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return encoded.getvalue()
