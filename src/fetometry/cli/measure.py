from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.cli import options
from fetometry.model.errors import UsageError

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
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Write a PNG mask of each structure.")
    ] = None,
    coco: Annotated[Path | None, Option(metavar="FILE", help="Write the shapes as COCO.")] = None,
    hc18: Annotated[
        Path | None, Option(metavar="FILE", help="Write a submission to the HC18 challenge.")
    ] = None,
    force: options.Force = False,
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
    timeout: options.Timeout = DEFAULT_TIMEOUT_S,
    overwrite: options.Overwrite = False,
) -> None:
    """Recognise and measure scans, clips and whole archives."""
    from fetometry.services.options import Options

    if overlay_video and not overlays:
        raise UsageError("--overlay-video needs --overlays DIR.")
    chosen = Options.of(
        engine=engine,
        plane=plane,
        model=model,
        mm_per_pixel=options.scale_of(mm_per_pixel),
        scales=scales,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        every_frame=every_frame,
        force=force,
        radius_px=radius_px,
        decisions=options.decisions_to_apply(reviewed, decisions),
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout,
    )
    job = replace(
        chosen.job(),
        overlays=overlays.absolute() if overlays else None,
        overlay_video=overlay_video,
        keeps_origins=False,
    )
    own_files = jsonl, csv, masks, coco, hc18
    with chosen.batch(paths, leave_out=own_files, job=job) as batch, ExitStack() as closers:
        # The workers load their models while this process imports the rest.
        from fetometry.batch.record_files import RecordFile, writing
        from fetometry.cli.progress import with_progress
        from fetometry.cli.tally import Tally
        from fetometry.reports.files import check_distinct, is_stdout, stream_beside
        from fetometry.reports.result_tables import TERMINAL_HEADER, terminal_row

        batch.check()
        kinds = (RecordFile.jsonl, jsonl), (partial(RecordFile.csv, has_guesses=force), csv)
        outputs = [kind(path) for kind, path in kinds if path]
        is_piped = any(is_stdout(output.path) for output in outputs)
        is_short = batch.total <= _TABLE_FILES and not every_frame
        shape_files = None
        if masks or coco or hc18:
            from fetometry.batch.shape_files import ShapeFiles

            check_distinct(filter(None, own_files), filter(None, [scales]))
            shape_files = ShapeFiles(batch.walk, masks, coco, hc18, overwrite)
            closers.callback(shape_files.close)
        shows_rows = not (outputs or shape_files) or (is_short and not is_piped)
        tally = Tally()
        with writing(outputs, batch.walk, overwrite) as writer:
            if overlays:
                overlays.mkdir(parents=True, exist_ok=True)
            if shows_rows:
                print(TERMINAL_HEADER)
            for results in with_progress(batch.files(writer.journal), batch.total):
                writer.write(results)
                tally.add(results)
                if shape_files:
                    shape_files.add(results)
                if shows_rows:
                    print("\n".join(map(terminal_row, results)))
        remarks = shape_files.finish() if shape_files else []
    if summary := "\n".join([tally.text(batch.resumed, batch.walk.skipped), *remarks]).strip():
        print(f"\n{summary}", file=stream_beside(jsonl, csv))
    raise typer.Exit(1 if tally.has_errors else 0)
