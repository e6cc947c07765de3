import numpy as np
import pytest

from fetometry.pacs import reporting, sending
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.spool import folder, outbox
from tests.pacs.step_by_step.steps import Clock, FakeArchive, Steps


@pytest.fixture
def steps(monkeypatch, request):
    clock = Clock()
    archive = FakeArchive(clock)
    monkeypatch.setattr(sending, "AE", lambda _: archive)
    monkeypatch.setattr(sending, "prepare_socket", lambda *_: None)
    monkeypatch.setattr(StudyExam, "picture", lambda *_: np.zeros((8, 8, 3), np.uint8))
    monkeypatch.setattr(folder, "_LOCK_TIMEOUT_S", 0)
    for module in (outbox, reporting, sending):
        monkeypatch.setattr(module, "time", clock)
    steps = Steps(clock, archive, with_picture=getattr(request, "param", False))
    yield steps
    steps.spool.close()
