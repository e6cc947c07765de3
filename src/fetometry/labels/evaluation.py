"""An engine's results against labels."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np

from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Engine
from fetometry.labels.format import Label
from fetometry.labels.overlap import Overlap, OverlapSummary, overlaps_of
from fetometry.labels.published import was_trained_on
from fetometry.labels.scores import Case, LabelAgreement, Localisation, Recognition, agreement
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import Measurer
from fetometry.model.anatomy import HEADLINE_MEASURES, Plane
from fetometry.model.biometry import biometry, radii
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Shapes
from fetometry.model.vocabulary import EngineName, Status
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.settings import Settings

HIT_RADII = 1 / 3
"""A centre that is found within this share of the true radius is a hit."""
# Sizes in mm at about 14 and 28 weeks.
_TRIMESTER_ENDS_MM = {"HC": (98, 260), "AC": (81, 233), "FL": (13, 51)}
NOT_LEARNED = "not learned from"
Pair = tuple[Label, Result]


def _trimester(case: Case) -> int | None:
    if case.measure not in _TRIMESTER_ENDS_MM or math.isnan(case.truth_mm):
        return None
    return 1 + bisect_right(_TRIMESTER_ENDS_MM[case.measure], case.truth_mm)


def _table_order(measure_and_group: tuple[str, str]) -> tuple[int, str, str]:
    """The headline measures in their own order, and then any others."""
    measure, group = measure_and_group
    is_headline = measure in HEADLINE_MEASURES
    place = HEADLINE_MEASURES.index(measure) if is_headline else len(HEADLINE_MEASURES)
    return place, measure, group


@dataclass(frozen=True)
class Evaluation:
    pairs: list[Pair]
    engine: Engine
    learned: frozenset[Path] = frozenset()
    """The scans that the shipped models learned from, and the other scans of their patients."""
    is_own_model: bool = False
    """Then it may have learned from any other scan too."""

    @property
    def located(self) -> tuple[str, ...]:
        """The structures whose centres are scored."""
        return ("heart",) if self.engine.gives_outlines else self.engine.structures

    @property
    def drawn_by_people(self) -> list[Pair]:
        """Model-labelled scans are not scored: against its own shapes a model has no error."""
        return [(label, result) for label, result in self.pairs if not label.is_model_labelled]

    def _values(self, shapes: Shapes) -> dict[str, float]:
        if not self.engine.gives_outlines:
            return radii({name: shape for name, shape in shapes.items() if name in self.located})
        return {
            name: value for name, value in biometry(shapes).items() if name in HEADLINE_MEASURES
        }

    def _is_unseen_of_learned_source(self, label: Label) -> bool:
        """Whether the model never saw this scan, but did learn from others of its source.

        Such scans get rows of their own, since only they give a fair figure.
        """
        if self.is_own_model:
            return False
        return label.source in self._learned_sources and label.image not in self.learned

    @cached_property
    def _learned_sources(self) -> set[str]:
        return {label.source for label, _ in self.pairs if label.image in self.learned}

    @cached_property
    def overlaps(self) -> list[Overlap]:
        if not self.engine.gives_outlines:
            return []
        of_pair = partial(overlaps_of, structures=self.engine.structures)
        return list(chain.from_iterable(thread_map(of_pair, self.drawn_by_people)))

    def overlap_summaries(self) -> list[OverlapSummary]:
        groups = defaultdict(list)
        for overlap in self.overlaps:
            source = overlap.label.source or "all"
            groups[overlap.structure, source].append(overlap)
            if self._is_unseen_of_learned_source(overlap.label):
                groups[overlap.structure, f"{source}, {NOT_LEARNED}"].append(overlap)
        return [OverlapSummary.of(*key, groups[key]) for key in sorted(groups)]

    def cases(self) -> list[Case]:
        """Every labelled value, in the product's caliper convention."""
        cases = []
        for label, result in self.drawn_by_people:
            shapes = label.outer_shapes
            as_labelled = self._values(label.shapes)
            moved = replace(label, shapes=shapes, is_mid_bone=False)
            cases += [
                Case(moved, result, name, truth, as_labelled[name])
                for name, truth in self._values(shapes).items()
            ]
        return cases

    def agreements(self) -> list[LabelAgreement]:
        groups = defaultdict(list)
        for case in self.cases():
            source = case.label.source or "all"
            if case.truth != case.as_labelled:
                unmoved = replace(case, truth=case.as_labelled)
                groups[case.measure, f"{source}, as labelled"].append(unmoved)
                source += ", outer skull"
            groups[case.measure, source].append(case)
            if self._is_unseen_of_learned_source(case.label):
                groups[case.measure, f"{source}, {NOT_LEARNED}"].append(case)
            if trimester := _trimester(case):
                groups[case.measure, f"{source}, trimester {trimester}"].append(case)
        return [agreement(*key, groups[key]) for key in sorted(groups, key=_table_order)]

    def localisations(self) -> Iterator[Localisation]:
        groups = defaultdict(list)
        for label, result in self.drawn_by_people:
            for name in label.shapes.keys() & self.located:
                truth = label.shapes[name]
                found = result.shapes.get(name)
                gap = math.dist(found.centre, truth.centre) / truth.radius if found else math.nan
                groups[name, label.source or "all"].append(gap)
        for (structure, group), listed in groups.items():
            gaps = np.array(listed)
            is_refused = np.isnan(gaps)
            yield Localisation(
                structure,
                group,
                scans=len(gaps),
                refused_share=float(is_refused.mean()),
                hit_share=float((gaps < HIT_RADII).mean()),
                mean_radii=None if is_refused.all() else float(np.nanmean(gaps)),
            )

    def _recognition(self, group: str, pairs: list[Pair]) -> Recognition:
        is_right = np.array([(found.plane or Plane.OTHER) == label.plane for label, found in pairs])
        is_refused = np.array([found.status != Status.MEASURED for _, found in pairs])
        return Recognition(
            group,
            scans=len(pairs),
            right_share=float(is_right.mean()) if self.engine.tells_views_apart else None,
            refused_share=float(is_refused.mean()),
            measured_as_another_plane=int((~is_right & ~is_refused).sum()),
        )

    def recognitions(self) -> Iterator[Recognition]:
        """By source and by labelled plane. An engine that is told the plane has none."""
        if self.engine.needs_plane:
            return
        by_source, by_plane = defaultdict(list), defaultdict(list)
        for label, result in self.pairs:
            by_plane[f"plane {label.plane}"].append((label, result))
            if self.engine.tells_views_apart:
                by_source[label.source or "all"].append((label, result))
        for groups in (by_source, by_plane):
            for group in sorted(groups):
                yield self._recognition(group, groups[group])


def evaluate(labels: list[Label], settings: Settings) -> Evaluation:
    """Measure labelled scans as a user would. An engine is told a plane only if it must be."""
    engine = load_engine(settings.engine, settings.model)
    if engine.needs_plane:
        labels = [label for label in labels if label.plane in engine.structures]
        labels = [label for label in labels if label.plane in label.shapes]
        if not labels:
            raise UsageError(
                f"No label of this split has a {' or '.join(engine.structures)} shape."
            )

    is_own_model = settings.model is not None
    may_stem_from_shipped = not is_own_model or engine.name == EngineName.NET
    learned_patients = set()

    def run(label: Label) -> Pair:
        def note_if_learned(screen: Screen, _: object) -> None:
            if may_stem_from_shipped and was_trained_on(screen.picture.grey):
                learned_patients.add((label.source, label.patient))

        measurer = Measurer(replace(settings, plane=label.plane if engine.needs_plane else None))
        # Lengths are compared in pixels, so a label's scale cannot be at odds with a ruler.
        first, *_ = measurer.results(label.image, GivenScale(), on_screen=note_if_learned)
        return label, first

    pairs = list(thread_map(run, labels))
    learned = (each.image for each in labels if (each.source, each.patient) in learned_patients)
    return Evaluation(pairs, engine, frozenset(learned), is_own_model)
