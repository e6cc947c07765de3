"""The default engine: propose a view, outline it, and measure it only on evidence for it."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from fetometry.engines.net.findings import Finding
from fetometry.engines.net.guessing import faintest_detection
from fetometry.engines.net.model import Model
from fetometry.engines.net.search import ViewSearch
from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import NoMeasurement, UsageError, poor_fit, uncertain_view
from fetometry.model.geometry import Frame, Shapes, enlarged
from fetometry.model.vocabulary import Criterion, EngineName, Reason

_DOUBTFUL_SHARE = 0.85
"""Of the most doubt that is measured."""
_SHOWN_SHARE = 1.3
"""Up to this share a refusal has a candidate, since abnormal anatomy is outlined less clearly."""
_NO_CONFIDENCE_SURPLUS = -40
"""Keeps the confidence's exponential in range."""


def _other_view() -> NoMeasurement:
    return NoMeasurement(Reason.OTHER_VIEW, scan_notices.OTHER_VIEW(), Plane.OTHER)


def _nothing_found(plane: Plane) -> NoMeasurement:
    if plane == Plane.OTHER:
        return _other_view()
    return NoMeasurement(Reason.NOT_FOUND, scan_notices.NOT_OUTLINED(plane=plane), plane)


class NetEngine:
    name = EngineName.NET
    needs_plane = False
    tells_views_apart = True
    gives_outlines = True

    def __init__(self, path: Path) -> None:
        self.model = Model(path)
        self.model_id = self.model.id
        self.structures = tuple(name for plane in self.model.planes for name in STRUCTURES[plane])

    def check(self, plane: Plane | None) -> None:
        if plane not in (None, *self.model.planes):
            raise UsageError(f"This model does not know the {plane}. Train one that does.")

    def findings(self, frame: Frame, given: Plane | None) -> Iterator[Finding]:
        """The frame as each view that it may be, before any limit is applied."""
        search = ViewSearch(self.model, frame, given)
        return chain(search.first_findings(), search.second_findings())

    def surplus(self, finding: Finding) -> float:
        """How far its evidence is above the least that is measured."""
        return finding.evidence - self.model.limits(finding.plane).least_evidence

    def is_clear(self, finding: Finding) -> bool:
        return finding.doubt <= self.model.limits(finding.plane).most_doubt

    def _is_sure(self, finding: Finding) -> bool:
        limits = self.model.limits(finding.plane)
        is_sharp = finding.doubt <= _DOUBTFUL_SHARE * limits.most_doubt
        return is_sharp and finding.evidence >= limits.sure_evidence

    def _best_of(self, findings: list[Finding]) -> Finding:
        """The evidence picks the view, so a poor outline never hands a scan to another one."""
        plane = max(findings, key=self.surplus).plane
        of_plane = [finding for finding in findings if finding.plane == plane]
        clear = [finding for finding in of_plane if self.is_clear(finding)]
        return max(clear or of_plane, key=self.surplus)

    def _is_measurable(self, findings: list[Finding]) -> bool:
        if not findings:
            return False
        best = self._best_of(findings)
        return self.is_clear(best) and self.surplus(best) >= 0

    def _searched(self, search: ViewSearch, given: Plane | None) -> Finding:
        """A second look is taken only to avoid a refusal, never to raise a view's standing."""
        likeliest = search.likeliest
        findings = []
        for finding in search.first_findings():
            findings.append(finding)
            if self._is_sure(self._best_of(findings)):
                break
        second_findings = search.second_findings()
        while not self._is_measurable(findings):
            another = next(second_findings, None)
            if another is None:
                break
            findings.append(another)
        if not findings:
            raise _nothing_found(given or likeliest)
        return self._best_of(findings)

    def _has_kept_its_standing(self, followed: Finding, previous: Detection) -> bool:
        if previous.is_doubtful:
            return self._is_measurable([followed])
        return self._is_sure(followed)

    def _found(self, frame: Frame, given: Plane | None, previous: Detection | None) -> Finding:
        search = ViewSearch(self.model, frame, given)
        if previous:
            followed = search.followed(previous.plane, self._as_outlined(previous.shapes))
            if followed and self._has_kept_its_standing(followed, previous):
                return followed
        return self._searched(search, given)

    def shapes(self, finding: Finding) -> Shapes:
        gains = self.model.tuning.size_gains
        return {
            name: enlarged(outline.shape, gains.get(name, 1))
            for name, outline in finding.outlines.items()
        }

    def _as_outlined(self, shapes: Shapes) -> Shapes:
        """Undoes the gains, so that a clip's next frame is compared like with like."""
        gains = self.model.tuning.size_gains
        return {name: enlarged(shape, 1 / gains.get(name, 1)) for name, shape in shapes.items()}

    def _confidence(self, finding: Finding) -> float:
        surplus = max(self.surplus(finding), _NO_CONFIDENCE_SURPLUS)
        is_view = 1 / (1 + math.exp(-surplus / 2))
        share_of_most_doubt = finding.doubt / self.model.limits(finding.plane).most_doubt
        return is_view * math.exp(-(share_of_most_doubt**2))

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        tuning = self.model.tuning
        found = self._found(frame, plane, previous)
        is_candidate = plane is None and self.surplus(found) < 0
        if is_candidate and self.surplus(found) < -tuning.candidate_reach:
            raise _other_view()
        is_unclear = not self.is_clear(found)
        if is_unclear and is_candidate:
            raise uncertain_view(found.plane)
        if found.doubt > _SHOWN_SHARE * self.model.limits(found.plane).most_doubt:
            raise poor_fit(found.plane)
        return Detection(
            found.plane,
            self.shapes(found),
            confidence=self._confidence(found),
            subplane=found.subplane(tuning.thresholds.get(Criterion.NO_CEREBELLUM)),
            margins=tuning.margins(found.doubt),
            is_doubtful=not (is_candidate or is_unclear or self._is_sure(found)),
            is_candidate=is_candidate,
            is_unclear=is_unclear,
            quality={
                criterion: score >= tuning.thresholds[criterion]
                for criterion, score in found.scores.items()
                if criterion in tuning.thresholds
            },
        )

    def guess(self, frame: Frame, plane: Plane | None) -> Detection:
        findings = list(self.findings(frame, plane))
        if not findings and plane is None:
            findings = [each for view in self.model.planes for each in self.findings(frame, view)]
        if findings:
            best = self._best_of(findings)
            return Detection(best.plane, self.shapes(best), confidence=0)
        if faintest := faintest_detection(self.model, frame, plane):
            return faintest
        raise _nothing_found(plane or Plane.OTHER)
