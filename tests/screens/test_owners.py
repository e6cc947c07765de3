"""Whose a printed value is: which vessel's, the mother's, or one try's of several."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fetometry import assess, assess_all, measure
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.screens.training.pens import TextPen
from fetometry.sources.sheets.sheet import Sheet
from tests.screens.drawn import SANS
from tests.support import phantom


def table(*rows, column_px=80):
    """The record of a screen with these rows under its scan. A bar starts the next column."""
    frame = np.pad(phantom("other").frame, ((0, 130), (0, 0)))
    for row_index, row in enumerate(rows):
        for index, words in enumerate(row.split("|")):
            if words:
                TextPen(SANS, 16).draw(frame, words, 200 + column_px * index, 550 + 23 * row_index)
    (result,) = measure(frame)
    return result


def printed(result):
    return {(each.quantity, each.value) for each in result.printed}


def unclear(holder):
    return " ".join(str(each) for each in holder.notices if each.code == "printed-unclear")


@pytest.mark.parametrize("column_px", [55, 100])
@pytest.mark.parametrize(
    "rows",
    [("Umb A||MCA", "PI|0.95|PI|1.88", "RI|0.61|RI|0.82"), ("Umb A||MCA", "PI 0.95||PI 1.88")],
)
def test_blocks_side_by_side_each_keep_their_vessel(rows, column_px):
    expected = {("UA_PI", 0.95), ("MCA_PI", 1.88), ("UA_RI", 0.61), ("MCA_RI", 0.82)}
    values = printed(table(*rows, column_px=column_px))
    assert {("UA_PI", 0.95), ("MCA_PI", 1.88)} <= values <= expected


def test_vessels_may_head_the_columns_of_one_table():
    result = table("|Rt Ut|Lt Ut", "PI|0.82|1.64")
    assert printed(result) == {("UtA_right_PI", 0.82), ("UtA_left_PI", 1.64)}


@pytest.mark.parametrize(
    "rows",
    [
        ("Umb A", "PI|0.95|PI|1.88"),
        ("Umb A||Aorta", "PI|0.95|PI|1.88"),
        ("Umb A", "PI 0.95", "Lt Ut-RI 0.55", "PI 1.88"),
    ],
)
def test_an_index_with_no_vessel_of_its_own_is_not_used_and_the_exam_says_so(rows):
    result = table(*rows)
    assert printed(result) - {("UtA_left_RI", 0.55)} == {("UA_PI", 0.95)}
    assert "PI 1.88" in unclear(assess_all([result])[0])


@pytest.mark.parametrize(
    "rows",
    [
        ("Uterine A", "PI 0.82", "HR 84 bpm"),
        ("Lt Ut", "HR 84 bpm"),
        ("Rt Ut-PI 0.82", "HR 84 bpm"),
        ("Maternal|HR 84 bpm",),
    ],
)
def test_the_mothers_pulse_is_not_the_fetuss(rows):
    result = table(*rows, column_px=110)
    assert ("FHR", 84) not in printed(result)
    assert "HR 84 bpm" in unclear(result)


@pytest.mark.parametrize("rows", [("Umb A", "HR 84 bpm", "Lt Ut-PI 0.82"), ("Lt Ut", "FHR 84 bpm")])
def test_a_slow_fetal_heart_is_not_hidden(rows):
    assert ("FHR", 84) in printed(table(*rows))


def test_a_slow_pulse_that_may_be_the_mothers_gives_a_possible_flag_and_no_value():
    result = replace(table("HR 84 bpm"), source="/export/visit/screen.png")
    assert printed(result) == {("HR", 84)}
    (in_cohort,) = Cohort.of(Study(Sheet(), Path("/export")), [result]).entries
    for exam in (assess([result]), in_cohort.exam):
        assert "FHR" not in exam.measurements and not exam.flags
        assert [flag.code for flag in exam.possible_flags] == ["bradycardia"]


def test_a_plain_pulse_that_only_a_fetus_would_have_is_the_fetuss():
    assert printed(table("HR 110 bpm")) == {("FHR", 110)}


@pytest.mark.parametrize("column_px", [80, 130])
@pytest.mark.parametrize(
    ("headings", "values"),
    [("|m1|m2|Avg", {("FL", 34.1)}), ("|Value|m1|m2", {("FL", 31.9)}), ("|m1|m2|m3", set())],
)
def test_a_table_of_repeats_gives_only_its_result(headings, values, column_px):
    result = table(headings, "FL|31.9 mm|36.2 mm|34.1 mm", column_px=column_px)
    assert printed(result) == values
    assert "FL 36.2 mm" in unclear(result)


def test_repeats_after_one_unit_do_not_give_the_first():
    assert printed(table("FL (mm)|31.9|36.2|34.1", column_px=110)) == set()


def test_a_row_of_names_may_stand_above_a_row_of_values():
    result = table("BPD|HC|OFD", "8.02 cm|29.19 cm|10.49 cm", column_px=85)
    assert printed(result) == {("BPD", 80.2), ("HC", 291.9), ("OFD", 104.9)}


@pytest.mark.parametrize("column_px", [75, 120])
def test_a_vessel_at_the_start_of_a_strip_owns_all_its_values(column_px):
    result = table("MCA|PI 1.88|RI 0.82", "S/D 5.55", column_px=column_px)
    assert printed(result) == {("MCA_PI", 1.88), ("MCA_RI", 0.82), ("MCA_SD", 5.55)}


@pytest.mark.parametrize("row", ["Umb PI 0.95|RI 0.61|PI 1.88", "Umb S/D 2.95|MCA RI 0.81|PI 1.88"])
def test_a_strip_that_repeats_an_index_or_names_two_vessels_settles_nothing(row):
    assert "PI 1.88" in unclear(table(row, column_px=140))
