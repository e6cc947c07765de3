"""Learning a roundish structure, with mined negatives."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fetometry.anatomy import Plane
from fetometry.engines.augmenting import Rng, perturbed
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import LinearSvm, fit_kernel, fit_linear
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window, Windows
from fetometry.engines.invariant.engine import Model
from fetometry.engines.protocol import Example, Log
from fetometry.engines.resampling import Pyramid
from fetometry.errors import UsageError
from fetometry.geometry import Ellipse, Floats, Shape, affine, transformed
from fetometry.parallel import thread_map

WINDOW = Window(Descriptor(("INT", "SFS", "MGOF"), 5, 4, 2, 9.0), structure_px=14, radius_px=20)
_MIN_SCANS = 4
_CHECKED_SCANS = 60
_POSITIVES = 3000
_MINED_SCANS = 900
_NEGATIVES = 3000
"""Added in each of the rounds of mining."""
_MISS_RADII, _MISS_SIZE_RATIO = 0.3, 1.3
_THRESHOLD = -0.35
"""Just below the SVM's own boundary, since an unseen scan scores lower than a training one."""


def _is_miss(circles: Floats, truth: Shape | None) -> np.ndarray:
    if truth is None:
        return np.ones(len(circles), bool)
    far = np.hypot(*(circles[:, :2] - truth.centre).T) > _MISS_RADII * truth.radius
    return np.asarray(
        far | (np.abs(np.log(circles[:, 2] / truth.radius)) > math.log(_MISS_SIZE_RATIO))
    )


class _Trainer:
    def __init__(self, scans: list[Example], structure: str, window: Window, rng: Rng) -> None:
        self.structure, self.window, self.rng = structure, window, rng
        sizes = [scan.shapes[structure].radius / math.sqrt(scan.frame.size) for scan in scans]
        self.sizes = float(np.quantile(sizes, 0.01)) * 0.9, float(np.quantile(sizes, 0.99)) * 1.1

    def _varied(self, rng: Rng, scan: Example) -> tuple[np.ndarray, Shape | None]:
        frame, shapes = perturbed(rng, scan, rng.normal(0, rng.choice([5, 60])))
        return frame, shapes.get(self.structure)

    def positive(self, job: tuple[Rng, Example]) -> Floats:
        """The descriptor of a window very near the truth, from a patch around it."""
        rng, scan = job
        frame, truth = self._varied(rng, scan)
        assert truth is not None
        window = self.window
        cell = math.ceil((window.radius_px + window.descriptor.wavelength_px) / window.stride)
        zoom = window.structure_px / (truth.radius * math.exp(rng.uniform(-0.1, 0.1)))
        x, y = cell * window.stride - zoom * rng.normal(truth.centre, 0.05 * truth.radius)
        side = 2 * cell * window.stride
        patch = Pyramid(frame).view(affine(zoom, zoom, x, y), (side, side))
        return Level(patch, window.structure_px, window).dense[:, cell, cell].copy()

    def windows(
        self, job: tuple[Rng, Example], linear: LinearSvm | None
    ) -> tuple[Windows, Shape | None]:
        """Windows as detection meets them or, before there is a classifier, at random."""
        rng, scan = job
        frame, truth = self._varied(rng, scan)
        radii = (
            np.array(detector.radii_between(*self.sizes))
            * math.sqrt(frame.size)
            * rng.uniform(0.95, 1.05)
        )
        if linear is None:
            level = Level(frame, rng.choice(radii), self.window)
            return level.windows(rng.integers(level.dense[0].size, size=40)), truth
        parts = (Level(frame, radius, self.window).best_windows(linear) for radius in radii)
        return detector.candidates(parts, linear), truth

    def jobs(self, scans: list[Example], count: int) -> list[tuple[Rng, Example]]:
        order = self.rng.permutation(len(scans))
        return [(rng, scans[order[n % len(scans)]]) for n, rng in enumerate(self.rng.spawn(count))]

    def misses(self, scans: list[Example], count: int, linear: LinearSvm | None) -> list[Floats]:
        """The descriptors of the wrong windows in each of so many scans."""
        found = thread_map(lambda job: self.windows(job, linear), self.jobs(scans, count))
        return [windows.descriptors[_is_miss(windows.circles, truth)] for windows, truth in found]


def _some(rng: Rng, pool: Floats, count: int) -> Floats:
    return pool[rng.permutation(len(pool))[:count]]


def train_model(
    examples: list[Example], structure: str, seed: int, log: Log, window: Window = WINDOW
) -> Model:
    """`examples` have been `prepared`, and include scans of other planes."""
    scans = [example for example in examples if isinstance(example.shapes.get(structure), Ellipse)]
    if len(scans) < _MIN_SCANS:
        raise UsageError(
            f"Training needs at least {_MIN_SCANS} scans with a {structure!r} ellipse."
        )
    plane = Counter(scan.plane for scan in scans).most_common(1)[0][0]
    rng = np.random.default_rng(seed)
    # As many of each other plane, or the heads would crowd out the abdomens, which look more alike.
    others = [[e for e in examples if e.plane == other] for other in Plane if other != plane]
    others = [
        [group[n] for n in rng.permutation(len(group))[: len(scans) // 2 + 10]] for group in others
    ]
    searched = scans + [example for group in others for example in group]
    trainer = _Trainer(scans, structure, window, rng)
    mined = min(_MINED_SCANS, 6 * len(searched))

    jobs = trainer.jobs(scans, min(_POSITIVES, 60 * len(scans)))
    positives = np.array(list(thread_map(trainer.positive, jobs)))
    easy = np.concatenate(trainer.misses(searched, mined // 2, None))
    linear = fit_linear(positives, easy)
    hard = np.concatenate(
        [_some(rng, wrong, 30) for wrong in trainer.misses(searched, mined // 4, linear)]
    )
    linear = fit_linear(positives, np.concatenate([easy, hard]))
    log(f"Linear SVM on {len(positives)} positives and {len(easy) + len(hard)} negatives")

    pool = np.concatenate(trainer.misses(searched, mined, linear))
    negatives = np.concatenate([_some(rng, pool, _NEGATIVES), _some(rng, easy, _NEGATIVES // 5)])
    kernel = fit_kernel(positives, negatives)
    for _ in range(3):
        fresh = _some(rng, pool, 30 * _NEGATIVES)
        scores = np.concatenate([kernel.scores(part) for part in np.array_split(fresh, 40)])
        negatives = np.concatenate([negatives, _some(rng, fresh[scores > -0.8], _NEGATIVES // 2)])
        kernel = fit_kernel(positives, negatives)
    log(f"Kernel SVM with {len(kernel.supports)} support vectors")
    model = Model(structure, plane, window, trainer.sizes, _THRESHOLD, linear, kernel)

    # With few scans, or lookalikes on other planes, unseen scans score low. Find out how low.
    unseen = scans[::4][:_CHECKED_SCANS]
    is_seen = [not any(scan is other for other in unseen) for _, scan in jobs]
    blind = replace(model, kernel=fit_kernel(positives[is_seen], negatives))
    lowest = np.quantile([blind.search(scan.frame)[1] for scan in unseen], 0.05)
    return replace(model, threshold=min(_THRESHOLD, float(lowest)))


def prepared(example: Example) -> Example:
    frame, matrix = detector.prepared(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(examples: Iterable[Example], out: Path, *, structure: str, seed: int, log: Log) -> None:
    train_model(list(map(prepared, examples)), structure, seed, log).save(out)
