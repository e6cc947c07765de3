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
    SearchGrid,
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
_PARAMETERS = 5
_MINING_GRIDS_PER_FINE_VISIT = 2
_POSITIVE_VISITS_PER_RANDOM_ONE, _POSITIVE_VISITS_PER_MINING_ONE = 6, 3
_ELLIPSE_TURN_TOLERANCE = 1.5
"""An ellipse turned by one interval moves its outline far less than a line moves its ends."""

# Augmentation. A bone shows only across the beam, but a head may lie at any angle.
_BONE_TURN_SDS_DEG = (10, 10, 25)
_ELLIPSE_TURN_SDS_DEG = (10, 10, 90)
_ROUND_TURN_SD_DEG = 22
_SHADOWED_SHARE = 0.4
_RETUNING_STRENGTH = 0.8

# The grids in which negatives are sought.
_COARSE_RADIUS_JITTER = (0.93, 1.07)
_COARSE_ANGLE_SD_STEPS = 3
_FINE_MISS_SDS_STEPS = (0.4, 1.2)
_HALF_STEP = 0.5


@dataclass(frozen=True, slots=True)
class TrainingScans:
    """What one anatomy is learned from."""

    plane: Plane
    anatomy: Anatomy
    own: list[Example]
    """The scans on which this anatomy is outlined."""
    chances: Floats
    """The probability with which each of those is drawn."""
    others: list[list[Example]]
    """The scans of each other plane: everything in them is a negative."""
    visits: int

    def draw(self, rng: Rng) -> int:
        """The index of one of its own scans."""
        return int(rng.choice(len(self.own), p=self.chances))

    def turned(self, rng: Rng, scan: Example) -> tuple[Frame, Shape | None]:
        """An augmented copy of a scan, and the anatomy's shape on it, if it has one."""
        sd_deg = rng.choice(_BONE_TURN_SDS_DEG if self.anatomy.is_line else _ELLIPSE_TURN_SDS_DEG)
        if self.anatomy.is_round:
            sd_deg = _ROUND_TURN_SD_DEG
        frame, shapes = perturbed(rng, scan, rng.normal(0, sd_deg))
        return frame, shapes.get(self.plane)


@dataclass(frozen=True, slots=True)
class RegionSampler:
    """Draws from randomly mirrored, turned and re-tuned copies of the scans."""

    rng: Rng
    scans: TrainingScans
    stage: Stage
    features: Floats

    @property
    def anatomy(self) -> Anatomy:
        return self.scans.anatomy

    def positives(self) -> np.ndarray:
        return self._gather(self._positives, self.scans.visits)

    def negatives(self, gate: Tree | None) -> np.ndarray:
        """Random negatives or, given a gate, the hard ones that pass it."""
        ratio = _POSITIVE_VISITS_PER_MINING_ONE if gate else _POSITIVE_VISITS_PER_RANDOM_ONE
        return self._gather(lambda rng: self._negatives(rng, gate), self.scans.visits // ratio)

    def _gather(self, visit: Callable[[Rng], list[np.ndarray]], visits: int) -> np.ndarray:
        parts = [part for parts in thread_map(visit, self.rng.spawn(visits)) for part in parts]
        return np.concatenate([np.empty((0, len(self.features)), np.uint8), *parts])

    def _visit(self, rng: Rng, may_be_other: bool = False) -> tuple[Frame, Shape | None]:
        scans = self.scans
        scan = scans.own[scans.draw(rng)]
        if may_be_other and scans.others and rng.random() < _BACKGROUND_SHARE:
            group = scans.others[rng.integers(len(scans.others))]
            # A chest is too like an abdomen for a coarse tree to tell them apart.
            if (scans.plane, group[0].plane) != (Plane.ABDOMEN, Plane.THORAX):
                scan = group[rng.integers(len(group))]
        frame, shape = scans.turned(rng, scan)
        if self.anatomy.is_round:
            # With no bone to go by, its trees would otherwise lean on shadows and gain.
            if rng.random() < _SHADOWED_SHARE:
                frame = shadowed(rng, frame)
            frame = retuned(rng, frame, _RETUNING_STRENGTH)
        return frame, shape

    def _intervals(self) -> tuple[float, float, float]:
        """Position (in radii), angle (degrees) and size (log ratio)."""
        position = self.stage.step_px / self.stage.radius_px
        angle_deg = self.anatomy.angle_step_deg * self.stage.angle_step
        return position, angle_deg, self.stage.size_step

    def _displaced(self, shape: Shape, steps: Floats) -> Region:
        """The shape's region, moved by so many sampling intervals in each of five parameters."""
        position, angle, size = self._intervals()
        changes = steps * (position, position, angle, size, size)
        dx, dy, turn_deg, log_along, log_across = changes.tolist()
        angle_deg = 0 if self.anatomy.is_round else Region.around(shape).angle_deg + turn_deg
        truth = Region.around(shape, angle_deg)
        return Region(
            x=truth.x + dx * truth.along,
            y=truth.y + dy * truth.along,
            angle_deg=angle_deg,
            along=truth.along * math.exp(log_along),
            across=truth.across * math.exp(log_across),
        )

    def _coarse_radius(self, region: Region) -> float:
        """That of a region with the same area and the coarse search's fixed axis ratio."""
        return math.sqrt(region.along * region.across / self.anatomy.aspect)

    def _deviations(self, grid: SearchGrid, shape: Shape) -> Floats:
        """How many sampling intervals each hypothesis is from the truth, on its worst parameter."""
        truth = Region.around(shape, grid.angle_deg)
        position, angle_deg, size = self._intervals()
        middle = grid.canvas.to_canvas @ (truth.x, truth.y, 1) + 0.5
        shifts = np.abs(grid.corners - middle).max(axis=1) / (position * truth.along * grid.zoom)

        log_ratios = np.log(grid.radii / (truth.along, truth.across))
        if self.stage == COARSE:  # Its axis ratio is fixed, so only the mean size can be right.
            sizes = np.abs(log_ratios.mean(axis=1))
        else:
            sizes = np.abs(log_ratios).max(axis=1)

        turn_deg = abs(wrapped_deg(grid.angle_deg - shape.angle_deg))
        turns = 0 if self.anatomy.is_round else turn_deg / angle_deg
        if not self.anatomy.is_line:
            turns /= _ELLIPSE_TURN_TOLERANCE
        deviations: Floats = np.maximum(np.maximum(sizes[:, None] / size, shifts), turns)
        return deviations

    def _responses(self, grid: SearchGrid, size: int, positions: np.ndarray) -> np.ndarray:
        canvas, corners = grid.canvas, grid.corners[positions]
        return binned_responses(
            canvas.sums, canvas.squares, corners, grid.half_sizes[size], self.features
        )

    def _stretch(self, rng: Rng, steps: float) -> float:
        """Rectangles are rounded to pixels. At fixed sizes, that would give a class away."""
        return math.exp(rng.uniform(-steps, steps) * self.stage.size_step)

    def _single(self, rng: Rng, pyramid: Pyramid, region: Region) -> SearchGrid:
        stretch = self._stretch(rng, LOCAL_STEPS + _HALF_STEP)
        return local_grid(pyramid, self.anatomy, self.stage, region, steps=0, stretch=stretch)

    def _positives(self, rng: Rng) -> list[np.ndarray]:
        frame, shape = self._visit(rng)
        assert shape is not None
        pyramid = Pyramid(frame)
        samples = []
        size = _POSITIVES_PER_VISIT, _PARAMETERS
        for steps in rng.uniform(-_POSITIVE_REACH, _POSITIVE_REACH, size):
            region = self._displaced(shape, steps)
            if self.stage == COARSE:
                level = CoarseLevel(pyramid.shrunk, self.anatomy, self._coarse_radius(region))
                grid = level.at(region.x, region.y, self.anatomy.nearest_angle_deg(shape.angle_deg))
            else:
                grid = self._single(rng, pyramid, region)
            samples.append(self._responses(grid, 0, np.zeros(1, int)))
        return samples

    def _search_grid(
        self, rng: Rng, frame: Frame, pyramid: Pyramid, shape: Shape | None
    ) -> SearchGrid:
        """A grid like one that detection meets."""
        if self.stage == COARSE:
            radius = rng.choice(self.anatomy.radii(frame)) * rng.uniform(*_COARSE_RADIUS_JITTER)
            turn_deg = rng.normal(0, _COARSE_ANGLE_SD_STEPS) * self.anatomy.angle_step_deg
            angle_deg = self.anatomy.nearest_angle_deg(turn_deg)
            return CoarseLevel(pyramid.shrunk, self.anatomy, radius).everywhere(angle_deg)
        assert shape is not None
        miss_steps = rng.normal(0, rng.choice(_FINE_MISS_SDS_STEPS), _PARAMETERS)
        region = self._displaced(shape, miss_steps)
        stretch = self._stretch(rng, _HALF_STEP)
        return local_grid(pyramid, self.anatomy, self.stage, region, stretch=stretch)

    def _negatives(self, rng: Rng, gate: Tree | None) -> list[np.ndarray]:
        is_coarse = self.stage == COARSE
        frame, shape = self._visit(rng, may_be_other=is_coarse)
        pyramid = Pyramid(frame)
        samples = []
        is_fine_mining = gate is not None and not is_coarse
        least_gap = _COARSE_NEGATIVE_GAP if is_coarse else _NEGATIVE_GAP
        for _ in range(_MINING_GRIDS_PER_FINE_VISIT if is_fine_mining else _GRIDS_PER_VISIT):
            grid = self._search_grid(rng, frame, pyramid, shape)
            is_wanted = np.ones((len(grid.half_sizes), len(grid.corners)), bool)
            if shape is not None:
                is_wanted &= self._deviations(grid, shape) > least_gap
            if gate:
                is_wanted &= posteriors(grid.canvas, grid.corners, grid.half_sizes, gate) > 0
            drawn = rng.permutation(np.argwhere(is_wanted))[:_NEGATIVES_PER_GRID]
            sizes, positions = drawn.T
            for size in np.unique(sizes):
                samples.append(self._responses(grid, size, positions[sizes == size]))
        return samples
