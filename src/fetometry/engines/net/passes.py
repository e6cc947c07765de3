"""Looking at a frame: once whole, then zoomed on what was found, straight and mirrored."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fetometry.engines.net.crops import CROP_SIZE, crop_view
from fetometry.engines.net.decoding import FAINT_LOGIT, Fit, decode
from fetometry.engines.net.layout import MIRROR, VIEW_SIZE, whole_view, zoomed_view
from fetometry.engines.net.outlines import AGREED_GAP, Outline, gap, is_alike
from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import LINES, STRUCTURES, Plane
from fetometry.model.geometry import Box, Floats, Frame, Shape, Shapes, chained, enlarged, inverse
from fetometry.screens.layout import box_of_all_echoes, scan_box

Forward = Callable[[Frame], tuple[dict[str, Floats], Floats, Floats]]
"""One view to its map logits by name, class logits and sub-plane logits."""

_MAX_ZOOMS = 4
_AS_GOOD_AS_ZOOMED = (0.75, 1.15)
"""A first look at this share of a zoom's size can stand in for one."""
_SETTLED_GAP = 0.06
"""A zoom that moves the shape by more than this share of its radius was badly framed."""
_SMALL_BOX_SHARE, _MUCH_WIDER = 0.15, 3
"""A scan's box under this share of the frame may be just one bright patch of a dark scan."""
_CLOSER_SIDE, _CLOSER_TOP = 0.62, 0.03
"""A closer look shows this share of the scan's width and height, from this far below its top."""
_STEP_BACK = 2.0
"""A bone is checked from this many times as far away, where one of twice its length would fit."""
_MUCH_LONGER, _IN_LINE_RADII, _LEAST_END_SHARPNESS = 1.25, 0.15, 0.3


@dataclass(frozen=True, slots=True)
class Look:
    to_view: Floats
    maps: dict[str, Floats]
    class_logits: Floats
    subplane_logits: Floats

    def fit(self, structure: str, faintest_logit: float = 0) -> Fit | None:
        """A structure in the frame's pixels."""
        fit = decode(self.maps, structure, faintest_logit)
        if fit is None:
            return None
        return replace(fit, shape=fit.shape.transformed(inverse(self.to_view)))


@dataclass(frozen=True, slots=True)
class Sighting:
    """A view's structures, the largest first, and the last looks, which outlined them."""

    outlines: dict[str, Outline]
    looks: list[Look]


def _sighting(outlines: dict[str, Outline], more: list[str], looks: list[Look]) -> Sighting | None:
    """Add further structures, if both looks show them."""
    for structure in more:
        first, second = (look.fit(structure) for look in looks)
        if first is None or second is None:
            return None
        outlines[structure] = Outline.of_two(first, second)
    return Sighting(outlines, looks)


def _first_look_will_do(first: Look, fits: list[Fit], structure: str) -> bool:
    """Anatomy that fills the frame was already seen at nearly full size."""
    before, zoomed = (fit.shape for fit in fits)
    closeness = abs(first.to_view[0, 0]) / zoomed_view(zoomed, structure)[0, 0]
    least, most = _AS_GOOD_AS_ZOOMED
    return bool(least < closeness < most) and gap(before, zoomed) < AGREED_GAP


def _has_settled(fits: list[Fit]) -> bool:
    """The last two looks agree, and the one before framed them well."""
    framing, first, second = (fit.shape for fit in fits[-3:])
    return gap(framing, first) < 2 * _SETTLED_GAP and gap(first, second) < _SETTLED_GAP


def _is_piece_of(piece: Shape, bone: Fit) -> bool:
    off_line_px = float(bone.shape.signed_distance(*np.array(piece.centre)))
    is_in_line = off_line_px < _IN_LINE_RADII * piece.radius
    is_much_longer = bone.shape.radius > _MUCH_LONGER * piece.radius
    return is_in_line and is_much_longer and bone.sharpness > _LEAST_END_SHARPNESS


class Viewer:
    def __init__(self, frame: Frame, forward: Forward, crops_screen: bool = True) -> None:
        self._frame = frame
        self._pyramid = Pyramid(frame)
        self._forward = forward
        self._crops_screen = crops_screen
        self._known_box: Box | None = None
        self._whole: Look | None = None

    @property
    def _box(self) -> Box:
        if self._known_box is None:
            self._known_box = scan_box(self._frame) if self._crops_screen else Box.of(self._frame)
        return self._known_box

    @property
    def whole(self) -> Look:
        if self._whole is None:
            self._whole = self.look(whole_view(self._box))
        return self._whole

    def mirrored(self) -> Look:
        return self.look(chained(whole_view(self._box), MIRROR))

    def wider(self) -> Look | None:
        """All of a dark scan, if the whole view showed only a small part of it."""
        if self._box.area > _SMALL_BOX_SHARE * self._frame.size:
            return None
        box = box_of_all_echoes(self._frame, self._box)
        return self.look(whole_view(box)) if box.area > _MUCH_WIDER * self._box.area else None

    def closer(self) -> Look:
        """The upper middle of the scan, where an operator puts a small fetus."""
        box = self._box
        margin = round(box.width * (1 - _CLOSER_SIDE) / 2)
        top = box.top + round(_CLOSER_TOP * box.height)
        middle = Box(
            box.left + margin, top, box.right - margin, top + round(_CLOSER_SIDE * box.height)
        )
        return self.look(chained(whole_view(middle), MIRROR))

    def look(self, to_view: Floats) -> Look:
        return Look(to_view, *self._forward(self._pyramid.view(to_view, VIEW_SIZE)))

    def crop(self, structure: str, shape: Shape) -> Frame:
        return self._pyramid.view(crop_view(structure, shape), CROP_SIZE)

    def zoom(self, plane: Plane, first: Look | None = None) -> Sighting | None:
        """Outline a plane's structures from where a first look has them, or else the whole view.

        Gives None if a look loses them.
        """
        first = first or self.whole
        main, *inner = STRUCTURES[plane]
        sighting = self._zoom(first, main, inner)
        if sighting is None and inner:  # A close-up of the heart shows no whole chest.
            return self._zoom(first, inner[0], inner[1:])
        return sighting

    def _zoom(self, first: Look, main: str, inner: list[str]) -> Sighting | None:
        """Each zoom is framed on what the look before it found, until two agree."""
        fit = first.fit(main, FAINT_LOGIT)
        if fit is None:
            return None
        looks, fits = [first], [fit]
        for count in range(_MAX_ZOOMS):
            to_view = zoomed_view(fit.shape, main)
            is_mirrored = count % 2 == 0
            look = self.look(chained(to_view, MIRROR) if is_mirrored else to_view)
            fit = look.fit(main)
            if fit is None:
                return None
            looks.append(look)
            fits.append(fit)
            if _has_settled(fits) if count else _first_look_will_do(first, fits, main):
                break
        if main in LINES and (further_looks := self._looks_at_rest_of_bone(main, fit.shape)):
            return _sighting({}, [main], further_looks)
        return _sighting({main: Outline.of_two(*fits[-2:])}, inner, looks[-2:])

    def _looks_at_rest_of_bone(self, structure: str, outlined: Shape) -> list[Look]:
        """Two looks from further away, if what was outlined is only a piece of a bone.

        From close up, a shadow or a fracture across the shaft passes for the bone's end.
        """
        to_view = zoomed_view(enlarged(outlined, _STEP_BACK))
        look = self.look(to_view)
        bone = look.fit(structure)
        if bone is None or not _is_piece_of(outlined, bone):
            return []
        return [look, self.look(chained(to_view, MIRROR))]

    def follow(self, before: Shapes) -> Sighting | None:
        """Zoom where some shapes were, and outline them if they have hardly moved.

        If they have kept their size and form too, the frame before stands in for the second look.
        """
        main = next(iter(before))
        to_view = zoomed_view(before[main], main)
        look = self.look(to_view)
        fits = {name: fit for name in before if (fit := look.fit(name))}
        if len(fits) < len(before) or gap(before[main], fits[main].shape) > _SETTLED_GAP:
            return None
        if all(is_alike(before[name], fit.shape) for name, fit in fits.items()):
            return Sighting({name: Outline.of_one(fit) for name, fit in fits.items()}, [look])
        return _sighting({}, list(before), [self.look(chained(to_view, MIRROR)), look])
