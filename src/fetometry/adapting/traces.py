"""Erasing leaves faint traces, just where the answer is. A network must not learn to follow them.

So training scans get decoys: the site's own calipers, copied to wrong places and erased in the same
way. A model is then tested with decoys, to see whether its outline moves with them.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.model.geometry import Box, Floats, Frame, Shape, affine, chained, inverse, moved
from fetometry.screens.erasing import without_markings

PROBE_SHARE = 0.08
"""A test's decoys are this much larger, and smaller, than the true calipers."""
_INK_LEVELS, _INK_REACH_PX = 15, 40
"""Ink is what erasing changed by so much, so near to a caliper. That takes in its name."""
_DECOY_COUNTS = (1, 2, 2, 3)
_DECOY_SIZE_SD, _DECOY_SHIFT_SD, _DECOY_TURN_SD_DEG = 0.09, 0.04, 4


@dataclass(frozen=True, slots=True)
class Ink:
    """The pixels that a scan's calipers were drawn with."""

    calipers: list[Shape]
    points: Floats
    greys: Frame

    @classmethod
    def of(cls, marked: Frame, erased: Frame, calipers: list[Shape]) -> Self:
        rows, columns = np.nonzero(cv2.absdiff(marked, erased) > _INK_LEVELS)
        points = np.stack([columns, rows], axis=1).astype(np.float32)
        distances_px = np.abs([shape.signed_distance(*points.T) for shape in calipers])
        is_near = distances_px.min(axis=0) <= _INK_REACH_PX
        return cls(calipers, points[is_near], marked[rows, columns][is_near])

    @property
    def largest(self) -> Shape:
        return max(self.calipers, key=lambda shape: shape.radius)

    def traces_on(self, frame: Frame, placings: list[Floats]) -> Frame:
        """The frame after these calipers were drawn under each of some maps, and erased again."""
        drawn = frame.copy()
        for placing in placings:
            places = np.rint(moved(self.points, placing)).astype(int)
            is_inside = Box.of(frame).holds(places)
            x, y = places[is_inside].T
            drawn[y, x] = self.greys[is_inside]
        decoys = [shape.transformed(placing) for placing in placings for shape in self.calipers]
        return without_markings(drawn, decoys)


def _stretching(shape: Shape, along: float, across: float) -> Floats:
    """About a shape's centre, along its own direction and across that."""
    levelling = np.asarray(cv2.getRotationMatrix2D(shape.centre, shape.angle_deg, 1), float)
    cx, cy = shape.centre
    stretch = affine(along, across, (1 - along) * cx, (1 - across) * cy)
    return chained(chained(levelling, stretch), inverse(levelling))


def _misplacing(rng: Rng, shape: Shape) -> Floats:
    """Near enough to be taken for the true calipers."""
    along, across = (math.exp(size) for size in rng.normal(0, _DECOY_SIZE_SD, 2))
    turn = cv2.getRotationMatrix2D(shape.centre, rng.normal(0, _DECOY_TURN_SD_DEG), 1)
    shift = affine(1, 1, *rng.normal(0, _DECOY_SHIFT_SD * shape.radius, 2))
    return chained(chained(_stretching(shape, along, across), np.asarray(turn)), shift)


def with_decoy_traces(rng: Rng, frame: Frame, ink: Ink) -> Frame:
    count = rng.choice(_DECOY_COUNTS)
    return ink.traces_on(frame, [_misplacing(rng, ink.largest) for _ in range(count)])


def probes(frame: Frame, ink: Ink) -> list[Frame]:
    """The frame with false traces inside the true ones, and with false traces outside them."""
    sizes = 1 - PROBE_SHARE, 1 + PROBE_SHARE
    return [ink.traces_on(frame, [_stretching(ink.largest, size, size)]) for size in sizes]
