"""A trained detector, its ways to search, and its file.

A *scout* is a coarser and faster model, which searches the whole frame. The model itself then
looks only near the scout's finding or, in a clip, near its own last one.
"""

import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from fetometry.engines import model_files
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, ScoredCircle, Window, Windows
from fetometry.engines.model_files import Manifest
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Ellipse, Frame, Shape, inverse
from fetometry.model.vocabulary import EngineName
from fetometry.parallel import thread_map

_GIVEN_RADIUS_FACTORS = (0.92, 1, 1.08)
_NEARBY_SIZES = 3
_NEARBY_WINDOWS_PER_SIZE = 30
"""They reach about half a radius from their middle."""
_MOST_FOLLOWED_MOVE_RADII = 0.25
_MOST_FOLLOWED_SIZE_RATIO = 1.12
_SCOUT_PREFIX = "scout."
"""Of the names of the scout's arrays in a model file."""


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
    scout: "InvariantModel | None" = None
    """Without one, the model searches the whole frame itself."""

    def accepts(self, score: float) -> bool:
        return self.threshold is None or score >= self.threshold

    def radii(self, frame: Frame, given_radius: float | None = None) -> list[float]:
        """Those that a whole search tries."""
        if given_radius:
            return [given_radius * factor for factor in _GIVEN_RADIUS_FACTORS]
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

    def searched_near(
        self, prepared: Frame, rough: Shape, given_radius: float | None = None
    ) -> ScoredCircle:
        """The best finding at about the place and size of a rough one."""
        radii = self.radii(prepared, given_radius)
        by_likeness = sorted(radii, key=partial(_size_gap, rough.radius))
        centre = np.array(rough.centre)
        parts = []
        for tried_radius in by_likeness[:_NEARBY_SIZES]:
            level = Level(prepared, tried_radius, self.window, around=centre)
            parts.append(level.windows_nearest(centre, _NEARBY_WINDOWS_PER_SIZE))
        return self._best_circle(Windows.joined(parts))

    def _followed(self, prepared: Frame, radius: float | None, last: Shape) -> ScoredCircle | None:
        """The structure, if it is still about where it was, and about as large."""
        found = self.searched_near(prepared, last, radius)
        return found if self.accepts(found.score) and _has_stayed(found.circle, last) else None

    def _found_afresh(self, prepared: Frame, radius: float | None) -> ScoredCircle:
        if self.scout is None:
            return self.searched(prepared, self.radii(prepared, radius))
        rough = self.scout.searched(prepared, self.scout.radii(prepared, radius))
        if not self.scout.accepts(rough.score):
            return ScoredCircle(rough.circle, -math.inf)
        return self.searched_near(prepared, rough.circle, radius)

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
        radius = radius_px * float(to_small[0, 0]) if radius_px else None
        followed = self._followed(small, radius, last.transformed(to_small)) if last else None
        circle, score = followed or self._found_afresh(small, radius)

        # The small frame's sides were rounded, so the circle comes back very slightly oval.
        oval = circle.transformed(inverse(to_small))
        return ScoredCircle(Ellipse(oval.cx, oval.cy, oval.a, oval.a), score)

    def _settings(self) -> Manifest:
        return {
            "window": asdict(self.window),
            "structure": self.structure,
            "plane": self.plane,
            "sizes": self.sizes,
            "threshold": self.threshold,
        }

    def _arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        linear = self.linear._asdict() if self.linear else {}
        return {prefix + name: array for name, array in (linear | self.kernel._asdict()).items()}

    def save(self, path: Path) -> None:
        settings, arrays = self._settings(), self._arrays()
        if self.scout:
            settings["scout"] = self.scout._settings()
            arrays |= self.scout._arrays(_SCOUT_PREFIX)
        manifest = model_files.new_manifest(EngineName.INVARIANT, **settings)
        model_files.save_arrays(path, manifest, arrays)

    @classmethod
    def _stored(cls, settings: Manifest, arrays: dict[str, np.ndarray], prefix: str = "") -> Self:
        described = settings["window"].pop("descriptor")
        descriptor = Descriptor(tuple(described.pop("representations")), **described)
        linear = scout = None
        if prefix + "weights" in arrays:
            linear = LinearSvm(*(arrays[prefix + name] for name in LinearSvm._fields))
        if "scout" in settings:
            scout = cls._stored(settings["scout"], arrays, _SCOUT_PREFIX)
        return cls(
            settings["structure"],
            Plane(settings["plane"]),
            Window(descriptor, **settings["window"]),
            tuple(settings["sizes"]),
            settings["threshold"],
            linear,
            KernelSvm(*(arrays[prefix + name] for name in KernelSvm._fields)),
            scout,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        manifest, arrays = model_files.load_arrays(path, EngineName.INVARIANT)
        with model_files.reading_model(path):
            return cls._stored(manifest, arrays)
