"""All that can be drawn: the planes' structures, and the table's lengths that no plane gives."""

from dataclasses import dataclass

from fetometry.model.anatomy import MEASURES, Caliper, Plane
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity
from fetometry.model.units import MILLIMETRES

_AXES = (Caliper.LONG_AXIS, Caliper.SHORT_AXIS)
_SUMS_OF_LINES = ("AFI",)
_TITLES = {"thorax": "chest", "BPD": "BPD, outer to outer"}


def _is_one_line(quantity: Quantity) -> bool:
    if quantity.name in MEASURES:
        _, caliper = MEASURES[quantity.name].reading
        return caliper in _AXES
    return quantity.unit == MILLIMETRES and quantity.name not in _SUMS_OF_LINES


DRAWN_LENGTHS = tuple(name for name, quantity in QUANTITIES.items() if _is_one_line(quantity))


def title_of(name: str) -> str:
    """Of a structure or a length, as it stands in a sentence."""
    if name in _TITLES:
        return _TITLES[name]
    return QUANTITIES[name].title.lower() if name in DRAWN_LENGTHS else name


@dataclass(frozen=True, slots=True)
class Drawable:
    name: str
    title: str
    label: str
    """Short enough to stand beside it on the scan."""
    is_line: bool
    plane: Plane | None
    """None for a length, which may be drawn on any scan."""


def drawables() -> list[Drawable]:
    """Of a plane, the structure that it is judged by comes first."""
    structures = [
        Drawable(each.name, title_of(each.name), title_of(each.name), each.is_line, plane)
        for plane in Plane
        for each in reversed(plane.structures)
    ]
    lengths = [
        Drawable(name, title_of(name), QUANTITIES[name].label, is_line=True, plane=None)
        for name in DRAWN_LENGTHS
    ]
    return structures + lengths
