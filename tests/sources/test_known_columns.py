"""Untidy tables whose columns are known beforehand, such as those of scales and labels."""

import unicodedata
from pathlib import Path

import pytest

from fetometry.labels.format import read_labels
from fetometry.tables import read_rows


def test_totals_at_the_foot_are_passed_over_and_a_file_of_such_a_name_is_not():
    Path("scales.csv").write_text("filename,mm\nmax,0.1\nb.png,0.2\n\nTotal,2 files\nMean:,0.15\n")
    rows = read_rows(Path("scales.csv"), ("filename", "mm"))
    assert [row.text("filename") for row in rows] == ["max", "b.png"]


def test_a_row_of_dashes_and_units_is_passed_over():
    Path("scales.csv").write_text("filename,mm\n-,(mm/px)\n,-\na.png,0.1\n```\n")
    rows = read_rows(Path("scales.csv"), ("filename", "mm"))
    assert [row.text("filename") for row in rows] == ["a.png"]


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_may_be_stored_either_way_in_a_label_folder(on_disk, in_table):
    stored, listed = (unicodedata.normalize(form, "José.png") for form in (on_disk, in_table))
    Path(stored).touch()
    Path("scans.csv").write_text(f"image,plane\n{listed},femur\n")
    Path("calipers.csv").write_text(f"image,measure,x1,y1,x2,y2\n{stored},FL,1,1,9,1\n")
    (label,) = read_labels(Path(), None)
    assert label.image.is_file() and label.shapes["femur"].x2 == 9
