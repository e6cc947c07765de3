"""When a study is reported, and what keeps it from that."""

import numpy as np
import pytest
from pydicom import uid

from fetometry import Reason
from fetometry.pacs.documents import study_key
from fetometry.pacs.status import status
from tests.pacs.conftest import USUAL
from tests.pacs.step_by_step.steps import with_pictures


def test_a_study_is_reported_only_once_it_is_measured(steps):
    steps.receive()
    steps.is_measured = False
    assert steps.sent() == []
    steps.is_measured = True
    assert len(steps.sent()) == 1


def test_a_study_of_which_nothing_can_be_read_is_a_trouble(steps):
    steps.receive(reason=Reason.CORRUPT)
    assert steps.sent() == []
    assert "report-failed" in steps.troubles


def test_a_fault_of_ours_is_a_trouble_unless_there_is_something_to_report(steps):
    steps.receive(reason=Reason.INTERNAL_ERROR)
    assert steps.sent() == []
    assert "report-failed" in steps.troubles
    steps.receive(image=2)
    assert len(steps.sent()) == 1
    assert "report-failed" not in steps.troubles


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


@pytest.mark.parametrize(("reason", "empty"), [(None, 0), (Reason.OTHER_VIEW, 1)])
def test_only_a_study_that_was_never_reported_counts_as_empty(steps, reason, empty):
    steps.receive(reason=reason)
    steps.sent()
    assert status(USUAL.spool).counts["studies_empty"] == empty
