"""Senders are refused before the node's own reports are left without room."""

import errno
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from fetometry.pacs.spool import room
from tests.pacs.peers import OUT_OF_RESOURCES, SUCCESS, send
from tests.pacs.studies import changed, comments, current, study
from tests.pacs.support import QUIET_S, SPOOL, age_studies, count, deliver_now, report_now, stuck
from tests.support import wait_until


class SmallDisk:
    """Counts the spool's files against a size, and fails a write that would not fit."""

    size_bytes = 20_000_000

    def free_bytes(self, folder=None):
        used = 0
        for path in SPOOL.rglob("*"):
            with suppress(FileNotFoundError):
                used += path.stat().st_size
        return max(0, self.size_bytes - used)

    def leave_only(self, free_bytes):
        """As another program would."""
        self.size_bytes -= self.free_bytes() - free_bytes


@pytest.fixture
def disk(monkeypatch):
    small, write_bytes = SmallDisk(), Path.write_bytes

    def write_if_it_fits(path, content):
        if len(content) > small.free_bytes():
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(room, "free_bytes", small.free_bytes)
    monkeypatch.setattr(Path, "write_bytes", write_if_it_fits)
    return small


def test_a_study_is_accepted_only_if_its_reports_will_fit(inline_node, archive, disk):
    with inline_node(archive.port, with_picture=True, keep_s=0) as port:
        statuses = send(port, [*study(), *study(), *study()])
        assert statuses == [SUCCESS, SUCCESS, OUT_OF_RESOURCES]
        assert "only the room left that reports need" in stuck()["refusing-objects"]
        deliver_now()
        wait_until(lambda: count("held") == 0 and stuck() == {})
    assert len(archive.stored) == 4


def test_reports_that_the_archive_never_takes_stop_no_other_and_are_not_lost(
    inline_node, archive, disk
):
    def is_taken(datasets):
        return send(port, datasets) == [SUCCESS]

    archive.answer = lambda event: OUT_OF_RESOURCES if event.dataset.AccessionNumber else SUCCESS
    with inline_node(archive.port, with_picture=True, keep_s=0) as port:
        for accession in ("bad", "bad", "bad", "bad", ""):
            wait_until(partial(is_taken, study(AccessionNumber=accession)))
            report_now()
        wait_until(lambda: len(archive.stored) == 2 and count("held") == 0)
        assert "not-delivered" in stuck()
    archive.answer = lambda _: SUCCESS
    with inline_node(archive.port, with_picture=True):
        deliver_now()
    assert len(archive.reports()) == 5


@pytest.mark.parametrize("modality", ["US", "CT"])
def test_a_report_made_after_a_refusal_says_so_until_the_object_comes_whatever_it_is(
    inline_node, archive, disk, modality
):
    head, femur = study("head", "femur")
    femur.Modality = modality
    with inline_node(archive.port) as port:
        send(port, [head])
        disk.leave_only(2_000_000)
        assert send(port, [femur]) == [OUT_OF_RESOURCES]
        deliver_now()
        assert "no room to receive" in comments(*archive.reports())
        disk.leave_only(10_000_000)
        send(port, [femur])
        deliver_now()
    assert "no room" not in comments(*current(archive.reports()))


def test_an_object_too_large_for_the_disk_is_answered_and_never_written(inline_node, disk):
    fullest = []
    free_bytes = disk.free_bytes
    with inline_node() as port, pytest.MonkeyPatch.context() as patch:
        patch.setattr(room, "free_bytes", lambda _: fullest.append(free_bytes()) or fullest[-1])
        assert send(port, study(PixelData=bytes(15_000_000))) == [SUCCESS]
        assert send(port, study(PixelData=bytes(15_000_000))) == [OUT_OF_RESOURCES]
        assert min(fullest) > 1_000_000
        assert list((SPOOL / "incoming").iterdir()) == []


def test_a_disk_that_another_program_fills_still_gives_reports(inline_node, archive, disk):
    with inline_node(archive.port, with_picture=True) as port:
        send(port, study())
    disk.leave_only(0)
    assert "disk-full" in stuck()
    with inline_node(archive.port, with_picture=True, keep_s=0) as port:
        assert send(port, study()) == [OUT_OF_RESOURCES]
        deliver_now()
        wait_until(lambda: count("held") == 0)
    assert [each.Modality for each in archive.stored] == ["SR", "OT"]


def test_with_no_room_for_a_picture_the_sr_goes_alone(inline_node, archive, disk, monkeypatch):
    monkeypatch.setattr("fetometry.pacs.reporting._TRIES_WITH_PICTURE", 1)
    monkeypatch.setattr(room.Room, "tend", lambda _: None)  # No reserve.
    with inline_node(archive.port, with_picture=True) as port:
        send(port, study())
        disk.leave_only(600_000)
        deliver_now()
        assert "report-failed" not in stuck()
    assert [each.Modality for each in archive.stored] == ["SR"]


def test_the_cap_refuses_new_objects_until_old_ones_expire(inline_node, archive):
    head, abdomen, femur = study("head", "abdomen", "femur")
    with inline_node(archive.port, cap_bytes=2.5 * len(head.PixelData)) as port:
        assert send(port, [head, abdomen, femur]) == [SUCCESS, SUCCESS, OUT_OF_RESOURCES]
        assert "--max-spool-mb" in stuck()["refusing-objects"]
        assert send(port, [head, *changed([abdomen], PatientSex="F")]) == [SUCCESS, SUCCESS]
        age_studies(24 * 3600 - QUIET_S)
        deliver_now()
        wait_until(lambda: count("held") == 0)
        assert send(port, [femur]) == [SUCCESS]
