"""An odd object costs only itself."""

from contextlib import closing

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom.dsutils import encode

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.pacs import assessing, measuring, reporting
from fetometry.pacs.spool.folder import SpoolFolder
from fetometry.pacs.spool.inbox import HeldObject
from fetometry.services.options import Options
from tests.pacs.conftest import InlineWorker
from tests.pacs.peers import SUCCESS, RawCaller, send
from tests.pacs.studies import (
    WRONG_LMP,
    beside,
    changed,
    comments,
    files,
    lengths_mm,
    study,
    twins_report,
)
from tests.pacs.support import (
    SPOOL,
    archived,
    count,
    deliver_now,
    free_port,
    in_spool,
    storescp,
    storescu,
    stuck,
)
from tests.support import as_candidates, dicom, needs_program, phantom, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@needs_program("storescu")
def test_every_class_is_accepted_and_what_is_of_no_use_is_dropped(inline_node, archive, caplog):
    head, abdomen, femur = study("head", "abdomen", "femur")
    (volume,) = changed(
        [abdomen],
        SOPClassUID=uid.EnhancedUSVolumeStorage,
        NumberOfFrames=4,
        PixelData=4 * abdomen.PixelData,
    )
    useless = [
        beside(head, uid.EncapsulatedPDFStorage, "DOC", EncapsulatedDocument=b"%PDF"),
        beside(head, uid.EnhancedUSVolumeStorage, "US"),
        twins_report(head, SOPClassUID=uid.KeyObjectSelectionDocumentStorage),
        twins_report(head, Manufacturer="fetometry"),
        *study("head", SOPClassUID=uid.CTImageStorage, Modality="CT"),
    ]
    with inline_node(archive.port) as port:
        assert storescu(port, "--required", *files([head, *useless, volume])).returncode == 0
        private = [
            beside(head, "1.3.46.670589.2.5.1.1", "US"),
            *changed([femur], SOPClassUID="1.2.392.200039.105.9.2"),
        ]
        assert send(port, private) == [SUCCESS, SUCCESS]
        deliver_now()
    assert count("held") == 3
    assert lengths_mm(*archive.reports()).keys() == {"HC", "AC", "FL"}
    for dropped in ("Encapsulated PDF", "Key Object", "CT Image", "1.3.46.670589.2.5.1.1"):
        assert f"dropped an object of {dropped}" in caplog.text


@needs_program("storescp")
def test_an_archive_gets_the_patient_as_received_and_odd_values_empty(inline_node):
    name, archive_port = "王^小测".encode("gb18030"), free_port()
    odd = {"PatientSex": "U", "StudyTime": "10:15:30", "PatientBirthDate": "00000000"}
    misdeclared = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": name}
    # This archive takes implicit VR alone, so the SR is encoded anew on its way.
    with storescp(archive_port, "+xi", "+B"), inline_node(archive_port, with_picture=True) as port:
        send(port, study(IssuerOfPatientID="H1", **odd, **misdeclared))
        deliver_now()
    (report,), (picture,) = archived("SR"), archived("OT")
    for ours in (report, picture):
        assert ours.get_item("PatientName").value.rstrip() == name
        assert ours.IssuerOfPatientID == "H1"
        assert not any(ours[keyword].value for keyword in odd)


@pytest.mark.parametrize("elements", [{"StudyDate": "20260616"}, {"PatientName": "Müller^Zoë^A"}])
def test_a_report_of_twins_counts_though_its_date_or_middle_name_differs(
    inline_node, archive, elements
):
    (femur,) = study()
    with inline_node(archive.port) as port:
        send(port, [femur, twins_report(femur, **elements)])
        deliver_now()
    (report,) = archive.reports()
    assert lengths_mm(report) == {}


@needs_program("storescu")
def test_a_damaged_image_costs_only_itself(inline_node, archive, caplog):
    blank = dicom(np.zeros((300, 400), np.uint8), study="1.2.4")
    compressed = dicom(phantom("femur").frame, study="../../up")
    compressed.compress(uid.JPEGLSLossless)
    broken = dicom(phantom("head").frame, study="../../up")
    broken.compress(uid.JPEGLSLossless)
    broken.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xf7" + bytes(range(200))])
    with inline_node(archive.port) as port:
        assert storescu(port, *files([blank, compressed, broken]), "-xt").returncode == 0
        deliver_now()
    assert lengths_mm(*archive.reports()).keys() == {"FL"}
    assert "nothing to measure" in caplog.text
    assert "1 of its files could not be read" in caplog.text
    assert not list(SPOOL.absolute().parents[1].glob("up*"))


@needs_program("storescu")
def test_an_image_of_no_study_is_listed_and_stops_no_sender(inline_node, caplog):
    paths = files([*study(StudyInstanceUID=""), *study()])
    with inline_node() as port:
        assert "Warning" in storescu(port, "-v", *paths).stderr
        assert "no study or instance UID" in stuck()["object-damaged"]
        in_spool("UPDATE troubles SET since = since - 24 * 3600")
        wait_until(lambda: stuck() == {})
    assert count("held") == 1


def test_a_damaged_header_is_answered_with_a_warning_and_its_report_says_so(inline_node, archive):
    head, femur = study("head", "femur")
    endless_sequence = b"\x29\x00\x10\x10SQ\0\0\xff\xff\xff\xff"
    start, _, _ = encode(head, False, True).partition(b"\x28\x00\x02\x00US")
    with inline_node(archive.port) as port:
        with RawCaller(port) as caller:
            caller.associate()
            assert caller.store(head, start + endless_sequence + b"\xfe") == 0xB007
            assert caller.store(femur) == SUCCESS
        deliver_now()
        assert stuck().keys() == {"object-damaged"}
        send(port, [head])
        deliver_now()
    first, second = archive.reports()
    assert "arrived damaged" in comments(first)
    assert "arrived damaged" not in comments(second)


def test_patients_who_share_a_study_stay_apart(inline_node, archive):
    head, femur = study("head", "femur")
    with inline_node(archive.port) as port:
        send(port, [head, *changed([femur], PatientID="another")])
        deliver_now()
    measured = {report.PatientID: set(lengths_mm(report)) for report in archive.reports()}
    assert measured == {"ID-4711": {"HC"}, "another": {"FL"}}


def test_a_bug_in_one_report_is_listed_and_stops_no_other(inline_node, archive, monkeypatch):
    def exams_of(results, options, gaps):
        patient_id = results[0].origin.header.elements["PatientID"]
        if patient_id == "ID-4711":
            raise KeyError(patient_id)
        return assessing.exams_of(results, options, gaps)

    with monkeypatch.context() as patch, inline_node(archive.port) as port:
        patch.setattr(reporting, "exams_of", exams_of)
        send(port, [*study(), *study(PatientID="another")])
        deliver_now()
        assert "KeyError at fetometry/pacs/reporting.py" in stuck()["report-failed"]
        assert len(archive.reports()) == 1
    with inline_node(archive.port):
        deliver_now()
        assert stuck() == {}
    assert len(archive.reports()) == 2


def test_a_bug_in_the_picture_does_not_cost_the_sr(inline_node, archive, monkeypatch):
    monkeypatch.setattr(assessing.StudyExam, "picture", lambda *_: 1 / 0)
    with inline_node(archive.port, with_picture=True) as port:
        send(port, study())
        deliver_now()
    assert [each.Modality for each in archive.stored] == ["SR"]


@pytest.mark.parametrize(("crashes", "reports"), [(1, 1), (2, 0)])
def test_a_file_that_crashes_is_tried_twice_and_never_passes_for_empty(
    inline_node, archive, monkeypatch, crashes, reports
):
    outcomes = [[NoMeasurement(Reason.CRASHED, "Killed.")] for _ in range(crashes)]
    measure = InlineWorker.measure
    monkeypatch.setattr(
        InlineWorker, "measure", lambda *call: outcomes.pop() if outcomes else measure(*call)
    )
    with inline_node(archive.port, keep_s=0) as port:
        send(port, study())
        deliver_now()
        wait_until(lambda: count("held") == 0)
        assert ("report-failed" in stuck()) == (reports == 0)
    assert len(archive.reports()) == reports


def test_a_worker_that_has_stopped_is_replaced(inline_node, archive, monkeypatch):
    broken = []
    measure = InlineWorker.measure

    def measure_unless_first(worker, tasks):
        broken.append(worker)
        if worker is broken[0]:
            raise OSError
        return measure(worker, tasks)

    monkeypatch.setattr(InlineWorker, "measure", measure_unless_first)
    with inline_node(archive.port) as port:
        send(port, study())
        deliver_now()
        wait_until(lambda: stuck() == {})
    assert len(archive.reports()) == 1


def test_the_options_of_an_exam_apply(inline_node, archive):
    (femur,) = study()
    mm_per_pixel = 10 * femur.SequenceOfUltrasoundRegions[0].PhysicalDeltaX
    del femur.SequenceOfUltrasoundRegions
    options = Options.of(workers=1, chart="who", mm_per_pixel=mm_per_pixel, ignore_ruler=True)
    with inline_node(archive.port, options) as port:
        send(port, [femur])
        deliver_now()
    (report,) = archive.reports()
    assert "'WHO'" in str(report)
    assert lengths_mm(report).keys() == {"FL"}


def test_an_unconfirmed_view_that_would_raise_a_flag_is_reported(inline_node, archive, monkeypatch):
    (small,) = study(LastMenstrualDate=WRONG_LMP)
    as_candidates(monkeypatch, small.pixel_array)
    with inline_node(archive.port) as port:
        send(port, [small, *study(PatientID="median")])
        deliver_now()
    (report,) = archive.reports()
    assert (report.PatientID, lengths_mm(report)) == (small.PatientID, {})


def test_a_worker_that_is_killed_by_stopping_the_node_blames_no_file(monkeypatch):
    def be_stopped(worker, tasks):
        lane.close()
        return [NoMeasurement(Reason.CRASHED, "Killed.")]

    monkeypatch.setattr(measuring, "Worker", InlineWorker)
    monkeypatch.setattr(InlineWorker, "measure", be_stopped)
    with closing(SpoolFolder(SPOOL)) as folder:
        backlog = measuring.Backlog(folder)
        backlog.add([HeldObject("object", "study", "file")])
        lane = measuring.MeasuringLane(backlog, folder, Options.of())
        lane.measure_next()
        assert backlog.is_measuring("study")
