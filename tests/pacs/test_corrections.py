"""Each exam ends with one report that stands, and it is the right one."""

import subprocess

import pytest
from pydicom import uid

from fetometry.pacs.documents import predecessor_uids, study_key
from fetometry.pacs.status import status
from tests.pacs.peers import SUCCESS, send
from tests.pacs.studies import (
    PATIENT_ID,
    RIGHT_AGE_DAYS,
    RIGHT_LMP,
    WRONG_AGE_DAYS,
    WRONG_LMP,
    age_days,
    changed,
    comments,
    current,
    files,
    is_withdrawal,
    lengths_mm,
    modified,
    renumbered,
    study,
)
from tests.pacs.support import (
    SPOOL,
    age_studies,
    archived,
    count,
    deliver_now,
    free_port,
    report_now,
    storescp,
    storescu,
    stuck,
)
from tests.support import needs_program, wait_until


def send_in_turn(port, *rounds):
    for datasets in rounds:
        assert set(send(port, datasets)) == {SUCCESS}
        deliver_now()


def send_after_expiry(port, *rounds):
    for datasets in rounds:
        send_in_turn(port, datasets)
        wait_until(lambda: count("held") == 0)


def standing_values(archive):
    """The patient and the age of each report that stands, and has not been withdrawn."""
    standing = [each for each in current(archive.reports()) if not is_withdrawal(each)]
    return [(each.PatientID, age_days(each)) for each in standing]


in_time_or_late = pytest.mark.parametrize(
    ("keep_s", "send_rounds"), [(3600, send_in_turn), (0, send_after_expiry)]
)


@pytest.mark.parametrize("copied", [list, renumbered])
def test_a_corrected_lmp_gives_a_successor(inline_node, archive, copied):
    images = study(LastMenstrualDate=WRONG_LMP)
    with inline_node(archive.port) as port:
        send_in_turn(port, images, copied(changed(images, LastMenstrualDate=RIGHT_LMP)))
    first, second = archive.reports()
    assert (age_days(first), age_days(second)) == (WRONG_AGE_DAYS, RIGHT_AGE_DAYS)
    assert predecessor_uids(first) == []
    assert predecessor_uids(second) == [first.SOPInstanceUID]
    assert (second.SeriesInstanceUID, second.InstanceNumber) == (first.SeriesInstanceUID, 2)


def test_a_corrected_scale_or_name_gives_a_successor(inline_node, archive):
    images = study()
    rescaled = changed(images)
    region = rescaled[0].SequenceOfUltrasoundRegions[0]
    region.PhysicalDeltaX = region.PhysicalDeltaY = 1.05 * region.PhysicalDeltaX
    with inline_node(archive.port) as port:
        send_in_turn(port, images, rescaled, changed(rescaled, PatientName="Meier^Zoë"))
    first, second, third = archive.reports()
    assert lengths_mm(second)["FL"] == pytest.approx(1.05 * lengths_mm(first)["FL"], rel=0.02)
    assert current(archive.reports()) == [third]
    assert third.PatientName == "Meier^Zoë"


@needs_program("storescu")
def test_a_late_image_gives_a_successor_and_a_repeat_nothing(inline_node, archive):
    head, femur = study("head", "femur")
    with inline_node(archive.port) as port:
        send_in_turn(port, [head], [femur])
        send(port, [head])
        assert count("waiting") == 0
        storescu(port, "-xi", *files(changed([head], InstitutionName="Added by the PACS")))
        assert count("waiting") == 1
        deliver_now()
    _, second = archive.reports()
    assert current(archive.reports()) == [second]
    assert lengths_mm(second).keys() == {"HC", "FL"}
    assert count("held") == 2


@needs_program("dciodvfy")
@needs_program("storescp")
def test_the_report_under_a_wrong_patient_is_withdrawn_there(inline_node):
    images, archive_port = study(PatientID="wrong"), free_port()
    with storescp(archive_port), inline_node(archive_port, with_picture=True) as port:
        send_in_turn(port, images, changed(images, PatientID=PATIENT_ID))
    reports = {(each.PatientID, each.InstanceNumber): each for each in archived()}
    pictures = {(each.PatientID, each.InstanceNumber): each for each in archived("OT")}
    assert reports.keys() == pictures.keys() == {("wrong", 1), ("wrong", 2), (PATIENT_ID, 1)}
    wrong, withdrawal, right = reports["wrong", 1], reports["wrong", 2], reports[PATIENT_ID, 1]
    assert is_withdrawal(withdrawal)
    assert lengths_mm(withdrawal) == {}
    assert predecessor_uids(withdrawal) == [wrong.SOPInstanceUID]
    assert predecessor_uids(right) == [wrong.SOPInstanceUID, withdrawal.SOPInstanceUID]
    for objects in (reports, pictures):
        series = {key: each.SeriesInstanceUID for key, each in objects.items()}
        assert series["wrong", 1] == series["wrong", 2] != series[PATIENT_ID, 1]
        for each in objects.values():
            checked = subprocess.run(["dciodvfy", each.filename], capture_output=True)
            assert b"Error" not in checked.stderr


def test_an_image_that_moves_to_another_patient_leaves_the_first_ones_report(inline_node, archive):
    head, femur = study("head", "femur")
    with inline_node(archive.port) as port:
        send_in_turn(port, [head, femur], changed([femur], PatientID="another"))
    measured = {each.PatientID: set(lengths_mm(each)) for each in current(archive.reports())}
    assert measured == {PATIENT_ID: {"HC"}, "another": {"FL"}}
    assert len(archive.reports()) == 3


def test_images_that_move_to_another_study_take_their_report_with_them(inline_node, archive):
    images = study(PatientID="wrong")
    moved = changed(images, PatientID=PATIENT_ID, StudyInstanceUID=uid.generate_uid())
    with inline_node(archive.port) as port:
        send_in_turn(port, images, moved)
    standing = {each.PatientID: is_withdrawal(each) for each in current(archive.reports())}
    assert standing == {"wrong": True, PATIENT_ID: False}


def test_a_copy_or_a_reused_uid_in_another_study_withdraws_nothing(inline_node, archive):
    (femur,) = study()
    anonymised = study(PatientID="research")
    with inline_node(archive.port) as port:
        reused = changed(study("head"), SOPInstanceUID=femur.SOPInstanceUID)
        send_in_turn(port, [femur], [*anonymised, *reused])
    assert len(current(archive.reports())) == len(archive.reports()) == 3


@in_time_or_late
def test_a_correction_under_new_uids_throughout_withdraws_the_report(
    inline_node, archive, keep_s, send_rounds
):
    images = study(PatientID="wrong", LastMenstrualDate=WRONG_LMP, ContentTime="101530")
    reassigned = modified(images, PatientID=PATIENT_ID)
    redated = modified(reassigned, LastMenstrualDate=RIGHT_LMP)
    with inline_node(archive.port, keep_s=keep_s) as port:
        send_rounds(port, images, reassigned, redated)
        assert stuck() == {}
    assert standing_values(archive) == [(PATIENT_ID, RIGHT_AGE_DAYS)]
    withdrawn = [each.PatientID for each in archive.reports() if is_withdrawal(each)]
    assert withdrawn == ["wrong", PATIENT_ID]


@in_time_or_late
def test_a_copy_under_new_uids_that_is_no_correction_withdraws_nothing(
    inline_node, archive, keep_s, send_rounds
):
    images = study(ContentTime="101530")
    copies = [
        *modified(images, PatientID="research-1", PatientIdentityRemoved="YES"),
        *modified(images, PatientID="research-2", DeidentificationMethod="Basic profile"),
        *modified(images, PatientID="ANONYMOUS"),
        *modified(images, PatientID="research-3", ContentTime="000000"),
    ]
    with inline_node(archive.port, keep_s=keep_s) as port:
        send_rounds(port, images, modified(images), copies)
    assert len(standing_values(archive)) == len(archive.reports()) == 6


def test_an_archives_copy_of_our_report_is_replaced_but_not_a_report_from_elsewhere(
    inline_node, archive
):
    images = study(LastMenstrualDate=WRONG_LMP)
    with inline_node(archive.port) as port:
        send_in_turn(port, images)
        (first,) = archive.reports()
        by_hand = changed([first], ContentTime="120000")
        copies = modified([first, *by_hand, *images], LastMenstrualDate=RIGHT_LMP)
        send_in_turn(port, [first, *copies], copies)
    (latest,) = [each for each in archive.reports() if age_days(each) == RIGHT_AGE_DAYS]
    assert predecessor_uids(latest) == [copies[0].SOPInstanceUID]
    assert standing_values(archive) == [(PATIENT_ID, RIGHT_AGE_DAYS)]


def test_with_keep_copies_new_uids_are_always_a_new_study(inline_node, archive):
    images = study(ContentTime="101530")
    with inline_node(archive.port, keeps_copies=True) as port:
        send_in_turn(port, images, modified(images, PatientID="pseudonym"))
    assert len(standing_values(archive)) == 2


def test_a_study_that_is_split_says_so_in_each_report_until_it_is_whole(inline_node, archive):
    head, femur = study("head", "femur")
    with inline_node(archive.port) as port:
        send_in_turn(port, [head, femur], changed([femur], PatientName="Meier^Zoë"))
        parts = current(archive.reports())
        assert ["only some of the study's images" in comments(each) for each in parts] == [True] * 2
        assert stuck().keys() == {"study-split"}
        send_in_turn(port, changed([head], PatientName="Meier^Zoë"))
        assert stuck() == {}
    (whole,) = current(archive.reports())
    assert lengths_mm(whole).keys() == {"HC", "FL"}
    assert "only some" not in comments(whole)


def test_a_wrong_report_that_the_archive_never_saw_is_not_sent(inline_node, archive):
    images = study(PatientID="wrong")
    with inline_node() as port:
        for datasets in (images, changed(images, PatientID=PATIENT_ID)):
            send(port, datasets)
            report_now()
    with inline_node(archive.port):
        deliver_now()
    (report,) = archive.offered
    assert (report.PatientID, predecessor_uids(report)) == (PATIENT_ID, [])


def test_an_outdated_report_is_retried_no_more_and_the_chain_holds(inline_node, archive):
    images = study(LastMenstrualDate="20251212")
    archive.answer = lambda event: None if age_days(event.dataset) == WRONG_AGE_DAYS else SUCCESS
    with inline_node(archive.port) as port:
        send_in_turn(port, images)
        send(port, changed(images, LastMenstrualDate=WRONG_LMP))
        report_now()
        wait_until(stuck)
        send_in_turn(port, changed(images, LastMenstrualDate=RIGHT_LMP))
        assert stuck() == {}
    assert [age_days(each) for each in current(archive.reports())] == [RIGHT_AGE_DAYS]


def test_a_damaged_copy_does_not_replace_a_whole_one_unless_it_corrects_it(inline_node, archive):
    head, femur = study("head", "femur")
    damaged = changed([femur], PixelData=femur.PixelData[:1000])
    with inline_node(archive.port) as port:
        send_in_turn(port, [head, femur], damaged)
        assert len(archive.reports()) == 1
        send_in_turn(port, changed(damaged, PatientID="another"))
    assert [set(lengths_mm(each)) for each in current(archive.reports())] == [{"HC"}]
    assert len(list((SPOOL / "files").glob("?" * 24))) == 2 + len(archive.reports())


def test_a_study_that_has_expired_is_still_corrected(inline_node, archive):
    head, femur = images = study("head", "femur", LastMenstrualDate=WRONG_LMP)
    late = changed(study("abdomen"), StudyInstanceUID=head.StudyInstanceUID)
    with inline_node(archive.port, keep_s=0) as port:
        for datasets in (images, [femur], late):
            send_in_turn(port, datasets)
            wait_until(lambda: count("held") == 0)
        assert current(archive.reports()) == archive.reports()
        assert [set(lengths_mm(each)) for each in archive.reports()] == [{"HC", "FL"}, {"AC"}]
        send_in_turn(port, changed([*images, *late], LastMenstrualDate=RIGHT_LMP))
        assert stuck() == {}
    assert [age_days(each) for each in current(archive.reports())] == [RIGHT_AGE_DAYS]


@pytest.mark.parametrize("elements", [{}, {"StudyInstanceUID": "1.2.3"}])
def test_an_expired_report_is_listed_until_all_its_images_come_to_withdraw_it(
    inline_node, archive, elements
):
    images = study("head", "femur", PatientID="wrong", IssuerOfPatientID="H1")
    head, femur = changed(images, PatientID=PATIENT_ID, **elements)
    with inline_node(archive.port) as port:
        send_in_turn(port, images)
        age_studies(24 * 3600)
        wait_until(lambda: count("held") == 0)
        send_in_turn(port, [head])
        (item,) = status(SPOOL).stuck
        assert (item.code, item.study) == ("report-stands", study_key(images[0].StudyInstanceUID))
        send_in_turn(port, [femur])
        assert stuck() == {}
    wrong, withdrawal = [each for each in archive.reports() if each.PatientID == "wrong"]
    assert is_withdrawal(withdrawal)
    assert predecessor_uids(withdrawal) == [wrong.SOPInstanceUID]
    for keyword in ("PatientName", "IssuerOfPatientID", "StudyInstanceUID", "SeriesInstanceUID"):
        assert withdrawal[keyword] == wrong[keyword]
    assert standing_values(archive) == [(PATIENT_ID, RIGHT_AGE_DAYS)]
