"""Nothing of one patient reaches another: splits, stray copies and twins."""

import io
import re
import shutil
from pathlib import Path

import pydicom
import pytest

from fetometry import assess_all, measure
from tests.review.scenes import other_twins_frame, twins_clip
from tests.review.serving import DECISIONS, Served, served
from tests.review.support import call, edit, edit_exam, reviews, stored, undo, write_patients
from tests.support import phantom, save_png

DATES = {"dated_by": "age", "when": "24w0d", "scan_date": ""}


def age_by_dates(exam):
    headlines = exam["fetuses"][0]["headlines"]
    return next(
        each["value"]
        for each in headlines
        if each["label"].startswith("Age by ") and "ultra" not in each["label"]
    )


def names_in(exam):
    return [finding["name"] for finding in exam["findings"]]


def report(link, exam, kind):
    status, content = call(link, f"api/exams/{exam['id']}/report/{kind}?identify=1")
    assert status == 200, content
    return content


def test_a_split_off_part_has_no_dates_and_no_identity_until_it_is_given_them():
    link = served(write_patients("Anna", has_lmp=True))
    _, reply = edit(link, "femur", "Split", part="2")
    assert "filed as Anna, LMP 26 Dec 2025" in reply["question"]["text"]
    edit(link, "femur", "Split", part="2", filed_patient="others")
    anna, other = stored(link, "id-Anna"), stored(link, "No name")
    assert (age_by_dates(anna), age_by_dates(other)) == ("24w3d", "not given")
    assert b"Anna" not in report(link, other, "html") + report(link, other, "sr")

    edit_exam(link, "NamePatient", "No name", name="Müller, Berta", patient_id="77")
    assert "question" not in edit(link, "head", "Split", "id-Anna", part="2")[1]
    other = stored(link, "Berta")
    assert len(other["findings"]) == 2
    assert "Müller Berta".encode() in report(link, other, "html")
    hers, annas = (pydicom.dcmread(io.BytesIO(report(link, each, "sr"))) for each in (other, anna))
    assert (hers.PatientName, hers.PatientID, annas.PatientID) == ("Müller^Berta", "77", "id-Anna")
    assert hers.StudyInstanceUID != annas.StudyInstanceUID
    (images,) = hers.CurrentRequestedProcedureEvidenceSequence
    assert images.StudyInstanceUID == annas.StudyInstanceUID

    paths = Path("exams").rglob("*.dcm")
    exams = assess_all(result for path in paths for result in measure(path, decisions=DECISIONS))
    assert sorted(bool(exam.dating) for exam in exams) == [False, True]


def test_a_split_off_part_takes_no_row_of_the_sheet_but_that_of_the_id_it_is_given():
    rows = "id-Anna,2026-06-15,2025-12-26\n77,2026-06-15,2026-01-05\n"
    Path("visits.csv").write_text("patient_id,scan_date,lmp\n" + rows)
    review = Served(write_patients("Anna"), visits="visits.csv").start()
    edit(review.link, "femur", "Split", part="2", filed_patient="others")
    assert age_by_dates(stored(review.link, "No name")) == "not given"
    assert age_by_dates(stored(review.start().link, "No name")) == "not given"
    edit_exam(review.link, "NamePatient", "No name", name="Berg", patient_id="77")
    ages = [age_by_dates(stored(review.link, name)) for name in ("id-Anna", "Berg")]
    assert ages == ["24w3d", "23w0d"]


@pytest.mark.parametrize("whose", ["this", "others"])
def test_a_folders_typed_dates_and_name_stay_with_the_scans_whose_they_are(scans, whose):
    link = served(scans.rename("Anna"), mm_per_pixel=0.15)
    edit_exam(link, "SetDates", **DATES)
    split = edit(link, "femur", "Split", part="2", filed_patient=whose)
    dated, other = split[1]["exam"], stored(link, "No name")
    assert (age_by_dates(dated), age_by_dates(other)) == ("24w0d", "not given")
    assert ("femur.png" in names_in(dated)) == (whose == "this")
    # A picture's base64 can spell a short name by chance.
    assert b"Anna" not in re.sub(rb"base64,[\w+/=]+", b"", report(link, other, "html"))

    edit_exam(link, "SetDates", "No name", **DATES | {"when": "30w0d"})
    assert len(undo(link, split)[1]["exam"]["findings"]) == 4
    edit(link, "femur", "Split", part="2", filed_patient=whose)
    assert age_by_dates(stored(link, "No name")) == "not given"


def with_stray_copy():
    true = save_png(Path("export/berta/visit/femur.png"), phantom("femur").frame)
    save_png(Path("export/anna/visit/head.png"), phantom("head").frame)
    shutil.copy(true, "export/anna/visit")
    return Served("export")


@pytest.mark.parametrize(
    ("kind", "fields"), [("Reject", {}), ("Split", {"part": "2", "filed_patient": "others"})]
)
@pytest.mark.parametrize("held_after", [None, 2], ids=["measured", "not yet measured"])
def test_deciding_on_a_stray_copy_leaves_its_true_patient_alone(kind, fields, held_after):
    review = with_stray_copy().start(held_after)
    edit(review.link, "femur", kind, "anna", **fields)
    review.finish()
    for link in (review.link, review.start().link):
        berta = stored(link, "berta")
        assert (berta["part"], berta["findings"][0]["review"]) == ("", None)
    Path("export").rename("moved")
    stray, true = (
        measure(f"moved/{name}/visit/femur.png", decisions=DECISIONS)[0]
        for name in ("anna", "berta")
    )
    assert stray.review or stray.part
    assert (true.review, true.part) == (None, None)


def test_a_stray_copy_that_is_rejected_in_a_review_of_its_own_folder_is_rejected_there_alone():
    with_stray_copy()
    save_png(Path("export/berta/visit/abdomen.png"), phantom("abdomen").frame)
    edit(served("export/anna"), "femur", "Reject")
    Path("export/anna").rename("export/renamed")
    link = served("export/berta")
    assert reviews(link) == [None, None]
    edit(link, "femur", "Accept")
    assert reviews(served("export/berta")) == [None, "accepted"]
    assert reviews(served("export/renamed")) == [None, "rejected"]


def test_measuring_another_frame_asks_before_it_replaces_a_head():
    link = served(twins_clip())
    edit(link, "clip", "Assign", fetus="A")
    edit(link, "clip", "Accept")
    (before,) = stored(link)["findings"]
    frame = other_twins_frame(stored(link))
    _, reply = edit(link, "clip", "Measure", frame=frame, plane="head")
    assert "accepted head for fetus A" in reply["question"]["text"]
    edit(link, "clip", "Measure", frame=frame, plane="head", replaces_open=False)
    shapes = {finding["fetus"]: finding["shapes"] for finding in stored(link)["findings"]}
    assert shapes["A"] == before["shapes"] != shapes[None]


def test_twins_discordance_always_shows_or_says_why_not():
    folder = write_patients("Anna")
    Path(folder, "Anna/simulated-thorax.dcm").unlink()
    for path in Path(folder, "Anna").iterdir():
        dataset = pydicom.dcmread(path)
        (area,) = dataset.SequenceOfUltrasoundRegions
        area.PhysicalDeltaX = area.PhysicalDeltaY = 0.97 * area.PhysicalDeltaX
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.save_as(path.with_name(path.name.replace("simulated", "second")))
    link = served(folder)
    assert stored(link)["discordance"] is None
    edit(link, "simulated-head", "Assign", fetus="A")
    assert "only fetus A has" in stored(link)["discordance"]
    for plane in ("abdomen", "femur"):
        edit(link, f"simulated-{plane}", "Assign", fetus="A")
    edit(link, "second-head", "Assign", fetus="B")
    assert "no weight for fetus B" in stored(link)["discordance"]
    for plane in ("abdomen", "femur"):
        edit(link, f"second-{plane}", "Assign", fetus="B")
    assert re.fullmatch(r"Discordance \d%. Fetus B weighs least.", stored(link)["discordance"])
