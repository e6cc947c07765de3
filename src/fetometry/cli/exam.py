import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options
from fetometry.cli.quantities import typed_values, with_quantity_options
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula, PreferredValues, Status

if TYPE_CHECKING:
    from fetometry.exams.exam import Exam
    from fetometry.reports.exam_files import WrittenFiles
    from fetometry.results import Result

_PRINTED_EXAMS = 10
"""More than these are only counted, if they are written to a file."""
_REVIEW_NOT_USED = (
    "\nScans whose decisions from review were not used: {count:,}. Add --reviewed to use them."
)
_SLOW_TO_IMPORT = ("html", "pdf", "sr")
"""Formats whose modules in `reports` are best imported while the workers are still starting."""


@with_quantity_options(after="paths")
def exam(
    *,
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Scans, or folders of them.")
    ] = None,
    bpd_convention: options.BpdCalipers = None,
    preferred: options.Values = PreferredValues.AUTOMATIC,
    lmp: options.Lmp = None,
    edd: options.Edd = None,
    age: options.Age = None,
    conception: Annotated[str | None, Option(metavar="DATE", help="The day of conception.")] = None,
    transfer: Annotated[
        str | None, Option(metavar="DATE", help="The day of an embryo's transfer.")
    ] = None,
    embryo_days: Annotated[
        int | None, Option(metavar="DAYS", help="The embryo's age on that day.")
    ] = None,
    scan_date: options.ScanDate = None,
    crl_date: Annotated[
        str | None, Option(metavar="DATE", help="The day of --crl, if not this scan's.")
    ] = None,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
    fetuses: Annotated[int | None, Option(min=1, max=4, help="How many there are.")] = None,
    sex: Annotated[
        str | None, Option(metavar="female|male", help="For a weight chart that differs by sex.")
    ] = None,
    chorionicity: Annotated[
        str | None, Option(metavar="MCDA|DCDA", help="Of twins, for growth restriction.")
    ] = None,
    first_scan: options.FirstScan = False,
    chart: options.Chart = ChartName.INTERGROWTH,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write everything as JSON.")] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each exam, as CSV or xlsx.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a report to read and print.")
    ] = None,
    pdf: Annotated[Path | None, Option(metavar="FILE", help="Write a report to sign.")] = None,
    comment: options.Comment = "",
    sr: Annotated[
        Path | None, Option(metavar="FILE", help="Write a DICOM structured report.")
    ] = None,
    identify: options.Identify = False,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.ScaleTable = None,
    ruler_mm: options.RulerMm = None,
    ignore_ruler: options.IgnoreRuler = False,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    reviewed: options.Reviewed = False,
    decisions: options.Decisions = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    overwrite: options.Overwrite = False,
    **typed: list[str] | None,
) -> None:
    """Age, weight and growth from an exam's scans, or from typed measurements."""
    from fetometry.services.options import Options

    values = typed_values(typed)
    if not (paths or values):
        raise UsageError("Give scans, or measurements such as --hc 175 --ac 150 --fl 33.")
    named = {"json": json, "csv": csv, "html": html, "pdf": pdf, "sr": sr}
    targets = {kind: path for kind, path in named.items() if path}
    chosen = Options.of(
        model=model,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        scales=scales,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        decisions=options.decisions_to_apply(reviewed, decisions),
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=preferred,
    )
    with chosen.batch(paths or [], leave_out=targets.values()) as batch:
        # The workers load their models while this process imports the rest.
        from fetometry.cli.progress import with_progress
        from fetometry.reports.exam_files import ExamFiles
        from fetometry.reports.files import stream_beside
        from fetometry.services.exam import exams_of, reviewed_count
        from fetometry.sources.typed import Stated

        stated = Stated.of(
            values=values,
            scan_date=scan_date,
            lmp=lmp,
            edd=edd,
            age=age,
            conception=conception,
            transfer=transfer,
            embryo_days=embryo_days,
            crl_date=crl_date,
            fetuses=fetuses,
            sex=sex,
            chorionicity=chorionicity,
            first_scan=first_scan,
        )
        files = ExamFiles(targets, overwrite, identify, comment)
        for kind in _SLOW_TO_IMPORT:
            if kind in targets:
                import_module(f"fetometry.reports.{kind}")
        results = [each for some in with_progress(batch.files(), batch.total) for each in some]
    exams, strays = exams_of(results, chosen, stated)
    unread = [r for each in exams for r in each.results if r.status == Status.ERROR] + strays
    written = files.write(exams)
    _print_outcome(exams, unread, written, list(targets.values()))
    if not chosen.decisions and (count := reviewed_count(results, options.usual_decisions())):
        print(_REVIEW_NOT_USED.format(count=count), file=stream_beside(*targets.values()))
    has_errors = written.failures or any(result.status == Status.ERROR for result in unread)
    raise typer.Exit(1 if has_errors else 0)


def _counts(exams: Sequence["Exam"]) -> str:
    text = f"Exams: {len(exams):,}, {sum(bool(each.flags) for each in exams):,} with flags"
    possible = sum(bool(each.possible_flags) and not each.flags for each in exams)
    return f"{text}, and {possible:,} more with possible flags" if possible else text


def _print_outcome(
    exams: Sequence["Exam"], unread: list["Result"], files: "WrittenFiles", targets: list[Path]
) -> None:
    from fetometry.reports.exam_terminal import terminal_report
    from fetometry.reports.files import stream_beside
    from fetometry.reports.result_tables import terminal_row
    from fetometry.reports.sheets import printable

    is_brief = len(exams) > _PRINTED_EXAMS and targets
    paragraphs = [_counts(exams)] if is_brief else [terminal_report(each) for each in exams]
    paragraphs += [
        "\n".join(map(terminal_row, unread)),
        "\n".join(f"Wrote {path}" for path in files.written),
        "\n".join(
            f"{path} is from an earlier run, and of none of these exams." for path in files.stale
        ),
    ]
    print("\n\n".join(filter(None, paragraphs)), file=stream_beside(*targets))
    if files.failures and len(files.failures) == len({each.id for each in exams}):
        raise UsageError(printable(files.failures[0]))
    for failure in files.failures:
        print(f"Error: {printable(failure)}", file=sys.stderr)
