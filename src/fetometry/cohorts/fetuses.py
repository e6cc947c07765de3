"""Whose scans and whose reported values a visit holds, where there may be twins."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from fetometry.cohorts.match import Match, MatchedBy
from fetometry.exams.fetuses import by_fetus
from fetometry.model.observations import Observation
from fetometry.results import Result
from fetometry.sources.dicom import reports_several
from fetometry.sources.fetus_names import LABELS
from fetometry.sources.screens import screens_name_several

_LATER_LABELS = LABELS[1:]


class FetusScans(Struct, frozen=True, gc=False):
    fetus: str | None
    results: Sequence[Result] = ()
    is_unassigned: bool = False
    """Whether there are several fetuses, and these scans may show any."""


def speaks_of_several(matches: Sequence[Match]) -> bool:
    labels = set()
    for match in matches:
        visit = match.visit
        if visit and ((visit.fetuses or 1) > 1 or visit.fetus in _LATER_LABELS):
            return True
        if match.headers and reports_several(match.headers):
            return True
        if match.groups and screens_name_several(match.results):
            return True
        if visit and visit.fetus and not match.fault:
            labels.add(visit.fetus)
    return len(labels) > 1


def fetuses_of(
    match: Match, is_multiple: bool, names: Collection[str], in_reports: Sequence[Observation]
) -> list[FetusScans]:
    """`names` are the fetuses as the sheet spells them."""
    stated = match.visit.fetus if match.visit else None
    results = match.results
    if any(result.was_examined for result in results):
        found = by_fetus(results, is_multiple, names)
        parts = list(_as_sorted(match, stated, found, is_multiple))
    else:
        parts = [FetusScans(stated, results)]
    if not is_multiple or match.shares_scans:
        return parts
    # A scanner's report may tell of a fetus that has no scans of its own.
    reported = {each.fetus for each in in_reports if each.fetus}
    further = [FetusScans(name) for name in sorted(reported - {part.fetus for part in parts})]
    if stated and match.by == MatchedBy.FOLDER and len(parts) == 1:
        return parts
    if further and not stated and not any(result.was_examined for result in results):
        return [FetusScans(part.fetus, results) for part in further]
    return sorted([*parts, *further], key=lambda part: (part.fetus is None, part.fetus))


def _as_sorted(
    match: Match, stated: str | None, found: dict[str | None, list[Result]], is_multiple: bool
) -> Iterator[FetusScans]:
    if stated is None:
        has_several = is_multiple or len(found) > 1
        for fetus, scans in found.items():
            yield FetusScans(fetus, scans, is_unassigned=has_several and fetus is None)
        return
    has_other_fetus = bool(found.keys() - {stated, None})
    is_own_folder = match.by == MatchedBy.FOLDER or not is_multiple
    if is_own_folder and not (match.shares_scans or has_other_fetus):
        yield FetusScans(stated, match.results)
        return
    if stated in found:
        yield FetusScans(stated, found[stated])
    else:
        yield FetusScans(stated, found.get(None, []), is_unassigned=True)
    if match.shares_scans:
        return  # The other fetuses have rows of their own.
    for fetus, scans in found.items():
        is_given_above = fetus == stated or (fetus is None and stated not in found)
        if not is_given_above:
            yield FetusScans(fetus, scans, is_unassigned=fetus is None)
