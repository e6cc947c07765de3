"""A trained detector: its three ways to search, and its file."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

from fetometry.engines import model_files
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, ScoredCircle, Window, Windows
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Ellipse, Frame, Shape, inverse
from fetometry.model.vocabulary import EngineName
from fetometry.parallel import thread_map

_GIVEN_RADIUS_FACTORS = (0.92, 1, 1.08)
_FOLLOWED_SIZES = 3
_FOLLOWED_WINDOWS_PER_SIZE = 70
"""They reach about a radius from the last centre."""
_MOST_FOLLOWED_MOVE_RADII = 0.4
_MOST_FOLLOWED_SIZE_RATIO = 1.12


def _size_gap(radius: float, other_radius: float) -> float:
    return abs(math.log(radius / other_radius))


def _has_stayed(circle: Ellipse, last: Shape) -> bool:
    """One that has moved or grown much may lie partly beyond the windows that were tried."""
    is_near = math.dist(circle.centre, last.centre) < _MOST_FOLLOWED_MOVE_RADII * last.radius
    is_as_large = _size_gap(circle.radius, last.radius) < math.log(_MOST_FOLLOWED_SIZE_RATIO)
    return is_near and is_as_large


@dataclass(frozen=True, slots=True)
class InvariantModel:
    """As published, a model has no linear SVM and no threshold, and refuses nothing."""

    structure: str
    plane: Plane
    window: Window
    sizes: tuple[float, float]
    """The smallest and largest radius searched, as shares of the root of the frame's area."""
    threshold: float | None
    """The least score that is measured."""
    linear: LinearSvm | None
    kernel: KernelSvm

    def accepts(self, score: float) -> bool:
        return self.threshold is None or score >= self.threshold

    def radii(self, frame: Frame) -> list[float]:
        """Those that a whole search tries."""
        smallest, largest = (size * math.sqrt(frame.size) for size in self.sizes)
        return self.window.radii_between(smallest, largest)

    def shortlist(self, prepared: Frame, radii: list[float]) -> Windows:
        """The windows that the linear SVM likes best, of all these sizes."""
        linear = self.linear
        assert linear is not None

        def best_windows(radius: float) -> Windows:
            return Level(prepared, radius, self.window).best_windows(linear)

        return detector.shortlist(thread_map(best_windows, radii), linear)

    def _best_circle(self, windows: Windows) -> ScoredCircle:
        return detector.best_circle(windows, self.kernel, self.window.scored_count)

    def searched(self, prepared: Frame, radii: list[float]) -> ScoredCircle:
        """The best finding anywhere in the frame."""
        return self._best_circle(self.shortlist(prepared, radii))

    def _followed(self, prepared: Frame, radii: list[float], last: Shape) -> ScoredCircle | None:
        """The structure, if it is still about where it was, and about as large."""
        by_likeness = sorted(radii, key=partial(_size_gap, last.radius))
        levels = [Level(prepared, radius, self.window) for radius in by_likeness[:_FOLLOWED_SIZES]]
        nearby = [each.windows_nearest(last.centre, _FOLLOWED_WINDOWS_PER_SIZE) for each in levels]
        circle, score = self._best_circle(Windows.joined(nearby))
        if self.accepts(score) and _has_stayed(circle, last):
            return ScoredCircle(circle, score)
        return None

    def _top_window(self, frame: Frame, radius_px: float) -> ScoredCircle:
        """The paper's search."""
        windows = Level(frame, radius_px, self.window).all_windows()
        scores = self.kernel.scores(windows.descriptors)
        x, y, _ = windows.circles[scores.argmax()].tolist()
        return ScoredCircle(Ellipse(x, y, radius_px, radius_px), float(scores.max()))

    def locate(
        self, frame: Frame, radius_px: float | None = None, last: Shape | None = None
    ) -> ScoredCircle:
        """The likeliest circle, however low its score. `last` is a clip's previous finding."""
        if self.linear is None:
            radii = [radius_px] if radius_px else self.radii(frame)
            tops = thread_map(partial(self._top_window, frame), radii)
            return max(tops, key=lambda top: top.score)

        small, to_small = detector.prepared(frame)
        radii = self.radii(small)
        if radius_px:
            zoom = float(to_small[0, 0])
            radii = [radius_px * zoom * factor for factor in _GIVEN_RADIUS_FACTORS]
        followed = self._followed(small, radii, last.transformed(to_small)) if last else None
        circle, score = followed or self.searched(small, radii)

        # The small frame's sides were rounded, so the circle comes back very slightly oval.
        oval = circle.transformed(inverse(to_small))
        return ScoredCircle(Ellipse(oval.cx, oval.cy, oval.a, oval.a), score)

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
