"""The outliner's training batches: augmented views with their target maps."""

import math

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, point, retuned, shadowed, weakened
from fetometry.engines.net import layout
from fetometry.engines.net.layout import CLASSES, SUBPLANES, VIEW_SIZE
from fetometry.engines.net.training import clutter, distractors
from fetometry.engines.net.training.items import Item, Lottery, phantom_items
from fetometry.engines.net.training.targets import target_maps
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import (
    Box,
    Floats,
    Frame,
    Shapes,
    affine,
    chained,
    moved,
    moved_landmarks,
    resizing,
    transformed,
)

_PLANE_SHARES = {
    Plane.HEAD: 0.37,
    Plane.ABDOMEN: 0.17,
    Plane.FEMUR: 0.17,
    Plane.THORAX: 0.18,
    Plane.OTHER: 0.11,
}
_NOT_ULTRASOUND_SHARE, _NO_VIEW_SHARE, _PHANTOM_SHARE = 0.015, 0.05, 0.025
_ZOOMED_SHARE, _DISTANT_SHARE = 0.58, 0.35
_DOUBLE_SIZE = (VIEW_SIZE[0] * 2, VIEW_SIZE[1] * 2)


def _random_view(rng: Rng, item: Item, is_gentle: bool) -> tuple[Floats, str]:
    """A map from the frame to a view, and which look it imitates: zoomed, whole or distant."""
    example = item.example
    main = example.shapes.get(STRUCTURES.get(example.plane, ("",))[0])
    base = layout.whole_view(item.box if rng.random() < 0.75 else Box.of(example.frame))
    if main is not None and rng.random() < _ZOOMED_SHARE:
        look, base = "zoomed", layout.zoomed_view(main)
        zoom, shift = math.exp(rng.normal(-0.01, 0.06)), rng.normal(0, 4, 2)
    else:
        look = "distant" if rng.random() < _DISTANT_SHARE else "whole"
        widest = 0.8 if example.plane == Plane.OTHER else 0.22
        zoom = math.exp(
            rng.uniform(-1.15, -0.15) if look == "distant" else rng.uniform(-0.12, widest)
        )
        if main is not None and look == "distant":
            zoom = min(1, max(zoom, 17 / (main.radius * base[0, 0])))
        shift = rng.uniform(-1, 1, 2) * VIEW_SIZE * (0.06 + 0.38 * abs(1 - min(zoom, 1.3)))
    is_round = example.plane in (Plane.ABDOMEN, Plane.THORAX, Plane.OTHER)
    spins = rng.random() < (0.25 if is_round else 0.07) * (0.4 if is_gentle else 1)
    turn = rng.uniform(-math.pi, math.pi) if spins else rng.normal(0, 0.2)
    stretch = math.exp(rng.normal(0, 0.05 if look == "zoomed" else 0.08))
    cos, sin, mirror = math.cos(turn), math.sin(turn), rng.choice([-1, 1])
    linear = np.array([[cos, -sin], [sin, cos]]) @ np.diag([mirror * stretch, 1 / stretch]) * zoom
    offset = layout.VIEW_CENTRE + shift - linear @ layout.VIEW_CENTRE
    return chained(base, np.column_stack([linear, offset])), look


def _cluttered(rng: Rng, doubled: Frame, shapes: Shapes, is_zoomed: bool) -> Frame:
    """Add a screen's clutter at twice the view's size, then shrink to the view."""
    if not is_zoomed and rng.random() < 0.12:
        clutter.keep_fan(rng, doubled)
    view = rescaled(doubled, 0.5, 0.5)[0]
    if rng.random() < 0.2:
        view = shadowed(rng, view)
    if rng.random() < 0.3:
        view = weakened(rng, retuned(rng, view, 0.35), 2.8 if is_zoomed else 1.4)
    else:
        view = retuned(rng, view, 0.8 if is_zoomed else 1.1)
    if rng.random() < 0.08:
        x, y = point(rng, view)
        view[y : y + rng.integers(15, 60), x : x + rng.integers(15, 80)] = 0
    has_screen, has_calipers = rng.random(2) < (0.2 if is_zoomed else 0.4, 0.25)
    if not (has_screen or has_calipers):
        return view
    marks = np.zeros_like(doubled)
    if has_screen:
        clutter.add_screen(rng, marks)
    if has_calipers:
        near = next(iter(transformed(shapes, resizing(2, 2)).values()), None)
        clutter.add_calipers(rng, marks, near)
    return np.asarray(cv2.addWeighted(view, 1, rescaled(marks, 0.5, 0.5)[0], 0.85, 0))


def _surrounded(rng: Rng, doubled: Frame, centre: Floats, reach_px: float, tissue: Frame) -> Frame:
    """Fade a small scan into other tissue, within a fan, as an unzoomed scanner shows a fetus."""
    x, y = layout.CELL_X * 2 - centre[0], layout.CELL_Y * 2 - centre[1]
    own = np.clip((reach_px * rng.uniform(1.4, 2.2) - np.hypot(x, y)) / (0.35 * reach_px), 0, 1)
    own = cv2.resize(own.astype(np.float32), _DOUBLE_SIZE)
    zoom = rng.uniform(0.35, 0.9)
    shrunk = cv2.warpAffine(tissue, affine(zoom, zoom), _DOUBLE_SIZE, None, 1, cv2.BORDER_REFLECT)
    blend = np.asarray(cv2.blendLinear(doubled, shrunk, own, 1 - own), np.uint8)
    fan = blend.copy()
    clutter.keep_fan(rng, fan)
    return np.where(own > 0.99, blend, fan)


class Sampler:
    def __init__(self, items: list[Item]) -> None:
        self._phantoms = phantom_items()
        self.use(items)

    def use(self, items: list[Item]) -> None:
        self._lottery = Lottery(items, _PLANE_SHARES)

    def _any_view(self, rng: Rng) -> Frame:
        item = self._lottery.draw(rng)
        return item.pyramid.doubled_view(_random_view(rng, item, False)[0], VIEW_SIZE)

    def _fragment(self, rng: Rng) -> Frame:
        """A close-up of a real scan that leaves out most of its anatomy."""
        for _ in range(20):
            item = self._lottery.draw(rng)
            zoom = rng.uniform(1.7, 2.8)
            shift = -rng.random(2) * VIEW_SIZE * (zoom - 1)
            to_view = chained(layout.whole_view(item.box), affine(zoom, zoom, *shift))
            shapes = transformed(item.example.shapes, to_view).values()
            if (shapes or item.example.plane == Plane.OTHER) and all(
                Box(0, 0, *VIEW_SIZE).holds(s.outline()).mean() < 0.2 for s in shapes
            ):
                image = item.pyramid.doubled_view(to_view, VIEW_SIZE)
                if image.mean() > 20:
                    return image
        return distractors.scrambled(rng, self._any_view(rng), self._any_view(rng))

    def _negative(self, rng: Rng, plane: Plane | None) -> Frame:
        kind = rng.random()
        if plane is None:
            image = distractors.not_ultrasound(rng, _DOUBLE_SIZE)
        elif kind < 0.1:
            image = distractors.rendering(rng, _DOUBLE_SIZE)
        elif kind < 0.3:
            image = distractors.with_trace(rng, self._any_view(rng))
        else:
            image = self._fragment(rng)
            if kind < 0.5:
                image = distractors.scrambled(rng, self._any_view(rng), image)
            if rng.random() < 0.6:
                clutter.keep_fan(rng, image)
        shrink = rng.choice([1, 1, rng.uniform(0.5, 1)], 2).tolist()
        framing = affine(*shrink, *((1 - np.array(shrink)) * VIEW_SIZE).tolist())
        return np.asarray(cv2.warpAffine(image, framing, _DOUBLE_SIZE))

    def _sample(self, rng: Rng, is_gentle: bool) -> tuple[Frame, Floats, Floats, int, int]:
        roll = rng.random()
        if roll < _NOT_ULTRASOUND_SHARE + _NO_VIEW_SHARE:
            plane = None if roll < _NOT_ULTRASOUND_SHARE else Plane.OTHER
            view = _cluttered(rng, self._negative(rng, plane), {}, is_zoomed=False)
            return view, *target_maps(plane, {}, {}, 1), CLASSES.index(plane), -1
        if roll > 1 - _PHANTOM_SHARE:
            item = self._phantoms[rng.integers(len(self._phantoms))]
        else:
            item = self._lottery.draw(rng)
        example = item.example
        to_view, look = _random_view(rng, item, is_gentle)
        doubled = item.pyramid.doubled_view(to_view, VIEW_SIZE)
        shapes = transformed(example.shapes, to_view)
        if look == "distant" and rng.random() < 0.5:
            to_double = chained(to_view, resizing(2, 2))
            main = next(iter(example.shapes.values()), None)
            centre = main.centre if main else np.divide(example.frame.shape[::-1], 2)
            reach_px = main.radius if main else 0.4 * min(example.frame.shape)
            reach_px *= float(np.linalg.norm(to_double[0, :2]))
            centre_px = moved(np.array(centre), to_double)
            doubled = _surrounded(rng, doubled, centre_px, reach_px, self._fragment(rng))
        if look == "zoomed" and rng.random() < (0.55 if is_gentle else 0.1):
            view = retuned(rng, rescaled(doubled, 0.5, 0.5)[0], 0.3)
        else:
            view = _cluttered(rng, doubled, shapes, look == "zoomed")
        landmarks = moved_landmarks(example.landmarks, to_view) if look != "distant" else {}
        return (
            view,
            *target_maps(example.plane, shapes, landmarks, item.trust),
            CLASSES.index(example.plane),
            subplane_target(example, item.trust),
        )

    def batch(self, rng: Rng, size: int, is_gentle: bool) -> list[np.ndarray]:
        """Views, target maps, map weights, classes and sub-planes."""
        samples = [self._sample(rng, is_gentle) for _ in range(size)]
        return [np.stack(column) for column in zip(*samples, strict=True)]


def subplane_target(example: Example, trust: float) -> int:
    """A head that a person measured, but gave no sub-plane, is in either biometry plane."""
    if example.subplane:
        return SUBPLANES.index(example.subplane)
    return len(SUBPLANES) if "head" in example.shapes and trust == 1 else -1
