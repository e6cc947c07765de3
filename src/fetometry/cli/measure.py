import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options

_TABLE_FILES = 100
"""A longer run prints its rows only if they go nowhere else."""


def measure(
    paths: options.Paths,
    engine: options.Engine = None,
    plane: options.PlaneHint = None,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.ScaleTable = None,
    ruler_mm: options.RulerMm = None,
    ignore_ruler: options.IgnoreRuler = False,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    jsonl: Annotated[
        Path | None, Option(metavar="FILE", help="Write JSON lines; - for standard output.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write a CSV table.")] = None,
    overlays: Annotated[
        Path | None, Option(metavar="DIR", help="Draw the calipers on each scan.")
    ] = None,
    overlay_video: Annotated[
        bool, Option("--overlay-video", help="Draw a clip's overlay as a video.")
    ] = False,
    every_frame: Annotated[
        bool, Option("--every-frame", help="Give every frame of a clip.")
    ] = False,
    radius_px: Annotated[
        float | None, Option(help="The heart's radius, for --engine invariant.")
    ] = None,
    reviewed: options.Reviewed = False,
    decisions: options.Decisions = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    timeout: Annotated[
        float, Option(min=1, max=86400, metavar="SECONDS", help="Give up on a stalled file.")
    ] = 30,
    overwrite: options.Overwrite = False,
) -> None:
    """Recognise and measure scans, clips and whole archives."""
    from fetometry.batch.batch import Batch
    from fetometry.batch.job import Job
    from fetometry.model.errors import UsageError
    from fetometry.settings import Settings

    if overlay_video and not overlays:
        raise UsageError("--overlay-video needs --overlays DIR.")
    settings = Settings.of(
        engine=engine,
        plane=plane,
        model=model,
        radius_px=radius_px,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        every_frame=every_frame,
        ignore_header_scale=ignore_header_scale,
    )
    job = Job(
        settings,
        overlays and overlays.absolute(),
        overlay_video,
        options.decisions_to_apply(reviewed, decisions),
        timeout,
        keeps_origins=False,
    )
    with Batch(
        paths,
        job,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        scales=scales,
        workers=workers,
        scheduler=scheduler,
        leave_out=(jsonl, csv),
    ) as batch:
        # The workers load their models while this process imports the rest.
        from fetometry.batch.record_files import RecordFile, writing
        from fetometry.cli.progress import with_progress
        from fetometry.cli.tally import Tally
        from fetometry.reports.files import is_stdout
        from fetometry.reports.result_tables import TERMINAL_HEADER, terminal_row

        batch.check()
        kinds = (RecordFile.jsonl, jsonl), (RecordFile.csv, csv)
        outputs = [kind(path) for kind, path in kinds if path]
        is_piped = any(is_stdout(output.path) for output in outputs)
        shows_rows = not outputs or (
            batch.total <= _TABLE_FILES and not is_piped and not every_frame
        )
        tally = Tally()
        with writing(outputs, batch.walk, overwrite) as (write, journal):
            if overlays:
                overlays.mkdir(parents=True, exist_ok=True)
            if shows_rows:
                print(TERMINAL_HEADER)
            for results in with_progress(batch.files(journal), batch.total):
                write(results)
                tally.add(results)
                if shows_rows:
                    print("\n".join(map(terminal_row, results)))
    if summary := tally.text(batch.resumed, batch.walk.skipped):
        print(f"\n{summary}", file=sys.stderr if is_piped else sys.stdout)
    raise typer.Exit(int(tally.has_errors))
