"""Which printed length belongs to which caliper, and the scale that follows from that."""

from dataclasses import dataclass

import numpy as np

from fetometry.model.anatomy import MEASURES, Caliper
from fetometry.model.biometry import caliper
from fetometry.model.geometry import Ellipse, Segment, Shape, Shapes
from fetometry.screens.names import CIRCUMFERENCES, OTHER_LONG_BONES
from fetometry.screens.printed import ScreenValue

_READING_ERROR_PX = 1.5
"""How far off we may find a caliper's length or diameter."""
_SCALE_ERROR_SHARE = 0.01
"""Allowed besides, since scanners work out a perimeter by more than one formula."""
_RIVAL_SCALE_SHARE = 0.05
"""Two scales that are further apart than this cannot both be right."""
_SAME_PLACE_SHARE, _SAME_SIZE_SHARE = 0.2, 0.15
"""An operator's caliper is ours if its centre and its size are this near, as shares of its size."""
_SAME_ANGLE_DEG = 20


@dataclass(frozen=True, slots=True)
class CaliperPair:
    """A printed length and a caliper, by their places in their lists."""

    value: int
    caliper: int
    mm_per_pixel: float
    margin: float
    """By what share that scale may be off, from rounding and from reading the caliper."""
    may_be_a_setting: bool = False
    """As `D 9.0 cm` may be the depth. It gets a caliper only if no other value fits that."""

    def misfit(self, mm_per_pixel: float) -> float:
        return abs(mm_per_pixel / self.mm_per_pixel - 1)


def length_px(shape: Shape) -> float:
    return shape.length if isinstance(shape, Segment) else shape.perimeter


def coincide(theirs: Shape, ours: Shape, size_share: float = _SAME_SIZE_SHARE) -> bool:
    """Whether two shapes measure the same thing, though perhaps not by the same habit."""
    if type(theirs) is not type(ours):
        return False
    offset_px = float(np.hypot(*np.subtract(theirs.centre, ours.centre)))
    turn_deg = abs((theirs.angle_deg - ours.angle_deg + 90) % 180 - 90)
    return (
        offset_px <= _SAME_PLACE_SHARE * 2 * ours.radius
        and abs(length_px(theirs) / length_px(ours) - 1) <= size_share
        and (isinstance(ours, Ellipse) or turn_deg <= _SAME_ANGLE_DEG)
    )


def quantity_at(theirs: Shape, ours: Shapes, aspect: float = 1.0) -> str | None:
    """What we measure where the operator's caliper lies."""
    for name, measure in MEASURES.items():
        structure, kind = measure.reading
        is_length_here = kind != Caliper.RADIUS and not measure.over and structure in ours
        if is_length_here and coincide(theirs, caliper(ours[structure], kind, aspect)):
            return name
    return None


def possible_pairs(values: list[ScreenValue], calipers: list[Shape]) -> list[CaliperPair]:
    """Each length with each caliper of its kind. The calipers' pixels must be square."""
    pairs = []
    for value_index, value in enumerate(values):
        printed = value.printed
        if printed.unit != "mm" or not printed.value or printed.quantity == "AFI":
            continue
        for caliper_index, shape in enumerate(calipers):
            is_circumference = printed.quantity in CIRCUMFERENCES
            if printed.quantity and is_circumference != isinstance(shape, Ellipse):
                continue
            margin = value.step / 2 / printed.value + _READING_ERROR_PX / (2 * shape.radius)
            mm_per_pixel = printed.value / length_px(shape)
            may_be_a_setting = value.needs_witness and printed.quantity is None
            pairs.append(
                CaliperPair(value_index, caliper_index, mm_per_pixel, margin, may_be_a_setting)
            )
    return pairs


def pairs_at(
    pairs: list[CaliperPair], mm_per_pixel: float, scale_margin: float = 0
) -> list[CaliperPair]:
    """The pairs that fit a scale, the best first, with no value or caliper in two."""
    chosen: list[CaliperPair] = []
    for pair in sorted(pairs, key=lambda pair: (pair.may_be_a_setting, pair.misfit(mm_per_pixel))):
        is_taken = any(pair.value == each.value or pair.caliper == each.caliper for each in chosen)
        fits = pair.misfit(mm_per_pixel) <= pair.margin + scale_margin + _SCALE_ERROR_SHARE
        if fits and not is_taken:
            chosen.append(pair)
    return chosen


def _agreeing(pairs: list[CaliperPair]) -> list[CaliperPair]:
    """The most pairs that share one scale, if they are several and no other scale does as well."""
    groups = [pairs_at(pairs, pair.mm_per_pixel, pair.margin) for pair in pairs]
    best = max(groups, key=len, default=[])
    rivals = [group for group in groups if len(group) == len(best)]
    has_rival = any(group[0].misfit(best[0].mm_per_pixel) > _RIVAL_SCALE_SHARE for group in rivals)
    return best if len(best) > 1 and not has_rival else []


def _on_our_anatomy(
    pairs: list[CaliperPair], values: list[ScreenValue], calipers: list[Shape], ours: Shapes
) -> list[CaliperPair]:
    """A box may list the whole exam. The value of the view that we see is the caliper's."""
    printed = [value.printed.quantity for value in values]
    if None in printed:  # The caliper may be that distance's, and the named value an old one.
        return []
    may_be_another_bone = any(name in OTHER_LONG_BONES for name in printed)
    return [
        pair
        for pair in pairs
        if (name := printed[pair.value])
        and printed.count(name) == 1
        and name == quantity_at(calipers[pair.caliper], ours)
        and not (name == "FL" and may_be_another_bone)
    ]


def pairs_without_scale(
    values: list[ScreenValue], calipers: list[Shape], ours: Shapes
) -> list[CaliperPair]:
    """The pairs that the screen settles by itself. `ours` are the shapes that we found on it."""
    pairs = possible_pairs(values, calipers)
    if agreeing := _agreeing(pairs):
        return agreeing
    pairs = [pair for pair in pairs if not values[pair.value].needs_witness]
    if on_anatomy := _on_our_anatomy(pairs, values, calipers, ours):
        return [min(on_anatomy, key=lambda pair: pair.margin)]
    pairs = [pair for pair in pairs if values[pair.value].has_known_name]
    length_count = sum(value.printed.unit == "mm" for value in values)
    return pairs if length_count == len(pairs) == 1 else []
