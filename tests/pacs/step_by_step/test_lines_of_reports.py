"""What a report names as its predecessors, and what is sent, when a study changes several times."""

import logging

from fetometry import Reason, UsageError
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.documents import predecessor_uids, study_key
from tests.pacs.peers import SUCCESS
from tests.pacs.step_by_step.steps import STUDY, patient_of, uids
from tests.pacs.step_by_step.test_failures import failing


def test_a_second_patient_with_nothing_to_measure_gets_no_report(steps):
    steps.receive(image=1, patient="1")
    steps.sent()
    steps.receive(image=2, patient="2", reason=Reason.OTHER_VIEW)
    assert "2" not in map(patient_of, steps.sent())


def test_a_study_with_nothing_to_measure_needs_no_sr_that_can_be_made(steps, monkeypatch):
    monkeypatch.setattr(StudyExam, "structured_report", failing(UsageError("No.")))
    steps.receive(reason=Reason.OTHER_VIEW)
    assert (steps.sent(), steps.troubles) == ([], "")


def test_a_report_that_replaces_two_names_both_though_the_archive_may_lack_the_later(steps):
    steps.receive(image=1)
    steps.receive(image=2)
    (first,) = steps.sent()
    steps.spool.expire(keep_s=-1)
    steps.archive.answer = lambda _: None
    steps.receive(image=1, fl_mm=34)
    (late,) = steps.sent()
    steps.archive.answer = lambda _: SUCCESS
    steps.receive(image=2, fl_mm=34)
    (whole,) = steps.sent()
    assert predecessor_uids(whole) == uids(first, late)


def test_only_the_first_report_after_a_withdrawal_names_it_and_as_the_oldest(steps):
    steps.receive(patient="first")
    steps.sent()
    steps.receive(patient="second")
    withdrawal, _ = steps.sent()
    steps.receive(patient="first")
    _, back = steps.sent()
    assert predecessor_uids(back)[0] == withdrawal.SOPInstanceUID
    steps.receive(patient="first", fl_mm=34)
    (changed,) = steps.sent()
    assert predecessor_uids(changed) == uids(back)


def test_a_withdrawal_is_followed_by_the_report_that_has_its_images_not_by_the_largest(steps):
    for image, patient in enumerate(["other", "other", "wrong"]):
        steps.receive(image, patient=patient)
    _, wrong = steps.sent()
    steps.receive(image=2, patient="right")
    withdrawal, right = steps.sent()
    assert (patient_of(right), predecessor_uids(right)) == ("right", uids(wrong, withdrawal))


def test_a_recalled_report_leaves_no_file_though_an_earlier_one_was_sent(steps):
    steps.receive()
    steps.sent()
    steps.receive(fl_mm=34)
    steps.report()
    (recalled,) = steps.spool.outbox.new_deliveries()
    steps.spool.outbox.recall_unoffered(study_key(STUDY))
    assert not recalled.path.exists()


def test_a_report_is_held_back_if_more_of_its_study_comes_just_before_its_turn(steps):
    def correct_the_other_study(_):
        steps.receive(study="1.2.4", patient="right")
        return SUCCESS

    steps.archive.answer = correct_the_other_study
    steps.receive(study="1.2.3")
    steps.receive(study="1.2.4", patient="wrong")
    assert [report.StudyInstanceUID for report in steps.sent()] == ["1.2.3"]


def test_the_log_does_not_call_a_study_reported_when_nothing_is_sent(steps, caplog):
    caplog.set_level(logging.INFO, "fetometry.node")
    steps.receive(reason=Reason.OTHER_VIEW)
    steps.report()
    assert "nothing to measure" in caplog.text and "reported" not in caplog.text
