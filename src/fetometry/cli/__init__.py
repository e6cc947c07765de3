"""The command line. Each command imports what it needs when it runs, so that starting is quick."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from fetometry.cli import (
    adapt,
    audit,
    cohort,
    demo,
    evaluate,
    exam,
    launcher,
    measure,
    node,
    review,
    train,
)
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION

_BUG_STATUS = 70
"""EX_SOFTWARE, which a script can tell from a bad file (1) and a wrong call (2)."""

app = typer.Typer(
    help=f"Measure fetal ultrasound scans.\n\n{RESEARCH_NOTICE}",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    measure.measure,
    exam.exam,
    cohort.cohort,
    review.review,
    launcher.launcher,
    audit.audit,
    node.node,
    adapt.adapt,
    train.train,
    evaluate.evaluate,
):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"fetometry {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    # These libraries' warnings can quote a header, and with it a patient's name.
    warnings.filterwarnings("ignore", module="pydicom|highdicom")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fetometry")
    except UsageError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        typer.echo(
            f"Error: {error.strerror or error}{where}. Mend that, then run the same command again.",
            err=True,
        )
        sys.exit(1)
    except Exception as error:
        if os.environ.get("FETOMETRY_DEBUG"):
            raise
        typer.echo(f"Error: {describe_bug(error)} Set FETOMETRY_DEBUG=1 to see more.", err=True)
        sys.exit(_BUG_STATUS)
