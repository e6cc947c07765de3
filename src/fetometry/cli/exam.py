from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fetometry.cli import options
from fetometry.errors import UsageError
from fetometry.vocabulary import ChartName, Status

_PRINTED_EXAMS = 10
Typed = Annotated[str | None, Option(metavar="MM", help="A measurement made elsewhere.")]


def exam(
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Scans, or folders of them.")
    ] = None,
    lmp: options.Lmp = None,
    edd: options.Edd = None,
    age: options.Age = None,
    scan_date: options.ScanDate = None,
    chart: options.Chart = ChartName.INTERGROWTH,
    hc: Typed = None,
    bpd: Annotated[
        str | None, Option(metavar="MM", help="Likewise, outer edge to outer edge.")
    ] = None,
    ofd: Typed = None,
    ac: Typed = None,
    fl: Typed = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write everything as JSON.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a row for each exam.")] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a report to read and print.")
    ] = None,
    sr: Annotated[
        Path | None, Option(metavar="FILE", help="Write a DICOM structured report.")
    ] = None,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.ScaleTable = None,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    reviewed: options.Reviewed = False,
    decisions: options.Decisions = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Age, weight and growth from an exam's scans, or from typed measurements."""
    from fetometry.archives.job import Job
    from fetometry.archives.pools import open_pool
    from fetometry.archives.walking import Walk
    from fetometry.settings import Settings

    typed = {"hc_mm": hc, "bpd_mm": bpd, "ofd_mm": ofd, "ac_mm": ac, "fl_mm": fl}
    if not paths and not any(typed.values()):
        raise UsageError("Give scans, or measurements such as --hc 175 --ac 150 --fl 33.")
    targets = {
        kind: path
        for kind, path in {"json": json, "csv": csv, "html": html, "sr": sr}.items()
        if path
    }
    walk = Walk(paths or [], leave_out=[str(path) for path in (*targets.values(), scales) if path])
    total = walk.count()
    job = Job(
        Settings.of(model=model, ignore_header_scale=ignore_header_scale),
        decisions=options.decisions_to_apply(reviewed, decisions),
    )
    with closing(open_pool(job, total)) if paths else nullcontext() as pool:
        from fetometry.archives.batch import Batch
        from fetometry.archives.exams import ExamOptions, Group, assess_groups, grouped
        from fetometry.cli.exam_files import check_targets, write_exams
        from fetometry.cli.progress import with_progress
        from fetometry.measuring.scaling import Scales
        from fetometry.reports.exam_text import terminal_report
        from fetometry.reports.result_tables import terminal_row

        stated = ExamOptions.parsed(scan_date, lmp, edd, age, chart)
        stated = replace(
            stated, typed_mm={key: options.millimetres(text) for key, text in typed.items()}
        )
        check_targets(targets, overwrite)
        given = Scales(options.scale_of(mm_per_pixel), scales, ignore_header_scale, walk.sources())
        groups, strays = (
            grouped(with_progress(Batch(pool, given).run(walk), total)) if pool else ([Group()], [])
        )
    exams = assess_groups(groups, stated)
    written = write_exams(exams, targets, overwrite)
    parts = (
        [terminal_report(each) for each in exams]
        if len(exams) <= _PRINTED_EXAMS or not targets
        else [f"Exams: {len(exams):,}"]
    )
    unread = [
        result for each in exams for result in each.results if result.status == Status.ERROR
    ] + strays
    print(
        "\n\n".join(
            filter(
                None,
                [
                    *parts,
                    "\n".join(map(terminal_row, unread)),
                    "\n".join(f"Wrote {path}" for path in written),
                ],
            )
        )
    )
    raise typer.Exit(int(any(result.status == Status.ERROR for result in unread)))
