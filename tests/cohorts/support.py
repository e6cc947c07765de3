"""Cohorts from a few lines of a sheet, and from made-up records of scans."""

from pathlib import Path

import fetometry
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.reports.cohort_table import cohort_table
from fetometry.sources.sheets.sheet import Sheet, read_sheet

AT_20, AT_28, AT_30, SMALL_AT_34 = "172,148,31", "260,233,51", "278,254,55.5", "287,255,58"
LENGTHS = "HC_mm,AC_mm,FL_mm"


def saved(*lines):
    Path("visits.csv").write_text("\n".join(lines))
    return "visits.csv"


def of_sheet(*lines, folder=None, **options):
    return fetometry.cohort(folder, saved(*lines), **options)


def cohort_of(results, *lines, root="export", **fields):
    sheet = read_sheet(saved(*lines)) if lines else Sheet()
    return Cohort.of(Study(sheet, Path(root).absolute(), **fields), results)


def rows_of(cohort):
    columns, cells = cohort_table(cohort)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def column(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[n] for n in names) for row in rows]
