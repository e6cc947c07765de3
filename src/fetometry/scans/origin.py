"""Where a result came from. It travels with the result, in memory only."""

import os
import sys
import zlib
from dataclasses import dataclass

import numpy as np

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Frame
from fetometry.scans.header import Header
from fetometry.scans.scan import Pane, Picture

_SNAPSHOT_QUALITY = 88
_FINGERPRINT_ROW_STEP = 5


def fingerprint(frame: Frame) -> int:
    return zlib.crc32(np.ascontiguousarray(frame[::_FINGERPRINT_ROW_STEP]).data)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A frame kept as JPEG, at a tenth of its size in memory."""

    jpeg: bytes

    @classmethod
    def of(cls, picture: Picture) -> "Snapshot":
        import cv2

        pixels = picture.grey
        if picture.rgb:
            pixels = np.asarray(cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2BGR))
        _, encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _SNAPSHOT_QUALITY))
        return cls(encoded.tobytes())

    def picture(self) -> Picture:
        import cv2

        packed = np.frombuffer(self.jpeg, np.uint8)

        def rgb() -> np.ndarray:
            return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))[..., ::-1]

        return Picture(np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)), rgb)


@dataclass(frozen=True, slots=True)
class FrameInFile:
    path: str
    index: int
    fingerprint: int

    def picture(self) -> Picture | None:
        """None if the file has gone, or now shows something else."""
        from fetometry.scans.reading import read

        try:
            picture = read(self.path).picture(self.index)
        except NoMeasurement:
            return None
        return picture if fingerprint(picture.grey) == self.fingerprint else None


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

    def picture(self) -> Picture | None:
        return self.pixels.picture() if self.pixels else None

    def frame(self) -> Frame | None:
        picture = self.picture()
        return picture.grey if picture else None
