"""Tables that version 0.2.0 wrote from a clean sheet and made-up records. Columns may be added."""

import csv
import io
from pathlib import Path

import pytest

from fetometry.cohorts.audit import Audit
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.model.vocabulary import ChartName
from fetometry.reports.audit_table import AUDIT_COLUMNS, audit_cells
from fetometry.reports.cohort_table import cohort_table
from fetometry.reports.sheets import table_bytes
from fetometry.sources.sheets.sheet import read_sheet
from tests.cohorts.records import scans_of_sheet

GOLDEN = Path(__file__).parent / "golden"
VISITS = GOLDEN / "visits.csv"


def assert_as_released(name, columns, cells):
    ours = csv.DictReader(io.StringIO(table_bytes(columns, cells).decode("utf-8-sig")))
    with (GOLDEN / name).open() as file:
        for row, released in zip(ours, csv.DictReader(file), strict=True):
            if released.get("crl_mm"):  # A dating visit is no longer excluded.
                released["excluded"] = ""
            assert {column: row[column] for column in released} == released


@pytest.mark.parametrize("chart", [ChartName.INTERGROWTH, ChartName.WHO])
def test_a_sheet_alone(chart):
    cohort = Cohort.of(Study(read_sheet(VISITS), None, chart), [])
    assert_as_released(f"sheet-{chart}.csv", *cohort_table(cohort))


def test_a_sheet_with_scans_and_its_audit():
    export = Path("export").absolute()
    cohort = Cohort.of(Study(read_sheet(VISITS), export), scans_of_sheet(VISITS, export))
    assert_as_released("scans.csv", *cohort_table(cohort))
    assert_as_released("audit.csv", AUDIT_COLUMNS, map(audit_cells, Audit.of(cohort).rows))
