"""The boosting-tree engine."""

import math
from pathlib import Path

from fetometry.engines import model_files
from fetometry.engines.cpbt.model import load_detectors
from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError, poor_fit
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import EngineName, Reason

_EVIDENCE_PER_LOGIT = 3
"""A verifier's log odds are too sure, so confidence takes this much as one."""


class CpbtEngine:
    name = EngineName.CPBT
    needs_plane = True
    tells_views_apart = False
    gives_outlines = True

    def __init__(self, path: Path) -> None:
        self.detectors = load_detectors(path)
        self.structures: tuple[str, ...] = tuple(self.detectors)
        self.model_id = model_files.model_id(self.name, path.read_bytes())

    def check(self, plane: Plane | None) -> None:
        if plane not in self.detectors:
            planes = " or ".join(self.detectors)
            raise UsageError(f"The cpbt engine must be told the view. Give --plane {planes}.")

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        assert plane is not None
        detector = self.detectors[plane]
        shape, evidence, is_ambiguous = detector.detect(frame)
        least = detector.least_evidence
        if least is not None and evidence < least:
            raise NoMeasurement(Reason.NOT_FOUND, scan_notices.PLANE_NOT_FOUND(plane=plane))
        if is_ambiguous:
            raise poor_fit(plane)
        confidence = 1 / (1 + math.exp(-evidence / _EVIDENCE_PER_LOGIT))
        return Detection(plane, {plane.value: shape}, confidence, is_doubtful=least is None)

    def guess(self, frame: Frame, plane: Plane | None) -> Detection:
        assert plane is not None
        shape = self.detectors[plane].detect(frame).shape
        return Detection(plane, {plane.value: shape}, confidence=0)
