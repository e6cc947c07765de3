"""The spool through crashes, restarts and upgrades."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.model.errors import UsageError
from fetometry.pacs.documents import predecessor_uids
from fetometry.pacs.measuring import Backlog
from fetometry.pacs.spool import folder, migration
from fetometry.pacs.spool.inbox import Arrival, QuietStudy, StudyOutcome
from fetometry.pacs.spool.reports import Kind, NewReport, ReportFacts
from fetometry.pacs.spool.same_image import ImageMarks
from fetometry.pacs.spool.seals import sealed, unsealed
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.status import status
from tests.pacs.peers import OUT_OF_RESOURCES, send
from tests.pacs.studies import RIGHT_AGE_DAYS, RIGHT_LMP, age_days, changed, lengths_mm, study
from tests.pacs.support import QUIET_S, SPOOL, age_studies, count, deliver_now, in_spool, stuck
from tests.support import ROOT, wait_until

FACTS = ReportFacts("1.2", "1.3", 1, "patient", "answer", frozenset())
REPORT = NewReport(FACTS, (), {Kind.SR: b"report"})


def opened(path=SPOOL):
    return closing(Spool(path, 1e6, with_picture=False, quiet_s=60))


def add(spool, name="study", content="image"):
    incoming = spool.folder.new_incoming()
    incoming.write_text(content)
    return spool.inbox.add(incoming, Arrival(name, name, name, content, content, ImageMarks()))


def bytes_under(path):
    return b"".join(each.read_bytes() for each in path.rglob("*") if each.is_file())


def test_a_report_that_was_offered_before_a_crash_is_sent_again_as_the_same_object():
    with opened() as spool:
        add(spool)
        spool.outbox.conclude(QuietStudy("study", 1), StudyOutcome.REPORTED, [REPORT])
        spool.outbox.mark_offered(*spool.outbox.new_deliveries(), answer_within_s=600)
        assert spool.outbox.next_retry() is None
        assert spool.expire(-1) == 1
    with opened() as spool:
        assert spool.outbox.next_retry().path.read_bytes() == b"report"


def test_a_report_that_was_recalled_meanwhile_is_not_offered():
    with opened() as spool:
        add(spool)
        spool.outbox.conclude(QuietStudy("study", 1), StudyOutcome.REPORTED, [REPORT])
        (delivery,) = spool.outbox.new_deliveries()
        spool.outbox.recall_unoffered("study")
        assert not spool.outbox.mark_offered(delivery, 600)


def test_an_object_that_comes_while_a_report_is_made_gets_another():
    with opened() as spool:
        add(spool)
        (quiet,) = spool.inbox.quiet_studies(0)
        add(spool, content="corrected")
        spool.outbox.conclude(quiet, StudyOutcome.EMPTY)
        assert spool.inbox.quiet_studies(0) == [QuietStudy("study", 2)]
        assert spool.expire(-1) == 0


def test_a_study_that_is_being_sent_again_does_not_expire():
    with opened() as spool:
        add(spool)
        spool.outbox.conclude(QuietStudy("study", 1), StudyOutcome.EMPTY)
        age_studies(3600)
        assert add(spool) is None
        assert spool.expire(1800) == 0


def test_an_object_is_on_disk_before_the_database_names_it(monkeypatch):
    synced = []
    with opened() as spool:
        monkeypatch.setattr(folder, "sync", lambda path: synced.append((path.name, count("held"))))
        held = add(spool)
    assert synced == [(held.file, 0), ("files", 0)]


def test_an_object_that_cannot_be_kept_is_not_acknowledged(inline_node, monkeypatch):
    def fail(path):
        raise OSError(5, "Input/output error")

    with inline_node() as port:
        monkeypatch.setattr(folder, "sync", fail)
        assert send(port, study()) == [OUT_OF_RESOURCES]
        assert "Input/output error" in stuck()["refusing-objects"]


def test_the_spool_needs_a_folder_of_its_own(tmp_path):
    with opened(), pytest.raises(UsageError, match="Another node"):
        opened()
    with pytest.raises(UsageError, match="other files"):
        opened(tmp_path)


def test_a_later_versions_spool_is_left_alone():
    with opened():
        in_spool("PRAGMA user_version = 3")
    with pytest.raises(UsageError, match="later version"):
        opened()


def test_the_time_that_a_node_was_down_is_no_pause_in_a_study(monkeypatch):
    now = time.time()
    with opened() as spool:
        for name in ("done", "half sent"):
            add(spool, name)
        spool.outbox.conclude(QuietStudy("done", 1), StudyOutcome.EMPTY)
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    with opened() as spool:
        assert spool.inbox.quiet_studies(60) == []
        assert spool.expire(7200) == 0
        assert spool.expire(1800) == 1
        monkeypatch.setattr(time, "time", lambda: now + 3661)
        assert spool.inbox.quiet_studies(60) == [QuietStudy("half sent", 1)]


def test_a_failed_study_is_tried_again_at_a_start_but_kept_no_longer():
    with opened() as spool:
        add(spool)
        spool.outbox.conclude(QuietStudy("study", 1), StudyOutcome.FAILED)
    age_studies(3600)
    with opened() as spool:
        (quiet,) = spool.inbox.quiet_studies(60)
        spool.outbox.conclude(quiet, StudyOutcome.FAILED)
        assert spool.expire(1800) == 1


def test_results_go_with_their_object_and_never_stand_for_its_correction():
    with opened() as spool:
        backlog = Backlog(spool.folder)
        backlog.add([add(spool)])
        being_measured = backlog.take()
        corrected = add(spool, content="corrected")
        backlog.finish(being_measured, ["too late"])
        assert os.listdir(SPOOL / "files") == [corrected.file]
        assert backlog.results_of([corrected]) is None
        backlog.finish(backlog.take(), ["in time"])
        assert backlog.results_of([corrected]) == ["in time"]
    (SPOOL / "files" / "stray").touch()
    with opened():
        assert os.listdir(SPOOL / "files") == [corrected.file]


def test_nothing_of_the_patient_outlasts_her_study(inline_node, archive):
    images = study()
    with inline_node(archive.port, keep_s=0) as port:
        send(port, images)
        deliver_now()
        wait_until(lambda: not os.listdir(SPOOL / "files"))
    for secret in ("ID-4711", "ller^", images[0].StudyInstanceUID, images[0].SOPInstanceUID):
        assert secret.encode() not in bytes_under(SPOOL)
    assert status(SPOOL).counts["megabytes_held"] == in_spool("SELECT held_bytes FROM node")[0][0]


@given(st.binary(), st.lists(st.text("0123abc", min_size=1), min_size=1, unique=True))
def test_a_seal_opens_with_all_its_images_in_any_order_and_with_no_fewer(content, digests):
    seal = sealed(content, digests)
    assert unsealed(seal, digests[::-1]) == content
    assert unsealed(seal, digests[1:]) is None


def test_the_spool_keeps_no_key_to_its_seals(inline_node, archive):
    with inline_node(archive.port) as port:
        send(port, study())
        deliver_now()
        ((digest,),) = in_spool("SELECT digest FROM objects")
        age_studies(24 * 3600)
        wait_until(lambda: count("held") == 0)
    ((seal,),) = in_spool("SELECT seal FROM reports")
    assert b"ID-4711" in unsealed(seal, [digest])
    assert digest.encode() not in bytes_under(SPOOL)


@pytest.fixture
def released_spool():
    """Written by 0.2.0, which was then killed. Each study is one phantom, and its patient's ID
    says how far it got: `sent` (dated wrongly), `unsent` (an SR and a picture) and `waiting`.
    """
    shutil.unpack_archive(ROOT / "tests/stored/spool-1.zip", SPOOL)
    in_spool("UPDATE studies SET changed_at = ?", time.time())
    datasets = [pydicom.dcmread(path) for path in (SPOOL / "files").glob("?" * 24)]
    return {(each.PatientID, each.Modality): each for each in datasets}


def test_a_spool_of_0_2_0_opens_whole(released_spool, inline_node, archive):
    counts = status(SPOOL).counts
    assert in_spool("PRAGMA user_version") == [(0,)]
    assert (counts["objects_held"], counts["studies_waiting"]) == (3, 1)
    assert (counts["objects_sent"], counts["objects_unsent"]) == (2, 2)
    with inline_node(archive.port, with_picture=True) as port:
        deliver_now()
        arrived = {(each.PatientID, each.Modality): each for each in archive.stored}
        assert arrived.keys() == {(p, m) for p in ("unsent", "waiting") for m in ("SR", "OT")}
        for key in (("unsent", "SR"), ("unsent", "OT")):
            assert arrived[key].SOPInstanceUID == released_spool[key].SOPInstanceUID
        assert lengths_mm(arrived["waiting", "SR"]).keys() == {"FL"}

        send(port, changed([released_spool["sent", "US"]], LastMenstrualDate=RIGHT_LMP))
        deliver_now()
        successor = archive.reports()[-1]
        assert age_days(successor) == RIGHT_AGE_DAYS
        assert predecessor_uids(successor) == [released_spool["sent", "SR"].SOPInstanceUID]
        age_studies(24 * 3600 + QUIET_S)
        wait_until(lambda: not os.listdir(SPOOL / "files"))


def test_a_migration_that_is_cut_short_has_only_made_room(released_spool, inline_node, monkeypatch):
    def fail(*arguments):
        raise sqlite3.OperationalError

    before = in_spool("SELECT * FROM reports")
    monkeypatch.setattr(migration, "insert_delivery", fail)
    with pytest.raises(UsageError, match="free a megabyte"), inline_node():
        pass
    assert in_spool("SELECT * FROM reports") == before
    gone = [key for key, dataset in released_spool.items() if not Path(dataset.filename).exists()]
    assert gone == [("sent", "OT")]
