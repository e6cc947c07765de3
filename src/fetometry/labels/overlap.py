"""How closely found shapes follow labelled ones: Dice's coefficient and the Hausdorff distance."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from fetometry.labels.format import Label
from fetometry.model.geometry import Floats, Segment, Shape
from fetometry.reports.masks import CORNER_TO_CENTRE_PX
from fetometry.results import Result

_OUTLINE_POINTS = 360
_SAMPLES_ALONG = 4000
"""Points on an outline between which distances are taken: a third of a pixel apart on a head."""
_GRID_CELLS = 1000
_SUBPIXEL_BITS = 4


def dice(one: Floats, other: Floats) -> float:
    """Twice the area that two polygons share, over the sum of their areas."""
    both = np.concatenate([one, other])
    corner = both.min(axis=0)
    cells_per_px = (_GRID_CELLS - 1) / np.ptp(both, axis=0).max()

    def filled(polygon: Floats) -> np.ndarray:
        fixed = np.rint((polygon - corner) * cells_per_px * 2**_SUBPIXEL_BITS).astype(np.int32)
        grid = np.zeros((_GRID_CELLS, _GRID_CELLS), np.uint8)
        return np.asarray(cv2.fillPoly(grid, [fixed], 1, shift=_SUBPIXEL_BITS))

    first, second = filled(one), filled(other)
    shared = np.count_nonzero(first & second)
    return float(2 * shared / (np.count_nonzero(first) + np.count_nonzero(second)))


def _evenly_along(polygon: Floats) -> Floats:
    closed = np.concatenate([polygon, polygon[:1]])
    side_lengths = np.hypot(*np.diff(closed, axis=0).T)
    travelled = np.concatenate([[0], side_lengths.cumsum()])
    steps = np.linspace(0, travelled[-1], _SAMPLES_ALONG)
    evenly = np.stack([np.interp(steps, travelled, axis) for axis in closed.T], axis=1)
    return np.concatenate([evenly, polygon])


def hausdorff(one: Floats, other: Floats) -> float:
    """The furthest that a point on either polygon's edge lies from the other's edge."""
    first, second = _evenly_along(one), _evenly_along(other)
    there, _ = KDTree(second).query(first)
    back, _ = KDTree(first).query(second)
    return float(max(there.max(), back.max()))


@dataclass(frozen=True, slots=True)
class Overlap:
    """Of one labelled structure. The figures are None if it was not found."""

    label: Label
    structure: str
    dice: float | None = None
    """None for a bone too, which is a line."""
    hausdorff_px: float | None = None
    is_forced: bool = False

    @property
    def hausdorff_mm(self) -> float | None:
        if self.hausdorff_px is None or self.label.scale is None:
            return None
        return self.hausdorff_px * self.label.scale.x


def _polygon(shape: Shape) -> Floats:
    return shape.ends if isinstance(shape, Segment) else shape.outline(_OUTLINE_POINTS)


def _overlap(label: Label, structure: str, result: Result) -> Overlap:
    truth = label.outer_shapes[structure]
    found = result.shapes.get(structure)
    if found is None:
        return Overlap(label, structure)
    labelled, outlined = _polygon(truth), _polygon(found)
    if structure in label.edges and not label.is_mid_bone and result.image_size:
        # A mask ends where its image does, so our outline must too.
        corners = -CORNER_TO_CENTRE_PX, np.subtract(result.image_size, CORNER_TO_CENTRE_PX)
        labelled = np.clip(label.edges[structure], *corners)
        outlined = np.clip(outlined, *corners)
    shared = None if isinstance(truth, Segment) else dice(labelled, outlined)
    return Overlap(label, structure, shared, hausdorff(labelled, outlined), bool(result.forced))


def overlaps_of(pair: tuple[Label, Result], structures: Iterable[str]) -> list[Overlap]:
    label, result = pair
    return [_overlap(label, name, result) for name in structures if name in label.shapes]


@dataclass(frozen=True, slots=True)
class Spread:
    mean: float
    sd: float | None
    median: float
    worst: float

    @classmethod
    def of(cls, values: Iterable[float | None], is_more_better: bool = False) -> "Spread | None":
        known = np.array([value for value in values if value is not None])
        if not len(known):
            return None
        sd = float(known.std(ddof=1)) if len(known) > 1 else None
        worst = known.min() if is_more_better else known.max()
        return cls(float(known.mean()), sd, float(np.median(known)), float(worst))


@dataclass(frozen=True, slots=True)
class OverlapSummary:
    structure: str
    group: str
    scans: int
    refused_share: float
    """The figures below are of the other scans."""
    dice: Spread | None
    hausdorff_px: Spread | None
    hausdorff_mm: Spread | None

    @classmethod
    def of(cls, structure: str, group: str, overlaps: list[Overlap]) -> "OverlapSummary":
        refused = sum(each.hausdorff_px is None for each in overlaps)
        return cls(
            structure,
            group,
            scans=len(overlaps),
            refused_share=refused / len(overlaps),
            dice=Spread.of((each.dice for each in overlaps), is_more_better=True),
            hausdorff_px=Spread.of(each.hausdorff_px for each in overlaps),
            hausdorff_mm=Spread.of(each.hausdorff_mm for each in overlaps),
        )
