"""The one table of what an exam can hold, whoever measured it.

Columns, typed options, a sheet's headings, SR items and charts all follow it. How an image
shows a quantity, if it does, is in `anatomy.py` under the same name.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Concept(NamedTuple):
    """A coded concept of a DICOM report."""

    code: str
    meaning: str
    scheme: str = "LN"


@dataclass(frozen=True, slots=True)
class Unit:
    symbol: str
    """As it is written after a number and in a column's name. An index has none."""
    ucum: str
    factors: dict[str, float]
    """How many of this unit make one of each unit that may be written in its place."""
    decimals: int = 1

    def text(self, value: float) -> str:
        return f"{value:.{self.decimals}f} {self.symbol}".rstrip()


MILLIMETRES = Unit("mm", "mm", {"mm": 1, "cm": 10, "m": 1000})
INDEX = Unit("", "{ratio}", {"": 1, "1": 1, "{ratio}": 1}, decimals=2)


class Section(Enum):
    """Where a quantity stands in a DICOM report (TID 5000)."""

    BIOMETRY = auto()
    EARLY_GESTATION = auto()
    FINDINGS = auto()
    """In a container that is named for its `site`."""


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

    @property
    def column(self) -> str:
        """Such as `HC_mm`."""
        return f"{self.name}_{self.unit.symbol}" if self.unit.symbol else self.name

    @property
    def keyword(self) -> str:
        """In Python, such as `hc_mm`."""
        return self.column.lower()

    @property
    def option(self) -> str:
        """On the command line, such as `--hc`."""
        return "--" + self.name.lower().replace("_", "-")


_TABLE = (
    Quantity(
        "HC",
        "Head circumference",
        MILLIMETRES,
        (30, 420),
        Concept("11984-2", "Head Circumference"),
    ),
    Quantity(
        "BPD",
        "Biparietal diameter",
        MILLIMETRES,
        (8, 120),
        Concept("11820-8", "Biparietal Diameter"),
    ),
    Quantity(
        "OFD",
        "Occipitofrontal diameter",
        MILLIMETRES,
        (10, 150),
        Concept("11851-3", "Occipital-Frontal Diameter"),
    ),
    Quantity(
        "AC",
        "Abdominal circumference",
        MILLIMETRES,
        (30, 460),
        Concept("11979-2", "Abdominal Circumference"),
    ),
    Quantity(
        "FL",
        "Femur length",
        MILLIMETRES,
        (3, 95),
        Concept("11963-6", "Femur Length"),
        spellings=("femur",),
    ),
    Quantity(
        "CRL",
        "Crown-rump length",
        MILLIMETRES,
        (1, 120),
        Concept("11957-8", "Crown Rump Length"),
        Section.EARLY_GESTATION,
    ),
)
QUANTITIES = {quantity.name: quantity for quantity in _TABLE}
