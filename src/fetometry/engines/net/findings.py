"""What the networks make of a frame as one view, before any limit is applied."""

import math
from dataclasses import dataclass

import numpy as np

from fetometry.engines.net.layout import LANDMARKS
from fetometry.engines.net.model import Model
from fetometry.engines.net.outlines import Outline, mean_doubt
from fetometry.engines.net.passes import Look, Sighting, Viewer
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Segment
from fetometry.model.vocabulary import OFF_PLANE, Criterion, Subplane

_CLASS_WEIGHT, _OUTLIER_WEIGHT = 0.5, 1.0
"""Of the outliner's own opinion, and of the judge's outlier distance, beside its verdict."""
_MAJORITY = 0.5


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits.astype(float) - logits.max()) + 1e-9
    shares: Floats = odds / odds.sum()
    return shares


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))


def class_shares(model: Model, *groups: list[Look]) -> dict[str | None, float]:
    """The outliner's opinion of what is shown. Each group of looks counts the same."""
    means = [sum(look.class_logits for look in looks) / len(looks) for looks in groups if looks]
    shares = softmax(np.asarray(sum(means)) / len(means))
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
        """`least_score` is that of a head with no cerebellum, if the model has one."""
        shares = self.subplane_shares
        if not shares or least_score is None:
            return max(shares, key=shares.__getitem__, default=None)
        if self.scores[Criterion.NO_CEREBELLUM] < least_score:
            return Subplane.CEREBELLAR
        if shares[Subplane.OTHER] > _MAJORITY:
            return Subplane.OTHER
        return max((each for each in shares if each not in OFF_PLANE), key=shares.__getitem__)


def _clear_outlines(sighting: Sighting, most_doubt: float) -> dict[str, Outline]:
    """An unclear chest is left out, since a close-up of the heart still shows the heart."""
    *_, innermost = sighting.outlines
    return {
        name: outline
        for name, outline in sighting.outlines.items()
        if name == innermost or outline.doubt <= most_doubt
    }


def finding_of(
    model: Model, viewer: Viewer, plane: Plane, sighting: Sighting, overviews: list[Look]
) -> Finding:
    """`overviews` are the looks that proposed the view. A frame that follows another has none."""
    outlines = _clear_outlines(sighting, model.limits(plane).most_doubt)
    *_, (judged_name, judged) = outlines.items()
    evidence = _log_odds(class_shares(model, overviews, sighting.looks)[plane])
    looks = [*overviews[-1:], *sighting.looks]
    subplane_logits = np.add.reduce([look.subplane_logits for look in looks]) / len(looks)
    judgement = model.judge(viewer.crop(judged_name, judged.shape), plane)
    if judgement:
        unfamiliarity = _OUTLIER_WEIGHT * judgement.outlier_distance
        evidence = judgement.log_odds + _CLASS_WEIGHT * evidence - unfamiliarity
        subplane_logits = (subplane_logits + judgement.subplane_logits) / 2

    shares, scores = {}, {}
    if plane == Plane.HEAD:
        shares = dict(zip(model.meaning.subplanes, softmax(subplane_logits).tolist(), strict=True))
        scores[Criterion.NO_CEREBELLUM] = -_log_odds(shares[Subplane.CEREBELLAR])
    if LANDMARKS["cavum"] == plane and "cavum" in model.meaning.maps:
        peaks = [float(look.maps["cavum"].max()) for look in sighting.looks]
        scores[Criterion.CAVUM_SEEN] = sum(peaks) / len(peaks)
    if isinstance(judged.shape, Segment):
        scores[Criterion.CLEAR_ENDS] = judged.sharpness
    return Finding(plane, outlines, evidence, mean_doubt(outlines.values()), shares, scores)
