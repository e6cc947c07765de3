"""A site's offsets, limits and intervals, from what a model finds on scans that it has not seen."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fetometry.adapting.estimates import median_and_sd, small_sample_allowance
from fetometry.adapting.inputs import ADAPTED_MEASURES, GROSS_SHARE
from fetometry.adapting.scans import SiteScan
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.model import Limits, Tuning
from fetometry.engines.net.training.intervals import HeldOutError, interval_factors
from fetometry.measuring.pairing import coincide, length_px
from fetometry.model.anatomy import PLANE_OF, STRUCTURES, Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Shape, enlarged

_LEAST_FINDINGS = 5
_CLIPPED_SDS = 3
_REFUSED_SHARE = 0.03
"""The limits aim to refuse no more of the labelled views than this."""
_MOST_EVIDENCE_GIVEN_UP, _MOST_DOUBT_FACTOR = 0.5, 1.2
"""A site has few scans that are known to be other views, so its limits loosen only this far."""


@dataclass(frozen=True, slots=True)
class LabelledFinding:
    """What a model finds on a labelled scan when it is told the view, before any offset."""

    patient: int
    plane: Plane
    label: Shape
    outline: Shape
    evidence: float
    doubt: float


def labelled_finding(engine: NetEngine, scan: SiteScan) -> LabelledFinding | None:
    """None if it outlines nothing, or something else."""
    finding = next(engine.findings(scan.frame, scan.plane), None)
    if finding is None:
        return None
    ((structure, label),) = scan.shapes.items()
    outline = finding.outlines[structure].shape
    if not coincide(label, outline, GROSS_SHARE):
        return None
    return LabelledFinding(
        scan.patient, scan.plane, label, outline, finding.evidence, finding.doubt
    )


def _limits(findings: Sequence[LabelledFinding], usual: Limits) -> Limits:
    """They are never tightened, since that would lose views elsewhere."""
    evidence = float(np.quantile([each.evidence for each in findings], _REFUSED_SHARE))
    doubt = float(np.quantile([each.doubt for each in findings], 1 - _REFUSED_SHARE))
    least = np.clip(evidence, usual.least_evidence - _MOST_EVIDENCE_GIVEN_UP, usual.least_evidence)
    most = np.clip(doubt, usual.most_doubt, _MOST_DOUBT_FACTOR * usual.most_doubt)
    return replace(usual, least_evidence=round(float(least), 3), most_doubt=round(float(most), 4))


def _gain(findings: Sequence[LabelledFinding]) -> float:
    """The factor that leaves no mean error. A stray pair pulls no further than a usual one can."""
    ratios = [length_px(each.outline) / length_px(each.label) for each in findings]
    usual, sd = median_and_sd(ratios)
    reach = _CLIPPED_SDS * sd
    return round(1 / float(np.clip(ratios, usual - reach, usual + reach).mean()), 4)


@dataclass(frozen=True, slots=True)
class _ViewCalibration:
    plane: Plane
    limits: Limits
    findings: list[LabelledFinding]
    """Those that are clear enough to be measured within these limits."""

    @property
    def structure(self) -> str:
        (structure,) = STRUCTURES[self.plane]
        return structure

    @property
    def usual_doubt(self) -> float:
        return float(np.median([each.doubt for each in self.findings]))

    def errors(self) -> Iterator[HeldOutError]:
        """Half of the variance is taken to be the operators' own, which no doubt foretells."""
        gain, usual_doubt = _gain(self.findings), self.usual_doubt
        for each in self.findings:
            truth = biometry({self.structure: each.label})
            ours = biometry({self.structure: enlarged(each.outline, gain)})
            spread = math.hypot(each.doubt, usual_doubt)
            for name, value in ours.items():
                yield HeldOutError(name, truth[name] / value - 1, spread)


def _calibrated_views(
    findings: Sequence[LabelledFinding], usual: Tuning
) -> Iterator[_ViewCalibration]:
    """A view with too few clear findings is left out."""
    for plane in ADAPTED_MEASURES:
        of_plane = [each for each in findings if each.plane == plane]
        if not of_plane:
            continue
        limits = _limits(of_plane, usual.limits.get(plane) or Limits())
        clear = [each for each in of_plane if each.doubt <= limits.most_doubt]
        if len(clear) >= _LEAST_FINDINGS:
            yield _ViewCalibration(plane, limits, clear)


def _factors(errors: list[HeldOutError]) -> dict[str, float]:
    """The main measures share a tail of their own, or the head's other three would outvote them."""
    if not errors:
        return {}
    main = [each for each in errors if each.measure in ADAPTED_MEASURES.values()]
    return interval_factors(errors) | interval_factors(main)


def site_tuning(findings: Sequence[LabelledFinding], usual: Tuning) -> Tuning:
    """`usual` is that of the model that is being adapted."""
    views = {view.plane: view for view in _calibrated_views(findings, usual)}
    gains = {view.structure: _gain(view.findings) for view in views.values()}
    limits = {plane.value: view.limits for plane, view in views.items()}
    errors = [error for view in views.values() for error in view.errors()]
    factors, margins = {}, {}
    for name, fitted in _factors(errors).items():
        view = views[PLANE_OF[name]]
        factors[name] = round(fitted * small_sample_allowance(len(view.findings)), 4)
        margins[name] = round(factors[name] * view.usual_doubt, 4)
    return replace(
        usual,
        size_gains=usual.size_gains | gains,
        limits=usual.limits | limits,
        interval_factors=usual.interval_factors | factors,
        site_margins=usual.site_margins | margins,
    )


def retuned_engine(engine: NetEngine, tuning: Tuning) -> NetEngine:
    """The same networks under another tuning."""
    retuned = copy.copy(engine)
    retuned.model = copy.copy(engine.model)
    retuned.model.tuning = tuning
    return retuned
