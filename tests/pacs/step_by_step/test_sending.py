"""What is offered to the archive, and what is tried again."""

import pytest
from pydicom import uid

from tests.pacs.peers import DUPLICATE, OUT_OF_RESOURCES, SUCCESS
from tests.pacs.step_by_step.steps import WARNING, patient_of, uids, with_pictures
from tests.pacs.studies import is_withdrawal, lengths_mm


@pytest.mark.parametrize("answer", [SUCCESS, WARNING, DUPLICATE])
def test_a_report_that_the_archive_has_is_sent_once(steps, answer):
    steps.archive.answer = lambda _: answer
    steps.receive()
    (report,) = steps.sent()
    assert (lengths_mm(report), steps.is_done) == ({"FL": 33}, True)
    assert not steps.sender.send_new()
    assert steps.retried(after_s=1e6) == []


@pytest.mark.parametrize(("answer", "cause"), [(OUT_OF_RESOURCES, "A700"), (None, "broke off")])
def test_a_report_that_the_archive_did_not_take_is_tried_again_ever_more_slowly(
    steps, answer, cause
):
    steps.archive.answer = lambda _: answer
    steps.receive()
    first = steps.sent()
    assert not steps.is_done
    assert cause in steps.troubles
    assert steps.sent() == steps.retried(after_s=0.4) == []
    assert uids(*steps.retried(after_s=0.2)) == uids(*first)
    assert steps.retried(after_s=0.7) == []
    steps.archive.answer = lambda _: SUCCESS
    assert uids(*steps.retried(after_s=0.1)) == uids(*first)
    assert steps.is_done
    assert steps.archive.timeouts_s == [300, 1200, 1200]


def test_a_report_that_failed_once_goes_before_those_that_always_fail(steps):
    steps.archive.answer = lambda _: OUT_OF_RESOURCES
    steps.receive(study="1.2.3")
    steps.sent()
    steps.retried(after_s=60)
    steps.clock.now += 60
    steps.receive(study="1.2.4")
    steps.sent()
    assert [each.StudyInstanceUID for each in steps.retried(after_s=60)] == ["1.2.4"]


def test_a_report_that_outlasts_its_images_is_sent_though_a_late_image_comes(steps):
    steps.receive(image=1)
    steps.report()
    assert steps.spool.expire(keep_s=-1) == 1
    steps.receive(image=2, fl_mm=34)
    assert [lengths_mm(each)["FL"] for each in steps.sent()] == [33, 34]


@with_pictures
def test_only_a_picture_that_is_refused_again_and_again_is_dropped_for_room(steps):
    steps.receive()
    steps.sent()
    steps.archive.answer = lambda dataset: SUCCESS if dataset.Modality == "SR" else OUT_OF_RESOURCES
    steps.receive(fl_mm=34)
    steps.sent()
    steps.retried(after_s=60)
    assert not steps.spool.outbox.drop_a_refused_picture()
    steps.retried(after_s=60)
    assert steps.spool.outbox.drop_a_refused_picture()
    assert steps.is_done
    assert "picture-outdated" in steps.troubles


@with_pictures
def test_an_outdated_picture_goes_with_its_study_while_its_successor_is_still_tried(steps):
    steps.archive.answer = lambda _: OUT_OF_RESOURCES
    for mm in (33, 34):
        steps.receive(fl_mm=mm)
        steps.sent()
    steps.spool.expire(keep_s=-1)
    assert len(list(steps.spool.folder.files.iterdir())) == 3  # Two SRs and the later picture.
    steps.archive.answer = lambda _: SUCCESS
    assert [each.InstanceNumber for each in steps.retried(60) + steps.retried(60)] == [2, 2]
    steps.spool.expire(keep_s=-1)
    assert list(steps.spool.folder.files.iterdir()) == []


def test_after_a_break_the_other_reports_stay_new(steps):
    steps.archive.answer = lambda _: None
    steps.receive(study="1.2.3")
    steps.receive(study="1.2.4")
    assert [len(steps.sent()) for _ in range(3)] == [1, 1, 0]


@pytest.mark.parametrize("answer", [OUT_OF_RESOURCES, None])
def test_a_withdrawal_is_tried_and_listed_until_it_arrives(steps, answer):
    steps.receive(patient="wrong")
    steps.sent()
    steps.archive.answer = lambda dataset: answer if is_withdrawal(dataset) else SUCCESS
    steps.receive(patient="right")
    assert len(steps.sent() + steps.sent()) == 2
    assert len(steps.retried(after_s=60)) == 1
    assert not steps.is_done
    assert "SR of withdrawal" in steps.troubles


def test_a_report_is_held_while_a_correction_may_be_coming(steps):
    steps.receive(patient="wrong")
    steps.report()
    steps.receive(patient="right")
    assert not steps.sender.send_new()
    assert list(map(patient_of, steps.sent())) == ["right"]


@with_pictures
def test_an_archive_that_takes_no_picture_still_gets_the_sr(steps):
    steps.archive.classes = [uid.ComprehensiveSRStorage]
    steps.receive()
    assert [each.Modality for each in steps.sent()] == ["SR"]
    assert "--no-picture" in steps.troubles
    assert not steps.is_done
    steps.spool.outbox.resume(with_picture=False)
    assert steps.is_done


def test_a_report_is_not_tried_again_while_the_archive_may_still_answer(steps):
    def answer_slowly(_):
        steps.clock.now += 899
        due.append(steps.spool.outbox.next_retry())
        return SUCCESS

    due = []
    steps.archive.answer = answer_slowly
    steps.receive()
    steps.sent()
    assert due == [None]


def test_a_report_that_is_replaced_just_before_its_turn_is_not_offered(steps):
    def correct_the_other_study(_):
        steps.archive.answer = lambda _: SUCCESS
        steps.receive(study="1.2.4", fl_mm=40)
        steps.report()
        return SUCCESS

    steps.archive.answer = correct_the_other_study
    steps.receive(study="1.2.3")
    steps.receive(study="1.2.4", fl_mm=50)
    steps.report()
    steps.receive(study="1.2.5")
    offered = steps.sent() + steps.sent()
    assert sorted(lengths_mm(report)["FL"] for report in offered) == [33, 33, 40]
