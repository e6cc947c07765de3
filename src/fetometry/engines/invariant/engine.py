"""The rotation-invariant engine and its model file."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from fetometry.anatomy import Plane
from fetometry.engines import model_files
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window
from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Ellipse, Frame, inverse
from fetometry.parallel import thread_map
from fetometry.vocabulary import EngineName, Reason

_GIVEN_RADIUS_RANGE = (0.03, 1.0)


@dataclass(frozen=True, slots=True)
class Model:
    structure: str
    plane: Plane
    window: Window
    sizes: tuple[float, float]
    """The smallest and largest radius searched, as shares of the root of the frame's area."""
    threshold: float
    linear: LinearSvm
    kernel: KernelSvm

    def search(self, prepared: Frame, radius_px: float | None = None) -> tuple[Ellipse, float]:
        if radius_px is None:
            radii = detector.radii_between(
                *(size * math.sqrt(prepared.size) for size in self.sizes)
            )
        else:
            radii = [radius_px * step for step in (0.92, 1, 1.08)]
        parts = thread_map(
            lambda r: Level(prepared, r, self.window).best_windows(self.linear), radii
        )
        return detector.best_circle(detector.candidates(parts, self.linear), self.kernel)

    def locate(self, frame: Frame, radius_px: float | None = None) -> tuple[Ellipse, float]:
        """The likeliest circle and its score, however low."""
        small, to_small = detector.prepared(frame)
        circle, score = self.search(small, radius_px and radius_px * float(to_small[0, 0]))
        circle = circle.transformed(inverse(to_small))
        return Ellipse(circle.cx, circle.cy, circle.a, circle.a), score

    def save(self, path: Path) -> None:
        settings = {key: getattr(self, key) for key in ("structure", "plane", "sizes", "threshold")}
        manifest = model_files.new_manifest(
            EngineName.INVARIANT, window=asdict(self.window), **settings
        )
        model_files.save_arrays(path, manifest, self.linear._asdict() | self.kernel._asdict())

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
                LinearSvm(*map(arrays.__getitem__, LinearSvm._fields)),
                KernelSvm(*map(arrays.__getitem__, KernelSvm._fields)),
            )


class InvariantEngine:
    name = EngineName.INVARIANT
    needs_plane, tells_views_apart, gives_outlines = False, False, False

    def __init__(self, path: Path, radius_px: float | None = None) -> None:
        self.model = Model.load(path)
        self.structures: tuple[str, ...] = (self.model.structure,)
        self.model_id = model_files.model_id(self.name, path.read_bytes())
        self._radius_px = radius_px

    def check(self, plane: Plane | None) -> None:
        if plane not in (None, self.model.plane):
            raise UsageError(
                f"This model finds the {self.model.structure}. Give --plane {self.model.plane}."
            )

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        model, (least, most) = self.model, _GIVEN_RADIUS_RANGE
        if self._radius_px and not least <= self._radius_px / math.sqrt(frame.size) <= most:
            message = "The given radius is out of proportion to the image. Check --radius-px."
            raise NoMeasurement(Reason.NOT_FOUND, message)
        circle, score = model.locate(frame, self._radius_px)
        if score < model.threshold:
            message = f"No {model.structure} was found. Use a scan that shows it clearly."
            raise NoMeasurement(Reason.NOT_FOUND, message)
        confidence = 1 / (1 + math.exp(2 * (model.threshold - score)))
        return Detection(model.plane, {model.structure: circle}, confidence, is_outline=False)
