"""The table of dating, and what an exam says of each claim that lost."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import UsageError, assess, assess_all
from fetometry.decisions.decision import ExamReview
from fetometry.exams.dating import needs_sizes, settle
from fetometry.exams.grouping import grouped
from fetometry.model.claims import DatingClaim, DatingMethod, Objection
from fetometry.model.observations import Source
from fetometry.services.exam import assess_groups
from fetometry.services.options import Options
from fetometry.sources.typed import Stated
from tests.exams.made_up import FITS, SMALL, image, study

START = date(2026, 1, 1)
CONCEPTION, DUE, AGE, CRL, LMP, SIZE = DatingMethod
AT_20_WEEKS = {"hc_mm": 175, "ac_mm": 150, "fl_mm": 33, "scan_date": "2026-06-15"}


def claim(method, shift=0, week=12, source=Source.SHEET, objection=None):
    """One that starts the pregnancy `shift` days after START, made at a visit in that week."""
    start, visit = START + timedelta(shift), START + timedelta(weeks=week)
    return DatingClaim(method, source, start, visit, objection=objection)


def outcome(*claims):
    """The winner's method and shift, and each loser's shift with the objection to it."""
    dates = settle(claims)
    winner = dates.winner and (dates.winner.method, (dates.winner.start - START).days)
    lost = {
        (each.claim.start - START).days: each.objection for each in dates.losers if each.claim.start
    }
    return winner, lost


@given(st.permutations(range(5)), st.integers(0, 4))
def test_the_first_of_the_table_stands_in_any_order_and_the_others_are_listed(order, best):
    table = [claim(CONCEPTION, 1), claim(DUE, 2), claim(CRL, 3), claim(LMP, 20), claim(SIZE, 5)]
    winner, lost = outcome(*(table[place] for place in order if place >= best))
    assert winner[0] == table[best].method
    assert lost.keys() == set([1, 2, 3, 20][best + 1 :])


@pytest.mark.parametrize(("week", "allowed"), [(8, 5), (9, 7), (13, 7)])
def test_a_crl_replaces_the_lmp_only_beyond_acogs_limit(week, allowed):
    fitting = outcome(claim(LMP, 0, week), claim(CRL, allowed, week))
    assert fitting == ((LMP, 0), {allowed: "lmp-fits"})
    beyond = outcome(claim(LMP, 0, week), claim(CRL, allowed + 1, week))
    assert beyond == ((CRL, allowed + 1), {0: "crl-differs"})


@pytest.mark.parametrize("method", [DUE, AGE])
def test_a_due_date_that_follows_from_the_lmp_is_the_lmp(method):
    assert outcome(claim(LMP), claim(method), claim(CRL, 14)) == ((CRL, 14), {0: "crl-differs"})


def test_of_two_agreed_dates_the_first_stands():
    assert outcome(claim(DUE, 14, 30), claim(DUE, 0, 20)) == ((DUE, 0), {14: "agreed-later"})


def test_the_earliest_crl_dates_and_of_twins_the_larger():
    twins = claim(CRL, 3, 9), claim(CRL, 1, 9)
    assert outcome(claim(CRL, -2, 13), *twins) == (
        (CRL, 1),
        {3: "smaller-crl", -2: "measured-later"},
    )


def test_one_visits_lmp_does_not_outvote_two():
    lmps = claim(LMP, 20, 12), claim(LMP, 20, 12, Source.SR), claim(LMP, 0, 20), claim(LMP, 0, 30)
    assert outcome(*lmps) == ((LMP, 0), {20: "outvoted"})


def test_a_sheets_lmp_comes_before_the_headers():
    headers = [claim(LMP, 20, week, Source.HEADER) for week in (20, 30)]
    assert outcome(*headers, claim(LMP, 0, 30)) == ((LMP, 0), {20: "outranked"})


def test_a_tie_of_lmps_is_broken_by_an_early_scan_or_not_at_all():
    tied = claim(LMP, 20, 20), claim(LMP, 0, 30)
    assert needs_sizes(list(tied)) and not needs_sizes([tied[0]])
    assert outcome(*tied) == (None, {20: "contradicted", 0: "contradicted"})
    assert outcome(*tied, claim(SIZE, 2, 30))[0] is None
    assert outcome(*tied, claim(SIZE, 2, 20)) == ((LMP, 0), {20: "fits-worse"})
    assert outcome(*tied, claim(CRL, 18, 12))[0] == (LMP, 20)
    assert outcome(claim(LMP, 5, 20), claim(LMP, 0, 30))[0] == (LMP, 5)
    assert outcome(claim(LMP, 20, 20), claim(LMP, 0, 20), claim(SIZE, 0, 20))[0] is None


def test_size_dates_only_before_22_weeks_and_never_in_place_of_a_bad_date():
    assert outcome(claim(SIZE, 1, 22), claim(SIZE, 3, 16))[0] == (SIZE, 3)
    assert outcome(claim(SIZE, 1, 22))[0] == (SIZE, 1)
    assert outcome(claim(SIZE, 0, 22))[0] is None
    assert outcome(claim(SIZE, 0, 20), claim(LMP, -365, 20)) == (None, {-365: "impossible"})
    for method in (LMP, CRL):
        unread = DatingClaim.unreadable(method, Source.SHEET, None)
        assert outcome(claim(SIZE, 0, 20), unread)[0] is None


def test_a_due_date_from_a_scans_size_is_no_claim_at_that_scan_but_may_be_agreed_later():
    by_size = claim(DUE, 20, 20, Source.SR, Objection.FROM_SIZE)
    assert outcome(by_size, claim(DUE, 20, 20), claim(LMP, 0, 20))[0] == (LMP, 0)
    later = claim(DUE, 20, 30)
    dates = settle([by_size, later])
    assert dates.on(by_size.visit).is_from_this_scan
    assert not dates.on(later.visit).is_from_this_scan


def test_review_comes_before_an_option_and_an_option_before_the_files():
    files, typed = claim(CONCEPTION, 1), claim(LMP, 2, source=Source.TYPED)
    assert outcome(files, typed) == ((LMP, 2), {1: "replaced"})
    assert outcome(files, typed, claim(LMP, 3, 30, Source.REVIEW))[0] == (LMP, 3)


def test_a_typed_lmp_or_crl_meets_the_files_other_one_but_a_reviewed_lmp_stands():
    typed_crl, typed_lmp = (claim(method, 3, source=Source.TYPED) for method in (CRL, LMP))
    assert outcome(typed_crl, claim(LMP), claim(DUE, 9))[0] == (LMP, 0)
    assert outcome(typed_lmp, claim(CRL, 20), claim(LMP, 19))[0] == (CRL, 20)
    assert outcome(claim(LMP, 3, source=Source.REVIEW), claim(CRL, 20))[0] == (LMP, 3)


def test_an_lmp_saved_in_review_replaces_the_option_and_what_that_would_flag_shows():
    (group,), _ = grouped(study())
    group.saved = ExamReview(lmp=date(2026, 1, 22))
    (exam,) = assess_groups([group], Stated.of(lmp="2025-12-29"), Options())
    assert (exam.dating.age_days, exam.flags) == (144, ())
    assert "The reviewer's LMP replaces the LMP (29 Dec 2025, 24w0d)." in exam.notes
    assert ("EFW", "below-3rd") in [(flag.measure, flag.code) for flag in exam.possible_flags]


def test_an_exam_takes_an_lmp_and_a_crl_together_and_says_which_stands():
    crl = {"crl_mm": 56, "crl_date": "2026-04-16"}
    redated = assess(**AT_20_WEEKS, **crl, lmp="2026-01-08")
    assert (redated.dating.source, round(redated.growth["EFW"].centile)) == ("CRL", 23)
    assert (
        "The CRL replaces the LMP (8 Jan 2026, 22w4d), which is 13 days from it." in redated.notes
    )
    assert redated.possible_flags and "CRL" not in redated.measurements
    kept = assess(**AT_20_WEEKS, **crl, lmp="2026-01-24")
    assert (kept.dating.source, kept.notices[0].code) == ("LMP", "date-lmp-fits")


def test_a_crl_beside_the_lengths_of_a_much_older_fetus_dates_nothing():
    exam = assess(**AT_20_WEEKS, crl_mm=55, lmp="2026-01-26")
    assert (exam.dating.age_days, exam.notices[0].code) == (140, "date-not-of-visit")
    assert "CRL" not in exam.measurements
    assert assess(**AT_20_WEEKS, crl_mm=55).dating is None


@pytest.mark.parametrize("crl_date", ["2026-09-30", "2026-06-03"])
def test_a_crl_that_the_fetus_is_far_too_large_for_does_not_replace_the_lmp(crl_date):
    small = {"hc_mm": 270, "ac_mm": 235, "fl_mm": 53, "scan_date": "2026-08-17"}
    exam = assess(**small, lmp="2026-01-05", crl_mm=55, crl_date=crl_date)
    assert (exam.dating.age_days, exam.flags[0].code) == (224, "below-3rd")
    assert exam.dates.losers[0].objection == "too-young"


def test_a_small_or_a_large_fetus_never_unseats_its_crl():
    assert outcome(claim(CRL), claim(LMP, 60, 30), claim(SIZE, 60, 30))[0] == (CRL, 0)
    assert outcome(claim(CRL), claim(SIZE, -40, 30))[0] == (CRL, 0)
    assert outcome(claim(CRL), claim(SIZE, -57, 30))[0] is None


def test_a_dating_scan_shows_its_crl():
    exam = assess(crl_mm=45)
    assert (exam.dating.age_days, exam.dating.is_from_this_scan) == (79, True)
    assert exam.measurements["CRL"].value == 45


def test_a_transfer_counts_the_embryos_age():
    by_transfer = assess(**AT_20_WEEKS, transfer="2026-02-14", embryo_days=5, lmp="2026-01-01")
    assert by_transfer.dating == assess(**AT_20_WEEKS, conception="2026-02-09").dating
    assert by_transfer.dating.age_days == 140
    with pytest.raises(UsageError, match="go together"):
        assess(**AT_20_WEEKS, transfer="2026-02-14")


def test_conflicting_lmps_pick_none_and_the_small_fetus_still_shows():
    other = image("HC", 183, tags={"LastMenstrualDate": SMALL})
    (exam,) = assess_all([*study(LastMenstrualDate=FITS), other])
    assert (exam.dating, exam.growth) == (None, {})
    assert [lost.objection for lost in exam.dates.losers] == ["contradicted"] * 2
    assert "By the unused header's LMP (24w0d), EFW, AC" in exam.warnings[0]


def test_a_headers_lmp_is_never_paired_with_a_scan_date_that_contradicts_the_header():
    shifted = study(StudyDate="20260525", LastMenstrualDate="20260101")
    (exam,) = assess_all(shifted, scan_date="2026-06-15")
    assert (exam.dating, exam.dates.losers[0].objection) == (None, "other-calendar")
    (exam,) = assess_all(shifted, scan_date="2026-06-15", lmp="2026-01-22")
    assert exam.dating.age_days == 144


def test_a_typed_date_is_not_paired_with_a_header_that_says_its_dates_are_shifted():
    shifted = study(StudyDate="20260525", LongitudinalTemporalInformationModified="MODIFIED")
    assert assess_all(shifted, lmp="2026-01-22")[0].dating is None
    assert assess_all(shifted, lmp="2026-01-22", scan_date="2026-06-15")[0].dating.age_days == 144
    assert assess_all(shifted, age="20w4d")[0].dating.age_days == 144


@pytest.mark.parametrize(
    ("tags", "lmp", "age_days"),
    [
        ({}, "2026-01-22", None),
        ({"PatientIdentityRemoved": "YES"}, "2025-12-11", None),
        ({"PatientName": "Anonymous"}, "2025-12-11", None),
        ({}, "2025-12-11", None),
        ({"PatientIdentityRemoved": "YES"}, "2026-01-01", 144),
    ],
)
def test_a_typed_lmp_is_not_paired_with_a_shifted_day_whether_or_not_that_is_marked(
    tags, lmp, age_days
):
    scans = study(StudyDate="20260525", LastMenstrualDate="20260101", **tags)
    (exam,) = assess_all(scans, lmp=lmp)
    assert (exam.dating and exam.dating.age_days) == age_days
    assert ("--scan-date" in " ".join(exam.warnings)) == (lmp != "2026-01-01")
    if lmp == "2025-12-11":
        assert "below-3rd" in {flag.code for flag in (*exam.flags, *exam.possible_flags)}
