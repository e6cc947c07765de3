"""Training scans, and drawing them so that each kind is seen often enough."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import Pyramid, rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box, moved_landmarks, transformed
from fetometry.scans.phantoms import simulate
from fetometry.screens.layout import scan_box

_STORED_SIDE_PX = 800
_PHANTOMS_PER_PLANE = 40
_FIRST_PHANTOM_SEED = 1000  # The demo and the tests use lower ones.


@dataclass(frozen=True, slots=True)
class Item:
    example: Example
    pyramid: Pyramid
    box: Box
    """Where on its screen the scan is."""
    trust: float = 1.0
    """The weight of its shapes: lower where the model drew them itself."""

    @classmethod
    def of(cls, example: Example) -> "Item":
        shrink = min(1, _STORED_SIDE_PX / max(example.frame.shape))
        frame, matrix = rescaled(example.frame, shrink, shrink)
        stored = replace(
            example,
            frame=frame,
            shapes=transformed(example.shapes, matrix),
            landmarks=moved_landmarks(example.landmarks, matrix),
        )
        return cls(stored, Pyramid(frame), scan_box(frame))


def phantom_items() -> list[Item]:
    seeds = range(_FIRST_PHANTOM_SEED, _FIRST_PHANTOM_SEED + _PHANTOMS_PER_PLANE)
    phantoms = (simulate(plane, seed) for plane in Plane for seed in seeds)
    return [Item.of(Example(p.frame, p.plane, p.shapes)) for p in phantoms]


class Lottery:
    """Draws items: each plane by its share, and within it small sources more than their size."""

    def __init__(self, items: list[Item], shares: Mapping[Plane, float]) -> None:
        self._items = items
        groups = [(item.example.plane, item.example.source) for item in items]
        sizes = Counter(groups)
        odds = np.array([sizes[group] ** -0.35 for group in groups])
        odds *= [1 if item.example.shapes and item.trust == 1 else 0.55 for item in items]
        for plane in {plane for plane, _ in groups}:
            members = np.array([group[0] == plane for group in groups])
            odds[members] *= shares.get(plane, 0) / odds[members].sum()
        self._cumulative = np.cumsum(odds / odds.sum())[:-1]

    def draw(self, rng: Rng) -> Item:
        return self._items[int(np.searchsorted(self._cumulative, rng.random()))]
