"""The default engine: propose a view, outline it, and measure it only on evidence for it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fetometry.engines.net.findings import Finding, class_shares, finding_of
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Viewer
from fetometry.engines.protocol import Detection
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import NoMeasurement, UsageError, uncertain_view
from fetometry.model.geometry import Ellipse, Frame, Shapes
from fetometry.model.vocabulary import Criterion, EngineName, Reason

_WORTH_A_ZOOM = 0.1
_MOST_PROPOSALS = 2
_UNCERTAIN_EVIDENCE = 2.0
"""A finding that misses its limit by less than this may still be that view."""
_DOUBTFUL_SHARE = 0.85
"""Of the most doubt that is measured."""


def _other_view() -> NoMeasurement:
    message = (
        "This is not a fetal head, abdomen, femur or four-chamber view. If it is, give --plane."
    )
    return NoMeasurement(Reason.OTHER_VIEW, message, Plane.OTHER)


class NetEngine:
    name = EngineName.NET
    needs_plane, tells_views_apart, gives_outlines = False, True, True

    def __init__(self, path: Path) -> None:
        self.model = Model(path)
        self.model_id = self.model.id
        self.structures = tuple(name for plane in self.model.planes for name in STRUCTURES[plane])

    def check(self, plane: Plane | None) -> None:
        if plane not in (None, *self.model.planes):
            raise UsageError(f"This model does not know the {plane}. Train one that does.")

    def _viewer(self, frame: Frame) -> Viewer:
        return Viewer(frame, self.model.outline, self.model.meaning.crops_screen)

    def findings(self, frame: Frame, given: Plane | None) -> Iterator[Finding]:
        """The frame as each view that it may be, the likeliest first. There is at least one."""
        viewer = self._viewer(frame)
        shares = class_shares(self.model, [viewer.whole])
        likeliest = max(shares, key=shares.__getitem__)
        if likeliest is None:
            message = "This does not look like an ultrasound scan. Leave it out."
            raise NoMeasurement(Reason.NOT_ULTRASOUND, message)
        planes = sorted(self.model.planes, key=lambda plane: -shares[plane])[:_MOST_PROPOSALS]
        is_found = False
        for plane in [given] if given else (p for p in planes if shares[p] >= _WORTH_A_ZOOM):
            if zoomed := viewer.zoom(plane):
                is_found = True
                yield finding_of(self.model, viewer, plane, zoomed, [viewer.whole])
        if is_found:
            return
        if not given and likeliest not in self.model.planes:
            raise _other_view()
        message = f"No whole {given or likeliest} could be outlined. Use a clearer or closer scan."
        raise NoMeasurement(Reason.NOT_FOUND, message, given or Plane(likeliest))

    def _surplus(self, finding: Finding) -> float:
        """How far its evidence is above the least that is measured."""
        return finding.evidence - self.model.limits(finding.plane).least_evidence

    def _is_sure(self, finding: Finding) -> bool:
        limits = self.model.limits(finding.plane)
        is_clear = finding.doubt <= _DOUBTFUL_SHARE * limits.most_doubt
        return is_clear and finding.evidence >= limits.sure_evidence

    def _follow(self, frame: Frame, previous: Detection) -> Finding | None:
        """Skip the whole view if the anatomy is clearly still where it was."""
        viewer = self._viewer(frame)
        if (zoomed := viewer.follow(previous.shapes)) is None:
            return None
        finding = finding_of(self.model, viewer, previous.plane, zoomed, [])
        return finding if self._is_sure(finding) else None

    def _best(self, frame: Frame, given: Plane | None) -> Finding:
        unsure = []
        for finding in self.findings(frame, given):
            if given or self._is_sure(finding):
                return finding
            unsure.append(finding)
        best = max(unsure, key=self._surplus)
        if self._surplus(best) < -_UNCERTAIN_EVIDENCE:
            raise _other_view()
        return best

    def shapes(self, finding: Finding) -> Shapes:
        shapes = {name: outline.shape for name, outline in finding.outlines.items()}
        for name, gain in self.model.tuning.size_gains.items():
            if isinstance(shape := shapes.get(name), Ellipse):
                shapes[name] = replace(shape, a=gain * shape.a, b=gain * shape.b)
        return shapes

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        found = (previous and self._follow(frame, previous)) or self._best(frame, plane)
        tuning = self.model.tuning
        most_doubt = self.model.limits(found.plane).most_doubt
        is_candidate = plane is None and self._surplus(found) < 0
        if found.doubt > most_doubt:
            if is_candidate:
                raise uncertain_view(found.plane)
            message = "The outline is too unclear to trust. Draw it in `fetometry review`."
            raise NoMeasurement(Reason.POOR_FIT, message, found.plane)
        is_view = 1 / (1 + math.exp(-max(self._surplus(found), -40) / 2))
        return Detection(
            found.plane,
            self.shapes(found),
            confidence=is_view * math.exp(-((found.doubt / most_doubt) ** 2)),
            subplane=found.subplane(tuning.thresholds.get(Criterion.NO_CEREBELLUM)),
            margins={
                name: factor * found.doubt for name, factor in tuning.interval_factors.items()
            },
            is_doubtful=not (is_candidate or self._is_sure(found)),
            is_candidate=is_candidate,
            quality={
                criterion: score >= tuning.thresholds[criterion]
                for criterion, score in found.scores.items()
                if criterion in tuning.thresholds
            },
        )
