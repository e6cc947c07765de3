"""Which exams of a study are worth a report, and what the node's reports say of themselves."""

import pytest

from fetometry.pacs.assessing import StudyExam, exams_of
from fetometry.services.options import Options
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import candidate, codes, exam_of
from tests.pacs.studies import lengths_mm
from tests.reports.test_pdf import text_of
from tests.support import finding


def test_a_value_that_does_not_count_is_a_finding_only_if_it_raises_a_warning():
    assert not StudyExam([exam_of([candidate("AC", 285)])]).has_findings
    assert StudyExam([exam_of([candidate("AC", 220)])]).has_findings
    at_odds = exam_of([finding("HC", 286), finding("HC", 310)])
    assert not at_odds.possible_flags and StudyExam([at_odds]).has_findings


@pytest.mark.parametrize(("patient", "expected"), [("P1", [False]), ("P2", [True, True])])
def test_each_part_of_a_study_of_two_patients_says_that_it_is_one(patient, expected):
    results = [image("HC", 182), image("AC", 153, tags={"PatientID": patient})]
    exams = exams_of(results, Options.of(), gaps=())
    assert ["study-split" in codes(exam.fetuses[0].notices) for exam in exams] == expected


@pytest.mark.parametrize("version", [1, 2])
def test_a_pdf_names_its_patient_and_says_if_it_replaces_another(version):
    (exam,) = exams_of([image("HC", 182)], Options.of(), gaps=())
    text = text_of(exam.pdf(version))
    assert "ROE" in text
    assert ("replaces the earlier reports" in text) == (version == 2)


def test_a_withdrawal_holds_no_values(steps):
    steps.receive(patient="wrong")
    steps.sent()
    steps.receive(patient="right")
    withdrawal, _ = steps.sent()
    assert lengths_mm(withdrawal) == {}
