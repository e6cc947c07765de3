"""Training scans, and drawing them so that each kind is seen often enough."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.engines.net.layout import SUBPLANES
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import Pyramid, rescaled
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Box, Ellipse, Shape, Shapes, moved_landmarks, transformed
from fetometry.model.vocabulary import OFF_PLANE
from fetometry.scans.phantoms import simulate
from fetometry.screens.layout import scan_box

UNKNOWN_SUBPLANE = -1
EITHER_BIOMETRY_PLANE = len(SUBPLANES)

_STORED_SIDE_PX = 800
_PHANTOMS_PER_PLANE = 40
_FIRST_PHANTOM_SEED = 1000  # The demo and the tests use lower ones.
_SOURCE_SIZE_POWER = 0.4
"""A source is drawn by its size to this power, so that a small one's scanner is learned too."""
_ODDS_WITHOUT_LABELS = 0.7


@dataclass(frozen=True, slots=True)
class TrainingScan:
    example: Example
    pyramid: Pyramid
    box: Box
    """Where on its screen the scan is."""
    is_model_labelled: bool = False
    decoys: Shapes = field(default_factory=dict)
    """What the outliner comes nearest to drawing on it, for the views that it is not."""
    false_findings: Shapes = field(default_factory=dict)
    """Those wrong shapes that it still draws when it zooms in, which the judge will really meet."""
    cavities: tuple[Ellipse, ...] = ()

    @classmethod
    def of(cls, example: Example) -> "TrainingScan":
        shrink = min(1, _STORED_SIDE_PX / max(example.frame.shape))
        frame, matrix = rescaled(example.frame, shrink, shrink)
        shapes = transformed(example.shapes, matrix)
        structures = STRUCTURES.get(example.plane, ())
        stored = replace(
            example,
            frame=frame,
            shapes={name: shapes[name] for name in structures if name in shapes},
            landmarks=moved_landmarks(example.landmarks, matrix),
        )
        return cls(stored, Pyramid(frame), scan_box(frame))

    @property
    def main_shape(self) -> Shape | None:
        return next(iter(self.example.shapes.values()), None)

    @property
    def has_own_labels(self) -> bool:
        return bool(self.example.shapes) and not self.is_model_labelled

    def subplane_target(self, is_edited: bool = False) -> int:
        """A head that a person measured, but gave no sub-plane, is in either biometry plane.

        An edit may hide what told the sub-planes apart.
        """
        subplane = self.example.subplane
        if subplane and not is_edited:
            return SUBPLANES.index(subplane)
        if subplane in OFF_PLANE:
            return UNKNOWN_SUBPLANE
        was_measured = "head" in self.example.shapes and self.has_own_labels
        return EITHER_BIOMETRY_PLANE if subplane or was_measured else UNKNOWN_SUBPLANE


@cache
def phantom_scans() -> list[TrainingScan]:
    seeds = range(_FIRST_PHANTOM_SEED, _FIRST_PHANTOM_SEED + _PHANTOMS_PER_PLANE)
    phantoms = (simulate(plane, seed) for plane in Plane for seed in seeds)
    return [TrainingScan.of(Example(each.frame, each.plane, each.shapes)) for each in phantoms]


class ScanSampler:
    """Draws each plane by its share, and within a plane small sources more than their size."""

    def __init__(self, scans: list[TrainingScan], shares: Mapping[Plane, float]) -> None:
        self._scans = scans
        groups = [(scan.example.plane, scan.example.source) for scan in scans]
        sizes = Counter(groups)
        # Each scan's odds are those of its source, over the number of scans that share them.
        odds = np.array([sizes[group] ** (_SOURCE_SIZE_POWER - 1) for group in groups])
        odds *= [1 if scan.has_own_labels else _ODDS_WITHOUT_LABELS for scan in scans]
        planes = np.array([plane for plane, _ in groups])
        for plane in set(planes):
            is_member = planes == plane
            odds[is_member] *= shares.get(Plane(plane), 0) / odds[is_member].sum()
        self._cumulative = np.cumsum(odds / odds.sum())[:-1]

    def draw(self, rng: Rng) -> TrainingScan:
        return self._scans[int(np.searchsorted(self._cumulative, rng.random()))]
