"""Setting a model's limits, thresholds and intervals on patients that its weights have not seen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.findings import Finding
from fetometry.engines.net.model import Limits, Tuning
from fetometry.engines.net.training.intervals import HeldOutError, interval_factors, size_gains
from fetometry.engines.net.training.scanners import on_any_scanner
from fetometry.engines.net.training.scenes import Scene
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import transformed
from fetometry.model.vocabulary import OFF_PLANE, Criterion, Subplane

_DOUBTFUL_SHARE = 0.05
"""Of true views, plain and on other scanners. A rarer quantile would rest on a few odd scans."""
_DOUBTFUL_EVIDENCE = 2.0
"""How far under that a view is still measured. A site left out of training scores so much less."""
_MOST_OF_USUAL_DOUBT = 2.1
"""An outline with more than this many times the median doubt is too unclear to measure."""
_VIEWS_APART = 0.5
"""A view may have few scans, so its limits stay this close to those of all views together."""
_CANDIDATE_SHARE, _CANDIDATE_REACHES = 0.03, (2.0, 4.0)
"""Of other views, at most this share is offered. The reach stays between these two."""
_COSTS_OF_PASSING = {Criterion.NO_CEREBELLUM: 2}
"""A cerebellar head that passes gives a wrong number. A good one that fails only ranks lower."""
_BLUNT_ENDS_SHARE = 0.1
_LEAST_SCANS = 20
_THRESHOLDS_TRIED = 400
_OTHER_SCANNER_ROWS, _OTHER_SCANNER_BLUR_PX = 256, 2.0


class _Found(NamedTuple):
    example: Example
    finding: Finding


def _found(engine: NetEngine, examples: Iterable[Example]) -> list[_Found]:
    """What the engine finds on standard views when it is told each one's plane."""
    found = []
    for example in examples:
        if example.plane in engine.model.planes:
            finding = next(engine.findings(example.frame, example.plane), None)
            if finding:
                found.append(_Found(example, finding))
    return found


def on_another_scanner(rng: Rng, example: Example) -> Example:
    shrink = _OTHER_SCANNER_ROWS / len(example.frame)
    small, to_small = rescaled(example.frame, shrink, shrink)
    scene = Scene(small, transformed(example.shapes, to_small))
    scene = on_any_scanner(rng, scene, _OTHER_SCANNER_BLUR_PX, strength=0.8)
    return replace(example, frame=scene.image, shapes=scene.shapes, landmarks={})


def _limits(found: list[_Found]) -> dict[str, Limits]:
    by_plane = defaultdict(list)
    for example, finding in found:
        if example.subplane not in OFF_PLANE:
            by_plane[finding.plane].append(finding)
    most_doubts, clear_evidence = {}, {}
    for plane, findings in by_plane.items():
        if len(findings) >= 2 * _LEAST_SCANS:
            most = _MOST_OF_USUAL_DOUBT * float(np.median([each.doubt for each in findings]))
            most_doubts[plane] = round(most, 4)
            clear_evidence[plane] = [each.evidence for each in findings if each.doubt <= most]
    if not clear_evidence:
        return {}

    usual = np.quantile(np.concatenate(list(clear_evidence.values())), _DOUBTFUL_SHARE)
    limits = {}
    for plane, evidence in clear_evidence.items():
        own = np.quantile(evidence, _DOUBTFUL_SHARE)
        sure = round(float(np.clip(own, usual - _VIEWS_APART, usual + _VIEWS_APART)), 3)
        least = round(sure - _DOUBTFUL_EVIDENCE, 3)
        limits[plane.value] = Limits(least, sure, most_doubts[plane])
    return limits


def _candidate_reach(engine: NetEngine, others: list[Example]) -> float:
    """How far under its limit a finding may be, and still be rare on other views."""
    least_reach, most_reach = _CANDIDATE_REACHES
    shortfalls = []
    for example in others:
        findings = engine.findings(example.frame, None)
        surpluses = [engine.surplus(each) for each in findings if engine.is_clear(each)]
        shortfalls.append(-max(surpluses, default=-most_reach))
    reach = float(np.quantile(shortfalls, _CANDIDATE_SHARE))
    return round(min(max(reach, least_reach), most_reach), 3)


def _balanced_threshold(met: list[float], unmet: list[float], cost_of_passing: float) -> float:
    """The score at which the errors on either side cost as much."""
    scores = np.linspace(min(unmet), max(met), _THRESHOLDS_TRIED)
    missed = (np.array(met) < scores[:, None]).mean(1)
    passed = (np.array(unmet) >= scores[:, None]).mean(1)
    gaps = np.abs(missed - cost_of_passing * passed)
    return round(float(np.median(scores[gaps == gaps.min()])), 3)


def _is_met(example: Example, criterion: Criterion) -> bool | None:
    """None where the labels do not say."""
    if criterion == Criterion.CAVUM_SEEN and "cavum" in example.landmarks:
        return example.landmarks["cavum"] is not None
    if criterion == Criterion.NO_CEREBELLUM and example.subplane not in (None, Subplane.OTHER):
        return example.subplane != Subplane.CEREBELLAR
    return None


def _thresholds(found: list[_Found]) -> dict[str, float]:
    scores: dict[tuple[Criterion, bool | None], list[float]] = defaultdict(list)
    for example, finding in found:
        for criterion, score in finding.scores.items():
            scores[criterion, _is_met(example, criterion)].append(score)
    thresholds = {}
    for criterion in Criterion:
        met, unmet = scores[criterion, True], scores[criterion, False]
        if min(len(met), len(unmet)) >= _LEAST_SCANS / 2:
            cost = _COSTS_OF_PASSING.get(criterion, 1)
            thresholds[criterion.value] = _balanced_threshold(met, unmet, cost)
    ends = scores[Criterion.CLEAR_ENDS, None]
    if len(ends) >= _LEAST_SCANS:
        bluntest = float(np.quantile(ends, _BLUNT_ENDS_SHARE))
        thresholds[Criterion.CLEAR_ENDS.value] = round(bluntest, 3)
    return thresholds


def _errors(engine: NetEngine, found: list[_Found]) -> list[HeldOutError]:
    errors = []
    for example, finding in found:
        if not engine.is_clear(finding):
            continue
        truth = biometry(example.shapes)
        for name, value in biometry(engine.shapes(finding)).items():
            if name in truth:
                errors.append(HeldOutError(name, truth[name] / value - 1, finding.doubt))
    return errors


def tuned(engine: NetEngine, examples: list[Example], seed: int) -> Tuning:
    """What too few scans cannot settle stays as the engine has it. Each step uses the last."""
    rng = np.random.default_rng(seed)
    model = engine.model
    plain = _found(engine, examples)
    foreign = _found(engine, (on_another_scanner(rng, example) for example in examples))
    model.tuning = replace(
        model.tuning,
        size_gains={},
        limits=model.tuning.limits | _limits(plain + foreign),
        thresholds=model.tuning.thresholds | _thresholds(plain),
    )
    others = [example for example in examples if example.plane == Plane.OTHER]
    if len(others) >= _LEAST_SCANS:
        model.tuning = replace(model.tuning, candidate_reach=_candidate_reach(engine, others))
    if sum(bool(example.shapes) for example, _ in plain) < _LEAST_SCANS:
        return model.tuning
    model.tuning = replace(model.tuning, size_gains=size_gains(_errors(engine, plain)))
    factors = interval_factors(_errors(engine, plain + foreign))
    return replace(model.tuning, interval_factors=model.tuning.interval_factors | factors)
