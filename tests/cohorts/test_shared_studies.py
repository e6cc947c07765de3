"""The sheets, reports and exports that ../shared/cases makes, against their right answers."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

import fetometry
from tests.cohorts.support import cohort_of, column, rows_of
from tests.support import SHARED

WRITE_THEM = """
import sys
from pathlib import Path
import make_studies as cases
cases.allow_odd_headers()
writer = cases.Writer(Path(sys.argv[1]), Path("../scans"))
for kind in (cases.sheets, cases.scanner_reports, cases.exports):
    print(*(name for name, _ in kind(writer)))
"""
SMALL, ORDINARY, NO_CENTILE = True, False, None
"""What the column `below_3rd` holds."""
AT_24_WEEKS, AT_20_WEEKS = [(168, SMALL)], [(144, ORDINARY)]
SMALL_TWICE = [(161, SMALL), (231, SMALL)]
ROWS = {
    "heading-age.csv": SMALL_TWICE,
    "heading-edc.csv": SMALL_TWICE,
    "heading-agreed-edd.csv": SMALL_TWICE,
    "heading-lmp-with-format.csv": SMALL_TWICE,
    "heading-twin.csv": [(210, ORDINARY), (210, SMALL)],
    "pregnancy-is-a-kind.csv": [(210, ORDINARY), (238, ORDINARY)],
    "crl-on-every-row.csv": [(140, ORDINARY), (210, ORDINARY)],
    "lmp-its-edd-and-crl.csv": [(85, NO_CENTILE), (145, ORDINARY)],
    "edd-agreed-later.csv": [(84, NO_CENTILE), (210, ORDINARY)],
    "new-pregnancy-soon.csv": [(49, NO_CENTILE), (140, ORDINARY)],
    "one-date-month-first.csv": [(211, ORDINARY), (210, ORDINARY), (None, NO_CENTILE)],
    "unneeded-cells.csv": [(210, SMALL)],
    "past-the-chart.csv": [(288, SMALL)],
    "falling-early.csv": [(112, ORDINARY), (140, ORDINARY)],
    "hidden-sheet.xlsx": [(144, ORDINARY)] * 2,
    "two-sheets.xlsx": [(144, ORDINARY)] * 2,
    "error-cells.xlsx": [(None, NO_CENTILE)] * 2,
    "half-converted-dates.xlsx": [(144, ORDINARY), (None, NO_CENTILE)],
    "epoch-1904.xlsx": AT_20_WEEKS,
    "sr-due-date-from-size": AT_24_WEEKS,
    "sr-due-date-by-lmp-alone": AT_24_WEEKS,
    "sr-conception-date": AT_24_WEEKS,
    "sr-id-on-one-section": AT_20_WEEKS,
    "sr-section-twice": AT_20_WEEKS,
    "sr-amended": AT_24_WEEKS,
    "placeholder-id": [(144, ORDINARY), (183, ANY)],
    "initial-added": [(144, ORDINARY), (193, ANY)],
    "swapped-folders": [(None, NO_CENTILE)] * 2,
    "shifted-dates": [(None, NO_CENTILE)],
    "one-odd-head": AT_24_WEEKS,
    "head-sweep": AT_24_WEEKS,
    "twin-folders": AT_24_WEEKS * 2,
    "backslashes.zip": [(None, NO_CENTILE)] * 2,
}
"""By case, each row's age in days, and whether its fetus is under the 3rd centile."""
TWINS = ["sr-twins-in-summaries", "sr-twins-next-day", "sr-twins-middle-name", "sr-for-each-twin"]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Each case's table, by its name."""
    if not SHARED.is_dir() and not os.environ.get("CI"):
        pytest.skip("needs ../shared")
    folder = tmp_path_factory.mktemp("studies")
    command = [sys.executable, "-B", "-c", WRITE_THEM, folder]
    names = subprocess.check_output(command, cwd=SHARED / "cases", text=True).split()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        exports = [folder / name for name in names if (folder / name).is_dir()]
        results = list(fetometry.measure_many(exports, workers=1))  # Workers are slow to start.
        return {name: table_of(folder / name, results) for name in names}


def table_of(case, results):
    if not case.is_dir():
        return fetometry.cohort(case, mm_per_pixel=0.1, workers=1)
    sheet = case.with_suffix(".csv")
    lines = sheet.read_text().splitlines() if sheet.exists() else ()
    own = [result for result in results if Path(result.source).is_relative_to(case)]
    return rows_of(cohort_of(own, *lines, root=case))


def test_each_case_gives_its_ages_and_its_small_fetuses(studies):
    others = {name: rows for name, rows in studies.items() if name not in TWINS}
    assert {
        name: column(rows, "dated_age_days", "below_3rd") for name, rows in others.items()
    } == ROWS


def test_scans_of_announced_twins_are_given_to_neither(studies):
    for name in TWINS:
        assert "unassigned-scans" in column(studies[name], "excluded"), name
        assert not any(row["HC_source"] == "engine" for row in studies[name]), name


def test_pregnancies_are_linked_and_parted(studies):
    def pregnancies(name):
        return len({row.get("pregnancy_used", row.get("pregnancy")) for row in studies[name]})

    parted = "pregnancy-is-a-kind.csv", "new-pregnancy-soon.csv", "placeholder-id"
    assert list(map(pregnancies, parted)) == [2, 2, 2]
    assert pregnancies("initial-added") == pregnancies("twin-folders") == 1


def test_what_else_each_case_must_show(studies):
    def last(name):
        return studies[name][-1]

    assert "discordant" in last("heading-twin.csv")["flags"]
    assert round(last("lmp-its-edd-and-crl.csv")["EFW_centile"]) == 23
    assert "EFW:below-3rd" in last("edd-agreed-later.csv")["possible_flags"]
    assert all(name in last("unneeded-cells.csv")["warnings"] for name in ("lmp", "Sex", "BPD"))
    assert last("falling-early.csv")["falling"] is False
    assert last("error-cells.xlsx")["excluded"] == "bad-cell"
    assert str(last("epoch-1904.xlsx")["scan_date_used"]) == "2026-06-15"
    for name in ("swapped-folders", "shifted-dates"):
        assert set(column(studies[name], "excluded")) == {"contradicts-headers"}
    for name in ("one-date-month-first.csv", "half-converted-dates.xlsx"):
        assert last(name)["excluded"] == "bad-cell" and not last(name)["flags"]
    assert last("placeholder-id")["EFW_centile"] and last("initial-added")["EFW_centile"]
    assert "odd-views" in last("one-odd-head")["notices"]
    assert last("head-sweep")["HC_mm"] == pytest.approx(182, rel=0.03)
    assert column(studies["backslashes.zip"], "EFW_g") == pytest.approx([341, 302], rel=0.06)
