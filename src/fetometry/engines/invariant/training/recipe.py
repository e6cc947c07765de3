"""Learning a roundish structure, as published or with mined negatives."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.engines.holdout import least_score
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import fit_kernel, fit_linear
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window
from fetometry.engines.invariant.model import InvariantModel
from fetometry.engines.invariant.training.sampling import (
    FOLDS,
    DealtScan,
    Samples,
    WindowSampler,
    in_folds,
)
from fetometry.engines.protocol import Example, Log
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Ellipse, Floats, transformed
from fetometry.parallel import thread_map

WINDOW = Window(
    Descriptor(("INT", "SFS", "MGOF"), rings=5, wavelength_px=7.5), structure_px=11.5, radius_px=16
)
PUBLISHED_WINDOW = Window(Descriptor(wavelength_px=30), structure_px=30, radius_px=30, stride=3)
"""The wavelength is one heart radius, as the paper's 75 pixels roughly are on its small scans."""
_MIN_SCANS = 4

# The sizes that are searched: between these quantiles of the labelled ones, with a margin.
_SIZE_QUANTILES = (0.01, 0.99)
_SIZE_MARGINS = (0.9, 1.1)

# Positives.
_POSITIVES, _MOST_POSITIVES_PER_SCAN = 3000, 60
_POSITIVES_PER_MODEL_LABEL = 4

# Negatives. A visit is one search of one augmented scan.
_OWN_REPEATS = 4
_EXTRA_OTHER_SCANS = 10
_RANDOM_VISITS_SHARE, _SHORTLIST_VISITS_SHARE = 0.33, 0.17
_FIRST_RANDOM_NEGATIVES, _FIRST_SHORTLISTED_NEGATIVES = 600, 2500
_MOST_MINED_PER_ROUND = 1500

# The thresholds.
_MOST_CHECKED_PER_PLANE = 300
_MOST_PASSED_SHARE = 0.25
"""One of the four other planes may look just like this one, as a chest does like an abdomen."""


@dataclass(frozen=True, slots=True)
class _StageRecipe:
    """How to train the scout, or the closer look."""

    window: Window
    mining_rounds: int
    visits_per_round: int
    sure_score: float
    """A scan with no shapes is model-labelled if it scores above this."""


_SCOUT_WINDOW = Window(
    Descriptor(("INT", "GRAD"), rings=5, wavelength_px=5),
    structure_px=8,
    radius_px=14,
    size_step=1.26,
    scored_count=6,
)
# The scout's visits cost less, and its score, a mean of several windows, runs lower.
_SCOUT = _StageRecipe(_SCOUT_WINDOW, mining_rounds=4, visits_per_round=1200, sure_score=-0.5)
_CLOSER_LOOK = _StageRecipe(WINDOW, mining_rounds=3, visits_per_round=800, sure_score=0.0)


class _Trained(NamedTuple):
    """One stage, with no threshold yet."""

    model: InvariantModel
    by_fold: list[InvariantModel]
    """The same, each with a kernel SVM that learned nothing from that fold."""


def _sizes(scans: list[Example], structure: str) -> tuple[float, float]:
    sizes = [scan.shapes[structure].radius / math.sqrt(scan.frame.size) for scan in scans]
    smallest, largest = (np.quantile(sizes, _SIZE_QUANTILES) * _SIZE_MARGINS).tolist()
    return smallest, largest


def _outlined(examples: Iterable[Example], structure: str) -> tuple[list[Example], Plane]:
    """The scans to learn from, and the plane that they show."""
    scans = [example for example in examples if isinstance(example.shapes.get(structure), Ellipse)]
    if len(scans) < _MIN_SCANS:
        raise UsageError(
            f"Training needs at least {_MIN_SCANS} scans with a {structure!r} ellipse."
        )
    return scans, statistics.mode(scan.plane for scan in scans)


def _other_planes(examples: list[Example], plane: Plane, rng: Rng) -> list[list[DealtScan]]:
    """The scans of each other plane, shuffled."""
    groups = []
    for other in Plane:
        if other != plane:
            group = in_folds([scan for scan in examples if scan.plane == other])
            groups.append([group[number] for number in rng.permutation(len(group))])
    return groups


def _scans_to_mine(own: list[DealtScan], others: list[list[DealtScan]]) -> list[DealtScan]:
    """No plane may crowd out the structure's own scans, whose near misses teach precision."""
    scans = own * _OWN_REPEATS
    most_per_plane = len(scans) + _EXTRA_OTHER_SCANS
    for group in others:
        scans += group[:most_per_plane]
    return scans


def _model_labelled(
    model: InvariantModel, unlabelled: list[DealtScan], sure_score: float
) -> list[DealtScan]:
    """Those scans without shapes on which the model is sure of one."""
    labelled = []
    for scan in unlabelled:
        frame = scan.example.frame
        circle, score = model.searched(frame, model.radii(frame))
        if score > sure_score:
            example = replace(scan.example, shapes={model.structure: circle})
            labelled.append(DealtScan(example, scan.fold))
    return labelled


def _trained(
    examples: list[Example], structure: str, stage: _StageRecipe, seed: int, log: Log
) -> _Trained:
    outlined, plane = _outlined(examples, structure)
    unlabelled = [scan for scan in examples if scan.plane == plane and structure not in scan.shapes]
    rng = np.random.default_rng(seed)
    own = in_folds(outlined)
    others = _other_planes(examples, plane, rng)
    mined = _scans_to_mine(own, others)
    visits = min(stage.visits_per_round, len(mined))
    sampler = WindowSampler(rng, structure, stage.window, _sizes(outlined, structure))

    positives = sampler.positives(own, min(_POSITIVES, _MOST_POSITIVES_PER_SCAN * len(own)))
    easy = sampler.random_misses(mined, int(_RANDOM_VISITS_SHARE * visits))
    linear = fit_linear(positives.descriptors, easy.descriptors)
    shortlisted = sampler.shortlisted_misses(mined, int(_SHORTLIST_VISITS_SHARE * visits), linear)
    linear = fit_linear(positives.descriptors, Samples.joined(easy, shortlisted).descriptors)
    log(f"Linear SVM on {len(positives)} positives and {len(easy) + len(shortlisted)} negatives")

    negatives = Samples.joined(
        easy.some(rng, _FIRST_RANDOM_NEGATIVES), shortlisted.some(rng, _FIRST_SHORTLISTED_NEGATIVES)
    )
    kernel = fit_kernel(positives.descriptors, negatives.descriptors)
    for _ in range(stage.mining_rounds):
        hard = sampler.hard_misses(mined, visits, linear, kernel)
        negatives = Samples.joined(negatives, hard.some(rng, _MOST_MINED_PER_ROUND))
        kernel = fit_kernel(positives.descriptors, negatives.descriptors)
    model = InvariantModel(structure, plane, stage.window, sampler.sizes, None, linear, kernel)

    labelled = _model_labelled(model, in_folds(unlabelled), stage.sure_score)
    if labelled:
        count = min(_POSITIVES, _POSITIVES_PER_MODEL_LABEL * len(labelled))
        positives = Samples.joined(positives, sampler.positives(labelled, count))
        model = replace(model, kernel=fit_kernel(positives.descriptors, negatives.descriptors))
    log(f"Kernel SVM with {len(model.kernel.supports)} support vectors")

    by_fold = [
        replace(model, kernel=fit_kernel(positives.outside(fold), negatives.outside(fold)))
        for fold in range(FOLDS)
    ]
    return _Trained(model, by_fold)


def _held_out_scores(scout: _Trained, closer: _Trained, scans: list[Example]) -> Floats:
    """A row for each checked scan: the scout's score, and that of the closer look at its find."""
    rows = []
    step = 1 + len(scans) // _MOST_CHECKED_PER_PLANE
    for example, fold in in_folds(scans)[::step]:
        frame = example.frame
        rough = scout.by_fold[fold].searched(frame, scout.model.radii(frame))
        close = closer.by_fold[fold].searched_near(frame, rough.circle)
        rows.append((rough.score, close.score))
    return np.reshape(rows, (-1, 2))


def _with_thresholds(scout: _Trained, closer: _Trained, examples: list[Example]) -> InvariantModel:
    """The two stages as one model. A finding must pass both, and they seldom err alike."""
    outlined, plane = _outlined(examples, closer.model.structure)
    others = [
        [scan for scan in examples if scan.plane == other] for other in Plane if other != plane
    ]
    right = _held_out_scores(scout, closer, outlined)
    wrong = np.concatenate([_held_out_scores(scout, closer, scans) for scans in others])
    scout_threshold, closer_threshold = (
        least_score(right_scores.tolist(), wrong_scores.tolist(), _MOST_PASSED_SHARE)
        for right_scores, wrong_scores in zip(right.T, wrong.T, strict=True)
    )
    limited_scout = replace(scout.model, threshold=scout_threshold)
    return replace(closer.model, threshold=closer_threshold, scout=limited_scout)


def train_model(
    examples: list[Example], structure: str, seed: int, log: Log, window: Window = WINDOW
) -> InvariantModel:
    """`examples` have been `prepared`, and include other planes. `window` is the closer look's."""
    log("Training the scout")
    scout = _trained(examples, structure, _SCOUT, seed, log)
    log("Training the closer look")
    closer = _trained(examples, structure, replace(_CLOSER_LOOK, window=window), seed, log)
    return _with_thresholds(scout, closer, examples)


def train_as_published(
    examples: Iterable[Example], structure: str, seed: int, window: Window = PUBLISHED_WINDOW
) -> InvariantModel:
    """One SVM, on the labelled window and one random window of each scan."""
    scans, plane = _outlined(examples, structure)
    rng = np.random.default_rng(seed)

    def positive_and_negative(rng_and_scan: tuple[Rng, Example]) -> Floats:
        rng, scan = rng_and_scan
        truth = scan.shapes[structure]
        windows = Level(scan.frame, truth.radius, window).all_windows()
        gaps = np.hypot(*(windows.circles[:, :2] - truth.centre).T)
        # In a close-up, no window may be a whole radius away.
        is_background = gaps >= min(truth.radius, gaps.max())
        background = rng.choice(np.flatnonzero(is_background))
        return windows.descriptors[[gaps.argmin(), background]]

    pairs = thread_map(positive_and_negative, zip(rng.spawn(len(scans)), scans, strict=True))
    positives, negatives = np.stack(list(pairs), axis=1)
    kernel = fit_kernel(positives, negatives)
    sizes = _sizes(scans, structure)
    return InvariantModel(
        structure, plane, window, sizes, threshold=None, linear=None, kernel=kernel
    )


def prepared(example: Example) -> Example:
    frame, matrix = detector.prepared(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(
    examples: Iterable[Example],
    out: Path,
    *,
    structure: str,
    choices: dict[str, Any],
    is_as_published: bool,
    seed: int,
    log: Log,
) -> None:
    """`choices` replaces fields of the descriptor."""
    window = PUBLISHED_WINDOW if is_as_published else WINDOW
    try:
        window = replace(window, descriptor=replace(window.descriptor, **choices))
    except ValueError as error:
        raise UsageError(str(error)) from error
    if is_as_published:
        model = train_as_published(examples, structure, seed, window)
    else:
        model = train_model(list(map(prepared, examples)), structure, seed, log, window)
    model.save(out)
