"""What each edit does to a finding."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fetometry import assess_all, measure
from fetometry.demo.phantom_dicom import region
from fetometry.model.geometry import Box, Scale, Segment
from fetometry.model.markings import OperatorCaliper, PrintedValue
from fetometry.reports.html import html_report
from fetometry.review.drawables import DRAWN_LENGTHS
from tests.review.scenes import BLANK, ellipse, line, printing, with_operators_femur
from tests.review.serving import DECISIONS, as_candidate, served
from tests.review.support import call, edit, edit_exam, lines_of, stored, undo, value_of
from tests.support import SCALE, dicom, phantom, save_dicom, save_png


def scan_of(plane, name="scan.dcm"):
    return save_dicom(Path(name), dicom(phantom(plane).frame))


def reviewed_exam(path):
    (exam,) = assess_all(measure(path, decisions=DECISIONS))
    return exam


def only_finding(link):
    (finding,) = stored(link)["findings"]
    return finding


@pytest.fixture
def unsure():
    return served(scan_of("abdomen"), altered=as_candidate("abdomen"))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [("Accept", {}), ("Choose", {"is_chosen": True}), ("Measure", {"plane": "abdomen"})],
)
def test_a_confirmed_candidate_counts_with_its_own_value_until_it_is_reset(unsure, kind, fields):
    offered = value_of(only_finding(unsure), "AC")
    edit(unsure, "scan", kind, **fields)
    assert only_finding(unsure)["review"] == "accepted"
    assert lines_of(stored(unsure)) == [{"AC": f"{offered} mm"}]
    edit(unsure, "scan", "Reset")
    assert only_finding(unsure)["status"] == "candidate"


def test_a_rejected_candidate_is_gone_from_its_exam(unsure):
    edit(unsure, "scan", "Reject")
    assert lines_of(stored(unsure)) == [{}]


def test_neither_a_fetus_nor_a_scale_confirms_a_candidate():
    path = save_png(Path("scan.png"), phantom("abdomen").frame)
    link = served(path, altered=as_candidate("abdomen"))
    px = value_of(only_finding(link), "AC")
    edit(link, "scan", "Assign", fetus="B")
    edit(link, "scan", "SetScale", line=line(100), mm=15)
    finding = only_finding(link)
    assert (finding["status"], finding["fetus"]) == ("candidate", "B")
    assert value_of(finding, "AC") == pytest.approx(0.15 * px, abs=0.1)


def test_locked_decisions_are_not_called_damaged(unsure, monkeypatch):
    stamp, exam_id = (stored(unsure)[key] for key in ("stamp", "id"))
    body = {"stamp": stamp, "edit": {"kind": "Accept", "file": 0}}
    with closing(sqlite3.connect(DECISIONS)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
        assert b"in use by another program" in call(unsure, f"api/exams/{exam_id}/edit", body)[1]


def test_a_drawn_shape_that_spans_two_scales_gives_no_length():
    frame = phantom("other").frame
    regions = [region(Box.of(frame), SCALE), region(Box(380, 150, 700, 400), Scale(0.05, 0.05))]
    link = served(save_dicom(Path("scan.dcm"), dicom(frame, regions)))
    edit(link, "scan", "Draw", plane="femur", shapes={"femur": line(200)})
    assert only_finding(link)["summary"] == "femur: scale conflict"
    edit(link, "scan", "DrawLength", quantity="TCD", line=line(200))
    assert lines_of(stored(link)) == [{}]


@pytest.mark.parametrize(
    ("plane", "shapes", "why"),
    [
        ("femur", {"femur": line(8)}, "FL 1.2 mm"),
        ("femur", {"femur": ellipse(100)}, "wrong kind"),
        ("femur", {"abdomen": ellipse(100)}, "femur first"),
        ("head", {"head": ellipse(12)}, "HC 10"),
        ("head", {"head": ellipse(200) | {"b": 50}}, "so flat"),
        ("thorax", {"thorax": ellipse(150)}, "heart first"),
        ("thorax", {"heart": ellipse(200), "thorax": ellipse(90)}, "inside the chest"),
        ("thorax", {"heart": ellipse(50) | {"cx": 560}, "thorax": ellipse(120)}, "inside the"),
    ],
)
def test_an_impossible_shape_is_refused(plane, shapes, why):
    link = served(scan_of("other"))
    status, text = edit(link, "scan", "Draw", plane=plane, shapes=shapes)
    assert (status, why in text.decode()) == (400, True)
    assert only_finding(link)["review"] is None


def test_every_single_length_of_the_table_can_be_drawn_and_reaches_the_commands():
    assert set(DRAWN_LENGTHS) == {
        "BPD",
        "OFD",
        "CRL",
        "NT",
        "HL",
        "TCD",
        "ventricle",
        "DVP",
        "cervix",
    }
    link = served(scan_of("other"))
    assert edit(link, "scan", "DrawLength", quantity="NT", line=line(300))[0] == 400
    lengths_mm = {"CRL": 60, "NT": 4.5, "HL": 9, "TCD": 12, "ventricle": 6, "cervix": 30}
    for quantity, mm in lengths_mm.items():
        edit(link, "scan", "DrawLength", quantity=quantity, line=line(mm / SCALE.x))
    exam = reviewed_exam("scan.dcm")
    found = {name: pooled.value for name, pooled in exam.measurements.items()}
    assert found == pytest.approx(lengths_mm, abs=0.01)
    assert (exam.dating.method, exam.dating.age_days) == ("crl", 87)
    assert "increased-nt" in [flag.code for flag in exam.flags]
    assert stored(link)["left"]["is_done"]
    report = html_report(exam)
    assert (report.count("data:image/jpeg"), "Not measured" in report) == (len(lengths_mm), False)

    edit(link, "scan", "DrawLength", quantity="NT", line=None)
    assert "NT" not in reviewed_exam("scan.dcm").measurements
    edit(link, "scan", "Reject")
    assert reviewed_exam("scan.dcm").measurements == {}


def test_a_bone_never_counts_as_both_femur_and_humerus_unasked():
    link = served(scan_of("femur"))
    humerus = {"quantity": "HL", "line": line(200)}
    assert "question" in edit(link, "scan", "DrawLength", **humerus)[1]
    edit(link, "scan", "DrawLength", keeps_femur=False, **humerus)
    assert lines_of(stored(link)) == [{"HL": "30.0 mm"}]


def test_rejecting_a_view_asks_whether_its_drawn_length_goes_too():
    link = served(scan_of("head"))
    edit(link, "scan", "DrawLength", quantity="TCD", line=line(140))
    assert "drawn TCD" in edit(link, "scan", "Reject")[1]["question"]["text"]
    edit(link, "scan", "Reject", keeps_lengths=True)
    assert lines_of(stored(link)) == [{"TCD": "21.0 mm"}]


def test_a_length_on_another_frame_of_a_clip_leaves_its_finding_alone():
    frames = np.stack([phantom("head").frame] * 8 + [phantom("other").frame, BLANK])
    link = served(save_dicom(Path("clip"), dicom(frames)))
    (head,) = stored(link)["findings"]
    reply = edit(link, "clip", "DrawLength", frame=8, quantity="TCD", line=line(140))
    first, second = reply[1]["exam"]["findings"]
    assert (first["shapes"], second["frame"], second["summary"]) == (
        head["shapes"],
        8,
        "TCD 21.0 mm",
    )
    assert reviewed_exam("clip").measurements.keys() >= {"HC", "TCD"}
    assert len(undo(link, reply)[1]["exam"]["findings"]) == 1


def test_with_twins_a_length_or_a_value_of_no_fetus_is_given_to_neither():
    for name in ("a", "b", "neither"):
        frame = phantom("other" if name == "neither" else "femur", ord(name[0]) % 2).frame
        save_dicom(Path("twins", f"{name}.dcm"), dicom(frame))
    link = served("twins")
    edit_exam(link, "TypeValue", quantity="UA_PI", text="1.1")
    edit(link, "a.dcm", "Assign", fetus="A")
    edit(link, "b.dcm", "Assign", fetus="B")
    edit(link, "neither", "DrawLength", quantity="TCD", line=line(140))
    edit(link, "neither", "DrawLength", quantity="cervix", line=line(200))
    edit_exam(link, "TypeValue", quantity="FHR", text="150", fetus="B")
    exam = stored(link)
    assert [set(each) - {"FL"} for each in lines_of(exam)] == [{"cervix"}, {"cervix", "FHR"}, set()]
    assert "UA PI 1.10, TCD 21.0 mm, but not for a fetus" in str(exam["fetuses"][2]["notes"])


@pytest.mark.parametrize(
    ("quantity", "text", "shown"),
    [
        ("HC", "22,5 cm", "225.0 mm"),
        ("UA_PI", "1,25", "1.25"),
        ("UA_EDF", "Absent", "absent"),
        ("DVP", "0", "0.0 mm"),
        ("DVP", "5", None),
        ("UA_PI", "125", None),
        ("FL", "nan", None),
        ("UA_EDF", "2", None),
        ("weight", "5", None),
    ],
)
def test_a_typed_value_counts_or_is_refused(quantity, text, shown):
    link = served(save_dicom(Path("scan.dcm"), dicom(BLANK)))
    reply = edit_exam(link, "TypeValue", quantity=quantity, text=text)
    assert reply[0] == (200 if shown else 400)
    assert lines_of(stored(link))[0].get(quantity) == shown


def test_the_operators_calipers_stand_beside_ours_and_can_be_taken():
    path, printed_mm = with_operators_femur()
    link = served(path)
    finding = only_finding(link)
    assert [(each["name"], each["operators"]) for each in finding["values"]] == [
        ("FL", f"{printed_mm:g} mm")
    ]
    assert value_of(finding, "FL") != pytest.approx(printed_mm, abs=1)
    edit(link, path.name, "TakeOperators")
    assert reviewed_exam(path).measurements["FL"].value == pytest.approx(printed_mm, abs=0.3)


def test_without_calipers_one_printed_value_is_taken_and_two_are_not():
    one, two = (PrintedValue("FL", mm, "mm") for mm in (31.5, 33))
    link = served(scan_of("femur"), altered=printing(one, two))
    assert edit(link, "scan", "TakeOperators")[0] == 400
    link = served("scan.dcm", altered=printing(one))
    edit(link, "scan", "TakeOperators")
    assert lines_of(stored(link)) == [{"FL": "31.5 mm"}]


@pytest.mark.parametrize(("regions", "shown"), [(None, "3.0 mm"), ([], "2.9 mm")])
def test_a_bare_distance_is_taken_as_what_the_reviewer_says_it_is(regions, shown):
    def with_distance(result):
        caliper = OperatorCaliper(Segment(**line(20)), px=20)
        return replace(result, calipers=(caliper,), printed=(PrintedValue(None, 2.9, "mm"),))

    path = save_dicom(Path("scan.dcm"), dicom(phantom("other").frame, regions))
    link = served(path, altered=with_distance)
    assert only_finding(link)["values"][0]["operators"] == "2.9 mm"
    answers = edit(link, "scan", "TakeOperators")[1]["question"]["answers"]
    edit(link, "scan", "TakeOperators", **answers["Nuchal translucency"])
    assert lines_of(stored(link)) == [{"NT": shown}]
