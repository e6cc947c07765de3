"""Measuring a site's erased scans with a model that has not seen their patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from fetometry.adapting.inputs import ADAPTED_MEASURES, GROSS_SHARE
from fetometry.adapting.progress import Progress, on_all_cores
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.traces import PROBE_SHARE, probes
from fetometry.engines.net.training.tuning import on_another_scanner
from fetometry.engines.protocol import Engine, Example
from fetometry.measuring.frames import measure_pane
from fetometry.measuring.pairing import coincide
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Frame
from fetometry.results import Measurement, Result
from fetometry.scans.reading import read
from fetometry.screens.markings import Markings
from fetometry.settings import Settings

_MOST_PROBED = 120
"""So many labelled scans are also tried with false traces, and as on other scanners."""


class ModelKind(StrEnum):
    SHIPPED = "shipped"
    CALIBRATED = "calibrated"
    FINE_TUNED = "fine-tuned"


def _label_px(scan: SiteScan) -> float:
    return biometry(scan.shapes)[ADAPTED_MEASURES[scan.plane]]


@dataclass(frozen=True, slots=True)
class Attempt:
    """What one model made of one scan."""

    scan: SiteScan
    result: Result
    is_measured_elsewhere: bool | None = None
    """Whether it is measured as it would look on another scanner, if that was tried."""
    trace_pull: float | None = None
    """If traces move by some distance, the share of it by which the outline follows."""

    @property
    def is_measured(self) -> bool:
        """As its own view or, if it has none, as any."""
        is_own_view = self.scan.plane in (Plane.OTHER, self.result.plane)
        return is_own_view and bool(self.result.measurements)

    @property
    def is_gross(self) -> bool:
        """Whether it gave a number for another view, or for something far from the label."""
        if not self.result.measurements:
            return False
        ours = self.result.shapes
        return not all(
            structure in ours and coincide(label, ours[structure], GROSS_SHARE)
            for structure, label in self.scan.shapes.items()
        )

    @property
    def _measurement(self) -> Measurement | None:
        if not (self.scan.is_labelled and self.is_measured):
            return None
        return self.result.measurements[ADAPTED_MEASURES[self.scan.plane]]

    @property
    def ratio(self) -> float | None:
        """Our length over the label's, where there are both."""
        if not (self._measurement and self._measurement.px):
            return None
        return self._measurement.px / _label_px(self.scan)

    @property
    def error_percent(self) -> float | None:
        return None if self.ratio is None else 100 * (self.ratio - 1)

    @property
    def margin(self) -> float | None:
        return self._measurement.margin if self._measurement else None

    @property
    def is_inside_interval(self) -> bool | None:
        if self.ratio is None or self.margin is None:
            return None
        return abs(1 / self.ratio - 1) <= self.margin


@dataclass(frozen=True, slots=True)
class ModelTrial:
    kind: ModelKind
    attempts: list[Attempt]
    """In the same order for every model."""

    def on_view(self, plane: Plane) -> "ModelTrial":
        return replace(self, attempts=[each for each in self.attempts if each.scan.plane == plane])


def measured_unaided(engine: Engine, frame: Frame) -> Result:
    """With all of the product's checks, and with no help from anything left on the screen."""
    scan = read(frame)
    screen = Screen.of(scan, 0, scan.picture(), Settings(ignore_ruler=True), splits=False)
    return measure_pane(replace(screen, markings=Markings()), 0, engine, None)


def _trace_pull(engine: Engine, scan: SiteScan, frame: Frame) -> float | None:
    if scan.ink is None:
        return None
    name = ADAPTED_MEASURES[scan.plane]
    inside, outside = (
        measured_unaided(engine, probe).measurements.get(name) for probe in probes(frame, scan.ink)
    )
    if not (inside and inside.px and outside and outside.px):
        return None
    # As a share of the model's own length, so that an offset does not pass for a stronger pull.
    return (outside.px - inside.px) / (outside.px + inside.px) / PROBE_SHARE


def _is_measured_elsewhere(engine: Engine, scan: SiteScan, frame: Frame) -> bool:
    rng = np.random.default_rng(scan.seed)
    foreign = on_another_scanner(rng, Example(frame, scan.plane, scan.shapes))
    return Attempt(scan, measured_unaided(engine, foreign.frame)).is_measured


def trial_of(
    kind: ModelKind,
    scans: Sequence[SiteScan],
    engine_for: Callable[[SiteScan], Engine],
    progress: Progress,
) -> ModelTrial:
    labelled = [scan for scan in scans if scan.is_labelled]
    by_patient = sorted(labelled, key=lambda scan: scan.patient)
    probed = {scan.number for scan in by_patient[:_MOST_PROBED]}

    def attempt(scan: SiteScan) -> Attempt:
        engine, frame = engine_for(scan), scan.frame
        result = measured_unaided(engine, frame)
        if scan.number not in probed:
            return Attempt(scan, result)
        is_measured_elsewhere = _is_measured_elsewhere(engine, scan, frame)
        return Attempt(scan, result, is_measured_elsewhere, _trace_pull(engine, scan, frame))

    return ModelTrial(kind, on_all_cores(attempt, scans, f"Testing the {kind} model", progress))
