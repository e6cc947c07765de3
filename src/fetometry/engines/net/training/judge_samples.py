"""The judge's training batches: true portraits, false findings and counterfeits."""

import math
from dataclasses import replace

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, point, retuned, shadowed, weakened
from fetometry.engines.net.layout import JUDGED
from fetometry.engines.net.portraits import (
    PORTRAIT_CENTRE,
    PORTRAIT_SIZE,
    portrait_radius_px,
    portrait_view,
)
from fetometry.engines.net.training import clutter, counterfeits, distractors
from fetometry.engines.net.training.items import Item, Lottery
from fetometry.engines.net.training.samples import subplane_target
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Ellipse, Frame, Segment, Shape, chained, resizing

_STRUCTURE_ODDS = {"head": 1.5}
_TRUE_SHARE, _COUNTERFEIT_SHARE, _PHANTOM_SHARE = 0.5, 0.2, 0.025
_DOUBLE_SIZE = (2 * PORTRAIT_SIZE[0], 2 * PORTRAIT_SIZE[1])


def _portrait(rng: Rng, item: Item, structure: str, shape: Shape) -> Frame:
    spins = not isinstance(shape, Segment) and structure != "head" and rng.random() < 0.6
    turn_deg = rng.uniform(0, 360) if spins else rng.normal(0, 4)
    centre = PORTRAIT_CENTRE, PORTRAIT_CENTRE
    jitter = np.asarray(
        cv2.getRotationMatrix2D(centre, turn_deg, math.exp(rng.normal(0, 0.05))), float
    )
    jitter[:, 2] += rng.normal(0, 1.8, 2)
    stretch = math.exp(rng.normal(0, 0.04))
    jitter[0] *= stretch
    jitter[0, 2] += PORTRAIT_CENTRE * (1 - stretch)
    view = item.pyramid.view(chained(portrait_view(structure, shape), jitter), PORTRAIT_SIZE)
    return np.ascontiguousarray(view[:, :: rng.choice([-1, 1])])


def _anywhere(rng: Rng, item: Item, is_bone: bool) -> Shape:
    """A shape at random in a scan. A bone is laid along a bright line."""
    box = item.box
    radius = rng.uniform(0.12, 0.45) * min(box.right - box.left, box.bottom - box.top)
    corner, extent = (box.left, box.top), (box.right - box.left, box.bottom - box.top)
    centres = corner + extent * rng.uniform(0.25, 0.75, (30, 2))
    if not is_bone:
        return Ellipse(centres[0, 0], centres[0, 1], radius, 0.85 * radius, rng.normal(0, 25))
    frame = item.example.frame
    limits = np.subtract(item.example.frame.shape[::-1], 1)

    def contrast(line: Segment) -> float:
        points = line.outline(16) + np.array([0, -0.12, 0.12])[:, None, None] * (0, radius)
        x, y = np.clip(points, 0, limits).astype(int).T
        on, above, below = frame[y, x].mean(0).tolist()
        return float(on - max(above, below))

    lines = (Segment.around(x, y, radius, rng.normal(0, 22)) for x, y in centres.tolist())
    return max(lines, key=contrast)


def _as_on_any_screen(rng: Rng, view: Frame, structure: str, is_bone: bool) -> Frame:
    if rng.random() < 0.2:
        view = shadowed(rng, view)
    if rng.random() < 0.4:
        view = weakened(rng, retuned(rng, view, 0.3), 1.9)
    else:
        view = retuned(rng, view, 0.6)
    if rng.random() < 0.15:  # The scan's edge, just beyond the anatomy.
        edge = np.zeros_like(view)
        turn = rng.uniform(0, 2 * math.pi)
        reach_px = 300 - rng.uniform(48, 64)
        middle = [round(PORTRAIT_CENTRE + reach_px * f(turn)) for f in (math.cos, math.sin)]
        view = view & np.asarray(cv2.circle(edge, middle, 300, 255, -1), np.uint8)
    if rng.random() > 0.3:
        return view
    marks = np.zeros(_DOUBLE_SIZE, np.uint8)
    kind = Segment(0, 0, 1, 0) if is_bone else Ellipse(0, 0, 1, 1)
    radius_px = portrait_radius_px(structure, kind)
    near: Shape = Segment.around(PORTRAIT_CENTRE, PORTRAIT_CENTRE, radius_px, 0)
    if not is_bone:
        near = Ellipse(PORTRAIT_CENTRE, PORTRAIT_CENTRE, radius_px, 0.85 * radius_px)
    if rng.random() < 0.7:
        clutter.add_calipers(rng, marks, near.transformed(resizing(2, 2)))
    else:
        clutter.write_text(rng, marks, point(rng, marks), 2, 220)
    return np.asarray(cv2.addWeighted(view, 1, rescaled(marks, 0.5, 0.5)[0], 0.7, 0))


class JudgeSampler:
    """`decoys` holds, for each item, what the outliner draws on it when told a wrong view."""

    def __init__(
        self, items: list[Item], decoys: list[dict[str, Shape]], phantoms: list[Item]
    ) -> None:
        self._true: dict[str, Lottery] = {}
        self._false: dict[str, Lottery] = {}
        self._phantoms = phantoms
        self._is_bone: dict[str, bool] = {}
        for plane, structure in JUDGED.items():
            true = [item for item in items + phantoms if structure in item.example.shapes]
            self._is_bone[structure] = isinstance(true[0].example.shapes[structure], Segment)
            real = [item for item in items if structure in item.example.shapes]
            self._true[structure] = Lottery(real or true, {plane: 1})
            false = [
                replace(item, example=replace(item.example, shapes=drawn), trust=1)
                for item, drawn in zip(items, decoys, strict=True)
                if item.example.plane != plane
            ]
            shares = dict.fromkeys(Plane, 1.0) | {Plane.OTHER: 4.0}
            others = [item for item in phantoms if item.example.plane != plane]
            self._false[structure] = Lottery(false or others, shares)
        odds = np.array([_STRUCTURE_ODDS.get(structure, 1) for structure in JUDGED.values()])
        self._odds = odds / odds.sum()

    def _true_portrait(self, rng: Rng, structure: str) -> tuple[Frame, Item]:
        item = self._true[structure].draw(rng)
        return _portrait(rng, item, structure, item.example.shapes[structure]), item

    def true_portraits(self, rng: Rng, structure: str, count: int) -> np.ndarray:
        """As varied as those that are learned from, with some phantoms among them."""
        phantoms = [item for item in self._phantoms if structure in item.example.shapes]
        views = [self._true_portrait(rng, structure)[0] for _ in range(count)]
        views += [
            _portrait(rng, item, structure, item.example.shapes[structure]) for item in phantoms
        ]
        return np.stack(
            [_as_on_any_screen(rng, view, structure, self._is_bone[structure]) for view in views]
        )

    def _false_portrait(self, rng: Rng, structure: str, item: Item) -> Frame:
        shape = item.example.shapes.get(structure)
        if shape is None or rng.random() < 0.25:
            shape = _anywhere(rng, item, self._is_bone[structure])
        return _portrait(rng, item, structure, shape)

    def _counterfeit(self, rng: Rng, structure: str) -> Frame:
        kind, edits = rng.random(), counterfeits.EDITS.get(structure, ())
        if kind < 0.06:
            return rescaled(distractors.rendering(rng, _DOUBLE_SIZE), 0.5, 0.5)[0]
        if kind > 0.2 and edits:
            source, edit = edits[rng.integers(len(edits))]
            for _ in range(4):
                if (edited := edit(rng, self._true_portrait(rng, source)[0])) is not None:
                    return edited
        foreign = self._false_portrait(rng, structure, self._false[structure].draw(rng))
        return counterfeits.half_foreign(rng, self._true_portrait(rng, structure)[0], foreign)

    def _sample(self, rng: Rng) -> tuple[Frame, int, float, int]:
        asked = int(rng.choice(len(JUDGED), p=self._odds))
        structure, roll, subplane = list(JUDGED.values())[asked], rng.random(), -1
        is_true, is_bone = roll < _TRUE_SHARE, self._is_bone[structure]
        if rng.random() < _PHANTOM_SHARE:
            some = [p for p in self._phantoms if (structure in p.example.shapes) == is_true]
            item = some[rng.integers(len(some))]
            shape = item.example.shapes.get(structure) or _anywhere(rng, item, is_bone)
            view = _portrait(rng, item, structure, shape)
            subplane = subplane_target(item.example, 1) if is_true else -1
        elif is_true:
            view, item = self._true_portrait(rng, structure)
            subplane = subplane_target(item.example, item.trust)
            if rng.random() < 0.4:
                view = counterfeits.harmlessly_edited(rng, view, is_bone)
        elif roll < _TRUE_SHARE + _COUNTERFEIT_SHARE * (0.4 if structure == "head" else 1):
            view = self._counterfeit(rng, structure)
        else:
            view = self._false_portrait(rng, structure, self._false[structure].draw(rng))
        return _as_on_any_screen(rng, view, structure, is_bone), asked, float(is_true), subplane

    def batch(self, rng: Rng, size: int) -> list[np.ndarray]:
        """Portraits, the view asked about, whether each is that view, and sub-planes."""
        samples = [self._sample(rng) for _ in range(size)]
        return [np.stack(column) for column in zip(*samples, strict=True)]
