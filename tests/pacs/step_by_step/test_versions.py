"""Which report replaces or withdraws which."""

from dataclasses import replace

from pydicom.uid import EncapsulatedPDFStorage

from fetometry import Reason
from fetometry.pacs import reporting
from fetometry.pacs.documents import predecessor_uids
from fetometry.services.options import Options
from tests.pacs.conftest import USUAL
from tests.pacs.peers import OUR_CLASSES, SUCCESS
from tests.pacs.step_by_step.steps import (
    patient_of,
    uids,
    with_pictures,
)
from tests.pacs.studies import is_withdrawal, lengths_mm
from tests.reports.test_pdf import text_of


def test_a_changed_answer_replaces_the_last_report_and_the_same_answer_nothing(steps):
    steps.receive()
    (first,) = steps.sent()
    steps.receive()
    assert steps.sent() == []
    earlier = first
    for version, mm in ((2, 34), (3, 35)):
        steps.receive(fl_mm=mm)
        (report,) = steps.sent()
        assert (lengths_mm(report), predecessor_uids(report)) == ({"FL": mm}, uids(earlier))
        assert (report.InstanceNumber, report.SeriesInstanceUID) == (
            version,
            first.SeriesInstanceUID,
        )
        earlier = report


def test_a_report_that_was_never_offered_is_forgotten(steps):
    steps.receive()
    (first,) = steps.sent()
    steps.receive(fl_mm=34)
    steps.report()
    steps.receive(fl_mm=35)
    (report,) = steps.sent()
    assert (lengths_mm(report), predecessor_uids(report)) == ({"FL": 35}, uids(first))


def test_past_a_report_that_the_archive_may_lack_the_one_before_is_named_too(steps):
    steps.receive()
    (first,) = steps.sent()
    steps.archive.answer = lambda _: None
    steps.receive(fl_mm=34)
    (second,) = steps.sent()
    steps.archive.answer = lambda _: SUCCESS
    steps.receive(fl_mm=35)
    (third,) = steps.sent()
    assert (predecessor_uids(third), third.InstanceNumber) == (uids(first, second), 3)
    assert steps.is_done


def test_two_patients_in_one_study_each_keep_their_own_line_of_reports(steps):
    steps.receive(image=1, patient="1")
    steps.receive(image=2, patient="2", fl_mm=50)
    first, second = steps.sent()
    assert [(patient_of(each), lengths_mm(each)["FL"]) for each in (first, second)] == [
        ("1", 33),
        ("2", 50),
    ]
    steps.receive(image=2, patient="2", fl_mm=51)
    (report,) = steps.sent()
    assert (patient_of(report), predecessor_uids(report)) == ("2", uids(second))


def test_a_report_under_the_wrong_patient_is_withdrawn_once(steps):
    steps.receive(patient="wrong")
    (first,) = steps.sent()
    steps.receive(patient="right")
    withdrawal, report = steps.sent()
    assert (patient_of(withdrawal), is_withdrawal(withdrawal)) == ("wrong", True)
    assert (predecessor_uids(withdrawal), withdrawal.InstanceNumber) == (uids(first), 2)
    assert (patient_of(report), predecessor_uids(report)) == ("right", uids(first, withdrawal))
    assert (report.InstanceNumber, steps.is_done) == (1, True)
    assert report.SeriesInstanceUID != first.SeriesInstanceUID
    steps.receive(patient="right")
    assert steps.sent() == []


def test_a_pdf_is_sent_if_asked_for_and_is_withdrawn_with_its_sr(steps):
    setup = replace(USUAL, quiet_s=0, with_pdf=True)
    steps.reporter = reporting.Reporter(setup, Options.of(), steps.spool, steps, lambda: None)
    steps.archive.classes = (*OUR_CLASSES, EncapsulatedPDFStorage)
    steps.receive(patient="wrong")
    _, first = steps.sent()
    steps.receive(patient="right")
    _, withdrawal, _, last = steps.sent()
    assert (patient_of(withdrawal), patient_of(last)) == ("wrong", "right")
    assert withdrawal.SeriesInstanceUID == first.SeriesInstanceUID != last.SeriesInstanceUID
    assert "WITHDRAWN" in text_of(withdrawal.EncapsulatedDocument)
    assert "33.0 mm" in text_of(last.EncapsulatedDocument)


def test_images_that_come_back_to_a_patient_follow_her_withdrawal(steps):
    steps.receive(patient="first")
    steps.sent()
    steps.receive(patient="second")
    withdrawal, _ = steps.sent()
    steps.receive(patient="first")
    _, report = steps.sent()
    assert withdrawal.SOPInstanceUID in predecessor_uids(report)
    assert (report.SeriesInstanceUID, report.InstanceNumber) == (withdrawal.SeriesInstanceUID, 3)


def test_a_value_that_is_gone_is_replaced_by_a_report_without_it(steps):
    steps.receive(reason=Reason.OTHER_VIEW)
    assert (steps.sent(), steps.troubles.count("report-failed")) == ([], 0)
    steps.receive()
    (first,) = steps.sent()
    steps.receive(reason=Reason.OTHER_VIEW)
    (report,) = steps.sent()
    assert (lengths_mm(report), predecessor_uids(report)) == ({}, uids(first))


def test_one_late_image_does_not_replace_the_report_of_a_study_that_has_expired(steps):
    steps.receive(image=1)
    steps.receive(image=2)
    (first,) = steps.sent()
    assert steps.spool.expire(keep_s=-1) == 1
    steps.receive(image=1, fl_mm=34)
    (late,) = steps.sent()
    assert predecessor_uids(late) == []
    steps.receive(image=2, fl_mm=34)
    (whole,) = steps.sent()
    assert predecessor_uids(whole) == uids(first, late)


@with_pictures
def test_each_report_and_withdrawal_has_its_picture(steps):
    steps.receive(patient="wrong")
    assert [each.SOPClassUID for each in steps.sent()] == list(OUR_CLASSES)
    steps.receive(patient="right")
    assert [each.SOPClassUID for each in steps.sent()] == [*OUR_CLASSES, *OUR_CLASSES]


def test_a_withdrawn_report_is_succeeded_by_that_of_its_images_new_patient(steps):
    steps.receive(image=1, patient="other")
    steps.receive(image=2, patient="wrong")
    steps.sent()
    steps.receive(image=2, patient="right")
    assert [patient_of(report) for report in steps.sent()] == ["wrong", "right"]
    steps.receive(image=2, patient="third")
    assert [patient_of(report) for report in steps.sent()] == ["right", "third"]


def test_an_expired_report_under_the_wrong_patient_is_named_though_it_cannot_be_withdrawn(steps):
    steps.receive(patient="wrong")
    first = steps.sent()
    steps.spool.expire(keep_s=-1)
    steps.receive(patient="right")
    (report,) = steps.sent()
    assert (patient_of(report), predecessor_uids(report)) == ("right", uids(*first))
