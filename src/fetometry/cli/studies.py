"""What the commands that read a sheet of visits share."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fetometry.model.errors import UsageError

if TYPE_CHECKING:
    from fetometry.cohorts.cohort import Cohort
    from fetometry.services.options import Options

Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="HEADING=MEANING",
        help='What one of the sheet\'s own headings means, as in "Termin=edd". It may be repeated.',
    ),
]
TrustSheet = Annotated[
    bool,
    Option("--trust-sheet", help="Let the sheet's IDs and dates stand where the headers differ."),
]
_PROBLEMS_SHOWN = 10


def column_map(pairs: list[str] | None) -> dict[str, str]:
    mapping = {}
    for pair in pairs or ():
        heading, _, meaning = pair.rpartition("=")
        if not heading.strip():
            raise UsageError('--column takes a heading and its meaning, as in "Termin=edd".')
        mapping[heading.strip()] = meaning.strip()
    return mapping


def measure_study(
    folder: Path | None,
    visits: Path | None,
    options: "Options",
    journal_place: Path | None,
    outputs: Collection[Path | None],
) -> "Cohort":
    """The sheet's first bad cells are told at once, since measuring may take an hour."""
    from fetometry.cli.progress import with_progress
    from fetometry.reports.sheets import printable
    from fetometry.services.studies import measured_cohort, study_of

    study = study_of(folder, visits, options)
    notices = (notice for row in study.sheet.visits for notice in (row.problem, *row.notices))
    problems = list(dict.fromkeys(notice.text() for notice in notices if notice))
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(printable(problem), file=sys.stderr)
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"There are {len(problems):,} such notes in all.", file=sys.stderr)
    return measured_cohort(study, options, journal_place, (*outputs, visits), with_progress)


def leave_to_the_exit(cohort: "Cohort") -> None:
    """Freeing 100,000 visits one by one takes most of a second, just before the process ends.

    What a cycle holds waits for the collector, which the command does not run again.
    """
    cycle: list[object] = [cohort]
    cycle.append(cycle)
