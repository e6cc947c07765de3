from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options
from fetometry.cli.files import check_replaceable


def evaluate(
    labels: options.Labels,
    engine: options.Engine = None,
    model: options.Model = None,
    split: Annotated[str, Option(help="train, val or test.")] = "test",
    out: Annotated[Path, Option(metavar="DIR", help="Where tables and plots go.")] = Path(
        "fetometry-evaluation"
    ),
    overwrite: options.Overwrite = False,
) -> None:
    """Compare an engine's measurements with labels."""
    from fetometry.labels import evaluation, evaluation_report
    from fetometry.labels.format import read_labels
    from fetometry.settings import Settings

    check_replaceable(out / "summary.json", overwrite, b'{\n "model": ')
    check_replaceable(out / "cases.csv", overwrite, b"image,measure,labelled")
    evaluated = evaluation.evaluate(
        read_labels(labels, split), Settings.of(engine=engine, model=model)
    )
    typer.echo(evaluation_report.summary_text(evaluated))
    evaluation_report.write_report(evaluated, out)
    typer.echo(f"\nTables, plots and the worst cases are in {out}")
    raise typer.Exit(int(any(result.status == "error" for _, result in evaluated.pairs)))
