"""A cohort, assessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fetometry.exams.cohort.entries import Entry, assess_cohort
from fetometry.exams.cohort.matching import matched
from fetometry.exams.cohort.sheet import Sheet
from fetometry.model.vocabulary import ChartName, CrlFormula
from fetometry.results import Result


@dataclass(frozen=True, slots=True)
class Study:
    """What a cohort is made from, apart from its scans."""

    sheet: Sheet
    root: Path | None
    chart: ChartName = ChartName.INTERGROWTH
    crl_formula: CrlFormula = CrlFormula.ROBINSON
    decisions: Path | None = None


@dataclass(frozen=True, slots=True)
class Cohort:
    study: Study
    results: list[Result]
    entries: list[Entry]
    """In the sheet's order, and then those that no row took."""
    pregnancies: list[list[Entry]]

    @classmethod
    def of(cls, study: Study, results: list[Result], empty_folders: Sequence[str] = ()) -> "Cohort":
        matches = matched(study.sheet.visits, results, study.root, empty_folders, study.decisions)
        pregnancies = assess_cohort(matches, study.chart, study.crl_formula)
        place = {id(match): number for number, match in enumerate(matches)}
        entries = [entry for entries in pregnancies for entry in entries]
        return cls(study, results, sorted(entries, key=lambda e: place[id(e.match)]), pregnancies)
