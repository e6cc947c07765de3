"""Checking a model at a site, adapting it, and writing what was asked for."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fetometry.adapting import tables, wording
from fetometry.adapting.collecting import site_of, table_labels
from fetometry.adapting.procedure import Adapter, SiteStudy, checked
from fetometry.adapting.progress import Progress, watched
from fetometry.cohorts.cohort import Cohort
from fetometry.engines.loading import load_engine
from fetometry.engines.model_files import SHIPPED, is_adapted
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.model import BRANCHED_FORMAT
from fetometry.labels.patients import checked_pattern
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import Status
from fetometry.reports.files import Ledger, checked_ledgers, is_stdout, replacing
from fetometry.reports.sheets import encoded, table_bytes
from fetometry.services.options import Options
from fetometry.services.studies import measured_cohort, study_of

_READING = "Reading the screens"
_READING_RESUMED = "Resuming a run that stopped. Reading the screens"
_RESUMED = "This run resumed one that had stopped, and kept what that had read and trained."


@dataclass(frozen=True, slots=True, kw_only=True)
class AdaptRequest:
    export: Path
    visits: object = None
    patient_pattern: str | None = None
    out: Path | None = None
    html: Path | None = None
    csv: Path | None = None
    fine_tune: bool = True
    overwrite: bool = False

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.out, self.html, self.csv) if path]


@dataclass(frozen=True, slots=True)
class SiteReport:
    """How a model does at a site, and whether a better one was written.

    Attributes:
        model: The file that was written, or None.
        chosen: "calibrated" or "fine-tuned", or None if no model was better.
        figures: A row for each `model`, `measure` and `figure`, with its `value`, the `low` and
            `high` ends of its 95% interval, and `n`.
        inputs: A row for each input, with its `use`, as `--csv` writes them.
        has_unread_files: Whether a file could not be read. Its row gives the `reason`.
        text: All that the command prints.
    """

    model: Path | None
    chosen: str | None
    figures: list[tables.Row] = field(repr=False)
    inputs: list[tables.Row] = field(repr=False)
    has_unread_files: bool
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _starting_engine(options: Options, is_adapting: bool) -> NetEngine:
    engine = load_engine(model=options.settings.model)
    if not isinstance(engine, NetEngine):
        raise UsageError("Only a model of the net engine can be adapted, or checked in this way.")
    if is_adapting and is_adapted(engine.model_id):
        raise UsageError(
            "That model is adapted already. Leave out --model, and give the old scans with the new."
        )
    if is_adapting and engine.model.format < BRANCHED_FORMAT:
        raise UsageError("That model is of an older format. It can be checked, but not adapted.")
    return engine


def _checked_ledgers(request: AdaptRequest, inputs: Iterable[object]) -> dict[Path, Ledger]:
    out = request.out
    if out and out.is_file() and not request.overwrite:
        raise UsageError(f"{out} exists. Choose another name, or add --overwrite.")
    if any(map(is_stdout, request.outputs)):
        raise UsageError("Name a file for each output. The figures are printed anyway.")
    outputs = (
        (request.out, "--out", (".onnx",)),
        (request.html, "--html", (".html", ".htm")),
        (request.csv, "--csv", (".csv", ".xlsx")),
    )
    paths = [Path(each) for each in inputs if isinstance(each, str | Path)]
    return checked_ledgers(outputs, paths, request.overwrite)


def _write(study: SiteStudy, request: AdaptRequest, ledgers: dict[Path, Ledger]) -> list[str]:
    """Gives what to tell the user."""
    out, lines = request.out, []
    if out and study.model_file:
        with replacing(out) as scratch:
            scratch.write_bytes(study.model_file)
        lines.append(f"Wrote {out}. Use it with --model {out}")
    elif out:
        lines.append("No model was written.")
        if out.exists():
            lines.append(f"{out} is from an earlier run, and was left as it is.")
    if request.csv:
        rows = (list(row.values()) for row in tables.input_table(study))
        content = table_bytes(tables.INPUT_COLUMNS, rows, request.csv.suffix)
        ledgers[request.csv].deliver(request.csv, content)
        lines.append(f"Wrote {request.csv}")
    if request.html:
        from fetometry.adapting.page import study_page

        ledgers[request.html].deliver(request.html, encoded(study_page(study)))
        lines.append(f"Wrote {request.html}")
    return lines


@contextmanager
def _work_folder(request: AdaptRequest) -> Iterator[Path | None]:
    """A stopped run goes on from it. It holds paths, so it goes once the run is over."""
    if not request.outputs:
        yield None
        return
    first = request.outputs[0]
    folder = first.with_name(f".{first.name}.unfinished")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def _account(cohort: Cohort, request: AdaptRequest, options: Options) -> list[str]:
    lines = [notice.text() for notice in cohort.account]
    if skipped := options.batch([request.export], request.outputs).walk.skipped:
        lines.append(f"Documents and hidden files or folders that were skipped: {skipped:,}.")
    return lines


def site_report(request: AdaptRequest, options: Options, progress: Progress) -> SiteReport:
    out, start = request.out, options.settings.model or SHIPPED / "net.onnx"
    pattern = checked_pattern(request.patient_pattern)
    ledgers = _checked_ledgers(request, (request.visits, options.scales, start))
    engine = _starting_engine(options, is_adapting=out is not None)
    export = study_of(request.export, request.visits, options)
    labels = table_labels(request.export)
    with _work_folder(request) as work:
        is_resumed = work is not None and work.exists()
        reading = _READING_RESUMED if is_resumed else _READING
        cohort = measured_cohort(
            export,
            options,
            journal_place=work / "screens" if work else None,
            leave_out=request.outputs,
            watch=lambda files, total: watched(files, total, reading, progress),
        )
        site = site_of(cohort, labels, pattern, progress)
        if out and work:
            study = Adapter(site, start, engine, work, progress).adapted(request.fine_tune)
        else:
            study = checked(site, engine, progress)
        written = _write(study, request, ledgers)
    account = _account(cohort, request, options)
    if is_resumed:
        account.insert(0, _RESUMED)
    paragraphs = "\n".join(account), wording.study_text(study), "\n".join(written)
    return SiteReport(
        model=out if study.model_file else None,
        chosen=study.chosen.trial.kind.value if study.chosen else None,
        figures=list(tables.figure_table(study)),
        inputs=list(tables.input_table(study)),
        has_unread_files=any(result.status == Status.ERROR for result in cohort.results),
        text="\n\n".join(filter(None, paragraphs)),
    )
