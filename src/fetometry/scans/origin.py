"""Where a result came from. It travels with the result, in memory only."""

import os
import sys
import zlib
from dataclasses import dataclass

import numpy as np

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Frame
from fetometry.scans.header import Header
from fetometry.scans.scan import Pane

_SNAPSHOT_QUALITY = 88
_FINGERPRINT_ROW_STEP = 5


def fingerprint(frame: Frame) -> int:
    return zlib.crc32(np.ascontiguousarray(frame[::_FINGERPRINT_ROW_STEP]).data)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A frame kept as JPEG, at a tenth of its size in memory."""

    jpeg: bytes

    @classmethod
    def of(cls, frame: Frame) -> "Snapshot":
        import cv2

        _, encoded = cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, _SNAPSHOT_QUALITY))
        return cls(encoded.tobytes())

    def frame(self) -> Frame:
        import cv2

        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))


@dataclass(frozen=True, slots=True)
class FrameInFile:
    path: str
    index: int
    fingerprint: int

    def frame(self) -> Frame | None:
        """None if the file has gone, or now shows something else."""
        from fetometry.scans.reading import read

        try:
            frame = read(self.path).frame(self.index)
        except NoMeasurement:
            return None
        return frame if fingerprint(frame) == self.fingerprint else None


Facts = tuple[Header | None, Pane | None, int | None]
"""As much of an origin as may be stored or kept in bulk. It does not name the patient."""


class Origin:
    """A plain class, so that neither msgspec nor `dataclasses.asdict` looks inside it."""

    __slots__ = ("fingerprint", "folder", "header", "pane", "pixels")

    def __init__(
        self,
        folder: str | None = None,
        header: Header | None = None,
        pane: Pane | None = None,
        fingerprint: int | None = None,
        pixels: Snapshot | FrameInFile | None = None,
    ) -> None:
        self.folder = folder
        self.header = header
        self.pane = pane
        self.fingerprint = fingerprint
        self.pixels = pixels

    def facts(self) -> Facts:
        header = self.header.without_identity() if self.header else None
        pane = Pane(self.pane.box, pixel_aspect=self.pane.aspect) if self.pane else None
        return header, pane, self.fingerprint

    def restore(self, facts: Facts, path: str, frame: int) -> None:
        self.folder = sys.intern(os.path.dirname(path))
        self.header, self.pane, self.fingerprint = facts
        self.pixels = None
        if self.fingerprint is not None:
            self.pixels = FrameInFile(path, frame, self.fingerprint)

    def frame(self) -> Frame | None:
        return self.pixels.frame() if self.pixels else None
