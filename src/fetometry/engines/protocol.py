"""What every engine takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Frame, Landmarks, Shapes
from fetometry.model.vocabulary import Criterion, EngineName, Subplane

Log = Callable[[str], None]
"""Receives a line of training progress."""


@dataclass(frozen=True, slots=True)
class Detection:
    plane: Plane
    shapes: Shapes
    confidence: float
    subplane: Subplane | None = None
    margins: dict[str, float] = field(default_factory=dict)
    """Half-widths of the 95% intervals by measurement, as shares of the value."""
    is_outline: bool = True
    """False where a shape only says where a structure is and roughly how large."""
    is_doubtful: bool = False
    quality: dict[Criterion, bool] = field(default_factory=dict)
    """The criteria that only the engine can judge."""
    is_candidate: bool = False
    """The outline is good, but the evidence for its view is too little to measure it unasked."""
    is_unclear: bool = False
    """The outline is a little too unclear to measure, so only a person's eye can confirm it."""


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled frame with square pixels. `shapes` may be empty."""

    frame: Frame
    plane: Plane
    shapes: Shapes
    patient: str = ""
    source: str = ""
    subplane: Subplane | None = None
    landmarks: Landmarks = field(default_factory=dict)


class Engine(Protocol):
    name: EngineName
    model_id: str
    structures: tuple[str, ...]
    needs_plane: bool
    """Whether it must be told the view."""
    tells_views_apart: bool
    gives_outlines: bool
    """Otherwise its shapes only locate a structure."""

    def check(self, plane: Plane | None) -> None:
        """Raise `UsageError` unless this engine can work with that plane, or without one."""

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        """Find the anatomy in a frame with square pixels, or raise `NoMeasurement`.

        `previous` is what a clip's previous frame showed. An engine may look there first.
        """

    def guess(self, frame: Frame, plane: Plane | None) -> Detection:
        """Its best finding, with no limit applied. Raises `NoMeasurement` if it has none at all."""
