"""For which exams what the user states may hold, and which scans are one exam."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from fetometry import Reason, Result, UsageError, assess, assess_all
from fetometry.decisions.store import DecisionStore
from fetometry.services.exam import reviewed_count
from tests.exams.made_up import image, study
from tests.exams.test_limits_of_grouping import in_folder
from tests.sources.reports import report, section

LMP = "2026-01-26"


def two_visits(later_patient="P1", later_folder="later"):
    tags = {"StudyInstanceUID": "1.2.4", "StudyDate": "20260810", "PatientID": later_patient}
    return study() + study(260, 233, 51, later_folder, **tags)


def test_one_lmp_dates_each_of_one_patients_visits():
    assert [exam.dating.age_days for exam in assess_all(two_visits(), lmp=LMP)] == [140, 196]


@pytest.mark.parametrize(
    ("later_patient", "stated"),
    [
        ("P1", {"age": "20w0d"}),
        ("P1", {"fl_mm": 32}),
        ("P2", {"lmp": LMP}),
        ("P2", {"sex": "male"}),
    ],
)
def test_what_cannot_hold_for_both_of_two_exams_is_refused(later_patient, stated):
    with pytest.raises(UsageError, match="from 2 exams"):
        assess_all(two_visits(later_patient), **stated)


@pytest.mark.parametrize("part", ["", "2"])
def test_one_lmp_is_refused_for_exams_whose_patient_is_not_named(part):
    scans = [in_folder("first", part=part), in_folder("second", part=part)]
    with pytest.raises(UsageError, match="from 2 exams"):
        assess_all(scans, lmp=LMP, scan_date="2026-08-10")


def test_a_crl_of_an_unknown_day_does_not_date_a_far_larger_fetus():
    assert assess(crl_mm=60).dating.age_days == 87
    assert assess(crl_mm=60, hc_mm=300, ac_mm=285, fl_mm=61).dating is None


def test_twins_scans_are_not_compared_across_visits_until_they_are_assigned():
    assert assess_all(two_visits(), lmp=LMP)[-1].compared_with_earlier
    assert not assess_all(two_visits(), lmp=LMP, fetuses=2)[-1].compared_with_earlier


def test_a_second_twin_is_not_compared_with_an_earlier_scan_of_either_fetus():
    _, later = assess_all(two_visits(later_folder="later/twin B"), lmp=LMP)
    assert (later.fetus, later.compared_with_earlier) == ("B", ())


def test_one_exam_takes_no_second_patients_image_but_her_report_is_no_obstacle():
    with pytest.raises(UsageError, match="more than one study or patient"):
        assess([image("HC", 182), image("AC", 153, tags={"PatientID": "P2"})])
    exam = assess([image("HC", 182), report(section(FL=32), PatientID="P2")])
    assert "FL" not in exam.measurements


def test_one_exam_takes_no_twins():
    with pytest.raises(UsageError, match="more than one fetus"):
        assess([in_folder("v/twin A"), in_folder("v/twin B")])


def test_decisions_that_do_not_open_count_as_none():
    Path("d.sqlite").write_text("This is no database.")
    assert reviewed_count([image("HC", 182)], Path("d.sqlite")) == 0


def test_only_scans_that_were_examined_count_as_reviewed(monkeypatch):
    DecisionStore(Path("d.sqlite"), create=True)
    monkeypatch.setattr(DecisionStore, "load_file", lambda *_: SimpleNamespace(review=True))
    unread = Result(source="gone.png", reason=Reason.CORRUPT)
    assert reviewed_count([image("HC", 182), unread], Path("d.sqlite")) == 1
