"""A clip's overlays as an MP4 video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import reduce
from operator import or_
from pathlib import Path

import av
import numpy as np

from fetometry.measuring.screens import Screen
from fetometry.model.geometry import Frame
from fetometry.reports.overlays import draw_overlay, in_colour, shown_box
from fetometry.results import Result
from fetometry.scans.scan import Scan

_BITS_PER_PIXEL = 0.5
_FRAME_RATE_RANGE = (1, 200)


def _masked(screen: Screen, results: list[Result]) -> Frame:
    """Black out all that a still overlay would crop away."""
    boxes = [pane.box for pane in screen.panes if pane.is_scan_region]
    if not boxes:
        boxes = [
            shown_box(result, screen.panes[result.pane]) for result in results if result.shapes
        ]
    frame = screen.picture.grey
    shown = np.zeros_like(frame)
    for box in boxes:
        box.crop(shown)[:] = box.crop(frame)
    return shown


@contextmanager
def overlay_video(path: Path, scan: Scan) -> Iterator[Callable[[Screen, list[Result]], None]]:
    """Yields a function that appends one frame with its results."""
    box = reduce(or_, (pane.box for pane in scan.panes))
    rate = Fraction(round(np.clip(scan.frames_per_s, *_FRAME_RATE_RANGE)))
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", rate)
        assert isinstance(stream, av.VideoStream)

        def append(screen: Screen, results: list[Result]) -> None:
            shown = _masked(screen, results) if scan.is_dicom else screen.picture.grey
            indices = draw_overlay(
                shown, box, scan.panes[0].aspect, results, f"frame {screen.index}"
            )
            rows, columns = indices.shape
            even = indices[: rows - rows % 2, : columns - columns % 2]  # The codec needs that.
            encoder = stream.codec_context
            if not encoder.is_open:
                encoder.height, encoder.width = even.shape
                encoder.bit_rate = int(_BITS_PER_PIXEL * even.size * rate)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(in_colour(even), "rgb24")))

        yield append
        container.mux(stream.encode())
