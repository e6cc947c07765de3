"""What an input of an export can be good for: a label, a scan without one, or nothing."""

from dataclasses import dataclass, field
from enum import StrEnum

from fetometry.engines.net.outlines import gap
from fetometry.measuring.pairing import length_px
from fetometry.model.anatomy import PLANE_OF, Plane
from fetometry.model.geometry import Shape, Shapes, enlarged
from fetometry.results import Result

ADAPTED_MEASURES = {PLANE_OF[name]: name for name in ("HC", "AC", "FL")}
"""The views that operators measure, and the main measure of each."""
GROSS_SHARE = 0.25
"""Two shapes that differ in size by more than this do not measure the same thing."""


class InputUse(StrEnum):
    """docs/adapting.md explains each."""

    CALIPERS = "calipers"
    CORRECTED = "corrected"
    TABLE = "label-table"
    STANDARD_VIEW = "unlabelled-view"
    OTHER_VIEW = "other-view"
    UNCERTAIN_VIEW = "uncertain-view"
    DISPUTED = "far-from-anatomy"
    IMPOSSIBLE = "impossible-shape"
    SEVERAL = "several-calipers"
    UNNAMED = "unnamed-calipers"
    OTHER_CALIPERS = "other-calipers"
    REJECTED = "rejected"
    DUPLICATE = "duplicate"
    NOT_A_SCAN = "not-a-scan"
    NOT_NEEDED = "not-needed"


LABELLED = (InputUse.CALIPERS, InputUse.CORRECTED, InputUse.TABLE)
MEASURED_BY_HAND = (*LABELLED, InputUse.DISPUTED)
UNLABELLED = (InputUse.STANDARD_VIEW, InputUse.OTHER_VIEW, InputUse.UNCERTAIN_VIEW)
PLAINLY_OFF = (InputUse.DISPUTED, InputUse.IMPOSSIBLE, InputUse.SEVERAL)


@dataclass(frozen=True, slots=True)
class SiteInput:
    """One still image, pane or finding of a clip."""

    result: Result
    use: InputUse
    plane: Plane = Plane.OTHER
    shapes: Shapes = field(default_factory=dict)
    """In the stored image's pixels: the label, or the model's own on a view that has none."""
    patient: int | None = None

    @property
    def is_tested_on(self) -> bool:
        return self.use in (*MEASURED_BY_HAND, *UNLABELLED)

    @property
    def _label_and_outline(self) -> tuple[Shape, Shape] | None:
        """The outline is the model's, on the screen as it was left."""
        outlines = self.result.with_candidate_measured().shapes
        for structure, label in self.shapes.items():
            if structure in outlines:
                return label, outlines[structure]
        return None

    @property
    def gap_share(self) -> float | None:
        """How much larger the label is than the model's outline."""
        if self._label_and_outline is None:
            return None
        label, outline = self._label_and_outline
        return length_px(label) / length_px(outline) - 1

    @property
    def offset_share(self) -> float | None:
        """How far the label lies from the model's outline, once both are of one size."""
        if self._label_and_outline is None:
            return None
        label, outline = self._label_and_outline
        return gap(label, enlarged(outline, length_px(label) / length_px(outline)))
