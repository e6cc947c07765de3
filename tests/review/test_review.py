"""The review's server, and what its decisions do to the other commands."""

import csv
import os
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fetometry.demo.simulated_cohort import write_simulated_cohort
from fetometry.labels.format import read_labels
from tests.review.serving import served
from tests.review.support import (
    call,
    edit,
    edit_exam,
    finding_in,
    reviewing,
    stored,
    write_patients,
)
from tests.support import needs_module, phantom, records, run, save_png

FEMUR = {"x1": 250, "y1": 250, "x2": 550, "y2": 250}
DRAWN = {"plane": "femur", "shapes": {"femur": FEMUR}}


def table(*arguments):
    return list(csv.DictReader(run(*arguments, "--reviewed", "--csv", "-").stdout.splitlines()))


def test_every_route_needs_the_token_the_host_and_the_origin(scans):
    with reviewing(scans) as link:
        assert urlsplit(link).hostname == "127.0.0.1"
        for path in ("", "main.js", "api/exams", "api/files/0/frames/0", "api/table"):
            assert call(link, path)[0] == 200
            assert call(link[:-2] + "/", path)[0] == 403
            assert call(link, path, Host="example.test")[0] == 403
            assert call(link, path, Origin="http://example.test")[0] == 403
        for path in ("api/files/4/frames/0", "../routes.py", "%2e%2e/routes.py"):
            assert call(link, path)[0] == 404


def test_bad_edits_and_stale_tabs_save_nothing(scans):
    with reviewing(scans) as link:
        before = stored(link)
        for bad in (
            {"frame": 1},
            {"plane": "head"},
            {"finding": 7},
            {"file": 99},
            {"shapes": {"femur": FEMUR | {"x1": float("nan")}}},
            {"shapes": {"femur": FEMUR | {"x1": -40}}},
        ):
            assert edit(link, "femur", "Draw", **DRAWN | bad)[0] == 400
        assert edit(link, "femur", "Fine")[0] == 400
        assert edit(link, "femur", "SetScale", line=FEMUR, mm=0)[0] == 400
        assert stored(link) == before
        assert edit(link, "femur", "Draw", **DRAWN)[0] == 200
        assert edit(link, "femur", "Reject", stamp=before["stamp"])[0] == 409
        assert finding_in(stored(link), "femur")["review"] == "corrected"


def test_a_decision_survives_a_kill_and_a_moved_folder_and_reaches_measure_and_exam(scans):
    before = (scans / "femur.png").read_bytes()
    with reviewing(scans) as link:
        edit(link, "femur", "Draw", **DRAWN)
        edit(link, "abdomen", "Reject")
    scans.rename("moved")
    abdomen, femur, head, _ = records("moved", "--reviewed", "--mm-per-pixel", 0.1)
    assert femur["measurements"]["FL"]["mm"] == 30
    assert (femur["corrected"], head["corrected"], abdomen["reason"]) == (True, False, "rejected")
    assert "corrected" in run("exam", "moved/femur.png", "--reviewed", "--mm-per-pixel", 0.1).stdout
    assert Path("moved/femur.png").read_bytes() == before
    assert "from review were not used: 2." in run("exam", "moved", "--mm-per-pixel", 0.1).stdout


def test_the_chosen_view_fetuses_parts_and_dates_reach_exam_and_cohort():
    for name, seed in (("femur-1", 0), ("femur-2", 1)):
        save_png(Path("visit", f"{name}.png"), phantom("femur", seed).frame)
    scale = "--mm-per-pixel", 0.15
    with reviewing("visit", *scale) as link:
        edit(link, "femur-1", "Draw", **DRAWN)
        edit(link, "femur-2", "Draw", plane="femur", shapes={"femur": FEMUR | {"x2": 490}})
        assert stored(link)["fetuses"][0]["conflicts"]
        edit_exam(link, "SetDates", dated_by="age", when="24w0d", scan_date="2026-03-01")

        def lengths():
            by_exam, by_cohort = (
                sorted(
                    (r["fetus"], r["FL_mm"], r["dated_age_days"]) for r in table(c, "visit", *scale)
                )
                for c in ("exam", "cohort")
            )
            assert by_exam == by_cohort
            return by_exam

        edit(link, "femur-1", "Choose", is_chosen=True)
        edit(link, "femur-2", "Choose", is_chosen=True)
        assert lengths() == [("", "36.0", "168")]
        edit(link, "femur-1", "Assign", fetus="A")
        edit(link, "femur-2", "Assign", fetus="B")
        assert lengths() == [("A", "45.0", "168"), ("B", "36.0", "168")]
        edit(link, "femur-1", "Assign", fetus=None)
        edit(link, "femur-2", "Assign", fetus=None)
        edit(link, "femur-2", "Split", part="2", filed_patient="others")
        assert call(link, "api/exams")[1]["count"] == 2
        assert lengths() == [("", "36.0", ""), ("", "45.0", "168")]


def test_the_sheet_dates_the_exams_and_the_chart_shows_the_whole_pregnancy():
    Path("visits.csv").write_bytes(write_simulated_cohort(Path("cohort")))
    with reviewing("cohort/falling/week-34") as link:
        assert stored(link, "week-34")["chart"] is None
    with reviewing("cohort", "--visits", "visits.csv") as link:
        listed = call(link, "api/exams")[1]["exams"]
        exams = [call(link, f"api/exams/{each['id']}")[1] for each in listed]
    assert [each["concern"] for each in listed[:2]] == ["flagged", "flagged"]
    flags = [flag for exam in exams for fetus in exam["fetuses"] for flag in fetus["flags"]]
    assert any("has fallen" in flag for flag in flags)
    assert any("weights differ" in flag for flag in flags)
    assert all(exam["chart"] for exam in exams)


def test_the_most_doubtful_exam_is_listed_first():
    folder = write_patients("Anna", "Berta", "Carla")
    edit(
        served(folder),
        "thorax",
        "Draw",
        "Berta",
        **DRAWN | {"shapes": {"femur": FEMUR | {"x2": 450}}},
    )
    edit(served(folder), "femur", "Accept", "Berta")
    assert call(served(folder), "api/exams")[1]["exams"][0]["name"] == "Berta"


@needs_module("timm")
def test_correct_export_train_measure(scans):
    truth = phantom("femur").shapes["femur"]
    x2, y2 = truth.outline(9)[7].tolist()
    shorter = {"x1": truth.x1, "y1": truth.y1, "x2": x2, "y2": y2}
    with reviewing(scans) as link:
        edit(link, "femur", "Draw", plane="femur", shapes={"femur": shorter})
        Path("labels.zip").write_bytes(call(link, "api/labels")[1])
    assert "labels/calipers.csv" in zipfile.ZipFile("labels.zip").namelist()
    run("review", scans, "--export", "labels")
    (label,) = read_labels(Path("labels"), "train")
    assert label.shapes["femur"].length == pytest.approx(truth.length * 7 / 8, abs=0.05)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    run("train", "labels", "--engine", "net", "--out", "mine.onnx", "--steps", 30, env=one_thread)
    (shipped,) = records(scans / "femur.png")
    (tuned,) = records(scans / "femur.png", "--model", "mine.onnx")
    assert tuned["model"] != shipped["model"]
    assert tuned["measurements"]["FL"]["px"] < shipped["measurements"]["FL"]["px"]
    (corrected,) = records(scans / "femur.png", "--model", "mine.onnx", "--reviewed")
    assert corrected["measurements"]["FL"]["px"] == pytest.approx(truth.length * 7 / 8, abs=0.05)
