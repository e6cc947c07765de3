"""The figures by which found values are compared with labelled ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fetometry.labels.format import Label
from fetometry.model.anatomy import RATIOS
from fetometry.results import Result


@dataclass(frozen=True, slots=True)
class Case:
    """One labelled value, and what the engine made of it."""

    label: Label
    result: Result
    measure: str
    truth: float
    as_labelled: float
    """The same as `truth`, unless the source marks heads by another convention."""

    @property
    def found(self) -> float | None:
        measurement = self.result.measurements.get(self.measure)
        return (measurement.px or measurement.value) if measurement else None

    @property
    def error_percent(self) -> float:
        return 100 * ((self.found or math.nan) / self.truth - 1)

    @property
    def truth_mm(self) -> float:
        scale = self.label.scale
        return self.truth * scale.x if scale and self.measure not in RATIOS else math.nan


@dataclass(frozen=True, slots=True)
class Errors:
    """Found less labelled. The first three are of their magnitudes."""

    mean: float
    median: float
    p95: float
    bias: float
    limits_of_agreement: tuple[float, float]

    @classmethod
    def of(cls, errors: Sequence[float]) -> "Errors | None":
        known = np.array([error for error in errors if not math.isnan(error)])
        if not len(known):
            return None
        bias = float(known.mean())
        reach = 1.96 * float(known.std(ddof=min(1, len(known) - 1)))
        median, p95 = np.percentile(np.abs(known), (50, 95)).tolist()
        return cls(float(np.abs(known).mean()), median, p95, bias, (bias - reach, bias + reach))


@dataclass(frozen=True, slots=True)
class Agreement:
    measure: str
    group: str
    scans: int
    refused_share: float
    """Scans with no value for any reason, a wrong plane included."""
    percent: Errors | None
    mm: Errors | None
    worst_percent: float | None
    inside_interval_share: float | None


@dataclass(frozen=True, slots=True)
class Localisation:
    structure: str
    group: str
    scans: int
    refused_share: float
    hit_share: float
    """Of all scans: a refusal is a miss."""
    mean_radii: float | None


@dataclass(frozen=True, slots=True)
class Recognition:
    group: str
    scans: int
    right_share: float | None
    """None for an engine that knows only one plane."""
    refused_share: float
    measured_as_another_plane: int


def agreement(measure: str, group: str, cases: list[Case]) -> Agreement:
    errors = [case.error_percent for case in cases if case.found]
    inside = [
        abs(case.truth / case.found - 1) <= margin
        for case in cases
        if case.found and (margin := case.result.measurements[measure].margin)
    ]
    return Agreement(
        measure,
        group,
        len(cases),
        1 - len(errors) / len(cases),
        Errors.of(errors),
        Errors.of([case.error_percent / 100 * case.truth_mm for case in cases]),
        max(map(abs, errors), default=None),
        float(np.mean(inside)) if inside else None,
    )
