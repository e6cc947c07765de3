"""The one table of views, their structures, and what is measured on them.

Labels, records, overlays and the review page all follow it. A measure that has an entry in
`quantities.py` is also part of an exam.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Self

from fetometry.model.quantities import QUANTITIES


class Caliper(Enum):
    """What is read from a shape. `LENGTH` is a line's, and the others are an ellipse's."""

    LENGTH = auto()
    PERIMETER = auto()
    LONG_AXIS = auto()
    SHORT_AXIS = auto()
    RADIUS = auto()
    AREA = auto()


Reading = tuple[str, Caliper]
"""A structure, and what is read from it."""


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    title: str
    reading: Reading
    over: Reading | None = None
    """For a ratio, what the reading is divided by."""
    is_percent: bool = False
    is_headline: bool = True

    @property
    def structure(self) -> str:
        structure, _ = self.reading
        return structure


@dataclass(frozen=True, slots=True)
class Structure:
    name: str
    is_line: bool = False
    """Otherwise it is an ellipse."""


class Plane(StrEnum):
    """A standard view. Each equals its name in lower case, which any option takes in its place.

    Attributes:
        structures: What is drawn on it, the largest first.
        measures: What is read from those shapes, the main one first.

    Example:
        >>> fetometry.Plane.HEAD == "head"
        True
        >>> [measure.name for measure in fetometry.Plane.HEAD.measures]
        ['HC', 'BPD', 'OFD', 'cephalic_index']
    """

    structures: tuple[Structure, ...]
    measures: tuple[Measure, ...]

    def __new__(cls, name: str, *parts: Structure | Measure) -> Self:
        plane = str.__new__(cls, name)
        plane._value_ = name
        plane.structures = tuple(part for part in parts if isinstance(part, Structure))
        plane.measures = tuple(part for part in parts if isinstance(part, Measure))
        return plane

    HEAD = (
        "head",
        Structure("head"),
        Measure("HC", "Head circumference", ("head", Caliper.PERIMETER)),
        Measure("BPD", "Biparietal diameter", ("head", Caliper.SHORT_AXIS)),
        Measure("OFD", "Occipitofrontal diameter", ("head", Caliper.LONG_AXIS)),
        Measure(
            "cephalic_index",
            "Cephalic index",
            ("head", Caliper.SHORT_AXIS),
            over=("head", Caliper.LONG_AXIS),
            is_percent=True,
            is_headline=False,
        ),
    )
    ABDOMEN = (
        "abdomen",
        Structure("abdomen"),
        Measure("AC", "Abdominal circumference", ("abdomen", Caliper.PERIMETER)),
    )
    FEMUR = (
        "femur",
        Structure("femur", is_line=True),
        Measure("FL", "Femur length", ("femur", Caliper.LENGTH)),
    )
    THORAX = (
        "thorax",
        Structure("thorax"),
        Structure("heart"),
        Measure(
            "CTR_diameter",
            "Cardiothoracic, diameter",
            ("heart", Caliper.SHORT_AXIS),
            over=("thorax", Caliper.SHORT_AXIS),
        ),
        Measure(
            "CTR_circumference",
            "Cardiothoracic, circumference",
            ("heart", Caliper.PERIMETER),
            over=("thorax", Caliper.PERIMETER),
            is_headline=False,
        ),
        Measure(
            "CTR_area",
            "Cardiothoracic, area",
            ("heart", Caliper.AREA),
            over=("thorax", Caliper.AREA),
            is_headline=False,
        ),
        Measure("TC", "Thoracic circumference", ("thorax", Caliper.PERIMETER), is_headline=False),
        Measure("CC", "Cardiac circumference", ("heart", Caliper.PERIMETER), is_headline=False),
        Measure("heart_radius", "Heart radius", ("heart", Caliper.RADIUS), is_headline=False),
    )
    OTHER = "other"


STRUCTURES = {
    plane: tuple(structure.name for structure in plane.structures)
    for plane in Plane
    if plane.structures
}
"""The shapes drawn on each measurable plane."""
LINES = tuple(each.name for plane in Plane for each in plane.structures if each.is_line)
"""The structures that are drawn as lines: the long bones."""
MEASURES = {measure.name: measure for plane in Plane for measure in plane.measures}
PLANE_OF = {measure.name: plane for plane in Plane for measure in plane.measures}
LENGTHS = tuple(name for name, measure in MEASURES.items() if not measure.over)
RATIOS = tuple(name for name, measure in MEASURES.items() if measure.over)
HEADLINE_MEASURES = tuple(name for name, measure in MEASURES.items() if measure.is_headline)
EXAM_LENGTHS = tuple(name for name in MEASURES if name in QUANTITIES)
"""The quantities of an exam that an image shows."""
FETAL_RANGES_MM = {name: QUANTITIES[name].plausible for name in EXAM_LENGTHS}
