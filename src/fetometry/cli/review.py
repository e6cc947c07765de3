import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options, studies
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula, PreferredValues


def review(
    paths: options.Paths,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write the decisions as labels, and stop.")
    ] = None,
    identify: Annotated[
        bool, Option("--identify", help="Leave the text on exported images. It may name patients.")
    ] = False,
    patient_pattern: options.PatientPattern = None,
    visits: options.Visits = None,
    column: studies.Columns = None,
    trust_sheet: studies.TrustSheet = False,
    decisions: options.Decisions = None,
    crl_formula: options.CrlFormulaName = CrlFormula.ROBINSON,
    bpd_convention: options.BpdCalipers = None,
    preferred: options.Values = PreferredValues.AUTOMATIC,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.ScaleTable = None,
    ruler_mm: options.RulerMm = None,
    ignore_ruler: options.IgnoreRuler = False,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    lmp: options.Lmp = None,
    edd: options.Edd = None,
    age: options.Age = None,
    scan_date: options.ScanDate = None,
    chart: options.Chart = ChartName.INTERGROWTH,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
) -> None:
    """Check and correct exams on a local page."""
    from fetometry.decisions.store import DecisionStore
    from fetometry.services.options import Options

    if visits and (len(paths) > 1 or lmp or edd or age or scan_date):
        raise UsageError("--visits takes one folder, and the sheet gives the dates.")
    store_path = decisions or options.usual_decisions()
    chosen = Options.of(
        columns=studies.column_map(column),
        trust_sheet=trust_sheet,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        scales=scales,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=preferred,
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout,
        model=model,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
    )
    settings = chosen.settings
    # The job applies no decisions. The page does, as it needs the automatic results too.
    batch = chosen.batch(paths, [store_path, visits], replace(chosen.job(), is_background=True))
    if export:
        from fetometry.labels.export import export_labels

        written = export_labels(
            batch.walk.sources(),
            DecisionStore(store_path),
            batch.scales,
            settings,
            export,
            identify,
            patient_pattern,
        )
        typer.echo(written.text())
        return
    with batch, suppress(KeyboardInterrupt):
        from fetometry.review.routes import Api
        from fetometry.review.server import serve
        from fetometry.review.worklist import Worklist
        from fetometry.services.studies import study_of
        from fetometry.sources.typed import Stated

        stated = Stated.of(scan_date=scan_date, lmp=lmp, edd=edd, age=age)
        study = (
            study_of(paths[0], visits, replace(chosen, decisions=store_path)) if visits else None
        )
        store = DecisionStore(store_path, create=True)
        store.check()
        batch.check()
        api = Api(Worklist(batch.total, store, batch.scales, settings), chosen, stated, study)
        threading.Thread(target=api.fill, args=(batch.files(),), daemon=True).start()

        def announce(link: str) -> None:
            typer.echo(
                f"Review at {link}\nDecisions are saved in {store_path}\nPress Ctrl-C to stop."
            )
            if browser:
                threading.Thread(target=typer.launch, args=(link,), daemon=True).start()

        serve(api, port, announce)
