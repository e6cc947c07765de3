"""Which views a frame may show: proposed from a look, then outlined and judged one by one."""

from collections.abc import Iterator

from fetometry.engines.net.findings import Finding, class_shares, finding_of
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Look, Viewer
from fetometry.engines.net.short_bones import short_bone_finding
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Frame, Shapes
from fetometry.model.vocabulary import Reason

_WORTH_A_ZOOM = 0.1
"""The least share of the outliner's opinion at which a view is proposed."""
_WORTH_A_SECOND_LOOK = 0.035
"""The least share for all the standard views together. A plainly other view gets about 0.02."""
_MOST_PROPOSALS = 2


class ViewSearch:
    """Each look and zoom is taken only when a finding is asked for that needs it."""

    def __init__(self, model: Model, frame: Frame, given: Plane | None) -> None:
        self._model = model
        self._frame = frame
        self._viewer = Viewer(frame, model.outline, model.meaning.crops_screen)
        self._given = given

    @property
    def likeliest(self) -> Plane:
        """What the whole frame looks like. Raises `NoMeasurement` if that is not ultrasound."""
        shares = class_shares(self._model, [self._viewer.whole])
        likeliest = max(shares, key=shares.__getitem__)
        if likeliest is None:
            message = "This does not look like an ultrasound scan. Leave it out."
            raise NoMeasurement(Reason.NOT_ULTRASOUND, message)
        return Plane(likeliest)

    def _proposals(self, looks: list[Look]) -> list[Plane]:
        if self._given:
            return [self._given]
        shares = class_shares(self._model, looks)
        ranked = sorted(self._model.planes, key=shares.__getitem__, reverse=True)
        return [plane for plane in ranked[:_MOST_PROPOSALS] if shares[plane] >= _WORTH_A_ZOOM]

    def _findings_from(self, *overviews: Look) -> Iterator[Finding]:
        """The last look gives the place, and all of them the view."""
        for plane in self._proposals(list(overviews)):
            sighting = self._viewer.zoom(plane, overviews[-1])
            if sighting:
                yield finding_of(self._model, self._viewer, plane, sighting, list(overviews))

    def _short_bone_findings(self) -> Iterator[Finding]:
        whole = self._viewer.whole
        proposals = self._proposals([whole])
        if proposals and proposals[0] == Plane.FEMUR:
            finding = short_bone_finding(self._model, self._frame, proposals[0], whole)
            if finding:
                yield finding

    def first_findings(self) -> Iterator[Finding]:
        """From the whole frame, the likeliest view first."""
        return self._findings_from(self._viewer.whole)

    def second_findings(self) -> Iterator[Finding]:
        """From a wider look if any, a closer look, the mirror image, and a short bone.

        The whole frame keeps its say, since from close up a piece of a skull looks like a femur.
        """
        if not self._model.tuning.takes_second_looks:
            return
        if wider := self._viewer.wider():
            yield from self._findings_from(wider)
        shares = class_shares(self._model, [self._viewer.whole])
        may_be_a_view = sum(shares[plane] for plane in self._model.planes) >= _WORTH_A_SECOND_LOOK
        if self._given or may_be_a_view:
            yield from self._findings_from(self._viewer.whole, self._viewer.closer())
            yield from self._findings_from(self._viewer.whole, self._viewer.mirrored())
            yield from self._short_bone_findings()

    def followed(self, plane: Plane, before: Shapes) -> Finding | None:
        """The view of the frame before, if its anatomy is still where it was."""
        sighting = self._viewer.follow(before)
        if sighting is None:
            return None
        return finding_of(self._model, self._viewer, plane, sighting, overviews=[])
