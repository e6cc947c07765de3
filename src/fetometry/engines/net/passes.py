"""Looking at a frame: once whole, then zoomed on what was found, straight and mirrored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from fetometry.engines.net.decoding import FAINT_LOGIT, Fit, decode
from fetometry.engines.net.layout import MIRROR, VIEW_SIZE, whole_view, zoomed_view
from fetometry.engines.net.portraits import PORTRAIT_SIZE, portrait_view
from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import (
    Box,
    Ellipse,
    Floats,
    Frame,
    Shape,
    Shapes,
    affine,
    aligned_ends,
    chained,
    inverse,
    mean_shape,
)
from fetometry.screens.layout import scan_box

Forward = Callable[[Frame], tuple[dict[str, Floats], Floats, Floats]]
"""One view to its map logits by name, class logits and sub-plane logits."""

_MAX_ZOOMS = 4
_AS_GOOD_AS_ZOOMED, _AGREED = 0.75, 0.01
_SETTLED = 0.06
"""A zoom that moves the shape by more than this share of its radius was badly framed."""


@dataclass(frozen=True, slots=True)
class Look:
    to_view: Floats
    maps: dict[str, Floats]
    class_logits: Floats
    subplane_logits: Floats

    def fit(self, structure: str, faintest_logit: float = 0) -> Fit | None:
        """A structure in the frame's pixels."""
        fit = decode(self.maps, structure, faintest_logit)
        return fit and replace(fit, shape=fit.shape.transformed(inverse(self.to_view)))


@dataclass(frozen=True, slots=True)
class Outline:
    """One structure as the last two looks saw it, or as one did."""

    first: Fit
    second: Fit

    @property
    def shape(self) -> Shape:
        return mean_shape([self.first.shape, self.second.shape])

    @property
    def disagreement(self) -> float:
        """A single look is taken to be as far off as it may be."""
        return _AGREED if self.first is self.second else gap(self.first.shape, self.second.shape)

    @property
    def sharpness(self) -> float:
        return (self.first.sharpness + self.second.sharpness) / 2

    @property
    def misfit(self) -> float:
        return (self.first.misfit + self.second.misfit) / 2


def gap(one: Shape, other: Shape) -> float:
    """Mean distance between two outlines, or two pairs of ends, as a share of the radius."""
    if isinstance(one, Ellipse):
        distance = np.abs(one.signed_distance(*other.outline(16).T))
    else:
        distance = np.hypot(*np.subtract(*aligned_ends([one, other])).T)
    return float(distance.mean()) / one.radius


def _is_alike(one: Shape, other: Shape) -> bool:
    shift = affine(1, 1, *np.subtract(other.centre, one.centre))
    return gap(one.transformed(shift), other) < _AGREED


Zoomed = tuple[dict[str, Outline], list[Look]]
"""Outlines by structure, and the looks that gave them."""


def _outlined(
    outlines: dict[str, Outline], more: Iterable[str], looks: list[Look]
) -> Zoomed | None:
    for structure in more:
        first, second = (look.fit(structure) for look in looks)
        if first is None or second is None:
            return None
        outlines[structure] = Outline(first, second)
    return outlines, looks


class Viewer:
    def __init__(self, frame: Frame, forward: Forward, crops_screen: bool = True) -> None:
        self._pyramid = Pyramid(frame)
        self._forward = forward
        self._frame, self._crops_screen = frame, crops_screen
        self._whole: Look | None = None

    @property
    def whole(self) -> Look:
        if self._whole is None:
            box = scan_box(self._frame) if self._crops_screen else Box.of(self._frame)
            self._whole = self.look(whole_view(box))
        return self._whole

    def look(self, to_view: Floats) -> Look:
        return Look(to_view, *self._forward(self._pyramid.view(to_view, VIEW_SIZE)))

    def portrait(self, structure: str, shape: Shape) -> Frame:
        return self._pyramid.view(portrait_view(structure, shape), PORTRAIT_SIZE)

    def zoom(self, plane: Plane) -> Zoomed | None:
        """Outline a plane's structures, or give None if a look loses them."""
        main, *inner = STRUCTURES[plane]
        return self._zoom(main, *inner) or (self._zoom(*inner) if inner else None)

    def _zoom(self, main: str, *inner: str) -> Zoomed | None:
        """Each zoom is framed on what the look before it found, until two agree."""
        looks: list[Look] = []
        fits: list[Fit] = []
        for count in range(_MAX_ZOOMS + 1):
            if count == 0:
                look = self.whole
            else:
                to_view = zoomed_view(fits[-1].shape, main)
                look = self.look(chained(to_view, MIRROR) if count % 2 else to_view)
            if (fit := look.fit(main, 0 if count else FAINT_LOGIT)) is None:
                return None
            looks.append(look)
            fits.append(fit)
            if self._has_settled([fit.shape for fit in fits], main):
                break
        return _outlined({main: Outline(*fits[-2:])}, inner, looks[-2:])

    def follow(self, before: Shapes) -> Zoomed | None:
        """Zoom where some shapes were, and outline them if they have hardly moved.

        If they have kept their size and form too, the frame before stands in for the second look.
        """
        main = next(iter(before))
        to_view = zoomed_view(before[main], main)
        look = self.look(to_view)
        fits = {name: fit for name in before if (fit := look.fit(name))}
        if len(fits) < len(before) or gap(before[main], fits[main].shape) > _SETTLED:
            return None
        if all(_is_alike(before[name], fit.shape) for name, fit in fits.items()):
            return {name: Outline(fit, fit) for name, fit in fits.items()}, [look]
        return _outlined({}, before, [self.look(chained(to_view, MIRROR)), look])

    def _has_settled(self, shapes: list[Shape], main: str) -> bool:
        if len(shapes) == 2:
            # Anatomy that fills the frame was already seen at nearly full size.
            closeness = self.whole.to_view[0, 0] / zoomed_view(shapes[1], main)[0, 0]
            return bool(_AS_GOOD_AS_ZOOMED < closeness < 1.15 and gap(*shapes) < _AGREED)
        return (
            len(shapes) > 2 and gap(*shapes[-3:-1]) < 2 * _SETTLED and gap(*shapes[-2:]) < _SETTLED
        )
