"""The operator's calipers and printed values, as they compare with ours and can replace them."""

from dataclasses import dataclass

from fetometry.model.anatomy import MEASURES, PLANE_OF, Caliper, Plane
from fetometry.model.geometry import Segment, Shape
from fetometry.model.quantities import QUANTITIES
from fetometry.results import Result
from fetometry.review.drawables import DRAWN_LENGTHS


@dataclass(frozen=True, slots=True)
class OperatorsValue:
    """Their calipers for a quantity or, where none were found, their printed value."""

    quantity: str
    shape: Shape | None = None
    printed: float | None = None


def _main_length(plane: Plane | None) -> str | None:
    name = plane.measures[0].name if plane and plane.measures else None
    return name if name in QUANTITIES else None


def _can_be_ours(quantity: str, shape: Shape) -> bool:
    """A screen never says where a BPD's calipers belong, so a head is taken by its outline."""
    if quantity not in MEASURES:
        return quantity in DRAWN_LENGTHS and isinstance(shape, Segment)
    _, caliper = MEASURES[quantity].reading
    is_right_kind = isinstance(shape, Segment) == (caliper == Caliper.LENGTH)
    return quantity == _main_length(PLANE_OF[quantity]) and is_right_kind


def value_to_take(result: Result) -> OperatorsValue | None:
    """That of our own view comes first. Of two for one quantity, neither is taken."""
    own = _main_length(result.plane)
    usable = [c for c in result.calipers if c.quantity and _can_be_ours(c.quantity, c.shape)]
    calipers = [caliper for caliper in usable if caliper.quantity == own] or usable
    if len(calipers) == 1 and calipers[0].quantity:
        return OperatorsValue(calipers[0].quantity, shape=calipers[0].shape)
    printed = {value.value for value in result.printed if value.quantity == own}
    if own and len(printed) == 1:
        return OperatorsValue(own, printed=printed.pop())
    return None


def operators_texts(result: Result) -> dict[str, str]:
    """By quantity: what is printed or, failing that, what their calipers measure by our scale."""
    texts: dict[str, list[str]] = {}
    for value in result.printed:
        if value.quantity:
            texts.setdefault(value.quantity, []).append(f"{value.value:g} {value.unit}".rstrip())
    scale = result.mm_per_pixel
    for caliper in result.calipers:
        if caliper.quantity and caliper.quantity not in texts:
            size = f"{caliper.px * scale.x:.1f} mm" if scale else f"{caliper.px:.1f} px"
            texts[caliper.quantity] = [size]
    return {quantity: ", ".join(each) for quantity, each in texts.items()}
