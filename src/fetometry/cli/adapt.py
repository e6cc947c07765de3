from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options, studies


def adapt(
    export: Annotated[Path, Argument(help="The site's scans, with the operators' calipers on.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The adapted model. Without this, the model is only checked."),
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="The figures, with plots and the worst cases.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="A row for each input.")] = None,
    patient_pattern: options.PatientPattern = None,
    visits: options.Visits = None,
    column: studies.Columns = None,
    reviewed: Annotated[
        bool, Option(help="Take labels from the corrections saved by `fetometry review` too.")
    ] = True,
    decisions: options.Decisions = None,
    fine_tune: Annotated[
        bool, Option(help="Train the networks too, if the 'train' extra is installed.")
    ] = True,
    model: options.Model = None,
    workers: options.Workers = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    overwrite: options.Overwrite = False,
) -> None:
    """Check the model against your operators' calipers, and adapt it to your site."""
    from fetometry.cli.progress import TaskProgress
    from fetometry.services.adapt import AdaptRequest, site_report
    from fetometry.services.options import Options

    has_reviews = reviewed and options.usual_decisions().is_file()
    chosen = Options.of(
        columns=studies.column_map(column),
        decisions=options.decisions_to_apply(has_reviews, decisions),
        model=model,
        workers=workers,
        timeout_s=timeout,
    )
    request = AdaptRequest(
        export=export,
        visits=visits,
        patient_pattern=patient_pattern,
        out=out,
        html=html,
        csv=csv,
        fine_tune=fine_tune,
        overwrite=overwrite,
    )
    report = site_report(request, chosen, TaskProgress())
    typer.echo(report.text)
    raise typer.Exit(int(report.has_unread_files))
