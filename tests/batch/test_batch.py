import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fetometry import measure_many
from fetometry.batch.isolation import Worker
from fetometry.batch.job import Job, Task
from fetometry.batch.walking import Walk
from fetometry.demo.phantom_dicom import region
from fetometry.measuring.scaling import GivenScale
from fetometry.model.geometry import Box
from fetometry.settings import Settings
from tests.support import (
    COMMAND,
    SCALE,
    dicom,
    needs_module,
    phantom,
    records,
    run,
    running,
    save_dicom,
    save_png,
    true_px,
    wait_until,
)

MEASURE = ("measure", "archive", "--jsonl", "out.jsonl", "--csv", "out.csv")


@pytest.fixture
def archive(scans, tmp_path):
    for number in range(60):
        shutil.copytree(scans, tmp_path / "archive" / f"{number:02}", copy_function=os.link)
    return [entry.source for entry in Walk(["archive"])]


def written(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def has_rows(count, name="out.jsonl"):
    return Path(name).exists() and Path(name).read_bytes().count(b"\n") >= count


def test_a_folder_needs_no_flags_and_says_that_it_is_in_pixels(scans):
    output = run("measure", scans).stdout
    assert all(word in output for word in ("HC", "BPD", "OFD", "AC", "FL", "CTR", "px", "No scale"))


def test_hc18s_table_gives_millimetres(scans):
    Path("sizes.csv").write_text(
        "filename,pixel size(mm),head circumference (mm)\nhead.png,0.1,1\n"
    )
    by_plane = {record["plane"]: record for record in records(scans, "--scales", "sizes.csv")}
    assert by_plane["head"]["measurements"]["HC"]["mm"] == pytest.approx(
        true_px("head", "HC") / 10, rel=0.02
    )
    assert (by_plane["head"]["scale_source"], by_plane["femur"]["mm_per_pixel"]) == ("table", None)


def test_each_bad_file_costs_one_row(scans):
    (scans / "empty.png").touch()
    (scans / "notes.txt").write_text("not a scan")
    (scans / "words.png").write_text("not an image")
    (scans / "loop").symlink_to(scans)
    (scans / "self").symlink_to(scans / "self")
    os.mkfifo(scans / "pipe")
    save_dicom(scans / "dicom.txt", dicom(phantom("head").frame))
    reasons = {Path(r["source"]).name: r["reason"] for r in records(scans, "gone.png", status=1)}
    assert {name: reason for name, reason in reasons.items() if reason} == {
        "empty.png": "corrupt",
        "words.png": "unknown-format",
        "loop": "link-loop",
        "self": "link-loop",
        "pipe": "unreadable",
        "gone.png": "missing",
    }
    assert len(reasons) == 11


def test_an_unreadable_folder_costs_one_row(scans, monkeypatch):
    (scans / "locked").mkdir()
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)  # Root may read any folder.
    assert [result.reason for result in measure_many(scans)] == [
        None,
        None,
        None,
        "unreadable",
        None,
    ]


@pytest.mark.parametrize(
    ("harm", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "timed-out")]
)
def test_a_crash_or_hang_costs_one_file(scans, harm, reason):
    task = Task("head", str(scans / "head.png"), GivenScale())
    with closing(Worker(Job(Settings(), timeout_s=3), threads=1)) as worker:
        (before,) = worker.measure([task])
        worker._process.send_signal(signal.SIGSTOP)
        for delay_s, sent in ((0.2, harm), (0.3, signal.SIGCONT if reason == "crashed" else harm)):
            threading.Timer(delay_s, worker._process.send_signal, [sent]).start()
        failure, *others = worker.measure([task] * 3)
        assert (failure.reason, others) == (reason, [before] * 2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_carries_on(archive, stop):
    def heed_interrupts():  # A shell's background job ignores them, and so would its children.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = *COMMAND, *MEASURE, "--workers", 1
    with running(*command, stderr=subprocess.PIPE, preexec_fn=heed_interrupts) as process:
        wait_until(lambda: has_rows(130))
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert not has_rows(len(archive))
    assert "kept from the last run" in run(*MEASURE).stdout
    assert [record["source"] for record in written()] == archive
    assert list(pd.read_csv("out.csv").source) == archive


def test_a_full_disk_loses_nothing(archive):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    assert "same command again" in run(*MEASURE, status=1, preexec_fn=small_disk).stderr
    run(*MEASURE)
    assert [record["source"] for record in written()] == archive


def test_only_changed_files_or_settings_are_measured_again(scans):
    command = "measure", scans, "--jsonl", "out.jsonl"
    run(*command)
    save_png(scans / "head.png", phantom("femur").frame)
    assert "3 kept" in run(*command).stdout
    assert [record["plane"] for record in written()] == ["abdomen", "femur", "femur", "thorax"]
    assert "kept" not in run(*command, "--mm-per-pixel", "0,1").stdout
    assert written()[0]["mm_per_pixel"] == [0.1, 0.1]


def test_no_unrelated_or_edited_output_is_overwritten(scans):
    Path("out.csv").write_text("precious")
    assert "--overwrite" in run("measure", scans, "--csv", "out.csv", status=2).stderr
    assert Path("out.csv").read_text() == "precious"
    run("measure", scans, "--csv", "out.csv", "--overwrite")
    assert "other scans" in run("measure", scans / "head.png", "--csv", "out.csv", status=2).stderr
    with Path("out.csv").open("a") as file:
        file.write("my own note\n")
    assert "changed" in run("measure", scans, "--csv", "out.csv", status=2).stderr


def test_names_stay_text_and_overlays_stay_apart():
    names = ["=cmd()/scan.png", "Zoë\x1b[2J/scan.png"]
    for name in names:
        save_png(Path(name), phantom("head").frame)
    assert "\x1b" not in run("measure", *names, "--csv", "out.csv", "--overlays", "drawn").stdout
    table = pd.read_csv("out.csv")
    assert list(table.source) == [f"'{names[0]}", names[1]]
    assert table.HC_px.dtype == float
    assert len(list(Path("drawn").iterdir())) == 2


@pytest.mark.parametrize("has_region", [True, False])
def test_nothing_names_the_patient(has_region):
    screen = np.vstack([np.full((60, 800), 255, np.uint8), phantom("head").frame])
    regions = [region(Box(0, 60, 800, 600), SCALE)] if has_region else []
    save_dicom(Path("scan"), dicom(screen, regions, PatientName="Secret^Sue", PatientID="Secret1"))
    done = run("measure", "scan", "--jsonl", "out.jsonl", "--csv", "out.csv", "--overlays", "drawn")
    assert (
        "Secret"
        not in done.stdout
        + done.stderr
        + Path("out.jsonl").read_text()
        + Path("out.csv").read_text()
    )
    assert written()[0]["study_uid"] == "1.2.3"
    overlay = np.asarray(Image.open(written()[0]["overlay"]).convert("RGB")).astype(int)
    assert overlay[:5].mean() < 100, "the banner is cropped away"
    assert (overlay[..., 0] - overlay[..., 2] > 150).sum() > 1000, "the calipers are drawn"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--engine", "cpbt"], "--plane"),
        (["--plane", "elbow"], "plane should be"),
        (["--mm-per-pixel", "nan"], "not a plain number"),
        (["--model", "scans/head.png"], "not a model"),
        (["--reviewed"], "no saved decisions"),
    ],
)
def test_a_wrong_call_exits_with_2(scans, arguments, complaint):
    assert complaint in run("measure", scans, *arguments, status=2).stderr


@needs_module("distributed")
def test_a_cluster_that_loses_a_worker_equals_a_local_run(archive):
    dask = (sys.executable, "-m", "dask")
    quiet = {"stderr": subprocess.DEVNULL, "start_new_session": True}
    local = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    )
    with ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", "--port", 0, *local, **quiet))
        wait_until(lambda: has_rows(3, "scheduler.json"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        workers = [
            stack.enter_context(
                running(*dask, "worker", "--nthreads", 1, "--no-nanny", *local, **quiet)
            )
            for _ in range(2)
        ]
        client = stack.enter_context(running(*COMMAND, *MEASURE, "--scheduler", address))
        wait_until(lambda: has_rows(40))
        os.killpg(workers[0].pid, signal.SIGKILL)
        assert not has_rows(len(archive))
        assert client.wait(120) == 0
    run("measure", "archive", "--jsonl", "local.jsonl")
    assert written() == written("local.jsonl")
