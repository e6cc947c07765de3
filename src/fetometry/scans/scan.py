"""A scan: its pictures, and the panes in which lengths can be measured."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Frame, Scale
from fetometry.model.vocabulary import Reason, ScaleSource
from fetometry.scans.header import Header

MAX_PIXELS = 64_000_000
MAX_FRAMES = 200_000


@dataclass(frozen=True, slots=True)
class Pane:
    """A part of the screen that shows a 2D scan."""

    box: Box
    scale: Scale | None = None
    scale_source: ScaleSource | None = None
    pixel_aspect: float = 1.0
    """A pixel's height over its width, where that is known but the scale is not."""
    conflict: str | None = None
    """Why nothing may be measured here: two scales disagree."""
    is_scan_region: bool = False
    """Whether the header vouches that this box is the scan, and not the whole screen."""
    scale_margin: float = 0.0
    """Half-width of the scale's own 95% interval, as a share."""
    ticks: tuple[tuple[float, float], ...] = ()
    """Those of the ruler that the scale was read from."""
    notes: tuple[str, ...] = ()

    @property
    def aspect(self) -> float:
        return self.scale.y / self.scale.x if self.scale else self.pixel_aspect


@dataclass(frozen=True, slots=True)
class Picture:
    grey: Frame
    rgb: Callable[[], np.ndarray] | None = None
    """The colours, if the file has any. They are only worked out when asked for."""


Pictures = Iterator[Picture | None]
"""None stands for a frame that could not be decoded."""


@dataclass(frozen=True, slots=True)
class Scan:
    source: str
    panes: tuple[Pane, ...]
    """As the file states them. Those that only the screen shows are found while measuring."""
    pictures_from: Callable[[int], Pictures]
    """Streams the frames, starting at the given one."""
    frame_count: int = 1
    """As the file declares it. A video's may be an estimate."""
    frames_per_s: float = 25.0
    traces: tuple[Box, ...] = ()
    """Doppler and M-mode panes, which are never measured."""
    notes: tuple[str, ...] = ()
    header: Header | None = None

    @property
    def is_dicom(self) -> bool:
        return self.header is not None

    @property
    def study_uid(self) -> str | None:
        return self.header.elements.get("StudyInstanceUID") if self.header else None

    @property
    def image_uid(self) -> str | None:
        return self.header.elements.get("SOPInstanceUID") if self.header else None

    def frames(self) -> Iterator[Frame]:
        return (picture.grey for picture in self.pictures_from(0) if picture)

    def picture(self, index: int = 0) -> Picture:
        if picture := next(self.pictures_from(index), None):
            return picture
        message = f"Frame {index} is missing or damaged. Export the file again."
        raise NoMeasurement(Reason.CORRUPT, message)

    def frame(self, index: int = 0) -> Frame:
        return self.picture(index).grey

    def loaded(self) -> Self:
        """A still, decoded once and for all. A clip stays a stream."""
        return self if self.frame_count > 1 else replace(self, pictures_from=_only(self.picture()))


def _only(picture: Picture) -> Callable[[int], Pictures]:
    return lambda start: iter([picture][start:])


def still(source: str, picture: Picture, pixel_aspect: float = 1.0) -> Scan:
    return Scan(source, (Pane(Box.of(picture.grey), pixel_aspect=pixel_aspect),), _only(picture))


def check_limits(columns: int, rows: int, frame_count: int = 1) -> None:
    if columns * rows > MAX_PIXELS:
        raise NoMeasurement(
            Reason.TOO_LARGE,
            f"The image is {columns}x{rows}, over the limit of 64 megapixels. Export it smaller.",
        )
    if frame_count > MAX_FRAMES:
        raise NoMeasurement(
            Reason.TOO_MANY_FRAMES, f"The clip has over {MAX_FRAMES:,} frames. Split it."
        )


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report whatever a decoder raises on a damaged file as that file's error."""
    try:
        yield
    except NoMeasurement:
        raise
    except Exception as error:
        # A decoder's own words may quote the header, and with it a patient's name.
        raise NoMeasurement(
            Reason.CORRUPT,
            f"The {kind} is cut short or damaged ({type(error).__name__}). Export it again.",
        ) from error


def unless_damaged(decode: Callable[[], Picture]) -> Picture | None:
    """One bad frame costs that frame, and not its clip."""
    try:
        return decode()
    except NoMeasurement:
        raise
    except Exception:
        return None
