"""Training a detector for each anatomy."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import COARSE, FINE, Anatomy, Stage
from fetometry.engines.cpbt.haar import random_features
from fetometry.engines.cpbt.model import Detector, save_detectors
from fetometry.engines.cpbt.regions import ANATOMY_SHARE, CHANNELS, Region
from fetometry.engines.cpbt.search import AsPublished
from fetometry.engines.cpbt.training.boosting import Grower
from fetometry.engines.cpbt.training.ends import end_features
from fetometry.engines.cpbt.training.finishing import FinishingTrainer
from fetometry.engines.cpbt.training.sampling import RegionSampler, TrainingScans
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.protocol import Example, Log
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats, transformed

ANGLE_STEPS_DEG = {Plane.HEAD: 20.0, Plane.ABDOMEN: 0.0, Plane.FEMUR: 15.0}
_FEATURES = 3000
_MAX_VISITS = 3600
_MAX_BONE_FINISHING_VISITS = 1000
_VISITS_PER_SCAN = 40
_MIN_SCANS = 5
_SIZE_MARGINS = (0.9, 1.15)
"""The search goes this far below the smallest labelled size, and above the largest."""
_SIZES_ALWAYS_SEARCHED = (0.12, 0.5)
_RARITY_POWER, _RARITY_FLOOR_SHARE = 0.6, 0.01
_FINEST_HALF_SIDE_PX = 0.8
_STUMPS_BY_LEVEL = {COARSE: (10, 20, 40, 80, 140, 200), FINE: (16, 40, 80, 140, 200, 300)}
_RIGHT_SHARES = {COARSE: 1e-4, FINE: 2e-3}
"""Of the hypotheses that each stage tries."""


@dataclass(frozen=True, slots=True)
class Recipe:
    seed: int = 0
    is_full: bool = False
    """Whether to grow full binary trees, and not constrained ones."""
    is_as_published: bool = False


def _search_space(scans: list[Example], plane: Plane) -> Anatomy:
    step_deg = ANGLE_STEPS_DEG[plane]
    fixed_angle_deg = None if step_deg else 0
    regions = [Region.around(scan.shapes[plane], fixed_angle_deg) for scan in scans]
    radii = [
        region.along / math.sqrt(scan.frame.size)
        for region, scan in zip(regions, scans, strict=True)
    ]
    aspect = float(np.median([region.across / region.along for region in regions]))
    below, above = _SIZE_MARGINS
    return Anatomy(
        is_line=plane.structures[0].is_line,
        angle_step_deg=step_deg,
        aspect=aspect,
        smallest=min(below * min(radii), *_SIZES_ALWAYS_SEARCHED),
        largest=max(above * max(radii), *_SIZES_ALWAYS_SEARCHED),
    )


def _favouring_rare_sizes(scans: list[Example], plane: Plane) -> Floats:
    """First-trimester anatomy is small, looks different, and is otherwise lost as an outlier."""
    log_sizes = np.log([scan.shapes[plane].radius / math.sqrt(scan.frame.size) for scan in scans])
    bins = ((log_sizes - log_sizes.min()) / COARSE.size_step).astype(int)
    scans_of_like_size = np.bincount(bins)[bins]
    weights: Floats = (scans_of_like_size + _RARITY_FLOOR_SHARE * len(scans)) ** -_RARITY_POWER
    return weights / float(weights.sum())


def train_detector(examples: list[Example], plane: Plane, recipe: Recipe) -> Detector:
    """`examples` are at the working size, and include the scans of other planes."""
    own = [example for example in examples if plane in example.shapes]
    by_plane = {each: [scan for scan in examples if scan.plane == each] for each in Plane}
    others = [group for each, group in by_plane.items() if group and each != plane]
    anatomy = _search_space(own, plane)
    visits = min(_MAX_VISITS, _VISITS_PER_SCAN * len(own))
    chances = _favouring_rare_sizes(own, plane)
    scans = TrainingScans(plane, anatomy, own, chances, others, visits)
    rng = np.random.default_rng([recipe.seed, list(Plane).index(plane)])

    def grown(stage: Stage) -> Tree:
        finest = _FINEST_HALF_SIDE_PX * ANATOMY_SHARE / stage.radius_px
        channels = 1 if recipe.is_as_published else CHANNELS
        features = random_features(rng, _FEATURES, finest, anatomy.is_line, channels)
        sampler = RegionSampler(rng, scans, stage, features)
        grower = Grower(rng, features, _STUMPS_BY_LEVEL[stage], recipe.is_full, sampler.negatives)
        return grower.tree(sampler.positives(), prior=_RIGHT_SHARES[stage])

    if recipe.is_as_published:
        return Detector(anatomy, AsPublished(grown(COARSE), grown(FINE)), least_evidence=None)
    unlabelled = [scan for scan in by_plane[plane] if plane not in scan.shapes]
    coarse = grown(COARSE)
    if anatomy.is_line:
        fewer_visits = replace(scans, visits=min(visits, _MAX_BONE_FINISHING_VISITS))
        trainer = FinishingTrainer(rng, fewer_visits, coarse, end_features(rng))
    else:
        trainer = FinishingTrainer(rng, scans, coarse, end_features=None)
    method, least_evidence = trainer.train(unlabelled)
    return Detector(anatomy, method, least_evidence)


def at_working_size(example: Example) -> Example:
    frame, matrix = grids.working_frame(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(
    examples: Iterable[Example], out: Path, *, plane: Plane | None, recipe: Recipe, log: Log
) -> None:
    """Train for one plane, or for each that has enough labelled scans."""
    shrunk = [at_working_size(example) for example in examples]
    detectors = {}
    for each in ANGLE_STEPS_DEG:
        labelled = [scan for scan in shrunk if each in scan.shapes]
        if plane in (None, each) and len(labelled) >= _MIN_SCANS:
            log(f"Training on the {each}")
            started = time.monotonic()
            detectors[each] = train_detector(shrunk, each, recipe)
            log(f"Done in {time.monotonic() - started:.0f} s")
    if not detectors:
        raise UsageError(f"cpbt needs at least {_MIN_SCANS} labelled heads, abdomens or femurs.")
    save_detectors(out, detectors)
