"""A scan with its calipers and values drawn on it."""

import io
from collections.abc import Callable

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
from fetometry.scans.scan import Pane

_INK_RGB = (255, 214, 10)
_INK_LEVELS = 32
_GREY_LEVELS = 256 - _INK_LEVELS
_TO_GREY_LEVEL = np.rint(np.linspace(0, _GREY_LEVELS - 1, 256)).astype(np.uint8)
# One byte a pixel is several times faster to compress than RGB. The ink's dim end outlines it.
PALETTE = np.rint(
    np.concatenate(
        [
            np.linspace((0, 0, 0), (255,) * 3, _GREY_LEVELS),
            np.linspace((0, 0, 0), _INK_RGB, _INK_LEVELS),
        ]
    )
).astype(np.uint8)
_SIDE_RANGE_PX = (480, 1280)
_SUBPIXEL_BITS = 4
_CAPTION_HEIGHT_PX = 28


def surroundings(result: Result, pane: Pane) -> Box:
    """The anatomy and little else, so that no banner shows."""
    outline = np.concatenate([shape.outline() for shape in result.shapes.values()])
    size_px = float(np.ptp(outline, axis=0).max())
    centre = outline.mean(0) + 0.2 * size_px * np.array([(-1, -1), (1, 1)])
    return pane.box & Box.around(np.concatenate([outline, centre]), 0.08 * size_px)


def shown_box(result: Result, pane: Pane) -> Box:
    """The part of the screen for an overlay. Names are often burnt in around a DICOM's scan."""
    if pane.is_scan_region or result.origin.header is None:
        return pane.box
    box = surroundings(result, pane)
    return (box | Box.around(np.array(pane.ticks), 8)) & pane.box if pane.ticks else box


def _polyline(ink: Frame, points: Floats, width: int = 1) -> None:
    fixed = np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(
        ink, list(fixed.reshape(-1, 2, 2)), False, 255, width, cv2.LINE_AA, _SUBPIXEL_BITS
    )


def _caliper(ink: Frame, line: Segment) -> None:
    _polyline(ink, line.outline(2 * max(1, round(line.length / 14))))
    arms = np.array([(-7, 0), (7, 0), (0, -7), (0, 7)])
    _polyline(ink, line.ends[:, None] + arms, 2)


def _draw(ink: Frame, shape: Shape) -> None:
    if isinstance(shape, Segment):
        _caliper(ink, shape)
    else:
        outline = shape.outline(120)
        _polyline(ink, np.stack([outline, np.roll(outline, 1, 0)], 1), 2)


def caption(result: Result) -> str:
    values = headline_values(result, interval=False)
    return "   ".join(
        [str(result.plane), *values, *filter(None, [result.review or "doubtful" * result.doubtful])]
        if values
        else []
    )


def draw_overlay(
    frame: Frame, box: Box, aspect: float, results: list[Result], note: str = ""
) -> Frame:
    """Indices into `PALETTE`, with square pixels and a caption below."""
    crop = box.crop(frame)
    side = max(crop.shape[1], crop.shape[0] * aspect)
    zoom = np.clip(side, *_SIDE_RANGE_PX) / side
    view, to_view = rescaled(crop, zoom, zoom * aspect)
    to_view = chained(affine(1, 1, -box.left, -box.top), to_view)
    picture = np.zeros((view.shape[0] + _CAPTION_HEIGHT_PX, view.shape[1]), np.uint8)
    ink = np.zeros_like(picture)
    picture[: len(view)] = cv2.LUT(view, _TO_GREY_LEVEL)
    for result in results:
        for shape in calipers(transformed(result.shapes, to_view)):
            _draw(ink[: len(view)], shape)
        for tick in result.origin.pane.ticks if result.origin.pane else ():
            x, y = moved(np.array(tick), to_view).round().astype(int).tolist()
            cv2.circle(ink[: len(view)], (x, y), 5, 255, 1, cv2.LINE_AA)
    text = "   ".join(filter(None, [note, *map(caption, results)]))
    font = cv2.FONT_HERSHEY_SIMPLEX
    size = min(0.6, (view.shape[1] - 16) / max(1, cv2.getTextSize(text, font, 1, 1)[0][0]))
    cv2.putText(ink, text, (8, len(picture) - 8), font, size, 255, 1, cv2.LINE_AA)
    np.copyto(picture, ink // (256 // _INK_LEVELS) + _GREY_LEVELS, where=ink > 0)
    return picture


def overlay_of(
    result: Result, frame: Frame | None = None, framing: Callable[[Result, Pane], Box] = shown_box
) -> Frame | None:
    """None if the result has lost its pixels."""
    frame = result.origin.frame() if frame is None else frame
    pane = result.origin.pane
    if frame is None or pane is None:
        return None
    box = framing(result, pane)
    return draw_overlay(frame, box if box.area else pane.box, pane.aspect, [result])


def as_png(overlay: Frame) -> bytes:
    image, encoded = Image.fromarray(overlay), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(encoded, "PNG", compress_level=1, compress_type=3)  # Run lengths only: the fastest.
    return encoded.getvalue()


def in_colour(overlay: Frame) -> Frame:
    return np.asarray(cv2.applyColorMap(overlay, PALETTE[:, None]), np.uint8)


def as_jpeg(overlay: Frame) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(in_colour(overlay)).save(encoded, "JPEG", quality=82, subsampling=0)
    return encoded.getvalue()
