"""Measuring a whole export for `cohort` and `audit`, and saying how it goes."""

import sys
from collections.abc import Collection
from pathlib import Path

from fetometry.batch.batch import Batch
from fetometry.batch.cohorts import measured_cohort
from fetometry.batch.job import Job
from fetometry.cli import options
from fetometry.cli.progress import with_progress
from fetometry.exams.cohort.cohort import Cohort, Study
from fetometry.reports.sheets import printable
from fetometry.settings import Settings

_PROBLEMS_SHOWN = 20


def measure_study(
    study: Study,
    settings: Settings,
    scale_or_table: tuple[str | None, Path | None],
    workers_or_scheduler: tuple[int | None, str | None],
    own_files: Collection[Path | None],
    journal_place: Path | None,
) -> Cohort:
    problems = [visit.problem for visit in study.sheet.visits if visit.problem]
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(f"Left out: {printable(problem)}", file=sys.stderr)
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"Left out: {len(problems):,} rows in all.", file=sys.stderr)
    (scale, table), (workers, scheduler) = scale_or_table, workers_or_scheduler
    batch = Batch(
        [study.root] if study.root else [],
        Job(settings, decisions=study.decisions),
        mm_per_pixel=options.scale_of(scale),
        scales=table,
        workers=workers,
        scheduler=scheduler,
        leave_out=own_files,
    )
    return measured_cohort(study, batch, journal_place, lambda f: with_progress(f, batch.total))
