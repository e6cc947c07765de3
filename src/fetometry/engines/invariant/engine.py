"""The rotation-invariant engine."""

import math
from pathlib import Path

from fetometry.engines import model_files
from fetometry.engines.invariant.model import InvariantModel
from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import EngineName, Reason

_GIVEN_RADIUS_RANGE = (0.03, 1.0)
"""As shares of the root of the frame's area."""
_LOGITS_PER_SCORE = 2


class InvariantEngine:
    name = EngineName.INVARIANT
    needs_plane = False
    tells_views_apart = False
    gives_outlines = False

    def __init__(self, path: Path, radius_px: float | None = None) -> None:
        self.model = InvariantModel.load(path)
        self.structures: tuple[str, ...] = (self.model.structure,)
        self.model_id = model_files.model_id(self.name, path.read_bytes())
        self._radius_px = radius_px

    def check(self, plane: Plane | None) -> None:
        if plane not in (None, self.model.plane):
            raise UsageError(
                f"This model finds the {self.model.structure}. Give --plane {self.model.plane}."
            )

    def _check_radius(self, frame: Frame) -> None:
        least, most = _GIVEN_RADIUS_RANGE
        if self._radius_px and not least <= self._radius_px / math.sqrt(frame.size) <= most:
            raise NoMeasurement(Reason.NOT_FOUND, scan_notices.RADIUS_OUT_OF_PROPORTION())

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        model = self.model
        self._check_radius(frame)
        last = previous.shapes.get(model.structure) if previous else None
        circle, score = model.locate(frame, self._radius_px, last)
        if not model.accepts(score):
            raise NoMeasurement(
                Reason.NOT_FOUND, scan_notices.STRUCTURE_NOT_FOUND(structure=model.structure)
            )
        logit = _LOGITS_PER_SCORE * (score - (model.threshold or 0))
        confidence = 1 / (1 + math.exp(-logit))
        return Detection(
            model.plane,
            {model.structure: circle},
            confidence,
            is_outline=False,
            is_doubtful=model.threshold is None,
        )

    def guess(self, frame: Frame, plane: Plane | None) -> Detection:
        model = self.model
        self._check_radius(frame)
        circle, _ = model.locate(frame, self._radius_px)
        return Detection(model.plane, {model.structure: circle}, confidence=0, is_outline=False)
