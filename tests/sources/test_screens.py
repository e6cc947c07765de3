"""Printed values and the banner's age in exams, cohorts and audits."""

import html
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fetometry
from fetometry.model.geometry import Segment
from fetometry.model.markings import Naming, OperatorCaliper, PrintedValue
from fetometry.model.vocabulary import Reason
from fetometry.reports.overlays import in_colour, overlay_of
from fetometry.results import Result
from tests.screens.drawn import DrawnScreen, screen_of
from tests.support import finding, phantom, run, save_png

WEEKS_20 = 140


def lengths(**mm):
    return tuple(PrintedValue(name, value, "mm") for name, value in mm.items())


def refused(banner_age_days=None, **mm):
    return Result(
        source="x.png",
        reason=Reason.OTHER_VIEW,
        printed=lengths(**mm),
        banner_age_days=banner_age_days,
    )


def exam_of(*results, **options):
    (exam,) = fetometry.assess_all(results, **options)
    return exam


def taken(exam, name):
    return exam.measurements[name].value, exam.measurements[name].source


def codes(exam):
    return [notice.code for notice in exam.notices]


def test_ours_counts_by_default_and_the_operators_fills_a_gap():
    exam = exam_of(finding("FL", 31.0), refused(FL=32.5, AC=150.0))
    assert (taken(exam, "FL"), taken(exam, "AC")) == ((31.0, "engine"), (150.0, "screen"))


def test_the_operators_counts_when_it_is_preferred():
    exam = exam_of(finding("FL", 31.0), finding("AC", 150.0), refused(FL=32.5), prefer="reported")
    assert (taken(exam, "FL"), taken(exam, "AC")) == ((32.5, "screen"), (150.0, "engine"))
    typed = exam_of(finding("FL", 31.0), refused(FL=32.5), prefer="reported", fl_mm=30)
    assert taken(typed, "FL") == (30, "typed")


@pytest.mark.parametrize("prefer", ["automatic", "reported"])
@pytest.mark.parametrize(("ours", "theirs"), [(31.5, 27.5), (27.5, 31.5)])
def test_it_is_said_when_the_two_would_give_different_flags(prefer, ours, theirs):
    exam = exam_of(finding("FL", ours), refused(FL=theirs), age="20w0d", prefer=prefer)
    is_small = taken(exam, "FL")[0] < 30
    assert bool(exam.flags) == is_small
    assert bool(exam.possible_flags) == (not is_small)
    assert ("flag-not-shared" in codes(exam)) == is_small


def test_a_value_beside_its_calipers_comes_before_one_that_a_box_repeats():
    caliper = OperatorCaliper(Segment(0, 0, 9, 0), 9, "FL", Naming.PRINTED)
    drawn = replace(refused(FL=32.0), calipers=(caliper,))
    assert taken(exam_of(refused(FL=31.0), refused(FL=31.0), drawn), "FL")[0] == 32.0


def test_a_printed_bpd_counts_only_once_its_calipers_are_stated():
    assert "BPD" not in exam_of(refused(BPD=47.0)).measurements
    assert taken(exam_of(refused(BPD=47.0), bpd_convention="outer-outer"), "BPD")[0] == 47.0


def test_values_that_are_not_assessed_or_are_no_known_twins_are_listed():
    assert "tibia 14 mm" in " ".join(map(str, exam_of(refused(tibia=14.0)).notices))
    twins = exam_of(refused(FL=32.0), fetuses=2)
    assert (twins.measurements, "printed-for-no-fetus" in codes(twins)) == ({}, True)


def test_screens_of_two_fetuses_are_not_made_into_one():
    def lettered(*letters):
        scans = finding("FL", 31.0), finding("AC", 150.0)
        return [replace(s, printed_fetus=each) for s, each in zip(scans, letters, strict=True)]

    assert exam_of(*lettered("A", "A")).weight
    assert not exam_of(*lettered("A", "B")).weight


def test_the_banner_dates_only_an_exam_that_has_nothing_better():
    assert exam_of(refused(WEEKS_20)).dating.source == "banner's age"
    typed = exam_of(refused(WEEKS_20), lmp="2026-01-05", scan_date="2026-06-15")
    assert (typed.dating.age_days, len(typed.dates.losers)) == (161, 1)
    assert exam_of(refused(12 * 7 + 6, CRL=55.0)).dating.source == "CRL"


def test_banners_that_differ_date_nothing():
    exam = exam_of(refused(WEEKS_20), refused(WEEKS_20 + 9))
    assert (exam.dating, "banners-differ" in codes(exam)) == (None, True)


def test_an_export_of_screens_alone_is_dated_audited_and_drawn_with_both_calipers():
    drawn = screen_of("femur", 1.08, banner_age="GA 20w0d")
    path = save_png(Path("export/visit/femur.png"), drawn.rgb())
    (row,) = fetometry.cohort("export", prefer="reported", workers=1)
    assert (row["dated_age_days"], row["FL_mm"]) == (WEEKS_20, drawn.printed["FL"])
    (agreement,) = fetometry.audit("export", workers=1)
    assert agreement["bias_percent"] == pytest.approx(8, abs=3)
    picture = in_colour(overlay_of(fetometry.measure(path)[0], shows_operator=True)).astype(int)
    blueness = picture[..., 2] - picture[..., 0]
    assert min(np.sum(blueness > 100), np.sum(blueness < -100)) > 50


def test_an_audit_says_where_the_operators_lengths_are_from_or_why_it_has_none():
    bone = phantom("femur")
    drawn = DrawnScreen(bone.frame).measured("FL", bone.shapes["femur"], is_printed=False)
    save_png(Path("export/visit/femur.png"), drawn.rgb())

    def page(*options):
        run("audit", "export", "--workers", "1", "--html", "audit.html", "--overwrite", *options)
        return html.unescape(Path("audit.html").read_text("utf-8"))

    assert "have no scale and are not compared: 1" in page()
    scaled = page("--mm-per-pixel", "0.15")
    assert "mm by the operator's calipers" in scaled
    assert "No operator is named" in scaled
    assert "too few to judge" not in scaled
