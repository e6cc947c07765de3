"""What `cohort`, `audit` and the review page share: reading the sheet, and measuring the export."""

import gc
import os
import pickle
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fetometry.batch.batch import FileMemory
from fetometry.batch.journal import Journal, as_os_errors
from fetometry.batch.recent_results import recent_results
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.exams.pseudonyms import users_key
from fetometry.model.arguments import path_of
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import PreferredValues
from fetometry.results import Result
from fetometry.services.options import Options
from fetometry.sources.sheets.sheet import Sheet, read_sheet

Files = Iterable[list[Result]]
Watch = Callable[[Files, int], Files]
"""Passes the files on, given their number, and may show the progress."""
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_UNPACKED_FILES = 2000
"""Past these, results wait as bytes until the workers have given their memory back."""


@contextmanager
def without_collecting() -> Iterator[None]:
    """A cohort is millions of objects with no cycles, which the collector would keep visiting."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # This counts them as old. As young ones they would all be visited at once.
            gc.freeze()
            gc.unfreeze()
            gc.enable()


def study_of(folder: object, visits: object, options: Options) -> Study:
    """A sheet may stand in the folder's place."""
    is_sheet = hasattr(folder, "itertuples") or str(folder).lower().endswith(SHEET_SUFFIXES)
    if visits is None and is_sheet:
        folder, visits = None, folder
    if folder is None and visits is None:
        raise UsageError("Give a folder of scans, a sheet of visits, or both.")
    if visits is None and options.columns:
        raise UsageError("--column names a column of the sheet, and no sheet is given.")
    root = None if folder is None else Path(os.path.abspath(path_of(folder, "The folder")))
    if root and not root.exists():
        raise UsageError(f"There is no folder {folder}.")
    with without_collecting():
        sheet = Sheet() if visits is None else read_sheet(visits, options.columns)
    return Study(
        sheet,
        root,
        chart=options.chart,
        crl_formula=options.crl_formula,
        bpd_convention=options.bpd_convention,
        prefers_reported=options.prefer == PreferredValues.REPORTED,
        decisions=options.decisions,
        trusts_sheet=options.trust_sheet,
        key=users_key(),
    )


def measured_cohort(
    study: Study,
    options: Options,
    journal_place: Path | None = None,
    leave_out: Collection[Path | None] = (),
    watch: Watch | None = None,
    remembers: bool = False,
) -> Cohort:
    """Files that are done are not measured again, given an output to keep a journal beside.

    With `remembers`, this process keeps their results instead, until it measures another export.
    """
    batch = options.batch([study.root] if study.root else [], leave_out)
    kept: list[list[Result] | bytes] = []
    with ExitStack() as stack, as_os_errors():
        memory: FileMemory | None = None
        if journal_place and batch.total:
            memory = stack.enter_context(closing(Journal(journal_place)))
        elif remembers and study.root:
            memory = recent_results(study.root)
        files = stack.enter_context(batch).files(memory)
        watched = watch(files, batch.total) if watch else files
        for results in watched:
            for result in results:
                origin = result.origin
                origin.restore(origin.facts(), os.path.abspath(result.source), result.frame)
            is_early = len(kept) < batch.resumed + _UNPACKED_FILES
            kept.append(results if is_early else pickle.dumps(results))
    with without_collecting():
        unpacked = (each if isinstance(each, list) else pickle.loads(each) for each in kept)
        results = [result for of_file in unpacked for result in of_file]
        return Cohort.of(study, results, batch.walk.empty_folders)
