from pathlib import Path
from typing import Annotated

import typer

from fetometry.cli import options

_SIMULATED = "These scans are simulated phantoms. They show the tool, not its accuracy."


def _show_pregnancy(out: Path, overwrite: bool) -> None:
    from fetometry.demo.simulated_pregnancy import write_simulated_pregnancy
    from fetometry.reports.cohort_files import CohortFiles
    from fetometry.reports.restriction_text import restriction_text
    from fetometry.services.options import Options
    from fetometry.services.studies import measured_cohort, study_of

    scans, reports = out / "pregnancy", out / "pregnancy-reports"
    files = CohortFiles(None, reports, None, [], overwrite, pdfs=reports)
    write_simulated_pregnancy(scans)
    chosen = Options.of(workers=1)
    cohort = measured_cohort(study_of(scans, None, chosen), chosen)
    typer.echo("\nA simulated pregnancy, with Doppler and fluid read from its screens:")
    for entry in cohort.entries:
        exam = entry.exam
        typer.echo(f"  {exam.scan_date}  {restriction_text(exam) or 'A dating scan.'}")
    typer.echo("\n".join(files.write(cohort, "", comment=_SIMULATED)))


def _write_department(folder: Path) -> None:
    from fetometry.demo.simulated_department import write_simulated_department

    write_simulated_department(folder)
    typer.echo(
        f"{_SIMULATED}\n\nWrote {folder}. Try:\n  fetometry audit {folder} --html audit.html"
    )


def _show_exam(out: Path, overwrite: bool) -> None:
    from fetometry.api.assessing import assess_all
    from fetometry.batch.batch import Batch
    from fetometry.batch.job import Job
    from fetometry.demo.simulated_exam import write_simulated_exam
    from fetometry.model.anatomy import HEADLINE_MEASURES
    from fetometry.reports.exam_terminal import terminal_report
    from fetometry.reports.files import Ledger
    from fetometry.reports.html import html_report
    from fetometry.settings import Settings

    overlays, report = out / "overlays", out / "report.html"
    ledger = Ledger(report, overwrite)
    ledger.check(report)
    overlays.mkdir(parents=True, exist_ok=True)
    truths = write_simulated_exam(out / "scans")
    with Batch(truths, Job(Settings(), overlays.absolute()), workers=1) as batch:
        (exam,) = assess_all(result for results in batch.files() for result in results)
    typer.echo(f"{_SIMULATED}\n\n{'Recognised':12}{'':14}{'Measured':>16}{'True':>9}{'Error':>8}")
    for result in exam.results:
        if result.reason:
            typer.echo(f"{result.status:12}{result.message}")
        for name in HEADLINE_MEASURES:
            if name not in result.measurements:
                continue
            found, truth = result.measurements[name], truths[result.source][name]
            typer.echo(
                f"{result.plane:12}{name:14}{found.text():>16}"
                f"{truth:9.2f}{found.amount / truth - 1:+8.1%}"
            )
    with ledger.saving():
        ledger.write(report, html_report(exam, banner=_SIMULATED).encode())
    typer.echo(f"\n{terminal_report(exam)}\n\nOverlays: {overlays}\nReport:   {report}")


def _write_cohort(out: Path, overwrite: bool) -> None:
    from fetometry.demo.simulated_cohort import write_simulated_cohort
    from fetometry.reports.files import Ledger

    sheet = out / "visits.csv"
    with Ledger(sheet, overwrite).saving() as ledger:
        ledger.check(sheet)
        ledger.write(sheet, write_simulated_cohort(out / "cohort"))
    typer.echo(
        f"\nThere is a simulated cohort too. Try:\n  fetometry cohort {out / 'cohort'} "
        f"--visits {sheet} --csv {out / 'table.csv'} --html {out / 'reports'}"
    )


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where everything goes.")] = Path(
        "fetometry-demo"
    ),
    department: Annotated[
        bool,
        typer.Option(
            "--department", help="Only simulate three operators' screens, to audit or adapt to."
        ),
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate an exam and a whole pregnancy, and report on both."""
    if department:
        _write_department(out / "department")
    else:
        _show_exam(out, overwrite)
        _show_pregnancy(out, overwrite)
        _write_cohort(out, overwrite)
