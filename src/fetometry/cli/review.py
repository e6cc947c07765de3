import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fetometry.cli import options
from fetometry.vocabulary import ChartName


def review(
    paths: options.Paths,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write the decisions as labels, and stop.")
    ] = None,
    decisions: options.Decisions = None,
    model: options.Model = None,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.ScaleTable = None,
    ignore_header_scale: options.IgnoreHeaderScale = False,
    lmp: options.Lmp = None,
    edd: options.Edd = None,
    age: options.Age = None,
    scan_date: options.ScanDate = None,
    chart: options.Chart = ChartName.INTERGROWTH,
) -> None:
    """Check and correct the calipers on a local page."""
    from fetometry.archives.job import Job
    from fetometry.archives.pools import open_pool
    from fetometry.archives.walking import Walk
    from fetometry.labels.decisions import DecisionStore
    from fetometry.measuring.scaling import Scales
    from fetometry.settings import Settings

    store_path = decisions or options.usual_decisions()
    walk = Walk(paths, leave_out=[str(store_path)])
    total = walk.count()
    given = Scales(options.scale_of(mm_per_pixel), scales, ignore_header_scale, walk.sources())
    if export:
        from fetometry.labels.export import export_labels

        count = export_labels(walk.sources(), DecisionStore(store_path), given, export)
        typer.echo(f"Labels written to {export}: {count}")
        return
    settings = Settings.of(model=model, ignore_header_scale=ignore_header_scale)
    with (
        closing(open_pool(Job(settings, is_background=True), total)) as pool,
        suppress(KeyboardInterrupt),
    ):
        from fetometry.archives.batch import Batch
        from fetometry.archives.exams import ExamOptions
        from fetometry.review.server import serve
        from fetometry.review.worklist import Worklist

        stated = ExamOptions.parsed(scan_date, lmp, edd, age, chart)
        worklist = Worklist(total, DecisionStore(store_path, create=True), given, settings)
        threading.Thread(
            target=worklist.fill, args=(Batch(pool, given).run(walk),), daemon=True
        ).start()

        def announce(link: str) -> None:
            typer.echo(
                f"Review at {link}\nDecisions are saved in {store_path}\nPress Ctrl-C to stop."
            )
            if browser:
                threading.Thread(target=typer.launch, args=(link,), daemon=True).start()

        serve(worklist, stated, port, announce)
