"""What a visit's scans show of its size, and which of a pregnancy's dates bear on each visit."""

from dataclasses import replace

from fetometry.cohorts.match import Match
from fetometry.cohorts.scan_facts import add_what_scans_show
from fetometry.decisions.decision import ExamReview
from fetometry.exams.grouping import ExamKey, Group
from tests.cohorts.rows import day
from tests.cohorts.support import AT_20, AT_28, AT_30, LENGTHS, cohort_of
from tests.cohorts.test_linking import MM_20, MM_28, study


def as_seen(*groups, **fields):
    match = Match(0, None, groups, **fields)
    add_what_scans_show([match])
    return match


def test_a_visit_is_sized_by_its_scans_but_not_by_doubtful_ones():
    doubtful = [replace(each, doubtful=True) for each in study("a", MM_28)]
    assert as_seen(Group(ExamKey("a"), study("a", MM_20) + doubtful)).size_days == 139
    assert as_seen(Group(ExamKey("a"), doubtful), size_days=150).size_days == 150


def test_a_scan_date_that_was_saved_for_any_of_a_rows_exams_holds():
    saved = Group(ExamKey("b"), saved=ExamReview(scan_date=day(140)))
    assert as_seen(Group(ExamKey("a")), saved).scan_date == day(140)


def exams(heading, *lines):
    return [entry.exam for entry in cohort_of([], f"MRN,Date,{heading}", *lines).entries]


def ages(heading, *lines):
    return [exam.dating and exam.dating.age_days for exam in exams(heading, *lines)]


def test_an_age_on_an_unknown_day_dates_its_own_row_and_no_other():
    assert ages("GA,LMP", "h7,,20+0,", f"h7,{day(196)},,{day(0)}") == [140, 196]
    assert ages("GA,Conception", f"h7,,20+0,{day(14)}") == [140]


def test_a_size_on_an_unknown_day_dates_nothing():
    assert ages(LENGTHS, f"h7,,{AT_20}", f"h7,{day(196)},{AT_28}") == [None, None]


def test_each_undated_pregnancy_is_dated_by_its_own_early_size():
    assert ages(LENGTHS, f"h7,{day(140)},{AT_20}", f"h8,{day(140)},{AT_20}") == [137, 137]


def test_size_does_not_date_a_visit_in_doubt_whose_only_date_is_a_copy_of_that_size():
    lines = f"h7,{day(140)},{day(280)},{AT_20}", f"h7,{day(141)},,{AT_30}"
    assert ages(f"EDD by scan,{LENGTHS}", *lines) == [None, None]


def test_a_doubt_and_an_inexact_date_are_both_told_of():
    first, _ = exams(f"GA,{LENGTHS}", f"h7,{day(140)},20,{AT_20}", f"h7,{day(141)},,{AT_30}")
    assert {"not-linked", "whole-weeks"} <= {notice.code for notice in first.notices}


def test_a_copied_crl_is_listed_only_on_the_row_that_copies_it():
    first, later = exams("CRL", f"h7,{day(87)},60", f"h7,{day(140)},60")
    assert first.dates.losers == ()
    assert [lost.objection for lost in later.dates.losers] == ["not-of-visit"]
