"""Training the aligner and the judge, and setting the least evidence that is measured."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fetometry.engines.augmenting import Rng, retuned, shadowed
from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.finishing import Aligned, Aligner, Hypotheses, Judge
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.training.sampling import Scans
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.holdout import dealt, least_score
from fetometry.engines.protocol import Example
from fetometry.model.geometry import Floats, Frame, Segment, Shape
from fetometry.parallel import thread_map

_ERRORS_RADII = (0.13, 0.07, 0.035)
"""The standard deviations of the errors that the aligner's steps learn to correct."""
_STARTS_PER_VISIT, _RIDGE = 4, 0.04
_RIGHT_RADII, _WRONG_RADII = 0.14, 0.23
_FOLDS, _UNITS, _SAMPLES_SHOWN = 4, 64, 500_000
_BONE_COMPONENTS, _ELLIPSE_COMPONENTS = 128, 400
_SURE_LOG_ODDS = 0.0
"""A scan with no shapes is model-labelled if its evidence is above this."""
_CHECKED_SCANS = 200
_MOST_PASSED_SHARE = 0.075


@dataclass(frozen=True, slots=True)
class _Seen:
    """Aligned hypotheses on one scan."""

    fold: int
    features: Floats
    distances: Floats
    """From the truth, which is infinitely far on a scan of another plane."""


def _displaced(rng: Rng, shape: Shape, error_radii: float) -> Shape:
    change = rng.normal(0, error_radii, 5)
    if isinstance(shape, Segment):
        change = 1.2 * change[:4]
    else:  # A coarse hypothesis is more often the wrong size than the wrong shape.
        change[2:] *= 0.6
        change[2:4] += rng.normal(0, 0.7 * error_radii)
    return poses.corrected(poses.pose_of(shape, is_upright=False), change)


def _ridge(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    from sklearn.linear_model import Ridge

    fitted = Ridge(_RIDGE * len(features), copy_X=False).fit(features, targets)
    return fitted.coef_.T, fitted.intercept_


def _judges(seen: list[_Seen], components: int, seed: int) -> list[Judge]:
    """One for each fold, which learns from all the others."""
    from sklearn.decomposition import PCA
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    folds = np.concatenate([np.full(len(each.distances), each.fold) for each in seen])
    distances = np.concatenate([each.distances for each in seen])
    features = np.concatenate([each.features for each in seen])
    # Few scans cannot teach a weight for every feature. They can for the main components.
    principal = PCA(components, svd_solver="covariance_eigh").fit(features)
    projection = principal.components_.T * (principal.explained_variance_ + 1e-4) ** -0.25
    shift = principal.mean_ @ projection
    projected, judges = features @ projection - shift, []
    for fold in range(_FOLDS):
        rows = ((distances < _RIGHT_RADII) | (distances > _WRONG_RADII)) & (folds != fold)
        epochs = max(1, _SAMPLES_SHOWN // int(rows.sum()))
        fitted = MLPClassifier((_UNITS,), alpha=0.1, max_iter=epochs, random_state=seed + fold)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted.fit(projected[rows], distances[rows] < _RIGHT_RADII)
        # Unused weights decay to subnormal numbers, on which processors are very slow.
        hidden, output = (w.round(4) for w in fitted.coefs_)
        offsets = fitted.intercepts_
        judges.append(
            Judge(projection @ hidden, offsets[0] - shift @ hidden, output[:, 0], offsets[1])
        )
    return judges


def _panel(judges: list[Judge]) -> Judge:
    """One perceptron that gives the mean of several."""
    hidden, hidden_offsets, output, output_offset = map(np.hstack, zip(*judges, strict=True))
    return Judge(hidden, hidden_offsets, output / len(judges), output_offset.mean(keepdims=True))


@dataclass(frozen=True, slots=True)
class Teacher:
    rng: Rng
    scans: Scans
    coarse: Tree

    def _varied(self, rng: Rng, scan: Example) -> tuple[Frame, Shape | None]:
        frame, shape = self.scans.turned(rng, scan)
        if rng.random() < 0.7:
            frame = retuned(rng, shadowed(rng, frame) if rng.random() < 0.3 else frame, 0.7)
        return frame, shape

    def _corrections(self, rng: Rng) -> tuple[Floats, Floats]:
        frame, truth = self._varied(rng, self.scans.own[self.scans.draw(rng)])
        assert truth is not None
        starts = [_displaced(rng, truth, e) for e in _ERRORS_RADII * _STARTS_PER_VISIT]
        placed, features = Hypotheses(Search(frame, self.scans.anatomy)).described(starts)
        return features, np.array([poses.correction(pose, truth) for pose in placed], np.float32)

    def _aligner(self) -> Aligner:
        visits = thread_map(self._corrections, self.rng.spawn(self.scans.visits))
        features, targets = map(np.concatenate, zip(*visits, strict=True))
        steps = len(_ERRORS_RADII)
        fits = [_ridge(features[step::steps], targets[step::steps]) for step in range(steps)]
        return Aligner(*map(np.array, zip(*fits, strict=True)))

    def _seen(self, aligner: Aligner, job: tuple[Rng, Example, int, bool]) -> _Seen:
        """What a search ends with or, more cheaply, what a start near the truth does."""
        rng, scan, fold, is_searched = job
        frame, truth = self._varied(rng, scan)
        search = Search(frame, self.scans.anatomy)
        hypotheses = Hypotheses(search)
        if is_searched or truth is None:
            starts = search.coarse_shapes(self.coarse)
            shapes = hypotheses.aligned(starts, aligner)
        else:
            starts = [_displaced(rng, truth, error) for error in (0.05, 0.05, 0.2)]
            shapes = hypotheses.aligned(starts, aligner, first_step=-1)
        distances = [poses.distance(truth, shape) if truth else np.inf for shape in shapes]
        return _Seen(fold, hypotheses.described(shapes)[1], np.array(distances))

    def _unseen_evidence(self, aligner: Aligner, judges: list[Judge]) -> list[float]:
        """Of plain scans, each by the judge that never saw its patient."""
        own, folds = self.scans.own, dealt(self.scans.own, _FOLDS)

        def evidence(job: tuple[int, Rng]) -> float:
            turn, number = divmod(job[0], len(own))
            frame = self._varied(job[1], own[number])[0] if turn else own[number].frame
            method = Aligned(self.coarse, aligner, judges[folds[number]])
            return method.find(Search(frame, self.scans.anatomy))[1]

        count = max(len(own), min(_CHECKED_SCANS, self.scans.visits // 4))
        return list(thread_map(evidence, enumerate(self.rng.spawn(count))))

    def _visited(self, aligner: Aligner, scans: Scans) -> list[_Seen]:
        folds, jobs = dealt(scans.own, _FOLDS), []
        for turn, rng in enumerate(self.rng.spawn(2 * scans.visits)):
            number = scans.draw(rng)
            jobs.append((rng, scans.own[number], folds[number], turn % 4 == 0))
        for group in scans.others:
            folds = dealt(group, _FOLDS)
            visits = 2 * scans.visits // 3 // len(scans.others)
            for turn, rng in enumerate(self.rng.spawn(visits)):
                number = turn * len(group) // visits
                jobs.append((rng, group[number], folds[number], True))
        return list(thread_map(partial(self._seen, aligner), jobs))

    def _model_labelled(self, method: Aligned, unlabelled: list[Example]) -> Scans:
        """Those scans without shapes on which the method is sure of one."""
        scans = self.scans
        found = thread_map(lambda scan: method.find(Search(scan.frame, scans.anatomy)), unlabelled)
        own = [
            replace(scan, shapes={scans.plane: shape})
            for scan, (shape, evidence) in zip(unlabelled, found, strict=True)
            if evidence > _SURE_LOG_ODDS
        ]
        visits = scans.visits * len(own) // (len(own) + len(scans.own))
        return replace(scans, own=own, odds=np.ones(len(own)) / len(own), others=[], visits=visits)

    def taught(self, unlabelled: list[Example]) -> tuple[Aligned, float]:
        """The method, and its least evidence. `unlabelled` scans show the plane, with no shapes."""
        aligner, seed = self._aligner(), int(self.rng.integers(2**31))
        components = _BONE_COMPONENTS if self.scans.anatomy.is_line else _ELLIPSE_COMPONENTS
        seen = self._visited(aligner, self.scans)
        judges = _judges(seen, components, seed)
        more = self._model_labelled(Aligned(self.coarse, aligner, _panel(judges)), unlabelled)
        if more.own:
            seen += self._visited(aligner, more)
            judges = _judges(seen, components, seed)
        wrong = [
            judges[each.fold].log_odds(each.features[is_wrong]).max()
            for each in seen
            if (is_wrong := each.distances > _WRONG_RADII).any()
        ]
        least = least_score(self._unseen_evidence(aligner, judges), wrong, _MOST_PASSED_SHARE)
        return Aligned(self.coarse, aligner, _panel(judges)), least
