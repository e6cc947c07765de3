"""A date that would stand alone, and that other evidence casts in doubt."""

import pytest

from fetometry.cohorts.cohort import Cohort
from tests.cohorts.support import AT_20, AT_28, AT_30, LENGTHS, cohort_of, column, of_sheet, rows_of
from tests.exams.made_up import study

OTHER_WOMEN = [
    f"999,2026-03-0{n},2025-{lmp},,{AT_30}" for n, lmp in enumerate(["08-04", "07-10"], 1)
]
OTHER_WOMEN += [f"999,2026-03-03,2025-10-14,,{AT_20}", f"999,2026-03-04,2025-08-20,,{AT_28}"]


def under_one_id(*lines):
    rows = of_sheet(f"MRN,Date,LMP,CRL,{LENGTHS}", *(f"999,{line}" for line in lines), *OTHER_WOMEN)
    assert all("shared-id" in row["notices"] for row in rows)
    return rows[len(lines) - 1]


def test_an_lmp_that_an_unlinked_visits_crl_replaces_does_not_stand():
    growth = f"2026-05-11,2025-10-13,,{AT_30}"
    assert under_one_id("2026-01-05,2025-10-13,55,,,", growth)["dated_age_days"] == 210
    row = under_one_id("2026-01-05,2025-10-13,84,,,", growth)
    assert row["excluded"] == "conflicting-dates" and "EFW:below-3rd" in row["possible_flags"]


@pytest.mark.parametrize(("lmp", "age_days"), [("11-17", None), ("09-15", 238), ("08-01", None)])
def test_an_unlinked_visit_is_not_dated_by_what_its_size_denies(lmp, age_days):
    assert under_one_id(f"2026-05-11,2025-{lmp},,{AT_30}")["dated_age_days"] == age_days


def test_one_mistyped_age_does_not_split_off_a_fetus_that_has_stopped_growing():
    visits = f"03-02,20+0,{AT_20}", f"04-27,28+0,{AT_28}", f"06-22,29+0,{AT_30}"
    rows = of_sheet(f"MRN,Date,GA,{LENGTHS}", *(f"h7,2026-{visit}" for visit in visits))
    assert (rows[-1]["dated_age_days"], rows[-1]["below_3rd"]) == (252, True)


def test_an_early_size_does_not_pick_the_lmp_that_would_hide_a_small_fetus():
    visits = f"2026-03-02,2025-09-26,{AT_20}", f"2026-05-11,2025-10-13,{AT_30}"
    rows = of_sheet(f"MRN,Date,LMP,{LENGTHS}", *(f"h7,{visit}" for visit in visits))
    assert column(rows, "excluded") == ["conflicting-dates"] * 2
    assert "EFW:below-3rd" in rows[1]["possible_flags"]


@pytest.mark.parametrize(("heading", "cell"), [("DDR", "2025-09-15"), ("Termin", "2026-06-22")])
def test_an_unread_column_is_tried_for_flags_and_a_crl_far_from_it_does_not_stand(heading, cell):
    visits = "2026-01-05,55,,,", f"2026-05-11,,{AT_30}"
    rows = of_sheet(f"MRN,{heading},Date,CRL,{LENGTHS}", *(f"h7,{cell},{each}" for each in visits))
    assert rows[1]["excluded"] == "unread-column" and "EFW:below-3rd" in rows[1]["possible_flags"]


def test_a_later_due_date_does_not_stand_in_for_one_in_a_withheld_row():
    header = f"folder,MRN,Date,EDD,{LENGTHS},EDF"
    first = "1,h7,2026-06-15,2026-10-29,182,153,31.7,absent"
    later = f",h7,2026-08-24,2026-11-12,{AT_28},"
    others = study(folder="/export/1", PatientID="h8")
    rows = rows_of(cohort_of(others, header, first, later, root="/export"))
    assert column(rows, "excluded") == ["contradicts-headers"] * 2
    assert "UA_EDF:absent-flow" in rows[0]["possible_flags"]


@pytest.mark.parametrize(
    ("visits", "swapped"),
    [
        (["01/05/2026,55,,,", f"02/03/2026,,{AT_20}", f"27/04/2026,,{AT_28}"], 0),
        (["05/01/2026,55,,,", f"02/03/2026,,{AT_20}", f"05/04/2026,,{AT_28}"], 2),
    ],
)
def test_a_scan_date_is_left_open_if_only_its_swap_fits_the_growth(visits, swapped):
    others = [f"h{day},13/10/2025,{day}/03/2026,,,," for day in range(20, 26)]
    own = [f"h7,13/10/2025,{visit}" for visit in visits]
    rows = of_sheet(f"MRN,LMP,Date,CRL,{LENGTHS}", *own, *others)[:3]
    assert [row["dated_age_days"] is None for row in rows] == [n == swapped for n in range(3)]
    assert "swapped" in rows[swapped]["warnings"]


def test_a_length_that_lost_and_would_be_out_of_proportion_is_a_possible_flag():
    (row,) = of_sheet("HC,AC,FL1,FL2,FL3", "260,233,51,51.4,33")
    assert (row["flags"], row["possible_flags"]) == ("", "FL:out-of-proportion")


def test_a_pregnancy_that_is_assessed_again_alone_keeps_its_doubts():
    own = "999,2026-01-05,2025-10-13,84,,,", f"999,2026-05-11,2025-10-13,,{AT_30}"
    whole = cohort_of([], f"MRN,Date,LMP,CRL,{LENGTHS}", *own, *OTHER_WOMEN)
    entry = whole.entries[1]
    again = Cohort.of(whole.study.part([entry.match.visit], entry.pregnancy), [])
    assert again.entries[0].exam.dating is None


def test_an_lmp_does_not_stand_in_for_a_due_date_that_may_be_either_of_two_days():
    (row,) = of_sheet("Date,LMP,EDD,AC", "2026-03-02,2025-10-13,07/08/2026,148")
    assert row["dated_age_days"] is None


def test_an_unread_date_casts_no_doubt_on_a_pregnancy_that_the_sheet_dates():
    visits = f"2026-03-02,2025-10-13,,{AT_20}", f"2026-05-11,,2026-06-20,{AT_30}"
    rows = of_sheet(f"MRN,Date,LMP,Born,{LENGTHS}", *(f"h7,{visit}" for visit in visits))
    assert column(rows, "dated_age_days", "possible_flags") == [(140, ""), (210, "")]


def test_one_date_among_remarks_keeps_size_from_dating_its_pregnancy():
    remarks = enumerate(["2025-09-22", "well", "see notes"])
    rows = of_sheet(
        f"MRN,Date,{LENGTHS},Other", *(f"{n},2026-03-02,{AT_20},{r}" for n, r in remarks)
    )
    assert column(rows, "dating_source") == [None, "first scan", "first scan"]


def test_a_visit_that_gives_her_lmp_and_fits_neither_it_nor_her_other_visits_is_not_dated():
    visits = f"2026-04-06,{AT_20}", f"2026-04-27,{AT_28}", f"2026-05-11,{AT_30}"
    rows = of_sheet(f"MRN,LMP,Date,{LENGTHS}", *(f"h7,2025-10-13,{visit}" for visit in visits))
    assert column(rows, "dated_age_days") == [None, 196, 210]


@pytest.mark.parametrize("first", ["2025-12-08,8+0,,16", ",,2025-08-04,16"])
def test_an_early_scan_that_the_next_cannot_follow_is_of_another_pregnancy(first):
    rows = of_sheet("MRN,Date,GA,LMP,CRL", f"h7,{first}", "h7,2026-01-19,11+0,,43")
    assert rows[1]["dated_age_days"] == 77 and rows[0]["pregnancy"] != rows[1]["pregnancy"]


@pytest.mark.parametrize(("id_", "is_linked"), [("999999", False), ("no MRN", False), ("h7", True)])
def test_a_placeholder_lends_no_woman_anothers_lmp(id_, is_linked):
    visits = f"2026-03-02,2025-10-13,{AT_20}", f"2026-04-27,,{AT_28}"
    rows = of_sheet(f"MRN,Date,LMP,{LENGTHS}", *(f"{id_},{visit}" for visit in visits))
    assert (rows[1]["dated_age_days"] == 196) == is_linked


def test_growth_that_is_too_fast_keeps_the_earlier_flags_in_sight():
    visits = "2026-04-27,236,203,46", "2026-05-08,270,248,54"
    rows = of_sheet(f"MRN,LMP,Date,{LENGTHS}", *(f"h7,2025-10-13,{visit}" for visit in visits))
    assert "AC:below-3rd" in rows[1]["possible_flags"]


@pytest.mark.parametrize(
    ("heading", "first", "later", "early_lengths", "age_days"),
    [
        ("EDD", "2026-07-20", "2026-08-03", AT_20, 210),
        ("GA", "20+0", "28+0", AT_20, 210),
        ("EDD", "2026-07-20", "2026-08-03", "150,128,27", 196),
    ],
)
def test_a_due_date_by_lmp_that_an_early_scan_bore_out_is_not_changed_late(
    heading, first, later, early_lengths, age_days
):
    visits = f"2026-03-02,{first},{early_lengths}", f"2026-05-11,{later},{AT_28}"
    rows = of_sheet(f"MRN,LMP,Date,{heading},{LENGTHS}", *(f"h7,2025-10-13,{v}" for v in visits))
    assert rows[1]["dated_age_days"] == age_days


@pytest.mark.parametrize(("fetuses", "verdict"), [(1, "early"), (2, "unknown")])
def test_doppler_in_a_row_of_its_own_goes_with_that_days_lengths(fetuses, verdict):
    cells = "270,238,54,", ",,,1.6"
    header = f"MRN,LMP,Date,Fetuses,{LENGTHS},UA PI"
    rows = of_sheet(header, *(f"h7,2025-10-13,2026-05-11,{fetuses},{each}" for each in cells))
    assert rows[0]["fgr"] == verdict
