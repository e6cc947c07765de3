"""Options that several commands share."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.model.anatomy import STRUCTURES
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import (
    BpdConvention,
    ChartName,
    CrlFormula,
    EngineName,
    PreferredValues,
)

Paths = Annotated[list[str], Argument(metavar="PATH...", help="Scans, or folders of them.")]
Labels = Annotated[
    Path,
    Argument(
        help="A folder with scans.csv, HC18's training_set, a folder of images with masks, or a "
        "COCO or CVAT file."
    ),
]
LabelClasses = Annotated[
    str | None,
    Option(
        "--classes",
        metavar="1=head,2=abdomen",
        help="What the masks' values or the labels' names stand for. Or just: head.",
    ),
]
LabelImages = Annotated[
    Path | None,
    Option("--images", metavar="DIR", help="Where the scans are, if not with their labels."),
]
Force = Annotated[
    bool,
    Option(
        "--force", help="For benchmarks: give a best guess, marked as forced, beside each refusal."
    ),
]
Engine = Annotated[EngineName | None, Option(help="[default: net, or the model's own]")]
PlaneHint = Annotated[
    str | None,
    Option("--plane", metavar="|".join(STRUCTURES), help="The view, if you know it."),
]
Model = Annotated[Path | None, Option(help="A model from `fetometry adapt` or `fetometry train`.")]
MmPerPixel = Annotated[
    str | None, Option(metavar="X", help="The scale, as 0.12, or as 0.12x0.1 across and down.")
]
ScaleTable = Annotated[
    Path | None, Option("--scales", metavar="TABLE", help="A table of file names and scales.")
]
IgnoreHeaderScale = Annotated[
    bool, Option("--ignore-header-scale", help="Do not use a DICOM header's scale.")
]
RulerMm = Annotated[
    float | None, Option(metavar="X", help="The distance between a screen ruler's nearest ticks.")
]
IgnoreRuler = Annotated[
    bool,
    Option(
        "--ignore-ruler", help="Neither scale nor check by the screen's ruler, but for --ruler-mm."
    ),
]
Workers = Annotated[int | None, Option(min=1, max=512, help="Processes. [default: all cores]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Timeout = Annotated[
    float, Option(min=1, max=86400, metavar="SECONDS", help="Give up on a stalled file.")
]
Identify = Annotated[
    bool, Option("--identify", help="Name the patient in HTML and PDF, and show whole scans.")
]
Comment = Annotated[str, Option(metavar="TEXT", help="Your own words, for the PDF and the HTML.")]
MidBone = Annotated[
    list[str] | None,
    Option(
        metavar="SOURCE", help="A source whose head marks lie mid-bone, not on the outer skull."
    ),
]
PatientPattern = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help="What tells the patient in a scan's path, as in 'patient[0-9]+', if IDs and folders "
        "do not.",
    ),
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
FirstScan = Annotated[
    bool, Option("--first-scan", help="This is the pregnancy's first scan, so it may re-date it.")
]
CrlFormulaName = Annotated[CrlFormula, Option(help="For dating by crown-rump length.")]
BpdCalipers = Annotated[
    BpdConvention | None,
    Option(
        "--bpd-convention",
        help="Of a reported BPD that does not state its own. --bpd is otherwise outer-outer.",
    ),
]
Values = Annotated[
    PreferredValues,
    Option(
        "--values",
        help="Whose value counts where there are both: ours, or the operator's from a sheet, an "
        "SR or the screen.",
    ),
]
Visits = Annotated[
    Path | None, Option(metavar="SHEET", help="A row for each visit, as CSV or xlsx.")
]
Chart = Annotated[
    str,
    Option(metavar="NAME|FILE", help=f"The growth chart: {', '.join(ChartName)}, or a file."),
]


def number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    raise UsageError(f"{text!r} is not a plain number.")


def scale_of(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    across, _, down = text.lower().partition("x")
    return number(across), number(down or across)


def usual_decisions() -> Path:
    """One file for each user, so that decisions are found wherever the scans are moved."""
    return Path(typer.get_app_dir("fetometry")) / "decisions.sqlite"


def decisions_to_apply(reviewed: bool, decisions: Path | None) -> Path | None:
    if decisions:
        return decisions.absolute()
    return usual_decisions() if reviewed else None
