"""A scan: grey frames, and the panes in which lengths can be measured."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fetometry.errors import NoMeasurement
from fetometry.geometry import Box, Frame, Scale
from fetometry.vocabulary import Reason, ScaleSource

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

    @property
    def aspect(self) -> float:
        return self.scale.y / self.scale.x if self.scale else self.pixel_aspect


@dataclass(frozen=True, slots=True)
class Scan:
    source: str
    panes: tuple[Pane, ...]
    frames_from: Callable[[int], Iterator[Frame]]
    """Streams the frames, starting at the given one."""
    frame_count: int = 1
    """As the file declares it. A video's may be an estimate."""
    frames_per_s: float = 25.0
    traces: tuple[Box, ...] = ()
    """Doppler and M-mode panes, which are never measured."""
    notes: tuple[str, ...] = ()
    is_dicom: bool = False
    study_uid: str | None = None
    image_uid: str | None = None

    def frames(self) -> Iterator[Frame]:
        return self.frames_from(0)

    def frame(self, index: int = 0) -> Frame:
        for frame in self.frames_from(index):
            return frame
        raise NoMeasurement(Reason.CORRUPT, f"The file has no frame {index}. Export it again.")


def still(source: str, frame: Frame) -> Scan:
    return Scan(source, (Pane(Box.of(frame)),), lambda start: iter([frame][start:]))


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
