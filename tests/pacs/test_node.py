"""The node against real peers: DCMTK's programs, and Orthanc."""

import io
import json
import random
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pydicom
import pytest
from pydicom import uid

from fetometry import measure
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.model.errors import UsageError
from fetometry.pacs.peers import Archive, Caller
from fetometry.pacs.spool import Report, Spool
from fetometry.scans.dicom_header import header_of
from tests.pacs.support import (
    QUIET_S,
    archived,
    free_port,
    log,
    node,
    orthanc,
    status,
    storescp,
    storescu,
    wait_until_sent,
)
from tests.support import dicom, needs_program, phantom, run, running, save_dicom, wait_until

pytestmark = needs_program("storescu")
NAME, PATIENT_ID = "Müller^Zoë", "ID-4711"


def study(folder="study"):
    """The paths of its head, abdomen, femur and thorax."""
    paths = list(write_simulated_exam(Path(folder)))
    for path in paths:
        dataset = pydicom.dcmread(path)
        dataset.SpecificCharacterSet = "ISO_IR 100"
        dataset.PatientName, dataset.PatientID = NAME, PATIENT_ID
        dataset.save_as(path)
    return paths


def lengths_mm(report):
    return header_of(report).report.lengths_mm[""]


def bytes_under(folder, pattern="**/*"):
    return b"".join(path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file())


@needs_program("Orthanc")
def test_orthanc_routes_a_study_gets_its_report_and_routes_that_back_to_no_effect():
    paths, port = study(), free_port()
    with node(port) as process, orthanc(port, process.port) as ask:
        (parent,) = {ask("instances", Path(path).read_bytes())["ParentStudy"] for path in paths}
        ask("modalities/node/echo", b"{}")
        ask("modalities/node/store", json.dumps([parent]).encode())
        wait_until_sent(2)
        assert ask("modalities/node/store", json.dumps([parent]).encode())["InstancesCount"] == 6
        time.sleep(QUIET_S + 1)
        assert ask("studies") == [parent]
        held = [pydicom.dcmread(io.BytesIO(ask(f"instances/{i}/file"))) for i in ask("instances")]
        counts = status()
    assert sorted(dataset.Modality for dataset in held) == ["OT", "SR", *["US"] * 4]
    assert {(str(dataset.PatientName), dataset.PatientID) for dataset in held} == {
        (NAME, PATIENT_ID)
    }
    report, picture = (next(d for d in held if d.Modality == kind) for kind in ("SR", "OT"))
    assert lengths_mm(report)["HC"] == pytest.approx(
        measure(paths[0])[0].measurements["HC"].mm, abs=0.06
    )
    red, green, blue = np.moveaxis(picture.pixel_array, -1, 0)
    assert ((red > 200) & (green > 170) & (blue < 60)).sum() > 500  # The calipers' yellow.
    assert (counts["Node"], counts["Objects held"], counts["Objects sent"]) == ("running", "4", "2")
    assert status()["Node"] == "stopped"
    for secret in ("ller", PATIENT_ID, report.StudyInstanceUID, "1.2.826"):
        assert secret not in log()
    assert all(
        path.stat().st_mode & 0o077 == 0 for path in (Path("spool"), *Path("spool").rglob("*"))
    )


@needs_program("dciodvfy")
def test_a_late_image_gives_a_successor_and_a_resent_one_nothing():
    (head, abdomen, femur, _), port = study(), free_port()
    with storescp(port), node(port) as process:
        assert storescu(process.port, program="echoscu").returncode == 0
        storescu(process.port, head, abdomen)
        wait_until_sent(2)
        storescu(process.port, head, "-xi")
        time.sleep(QUIET_S + 1)
        storescu(process.port, femur, head)
        wait_until_sent(4)
    first, second = archived()
    assert "PredecessorDocumentsSequence" not in first
    series = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert lengths_mm(second).keys() - lengths_mm(first).keys() == {"FL"}
    assert status()["Objects held"] == "3"
    for dataset in (second, archived("OT")[1]):
        checked = subprocess.run(["dciodvfy", dataset.filename], capture_output=True, text=True)
        assert "Error" not in checked.stderr


def test_every_study_is_reported_once_through_kills_and_an_archive_that_is_down():
    studies, port, rng = [study(f"study-{n}") for n in range(4)], free_port(), random.Random(17)
    waiting = [path for paths in studies for path in paths]
    for _ in range(3):
        with node(port, "--no-picture", quiet_s=600) as process:
            command = "storescu", "-v", "127.0.0.1", process.port, *waiting[:6]
            with running(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as sender:
                time.sleep(rng.uniform(0.05, 0.3))
                process.kill()
                waiting = waiting[sender.stdout.read().count("Store Response (Success)") :]
    with node(port, "--no-picture", "--keep-hours", 0, quiet_s=2 * QUIET_S) as process:
        storescu(process.port, *waiting, studies[0][0])
        wait_until(lambda: log().count("reported, with 4") == 4 and "tried again" in log())
    assert status()["Objects waiting for the archive"] == "4"
    with node(port, "--no-picture", "--keep-hours", 0), storescp(port):
        wait_until_sent(4)
        wait_until(lambda: not any(Path("spool/files").iterdir()))
        assert PATIENT_ID.encode() not in bytes_under("spool")
    assert len({report.StudyInstanceUID for report in archived()}) == len(archived()) == 4
    assert all(lengths_mm(report).keys() >= {"HC", "AC", "FL"} for report in archived())
    assert archived("OT") == []


def test_a_report_that_was_sent_but_not_marked_is_sent_again_as_the_same_object(tmp_path):
    spool = Spool(Path("spool"), 1e6)
    Path("image").write_bytes(b"image")
    spool.add(Path("image"), "study", "object", "patient")
    spool.conclude("study", 1, "reported", [Report("exam", "basis", False, b"report")])
    assert spool.expire(-1) == 0
    with pytest.raises(UsageError, match="Another node"):
        Spool(Path("spool"), 1e6)
    spool.close()
    again = Spool(Path("spool"), 1e6)
    assert [path.read_bytes() for *_, path in again.unsent()] == [b"report"]
    for patient, is_news in (("patient", False), ("another", True)):
        again.add(Path("image"), "study", "object", patient)
        assert bool(again.unmeasured(1)) == is_news
    with pytest.raises(UsageError, match="other files"):
        Spool(tmp_path, 1e6)


def test_the_time_that_a_node_was_down_is_no_pause_in_a_study(monkeypatch):
    spool, now = Spool(Path("spool"), 1e6), time.time()
    Path("image").write_bytes(b"image")
    for name in ("done", "half sent"):
        spool.add(Path("image"), name, name, "patient")
    spool.conclude("done", 1, "empty", [])
    spool.close()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    again = Spool(Path("spool"), 1e6)
    again.keep_results(dict.fromkeys(again.unmeasured(1), b"head"))
    assert again.next_quiet(60) is None
    assert again.expire(1800) == 1
    monkeypatch.setattr(time, "time", lambda: now + 3661)
    assert again.next_quiet(60) == ("half sent", 1, [b"head"])


def test_a_failed_study_is_tried_again_at_a_start_but_kept_no_longer(monkeypatch):
    spool, now = Spool(Path("spool"), 1e6), time.time()
    Path("image").write_bytes(b"image")
    spool.add(Path("image"), "study", "object", "patient")
    spool.conclude("study", 1, "failed", [])
    spool.close()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    again = Spool(Path("spool"), 1e6)
    assert len(again.unmeasured(1)) == 1
    again.conclude("study", 1, "failed", [])
    assert again.expire(1800) == 1


def test_results_stay_out_of_the_database_and_go_with_their_object():
    spool = Spool(Path("spool"), 1e6)
    Path("image").write_bytes(b"image")
    for patient in ("mistyped", "mistyped again", "right"):
        being_measured = spool.unmeasured(1)
        spool.add(Path("image"), "study", "object", patient)
        spool.keep_results(dict.fromkeys(being_measured, b"too late"))
        if patient == "mistyped again":
            spool.keep_results(dict.fromkeys(spool.unmeasured(1), b"outdated"))
    spool.keep_results(dict.fromkeys(spool.unmeasured(1), b"header"))
    assert spool.next_quiet(0) == ("study", 3, [b"header"])
    assert b"header" not in bytes_under("spool", "spool*")
    spool.conclude("study", 3, "empty", [])
    assert spool.expire(-1) == 1
    assert list(Path("spool/files").iterdir()) == []


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_odd_objects_cost_only_themselves():
    port, blank = free_port(), dicom(np.zeros((300, 400), np.uint8), study="1.2.4")
    compressed = dicom(phantom("femur").frame, study="../../up")
    compressed.compress(uid.JPEGLSLossless)
    broken = dicom(phantom("head").frame, study="../../up")
    broken.compress(uid.JPEGLSLossless)
    broken.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xf7" + bytes(range(200))])
    clip = dicom(np.stack([phantom("abdomen").frame] * 4), study="../../up")
    other_patient = dicom(phantom("head").frame, study="../../up", PatientID="another")
    sent = blank, compressed, broken, clip, other_patient
    paths = [save_dicom(Path("in", f"{n}.dcm"), dataset) for n, dataset in enumerate(sent)]
    with storescp(port), node(port, "--no-picture") as process:
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        assert storescu(process.port, *paths, "-xt").returncode == 0
        wait_until_sent(2)
    assert sorted(sorted(lengths_mm(r)) for r in archived()) == [["AC", "FL"], ["BPD", "HC", "OFD"]]
    assert "nothing to measure" in log()
    assert "1 of its files could not be read" in log()
    assert not list(Path("..").glob("up*"))


def test_strangers_are_turned_away_and_a_full_spool_says_so():
    paths, archive = study(), f"PACS@127.0.0.1:{free_port()}"
    exposed = run("node", "--spool", "spool", "--send-to", archive, "--host", "0.0.0.0", status=2)
    assert "--allow" in exposed.stderr
    cap_mb = 2.5 * Path(paths[0]).stat().st_size / 1e6
    callers = "--allow", "US1@127.0.0.0/8", "--allow", "US2@192.0.2.1"
    with node(free_port(), *callers, "--max-spool-mb", cap_mb, quiet_s=600) as process:
        (listening,) = psutil.Process(process.pid).net_connections()
        assert listening.laddr.ip == "127.0.0.1"
        for stranger in ("US2", "US3"):
            assert "Not Recognized" in storescu(process.port, paths[0], "-aet", stranger).stderr
        replies = storescu(process.port, *paths[:3], "-v", "-aet", "US1").stderr
    assert replies.count("(Success)") == 2
    assert "OutOfResources" in replies


@needs_program("openssl")
def test_tls_both_ways():
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            "key.pem",
            "-out",
            "cert.pem",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
        ],
        check=True,
        capture_output=True,
    )
    theirs = "+tls", "key.pem", "cert.pem", "+cf", "cert.pem"
    ours = "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--tls-ca", "cert.pem"
    paths, port = study(), free_port()
    with storescp(port, *theirs), node(port, *ours) as process:
        assert storescu(process.port, *paths).returncode
        assert storescu(process.port, *paths, "+tla", "+cf", "cert.pem").returncode
        assert storescu(process.port, *paths, *theirs).returncode == 0
        wait_until_sent(2)
    assert len(archived()) == 1


@pytest.mark.parametrize("text", ["PACS", "PACS@host", "@host:1", "PACS@host:70000", "A\\B@host:1"])
def test_a_bad_archive_is_named(text):
    with pytest.raises(UsageError, match=r"TITLE@HOST:PORT|AE title"):
        Archive.of(text)


def test_addresses():
    assert Archive.of("PACS@[::1]:4242") == Archive("PACS", "::1", 4242)
    assert Caller.of("US1@127.0.0.1").is_calling("US1  ", "::ffff:127.0.0.1")
