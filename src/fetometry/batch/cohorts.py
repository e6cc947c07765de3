"""Measuring an export, and making a cohort of it."""

import gc
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Unpack

from fetometry.batch.batch import Batch, BatchOptions, PathLike
from fetometry.batch.job import Job
from fetometry.batch.journal import Journal, as_os_errors
from fetometry.exams.cohort.cohort import Cohort, Study
from fetometry.exams.cohort.sheet import Sheet, read_sheet
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula
from fetometry.obstetrics.charts import chart_named
from fetometry.reports.cohort_flow import flow_text
from fetometry.reports.cohort_table import cohort_table
from fetometry.results import Result
from fetometry.settings import Settings, SettingsOptions, path_of

_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
_UNPACKED_FILES = 2000
"""Past these, results wait as bytes until the workers have given their memory back."""
Files = Iterable[list[Result]]


@contextmanager
def without_collecting() -> Iterator[None]:
    """A cohort is millions of objects with no cycles, which the collector would keep visiting."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def study_of(
    folder: object, visits: object, chart: ChartName, formula: CrlFormula, decisions: Path | None
) -> Study:
    is_sheet = hasattr(folder, "itertuples") or str(folder).lower().endswith(_SHEET_SUFFIXES)
    if visits is None and is_sheet:
        folder, visits = None, folder
    if folder is None and visits is None:
        raise UsageError("Give a folder of scans, a sheet of visits, or both.")
    root = None if folder is None else Path(os.path.abspath(path_of(folder, "The folder")))
    if root and not root.exists():
        raise UsageError(f"There is no folder {folder}.")
    with without_collecting():
        return Study(
            Sheet() if visits is None else read_sheet(visits), root, chart, formula, decisions
        )


def batch_of(study: Study, settings: Settings, **options: Unpack[BatchOptions]) -> Batch:
    job = Job(settings, decisions=study.decisions)
    return Batch([study.root] if study.root else [], job, **options)


def measured_cohort(
    study: Study, batch: Batch, beside: Path | None = None, watch: Callable[[Files], Files] = iter
) -> Cohort:
    """With an output to keep a journal `beside`, files that are done are not measured again."""
    files: list[list[Result] | bytes] = []
    with ExitStack() as stack, as_os_errors():
        journal = stack.enter_context(closing(Journal(beside))) if beside and batch.total else None
        stack.enter_context(batch)
        for results in watch(batch.files(journal)):
            for result in results:
                result.origin.restore(
                    result.origin.facts(), os.path.abspath(result.source), result.frame
                )
            files.append(
                results if len(files) < batch.resumed + _UNPACKED_FILES else pickle.dumps(results)
            )
    with without_collecting():
        results = [
            r for each in files for r in (each if isinstance(each, list) else pickle.loads(each))
        ]
        return Cohort.of(study, results, batch.walk.empty_folders)


class Rows(list[dict[str, object]]):
    """A row for each fetus at each visit, as `pandas.DataFrame` takes them."""

    flow: str = ""
    """The counts from files to centiles, with the methods, as Markdown."""


def cohort(
    folder: Any = None,
    visits: Any = None,
    *,
    chart: ChartName | str = ChartName.INTERGROWTH,
    crl_formula: CrlFormula | str = CrlFormula.ROBINSON,
    mm_per_pixel: float | tuple[float, float] | None = None,
    scales: PathLike | None = None,
    decisions: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[SettingsOptions],
) -> Rows:
    """The analysis table of a folder, a sheet of visits (a path or a DataFrame), or both."""
    chart_named(chart)
    decided = None if decisions is None else path_of(decisions, "The decisions").absolute()
    study = study_of(folder, visits, ChartName(chart), CrlFormula(crl_formula), decided)
    batch = batch_of(
        study,
        Settings.of(**options),
        mm_per_pixel=mm_per_pixel,
        scales=None if scales is None else path_of(scales, "The table of scales"),
        workers=workers,
        scheduler=scheduler,
    )
    whole = measured_cohort(study, batch)
    with without_collecting():
        columns, cells = cohort_table(whole)
        rows = Rows(dict(zip(columns, row, strict=True)) for row in cells)
    rows.flow = flow_text(whole)
    return rows
