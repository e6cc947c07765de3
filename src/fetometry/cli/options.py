"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.errors import UsageError
from fetometry.vocabulary import ChartName, EngineName

Paths = Annotated[list[str], Argument(metavar="PATH...", help="Scans, or folders of them.")]
Labels = Annotated[Path, Argument(help="A folder with scans.csv, ellipses.csv and calipers.csv.")]
Engine = Annotated[EngineName | None, Option(help="[default: net, or the model's own]")]
PlaneHint = Annotated[
    str | None,
    Option("--plane", metavar="head|abdomen|femur|thorax", help="The view, if you know it."),
]
Model = Annotated[Path | None, Option(help="A model from `fetometry train`.")]
MmPerPixel = Annotated[
    str | None, Option(metavar="X", help="The scale, as 0.12, or as 0.12x0.1 across and down.")
]
ScaleTable = Annotated[
    Path | None, Option("--scales", metavar="CSV", help="A table of file names and scales.")
]
IgnoreHeaderScale = Annotated[
    bool, Option("--ignore-header-scale", help="Do not use a DICOM header's scale.")
]
Reviewed = Annotated[
    bool, Option("--reviewed", help="Apply the decisions saved by `fetometry review`.")
]
Decisions = Annotated[
    Path | None, Option(metavar="FILE", help="The decisions file, if not the usual one.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing file.")]
Lmp = Annotated[str | None, Option(metavar="DATE", help="First day of the last menstrual period.")]
Edd = Annotated[str | None, Option(metavar="DATE", help="The agreed due date.")]
Age = Annotated[str | None, Option(metavar="20w3d", help="The known age on the day of the scan.")]
ScanDate = Annotated[
    str | None, Option(metavar="DATE", help="The day of the scan, if no header has it.")
]
Chart = Annotated[ChartName, Option(help="The growth chart.")]


def number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UsageError(f"{text!r} is not a plain number.") from None


def scale_of(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    across, _, down = text.lower().partition("x")
    return number(across), number(down or across)


def millimetres(text: str | None) -> float | None:
    """A typed length, in mm unless it ends in cm."""
    if text is None:
        return None
    text = text.strip().lower()
    return number(re.sub(r"[cm]m$", "", text)) * (10 if text.endswith("cm") else 1)


def usual_decisions() -> Path:
    """One file for each user, so that decisions are found wherever the scans are moved."""
    return Path(typer.get_app_dir("fetometry")) / "decisions.sqlite"


def decisions_to_apply(reviewed: bool, decisions: Path | None) -> Path | None:
    return decisions.absolute() if decisions else usual_decisions() if reviewed else None
