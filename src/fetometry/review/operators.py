"""The operator's calipers and printed values, as they compare with ours and can replace them."""

from dataclasses import dataclass

from fetometry.model.anatomy import MEASURES, PLANE_OF, Caliper, Plane
from fetometry.model.geometry import Segment, Shape
from fetometry.model.markings import OperatorCaliper
from fetometry.model.quantities import QUANTITIES
from fetometry.results import Result
from fetometry.review.drawables import DRAWN_LENGTHS

_BARE_DISTANCE = "distance"


@dataclass(frozen=True, slots=True)
class OperatorsValue:
    """Their calipers for a quantity, their printed value, or both."""

    quantity: str | None
    """None for a bare distance, which the reviewer has to name."""
    shape: Shape | None
    printed_mm: float | None


def _main_length(plane: Plane | None) -> str | None:
    name = plane.measures[0].name if plane and plane.measures else None
    return name if name in QUANTITIES else None


def can_be_ours(quantity: str, shape: Shape) -> bool:
    """A screen never says where a BPD's calipers belong, so a head is taken by its outline."""
    if quantity not in MEASURES:
        return quantity in DRAWN_LENGTHS and isinstance(shape, Segment)
    _, caliper = MEASURES[quantity].reading
    is_right_kind = isinstance(shape, Segment) == (caliper == Caliper.LENGTH)
    return quantity == _main_length(PLANE_OF[quantity]) and is_right_kind


def _only_printed_mm(result: Result, quantity: str | None) -> float | None:
    lengths = [each for each in result.printed if each.quantity == quantity and each.unit == "mm"]
    values = {length.value for length in lengths}
    return values.pop() if len(values) == 1 else None


def _of_caliper(result: Result, caliper: OperatorCaliper) -> OperatorsValue:
    printed_mm = _only_printed_mm(result, caliper.quantity)
    return OperatorsValue(caliper.quantity, caliper.shape, printed_mm)


def value_to_take(result: Result) -> OperatorsValue | None:
    """That of our own view comes first. Of two for one quantity, neither is taken."""
    own = _main_length(result.plane)
    named = [c for c in result.calipers if c.quantity and can_be_ours(c.quantity, c.shape)]
    calipers = [caliper for caliper in named if caliper.quantity == own] or named
    if len(calipers) == 1:
        return _of_caliper(result, calipers[0])
    printed_mm = _only_printed_mm(result, own) if own else None
    if printed_mm:
        return OperatorsValue(own, None, printed_mm)
    is_one_bare_caliper = [caliper.quantity for caliper in result.calipers] == [None]
    return _of_caliper(result, result.calipers[0]) if is_one_bare_caliper else None


def operators_texts(result: Result) -> dict[str, str]:
    """By quantity: what is printed or, failing that, what their calipers measure by our scale."""
    texts: dict[str, list[str]] = {}
    for value in result.printed:
        if value.quantity or value.unit == "mm":
            text = f"{value.value:g} {value.unit}".rstrip()
            texts.setdefault(value.quantity or _BARE_DISTANCE, []).append(text)
    scale = result.mm_per_pixel
    for caliper in result.calipers:
        size = f"{caliper.px * scale.x:.1f} mm" if scale else f"{caliper.px:.1f} px"
        texts.setdefault(caliper.quantity or _BARE_DISTANCE, [size])
    return {quantity: ", ".join(each) for quantity, each in texts.items()}
