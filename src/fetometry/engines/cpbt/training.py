"""Training the coarse, fine and finest trees of each anatomy."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fetometry.anatomy import Plane
from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.boosting import Branch, Grower, boost, flattened
from fetometry.engines.cpbt.engine import save_detectors
from fetometry.engines.cpbt.grids import COARSE, FINE, FINEST, Anatomy, Stage
from fetometry.engines.cpbt.haar import random_features
from fetometry.engines.cpbt.regions import ANATOMY_SHARE, Region
from fetometry.engines.cpbt.sampling import Sampler
from fetometry.engines.cpbt.search import Detector
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.protocol import Example, Log
from fetometry.errors import UsageError
from fetometry.geometry import Floats, transformed

_ANGLE_STEPS_DEG = {Plane.HEAD: 20.0, Plane.ABDOMEN: 0.0, Plane.FEMUR: 10.0}
_FEATURES = 3000
_MAX_VISITS = 3600
_VISITS_PER_SCAN = 40
_MIN_SCANS = 5
_JUDGE_STUMPS = 1000
_JUDGE_REACH = 0.8
"""The judge must accept what the fine stage finds, which is less exact than a grid point."""
# The stumps at each of the six levels, and the share of a search's hypotheses that are right.
_RECIPES = {
    COARSE: ((10, 20, 40, 80, 140, 200), 1e-4),
    FINE: ((16, 40, 80, 140, 200, 300), 2e-3),
    FINEST: ((24, 60, 100, 160, 200, 200), 2e-3),
}


def _search_space(scans: list[Example], plane: Plane) -> Anatomy:
    step_deg = _ANGLE_STEPS_DEG[plane]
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


def train_detector(
    examples: list[Example], plane: Plane, seed: int, is_full: bool, log: Log
) -> Detector:
    """`examples` are at the working size, and include the scans of other planes."""
    scans = [example for example in examples if plane in example.shapes]
    # A chest looks too like an abdomen to serve as its background.
    lookalikes = (plane, Plane.THORAX) if plane == Plane.ABDOMEN else (plane,)
    backgrounds = [e for e in examples if e.plane not in (*lookalikes, Plane.OTHER)]
    anatomy = _search_space(scans, plane)
    odds = _favouring_rare_sizes(scans, plane)
    trees: list[Tree] = []
    rng = np.random.default_rng([seed, list(Plane).index(plane)])
    visits = min(_MAX_VISITS, _VISITS_PER_SCAN * len(scans))
    started = time.monotonic()

    def sampler_for(stage: Stage) -> Sampler:
        features = random_features(
            rng, _FEATURES, 0.8 * ANATOMY_SHARE / stage.radius_px, anatomy.is_line
        )
        return Sampler(rng, scans, odds, backgrounds, plane, anatomy, stage, features, visits)

    def keep(tree: Tree) -> None:
        trees.append(tree)
        log(f"{plane}: tree {len(trees)} of 4 done at {time.monotonic() - started:.0f} s")

    for stage, (stumps, prior) in _RECIPES.items():
        sampler = sampler_for(stage)
        keep(
            Grower(rng, sampler.features, stumps, is_full, sampler.negatives).tree(
                sampler.positives(), prior
            )
        )
    sampler = sampler_for(FINE)
    judge = boost(
        rng, sampler.positives(_JUDGE_REACH), sampler.false_findings(trees), _JUDGE_STUMPS
    )
    keep(flattened(Branch(0.5, judge, (Branch(0.0), Branch(1.0))), sampler.features))
    return Detector(anatomy, tuple(trees))


def at_working_size(example: Example) -> Example:
    frame, matrix = grids.working_frame(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(
    examples: Iterable[Example],
    out: Path,
    *,
    plane: Plane | None,
    seed: int,
    is_full: bool,
    log: Log,
) -> None:
    """Train for one plane, or for each that has enough labelled scans."""
    shrunk = list(map(at_working_size, examples))
    planes = [
        candidate
        for candidate in _ANGLE_STEPS_DEG
        if plane in (None, candidate) and sum(candidate in e.shapes for e in shrunk) >= _MIN_SCANS
    ]
    if not planes:
        raise UsageError(f"cpbt needs at least {_MIN_SCANS} labelled heads, abdomens or femurs.")
    save_detectors(out, {each: train_detector(shrunk, each, seed, is_full, log) for each in planes})
