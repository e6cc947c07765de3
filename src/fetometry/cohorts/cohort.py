"""A cohort, assessed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fetometry.cohorts.contradictions import (
    OWN_NUMBERING,
    day_as_witness,
    has_own_numbering,
    mark_contradictions,
    rows_under_a_placeholder,
)
from fetometry.cohorts.entries import entries_of
from fetometry.cohorts.growth import compare
from fetometry.cohorts.linking import Linking, linked
from fetometry.cohorts.match import Match
from fetometry.cohorts.matching import matched
from fetometry.cohorts.pregnancy import Entry
from fetometry.cohorts.study import Study
from fetometry.cohorts.withheld import add_possible_flags
from fetometry.model.notices import Notice
from fetometry.results import Result
from fetometry.sources.sheets.day_order import Witness


@dataclass(frozen=True, slots=True)
class Cohort:
    study: Study
    results: list[Result]
    matches: list[Match]
    entries: list[Entry]
    """In the sheet's order, and then those that no row took."""
    pregnancies: list[list[Entry]]

    @classmethod
    def of(cls, study: Study, results: list[Result], empty_folders: Sequence[str] = ()) -> "Cohort":
        matches = matched(study, results, empty_folders)
        if results and study.sheet.tables:
            sheet = study.sheet.seen_with(_witnesses(matches))
            if sheet.visits != study.sheet.visits:
                study = replace(study, sheet=sheet)
                matches = matched(study, results, empty_folders)
        if study.has_own_numbering is None:
            study = replace(study, has_own_numbering=has_own_numbering(study.sheet, matches))
        if study.rows_under_a_placeholder is None:
            study = replace(study, rows_under_a_placeholder=rows_under_a_placeholder(matches))
        mark_contradictions(matches, study)

        linking = Linking(study.crl_formula, study.key, study.as_linked)
        pregnancies = entries_of(linked(matches, linking), study)
        for own in pregnancies:
            if len(own) > 1:
                compare(own)
        entries = [entry for own in pregnancies for entry in own]
        entries.sort(key=lambda entry: entry.match.number)
        add_possible_flags(entries, study)
        return cls(study, results, matches, entries, pregnancies)

    @property
    def account(self) -> list[Notice]:
        """What was read of the sheet, as what, and what was not."""
        numbering = [OWN_NUMBERING()] if self.study.has_own_numbering else []
        return [*self.study.sheet.account, *numbering]


def _witnesses(matches: Sequence[Match]) -> dict[tuple[str, int], Witness]:
    return {
        (match.visit.sheet, match.visit.row): Witness(match.size_days, day_as_witness(match))
        for match in matches
        if match.visit and match.groups
    }
