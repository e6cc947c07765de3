from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options, studies
from fetometry.model.vocabulary import ChartName, CrlFormula, Status


def audit(
    folder: Annotated[Path, Argument(help="The department's export.")],
    visits: options.Visits = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="A row for each operator and measure.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Plots, pictures and quality.")
    ] = None,
    bpd_convention: options.BpdCalipers = None,
    column: studies.Columns = None,
    trust_sheet: studies.TrustSheet = False,
    chart: options.Chart = ChartName.INTERGROWTH,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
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
) -> None:
    """Compare each operator's reported lengths with automatic ones, and with colleagues'."""
    from fetometry.cohorts.audit import Audit
    from fetometry.reports.audit_files import AuditFiles
    from fetometry.reports.audit_table import audit_text
    from fetometry.reports.files import stream_beside
    from fetometry.reports.sheets import printable
    from fetometry.services.options import Options

    chosen = Options.of(
        columns=studies.column_map(column),
        trust_sheet=trust_sheet,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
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
    )
    files = AuditFiles(csv, html, [path for path in (visits, scales) if path], overwrite)
    whole = studies.measure_study(folder, visits, chosen, files.journal_place, (csv, html))
    found = Audit.of(whole)
    notes = [printable(notice.text()) for notice in (*found.notices, *whole.account)]
    lines = filter(None, (audit_text(found.rows), *notes, *files.write(found)))
    print(*lines, sep="\n", file=stream_beside(csv, html))
    raise typer.Exit(int(any(result.status == Status.ERROR for result in whole.results)))
