"""An engine's results against labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fetometry.biometry import HEADLINE_MEASURES, RATIOS, biometry, radii
from fetometry.engines.loading import load_engine
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Shapes
from fetometry.labels.examples import outer_skull_shapes
from fetometry.labels.format import Label
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.scans import measure_scan
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.scans.reading import read
from fetometry.settings import Settings
from fetometry.vocabulary import EngineName, Plane, Status

HIT_RADII = 1 / 3
# Sizes in mm at about 14 and 28 weeks.
_TRIMESTER_ENDS_MM = {"HC": (98, 260), "AC": (81, 233), "FL": (13, 51)}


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
class Spread:
    """Errors, found less labelled. The first three are of their magnitudes."""

    mean: float
    median: float
    p95: float
    bias: float
    limits_of_agreement: tuple[float, float]

    @classmethod
    def of(cls, errors: Sequence[float]) -> "Spread | None":
        known = np.array([error for error in errors if not math.isnan(error)])
        if not len(known):
            return None
        bias, reach = float(known.mean()), 1.96 * float(known.std(ddof=min(1, len(known) - 1)))
        median, p95 = np.percentile(np.abs(known), (50, 95)).tolist()
        return cls(float(np.abs(known).mean()), median, p95, bias, (bias - reach, bias + reach))


@dataclass(frozen=True, slots=True)
class Agreement:
    measure: str
    group: str
    scans: int
    refused_share: float
    """Scans with no value for any reason, a wrong plane included."""
    percent: Spread | None
    mm: Spread | None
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


def _agreement(measure: str, group: str, cases: list[Case]) -> Agreement:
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
        Spread.of(errors),
        Spread.of([case.error_percent / 100 * case.truth_mm for case in cases]),
        max(map(abs, errors), default=None),
        float(np.mean(inside)) if inside else None,
    )


@dataclass(frozen=True, slots=True)
class Evaluation:
    pairs: list[tuple[Label, Result]]
    engine: EngineName
    located: tuple[str, ...]
    """The structures whose centres are scored."""

    def _values(self, shapes: Shapes) -> dict[str, float]:
        if self.engine == EngineName.INVARIANT:
            return radii({name: shape for name, shape in shapes.items() if name in self.located})
        return {
            name: value for name, value in biometry(shapes).items() if name in HEADLINE_MEASURES
        }

    def cases(self) -> list[Case]:
        """Every labelled value, in the product's caliper convention."""
        cases = []
        for label, result in self.pairs:
            shapes, as_labelled = outer_skull_shapes(label), self._values(label.shapes)
            moved = replace(label, shapes=shapes)
            cases += [
                Case(moved, result, name, truth, as_labelled[name])
                for name, truth in self._values(shapes).items()
            ]
        return cases

    def agreements(self) -> list[Agreement]:
        groups = defaultdict(list)
        for case in self.cases():
            source = case.label.source or "all"
            if case.truth != case.as_labelled:
                groups[case.measure, f"{source}, as labelled"].append(
                    replace(case, truth=case.as_labelled)
                )
                source += ", outer skull"
            groups[case.measure, source].append(case)
            if case.measure in _TRIMESTER_ENDS_MM and not math.isnan(case.truth_mm):
                trimester = 1 + sum(case.truth_mm >= mm for mm in _TRIMESTER_ENDS_MM[case.measure])
                groups[case.measure, f"{source}, trimester {trimester}"].append(case)
        order = sorted(groups, key=lambda key: ((*HEADLINE_MEASURES, key[0]).index(key[0]), key))
        return [_agreement(*key, groups[key]) for key in order]

    def localisations(self) -> Iterator[Localisation]:
        groups = defaultdict(list)
        for label, result in self.pairs:
            for name in label.shapes.keys() & self.located:
                truth, found = label.shapes[name], result.shapes.get(name)
                gap = math.dist(found.centre, truth.centre) / truth.radius if found else math.nan
                groups[name, label.source or "all"].append(gap)
        for key, listed in groups.items():
            gaps = np.array(listed)
            mean = None if np.isnan(gaps).all() else float(np.nanmean(gaps))
            yield Localisation(
                *key,
                len(gaps),
                float(np.isnan(gaps).mean()),
                float((gaps < HIT_RADII).mean()),
                mean,
            )

    def recognitions(self) -> Iterator[Recognition]:
        """By source and by labelled plane. The cpbt engine is told the plane, so it has none."""
        groups = defaultdict(list)
        for label, result in self.pairs if self.engine != EngineName.CPBT else []:
            outcome = (result.plane or Plane.OTHER) == label.plane, result.status != Status.MEASURED
            groups[1, f"plane {label.plane}"].append(outcome)
            if self.engine == EngineName.NET:
                groups[0, label.source or "all"].append(outcome)
        for (_, group), outcomes in sorted(groups.items()):
            right, refused = np.mean(outcomes, 0).tolist()
            right = right if self.engine == EngineName.NET else None
            yield Recognition(group, len(outcomes), right, refused, Counter(outcomes)[False, False])


def evaluate(labels: list[Label], settings: Settings) -> Evaluation:
    """Measure labelled scans as a user would. Only the cpbt engine is told each plane."""
    engine = load_engine(settings.engine, settings.model)
    is_told = engine.name == EngineName.CPBT
    if is_told:
        labels = [
            label for label in labels if label.plane in label.shapes.keys() & engine.structures
        ]
        if not labels:
            raise UsageError(
                f"No label of this split has a {' or '.join(engine.structures)} shape."
            )

    def run(label: Label) -> tuple[Label, Result]:
        try:
            scan = GivenScale(label.scale).applied(read(label.image))
            return label, measure_scan(
                scan, replace(settings, plane=label.plane if is_told else None)
            )[0]
        except NoMeasurement as failure:
            return label, Result.of_failure(str(label.image), failure, engine.model_id)

    located = engine.structures if engine.name == EngineName.INVARIANT else ("heart",)
    return Evaluation(list(thread_map(run, labels)), engine.name, located)
