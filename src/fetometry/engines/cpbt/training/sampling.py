"""Positive and negative regions for training (the paper's Algorithm 1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fetometry.engines.augmenting import Rng, perturbed, retuned, shadowed
from fetometry.engines.cpbt.grids import (
    COARSE,
    LOCAL_STEPS,
    Anatomy,
    CoarseLevel,
    Grid,
    Stage,
    local_grid,
)
from fetometry.engines.cpbt.haar import binned_responses
from fetometry.engines.cpbt.regions import Region, wrapped_deg
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Frame, Shape
from fetometry.parallel import thread_map

_POSITIVES_PER_VISIT = 6
_NEGATIVES_PER_GRID = 6
_GRIDS_PER_VISIT = 8
_POSITIVE_REACH = 0.6
"""In sampling intervals. Some point of a grid is always within half an interval of the truth."""
_NEGATIVE_GAP = 1.3
_COARSE_NEGATIVE_GAP = 1.9
_BACKGROUND_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Scans:
    """What one anatomy is learned from."""

    plane: Plane
    anatomy: Anatomy
    own: list[Example]
    odds: Floats
    """How often each of those is drawn."""
    others: list[list[Example]]
    """The scans of each other plane: everything in them is a negative."""
    visits: int

    def draw(self, rng: Rng) -> int:
        return int(rng.choice(len(self.own), p=self.odds))

    def turned(self, rng: Rng, scan: Example) -> tuple[Frame, Shape | None]:
        # A bone shows only across the beam, but a head may lie at any angle.
        turn_sd_deg = rng.choice((10, 10, 25 if self.anatomy.is_line else 90))
        turn_deg = rng.normal(0, turn_sd_deg if self.anatomy.angle_step_deg else 22)
        frame, shapes = perturbed(rng, scan, turn_deg)
        return frame, shapes.get(self.plane)


@dataclass(frozen=True, slots=True)
class Sampler:
    """Draws from randomly mirrored, turned and re-tuned copies of the scans."""

    rng: Rng
    scans: Scans
    stage: Stage
    features: Floats

    @property
    def anatomy(self) -> Anatomy:
        return self.scans.anatomy

    def positives(self) -> np.ndarray:
        return self._gather(self._positives, self.scans.visits)

    def negatives(self, gate: Tree | None) -> np.ndarray:
        """Random negatives or, given a gate, the hard ones that pass it."""
        return self._gather(
            lambda rng: self._negatives(rng, gate), self.scans.visits // (3 if gate else 6)
        )

    def _gather(self, visit: Callable[[Rng], list[np.ndarray]], visits: int) -> np.ndarray:
        parts = [part for parts in thread_map(visit, self.rng.spawn(visits)) for part in parts]
        return np.concatenate([np.empty((0, len(self.features)), np.uint8), *parts])

    def _visit(self, rng: Rng, may_be_other: bool = False) -> tuple[Frame, Shape | None]:
        scans, scan = self.scans, self.scans.own[self.scans.draw(rng)]
        if may_be_other and scans.others and rng.random() < _BACKGROUND_SHARE:
            group = scans.others[rng.integers(len(scans.others))]
            # A chest is too like an abdomen for a coarse tree to tell them apart.
            if (scans.plane, group[0].plane) != (Plane.ABDOMEN, Plane.THORAX):
                scan = group[rng.integers(len(group))]
        frame, shape = scans.turned(rng, scan)
        if not self.anatomy.angle_step_deg:
            # With no bone to go by, its trees would otherwise lean on shadows and gain.
            frame = retuned(rng, shadowed(rng, frame) if rng.random() < 0.4 else frame, 0.8)
        return frame, shape

    def _intervals(self) -> Floats:
        """Position (in radii), angle (degrees) and size (log ratio)."""
        angle_deg = self.anatomy.angle_step_deg * self.stage.angle_step
        return np.array(
            [self.stage.step_px / self.stage.radius_px, angle_deg, self.stage.size_step]
        )

    def _displaced(self, shape: Shape, steps: Floats) -> Region:
        """The shape's region, moved by so many sampling intervals in each of five parameters."""
        dx, dy, turn_deg, along, across = (steps * self._intervals()[[0, 0, 1, 2, 2]]).tolist()
        angle_deg = Region.around(shape).angle_deg + turn_deg if self.anatomy.angle_step_deg else 0
        truth = Region.around(shape, angle_deg)
        x, y = truth.x + dx * truth.along, truth.y + dy * truth.along
        return Region(
            x, y, angle_deg, truth.along * math.exp(along), truth.across * math.exp(across)
        )

    def _coarse_radius(self, region: Region) -> float:
        return math.sqrt(region.along * region.across / self.anatomy.aspect)

    def _deviations(self, grid: Grid, shape: Shape) -> Floats:
        """How many sampling intervals each hypothesis is from the truth, on its worst parameter."""
        truth = Region.around(shape, grid.angle_deg)
        position, angle_deg, size = self._intervals()
        middle = grid.canvas.to_canvas @ (truth.x, truth.y, 1) + 0.5
        shifts = np.abs(grid.corners - middle).max(1) / (position * truth.along * grid.zoom)
        ratios = np.log(grid.radii / (truth.along, truth.across))
        sizes = np.abs(ratios.mean(1)) if self.stage == COARSE else np.abs(ratios).max(1)
        turn_deg = abs(wrapped_deg(grid.angle_deg - shape.angle_deg))
        # An ellipse turned by one interval moves its outline far less than a line moves its ends.
        turns = turn_deg / angle_deg / (1 if self.anatomy.is_line else 1.5) if angle_deg else 0
        deviations: Floats = np.maximum(np.maximum(sizes[:, None] / size, shifts), turns)
        return deviations

    def _responses(self, grid: Grid, size: int, positions: np.ndarray) -> np.ndarray:
        canvas, corners = grid.canvas, grid.corners[positions]
        return binned_responses(
            canvas.sums, canvas.squares, corners, grid.half_sizes[size], self.features
        )

    def _stretch(self, rng: Rng, steps: float) -> float:
        """Rectangles are rounded to pixels. At fixed sizes, that would give a class away."""
        return math.exp(rng.uniform(-steps, steps) * self.stage.size_step)

    def _single(self, rng: Rng, pyramid: Pyramid, region: Region) -> Grid:
        stretch = self._stretch(rng, LOCAL_STEPS + 0.5)
        return local_grid(pyramid, self.anatomy, self.stage, region, steps=0, stretch=stretch)

    def _positives(self, rng: Rng) -> list[np.ndarray]:
        frame, shape = self._visit(rng)
        assert shape is not None
        pyramid, samples = Pyramid(frame), []
        for steps in rng.uniform(-_POSITIVE_REACH, _POSITIVE_REACH, (_POSITIVES_PER_VISIT, 5)):
            region = self._displaced(shape, steps)
            if self.stage == COARSE:
                level = CoarseLevel(pyramid.shrunk, self.anatomy, self._coarse_radius(region))
                grid = level.at(region.x, region.y, self.anatomy.nearest_angle_deg(shape.angle_deg))
            else:
                grid = self._single(rng, pyramid, region)
            samples.append(self._responses(grid, 0, np.zeros(1, int)))
        return samples

    def _search_grid(self, rng: Rng, frame: Frame, pyramid: Pyramid, shape: Shape | None) -> Grid:
        """A grid like one that detection meets."""
        if self.stage == COARSE:
            radius = rng.choice(self.anatomy.radii(frame)) * rng.uniform(0.93, 1.07)
            angle_deg = self.anatomy.nearest_angle_deg(
                rng.normal(0, 3) * self.anatomy.angle_step_deg
            )
            return CoarseLevel(pyramid.shrunk, self.anatomy, radius).everywhere(angle_deg)
        assert shape is not None
        region = self._displaced(shape, rng.normal(0, rng.choice([0.4, 1.2]), 5))
        return local_grid(
            pyramid, self.anatomy, self.stage, region, stretch=self._stretch(rng, 0.5)
        )

    def _negatives(self, rng: Rng, gate: Tree | None) -> list[np.ndarray]:
        is_coarse = self.stage == COARSE
        frame, shape = self._visit(rng, may_be_other=is_coarse)
        pyramid, samples = Pyramid(frame), []
        for _ in range(_GRIDS_PER_VISIT if is_coarse or not gate else 2):
            grid = self._search_grid(rng, frame, pyramid, shape)
            is_wanted = np.ones((len(grid.half_sizes), len(grid.corners)), bool)
            if shape is not None:
                deviations = self._deviations(grid, shape)
                is_wanted &= deviations > (_COARSE_NEGATIVE_GAP if is_coarse else _NEGATIVE_GAP)
            if gate:
                is_wanted &= posteriors(grid.canvas, grid.corners, grid.half_sizes, gate) > 0
            chosen = rng.permutation(np.argwhere(is_wanted))[:_NEGATIVES_PER_GRID]
            for size in np.unique(chosen[:, 0]):
                samples.append(self._responses(grid, size, chosen[chosen[:, 0] == size, 1]))
        return samples
