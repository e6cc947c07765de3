"""Every feature through the command and through Python, on small and large inputs."""

from functools import partial

import numpy as np

from benchmarks.common import command_row, seconds, show, show_by_size, watched
from fetometry import assess, assess_all, measure, measure_many, obstetrics
from fetometry.demo.simulated_pregnancy import write_simulated_pregnancy
from fetometry.reports.html import html_report
from fetometry.reports.pdf import pdf_report
from fetometry.reports.sr import structured_report
from tests.support import COMMAND

_COLUMNS = ("Command, s", "Peak MB", "Python, warm, ms")
_TIMED_BY_START = ("PNG 800x540", "DICOM, uncompressed")
_REPORTS = {"html": html_report, "pdf": pdf_report, "sr": structured_report}


def _row(name, arguments, in_python=None, repeats=5, **environment):
    taken_s, peak_mb = watched(*COMMAND, *arguments, **environment)
    in_command = "see above" if name in _TIMED_BY_START else f"{taken_s:.2f}"
    warm = f"{1e3 * seconds(in_python, repeats):.1f}" if in_python else ""
    return name, in_command, f"{peak_mb:.0f}", warm


def stills(inputs):
    still, large = inputs.still(800, 540), inputs.still(4000, 3000)
    files = {
        "PNG 320x240": inputs.still(320, 240),
        "PNG 800x540": still,
        "PNG 4000x3000": large,
        "Four panes with rulers, 1600x1080": inputs.four_panes(),
        "A screen with calipers and results": next(inputs.screens(1).rglob("*.png")),
    }
    files |= {f"DICOM, {name}": path for name, path in inputs.encodings()}
    rows = [_row(name, ("measure", path), partial(measure, path)) for name, path in files.items()]
    overlays = "--overlays", inputs.folder / "large"
    rows.append(_row("PNG 4000x3000 with overlay", ("measure", large, *overlays)))
    engine_row = partial(_row, NUMBA_CACHE_DIR=str(inputs.folder / "compiled"))
    for engine, plane in (("cpbt", "head"), ("invariant", "thorax")):
        flags = "--engine", engine, "--plane", plane
        rows.append(engine_row(f"{engine}, first run ever", ("measure", still, *flags)))
        for name, path in (("later runs", still), ("4000x3000", large)):
            in_python = partial(measure, path, engine=engine, plane=plane)
            rows.append(engine_row(f"{engine}, {name}", ("measure", path, *flags), in_python))
    show(("One scan", *_COLUMNS), rows)


def clips(inputs):
    short = inputs.clip(600)
    video = ("--overlays", inputs.folder / "video", "--overlay-video")
    runs = [
        ("MP4, 600 frames", 600, (short,)),
        ("MP4, 10,000 frames", 10_000, (inputs.clip(10_000),)),
        ("DICOM, 600 frames", 600, (inputs.clip(600, as_dicom=True),)),
        ("MP4, 600 frames, --every-frame", 600, (short, "--every-frame")),
        ("MP4, 600 frames, --overlay-video", 600, (short, *video)),
    ]
    rows = []
    for name, frames, arguments in runs:
        taken_s, peak_mb = watched(*COMMAND, "measure", *arguments)
        rows.append((name, f"{frames / taken_s:.0f}", f"{peak_mb:.0f}"))
    rows.append(
        ("MP4, 600 frames, in Python", f"{600 / seconds(lambda: measure(short), 1):.0f}", "")
    )
    show(("Clips of 800x600", "Frames a second", "Peak MB"), rows)


def _report_in_python(folder, render):
    (exam,) = assess_all(measure_many(folder))
    return render(exam)


def exams(inputs):
    typed = "exam", "--hc", 175, "--ac", 150, "--fl", 33, "--age", 20
    rows = [_row("Typed values", typed, partial(assess, hc_mm=175, ac_mm=150, fl_mm=33, age="20"))]
    for count in (4, 30, 300):
        folder = inputs.exam(count)
        for kind, render in _REPORTS.items():
            arguments = "exam", folder, f"--{kind}", inputs.folder / f"report-{count}.{kind}"
            in_python = partial(_report_in_python, folder, render)
            rows.append(_row(f"{count} scans to {kind.upper()}", arguments, in_python, repeats=1))
    write_simulated_pregnancy(pregnancy := inputs.folder / "pregnancy")
    arguments = "cohort", pregnancy, "--pdf", inputs.folder / "pregnancy-pdfs"
    rows.append(_row("A pregnancy with Doppler screens to PDF", arguments))
    show(("Exams", *_COLUMNS), rows)


def research(inputs, sizes=(20, 300)):
    def rows_of(files):
        scans, screens = inputs.archive(files), inputs.screens(files)
        out = inputs.folder / f"research-{files}"
        coco = out / "shapes.json"
        return [
            command_row(
                "Masks and COCO", "measure", scans, "--masks", out / "masks", "--coco", coco
            ),
            command_row("evaluate", "evaluate", coco, "--images", scans, "--out", out / "scores"),
            command_row("Screens with results", "measure", screens, "--csv", out / "screens.csv"),
            command_row("adapt's check of them", "adapt", screens, "--html", out / "check.html"),
        ]

    show_by_size("Research and screens", sizes, rows_of)


def formulas(_inputs):
    weeks = np.random.default_rng(0).uniform(18, 40, 1_000_000)
    sizes = {
        f"{name.lower()}_mm": obstetrics.size_at_centile(name, 40, weeks)
        for name in ("HC", "AC", "FL")
    }
    grams = obstetrics.hadlock_weight_g(**sizes)
    work = {
        "Age": lambda: obstetrics.hadlock_age_weeks(**sizes),
        "Weight": lambda: obstetrics.hadlock_weight_g(**sizes),
    }
    work |= {
        f"Centile, {chart}": lambda c=chart: obstetrics.centile("EFW", grams, weeks, c)
        for chart in ("intergrowth", "who", "hadlock")
    }
    show(
        ("Formulas", "Million rows a second"),
        [(name, f"{1 / seconds(job, 3):.1f}") for name, job in work.items()],
    )
