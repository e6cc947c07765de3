from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

_SIMULATED = "These scans are simulated phantoms. They show the tool, not its accuracy."


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where everything goes.")] = Path(
        "fetometry-demo"
    ),
) -> None:
    """Simulate an exam, measure it, and write overlays and a report."""
    from fetometry.archives.job import Job
    from fetometry.archives.pools import open_pool
    from fetometry.archives.walking import Walk
    from fetometry.settings import Settings

    overlays, report = out / "overlays", out / "report.html"
    with closing(open_pool(Job(Settings(), overlays.absolute()), files=1)) as pool:
        from fetometry.archives.batch import Batch
        from fetometry.archives.exams import ExamOptions, grouped
        from fetometry.archives.simulated_exam import write_simulated_exam
        from fetometry.biometry import HEADLINE_MEASURES
        from fetometry.cli.exam_files import check_targets
        from fetometry.measuring.scaling import Scales
        from fetometry.reports.exam_text import terminal_report
        from fetometry.reports.html import html_report

        check_targets({"html": report}, overwrite=False)
        overlays.mkdir(parents=True, exist_ok=True)
        truths = write_simulated_exam(out / "scans")
        (group,), _ = grouped(Batch(pool, Scales()).run(Walk(list(truths))))
    typer.echo(f"{_SIMULATED}\n\n{'Recognised':12}{'':14}{'Measured':>16}{'True':>9}{'Error':>8}")
    for result in group.results:
        if result.reason:
            typer.echo(f"{result.status:12}{result.message}")
        for name in (name for name in HEADLINE_MEASURES if name in result.measurements):
            found, truth = result.measurements[name], truths[result.source][name]
            typer.echo(
                f"{result.plane:12}{name:14}{found.text():>16}"
                f"{truth:9.2f}{found.amount / truth - 1:+8.1%}"
            )
    exam = group.assessed(ExamOptions())
    report.write_text(html_report(exam, banner=_SIMULATED), encoding="utf-8")
    typer.echo(f"\n{terminal_report(exam)}\n\nOverlays: {overlays}\nReport:   {report}")
