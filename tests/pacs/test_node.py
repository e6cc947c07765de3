"""The command in a process of its own, against DCMTK's programs and Orthanc."""

import io
import json
import os
import subprocess
import time
from contextlib import ExitStack, closing
from datetime import datetime

import numpy as np
import psutil
import pydicom
import pytest

from fetometry import measure
from fetometry.pacs.spool.store import Spool
from tests.pacs.peers import RawCaller, send, store_packets
from tests.pacs.studies import NAME, PATIENT_ID, current, files, is_withdrawal, lengths_mm, study
from tests.pacs.support import (
    QUIET_S,
    SPOOL,
    archived,
    count,
    deliver_now,
    free_port,
    in_spool,
    log,
    node,
    orthanc,
    report_now,
    storescp,
    storescu,
    stuck,
)
from tests.support import needs_program, run, running, wait_until

pytestmark = needs_program("storescu")


def said_status(*options, exit_status):
    return run("node", "--spool", SPOOL, "--status", *options, status=exit_status).stdout


@needs_program("Orthanc")
def test_orthanc_routes_a_study_gets_its_report_and_corrects_its_patient():
    paths, port = files(study("head", "femur")), free_port()

    def held(parent):
        instances = ask(f"studies/{parent}/instances")
        return [pydicom.dcmread(io.BytesIO(ask(f"instances/{i['ID']}/file"))) for i in instances]

    def route(parent):
        ask("modalities/node/store", json.dumps([parent]).encode())
        deliver_now()

    with node(port) as process, orthanc(port, process.port) as ask:
        (parent,) = {ask("instances", path.read_bytes())["ParentStudy"] for path in paths}
        ask("modalities/node/echo", b"{}")
        route(parent)
        route(parent)  # Now with our own objects in it.
        assert ask("studies") == [parent]
        first = {dataset.Modality: dataset for dataset in held(parent)}
        assert (len(held(parent)), count("held")) == (4, 2)
        assert "Node:" + 29 * " " + "running" in said_status(exit_status=0)

        corrected = {"Replace": {"PatientID": "right"}, "Force": True}
        ask(f"patients/{ask('patients')[0]}/modify", json.dumps(corrected).encode())
        (right,) = set(ask("studies")) - {parent}
        route(right)
        (standing,) = current([each for each in held(parent) if each.Modality == "SR"])
        assert is_withdrawal(standing)
        reports = [each for each in held(right) if each.Modality == "SR"]
        assert (len(reports), len(current(reports))) == (2, 1)  # Orthanc's own copy is replaced.
    assert {(str(each.PatientName), each.PatientID) for each in first.values()} == {
        (NAME, PATIENT_ID)
    }
    assert lengths_mm(first["SR"])["HC"] == pytest.approx(
        measure(paths[0])[0].measurements["HC"].mm, abs=0.06
    )
    red, green, blue = np.moveaxis(first["OT"].pixel_array, -1, 0)
    assert ((red > 200) & (green > 170) & (blue < 60)).sum() > 200  # The calipers' yellow.
    for secret in ("ller", PATIENT_ID, "1.2.826"):
        assert secret not in log()
    assert all(path.stat().st_mode & 0o077 == 0 for path in (SPOOL, *SPOOL.rglob("*")))


def test_every_study_is_reported_once_through_kills_and_an_archive_that_is_down():
    port = free_port()
    waiting = [path for _ in range(3) for path in files(study("head", "femur"))]
    with node(port, "--no-picture") as process:
        (listening,) = psutil.Process(process.pid).net_connections()
        assert listening.laddr.ip == "127.0.0.1"
        command = "storescu", "-v", "127.0.0.1", process.port, *waiting
        with running(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as sender:
            wait_until(lambda: count("held") >= 1)
            process.kill()
            waiting = waiting[sender.stdout.read().count("Store Response (Success)") :]
    with node(port, "--no-picture") as process:
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        storescu(process.port, *waiting)
        report_now()
        wait_until(stuck)
        shown = json.loads(said_status("--json", exit_status=1))
    assert (shown["node"], shown["objects_unsent"]) == ("stuck", 3)
    (item,) = shown["stuck"]
    assert item["code"] == "archive-unreachable"
    assert 0 <= time.time() - datetime.fromisoformat(item["since"]).timestamp() < 300
    text = said_status(exit_status=3)
    assert "stopped" in text
    # A retry that was cut short by the stop may have changed the cause, but not since when.
    (last,) = json.loads(said_status("--json", exit_status=3))["stuck"]
    assert f"Since {item['since']}  archive-unreachable. {last['cause']}" in text

    with storescp(port), node(port, "--no-picture") as process, ExitStack() as stack:
        deliver_now()
        stack.enter_context(RawCaller(process.port))
        stalled = stack.enter_context(RawCaller(process.port))
        stalled.associate()
        stalled.sendall(b"".join(store_packets(*study()))[:-100])
        workers = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait(20) == 0  # Less than the callers' timeout. The soak test times it.
        assert not any(worker.is_running() for worker in workers)
    assert len({report.StudyInstanceUID for report in archived()}) == len(archived()) == 3
    assert all(lengths_mm(report).keys() == {"HC", "FL"} for report in archived())
    assert archived("OT") == []


def test_a_node_that_hangs_or_falls_behind_is_stuck(inline_node):
    with inline_node() as port:
        send(port, study())
    with closing(Spool(SPOOL, 1e9, with_picture=False, quiet_s=QUIET_S)):  # It does no work.
        assert stuck() == {}
        in_spool("UPDATE studies SET changed_at = changed_at - 3600")
        os.utime(SPOOL / "lock", (0, time.time() - 600))
        assert stuck().keys() == {"report-overdue", "not-responding"}
    with inline_node():
        os.utime(SPOOL / "lock", (0, 0))
        wait_until(lambda: stuck() == {})


def test_other_machines_are_not_served_unless_they_are_named():
    archive = f"PACS@127.0.0.1:{free_port()}"
    exposed = run("node", "--spool", SPOOL, "--send-to", archive, "--host", "0.0.0.0", status=2)
    assert "--allow" in exposed.stderr
