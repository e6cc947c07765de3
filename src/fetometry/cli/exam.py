import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.cli import options
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula, Status

_PRINTED_EXAMS = 10
Typed = Annotated[str | None, Option(metavar="MM", help="A measurement made elsewhere.")]


def exam(
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Scans, or folders of them.")
    ] = None,
    lmp: options.Lmp = None,
    edd: options.Edd = None,
    age: options.Age = None,
    scan_date: options.ScanDate = None,
    crl: Annotated[str | None, Option(metavar="MM", help="A crown-rump length to date by.")] = None,
    crl_date: Annotated[
        str | None, Option(metavar="DATE", help="Its day, if not this scan's.")
    ] = None,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
    fetuses: Annotated[int | None, Option(min=1, max=4, help="How many there are.")] = None,
    sex: Annotated[
        str | None, Option(metavar="female|male", help="For WHO's weight chart.")
    ] = None,
    first_scan: options.FirstScan = False,
    chart: options.Chart = ChartName.INTERGROWTH,
    hc: Typed = None,
    bpd: Annotated[
        str | None, Option(metavar="MM", help="Likewise, outer edge to outer edge.")
    ] = None,
    ofd: Typed = None,
    ac: Typed = None,
    fl: Typed = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write everything as JSON.")] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each exam, as CSV or xlsx.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a report to read and print.")
    ] = None,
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
    overwrite: options.Overwrite = False,
) -> None:
    """Age, weight and growth from an exam's scans, or from typed measurements."""
    from fetometry.batch.batch import Batch
    from fetometry.batch.job import Job
    from fetometry.settings import Settings

    if not (paths or hc or bpd or ofd or ac or fl or crl):
        raise UsageError("Give scans, or measurements such as --hc 175 --ac 150 --fl 33.")
    named = {"json": json, "csv": csv, "html": html, "sr": sr}
    targets = {kind: path for kind, path in named.items() if path}
    job = Job(
        Settings.of(
            model=model,
            ruler_mm=ruler_mm,
            ignore_ruler=ignore_ruler,
            ignore_header_scale=ignore_header_scale,
        ),
        decisions=options.decisions_to_apply(reviewed, decisions),
    )
    scale = options.scale_of(mm_per_pixel)
    with Batch(
        paths or [], job, mm_per_pixel=scale, scales=scales, leave_out=targets.values()
    ) as batch:
        from fetometry.cli.progress import with_progress
        from fetometry.exams.gathering import assess_groups
        from fetometry.exams.grouping import ExamKey, Group, grouped
        from fetometry.exams.saved_dates import add_saved_dates
        from fetometry.exams.stated import Stated
        from fetometry.reports.exam_files import ExamFiles
        from fetometry.reports.exam_text import terminal_report
        from fetometry.reports.files import is_stdout
        from fetometry.reports.result_tables import terminal_row
        from fetometry.reports.sheets import printable

        stated = Stated.of(
            hc_mm=options.millimetres(hc),
            bpd_mm=options.millimetres(bpd),
            ofd_mm=options.millimetres(ofd),
            ac_mm=options.millimetres(ac),
            fl_mm=options.millimetres(fl),
            scan_date=scan_date,
            lmp=lmp,
            edd=edd,
            age=age,
            crl_mm=options.millimetres(crl),
            crl_date=crl_date,
            crl_formula=crl_formula,
            fetuses=fetuses,
            sex=sex,
            first_scan=first_scan,
            chart=chart,
        )
        files = ExamFiles(targets, overwrite, identify)
        results = [r for some in with_progress(batch.files(), batch.total) for r in some]
    groups, strays = grouped(results, stated.is_multiple) if paths else ([Group(ExamKey(""))], [])
    add_saved_dates(groups, job.decisions)
    exams = assess_groups(groups, stated)
    outcome = files.write(exams)
    unread = [r for each in exams for r in each.results if r.status == Status.ERROR] + strays
    is_brief = len(exams) > _PRINTED_EXAMS and targets
    flagged = sum(bool(each.flags) for each in exams)
    parts = [
        *(
            [f"Exams: {len(exams):,}, {flagged:,} with flags"]
            if is_brief
            else map(terminal_report, exams)
        ),
        "\n".join(map(terminal_row, unread)),
        "\n".join(f"Wrote {path}" for path in outcome.written),
        "\n".join(
            f"{path} is from an earlier run, and of none of these exams." for path in outcome.stale
        ),
    ]
    is_piped = any(map(is_stdout, targets.values()))
    print("\n\n".join(filter(None, parts)), file=sys.stderr if is_piped else sys.stdout)
    if outcome.failures and len(outcome.failures) == len(groups):
        raise UsageError(printable(outcome.failures[0]))
    for failure in outcome.failures:
        print(f"Error: {printable(failure)}", file=sys.stderr)
    raise typer.Exit(int(bool(outcome.failures) or any(r.status == Status.ERROR for r in unread)))
