import threading
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options, studies
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import VERSION, ChartName, CrlFormula, PreferredValues

if TYPE_CHECKING:
    from fetometry.services.options import Options


def review(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Scans, or folders of them. With none, a start page."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    stop_when_unused: Annotated[
        bool,
        Option("--stop-when-unused", help="Stop the start page an hour after its last tab closes."),
    ] = False,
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
    from fetometry.review.background import BackgroundRun
    from fetometry.services.options import Options

    paths = paths or []
    if not paths and any((export, visits, lmp, edd, age, scan_date, mm_per_pixel)):
        raise UsageError(
            "Name the scans that --export, --visits, --mm-per-pixel or a date is for. "
            "The start page takes only options that hold for any export."
        )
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
    if not paths:
        chosen = replace(chosen, decisions=store_path.absolute())
        _run_start_page(chosen, port, browser, stop_when_unused)
        return
    # The job applies no decisions. The page does, as it needs the automatic results too.
    batch = chosen.batch(paths, [store_path, visits], replace(chosen.job(), is_background=True))
    if export:
        from fetometry.labels.export import export_labels
        from fetometry.services.studies import study_of

        written = export_labels(
            batch.walk.sources(),
            DecisionStore(store_path),
            batch.scales,
            chosen.settings,
            export,
            identify,
            patient_pattern,
            study_of(paths[0], visits, chosen) if visits else None,
        )
        typer.echo(written.text())
        return
    with closing(BackgroundRun(batch)) as run, suppress(KeyboardInterrupt):
        from fetometry.review.application import application
        from fetometry.review.export import ExportInputs, OpenExport
        from fetometry.review.guard import new_token
        from fetometry.review.server import PageServer
        from fetometry.services.studies import study_of
        from fetometry.sources.typed import Stated

        inputs = ExportInputs(
            name=", ".join(Path(path).absolute().name for path in paths),
            run=run,
            decisions=store_path,
            stated=Stated.of(scan_date=scan_date, lmp=lmp, edd=edd, age=age),
        )
        if visits:
            study = study_of(paths[0], visits, replace(chosen, decisions=store_path))
            inputs = replace(inputs, study=study, sheet_name=visits.name)
        run.start()
        server = PageServer(port)
        link = server.guard.admit(new_token(), application(OpenExport(inputs, chosen)))
        typer.echo(f"Review at {link}\nDecisions are saved in {store_path}\nPress Ctrl-C to stop.")
        if browser:
            _open_browser(link)
        server.run()


def _open_browser(link: str) -> None:
    threading.Thread(target=typer.launch, args=(link,), daemon=True).start()


def _write_demo(scans: Path, sheet: Path) -> None:
    from fetometry.demo.simulated_export import write_simulated_export

    write_simulated_export(scans, sheet)


def _run_start_page(chosen: "Options", port: int, browser: bool, stop_when_unused: bool) -> None:
    """Or lead to the one that runs already. With other options it would give other answers."""
    from fetometry.review.start.instance import Instance

    def say(text: str) -> None:
        is_launched = browser and stop_when_unused
        if not is_launched:  # A launcher's output goes to the system's log, which others may read.
            typer.echo(text)

    folder = options.usual_decisions().parent
    instance = Instance(folder / "running", (VERSION, port, chosen, chosen.chart.text))
    if running := instance.take_or_join():
        say(f"The start page is already running, at {running.lasting}")
        if browser:
            typer.launch(running.for_browser)
        return
    with instance.running() as copies, suppress(KeyboardInterrupt):
        from fetometry.review.start.running import StartPage

        page = StartPage(chosen, port, folder / "recent.json", copies, _write_demo)
        links = page.links()
        instance.note(copies, links.lasting)
        say(f"Start at {links.lasting}\nDecisions are saved in {chosen.decisions}")
        say("To stop, press Quit on the page, or Ctrl-C here.")
        if browser:
            _open_browser(links.for_browser)
        page.run(stop_when_unused)
