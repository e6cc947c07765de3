"""What a person decides: on a finding, on a file, and on an exam."""

from dataclasses import dataclass, field
from datetime import date

from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Shapes
from fetometry.model.vocabulary import Criterion, Reason, Subplane, Verdict


@dataclass(frozen=True, slots=True)
class Opinion:
    """What the model said along with the shapes that a decision starts from."""

    subplane: Subplane | None = None
    confidence: float | None = None
    doubtful: bool = False
    quality: dict[Criterion, bool] = field(default_factory=dict)
    margins: dict[str, float] = field(default_factory=dict)
    reason: Reason | None = None
    message: str | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """On one finding. Its shapes are stored too, so a new model changes nothing."""

    verdict: Verdict | None
    """None where the finding is only assigned to a fetus, and stays the model's."""
    frame: int
    pane: int
    plane: Plane
    shapes: Shapes = field(default_factory=dict)
    replaces: Plane | None = None
    """The plane that the model reported for this finding."""
    ruler_mm_per_pixel: float | None = None
    """Format 1 kept a scale with each finding."""
    replaces_frame: int | None = None
    """The frame that the model chose for it, as a clip can have several findings of one plane."""
    is_added: bool = False
    """Whether it stands beside the model's findings, and replaces none."""
    is_changed: bool = False
    """Whether its plane, frame or shapes are not the automatic ones, even while it is rejected."""
    is_redrawn: bool = False
    """Whether a person has moved its shapes."""
    opinion: Opinion | None = None
    fetus: str | None = None
    is_chosen: bool = False


@dataclass(frozen=True, slots=True)
class Review:
    """All that has been decided on one file."""

    decisions: tuple[Decision, ...] = ()
    mm_per_pixel: dict[str, float] = field(default_factory=dict)
    """Marked scales, by the pane's number."""
    part: str | None = None
    """Which exam of a mixed folder it belongs to."""

    def __bool__(self) -> bool:
        return bool(self.decisions or self.mm_per_pixel or self.part)


@dataclass(frozen=True, slots=True)
class SavedDates:
    """What was typed in review for a whole exam."""

    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    age_days: int | None = None

    @property
    def has_dating(self) -> bool:
        return bool(self.lmp or self.edd or self.age_days)
