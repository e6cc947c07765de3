"""The operator's own work on one pane: its calipers named, its values witnessed, its scale."""

from dataclasses import dataclass, replace

import numpy as np

from fetometry.measuring.pairing import (
    CaliperPair,
    length_px,
    pairs_at,
    pairs_without_scale,
    possible_pairs,
    quantity_at,
)
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.geometry import Ellipse, Segment, Shape, Shapes, affine, rounded_shapes
from fetometry.model.markings import Naming, OperatorCaliper, PrintedValue
from fetometry.scans.scan import Pane
from fetometry.screens.markings import Markings

_LABEL_REACH_PX = 36
_CIRCUMFERENCE_AROUND = {"BPD": "HC", "OFD": "HC", "HC": "HC"}
_CIRCUMFERENCE_AROUND |= {"TAD": "AC", "APAD": "AC", "AC": "AC"}


@dataclass(frozen=True, slots=True)
class OperatorWork:
    calipers: tuple[OperatorCaliper, ...] = ()
    printed: tuple[PrintedValue, ...] = ()
    scale: CaliperPair | None = None
    """The printed length and caliper that fix the scale best, if the screen settles that."""
    aspect: float = 1.0

    @property
    def named_on_screen(self) -> list[OperatorCaliper]:
        return [each for each in self.calipers if each.named_by in (Naming.PRINTED, Naming.LABEL)]


def _labels(markings: Markings, shapes: list[Shape]) -> dict[int, str]:
    """The quantity that is written beside each caliper, by the caliper's place in the list."""
    if markings.lettering is None or not shapes:
        return {}
    handles = [each.ends if isinstance(each, Segment) else each.outline() for each in shapes]
    labels = {}
    for name, place in markings.lettering.names_near(np.concatenate(handles), _LABEL_REACH_PX):
        distances_px = [np.linalg.norm(points - place, axis=1).min() for points in handles]
        near = [
            n for n in np.argsort(distances_px).tolist() if distances_px[n] <= 2 * _LABEL_REACH_PX
        ]
        lines = [n for n in near if isinstance(shapes[n], Segment)]
        ellipses = [n for n in near if isinstance(shapes[n], Ellipse)]
        circumference = _CIRCUMFERENCE_AROUND.get(name)
        if ellipses and circumference:
            labels[ellipses[0]] = circumference
        if lines and name != circumference:
            labels[lines[0]] = name
    return labels


def operator_work(markings: Markings, pane: Pane, ours: Shapes) -> OperatorWork:
    """`ours` are the shapes that we found in the pane, if any, in the stored image's pixels."""
    values = markings.values
    in_pane = [each for each in markings.calipers if pane.box.holds(np.array(each.shape.centre))]
    shapes = [each.shape for each in in_pane]
    if not values and not shapes:
        return OperatorWork()
    to_square = affine(1, pane.aspect)
    square = [shape.transformed(to_square) for shape in shapes]
    ours = {name: shape.transformed(to_square) for name, shape in ours.items()}

    settled = pairs_without_scale(values, square, ours)
    fitting = []
    if pane.scale:
        fitting = pairs_at(possible_pairs(values, square), pane.scale.x, pane.scale_margin)
    pairs = fitting or settled
    witnessed = {pair.value for pair in pairs}
    printed_names = {pair.caliper: values[pair.value].printed.quantity for pair in pairs}
    labels = (
        {}
        if len(pairs) == len(shapes) and all(printed_names.values())
        else _labels(markings, shapes)
    )

    calipers = []
    for index, shape in enumerate(shapes):
        found = OperatorCaliper(rounded_shapes({"": shape})[""], round(length_px(square[index]), 2))
        namings = {
            Naming.PRINTED: printed_names.get(index),
            Naming.LABEL: labels.get(index),
            Naming.ANATOMY: quantity_at(square[index], ours),
        }
        named_by = next((naming for naming, name in namings.items() if name), None)
        calipers.append(replace(found, quantity=named_by and namings[named_by], named_by=named_by))
    printed = tuple(
        value.printed
        for index, value in enumerate(values)
        if index in witnessed or not value.needs_witness
    )

    def stands_alone(pair: CaliperPair) -> bool:
        """Its marks are plain and, if we measure that quantity here, it lies where we do."""
        name = values[pair.value].printed.quantity
        is_in_place = (
            not ours or name not in PLANE_OF or name == quantity_at(square[pair.caliper], ours)
        )
        return in_pane[pair.caliper].is_firm and is_in_place

    trusted = settled if len(settled) > 1 else list(filter(stands_alone, settled))
    # Values that fit the pane's own scale have checked it, and leave nothing to say against it.
    scale = None if fitting else min(trusted, key=lambda pair: pair.margin, default=None)
    return OperatorWork(tuple(calipers), printed, scale, pane.aspect)
