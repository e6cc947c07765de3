"""Reporting and sending, one step at a time: no thread, socket or model, so every run is alike."""

import itertools
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.uid import EncapsulatedPDFStorage

from fetometry import NoMeasurement, Reason, Result, Segment
from fetometry.model.geometry import Box
from fetometry.pacs import reporting, sending
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.documents import object_key, predecessor_uids, study_key
from fetometry.pacs.spool import outbox
from fetometry.pacs.spool.inbox import Arrival
from fetometry.pacs.spool.same_image import ImageMarks
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.status import status
from fetometry.scans.dicom_header import header_of
from fetometry.scans.origin import Origin
from fetometry.scans.scan import Pane
from fetometry.services.options import Options
from tests.pacs.conftest import USUAL
from tests.pacs.peers import DUPLICATE, OUR_CLASSES, OUT_OF_RESOURCES, SUCCESS
from tests.pacs.studies import is_withdrawal, lengths_mm
from tests.reports.test_pdf import text_of
from tests.support import dicom, finding

STUDY = "1.2.3"
WARNING = 0xB000


class Clock:
    def __init__(self):
        self.now = 2e9

    def time(self):
        return self.now

    monotonic = time


class FakeArchive:
    """Stands in for both pynetdicom's entity and its association."""

    def __init__(self, clock):
        self.clock = clock
        self.classes = OUR_CLASSES
        self.answer = lambda dataset: SUCCESS
        self.offered = []
        self.timeouts_s = []

    def add_requested_context(self, *_):
        pass

    def associate(self, *_, evt_handlers, **__):
        self.is_established = True
        self.accepted_contexts = [SimpleNamespace(abstract_syntax=each) for each in self.classes]
        self.timeouts_s.append(self.dimse_timeout)
        wire = SimpleNamespace(socket=SimpleNamespace(close=lambda: None))
        for _event, handler in evt_handlers:
            handler(SimpleNamespace(assoc=SimpleNamespace(dul=SimpleNamespace(socket=wire))))
        return self

    def send_c_store(self, dataset):
        self.offered.append(dataset)
        answer = Dataset()
        if (code := self.answer(dataset)) is not None:
            answer.Status = code
        return answer

    def abort(self):
        self.is_established = False

    release = abort


class Steps:
    """A node whose every step is called by hand. It is its own backlog, with made-up results."""

    def __init__(self, clock, archive, with_picture):
        self.clock, self.archive = clock, archive
        self.results, self.serials = {}, itertools.count()
        self.spool = Spool(USUAL.spool, USUAL.cap_bytes, with_picture, quiet_s=0)
        setup = replace(USUAL, quiet_s=0, with_picture=with_picture)
        self.reporter = reporting.Reporter(setup, Options.of(), self.spool, self, lambda: None)
        self.sender = sending.Sender(setup, self.spool)
        self.is_measured = True

    def is_measuring(self, study):
        return not self.is_measured

    def results_of(self, objects):
        return [self.results[held.file] for held in objects]

    def receive(self, image=1, fl_mm=33, patient="1", reason=None, study=STUDY):
        instance = f"{study}.{image}"
        dataset = dicom(np.zeros((60, 60), np.uint8), study=study, PatientID=patient)
        dataset.SOPInstanceUID, dataset.SeriesInstanceUID = instance, f"{study}.0"
        dataset.StudyDate = date(2026, 6, 15).strftime("%Y%m%d")
        origin = Origin("spool", header_of(dataset), Pane(Box(0, 0, 60, 60)))
        known = {"source": instance, "study_uid": study, "image_uid": instance, "origin": origin}
        result = finding("FL", fl_mm, shapes={"femur": Segment(5, 5, 50, 9)}, **known)
        if reason:
            result = Result(**known).failed(NoMeasurement(reason, "No."))
        incoming = self.spool.folder.new_incoming()
        incoming.write_bytes(b"pixels")
        content = str(next(self.serials))
        arrival = Arrival(
            object_key(study, instance), study_key(study), instance, content, patient, ImageMarks()
        )
        self.results[self.spool.inbox.add(incoming, arrival).file] = result

    def report(self):
        while self.reporter.report_next():
            pass

    def sent(self):
        """What the archive is offered next, once all that is due has been reported."""
        self.report()
        before = len(self.archive.offered)
        self.sender.send_new()
        return self.archive.offered[before:]

    def retried(self, after_s):
        self.clock.now += after_s
        before = len(self.archive.offered)
        assert self.sender.retry_next() == (len(self.archive.offered) > before)
        return self.archive.offered[before:]

    @property
    def is_done(self):
        return not self.spool.outbox.has_pending()

    @property
    def troubles(self):
        return " ".join(f"{each.code} {each.cause}" for each in status(USUAL.spool).stuck)


@pytest.fixture
def steps(monkeypatch, request):
    clock = Clock()
    archive = FakeArchive(clock)
    monkeypatch.setattr(sending, "AE", lambda _: archive)
    monkeypatch.setattr(sending, "prepare_socket", lambda *_: None)
    monkeypatch.setattr(StudyExam, "picture", lambda *_: np.zeros((8, 8, 3), np.uint8))
    for module in (outbox, reporting, sending):
        monkeypatch.setattr(module, "time", clock)
    steps = Steps(clock, archive, with_picture=getattr(request, "param", False))
    yield steps
    steps.spool.close()


with_pictures = pytest.mark.parametrize("steps", [True], indirect=True)


def patient_of(report):
    return report.PatientID.decode().strip()


def uids(*reports):
    return [report.SOPInstanceUID for report in reports]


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


def test_a_study_is_reported_only_once_it_is_measured(steps):
    steps.receive()
    steps.is_measured = False
    assert steps.sent() == []
    steps.is_measured = True
    assert len(steps.sent()) == 1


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


def test_images_that_come_back_to_a_patient_follow_her_withdrawal(steps):
    steps.receive(patient="first")
    steps.sent()
    steps.receive(patient="second")
    withdrawal, _ = steps.sent()
    steps.receive(patient="first")
    _, report = steps.sent()
    assert withdrawal.SOPInstanceUID in predecessor_uids(report)
    assert (report.SeriesInstanceUID, report.InstanceNumber) == (withdrawal.SeriesInstanceUID, 3)


def test_a_study_of_which_nothing_can_be_read_is_a_trouble(steps):
    steps.receive(reason=Reason.CORRUPT)
    assert steps.sent() == []
    assert "report-failed" in steps.troubles


def test_a_value_that_is_gone_is_replaced_by_a_report_without_it(steps):
    steps.receive(reason=Reason.OTHER_VIEW)
    assert (steps.sent(), steps.troubles.count("report-failed")) == ([], 0)
    steps.receive()
    (first,) = steps.sent()
    steps.receive(reason=Reason.OTHER_VIEW)
    (report,) = steps.sent()
    assert (lengths_mm(report), predecessor_uids(report)) == ({}, uids(first))


def test_a_fault_of_ours_is_a_trouble_unless_there_is_something_to_report(steps):
    steps.receive(reason=Reason.INTERNAL_ERROR)
    assert steps.sent() == []
    assert "report-failed" in steps.troubles
    steps.receive(image=2)
    assert len(steps.sent()) == 1
    assert "report-failed" not in steps.troubles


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


@with_pictures
def test_an_archive_that_takes_no_picture_still_gets_the_sr(steps):
    steps.archive.classes = [uid.ComprehensiveSRStorage]
    steps.receive()
    assert [each.Modality for each in steps.sent()] == ["SR"]
    assert "--no-picture" in steps.troubles
    assert not steps.is_done
    steps.spool.outbox.resume(with_picture=False)
    assert steps.is_done


@with_pictures
def test_on_a_full_disk_the_report_waits_and_then_goes_without_its_picture(steps, monkeypatch):
    write, tries = steps.spool.folder.write, []

    def write_only_reports(content):
        if uid.SecondaryCaptureImageStorage.encode() in content:
            tries.append(steps.clock.now)
            raise OSError(28, "No space left on device")
        return write(content)

    monkeypatch.setattr(steps.spool.folder, "write", write_only_reports)
    steps.receive()
    sent = []
    for _ in range(80):
        sent += steps.sent()
        steps.clock.now += 0.125
    assert [each.Modality for each in sent] == ["SR"]
    assert np.diff(tries).tolist() == [0.5, 0.75, 1.125, 1.75]


def test_a_study_that_is_still_being_measured_holds_up_no_other(steps, monkeypatch):
    monkeypatch.setattr(steps, "is_measuring", lambda study: study == study_key("1.2.3"))
    steps.receive(study="1.2.3")
    steps.receive(study="1.2.4")
    assert [report.StudyInstanceUID for report in steps.sent()] == ["1.2.4"]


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


@pytest.mark.parametrize(("reason", "empty"), [(None, 0), (Reason.OTHER_VIEW, 1)])
def test_only_a_study_that_was_never_reported_counts_as_empty(steps, reason, empty):
    steps.receive(reason=reason)
    steps.sent()
    assert status(USUAL.spool).counts["studies_empty"] == empty
