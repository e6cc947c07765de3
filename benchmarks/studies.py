"""Cohorts and audits, beside `measure` on the same files."""

import csv
import shutil
import time
from datetime import date, timedelta

import numpy as np
import pandas as pd

from benchmarks.common import LABELS, MID_BONE, command_row, show, show_by_size
from fetometry import audit, cohort, obstetrics

_FILES_A_VISIT = 10


def write_sheet(path, visits, with_folders=False, with_doppler=False):
    """Three visits a pregnancy, with reported lengths."""
    rng = np.random.default_rng(visits)
    days = 140 + 45 * (np.arange(visits) % 3) + rng.integers(0, 20, visits)
    sizes = [
        obstetrics.size_at_centile(name, 50, days / 7) * rng.normal(1, 0.02, visits)
        for name in ("HC", "AC", "FL")
    ]
    doppler = ("UA_PI", "MCA_PI", "UtA_PI") if with_doppler else ()
    indices = [
        obstetrics.size_at_centile(name, 50, days / 7) * rng.lognormal(0, 0.14, visits)
        for name in doppler
    ]
    columns = *np.round(sizes, 1), *np.round(indices, 2)
    with path.open("w", newline="") as file:
        sheet = csv.writer(file)
        lengths = "HC_mm", "AC_mm", "FL_mm"
        sheet.writerow(["pregnancy", "scan_date", "lmp", "operator", *lengths, *doppler, "folder"])
        for n, (age, *mm) in enumerate(zip(days.tolist(), *columns, strict=True)):
            lmp = date(2020, 1, 1) + timedelta(n // 3 % 2000)
            sheet.writerow(
                [n // 3, lmp + timedelta(age), lmp, f"op{n % 7}", *mm, n if with_folders else ""]
            )
    return path


def _timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - started:.1f}"


def sheets(inputs):
    rows = []
    for visits, suffix in ((100, "csv"), (100_000, "csv"), (10_000, "xlsx")):
        sheet = write_sheet(inputs.folder / f"{visits}.csv", visits)
        table = f"table-{visits}.{suffix}"
        rows.append(
            command_row(
                f"{visits:,} visits to {suffix}", "cohort", sheet, "--csv", inputs.folder / table
            )
        )
    sheet = write_sheet(inputs.folder / "doppler.csv", 100_000, with_doppler=True)
    table = inputs.folder / "table-doppler.csv"
    rows.append(command_row("100,000 visits with Doppler to csv", "cohort", sheet, "--csv", table))
    sheet, pages = write_sheet(inputs.folder / "3000.csv", 3000), inputs.folder / "pages"
    rows.append(command_row("3,000 visits to 1,000 pages", "cohort", sheet, "--html", pages))
    table = pd.read_csv(inputs.folder / "10000.csv")
    rows.append(("10,000 visits in a DataFrame, in Python", _timed(cohort, table), ""))
    show(("A sheet alone", "s", "Peak MB"), rows)


def cohorts(inputs, files=20_000):
    export, folder = inputs.archive(files, _FILES_A_VISIT), inputs.folder
    sheet = write_sheet(folder / "visits.csv", files // _FILES_A_VISIT, with_folders=True)
    study = export, "--visits", sheet, "--csv", folder / "cohort.csv"
    rows = [
        command_row("cohort", "cohort", *study),
        command_row("Another chart", "cohort", *study, "--chart", "who"),
    ]
    for n, path in enumerate(sorted(export.glob("1?/*.png"))):
        (export / f"new-{n // _FILES_A_VISIT}").mkdir(exist_ok=True)
        shutil.copyfile(path, export / f"new-{n // _FILES_A_VISIT}" / path.name)
    rows.append(command_row("100 more files", "cohort", *study))
    show((f"{files:,} files", "s", "Peak MB"), rows)


def audits(inputs, sizes=(100, 2000)):
    def rows_of(files):
        export, out = inputs.archive(files, _FILES_A_VISIT), inputs.folder / f"out-{files}"
        sheet = write_sheet(out.with_suffix(".csv"), files // _FILES_A_VISIT, with_folders=True)
        packed, study = shutil.make_archive(out, "zip", export), (export, "--visits", sheet)
        return [
            command_row("measure", "measure", export, "--csv", out / "scans.csv"),
            command_row("measure, run again", "measure", export, "--csv", out / "scans.csv"),
            command_row("measure, in a zip", "measure", packed, "--csv", out / "packed.csv"),
            command_row("cohort", "cohort", *study, "--csv", out / "visits.csv"),
            command_row("audit to HTML", "audit", *study, "--html", out / "audit.html"),
            ("cohort, in Python", _timed(cohort, export, sheet), ""),
            ("audit, in Python after cohort", _timed(audit, export, sheet), ""),
        ]

    show_by_size("An export", sizes, rows_of)


def training(inputs):
    command = "train", LABELS, "--mid-bone", *MID_BONE, "--engine"
    rows = [
        command_row(e, *command, e, "--out", inputs.folder / f"{e}.npz")
        for e in ("cpbt", "invariant")
    ]
    show(("Training", "s", "Peak MB"), rows)
