"""A person's verdict on one finding."""

from dataclasses import dataclass, field

from fetometry.anatomy import Plane
from fetometry.geometry import Shapes
from fetometry.vocabulary import Verdict


@dataclass(frozen=True, slots=True)
class Decision:
    """Its shapes are stored too, so a new model changes nothing."""

    verdict: Verdict
    frame: int
    pane: int
    plane: Plane
    shapes: Shapes = field(default_factory=dict)
    replaces: Plane | None = None
    """The plane that the model reported for this finding."""
    ruler_mm_per_pixel: float | None = None
    replaces_frame: int | None = None
    """The frame that the model chose for it, where a clip has several findings of one plane."""
