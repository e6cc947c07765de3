"""What the operator's names say of a view: they confirm it, point to it, or rule it out."""

import math

import numpy as np

from fetometry.engines.protocol import Detection
from fetometry.measuring.pairing import coincide, quantity_at
from fetometry.measuring.screens import Screen
from fetometry.model import scan_notices
from fetometry.model.anatomy import MEASURES, PLANE_OF, STRUCTURES, Caliper, Plane
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Shape, Shapes
from fetometry.model.vocabulary import Reason
from fetometry.screens.names import CHEST_LENGTHS, OTHER_LONG_BONES

_WHOLE_SHAPE = (Caliper.LENGTH, Caliper.PERIMETER)
_WORD_REACH_RADII = 1.5
"""A word that was typed this near to a bone, in half-lengths of it, may name it."""
_FAR_SIZE_SHARE = 0.25
"""Operators who draw wide come to a fifth over our length."""


def named_view(screen: Screen) -> Detection | None:
    """The view and place that the named calipers show, if they show just one."""
    named = [each for each in screen.operator.named_on_screen if each.quantity in PLANE_OF]
    planes = {PLANE_OF[each.quantity] for each in named if each.quantity}
    if len(planes) != 1:
        return None
    shapes: Shapes = {}
    for each in named:
        structure, kind = MEASURES[each.quantity or ""].reading
        if kind in _WHOLE_SHAPE:
            shapes[structure] = each.shape
    plane = planes.pop()
    is_whole = shapes.keys() == set(STRUCTURES[plane])
    return Detection(plane, shapes if is_whole else {}, confidence=0)


def is_confirmed(screen: Screen, shapes: Shapes) -> bool:
    """Whether a named caliper lies where we measure the quantity of that name."""
    return any(
        each.quantity == quantity_at(each.shape, shapes, screen.operator.aspect)
        for each in screen.operator.named_on_screen
    )


def disagreement(screen: Screen, shapes: Shapes) -> NoMeasurement | None:
    """The refusal for an outline that is far from the operator's caliper of the same name."""
    if is_confirmed(screen, shapes):
        return None
    for each in screen.operator.named_on_screen:
        if each.quantity not in MEASURES:
            continue
        structure, kind = MEASURES[each.quantity].reading
        if kind not in _WHOLE_SHAPE or structure not in shapes:
            continue
        if not coincide(each.shape, shapes[structure], _FAR_SIZE_SHARE):
            notice = scan_notices.FAR_FROM_CALIPERS(name=each.quantity)
            return NoMeasurement(Reason.UNCERTAIN_VIEW, notice, PLANE_OF[each.quantity])
    return None


def _other_bone(screen: Screen, shapes: Shapes) -> str | None:
    """The name that the screen gives to what we took for a femur, if it is another bone's."""
    if is_confirmed(screen, shapes):
        return None
    bone, work, lettering = shapes["femur"], screen.operator, screen.markings.lettering
    names = [each.quantity for each in work.named_on_screen if coincide(each.shape, bone)]
    printed = [value.quantity for value in (*work.printed, *work.unclear)]
    if "FL" not in printed:
        names += printed
    if lettering:
        near = lettering.names_near(bone.outline(9), _WORD_REACH_RADII * bone.radius)
        names += [name for name, _ in near]
        for pane in screen.panes:
            if pane.box.holds(np.array(bone.centre)):
                names += lettering.bones_typed_in(pane.box)
    return next(
        (OTHER_LONG_BONES[name] for name in names if name and name in OTHER_LONG_BONES), None
    )


def _chest_length(screen: Screen, abdomen: Shape) -> str | None:
    """The name of a chest's or a heart's length, if the screen has one for our abdomen."""
    work = screen.operator
    names = [
        each.quantity
        for each in work.named_on_screen
        if math.dist(each.shape.centre, abdomen.centre) <= abdomen.radius
    ]
    printed = [value.quantity for value in (*work.printed, *work.unclear)]
    if "AC" not in printed:
        names += printed
    return next((name for name in names if name in CHEST_LENGTHS), None)


def check_names(screen: Screen, found: Detection, is_plane_stated: bool) -> None:
    """Refuse a view that the operator calls something else."""
    if "femur" in found.shapes and (name := _other_bone(screen, found.shapes)):
        raise NoMeasurement(Reason.OTHER_VIEW, scan_notices.OTHER_BONE(name=name), Plane.OTHER)
    if is_plane_stated or is_confirmed(screen, found.shapes):
        return
    if "abdomen" in found.shapes and (name := _chest_length(screen, found.shapes["abdomen"])):
        notice = scan_notices.CHEST_ON_SCREEN(name=CHEST_LENGTHS[name])
        raise NoMeasurement(Reason.UNCERTAIN_VIEW, notice)
    for each in screen.operator.named_on_screen:
        is_on_ours = any(coincide(each.shape, shape) for shape in found.shapes.values())
        if is_on_ours and PLANE_OF.get(each.quantity or "") != found.plane:
            notice = scan_notices.NAMED_OTHERWISE(plane=found.plane, name=each.quantity)
            raise NoMeasurement(Reason.UNCERTAIN_VIEW, notice)
