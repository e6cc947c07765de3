from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options, studies
from fetometry.model.vocabulary import ChartName, CrlFormula, PreferredValues, Status


def cohort(
    folder: Annotated[
        Path | None, Argument(help="The export. A sheet alone is a cohort too.")
    ] = None,
    visits: options.Visits = None,
    csv: Annotated[
        Path | None,
        Option(metavar="FILE", help="A row for each fetus at each visit, as CSV or xlsx."),
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="DIR", help="A page for each pregnancy, and an index.")
    ] = None,
    pdf: Annotated[
        Path | None, Option(metavar="DIR", help="A PDF to sign for each pregnancy.")
    ] = None,
    comment: options.Comment = "",
    review_link: Annotated[
        str, Option(metavar="LINK", help="That of a running `review`, for the index to lead to.")
    ] = "",
    flow: Annotated[
        Path | None, Option(metavar="FILE", help="The counts and methods, as Markdown.")
    ] = None,
    column: studies.Columns = None,
    trust_sheet: studies.TrustSheet = False,
    chart: options.Chart = ChartName.INTERGROWTH,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
    bpd_convention: options.BpdCalipers = None,
    preferred: options.Values = PreferredValues.AUTOMATIC,
    engine: options.Engine = None,
    plane: options.PlaneHint = None,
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
    """From an export and a sheet of visits to an analysis table and growth charts."""
    from fetometry.reports.cohort_files import CohortFiles
    from fetometry.reports.cohort_flow import flow_text
    from fetometry.reports.files import stream_beside
    from fetometry.services.options import Options
    from fetometry.services.studies import without_collecting

    chosen = Options.of(
        columns=studies.column_map(column),
        trust_sheet=trust_sheet,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=preferred,
        engine=engine,
        plane=plane,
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
    inputs = [path for path in (folder, visits, scales) if path]
    files = CohortFiles(csv, html, flow, inputs, overwrite, pdfs=pdf, review_link=review_link)
    whole = studies.measure_study(
        folder, visits, chosen, files.journal_place, (csv, html, pdf, flow)
    )
    with without_collecting():
        summary = flow_text(whole)
        said = files.write(whole, summary, comment)
    if not (csv or html or pdf or flow):
        said = ["For the table, add --csv FILE. For charts, add --html DIR."]
    print(summary, *said, sep="\n", file=stream_beside(csv, flow))
    studies.leave_to_the_exit(whole)
    raise typer.Exit(int(any(result.status == Status.ERROR for result in whole.results)))
