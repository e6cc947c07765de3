from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options


def evaluate(
    labels: options.Labels,
    engine: options.Engine = None,
    model: options.Model = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all. [default: test, if there are splits]")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where tables and plots go.")] = Path(
        "fetometry-evaluation"
    ),
    classes: options.LabelClasses = None,
    images: options.LabelImages = None,
    scales: options.ScaleTable = None,
    force: options.Force = False,
    mid_bone: options.MidBone = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare an engine's measurements with labels."""
    from fetometry.labels import evaluation, evaluation_report
    from fetometry.labels.forced import with_forced_guesses
    from fetometry.labels.label_sets import LabelOptions, account_of, read_label_set, unused_csv
    from fetometry.reports.files import Ledger
    from fetometry.settings import Settings

    ledger = Ledger(out / "evaluation", overwrite)
    for name in evaluation_report.FILE_NAMES:
        ledger.check(out / name)
    settings = Settings.of(engine=engine, model=model)
    label_options = LabelOptions(
        classes=classes, images=images, scales=scales, mid_bone_sources=mid_bone or ()
    )
    label_set = read_label_set(labels, split, "test", label_options)
    typer.echo(f"{account_of(label_set)}\n")
    evaluated = evaluation.evaluate(label_set.labels, settings)
    typer.echo(evaluation_report.summary_text(evaluated))
    files = evaluation_report.report_files(evaluated)
    if force:
        forced = with_forced_guesses(evaluated, settings)
        typer.echo(f"\n{evaluation_report.forced_text(forced)}")
        files |= evaluation_report.forced_files(forced)
    if label_set.unused:
        files[evaluation_report.LEFT_OUT_NAME] = unused_csv(label_set)
    if warning := evaluation_report.learned_warning(evaluated):
        typer.echo(f"\n{warning}")
    with ledger.saving():
        for name, content in files.items():
            ledger.write(out / name, content)
        ledger.clear_stale([out / name for name in files], set())
    typer.echo(f"\nTables, plots and the worst cases are in {out}")
    raise typer.Exit(int(any(result.status == "error" for _, result in evaluated.pairs)))
