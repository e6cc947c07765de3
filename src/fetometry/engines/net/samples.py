"""Training batches: augmented views with their target maps."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, point, retuned, shadowed
from fetometry.engines.net import clutter, distractors, layout
from fetometry.engines.net.layout import CELL_X, CELL_Y, CLASSES, MAPS, SUBPLANES, VIEW_SIZE
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import Pyramid, rescaled
from fetometry.geometry import (
    Box,
    Ellipse,
    Floats,
    Frame,
    Shapes,
    affine,
    chained,
    resizing,
    transformed,
)
from fetometry.scans.phantoms import simulate
from fetometry.vocabulary import STRUCTURES, Plane

_PLANE_SHARES = {
    Plane.HEAD: 0.38,
    Plane.ABDOMEN: 0.18,
    Plane.FEMUR: 0.17,
    Plane.THORAX: 0.2,
    Plane.OTHER: 0.07,
}
_NOT_ULTRASOUND_SHARE, _NO_VIEW_SHARE, _PHANTOM_SHARE = 0.03, 0.05, 0.03
_PHANTOMS_PER_PLANE = 40
_FIRST_PHANTOM_SEED = 1000  # The demo and the tests use lower ones.
_STORED_SIDE_PX = 800
_TWINS = {"abdomen": "thorax", "thorax": "abdomen"}


@dataclass(frozen=True, slots=True)
class Item:
    example: Example
    pyramid: Pyramid
    trust: float = 1.0
    """The weight of its shapes: lower where the model drew them itself."""

    @classmethod
    def of(cls, example: Example) -> "Item":
        shrink = min(1, _STORED_SIDE_PX / max(example.frame.shape))
        frame, matrix = rescaled(example.frame, shrink, shrink)
        shapes = transformed(example.shapes, matrix)
        return cls(replace(example, frame=frame, shapes=shapes), Pyramid(frame))


def _random_view(rng: Rng, example: Example, is_gentle: bool) -> tuple[Floats, bool]:
    """A map from the frame to a view, and whether it imitates a zoomed look."""
    main = example.shapes.get(STRUCTURES.get(example.plane, ("",))[0])
    is_zoomed = main is not None and rng.random() < 0.62
    if main is not None and is_zoomed:
        base = layout.zoomed_view(main)
        zoom, shift = math.exp(rng.normal(-0.01, 0.06)), rng.normal(0, 4, 2)
    else:
        base = layout.whole_view(*example.frame.shape)
        widest = 0.7 if example.plane == Plane.OTHER else 0.25
        zoom = math.exp(rng.uniform(-0.12, widest) if rng.random() < 0.62 else rng.uniform(-1, 0))
        shift = rng.uniform(-1, 1, 2) * VIEW_SIZE * (0.06 + 0.42 * abs(1 - min(zoom, 1.3)))
    is_round = example.plane in (Plane.ABDOMEN, Plane.THORAX, Plane.OTHER)
    spins = rng.random() < (0.25 if is_round else 0.06) * (0.4 if is_gentle else 1)
    turn = rng.uniform(-math.pi, math.pi) if spins else rng.normal(0, 0.17)
    stretch, mirror = math.exp(rng.normal(0, 0.045 if is_zoomed else 0.07)), rng.choice([-1, 1])
    cos, sin = math.cos(turn), math.sin(turn)
    linear = np.array([[cos, -sin], [sin, cos]]) @ np.diag([mirror * stretch, 1 / stretch]) * zoom
    offset = layout.VIEW_CENTRE + shift - linear @ layout.VIEW_CENTRE
    return chained(base, np.column_stack([linear, offset])), is_zoomed


def target_maps(plane: Plane | None, shapes: Shapes, trust: float) -> tuple[Floats, Floats]:
    """Target maps, and the weight of each."""
    maps = np.zeros((len(MAPS), CELL_Y.size, CELL_X.size), np.float32)
    weights = np.full(len(MAPS), 0.15, np.float32)

    def teach(name: str, inside_px: Floats, weight: float) -> None:
        maps[MAPS.index(name)] = 0.5 + 0.5 * np.tanh(inside_px / (2 * layout.EDGE_SOFTNESS_PX))
        weights[MAPS.index(name)] = weight

    for structure in STRUCTURES.get(plane or Plane.OTHER, ()):
        related = [name for name in MAPS if structure in name or name == _TWINS.get(structure)]
        weights[[MAPS.index(name) for name in related]] = 0
        if (shape := shapes.get(structure)) is None:
            continue
        inside_px = -shape.signed_distance(CELL_X, CELL_Y)
        if isinstance(shape, Ellipse):
            teach(structure, inside_px, trust)
            # The two trunk views look alike. Each map outlines both, so --plane can overrule.
            if structure in _TWINS:
                teach(_TWINS[structure], inside_px, 0.1 * trust)
        else:
            teach(structure, 1.5 * (inside_px + layout.SHAFT_RADIUS_PX), trust)
            squared = np.min([(CELL_X - x) ** 2 + (CELL_Y - y) ** 2 for x, y in shape.ends], 0)
            maps[-1], weights[-1] = np.exp(-squared / (2 * layout.END_SIGMA_PX**2)), 8 * trust
    return maps, weights


def _cluttered(rng: Rng, doubled: Frame, shapes: Shapes, is_zoomed: bool) -> Frame:
    """Add a screen's clutter at twice the view's size, then shrink to the view."""
    if not is_zoomed and rng.random() < 0.12:
        clutter.keep_fan(rng, doubled)
    marks = np.zeros_like(doubled)
    if rng.random() < 0.35:
        clutter.add_screen(rng, marks)
    if rng.random() < 0.25:
        near = next(iter(transformed(shapes, resizing(2, 2)).values()), None)
        clutter.add_calipers(rng, marks, near)
    view = rescaled(doubled, 0.5, 0.5)[0]
    if rng.random() < 0.2:
        view = shadowed(rng, view)
    view = retuned(rng, view, 0.8 if is_zoomed else 1.2)
    if rng.random() < 0.08:
        x, y = point(rng, view)
        view[y : y + rng.integers(15, 60), x : x + rng.integers(15, 80)] = 0
    return np.asarray(cv2.addWeighted(view, 1, rescaled(marks, 0.5, 0.5)[0], 0.85, 0))


class Sampler:
    """Draws scans so that each plane, and each source within it, is seen often enough."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        seeds = range(_FIRST_PHANTOM_SEED, _FIRST_PHANTOM_SEED + _PHANTOMS_PER_PLANE)
        phantoms = (simulate(plane, seed) for plane in Plane for seed in seeds)
        self._phantoms = [Item.of(Example(p.frame, p.plane, p.shapes)) for p in phantoms]
        groups = [(e.plane, e.source, bool(e.shapes)) for e in (item.example for item in items)]
        sizes = Counter(groups)
        odds = np.array([sizes[group] ** -0.15 * (1 if group[2] else 0.5) for group in groups])
        for plane, share in _PLANE_SHARES.items():
            members = np.array([group[0] == plane for group in groups])
            odds[members] *= share / max(odds[members].sum(), 1e-9)
        self._cumulative = np.cumsum(odds / odds.sum())[:-1]

    def _draw(self, rng: Rng) -> Item:
        return self.items[int(np.searchsorted(self._cumulative, rng.random()))]

    def _doubled_view(
        self, rng: Rng, item: Item, is_gentle: bool = False
    ) -> tuple[Frame, Shapes, bool]:
        to_view, is_zoomed = _random_view(rng, item.example, is_gentle)
        shapes = transformed(item.example.shapes, to_view)
        return item.pyramid.doubled_view(to_view, VIEW_SIZE), shapes, is_zoomed

    def _fragment(self, rng: Rng) -> Frame | None:
        """A close-up of a real scan that leaves out most of its anatomy, if one turns up."""
        for _ in range(20):
            item = self._draw(rng)
            zoom = rng.uniform(1.7, 2.8)
            shift = -rng.random(2) * VIEW_SIZE * (zoom - 1)
            to_view = chained(
                layout.whole_view(*item.example.frame.shape), affine(zoom, zoom, *shift)
            )
            shapes = transformed(item.example.shapes, to_view).values()
            if shapes and all(
                Box(0, 0, *VIEW_SIZE).holds(s.outline()).mean() < 0.2 for s in shapes
            ):
                image = item.pyramid.doubled_view(to_view, VIEW_SIZE)
                if image.mean() > 20:
                    return image
        return None

    def _negative(self, rng: Rng, plane: Plane | None) -> Frame:
        if plane is None:
            image = distractors.not_ultrasound(rng, (VIEW_SIZE[0] * 2, VIEW_SIZE[1] * 2))
        else:
            scans = (self._doubled_view(rng, self._draw(rng))[0] for _ in range(2))
            fragment = self._fragment(rng) if rng.random() < 0.6 else None
            image = distractors.scrambled(rng, *scans) if fragment is None else fragment
            if rng.random() < 0.6:
                clutter.keep_fan(rng, image)
        shrink = rng.choice([1, rng.uniform(0.45, 1)], 2).tolist()
        framing = affine(*shrink, *((1 - np.array(shrink)) * VIEW_SIZE).tolist())
        return np.asarray(cv2.warpAffine(image, framing, image.shape[::-1]))

    def _sample(self, rng: Rng, is_gentle: bool) -> tuple[Frame, Floats, Floats, int, int]:
        luck = rng.random()
        if luck < _NOT_ULTRASOUND_SHARE + _NO_VIEW_SHARE:
            plane = None if luck < _NOT_ULTRASOUND_SHARE else Plane.OTHER
            view = _cluttered(rng, self._negative(rng, plane), {}, is_zoomed=False)
            return view, *target_maps(plane, {}, 1), CLASSES.index(plane), -1
        is_phantom = luck > 1 - _PHANTOM_SHARE
        item = self._phantoms[rng.integers(len(self._phantoms))] if is_phantom else self._draw(rng)
        doubled, shapes, is_zoomed = self._doubled_view(rng, item, is_gentle)
        is_plain = is_gentle and is_zoomed and rng.random() < 0.5
        example = item.example
        return (
            retuned(rng, rescaled(doubled, 0.5, 0.5)[0], 0.3)
            if is_plain
            else _cluttered(rng, doubled, shapes, is_zoomed),
            *target_maps(example.plane, shapes, item.trust),
            CLASSES.index(example.plane),
            SUBPLANES.index(example.subplane) if example.subplane else _standard_head(example),
        )

    def batch(self, rng: Rng, size: int, is_gentle: bool) -> list[np.ndarray]:
        """Views, target maps, map weights, classes and sub-planes."""
        samples = [self._sample(rng, is_gentle) for _ in range(size)]
        return [np.stack(column) for column in zip(*samples, strict=True)]


def _standard_head(example: Example) -> int:
    """A head that was measured but has no sub-plane is in one of the two biometry planes."""
    return len(SUBPLANES) if "head" in example.shapes else -1
