"""What the node does, and says, when a step goes wrong."""

import logging
from types import SimpleNamespace

import pytest

from fetometry import Reason, UsageError
from fetometry.pacs import reporting, sending
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.documents import facts_of, study_key
from tests.pacs.peers import OUR_CLASSES
from tests.pacs.step_by_step.steps import STUDY, with_pictures
from tests.pacs.studies import lengths_mm


def failing(error):
    def fail(*_):
        raise error

    return fail


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "fetometry.node")

    def since_last_asked():
        text = caplog.text
        caplog.clear()
        return text

    return since_last_asked


def test_the_log_says_what_became_of_each_arrival(steps, said):
    def after(**arrival):
        steps.receive(**arrival)
        steps.report()
        text = said()
        steps.sent()
        return text

    assert "nothing to measure" in after(reason=Reason.OTHER_VIEW)
    first = after(image=2)
    assert "reported. Views measured: 1." in first and "Nothing is sent" not in first
    assert "withdrawn" not in first and "could not be read" not in first
    assert "has not changed" in after(image=2)
    assert "reported again" in after(image=2, fl_mm=35)
    assert "1 of its files could not be read (corrupt)" in after(image=3, reason=Reason.CORRUPT)
    steps.receive(image=1, patient="2", reason=Reason.OTHER_VIEW)
    moved = after(image=2, patient="2", reason=Reason.OTHER_VIEW)
    assert "a report is withdrawn" in moved


def test_an_unread_file_beside_scans_of_no_view_is_no_failure(steps):
    steps.receive(reason=Reason.OTHER_VIEW)
    steps.receive(image=2, reason=Reason.CORRUPT)
    assert (steps.sent(), steps.troubles) == ([], "")


def test_a_crash_is_a_failure_even_beside_scans_of_no_view(steps):
    steps.receive(reason=Reason.OTHER_VIEW)
    steps.receive(image=2, reason=Reason.CRASHED)
    assert steps.sent() == [] and "report-failed" in steps.troubles


def test_a_damaged_copy_does_not_cost_the_value_of_the_whole_one(steps, said):
    steps.receive()
    steps.receive(reason=Reason.CORRUPT)
    assert [lengths_mm(report) for report in steps.sent()] == [{"FL": 33}]
    assert said().count("a damaged copy is ignored") == 1


def test_a_study_whose_results_are_gone_waits_for_them(steps, monkeypatch):
    steps.receive()
    with monkeypatch.context() as patch:
        patch.setattr(steps, "results_of", lambda _: None)
        assert steps.reporter.report_next()
    assert steps.troubles == "" and len(steps.sent()) == 1


@pytest.mark.parametrize(
    ("error", "cause"), [(UsageError("No."), "lacks a UID"), (KeyError("ROE"), "KeyError")]
)
def test_an_sr_that_cannot_be_made_is_listed_and_not_tried_again(steps, monkeypatch, error, cause):
    monkeypatch.setattr(StudyExam, "structured_report", failing(error))
    steps.receive()
    assert steps.sent() == []
    assert cause in steps.troubles and "ROE" not in steps.troubles


def test_two_patients_in_one_study_are_listed_until_they_are_one(steps):
    steps.receive(image=1, patient="1")
    steps.receive(image=2, patient="2")
    steps.sent()
    assert "study-split" in steps.troubles
    steps.receive(image=2, patient="1")
    steps.sent()
    assert "study-split" not in steps.troubles


@with_pictures
def test_an_sr_goes_without_a_picture_that_cannot_be_drawn(steps, monkeypatch):
    monkeypatch.setattr(StudyExam, "picture", failing(ValueError()))
    steps.receive()
    assert [each.Modality for each in steps.sent()] == ["SR"]


@with_pictures
def test_a_picture_that_was_sent_is_deleted_and_its_sr_is_kept(steps):
    steps.receive()
    steps.report()
    sr, picture = steps.spool.outbox.new_deliveries()
    steps.sent()
    assert (sr.path.exists(), picture.path.exists()) == (True, False)


@with_pictures
@pytest.mark.parametrize(("with_picture", "kinds"), [(True, ["SR", "OT"]), (False, ["SR"])])
def test_a_node_that_starts_without_pictures_drops_those_that_wait(steps, with_picture, kinds):
    steps.receive()
    steps.report()
    steps.spool.outbox.resume(with_picture)
    assert [each.Modality for each in steps.sent()] == kinds


def test_only_a_later_report_without_its_picture_is_a_trouble(steps):
    steps.spool.outbox.note_missing_picture("study", version=1)
    assert steps.troubles == ""
    steps.spool.outbox.note_missing_picture("study", version=2)
    assert "an earlier one may stand" in steps.troubles


def test_an_archives_renumbered_copy_is_replaced_once_and_a_stranger_is_not(steps):
    steps.receive()
    steps.report()
    (delivery,) = steps.spool.outbox.new_deliveries()
    facts = facts_of(sending.dcmread(delivery.path))
    steps.sent()
    outbox, study = steps.spool.outbox, study_key(STUDY)
    outbox.adopt_copy(study, facts)
    assert len(outbox.history(study)) == 1
    outbox.adopt_copy(study, facts._replace(instance_uid="9.9"))
    assert [past.is_expired for past in outbox.history(study)] == [False, True]


def test_an_archive_that_does_not_answer_in_time_is_told_from_one_that_breaks_off(steps):
    def wait_for_ever(_):
        steps.clock.now += steps.archive.timeouts_s[-1]

    steps.archive.answer = wait_for_ever
    steps.receive()
    steps.sent()
    assert "did not answer its SR in 300 s" in steps.troubles


def test_a_report_whose_file_is_damaged_is_listed_and_not_marked_as_sent(steps):
    steps.receive()
    steps.report()
    (delivery,) = steps.spool.outbox.new_deliveries()
    delivery.path.write_bytes(b"")
    assert steps.sent() == []
    assert "could not be sent" in steps.troubles and not steps.is_done


@pytest.mark.parametrize(
    ("answer", "is_rejected", "why"),
    [(None, False, "does not answer in DICOM"), ("no", True, "away"), ("yes", False, "neither")],
)
def test_an_archive_that_makes_no_association_is_unreachable_and_costs_no_try(
    steps, monkeypatch, answer, is_rejected, why
):
    archive, associate = steps.archive, steps.archive.associate
    archive.acceptor = SimpleNamespace(primitive=answer and SimpleNamespace(reason_str=answer))
    archive.is_rejected = is_rejected

    def refuse(*arguments, **keywords):
        associate(*arguments, **keywords).is_established = False
        return archive

    steps.receive()
    with monkeypatch.context() as patch, pytest.raises(sending.ArchiveUnreachable, match=why):
        patch.setattr(archive, "associate", refuse)
        steps.sent()
    assert len(steps.sent()) == 1


@with_pictures
def test_a_later_report_that_had_no_room_for_its_picture_is_listed(steps, monkeypatch, said):
    steps.receive()
    steps.sent()
    steps.receive(fl_mm=34)
    steps.sent()
    assert steps.troubles == "" and "no room" not in said()
    monkeypatch.setattr(reporting, "_TRIES_WITH_PICTURE", 0)
    steps.receive(fl_mm=35)
    assert [each.Modality for each in steps.sent()] == ["SR"]
    assert "an earlier one may stand" in steps.troubles and "no room for a picture" in said()


def test_a_report_that_is_recalled_leaves_no_file(steps):
    steps.receive(image=1, patient="1")
    steps.receive(image=2, patient="2")
    steps.report()
    recalled = steps.spool.outbox.new_deliveries()
    steps.spool.outbox.recall_unoffered(study_key(STUDY))
    assert [delivery.path.exists() for delivery in recalled] == [False, False]


def test_the_archive_is_asked_to_take_only_the_kinds_that_are_sent(steps, monkeypatch):
    asked = []
    monkeypatch.setattr(steps.archive, "add_requested_context", lambda kind, _: asked.append(kind))
    steps.receive()
    steps.sent()
    assert asked == list(OUR_CLASSES)
