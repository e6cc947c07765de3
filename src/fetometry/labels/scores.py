"""The figures by which found values are compared with labelled ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fetometry.labels.format import Label
from fetometry.model.anatomy import RATIOS
from fetometry.results import Result

_SDS_FOR_95_PERCENT = 1.96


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
    def is_inside_interval(self) -> bool | None:
        """Whether the found value's 95% interval holds the truth, if it has one."""
        measurement = self.result.measurements.get(self.measure)
        if not (self.found and measurement and measurement.margin):
            return None
        return abs(self.truth / self.found - 1) <= measurement.margin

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
        sd = float(known.std(ddof=1)) if len(known) > 1 else 0.0
        reach = _SDS_FOR_95_PERCENT * sd
        median, p95 = np.percentile(np.abs(known), (50, 95)).tolist()
        return cls(float(np.abs(known).mean()), median, p95, bias, (bias - reach, bias + reach))


@dataclass(frozen=True, slots=True)
class LabelAgreement:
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


def agreement(measure: str, group: str, cases: list[Case]) -> LabelAgreement:
    errors = [case.error_percent for case in cases if case.found]
    inside = [case.is_inside_interval for case in cases if case.is_inside_interval is not None]
    has_guesses = any(case.result.forced for case in cases)  # Those have no interval.
    return LabelAgreement(
        measure,
        group,
        scans=len(cases),
        refused_share=1 - len(errors) / len(cases),
        percent=Errors.of(errors),
        mm=Errors.of([case.error_percent / 100 * case.truth_mm for case in cases]),
        worst_percent=max(map(abs, errors), default=None),
        inside_interval_share=float(np.mean(inside)) if inside and not has_guesses else None,
    )
