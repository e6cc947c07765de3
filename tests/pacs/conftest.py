"""A node in the test's own process, which starts in milliseconds. Its peers are on real sockets."""

import logging
from contextlib import contextmanager
from dataclasses import replace

import pytest

from fetometry.measuring.sources import Measurer
from fetometry.pacs import logs, measuring, pauses
from fetometry.pacs.node import Node
from fetometry.pacs.peers import Archive
from fetometry.pacs.setup import NodeSetup
from fetometry.services.options import Options
from tests.pacs.peers import ScriptedArchive
from tests.pacs.support import QUIET_S, SPOOL, free_port

USUAL = NodeSetup(
    spool=SPOOL,
    archive=Archive("PACS", "127.0.0.1", 0),
    title="FETOMETRY",
    host="127.0.0.1",
    port=0,
    callers=(),
    tls=None,
    quiet_s=QUIET_S,
    keep_s=24 * 3600,
    cap_bytes=1e9,
    with_picture=False,
    archive_timeout_s=300,
    stall_s=300,
    idle_s=3600,
)
"""Its timeouts are longer than a test waits, so that nothing passes by timing out."""


class InlineWorker:
    model_id = "net-inline"

    def __init__(self, job, threads):
        self._measurer = Measurer(job.settings)

    def measure(self, tasks):
        return [self._measurer.results(task.path, task.scale, task.source) for task in tasks]

    def close(self):
        pass


@pytest.fixture
def archive():
    with ScriptedArchive().listening() as listening:
        yield listening


@pytest.fixture
def inline_node(monkeypatch, caplog):
    """Gives a context manager that yields the node's port. No log may name the patient."""
    monkeypatch.setattr(measuring, "Worker", InlineWorker)
    monkeypatch.setattr(logs, "_logged_at", {})
    monkeypatch.setattr(pauses, "_FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr("fetometry.pacs.node._TEND_EVERY_S", 0.1)
    monkeypatch.setattr("fetometry.pacs.receiving.listener._WATCH_EVERY_S", 0.05)
    caplog.set_level(logging.INFO, "fetometry.node")

    @contextmanager
    def running(archive_port=None, options=None, **changes):
        archive = Archive("PACS", "127.0.0.1", archive_port or free_port())
        node = Node(replace(USUAL, archive=archive, **changes), options or Options.of(workers=1))
        try:
            yield node.start()
        finally:
            node.stop()
            node.close()

    yield running
    ours = [r.getMessage() for r in caplog.get_records("call") if r.name == "fetometry.node"]
    for secret in ("Müller", "ller^", "ID-4711", "1.2.826"):
        assert secret not in "\n".join(ours)
