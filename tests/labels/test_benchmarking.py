"""Dice and Hausdorff, forced guesses, and the shapes that `measure` writes for other programs."""

import csv
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fetometry
from fetometry import Ellipse, Result, Scale, UsageError
from fetometry.batch.shape_files import ShapeFiles
from fetometry.batch.walking import Walk
from fetometry.labels import evaluation, evaluation_report
from fetometry.labels.forced import with_forced_guesses
from fetometry.labels.format import Label
from fetometry.labels.label_sets import LabelOptions, read_label_set
from fetometry.labels.overlap import dice, hausdorff, overlaps_of
from fetometry.reports.coco import CocoDocument
from fetometry.reports.hc18 import Submission
from fetometry.reports.html import html_report
from fetometry.results import Candidate
from fetometry.settings import Settings
from tests.labels.foreign import FEMUR, HEAD, SIZE, filled, scan, write_hc18
from tests.support import dicom, phantom, run, save_png


def cut_off_head():
    """Refused by any model, since too much of it is outside the image."""
    head = phantom("head").shapes["head"]
    return phantom("head").frame[: round(head.cy + 0.3 * head.b)].copy()


def rows_of(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@given(st.floats(20, 200), st.floats(0.01, 0.9))
def test_dice_and_hausdorff_of_two_circles(radius, shift_share):
    shift = shift_share * radius
    one, other = (Ellipse(x, 0, radius, radius).outline(360) for x in (0, shift))
    half_angle = math.acos(shift / 2 / radius)
    lens_share = (2 * half_angle - math.sin(2 * half_angle)) / math.pi
    assert dice(one, other) == pytest.approx(lens_share, abs=0.001)
    assert hausdorff(one, other) == pytest.approx(shift, abs=0.1)


def test_overlap_is_with_the_mask_as_it_was_drawn():
    cut_off, dented = replace(HEAD, cy=110), filled(HEAD)
    dented[:, 575:] = 0
    for name, mask in (("cut", filled(cut_off)), ("dented", dented)):
        scan(Path(f"set/{name}.png"))
        save_png(Path(f"set/{name}_head.png"), mask)
    labels = read_label_set(Path("set"), None, "test", LabelOptions()).labels
    (whole,), (short,) = (
        overlaps_of((label, Result(source="", shapes={"head": found}, image_size=SIZE)), ["head"])
        for label, found in zip(labels, (cut_off, HEAD), strict=True)
    )
    assert whole.dice > 0.999 and whole.hausdorff_px < 1
    assert short.hausdorff_px == pytest.approx(HEAD.outline(999)[:, 0].max() - 574.5, abs=0.5)
    both = np.count_nonzero(dented) + np.count_nonzero(filled(HEAD))
    assert short.dice == pytest.approx(2 * np.count_nonzero(dented) / both, abs=0.002)


@pytest.mark.parametrize("engine", ["net", "cpbt"])
def test_a_guess_lies_beside_its_refusal_and_never_reaches_an_exam(engine):
    options = {"engine": engine, "plane": "head", "mm_per_pixel": 0.15}
    frame = cut_off_head() if engine == "net" else phantom("femur").frame
    (plain,) = fetometry.measure(frame, **options)
    (result,) = fetometry.measure(frame, force=True, **options)
    assert result.status == "refused" and replace(result, forced=None) == plain
    guessed = result.forced.measurements["HC"]
    assert guessed.mm > 0 and guessed.ci95 is None
    assert Result.from_json(result.to_json()) == result
    femur = fetometry.measure(phantom("femur").frame, mm_per_pixel=0.15, force=True)
    assert femur[0].forced is None
    with_guess, without = (
        fetometry.assess([*femur, each], age="22w0d") for each in (result, plain)
    )
    assert html_report(with_guess) == html_report(without)


def test_a_guess_has_no_millimetres_where_two_scales_disagree():
    (result,) = fetometry.measure(dicom(phantom("head").frame), mm_per_pixel=0.3, force=True)
    assert result.reason == "scale-conflict"
    assert result.forced.measurements["HC"].unit == "px"


def test_a_clip_with_no_steady_view_has_a_guess_and_a_blank_image_has_none():
    frames = [phantom(plane).frame for plane in ("head", "head", "femur")]
    (result,) = fetometry.measure(frames, force=True)
    assert (result.reason, result.measurements) == ("no-steady-view", {})
    assert result.forced.plane == "head"
    assert fetometry.measure(frames)[0].forced is None
    assert fetometry.measure(0 * frames[0], force=True)[0].forced is None


def test_hc18s_row_is_in_millimetres_and_radians_clockwise():
    submission = Submission()
    measured = Result(
        source="", image_size=SIZE, shapes={"head": HEAD}, mm_per_pixel=Scale(0.1, 0.1)
    )
    submission.add("000_HC.png", [measured])
    submission.add("000_HC.png", [measured])
    submission.add("001_HC.png", [replace(measured, mm_per_pixel=None)])
    assert submission.encoded().decode().splitlines() == [
        "filename,center_x_mm,center_y_mm,semi_axes_a_mm,semi_axes_b_mm,angle_rad",
        "000_HC.png,40.03,26.06,20.0,15.0,0.5236",
    ]
    _, namesake, unscaled = submission.remarks()
    assert "same name" in namesake and "001_HC.png" in unscaled and "--scales" in unscaled


def write_shapes(results, overwrite=False):
    files = ShapeFiles(Walk(["set"]), Path("masks"), Path("set/coco.json"), None, overwrite)
    for result in results:
        files.add([result])
    files.finish()
    files.close()


def test_coco_takes_a_structure_of_the_users_own():
    document = CocoDocument()
    for name in ("kidney", "head", "kidney"):
        document.add_image("a.png", [Result(source="a.png", image_size=SIZE, shapes={name: HEAD})])
    coco = json.loads(document.encoded())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    assert list(names.values()) == ["head", "abdomen", "femur", "thorax", "heart", "kidney"]
    found = [names[each["category_id"]] for each in coco["annotations"]]
    assert found == ["kidney", "head", "kidney"]


def test_our_masks_and_coco_read_back_as_model_labelled_and_without_guesses():
    guess = Candidate(plane="head", shapes={"head": HEAD}, measurements={})
    results = [
        Result(source="set/a/1.png", shapes={"head": HEAD}, image_size=SIZE),
        Result(source="set/b/1.png", shapes={"femur": FEMUR}, image_size=SIZE),
        Result(source="set/c.png", forced=guess, reason=fetometry.Reason.POOR_FIT, image_size=SIZE),
    ]
    for result in results:
        scan(Path(result.source))
    write_shapes(results)
    assert np.array_equal(Image.open("masks/a/1_head.png"), filled(HEAD))
    for path, images in (("masks", Path("set")), ("set/coco.json", None)):
        label_set = read_label_set(Path(path), None, "test", LabelOptions(images=images))
        head, femur = label_set.labels
        assert head.is_model_labelled and femur.is_model_labelled
        assert head.shapes["head"].perimeter == pytest.approx(HEAD.perimeter, abs=0.7)
        assert femur.shapes["femur"].ends == pytest.approx(FEMUR.ends, abs=0.7)
        assert [reason for _, reason in label_set.unused] == ["Its shape is a forced guess."]

    write_shapes([replace(results[0], shapes={}), *results[1:]])
    assert not Path("masks/a/1_head.png").exists()
    save_png(Path("masks/a/1_head.png"), filled(HEAD.grown(3)))
    with pytest.raises(UsageError, match="--overwrite"):
        write_shapes(results)


def test_namesakes_read_back_as_they_were_written():
    heads = {"set/a.jpg": HEAD, "set/a.png": HEAD.grown(-20), "set/v/a.png": HEAD.grown(-40)}
    for source in heads:
        scan(Path(source))
    write_shapes(Result(source=at, shapes={"head": h}, image_size=SIZE) for at, h in heads.items())
    Path("set/coco.json").rename("coco.json")
    for path in ("masks", "coco.json"):
        labels = read_label_set(Path(path), None, "test", LabelOptions(images=Path("set"))).labels
        found = {label.image.as_posix(): round(label.shapes["head"].a) for label in labels}
        assert found == {source: head.a for source, head in heads.items()}


def test_measure_marks_a_guess_in_every_output_and_its_journal_forgets_it():
    scan(Path("test_set/000_HC.png"))
    save_png(Path("test_set/001_HC.png"), cut_off_head())
    save_png(Path("test_set/001_HC_Annotation.png"), filled(HEAD))
    Path("sizes.csv").write_text("filename,pixel size(mm)\n000_HC.png,0.15\n001_HC.png,0.15\n")
    command = "measure test_set --scales sizes.csv --plane head --workers 1 --csv r.csv"
    command += " --hc18 s.csv --coco c.json --masks m --overlays o"

    printed = run(*command.split(), "--force").stdout
    assert "forced guess, not to be trusted: head   HC" in printed
    trusted, guessed = rows_of("r.csv")
    assert trusted["HC_mm"] and not trusted["forced_HC_mm"]
    assert guessed["forced_HC_mm"] and not guessed["HC_mm"] and guessed["status"] == "refused"
    assert [row["filename"] for row in rows_of("s.csv")] == ["000_HC.png", "001_HC.png"]
    assert [row["forced_filename"] for row in rows_of("s.forced.csv")] == ["001_HC.png"]
    assert sorted(path.name for path in Path("m").glob("*.png")) == [
        "000_HC_head.png",
        "001_HC_head_forced.png",
    ]
    annotations = json.loads(Path("c.json").read_text())["annotations"]
    assert [(each["score"] > 0, each["attributes"]["forced"]) for each in annotations] == [
        (True, False),
        (False, True),
    ]

    assert "Scans with no row: 1, such as 001_HC.png" in run(*command.split()).stdout
    assert "forced" not in Path("r.csv").read_text()
    assert len(rows_of("s.csv")) == len(list(Path("m").glob("*.png"))) == 1
    assert not Path("s.forced.csv").exists()


def test_evaluate_takes_hc18_and_gives_dice_and_hausdorff(tmp_path):
    printed = run("evaluate", write_hc18(tmp_path / "hc18") / "training_set", "--out", "e").stdout
    assert "every scan is used: 3" in printed and "Warning" not in printed
    (overlap,) = json.loads(Path("e/summary.json").read_text())["overlap"]
    assert overlap["dice"]["mean"] > 0.9
    assert overlap["hausdorff_mm"]["mean"] == pytest.approx(0.15 * overlap["hausdorff_px"]["mean"])


def test_guesses_and_scans_that_were_learned_from_are_scored_apart(monkeypatch):
    def label(name, frame, patient):
        image = save_png(Path(name), frame)
        return Label(image, "", "x", patient, "head", None, None, phantom("head").shapes)

    labels = [
        label("learned.png", phantom("head").frame, "one"),
        label("sister.png", phantom("head").frame // 2, "one"),
        label("cut.png", cut_off_head(), "another"),
    ]
    monkeypatch.setattr(
        evaluation, "was_trained_on", lambda frame: np.array_equal(frame, phantom("head").frame)
    )
    evaluated = evaluation.evaluate(labels, Settings())
    forced = with_forced_guesses(evaluated, Settings())
    assert "learned from 2 of these 3 scans" in evaluation_report.learned_warning(evaluated)
    of_own_model = replace(evaluated, is_own_model=True)
    assert "your model may have learned" in evaluation_report.learned_warning(of_own_model)
    assert [row.group for row in of_own_model.overlap_summaries()] == ["x"]
    for scored, refused_share in ((evaluated, 1), (forced, 0)):
        _, fair = scored.overlap_summaries()
        assert (fair.group, fair.scans) == ("x, not learned from", 1)
        assert fair.refused_share == refused_share
    assert forced.agreements()[0].inside_interval_share is None
    assert [each.is_forced for each in forced.overlaps] == [False, False, True]
