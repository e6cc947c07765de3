"""What a person decides: on a finding, on a file, and on an exam."""

from dataclasses import dataclass, field
from datetime import date, datetime

from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Segment, Shapes
from fetometry.model.scan_notices import StoredNotice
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
    cause: StoredNotice | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """On one finding. Its shapes are stored too, so a new model changes nothing."""

    verdict: Verdict | None
    """None where the finding only has a fetus or lengths, and stays the model's."""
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
    lengths: dict[str, Segment] = field(default_factory=dict)
    """Lines drawn on its frame for quantities that no plane gives, such as `CRL`."""


@dataclass(frozen=True, slots=True)
class MarkedScale:
    """A scale from a known distance. It holds on other frames only where their zoom is the same."""

    frame: int
    pane: int
    mm_per_pixel: float
    line: Segment
    """Where the distance was marked, which may be beside another pane."""


@dataclass(frozen=True, slots=True)
class GivenPatient:
    """Whose a split-off part is. Its files' headers name somebody else."""

    name: str = ""
    patient_id: str = ""


@dataclass(frozen=True, slots=True)
class Whereabouts:
    """Where a file lay, without any name."""

    path_marks: tuple[str, ...]
    neighbour_sizes: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Review:
    """All that has been decided on one file."""

    decisions: tuple[Decision, ...] = ()
    mm_per_pixel: dict[str, float] = field(default_factory=dict)
    """Format 2 kept one marked scale for all frames, by the pane's number."""
    part: str | None = None
    """Which exam of a mixed folder it belongs to."""
    patient: GivenPatient | None = None
    """Of that part."""
    scales: tuple[MarkedScale, ...] = ()
    whereabouts: Whereabouts | None = field(default=None, compare=False)
    """Of the copy that was rejected or split off."""

    def __bool__(self) -> bool:
        return bool(self.decisions or self.mm_per_pixel or self.scales or self.part)


@dataclass(frozen=True, slots=True)
class TypedValue:
    quantity: str
    value: float
    """In the quantity's unit."""
    fetus: str | None = None


@dataclass(frozen=True, slots=True)
class DatedVisit:
    """When and where a pregnancy's date was typed, so that its other visits can find that date."""

    typed_at: datetime
    patient: str
    """A keyed hash of her ID and name. Empty if the headers give no ID."""
    scan_date: date | None
    size_days: int | None


@dataclass(frozen=True, slots=True)
class ExamReview:
    """What was typed in review for a whole exam: its dates, and its values too."""

    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    age_days: int | None = None
    values: tuple[TypedValue, ...] = ()
    closed_files: str | None = None
    """A hash of its files, as they were when somebody said that they give no answer."""
    dated_visit: DatedVisit | None = None

    @property
    def has_dating(self) -> bool:
        return bool(self.lmp or self.edd or self.age_days)
