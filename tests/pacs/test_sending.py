"""One report that the archive will not take holds up no other, and is never counted as sent."""

import socket
import threading
import time

import pytest
from pydicom import uid

from fetometry.pacs.pauses import pause_after_s
from fetometry.pacs.status import give_up, status
from tests.pacs.peers import DUPLICATE, OUT_OF_RESOURCES, SUCCESS, ScriptedArchive, send
from tests.pacs.studies import study
from tests.pacs.support import (
    SPOOL,
    age_studies,
    archived,
    count,
    deliver_now,
    free_port,
    in_spool,
    report_now,
    storescp,
    stuck,
)
from tests.support import needs_program, wait_until


def patients(datasets):
    return [dataset.PatientID for dataset in datasets]


@pytest.mark.parametrize(
    ("answer", "cause"), [(None, "broke off"), (OUT_OF_RESOURCES, "status A700"), (0xC123, "C123")]
)
def test_a_report_that_fails_is_set_aside_and_the_rest_go(inline_node, answer, cause):
    archive = ScriptedArchive()
    archive.port = free_port()
    archive.answer = lambda event: answer if event.dataset.PatientID == "bad" else SUCCESS
    with inline_node(archive.port, keep_s=0) as port:
        send(port, [*study(PatientID="bad"), *study(PatientID="good")])
        report_now()
        with archive.listening():
            wait_until(lambda: patients(archive.offered).count("bad") > 1 and count("held") == 0)
            wait_until(lambda: count("unsent") == 1)  # The archive has it before the node knows.
            assert patients(archive.stored) == ["good"]
            assert cause in stuck()["not-delivered"]

            archive.answer = lambda event: SUCCESS
            wait_until(lambda: stuck() == {})
    assert patients(archive.stored) == ["good", "bad"]
    assert len({each.SOPInstanceUID for each in archive.offered}) == 2


@pytest.mark.parametrize("answer", [DUPLICATE, 0xB000])
def test_a_duplicate_or_a_warning_counts_as_delivered(inline_node, archive, answer):
    archive.answer = lambda event: answer
    with inline_node(archive.port) as port:
        send(port, study())
        deliver_now()
    assert len(archive.offered) == 1


def test_a_retry_that_hangs_holds_up_no_new_report(inline_node, archive):
    may_answer = threading.Event()

    def answer(event):
        if event.dataset.PatientID == "slow":
            if len(archive.offered) == 1:
                return OUT_OF_RESOURCES
            may_answer.wait(120)
        return SUCCESS

    archive.answer = answer
    with inline_node(archive.port) as port:
        send(port, study(PatientID="slow"))
        report_now()
        wait_until(lambda: len(archive.offered) == 2)
        send(port, study(PatientID="later"))
        report_now()
        wait_until(lambda: patients(archive.stored) == ["later"])
        may_answer.set()
        deliver_now()


def test_an_archive_that_always_answers_late_gets_longer_on_a_retry(inline_node, archive, caplog):
    archive.answer = lambda event: time.sleep(1) or SUCCESS
    with inline_node(archive.port, archive_timeout_s=0.5) as port:
        send(port, study())
        deliver_now()
    assert "did not answer its SR in 0.5 s" in caplog.text


def test_an_archive_that_stops_in_the_middle_of_a_packet_is_left(inline_node):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with inline_node(server.getsockname()[1], archive_timeout_s=0.3) as port:
            send(port, study())
            report_now()
            with server.accept()[0] as connection:
                connection.sendall(b"\x02\x00\x00\x00\x01\x00half")
                wait_until(lambda: "does not answer" in stuck().get("archive-unreachable", ""))


@needs_program("storescp")
@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [
        ("--refuse", "archive-unreachable", "turns this node away"),
        ("--abort-after", "not-delivered", "broke off"),
    ],
)
def test_what_dcmtk_does_wrong_is_listed_until_it_is_mended(inline_node, fault, code, cause):
    archive_port = free_port()
    with inline_node(archive_port) as port:
        send(port, study())
        report_now()
        wait_until(lambda: "refused" in stuck().get("archive-unreachable", ""))
        with storescp(archive_port, fault):
            wait_until(lambda: cause in stuck().get(code, ""))
        with storescp(archive_port):
            deliver_now()
        wait_until(lambda: stuck() == {})
    assert len(archived()) == 1


def test_an_archive_that_takes_no_pictures_gets_the_sr_and_the_status_says_what_to_do(inline_node):
    with ScriptedArchive().listening([uid.ComprehensiveSRStorage]) as archive:
        with inline_node(archive.port, with_picture=True) as port:
            send(port, study())
            report_now()
            wait_until(lambda: "--no-picture" in stuck().get("not-delivered", ""))
        with inline_node(archive.port):
            assert count("unsent") == 0
    assert len(archive.reports()) == 1


def test_a_report_whose_file_is_damaged_holds_up_no_other(inline_node, archive):
    with inline_node() as port:
        send(port, [*study(PatientID="damaged"), *study(PatientID="whole")])
        report_now()
    ((name,),) = in_spool("SELECT file FROM deliveries ORDER BY delivery LIMIT 1")
    (SPOOL / "files" / name).write_bytes(b"")
    with inline_node(archive.port):
        wait_until(lambda: archive.stored and "not-delivered" in stuck())
    assert patients(archive.stored) == ["whole"]


def test_a_study_that_was_given_up_is_reported_when_it_is_sent_again(inline_node, archive):
    images = study()
    archive.answer = lambda event: OUT_OF_RESOURCES
    with inline_node(archive.port) as port:
        send(port, images)
        report_now()
        wait_until(stuck)
        give_up(SPOOL, status(SPOOL).stuck[0].study)
        assert stuck() == {}
        assert status(SPOOL).counts["objects_sent"] == 0
    archive.answer = lambda event: SUCCESS
    with inline_node(archive.port) as port:
        send(port, images)
        deliver_now()
        age_studies(24 * 3600)
        wait_until(lambda: count("held") == 0)
    assert len(archive.stored) == 1


def test_pauses_grow_to_half_a_minute():
    assert 0 < pause_after_s(1) < pause_after_s(2) < pause_after_s(100_000) == 30
