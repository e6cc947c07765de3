"""What the networks make of a frame as one view, before any limit is applied."""

import math
from dataclasses import dataclass

import numpy as np

from fetometry.engines.net.layout import LANDMARKS
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Look, Outline, Viewer, Zoomed
from fetometry.engines.net.trust import doubt
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Segment
from fetometry.model.vocabulary import OFF_PLANE, Criterion, Subplane

_CLASS_WEIGHT, _STRANGENESS_WEIGHT = 0.5, 1.0
"""Of the outliner's own opinion, and of the judge's unfamiliarity, beside the judge's verdict."""


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits.astype(float) - logits.max()) + 1e-9
    shares: Floats = odds / odds.sum()
    return shares


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))


def class_shares(model: Model, looks: list[Look]) -> dict[str | None, float]:
    """The first look counts as much as the rest together."""
    first, *rest = (look.class_logits for look in looks)
    shares = softmax((first + sum(rest) / len(rest)) / 2 if rest else first)
    return dict(zip(model.meaning.classes, shares.tolist(), strict=True))


@dataclass(frozen=True, slots=True)
class Finding:
    plane: Plane
    outlines: dict[str, Outline]
    evidence: float
    """That this is the standard view, on a scale like that of log odds."""
    doubt: float
    subplane_shares: dict[Subplane, float]
    scores: dict[Criterion, float]
    """The higher, the better each criterion is met."""

    def subplane(self, least_score: float | None) -> Subplane | None:
        shares = self.subplane_shares
        if not shares or least_score is None:
            return max(shares, key=shares.__getitem__, default=None)
        if self.scores[Criterion.NO_CEREBELLUM] < least_score:
            return Subplane.CEREBELLAR
        if shares[Subplane.OTHER] > 0.5:
            return Subplane.OTHER
        return max((each for each in shares if each not in OFF_PLANE), key=shares.__getitem__)


def finding_of(
    model: Model, viewer: Viewer, plane: Plane, zoomed: Zoomed, before: list[Look]
) -> Finding:
    """`before` holds the whole look, if there was one."""
    outlines, zooms = dict(zoomed[0]), zoomed[1]
    *outer, (judged, inner) = outlines.items()
    for name, outline in outer:  # A close-up of the heart still shows the heart.
        if doubt([outline]) > model.limits(plane).most_doubt:
            del outlines[name]
    looks = [*before, *zooms]
    evidence = _log_odds(class_shares(model, looks)[plane])
    subplane_logits = np.mean([look.subplane_logits for look in looks], 0)
    if verdict := model.judge(viewer.portrait(judged, inner.shape), plane):
        log_odds, strangeness, judged_logits = verdict
        evidence = log_odds + _CLASS_WEIGHT * evidence - _STRANGENESS_WEIGHT * strangeness
        subplane_logits = (subplane_logits + judged_logits) / 2
    shares, scores = {}, {}
    if plane == Plane.HEAD:
        shares = dict(zip(model.meaning.subplanes, softmax(subplane_logits).tolist(), strict=True))
        scores[Criterion.NO_CEREBELLUM] = -_log_odds(shares[Subplane.CEREBELLAR])
    if LANDMARKS["cavum"] == plane and "cavum" in model.meaning.maps:
        scores[Criterion.CAVUM_SEEN] = float(np.mean([look.maps["cavum"].max() for look in zooms]))
    if isinstance(inner.first.shape, Segment):
        scores[Criterion.CLEAR_ENDS] = inner.sharpness
    return Finding(plane, outlines, evidence, doubt(outlines.values()), shares, scores)
