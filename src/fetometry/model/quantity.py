"""What the table of quantities says of each."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from fetometry.model.flags import FixedLimits, Tail
from fetometry.model.units import MILLIMETRES, Unit

MAX_REPEAT_GAP = 0.07
"""How much larger one repeat may be than another. `benchmarks/repeats.py` gives real ones."""


class Concept(NamedTuple):
    """A coded concept of a DICOM report."""

    code: str
    meaning: str
    scheme: str = "LN"


class Section(Enum):
    """Where a quantity stands in a DICOM report (TID 5000)."""

    BIOMETRY = auto()
    LONG_BONES = auto()
    CRANIUM = auto()
    EARLY_GESTATION = auto()
    FETUS_SUMMARY = auto()
    AMNIOTIC_SAC = auto()
    PELVIS = auto()
    FETAL_VESSELS = auto()
    PELVIC_VESSELS = auto()


class Pooling(Enum):
    """Which of several reported values counts."""

    MEAN = auto()
    LARGEST = auto()
    SMALLEST = auto()


@dataclass(frozen=True, slots=True)
class Quantity:
    name: str
    title: str
    unit: Unit
    plausible: tuple[float, float]
    """Wide enough for any fetus."""
    concept: Concept
    section: Section = Section.BIOMETRY
    site: Concept | None = None
    """The vessel, for a concept such as the pulsatility index that several vessels share."""
    spellings: tuple[str, ...] = ()
    """What else a sheet may call it, besides its name and its title."""
    side: Concept | None = None
    pooling: Pooling = Pooling.MEAN
    max_repeat_gap: float = MAX_REPEAT_GAP
    is_maternal: bool = False
    """Then it holds for every fetus."""
    usual_mm: float | None = None
    """Of a length that is as often written in centimetres, so that a bare number may be either."""
    other_option: str = ""
    """A second name for it on the command line."""
    abnormal: Tail | None = None
    """Then a word such as "raised" is a possible flag, and an index is flagged on that side."""
    limits: FixedLimits | None = None

    def needs_unit(self, bare_number: float) -> bool:
        """Whether it could be this length in millimetres and in centimetres alike."""
        in_mm = bare_number * MILLIMETRES.factors["cm"]
        _, most_mm = self.plausible
        return self.usual_mm is not None and 0 < in_mm <= most_mm

    @property
    def may_be_zero(self) -> bool:
        least, _ = self.plausible
        return least == 0

    @property
    def label(self) -> str:
        """Its name in a sentence."""
        return self.name.replace("_", " ")

    @property
    def column(self) -> str:
        """Such as `HC_mm`."""
        return f"{self.name}_{self.unit.suffix}" if self.unit.symbol else self.name

    @property
    def keyword(self) -> str:
        """In Python, such as `hc_mm`."""
        return self.column.lower()

    @property
    def option(self) -> str:
        """On the command line, such as `--hc`."""
        return "--" + self.name.lower().replace("_", "-")
