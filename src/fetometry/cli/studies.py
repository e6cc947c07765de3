"""Measuring a whole export for `cohort` and `audit`, and saying how it goes."""

import sys
from pathlib import Path
from typing import Unpack

from fetometry.batch.batch import BatchOptions
from fetometry.batch.cohorts import batch_of, measured_cohort
from fetometry.cli.progress import with_progress
from fetometry.exams.cohort.cohort import Cohort, Study
from fetometry.reports.sheets import printable
from fetometry.settings import Settings

_PROBLEMS_SHOWN = 20


def measure_study(
    study: Study, settings: Settings, journal_place: Path | None, **options: Unpack[BatchOptions]
) -> Cohort:
    problems = [visit.problem for visit in study.sheet.visits if visit.problem]
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(f"Left out: {printable(problem)}", file=sys.stderr)
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"Left out: {len(problems):,} rows in all.", file=sys.stderr)
    batch = batch_of(study, settings, **options)
    return measured_cohort(study, batch, journal_place, lambda f: with_progress(f, batch.total))
