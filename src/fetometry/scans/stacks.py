"""Frames that are in memory: one array, or a stack or list of them as a clip."""

from collections.abc import Sequence

import numpy as np

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Box
from fetometry.scans.grey import COLOUR_AXES, GREY_AXES, RGBA_CHANNELS, to_picture
from fetometry.scans.scan import Pane, Pictures, Scan, check_limits

FrameShape = tuple[int, int]
"""Rows and columns."""
_LEAST_COLUMNS = 48


def _is_one_frame(shape: tuple[int, ...]) -> bool:
    has_channels = len(shape) == COLOUR_AXES and shape[-1] <= RGBA_CHANNELS
    return len(shape) == GREY_AXES or has_channels


def is_stack(source: object) -> bool:
    if not isinstance(source, np.ndarray):
        return isinstance(source, list | tuple)
    return not _is_one_frame(source.shape) and _is_one_frame(source.shape[1:])


def checked_frame(frame: object, shape_so_far: FrameShape | None = None) -> np.ndarray:
    """A frame as an array. Those of one clip must be of one size, since they share a scale."""
    if isinstance(frame, str | bytes) or hasattr(frame, "__fspath__"):
        raise UsageError("A clip's frames should be arrays. For many files, use measure_many.")
    if getattr(frame, "mode", None) == "P":  # A PIL image that holds only indices into a palette.
        frame = frame.convert("RGB")  # type: ignore[attr-defined]
    try:
        pixels = np.asarray(frame)
    except ValueError:
        raise UsageError("A frame should be one array. OpenCV's read() gives a pair.") from None
    holds_numbers = pixels.size > 0 and pixels.dtype.kind in "buif"
    if not (_is_one_frame(pixels.shape) and holds_numbers):
        raise UsageError(
            "An array should hold numbers as (rows, columns) or (rows, columns, channels), "
            f"or be a stack of those with the frames first. This is {pixels.dtype} {pixels.shape}."
        )
    if shape_so_far not in (None, pixels.shape[:GREY_AXES]):
        raise UsageError(
            f"A clip's frames should have one size, but {pixels.shape[:GREY_AXES]} follows "
            f"{shape_so_far}. Measure separate scans one at a time."
        )
    check_limits(columns=pixels.shape[1], rows=pixels.shape[0])
    return pixels


def read_stack(name: str, stack: np.ndarray | Sequence[object]) -> Scan:
    if not len(stack):
        raise UsageError("This clip has no frames.")
    first = checked_frame(stack[0])
    rows, columns = first.shape[:GREY_AXES]
    if columns < _LEAST_COLUMNS <= min(rows, len(stack)):
        raise UsageError("A stack should have its frames first. Use np.moveaxis(stack, -1, 0).")
    check_limits(columns, rows, len(stack))
    frames = [checked_frame(frame, (rows, columns)) for frame in stack]

    def pictures_from(start: int) -> Pictures:
        return map(to_picture, frames[start:])

    return Scan(name, (Pane(Box(0, 0, columns, rows)),), pictures_from, len(frames))
