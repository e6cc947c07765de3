"""Setting a model's limits, thresholds and intervals on patients that its weights have not seen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fetometry.engines.augmenting import weakened
from fetometry.engines.net import trust
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.findings import Finding
from fetometry.engines.net.model import Limits, Tuning
from fetometry.engines.protocol import Example
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import OFF_PLANE, Criterion, Subplane

_REFUSED_SHARE, _DOUBTFUL_SHARE = 0.01, 0.05
"""Of true views, plain and weakened: those refused for their evidence, and those doubted."""
_MOST_OF_USUAL_DOUBT, _VIEWS_APART = 2.1, 0.5
_BLUNT_ENDS_SHARE = 0.1
_LEAST_SCANS = 20
Pairs = list[tuple[Example, Finding]]


def _found(engine: NetEngine, examples: Iterable[Example]) -> Pairs:
    pairs = []
    for example in (example for example in examples if example.plane in engine.model.planes):
        try:
            pairs.append((example, next(engine.findings(example.frame, example.plane))))
        except NoMeasurement:
            continue
    return pairs


def _on_a_basic_scanner(rng: np.random.Generator, frame: Frame) -> Frame:
    return weakened(rng, frame[:, ::-1], min(frame.shape) / 130)


def _limits(pairs: Pairs) -> dict[str, Limits]:
    """A view may have few scans, and one odd scan must not open the door to every other view."""
    by_plane = defaultdict(list)
    for example, finding in pairs:
        if example.subplane not in OFF_PLANE:
            by_plane[finding.plane].append((finding.evidence, finding.doubt))
    clear, most_doubts = {}, {}
    for plane, scores in by_plane.items():
        if len(scores) >= 2 * _LEAST_SCANS:
            evidence, doubts = np.transpose(scores)
            most_doubts[plane] = round(_MOST_OF_USUAL_DOUBT * float(np.median(doubts)), 4)
            clear[plane] = evidence[doubts <= most_doubts[plane]]
    shares, limits = (_REFUSED_SHARE, _DOUBTFUL_SHARE), {}
    for plane, evidence in clear.items():
        usual = np.quantile(np.concatenate(list(clear.values())), shares)
        near = np.clip(np.quantile(evidence, shares), usual - _VIEWS_APART, usual + _VIEWS_APART)
        least, sure = near.round(3).tolist()
        limits[plane.value] = Limits(least, sure, most_doubts[plane])
    return limits


def _even_threshold(met: list[float], unmet: list[float]) -> float:
    """The score at which as large a share is wrong on either side."""
    scores = np.linspace(min(unmet), max(met), 400)
    gaps = np.abs(
        (np.array(met) < scores[:, None]).mean(1) - (np.array(unmet) >= scores[:, None]).mean(1)
    )
    return round(float(np.median(scores[gaps == gaps.min()])), 3)


def _is_met(example: Example, criterion: Criterion) -> bool | None:
    if criterion == Criterion.CAVUM_SEEN and "cavum" in example.landmarks:
        return example.landmarks["cavum"] is not None
    if criterion == Criterion.NO_CEREBELLUM and example.subplane not in (None, Subplane.OTHER):
        return example.subplane != Subplane.CEREBELLAR
    return None


def _thresholds(pairs: Pairs) -> dict[str, float]:
    scores: dict[Criterion, dict[bool | None, list[float]]] = defaultdict(lambda: defaultdict(list))
    for example, finding in pairs:
        for criterion, score in finding.scores.items():
            scores[criterion][_is_met(example, criterion)].append(score)
    thresholds = {
        criterion.value: _even_threshold(each[True], each[False])
        for criterion, each in scores.items()
        if min(len(each[True]), len(each[False])) >= _LEAST_SCANS / 2
    }
    if len(ends := scores[Criterion.CLEAR_ENDS][None]) >= _LEAST_SCANS:
        thresholds[Criterion.CLEAR_ENDS.value] = round(
            float(np.quantile(ends, _BLUNT_ENDS_SHARE)), 3
        )
    return thresholds


def _errors(engine: NetEngine, pairs: Pairs) -> list[tuple[str, float, float]]:
    errors = []
    for example, finding in pairs:
        if finding.doubt <= engine.model.limits(Plane(finding.plane)).most_doubt:
            truth = biometry(example.shapes)
            values = biometry(engine.shapes(finding)).items()
            errors += [
                (n, truth[n] / value - 1, finding.doubt) for n, value in values if n in truth
            ]
    return errors


def tuned(engine: NetEngine, examples: list[Example], seed: int) -> Tuning:
    """What too few scans cannot settle stays as the engine has it."""
    rng, model = np.random.default_rng(seed), engine.model
    before = model.tuning
    plain = _found(engine, examples)
    weak = _found(engine, (replace(e, frame=_on_a_basic_scanner(rng, e.frame)) for e in examples))
    model.tuning = replace(
        before,
        size_gains={},
        limits=before.limits | _limits(plain + weak),
        thresholds=before.thresholds | _thresholds(plain),
    )
    if sum(bool(example.shapes) for example, _ in plain) < _LEAST_SCANS:
        return model.tuning
    model.tuning = replace(model.tuning, size_gains=trust.size_gains(_errors(engine, plain)))
    factors = trust.interval_factors(_errors(engine, plain))
    return replace(model.tuning, interval_factors=before.interval_factors | factors)
