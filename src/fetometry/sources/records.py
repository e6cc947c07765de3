"""The records of measured images, as observations."""

import os
from collections.abc import Sequence
from dataclasses import replace

from fetometry.model.anatomy import EXAM_LENGTHS, STRUCTURES, Measure, Plane
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import BpdConvention
from fetometry.results import Result


def _is_pooled(measure: Measure) -> bool:
    """An exam works out the cephalic index again, from its own BPD and OFD."""
    is_ratio_of_shapes = measure.over is not None and not measure.is_percent
    return measure.name in EXAM_LENGTHS or is_ratio_of_shapes


POOLED = {plane: [each.name for each in plane.measures if _is_pooled(each)] for plane in STRUCTURES}
"""What an exam takes from each view, the main value first."""


def pooled_names(result: Result) -> list[str]:
    return POOLED.get(result.plane, []) if result.plane else []


def folder_of(result: Result) -> str:
    folder = result.origin.folder
    return os.path.dirname(result.source) if folder is None else folder


def telling_results(results: Sequence[Result]) -> Sequence[Result]:
    """Those by which a folder is known again. Any other picture may be in every patient's."""
    return [result for result in results if result.plane != Plane.OTHER] or results


def fingerprints_of(results: Sequence[Result]) -> frozenset[int]:
    fingerprints = (result.origin.fingerprint for result in results)
    return frozenset(each for each in fingerprints if each is not None)


def file_numbers(results: Sequence[Result]) -> list[int]:
    """Each result's file's place in the exam, from 1."""
    numbers: dict[str | int, int] = {}
    listed = []
    for index, result in enumerate(results):
        # Scans in memory may all have one name. A file's folder is a whole path, and never empty.
        is_in_memory = result.origin.folder == ""
        file = index if is_in_memory else result.source
        listed.append(numbers.setdefault(file, len(numbers) + 1))
    return listed


def as_shown(result: Result) -> Result:
    """A refusal that has a candidate, with that as its finding. Any other result, as it is."""
    if result.candidate is None:
        return result
    return replace(
        result.with_candidate_measured(), reason=result.reason, candidate=result.candidate
    )


def observations_of(result: Result, index: int) -> list[Observation]:
    """What one image, `as_shown`, gives its exam. A length in pixels gives nothing."""
    source = Source.REVIEW if result.is_confirmed and not result.reason else Source.ENGINE
    observations = []
    for name in pooled_names(result):
        measurement = result.measurements.get(name)
        if measurement is None or measurement.unit == "px":
            continue
        observation = Observation(
            name,
            measurement.amount,
            source,
            calipers=BpdConvention.OUTER_OUTER if name == "BPD" else None,
            margin=measurement.margin,
            rank=result.rank,
            view=index,
        )
        observations.append(observation)
    return observations
