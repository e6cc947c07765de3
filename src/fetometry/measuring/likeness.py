"""Telling a clip from a batch of separate scans, which arrive in the same kind of array."""

from collections.abc import Iterable

import cv2
import numpy as np

from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import Reason

_THUMBNAIL_SIZE, _BLUR_PX = (48, 48), 3
_LEAST_CORRELATION = 0.45
"""Different heads give about 0.05, and frames of a clip that are five apart about 0.75."""


def _detail(frame: Frame) -> np.ndarray:
    """Without the fan's overall brightness, which all scans share."""
    thumbnail = cv2.resize(frame, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), _BLUR_PX)).ravel()


class FrameLikeness:
    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._steps = self._jumps = 0

    def add(self, frame: Frame) -> None:
        last, detail = self._last, _detail(frame)
        self._last = detail
        if last is None:
            return
        self._steps += 1
        if last @ detail < _LEAST_CORRELATION * np.linalg.norm(last) * np.linalg.norm(detail):
            self._jumps += 1

    def refusal(self) -> NoMeasurement | None:
        """Different fetuses of one size would otherwise pass for one view that holds steady."""
        if self._jumps <= self._steps / 2:
            return None
        return NoMeasurement(Reason.NO_STEADY_VIEW, scan_notices.SEPARATE_SCANS())


def check_is_one_clip(frames: Iterable[Frame]) -> None:
    likeness = FrameLikeness()
    for frame in frames:
        likeness.add(frame)
    if refusal := likeness.refusal():
        raise refusal
