"""How the sender asks for a connection, and what it says when it gets none. No socket is opened."""

import ssl
from dataclasses import replace
from unittest.mock import MagicMock, Mock

import pytest

from fetometry.pacs import sending
from fetometry.pacs.peers import Tls
from tests.pacs.conftest import USUAL


@pytest.fixture
def tls(steps):
    tls = Tls(server=Mock(), client=Mock())
    steps.sender = sending.Sender(replace(USUAL, tls=tls), steps.spool)
    return tls


def test_a_node_with_tls_sends_only_through_it(steps, tls):
    steps.archive.associate = Mock(wraps=steps.archive.associate)
    steps.receive()
    assert len(steps.sent()) == 1
    assert steps.archive.associate.call_args.kwargs["tls_args"] == (tls.client, USUAL.archive.host)


def test_an_archive_whose_certificate_fails_is_unreachable_for_that_reason(steps, tls, monkeypatch):
    steps.archive.associate = Mock()
    monkeypatch.setattr(sending.socket, "create_connection", MagicMock())
    failure = tls.client.wrap_socket.side_effect = ssl.SSLCertVerificationError(1, "not trusted")
    steps.receive()
    with pytest.raises(sending.ArchiveUnreachable) as raised:
        steps.sent()
    assert sending.cause_of(failure) in raised.value.cause
    assert not steps.is_done
