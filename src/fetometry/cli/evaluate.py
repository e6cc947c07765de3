from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options


def evaluate(
    labels: options.Labels,
    engine: options.Engine = None,
    model: options.Model = None,
    split: Annotated[str, Option(help="train, val or test.")] = "test",
    out: Annotated[Path, Option(metavar="DIR", help="Where tables and plots go.")] = Path(
        "fetometry-evaluation"
    ),
    mid_bone: options.MidBone = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare an engine's measurements with labels."""
    from fetometry.labels import evaluation, evaluation_report
    from fetometry.labels.format import read_labels
    from fetometry.reports.files import Ledger
    from fetometry.settings import Settings

    ledger = Ledger(out / "evaluation", overwrite)
    for name in evaluation_report.FILE_NAMES:
        ledger.check(out / name)
    evaluated = evaluation.evaluate(
        read_labels(labels, split, mid_bone or ()), Settings.of(engine=engine, model=model)
    )
    typer.echo(evaluation_report.summary_text(evaluated))
    with ledger.saving():
        files = evaluation_report.report_files(evaluated)
        for name, content in files.items():
            ledger.write(out / name, content)
        ledger.clear_stale([out / name for name in files], set())
    typer.echo(f"\nTables, plots and the worst cases are in {out}")
    raise typer.Exit(int(any(result.status == "error" for _, result in evaluated.pairs)))
