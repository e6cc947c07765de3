"""What the operator left on a screen, and what a reviewer drew, as a record holds it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from fetometry.model.geometry import Drawn, Segment, Shape

if TYPE_CHECKING:
    _StoredShape = Shape
else:
    _StoredShape = Drawn

ANYONES_PULSE = "HR"
"""The quantity of a printed heart rate that may be the mother's."""


@dataclass(frozen=True, slots=True)
class PrintedValue:
    """A value that the scanner printed on the screen."""

    quantity: str | None
    """Such as `FL` or `UA_PI`. None for a bare distance, or one whose name is not known."""
    value: float
    unit: str
    """`mm`, `g`, `bpm`, `cm/s`, or empty for an index."""

    @property
    def in_words(self) -> str:
        """Such as `UA PI 0.98`."""
        return f"{self.quantity or ''} {self.value:g} {self.unit}".replace("_", " ").strip()


class Naming(StrEnum):
    """How a caliper's quantity is known."""

    PRINTED = "printed"
    """A value of that name is printed for it."""
    LABEL = "label"
    """The name is written beside it."""
    ANATOMY = "anatomy"
    """It lies where we measure that quantity. This is no evidence for our view."""


@dataclass(frozen=True, slots=True)
class OperatorCaliper:
    """A line or an ellipse that the operator drew, in the stored image's pixels."""

    shape: _StoredShape
    px: float
    """Its length or perimeter."""
    quantity: str | None = None
    named_by: Naming | None = None


@dataclass(frozen=True, slots=True)
class DrawnLength:
    """A line that was drawn in review for a quantity, in the stored image's pixels."""

    quantity: str
    line: Segment
    px: float
    mm: float | None = None
    """None if the scan has no scale. Then it does not count."""
