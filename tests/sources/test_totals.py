"""Rows of totals in a table whose columns are known beforehand, such as one of scales."""

from pathlib import Path

from fetometry.tables import read_rows


def test_totals_at_the_foot_are_passed_over_and_a_file_of_such_a_name_is_not():
    Path("scales.csv").write_text("filename,mm\nmax,0.1\nb.png,0.2\n\nTotal,2 files\nMean:,0.15\n")
    rows = read_rows(Path("scales.csv"), ("filename", "mm"))
    assert [row.text("filename") for row in rows] == ["max", "b.png"]
