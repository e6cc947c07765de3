"""Images that come again after their study's files were deleted."""

from fetometry.pacs.spool.same_image import ImageMarks
from fetometry.pacs.status import status
from tests.pacs.conftest import USUAL
from tests.pacs.step_by_step.steps import patient_of
from tests.pacs.studies import is_withdrawal


def receive(steps, image, patient, **arrival):
    digest = f"{image:064x}"
    marks = ImageMarks(digest, pixels=digest, filing=patient)
    steps.receive(image, patient=patient, marks=marks, **arrival)


def expired(steps, *images):
    for image in images:
        receive(steps, image, "wrong", content=f"content-{image}")
    assert len(steps.sent()) == 1
    assert steps.spool.expire(keep_s=-1) == 1


def test_the_same_objects_again_get_no_second_report(steps):
    expired(steps, 1, 2)
    receive(steps, 1, "wrong", content="content-1")
    assert steps.sent() == []
    assert status(USUAL.spool).counts["studies_reported"] == 1


def test_a_correction_of_all_its_images_withdraws_an_expired_report(steps):
    expired(steps, 1)
    receive(steps, 1, "right")
    sent = [(patient_of(report), is_withdrawal(report)) for report in steps.sent()]
    assert (sent, steps.troubles) == ([("wrong", True), ("right", False)], "")


def test_a_correction_of_some_of_its_images_lists_the_report_that_stands(steps):
    expired(steps, 1, 2)
    receive(steps, 1, "right")
    assert [patient_of(report) for report in steps.sent()] == ["right"]
    assert "report-stands" in steps.troubles


def test_some_of_its_images_in_another_study_list_the_report_that_stands(steps):
    expired(steps, 1, 2)
    receive(steps, 1, "right", study="1.2.4", instance="1.2.3.1")
    assert len(steps.sent()) == 1
    assert "report-stands" in steps.troubles


def test_a_study_whose_answer_has_not_changed_still_counts_as_reported(steps):
    for _ in range(2):
        steps.receive()
        steps.sent()
        assert status(USUAL.spool).counts["studies_reported"] == 1
