"""An engine's results against labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Engine
from fetometry.labels.format import Label
from fetometry.labels.scores import Agreement, Case, Localisation, Recognition, agreement
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.sources import Measurer
from fetometry.model.anatomy import HEADLINE_MEASURES, Plane
from fetometry.model.biometry import biometry, radii
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Shapes
from fetometry.model.vocabulary import Status
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.settings import Settings

HIT_RADII = 1 / 3
# Sizes in mm at about 14 and 28 weeks.
_TRIMESTER_ENDS_MM = {"HC": (98, 260), "AC": (81, 233), "FL": (13, 51)}


@dataclass(frozen=True, slots=True)
class Evaluation:
    pairs: list[tuple[Label, Result]]
    engine: Engine

    @property
    def located(self) -> tuple[str, ...]:
        """The structures whose centres are scored."""
        return ("heart",) if self.engine.gives_outlines else self.engine.structures

    def _values(self, shapes: Shapes) -> dict[str, float]:
        if not self.engine.gives_outlines:
            return radii({name: shape for name, shape in shapes.items() if name in self.located})
        return {
            name: value for name, value in biometry(shapes).items() if name in HEADLINE_MEASURES
        }

    def cases(self) -> list[Case]:
        """Every labelled value, in the product's caliper convention."""
        cases = []
        for label, result in self.pairs:
            shapes, as_labelled = label.outer_shapes, self._values(label.shapes)
            moved = replace(label, shapes=shapes, is_mid_bone=False)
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
        return [agreement(*key, groups[key]) for key in order]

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
        """By source and by labelled plane. An engine that is told the plane has none."""
        groups = defaultdict(list)
        for label, result in [] if self.engine.needs_plane else self.pairs:
            outcome = (result.plane or Plane.OTHER) == label.plane, result.status != Status.MEASURED
            groups[1, f"plane {label.plane}"].append(outcome)
            if self.engine.tells_views_apart:
                groups[0, label.source or "all"].append(outcome)
        for (_, group), outcomes in sorted(groups.items()):
            right, refused = np.mean(outcomes, 0).tolist()
            right = right if self.engine.tells_views_apart else None
            yield Recognition(group, len(outcomes), right, refused, Counter(outcomes)[False, False])


def evaluate(labels: list[Label], settings: Settings) -> Evaluation:
    """Measure labelled scans as a user would. An engine is told a plane only if it must be."""
    engine = load_engine(settings.engine, settings.model)
    if engine.needs_plane:
        labels = [
            label for label in labels if label.plane in label.shapes.keys() & engine.structures
        ]
        if not labels:
            raise UsageError(
                f"No label of this split has a {' or '.join(engine.structures)} shape."
            )

    def run(label: Label) -> tuple[Label, Result]:
        measurer = Measurer(replace(settings, plane=label.plane if engine.needs_plane else None))
        # Lengths are compared in pixels, so a label's scale cannot be at odds with a ruler.
        return label, measurer.results(label.image, GivenScale())[0]

    return Evaluation(list(thread_map(run, labels)), engine)
