import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.cli import options
from fetometry.model.vocabulary import BpdConvention, ChartName, CrlFormula, Status

_NO_PAIRS = (
    "No exam has both a reported and an automatic value. Reported values come from the scanners' "
    "SRs, or from the columns HC_mm, BPD_mm, AC_mm and FL_mm of --visits."
)


def audit(
    folder: Annotated[Path, Argument(help="The department's export.")],
    visits: options.Visits = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="A row for each operator and measure.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Plots, pictures and quality.")
    ] = None,
    bpd_convention: Annotated[
        BpdConvention | None, Option(help="Of the reported BPD. Without it, BPD is not compared.")
    ] = None,
    chart: options.Chart = ChartName.INTERGROWTH,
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
    overwrite: options.Overwrite = False,
) -> None:
    """Compare each operator's reported lengths with automatic ones, and with colleagues'."""
    from fetometry.batch.cohorts import study_of
    from fetometry.cli.studies import measure_study
    from fetometry.exams.audit import agreements, pairs_of
    from fetometry.reports.audit_files import AuditFiles
    from fetometry.reports.audit_table import audit_text
    from fetometry.settings import Settings

    settings = Settings.of(
        model=model,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
    )
    files = AuditFiles(csv, html, [path for path in (visits, scales) if path], overwrite)
    decided = options.decisions_to_apply(reviewed, decisions)
    study = study_of(folder, visits, chart, CrlFormula.ROBINSON, decided)
    whole = measure_study(
        study,
        settings,
        files.journal_place,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        scales=scales,
        workers=workers,
        scheduler=scheduler,
        leave_out=(csv, html, visits),
    )
    pairs = list(pairs_of(whole.entries, bpd_convention))
    rows = agreements(pairs)
    said = files.write(whole, pairs, rows, bpd_convention)
    if bpd_convention is None and any("BPD" in entry.reported_mm for entry in whole.entries):
        said.insert(0, "BPD is not compared. For that, give --bpd-convention.")
    stream = sys.stderr if "-" in (str(csv), str(html)) else sys.stdout
    print(audit_text(rows) or _NO_PAIRS, *said, sep="\n", file=stream)
    raise typer.Exit(int(any(result.status == Status.ERROR for result in whole.results)))
