"""Training a detector for each anatomy."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.engine import Detector, save_detectors
from fetometry.engines.cpbt.grids import COARSE, FINE, Anatomy, Stage
from fetometry.engines.cpbt.haar import random_features
from fetometry.engines.cpbt.regions import ANATOMY_SHARE, CHANNELS, Region
from fetometry.engines.cpbt.search import AsPublished
from fetometry.engines.cpbt.training.boosting import Grower
from fetometry.engines.cpbt.training.finishing import Teacher
from fetometry.engines.cpbt.training.sampling import Sampler, Scans
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.protocol import Example, Log
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats, transformed

ANGLE_STEPS_DEG = {Plane.HEAD: 20.0, Plane.ABDOMEN: 0.0, Plane.FEMUR: 15.0}
_FEATURES = 3000
_MAX_VISITS = 3600
_VISITS_PER_SCAN = 40
_MIN_SCANS = 5
# The stumps at each of the six levels, and the share of a search's hypotheses that are right.
_TREES = {
    COARSE: ((10, 20, 40, 80, 140, 200), 1e-4),
    FINE: ((16, 40, 80, 140, 200, 300), 2e-3),
}


@dataclass(frozen=True, slots=True)
class Recipe:
    seed: int = 0
    is_full: bool = False
    """Whether to grow full binary trees, and not constrained ones."""
    is_as_published: bool = False


def _search_space(scans: list[Example], plane: Plane) -> Anatomy:
    step_deg = ANGLE_STEPS_DEG[plane]
    regions = [Region.around(scan.shapes[plane], None if step_deg else 0) for scan in scans]
    radii = [
        region.along / math.sqrt(scan.frame.size)
        for region, scan in zip(regions, scans, strict=True)
    ]
    aspect = float(np.median([region.across / region.along for region in regions]))
    return Anatomy(
        plane.structures[0].is_line,
        step_deg,
        aspect,
        min(0.9 * min(radii), 0.12),
        max(1.15 * max(radii), 0.5),
    )


def _favouring_rare_sizes(scans: list[Example], plane: Plane) -> Floats:
    """First-trimester anatomy is small, looks different, and is otherwise lost as an outlier."""
    log_sizes = np.log([scan.shapes[plane].radius / math.sqrt(scan.frame.size) for scan in scans])
    bins = ((log_sizes - log_sizes.min()) / COARSE.size_step).astype(int)
    odds: Floats = (np.bincount(bins)[bins] + 0.01 * len(scans)) ** -0.6
    return odds / float(odds.sum())


def train_detector(examples: list[Example], plane: Plane, recipe: Recipe) -> Detector:
    """`examples` are at the working size, and include the scans of other planes."""
    own = [example for example in examples if plane in example.shapes]
    others = [[e for e in examples if e.plane == other] for other in Plane if other != plane]
    anatomy = _search_space(own, plane)
    visits = min(_MAX_VISITS, _VISITS_PER_SCAN * len(own))
    odds = _favouring_rare_sizes(own, plane)
    scans = Scans(plane, anatomy, own, odds, [group for group in others if group], visits)
    rng = np.random.default_rng([recipe.seed, list(Plane).index(plane)])

    def grown(stage: Stage) -> Tree:
        finest = 0.8 * ANATOMY_SHARE / stage.radius_px
        channels = 1 if recipe.is_as_published else CHANNELS
        features = random_features(rng, _FEATURES, finest, anatomy.is_line, channels)
        sampler = Sampler(rng, scans, stage, features)
        stumps, prior = _TREES[stage]
        grower = Grower(rng, features, stumps, recipe.is_full, sampler.negatives)
        return grower.tree(sampler.positives(), prior)

    if recipe.is_as_published:
        return Detector(anatomy, AsPublished(grown(COARSE), grown(FINE)), None)
    unlabelled = [e for e in examples if e.plane == plane and plane not in e.shapes]
    return Detector(anatomy, *Teacher(rng, scans, grown(COARSE)).taught(unlabelled))


def at_working_size(example: Example) -> Example:
    frame, matrix = grids.working_frame(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(
    examples: Iterable[Example], out: Path, *, plane: Plane | None, recipe: Recipe, log: Log
) -> None:
    """Train for one plane, or for each that has enough labelled scans."""
    shrunk, detectors = list(map(at_working_size, examples)), {}
    for each in ANGLE_STEPS_DEG:
        if plane in (None, each) and sum(each in e.shapes for e in shrunk) >= _MIN_SCANS:
            log(f"Training on the {each}")
            started = time.monotonic()
            detectors[each] = train_detector(shrunk, each, recipe)
            log(f"Done in {time.monotonic() - started:.0f} s")
    if not detectors:
        raise UsageError(f"cpbt needs at least {_MIN_SCANS} labelled heads, abdomens or femurs.")
    save_detectors(out, detectors)
