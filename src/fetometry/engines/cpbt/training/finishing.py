"""Training the steps after the coarse search, and setting the least evidence that is measured."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fetometry.engines.augmenting import Rng, retuned, shadowed
from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.finishing import LAST_STEP, Aligned, Aligner, Hypotheses, Verifier
from fetometry.engines.cpbt.search import BestFit, Search
from fetometry.engines.cpbt.training.ends import EndSamples, end_samples, end_tree
from fetometry.engines.cpbt.training.sampling import TrainingScans
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.holdout import dealt, least_score
from fetometry.engines.protocol import Example
from fetometry.model.geometry import Floats, Frame, Segment, Shape
from fetometry.parallel import thread_map

# Augmentation.
_RETUNED_SHARE, _SHADOWED_SHARE = 0.7, 0.3
_RETUNING_STRENGTH = 0.7

# The aligner.
_ERRORS_RADII = (0.13, 0.07, 0.035)
"""The standard deviations of the errors that the aligner's steps learn to correct."""
_BONE_END_ERROR, _DISTORTION_ERROR, _SIZE_ERROR = 1.2, 0.6, 0.7
"""As multiples of those. A coarse hypothesis is more often the wrong size than the wrong shape."""
_STARTS_PER_VISIT = 4
_RIDGE = 0.04

# The verifier.
_RIGHT_RADII, _WRONG_RADII = 0.14, 0.23
"""A hypothesis that is between these distances from the truth teaches nothing."""
_NEAR_START_ERRORS_RADII = (0.05, 0.05, 0.2)
_VERIFIER_VISITS_RATIO = 2
"""It makes this many times the aligner's visits."""
_OWN_VISITS_PER_OTHER = 3
_SEARCH_EVERY = 4
_FOLDS = 4
_HIDDEN_UNITS = 64
_WEIGHT_DECAY = 0.1
_SAMPLES_SHOWN = 500_000
_BONE_COMPONENTS, _ELLIPSE_COMPONENTS = 128, 400
_HALF_WHITENING, _VARIANCE_FLOOR = -0.25, 1e-4
_WEIGHT_DIGITS = 4
"""Unused weights decay to subnormal numbers, on which processors are very slow."""
_SURE_LOG_ODDS = 0.0
"""A scan with no shapes is model-labelled if its evidence is above this."""

# The limit.
_CHECKED_SCANS = 200
_CHECKED_SCANS_PER_OTHER_PLANE = 80
_MOST_PASSED_SHARE = 0.075
"""Of the visits that have a wrong hypothesis, on any plane."""
_MOST_PASSED_AS_BONE_SHARE = 0.025
"""Of the scans of other planes."""
_AMBIGUOUS_EVIDENCE = -20.0
"""An ambiguous finding is refused whatever its evidence, so it counts as having none."""


class _AugmentedScan(NamedTuple):
    """One augmented copy of a scan."""

    rng: Rng
    scan: Example
    fold: int
    is_searched: bool
    """Otherwise its hypotheses start near the truth, which is cheaper."""


@dataclass(frozen=True, slots=True)
class _AlignedHypotheses:
    """Those of one visit."""

    fold: int
    features: Floats
    distances: Floats
    """From the truth, which is infinitely far on a scan of another plane."""
    ends: EndSamples | None
    """Only a bone has these."""


def _evenly_spread(count: int, among: int) -> list[int]:
    """So many indices, which repeat if there are too few to choose among."""
    return [turn * among // count for turn in range(count)]


def _displaced(rng: Rng, shape: Shape, error_radii: float) -> Shape:
    """The shape with a random error, of about this size."""
    change = rng.normal(0, error_radii, 5)
    if isinstance(shape, Segment):
        change = _BONE_END_ERROR * change[:4]
    else:
        stretches_and_shear, stretches = change[2:], change[2:4]
        stretches_and_shear *= _DISTORTION_ERROR
        stretches += rng.normal(0, _SIZE_ERROR * error_radii)
    return poses.corrected(poses.pose_of(shape, is_upright=False), change)


def _ridge(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    from sklearn.linear_model import Ridge

    fitted = Ridge(_RIDGE * len(features), copy_X=False).fit(features, targets)
    return fitted.coef_.T, fitted.intercept_


def _fold_verifiers(seen: list[_AlignedHypotheses], components: int, seed: int) -> list[Verifier]:
    """One for each fold, which learns from all the others."""
    from sklearn.decomposition import PCA
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    folds = np.concatenate([np.full(len(each.distances), each.fold) for each in seen])
    distances = np.concatenate([each.distances for each in seen])
    features = np.concatenate([each.features for each in seen])
    is_right, is_wrong = distances < _RIGHT_RADII, distances > _WRONG_RADII

    # Few scans cannot teach a weight for every feature. They can for the main components.
    principal = PCA(components, svd_solver="covariance_eigh").fit(features)
    gains = (principal.explained_variance_ + _VARIANCE_FLOOR) ** _HALF_WHITENING
    projection = principal.components_.T * gains
    shift = principal.mean_ @ projection
    projected = features @ projection - shift

    verifiers = []
    for fold in range(_FOLDS):
        rows = (is_right | is_wrong) & (folds != fold)
        epochs = max(1, _SAMPLES_SHOWN // int(rows.sum()))
        perceptron = MLPClassifier(
            (_HIDDEN_UNITS,), alpha=_WEIGHT_DECAY, max_iter=epochs, random_state=seed + fold
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            perceptron.fit(projected[rows], is_right[rows])
        hidden, output = (weights.round(_WEIGHT_DIGITS) for weights in perceptron.coefs_)
        hidden_offsets, output_offset = perceptron.intercepts_
        # The projection is folded into the hidden layer.
        verifiers.append(
            Verifier(
                projection @ hidden, hidden_offsets - shift @ hidden, output[:, 0], output_offset
            )
        )
    return verifiers


def _ensemble(verifiers: list[Verifier]) -> Verifier:
    """One perceptron that gives the mean of several."""
    return Verifier(
        hidden=np.hstack([each.hidden for each in verifiers]),
        hidden_offsets=np.hstack([each.hidden_offsets for each in verifiers]),
        output=np.hstack([each.output for each in verifiers]) / len(verifiers),
        output_offset=np.hstack([each.output_offset for each in verifiers]).mean(keepdims=True),
    )


def _top_wrong_evidence(seen: list[_AlignedHypotheses], verifiers: list[Verifier]) -> list[float]:
    """For each visit that has wrong hypotheses, by the verifier that never saw it."""
    evidence = []
    for hypotheses in seen:
        wrong = hypotheses.features[hypotheses.distances > _WRONG_RADII]
        if len(wrong):
            evidence.append(verifiers[hypotheses.fold].log_odds(wrong).max())
    return evidence


@dataclass(frozen=True, slots=True)
class FinishingTrainer:
    rng: Rng
    scans: TrainingScans
    coarse: Tree
    end_features: Floats | None
    """Only a bone has these."""

    def _augmented(self, rng: Rng, scan: Example) -> tuple[Frame, Shape | None]:
        frame, shape = self.scans.turned(rng, scan)
        if rng.random() < _RETUNED_SHARE:
            if rng.random() < _SHADOWED_SHARE:
                frame = shadowed(rng, frame)
            frame = retuned(rng, frame, _RETUNING_STRENGTH)
        return frame, shape

    def _corrections(self, rng: Rng) -> tuple[Floats, Floats]:
        """Features and their right corrections, with the aligner's steps taking turns by row."""
        frame, truth = self._augmented(rng, self.scans.own[self.scans.draw(rng)])
        assert truth is not None
        starts = [
            _displaced(rng, truth, error_radii)
            for _ in range(_STARTS_PER_VISIT)
            for error_radii in _ERRORS_RADII
        ]
        placed, features = Hypotheses(Search(frame, self.scans.anatomy)).described(starts)
        return features, np.array([poses.correction(pose, truth) for pose in placed], np.float32)

    def _aligner(self) -> Aligner:
        visits = thread_map(self._corrections, self.rng.spawn(self.scans.visits))
        features, targets = map(np.concatenate, zip(*visits, strict=True))
        steps = len(_ERRORS_RADII)
        rows_by_step = [slice(step, None, steps) for step in range(steps)]
        fits = [_ridge(features[rows], targets[rows]) for rows in rows_by_step]
        weights, offsets = zip(*fits, strict=True)
        return Aligner(np.array(weights), np.array(offsets))

    def _hypotheses_of(self, aligner: Aligner, visit: _AugmentedScan) -> _AlignedHypotheses:
        frame, truth = self._augmented(visit.rng, visit.scan)
        search = Search(frame, self.scans.anatomy)
        hypotheses = Hypotheses(search)
        if visit.is_searched or truth is None:
            shapes = hypotheses.aligned(search.coarse_shapes(self.coarse), aligner)
        else:
            starts = [_displaced(visit.rng, truth, error) for error in _NEAR_START_ERRORS_RADII]
            shapes = hypotheses.aligned(starts, aligner, first_step=LAST_STEP)
        _, features = hypotheses.described(shapes)
        distances = [poses.distance(truth, shape) if truth else np.inf for shape in shapes]
        ends = None
        if self.end_features is not None:
            ends = end_samples(visit.rng, search.pyramid, truth, shapes, self.end_features)
        return _AlignedHypotheses(visit.fold, features, np.array(distances), ends)

    def _visited(self, aligner: Aligner, scans: TrainingScans) -> list[_AlignedHypotheses]:
        """Right and wrong hypotheses for the verifier, from its own plane and from the others."""
        visits = []
        own_visits = _VERIFIER_VISITS_RATIO * scans.visits
        folds = dealt(scans.own, _FOLDS)
        for turn, rng in enumerate(self.rng.spawn(own_visits)):
            number = scans.draw(rng)
            is_searched = turn % _SEARCH_EVERY == 0
            visits.append(_AugmentedScan(rng, scans.own[number], folds[number], is_searched))
        for group in scans.others:
            group_visits = own_visits // _OWN_VISITS_PER_OTHER // len(scans.others)
            folds = dealt(group, _FOLDS)
            numbers = _evenly_spread(group_visits, among=len(group))
            for number, rng in zip(numbers, self.rng.spawn(group_visits), strict=True):
                visits.append(_AugmentedScan(rng, group[number], folds[number], is_searched=True))
        return list(thread_map(partial(self._hypotheses_of, aligner), visits))

    def _end_tree(self, seen: list[_AlignedHypotheses]) -> Tree | None:
        if self.end_features is None:
            return None
        return end_tree(self.rng, [each.ends for each in seen if each.ends], self.end_features)

    def _findings(self, by_fold: list[Aligned], scans: list[Example], count: int) -> list[BestFit]:
        """Of so many scans, each by the method that never saw its patient.

        If there are too few scans, augmented copies make up the number.
        """
        folds = dealt(scans, _FOLDS)
        numbers = _evenly_spread(min(count, len(scans)), among=len(scans))

        def finding_of(numbered_rng: tuple[int, Rng]) -> BestFit:
            turn, rng = numbered_rng
            number = numbers[turn % len(numbers)]
            frame = scans[number].frame
            if turn >= len(numbers):
                frame, _ = self._augmented(rng, scans[number])
            method = by_fold[int(folds[number])]
            return method.find(Search(frame, self.scans.anatomy))

        return list(thread_map(finding_of, enumerate(self.rng.spawn(count))))

    def _model_labelled(self, method: Aligned, unlabelled: list[Example]) -> TrainingScans:
        """Those scans without shapes on which the method is sure of one."""
        scans = self.scans
        searches = (Search(scan.frame, scans.anatomy) for scan in unlabelled)
        findings = thread_map(method.find, searches)
        own = [
            replace(scan, shapes={scans.plane: found.shape})
            for scan, found in zip(unlabelled, findings, strict=True)
            if found.evidence > _SURE_LOG_ODDS
        ]
        visits = scans.visits * len(own) // (len(own) + len(scans.own))
        even_chances = np.ones(len(own)) / len(own)
        return replace(scans, own=own, chances=even_chances, others=[], visits=visits)

    def _least_evidence(self, seen: list[_AlignedHypotheses], by_fold: list[Aligned]) -> float:
        own = self.scans.own
        count = max(len(own), min(_CHECKED_SCANS, self.scans.visits // _SEARCH_EVERY))
        right = [found.evidence for found in self._findings(by_fold, own, count)]
        if self.end_features is None:
            wrong = _top_wrong_evidence(seen, [method.verifier for method in by_fold])
            return least_score(right, wrong, _MOST_PASSED_SHARE)
        # What was kept of each visit lacks the ends' evidence, so other planes are searched anew.
        wrong = []
        for group in self.scans.others:
            count = min(len(group), _CHECKED_SCANS_PER_OTHER_PLANE)
            for found in self._findings(by_fold, group, count):
                wrong.append(_AMBIGUOUS_EVIDENCE if found.is_ambiguous else found.evidence)
        return least_score(right, wrong, _MOST_PASSED_AS_BONE_SHARE)

    def train(self, unlabelled: list[Example]) -> tuple[Aligned, float]:
        """The method, and its least evidence. `unlabelled` scans show the plane, with no shapes."""
        aligner = self._aligner()
        seed = int(self.rng.integers(2**31))
        components = _BONE_COMPONENTS if self.scans.anatomy.is_line else _ELLIPSE_COMPONENTS
        seen = self._visited(aligner, self.scans)
        verifiers = _fold_verifiers(seen, components, seed)

        first_method = Aligned(self.coarse, aligner, _ensemble(verifiers))
        model_labelled = self._model_labelled(first_method, unlabelled)
        if model_labelled.own:
            seen += self._visited(aligner, model_labelled)
            verifiers = _fold_verifiers(seen, components, seed)

        by_fold = []
        for fold, verifier in enumerate(verifiers):
            ends = self._end_tree([each for each in seen if each.fold != fold])
            by_fold.append(Aligned(self.coarse, aligner, verifier, ends))
        method = Aligned(self.coarse, aligner, _ensemble(verifiers), self._end_tree(seen))
        return method, self._least_evidence(seen, by_fold)
