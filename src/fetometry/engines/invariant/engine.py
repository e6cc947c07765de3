"""The rotation-invariant engine and its model file."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

from fetometry.engines import model_files
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window, Windows
from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Ellipse, Frame, inverse
from fetometry.model.vocabulary import EngineName, Reason
from fetometry.parallel import thread_map

_GIVEN_RADIUS_RANGE = (0.03, 1.0)
"""As shares of the root of the frame's area."""
_GIVEN_STEPS = (0.92, 1, 1.08)
_LOGITS_PER_SCORE = 2


@dataclass(frozen=True, slots=True)
class InvariantModel:
    """As published, a model has no linear SVM and no threshold, and refuses nothing."""

    structure: str
    plane: Plane
    window: Window
    sizes: tuple[float, float]
    """The smallest and largest radius searched, as shares of the root of the frame's area."""
    threshold: float | None
    linear: LinearSvm | None
    kernel: KernelSvm

    def _radii(self, frame: Frame) -> list[float]:
        return detector.radii_between(*(size * math.sqrt(frame.size) for size in self.sizes))

    def candidates(self, prepared: Frame, radius_px: float | None = None) -> Windows:
        linear = self.linear
        assert linear is not None
        radii = [radius_px * step for step in _GIVEN_STEPS] if radius_px else self._radii(prepared)

        def best_windows(radius: float) -> Windows:
            return Level(prepared, radius, self.window).best_windows(linear)

        return detector.candidates(thread_map(best_windows, radii), linear)

    def _top_window(self, frame: Frame, radius_px: float) -> tuple[Ellipse, float]:
        windows = Level(frame, radius_px, self.window).all_windows()
        scores = self.kernel.scores(windows.descriptors)
        x, y, _ = windows.circles[scores.argmax()].tolist()
        return Ellipse(x, y, radius_px, radius_px), float(scores.max())

    def locate(self, frame: Frame, radius_px: float | None = None) -> tuple[Ellipse, float]:
        """The likeliest circle and its score, however low."""
        if self.linear is None:
            radii = [radius_px] if radius_px else self._radii(frame)
            tops = dict(thread_map(partial(self._top_window, frame), radii))
            circle = max(tops, key=lambda each: tops[each])
            return circle, tops[circle]
        small, to_small = detector.prepared(frame)
        zoom = float(to_small[0, 0])
        windows = self.candidates(small, radius_px * zoom if radius_px else None)
        circle, score = detector.best_circle(windows, self.kernel)
        circle = circle.transformed(inverse(to_small))
        return Ellipse(circle.cx, circle.cy, circle.a, circle.a), score

    def save(self, path: Path) -> None:
        manifest = model_files.new_manifest(
            EngineName.INVARIANT,
            window=asdict(self.window),
            structure=self.structure,
            plane=self.plane,
            sizes=self.sizes,
            threshold=self.threshold,
        )
        linear = self.linear._asdict() if self.linear else {}
        model_files.save_arrays(path, manifest, linear | self.kernel._asdict())

    @classmethod
    def load(cls, path: Path) -> Self:
        manifest, arrays = model_files.load_arrays(path, EngineName.INVARIANT)
        with model_files.reading_model(path):
            described = manifest["window"].pop("descriptor")
            descriptor = Descriptor(tuple(described.pop("representations")), **described)
            return cls(
                manifest["structure"],
                Plane(manifest["plane"]),
                Window(descriptor, **manifest["window"]),
                tuple(manifest["sizes"]),
                manifest["threshold"],
                LinearSvm(arrays["weights"], arrays["bias"]) if "weights" in arrays else None,
                KernelSvm(*(arrays[name] for name in KernelSvm._fields)),
            )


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
        circle, score = model.locate(frame, self._radius_px)
        if model.threshold is not None and score < model.threshold:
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
