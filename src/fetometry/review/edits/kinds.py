"""The edits that the page can ask for. Shapes have square pixels, as the page shows them."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Segment, Shapes


class Edit(Struct, frozen=True, tag=True, tag_field="kind", kw_only=True):
    """Of a whole exam."""


class SetDates(Edit, frozen=True):
    dated_by: Literal["lmp", "edd", "age"]
    when: str
    scan_date: str


class TypeValue(Edit, frozen=True):
    quantity: str
    text: str
    """Empty to take the typed value away."""
    fetus: str | None = None


class CloseExam(Edit, frozen=True):
    """Say that no answer can be had, or take that back."""

    is_closed: bool


class NamePatient(Edit, frozen=True):
    name: str
    patient_id: str


class ScanEdit(Edit, frozen=True, kw_only=True):
    file: int
    finding: int = 0
    """Its place among the file's findings, as the page last saw them."""


class Accept(ScanEdit, frozen=True): ...


class Reject(ScanEdit, frozen=True):
    keeps_lengths: bool | None = None
    """For a view on which further lengths are drawn."""


class Reset(ScanEdit, frozen=True): ...


class Choose(ScanEdit, frozen=True):
    is_chosen: bool


class Assign(ScanEdit, frozen=True):
    fetus: str | None


class TakeOperators(ScanEdit, frozen=True):
    fetus: str | None = None
    """Whose a printed value is."""
    quantity: str | None = None
    """For a bare distance."""


class FiledPatient(StrEnum):
    """Whose the name and the dates of an exam are, when a scan is split off from it."""

    OF_OTHER_SCANS = "others"
    OF_THIS_SCAN = "this"


class Split(ScanEdit, frozen=True):
    part: str | None
    filed_patient: FiledPatient | None = None


class PlaceEdit(ScanEdit, frozen=True, kw_only=True):
    """On the frame and in the pane that are shown, which need not be the open finding's."""

    frame: int
    pane: int = 0


class MeasureAs(PlaceEdit, frozen=True, tag="Measure"):
    """Ask the model for a plane."""

    plane: Plane
    replaces_open: bool | None = None
    """On another frame of a clip: whether the open finding moves here, or one is added."""


class Draw(MeasureAs, frozen=True, tag="Draw", kw_only=True):
    shapes: Shapes
    """They join the finding's others."""


class DrawLength(PlaceEdit, frozen=True):
    quantity: str
    line: Segment | None
    """None to take it away."""
    keeps_femur: bool | None = None
    """For another long bone on a scan that gives a femur."""


class SetScale(PlaceEdit, frozen=True):
    line: Segment
    mm: float
    is_insisted_on: bool = False


class RemoveScale(PlaceEdit, frozen=True): ...


ExamEdits = SetDates | TypeValue | CloseExam | NamePatient
FindingEdits = Accept | Reject | Reset | Choose | Assign | TakeOperators | Split
PlaceEdits = MeasureAs | Draw | DrawLength | SetScale | RemoveScale
AnyEdit = ExamEdits | FindingEdits | PlaceEdits
