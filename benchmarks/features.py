"""Every feature through the command and through Python, on small and large inputs."""

import numpy as np

from benchmarks.common import seconds, show, watched
from fetometry import assess, measure, obstetrics
from fetometry.reports.html import html_report
from fetometry.reports.pdf import pdf_report
from fetometry.reports.sr import structured_report
from tests.support import COMMAND

_COLUMNS = ("Command, s", "Peak MB", "Python, warm, ms")


def _row(name, arguments, in_python=None, repeats=5, **environment):
    taken_s, peak_mb = watched(*COMMAND, *arguments, **environment)
    return (
        name,
        f"{taken_s:.2f}",
        f"{peak_mb:.0f}",
        f"{1e3 * seconds(in_python, repeats):.1f}" if in_python else "",
    )


def stills(inputs):
    files = {
        f"PNG {columns}x{rows}": inputs.still(columns, rows)
        for columns, rows in ((320, 240), (800, 540), (4000, 3000))
    }
    files["Four panes with rulers, 1600x1080"] = inputs.four_panes()
    files |= {f"DICOM, {name}": path for name, path in inputs.encodings()}
    rows = [
        _row(name, ("measure", path), lambda path=path: measure(path))
        for name, path in files.items()
    ]
    large, still = files["PNG 4000x3000"], files["PNG 800x540"]
    rows.append(
        _row(
            "PNG 4000x3000 with overlay", ("measure", large, "--overlays", inputs.folder / "large")
        )
    )
    for engine, plane in (("cpbt", "head"), ("invariant", "thorax")):
        flags, cache = ("--engine", engine, "--plane", plane), str(inputs.folder / "compiled")
        rows.append(
            _row(f"{engine}, first run ever", ("measure", still, *flags), NUMBA_CACHE_DIR=cache)
        )
        for name, path in (("later runs", still), ("4000x3000", large)):
            in_python = lambda p=path, e=engine, v=plane: measure(p, engine=e, plane=v)  # noqa: E731
            rows.append(
                _row(
                    f"{engine}, {name}", ("measure", path, *flags), in_python, NUMBA_CACHE_DIR=cache
                )
            )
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


def exams(inputs):
    rows = [
        _row(
            "Typed values",
            ("exam", "--hc", 175, "--ac", 150, "--fl", 33, "--age", 20),
            lambda: assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20"),
        )
    ]
    for count in (4, 30, 300):
        folder = inputs.exam(count)

        def exam(folder=folder):
            return assess(
                [result for path in folder.iterdir() for result in measure(path)], age="24w3d"
            )

        for kind, render in (("html", html_report), ("pdf", pdf_report), ("sr", structured_report)):
            arguments = "exam", folder, f"--{kind}", inputs.folder / f"report-{count}.{kind}"
            rows.append(
                _row(
                    f"{count} scans to {kind.upper()}",
                    arguments,
                    lambda e=exam, r=render: r(e()),
                    repeats=2,
                )
            )
    show(("Exams", *_COLUMNS), rows)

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
