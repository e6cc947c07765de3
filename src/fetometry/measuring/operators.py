"""The operator's own work on one pane: its calipers named, its values witnessed, its scale."""

from dataclasses import dataclass

import numpy as np

from fetometry.measuring.pairing import (
    CaliperPair,
    length_px,
    pairs_at,
    pairs_without_scale,
    possible_pairs,
    quantity_at,
)
from fetometry.measuring.witnesses import witnessed
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.geometry import (
    Ellipse,
    Segment,
    Shape,
    Shapes,
    affine,
    rounded_shapes,
    transformed,
)
from fetometry.model.markings import Naming, OperatorCaliper, PrintedValue
from fetometry.model.notices import Notice
from fetometry.model.scan_notices import PRINTED_UNCLEAR
from fetometry.scans.scan import Pane
from fetometry.screens.calipers import FoundCaliper
from fetometry.screens.markings import Markings

_LABEL_EDGE_PX, _LABEL_CENTRE_PX = 36, 72
"""How near to a caliper its name's edge and centre lie."""
_LEAST_DIAMETER_RADII = 1.2
_CIRCUMFERENCE_AROUND = {"BPD": "HC", "OFD": "HC", "HC": "HC"}
_CIRCUMFERENCE_AROUND |= {"TAD": "AC", "APAD": "AC", "AC": "AC"}
_CIRCUMFERENCE_AROUND |= {"TC": "TC", "CC": "CC"}


@dataclass(frozen=True, slots=True)
class OperatorWork:
    calipers: tuple[OperatorCaliper, ...] = ()
    printed: tuple[PrintedValue, ...] = ()
    scale: CaliperPair | None = None
    """The printed length and caliper that fix the scale best, if the screen settles that."""
    aspect: float = 1.0
    unclear: tuple[PrintedValue, ...] = ()
    """Values that were read, and are not used because nothing settles whose they are."""

    @property
    def notices(self) -> list[Notice]:
        values = tuple(value.in_words for value in self.unclear)
        return [PRINTED_UNCLEAR(values=values)] if values else []

    @property
    def named_on_screen(self) -> list[OperatorCaliper]:
        return [each for each in self.calipers if each.named_by in (Naming.PRINTED, Naming.LABEL)]


def _labels(markings: Markings, shapes: list[Shape]) -> dict[int, str]:
    """The quantity that is written beside each caliper, by the caliper's place in the list."""
    if markings.lettering is None:
        return {}
    handles = [each.ends if isinstance(each, Segment) else each.outline() for each in shapes]
    labels = {}
    for name, place in markings.lettering.names_near(np.concatenate(handles), _LABEL_EDGE_PX):
        distances_px = [np.linalg.norm(points - place, axis=1).min() for points in handles]
        nearest_first = np.argsort(distances_px).tolist()
        near = [index for index in nearest_first if distances_px[index] <= _LABEL_CENTRE_PX]
        lines = [index for index in near if isinstance(shapes[index], Segment)]
        ellipses = [index for index in near if isinstance(shapes[index], Ellipse)]
        circumference = _CIRCUMFERENCE_AROUND.get(name)
        if ellipses and circumference:
            labels[ellipses[0]] = circumference
            # The name is a diameter's, which a shorter line inside the ellipse cannot be.
            least_px = _LEAST_DIAMETER_RADII * shapes[ellipses[0]].radius
            lines = [index for index in lines if length_px(shapes[index]) >= least_px]
        if lines and name != circumference:
            labels[lines[0]] = name
    return labels


def _named(shape: Shape, px: float, names: dict[Naming, str | None]) -> OperatorCaliper:
    """With the first name that is known."""
    (stored,) = rounded_shapes({"caliper": shape}).values()
    for naming, name in names.items():
        if name:
            return OperatorCaliper(stored, round(px, 2), name, naming)
    return OperatorCaliper(stored, round(px, 2))


def _stands_alone(found: FoundCaliper, name: str | None, ours: Shapes, aspect: float) -> bool:
    """Its marks are plain and, if we see anatomy and measure that quantity, it lies where we do."""
    if ours and name in PLANE_OF and name != quantity_at(found.shape, ours, aspect):
        return False
    return found.is_firm


def _counted(
    markings: Markings, pairs: list[CaliperPair], pane: Pane, ours: Shapes
) -> tuple[PrintedValue, ...]:
    """Where several fetuses' values are printed, only a caliper tells which is this scan's."""
    values, with_calipers = markings.values, {pair.value for pair in pairs}
    is_of_one_fetus = len(markings.fetus_letters) <= 1
    have_witnesses = witnessed(values, ours, pane.scale)
    return tuple(
        value.printed
        for index, value in enumerate(values)
        if index in with_calipers
        or (have_witnesses[index] and is_of_one_fetus and not value.is_unclear)
    )


def _unclear(markings: Markings, counted: tuple[PrintedValue, ...]) -> tuple[PrintedValue, ...]:
    sure = (value.printed for value in markings.values if not value.needs_witness)
    return tuple(dict.fromkeys(value for value in sure if value not in counted))


def operator_work(markings: Markings, pane: Pane, ours: Shapes) -> OperatorWork:
    """`ours` are the shapes that we found in the pane, if any, in the stored image's pixels."""
    values = markings.values
    found = [each for each in markings.calipers if pane.box.holds(np.array(each.shape.centre))]
    if not found:
        printed = _counted(markings, [], pane, ours)
        return OperatorWork(printed=printed, unclear=_unclear(markings, printed))
    shapes, to_square = [each.shape for each in found], affine(1, pane.aspect)
    square = [shape.transformed(to_square) for shape in shapes]

    pairs = pairs_without_scale(values, square, transformed(ours, to_square))
    # Two lines that both end at speckle can agree by chance.
    do_agree = len(pairs) > 1 and any(found[pair.caliper].is_firm for pair in pairs)
    scale_givers = [
        pair
        for pair in pairs
        if do_agree
        or _stands_alone(
            found[pair.caliper], values[pair.value].printed.quantity, ours, pane.aspect
        )
    ]
    if pane.scale:
        fitting = pairs_at(possible_pairs(values, square), pane.scale.x, pane.scale_margin)
        # These bear the pane's own scale out, and leave nothing to say against it.
        if len(fitting) >= len(pairs):
            pairs, scale_givers = fitting, []

    printed_names = {pair.caliper: values[pair.value].printed.quantity for pair in pairs}
    are_all_named = all(printed_names.get(index) for index in range(len(shapes)))
    labels = {} if are_all_named else _labels(markings, shapes)
    calipers = []
    for index, shape in enumerate(shapes):
        names = {
            Naming.PRINTED: printed_names.get(index),
            Naming.LABEL: labels.get(index),
            Naming.ANATOMY: quantity_at(shape, ours, pane.aspect),
        }
        calipers.append(_named(shape, length_px(square[index]), names))

    scale = min(scale_givers, key=lambda pair: pair.margin, default=None)
    printed = _counted(markings, pairs, pane, ours)
    return OperatorWork(tuple(calipers), printed, scale, pane.aspect, _unclear(markings, printed))
