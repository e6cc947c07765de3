"""Whatever one caller does, the others are served, and the log says why a connection ended."""

import struct
import time
from contextlib import ExitStack

import pytest
from pydicom import uid
from pynetdicom import AE

from fetometry.model.errors import UsageError
from fetometry.pacs.peers import Archive, Caller, Tls
from fetometry.pacs.receiving import connection, listener
from tests.pacs.peers import ACCEPTED, REJECTED, SUCCESS, RawCaller, send, store_packets
from tests.pacs.studies import files, study
from tests.pacs.support import (
    SPOOL,
    archived,
    count,
    deliver_now,
    free_port,
    report_now,
    storescp,
    storescu,
    stuck,
    tls_files,
)
from tests.support import needs_program, wait_until

EXPLICIT, JPEG, JPEG_XL = (
    uid.ExplicitVRLittleEndian,
    uid.JPEGBaseline8Bit,
    "1.2.840.10008.1.2.4.110",
)


def has_hung_up(caller):
    return caller.reply()[0] is None


@needs_program("openssl")
@needs_program("storescu")
def test_tls_both_ways_beside_silent_connections(inline_node, caplog):
    tls, archive_port, paths = Tls.of(*tls_files()), free_port(), files(study())
    theirs = "+tls", "key.pem", "cert.pem", "+cf", "cert.pem"
    with inline_node(archive_port, tls=tls) as port, RawCaller(port), RawCaller(port) as halting:
        halting.sendall(b"\x16\x03\x01")
        assert storescu(port, *paths).returncode
        assert storescu(port, *paths, "+tla", "+cf", "cert.pem").returncode
        assert count("held") == 0
        assert storescu(port, *paths, *theirs).returncode == 0
        with storescp(archive_port, *theirs):
            deliver_now()
    assert len(archived()) == 1
    assert "TLS handshake failed" in caplog.text


@needs_program("openssl")
@needs_program("storescp")
def test_no_report_goes_to_an_archive_whose_certificate_is_not_trusted(inline_node):
    with inline_node() as port:
        send(port, study())
        report_now()
    tls, archive_port = Tls.of(*tls_files()), free_port()
    tls_files()  # The archive gets another.
    impostor = storescp(archive_port, "+tls", "key.pem", "cert.pem", "-ic")
    with impostor, inline_node(archive_port, tls=tls):
        wait_until(lambda: "certificate verify failed" in stuck().get("archive-unreachable", ""))
    assert archived() == []


def test_port_checks_take_no_place(inline_node, caplog, monkeypatch):
    monkeypatch.setattr(listener, "MOST_UNANNOUNCED", 50)
    with inline_node() as port, ExitStack() as stack:
        for _ in range(40):
            RawCaller(port).close()
        silent = [stack.enter_context(RawCaller(port)) for _ in range(60)]
        wait_until(lambda: "another caller needed its place" in caplog.text)
        assert send(port, study()) == [SUCCESS]
        assert silent[-1].associate() == ACCEPTED
    assert caplog.text.count("as a port check does") == 1


@pytest.mark.parametrize("bytes_of_last_packet", [0, 3, 1000])
def test_a_sender_that_stalls_in_an_object_is_cut_off(inline_node, caplog, bytes_of_last_packet):
    command, first_half, second_half = store_packets(study()[0])
    with inline_node(stall_s=1) as port, RawCaller(port) as caller:
        caller.associate()
        caller.sendall(command + first_half + second_half[:bytes_of_last_packet])
        assert has_hung_up(caller)
        wait_until(lambda: "Closed 'SCANNER' at 127.0.0.1: it stalled for 1 s" in caplog.text)
        assert list((SPOOL / "incoming").iterdir()) == []
        assert count("held") == 0


def test_a_silent_connection_times_out(inline_node):
    with inline_node(stall_s=0.1) as port, RawCaller(port) as caller:
        assert has_hung_up(caller)


def test_stalled_senders_give_their_places_to_one_that_works(inline_node, monkeypatch):
    monkeypatch.setattr(listener, "MOST_ASSOCIATIONS", 3)
    monkeypatch.setattr(listener, "EVICT_AFTER_S", 1)
    with inline_node() as port, ExitStack() as stack:
        stalled = [stack.enter_context(RawCaller(port)) for _ in range(3)]
        for caller in stalled:
            assert caller.associate() == ACCEPTED
            caller.sendall(b"\x04\x00\x00\x00\x10\x00half")
        assert send(port, study()) == [SUCCESS]


def test_a_caller_that_waits_for_our_answer_keeps_its_place():
    places = connection.Places(1, evict_after_s=0.01)
    busy, late = connection.Connection(None, "busy"), connection.Connection(None, "late")
    busy.has_answer.clear()
    assert places.take(busy)
    assert not places.take(late)
    places.leave(busy)
    assert places.take(late)


def test_an_idle_association_outlasts_the_stall_timeout_but_not_its_own(inline_node, caplog):
    (image,) = study()
    with inline_node(stall_s=1) as port, RawCaller(port) as caller:
        caller.associate()
        time.sleep(1.3)
        assert caller.store(image) == SUCCESS
    with inline_node(idle_s=0.2) as port, RawCaller(port) as caller:
        caller.associate()
        assert has_hung_up(caller)
        wait_until(lambda: "it was idle for 0.2 s" in caplog.text)


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (b"GET / HTTP/1.0\r\n\r\n", "no DICOM request"),
        (struct.pack(">BxL", 1, 2**31), "a packet of 2,147,483,648 bytes"),
        (struct.pack(">BxL", 1, 80) + b"\x01" * 80, "cannot be decoded"),
    ],
)
def test_nonsense_is_logged_with_its_cause(inline_node, caplog, said, cause):
    with inline_node() as port, RawCaller(port) as caller:
        caller.sendall(said)
        wait_until(lambda: cause in caplog.text, 20)


def test_padded_and_blank_titles_are_served(inline_node):
    with inline_node() as port:
        for title in (b"US1".ljust(16, b"\0"), b"US1\0junk", b"", bytes(16), "Écho".encode()):
            with RawCaller(port) as caller:
                assert caller.associate(calling=title, called=title) == ACCEPTED


def test_only_the_allowed_callers_are_served(inline_node, caplog):
    callers = Caller.of("US1@127.0.0.0/8"), Caller.of("US2@192.0.2.1")
    answers = {b" US1\0\0": ACCEPTED, b"US2": REJECTED, b"US3": REJECTED, b"": REJECTED}
    with inline_node(callers=callers) as port:
        for title, answer in answers.items():
            with RawCaller(port) as caller:
                assert caller.associate(calling=title) == answer
    assert "Turned away 'US2' at 127.0.0.1: it is not allowed" in caplog.text


def negotiated(port, offers):
    """The transfer syntax that was taken for each offer."""
    entity = AE("SCANNER")
    for sop_class, syntaxes in offers:
        entity.add_requested_context(sop_class, syntaxes)
    association = entity.associate("127.0.0.1", port)
    taken = {each.context_id: each.transfer_syntax[0] for each in association.accepted_contexts}
    association.release()
    return [taken.get(2 * number + 1) for number in range(len(offers))]


def test_each_offer_gets_the_senders_first_choice_that_can_be_read(inline_node, caplog):
    still, clip = uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage
    offers_and_answers = [
        ((still, [JPEG]), JPEG),
        ((still, [EXPLICIT, JPEG]), EXPLICIT),
        ((still, [JPEG, EXPLICIT]), JPEG),
        ((still, [JPEG_XL, EXPLICIT]), EXPLICIT),
        ((still, [JPEG_XL]), None),
        ((clip, [JPEG_XL]), JPEG_XL),  # It has no other way to send a clip, and would stop.
        (("1.2.840.10008.1.20.1", [EXPLICIT]), None),
        (("1.2.840.10008.5.1.4.1.2.2.1", [EXPLICIT]), None),
    ]
    offers, answers = zip(*offers_and_answers, strict=True)
    with inline_node() as port:
        assert negotiated(port, offers) == list(answers)
    assert "Storage Commitment Push Model SOP Class: the node only stores" in caplog.text


@pytest.mark.parametrize("text", ["PACS", "PACS@host", "@host:1", "PACS@host:70000", "A\\B@host:1"])
def test_a_bad_archive_is_named(text):
    with pytest.raises(UsageError, match=r"TITLE@HOST:PORT|AE title"):
        Archive.of(text)


@pytest.mark.parametrize("text", ["", "@", "US1@host"])
def test_a_caller_needs_a_title_or_an_address_in_numbers(text):
    with pytest.raises(UsageError):
        Caller.of(text)


def test_addresses():
    assert Archive.of("PACS@[::1]:4242") == Archive("PACS", "::1", 4242)
    assert Caller.of("US1@127.0.0.1").is_calling("US1  ", "::ffff:127.0.0.1")
    assert Caller.of("@127.0.0.1").is_calling("(blank)", "127.0.0.1")
    assert not Caller.of("@127.0.0.1").is_calling("US1", "127.0.0.2")
