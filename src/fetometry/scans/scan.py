"""A scan: its pictures, and the panes in which lengths can be measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Frame, Scale
from fetometry.model.notices import Notice
from fetometry.model.vocabulary import Reason, ScaleSource
from fetometry.scans.header import Header

MAX_PIXELS = 64_000_000
MAX_FRAMES = 200_000
DEFAULT_FRAMES_PER_S = 25.0


@dataclass(frozen=True, slots=True)
class Pane:
    """A part of the screen that shows a 2D scan."""

    box: Box
    scale: Scale | None = None
    scale_source: ScaleSource | None = None
    pixel_aspect: float = 1.0
    """A pixel's height over its width, where that is known but the scale is not."""
    conflict: Notice | None = None
    """Why nothing may be measured here: two scales disagree."""
    is_scan_region: bool = False
    """Whether the header vouches that this box is the scan, and not the whole screen."""
    scale_margin: float = 0.0
    """Half-width of the scale's own 95% interval, as a share."""
    ticks: tuple[tuple[float, float], ...] = ()
    """Those of the ruler that the scale was read from."""
    notices: tuple[Notice, ...] = ()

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
    """An opened image or clip, as `fetometry.read` gives it. Frames are decoded on demand.

    Attributes:
        source: Its name, for people.
        panes: The parts of the screen that hold a 2D scan, each with a `box` and perhaps a
            `scale`. These are as the file states them; others are found while measuring.
        pictures_from: Given a frame's index, it streams the frames from there on. A damaged
            one is None.
        frame_count: As the file declares it. A video's may be an estimate.
        frames_per_s: The clip's frame rate.
        traces: The boxes of Doppler and M-mode panes, which are never measured.
        notices: Remarks on the file, such as why its scale is not used.
        header: What a DICOM header says of the patient and the study, or None.

    Example:
        >>> scan = fetometry.read("scans/head.png")
        >>> scan.frame_count, scan.frame(0).shape, scan.panes[0].scale
        (1, (540, 800), None)
    """

    source: str
    panes: tuple[Pane, ...]
    pictures_from: Callable[[int], Pictures]
    """Streams the frames, starting at the given one."""
    frame_count: int = 1
    frames_per_s: float = DEFAULT_FRAMES_PER_S
    traces: tuple[Box, ...] = ()
    notices: tuple[Notice, ...] = ()
    header: Header | None = None

    @property
    def is_report(self) -> bool:
        """A scanner's SR has no frames, and tells of its exam through its header."""
        return self.frame_count == 0 and self.header is not None

    @property
    def has_only_traces(self) -> bool:
        """Whether the header states Doppler or M-mode panes, and no 2D one."""
        return bool(self.traces) and not any(pane.is_scan_region for pane in self.panes)

    @property
    def is_dicom(self) -> bool:
        """Whether it has a DICOM header."""
        return self.header is not None

    @property
    def study_uid(self) -> str | None:
        """The header's Study Instance UID, if there is one."""
        return self.header.elements.get("StudyInstanceUID") if self.header else None

    @property
    def image_uid(self) -> str | None:
        """The header's SOP Instance UID, if there is one."""
        return self.header.elements.get("SOPInstanceUID") if self.header else None

    def frames(self) -> Iterator[Frame]:
        """Every frame that can be decoded, in grey."""
        return (picture.grey for picture in self.pictures_from(0) if picture)

    def picture(self, index: int = 0) -> Picture:
        """One frame with its colours. Raises `NoMeasurement` if it is missing or damaged."""
        picture = next(self.pictures_from(index), None)
        if picture is None:
            message = f"Frame {index} is missing or damaged. Export the file again."
            raise NoMeasurement(Reason.CORRUPT, message)
        return picture

    def frame(self, index: int = 0) -> Frame:
        """One frame as 8-bit grey, (rows, columns). Raises `NoMeasurement` if it is damaged."""
        return self.picture(index).grey

    def loaded(self) -> Self:
        """A still, decoded once and for all. A clip stays a stream."""
        if self.frame_count > 1:
            return self
        return replace(self, pictures_from=_only(self.picture()))


def _only(picture: Picture) -> Callable[[int], Pictures]:
    return lambda start: iter([picture][start:])


def still(source: str, picture: Picture, pixel_aspect: float = 1.0) -> Scan:
    whole = Pane(Box.of(picture.grey), pixel_aspect=pixel_aspect)
    return Scan(source, (whole,), _only(picture))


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
