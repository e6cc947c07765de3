"""Review's export is split by patient, can be traced back, and is scored honestly."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import Plane, UsageError, measure
from fetometry.decisions.decision import Decision, Review
from fetometry.decisions.store import Change, DecisionStore, content_key
from fetometry.labels.export import _tested
from fetometry.labels.format import read_labels
from fetometry.labels.patients import ScanOwner, checked_pattern, patients_of
from fetometry.model.geometry import enlarged
from fetometry.scans.header import Header
from tests.support import phantom, run, save_png


def header(id_key="", study=""):
    return Header({"StudyInstanceUID": study} if study else {}, id_key=id_key)


def groups(scans, pattern=None):
    """Each scan's patient, numbered in the order in which they first appear."""
    owners = [ScanOwner(f"/export/{path}", *rest) for path, *rest in scans]
    keys = patients_of(owners, "/export", checked_pattern(pattern))
    return [list(dict.fromkeys(keys)).index(key) for key in keys]


@pytest.mark.parametrize(
    ("scans", "expected"),
    [
        ([("ann/may/1.png",), ("ann/june/1.png",), ("bea/1.png",)], [0, 0, 1]),
        ([("a/1.png", None, "007"), ("b/1.png", None, "7")], [0, 0]),
        ([("Pt 018/1.png",), ("pt18/1.png",), ("pt180/1.png",)], [0, 0, 1]),
        ([("1.png",), ("2.png",)], [0, 0]),
        ([("a/1", header("7")), ("b/1", header("7")), ("a/2", header("8"))], [0, 0, 1]),
        ([("1", header(study="1.1")), ("2", header(study="1.2"))], [0, 1]),
        ([("a/1", header(study="1.1")), ("b/1", header(study="1.1"))], [0, 0]),
        ([("a/1", header("7")), ("a/2.png",), ("b/1", header("7"))], [0, 0, 0]),
        ([("a/1.png", None, "P1"), ("b/1.png", None, "p1"), ("a/x/1.png", None, "P2")], [0, 0, 1]),
    ],
)
def test_a_woman_is_known_by_her_id_or_her_folder(scans, expected):
    assert groups(scans) == expected


def test_a_pattern_may_have_a_group_for_each_way_of_naming_her():
    owners = [ScanOwner(f"/export/{name}.png") for name in ("P012_a", "case-12_b", "case-13_a")]
    first, second, third = patients_of(owners, "/export", checked_pattern(r"P(\d+)|case-(\d+)"))
    assert first == second != third


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("{woman}/{view}.png", [0, 1, 2] * 2),
        ("{woman}/{view}/1.png", [0, 1, 2] * 2),
        ("{view}/{woman}/1.png", [0, 1, 2] * 2),
        ("{view}/{woman}.png", [0] * 6),
        ("{view}/{woman}-{view}/1.png", [0] * 6),
        ("{woman}-{view}/1.png", [0] * 6),
    ],
)
def test_folders_that_keep_the_views_apart_are_no_women(layout, expected):
    scans = [
        (layout.format(view=view, woman=woman), None, "", view)
        for view in (Plane.HEAD, Plane.FEMUR)
        for woman in ("ann", "bea", "cat")
    ]
    assert groups(scans) == expected


def test_a_misfiled_scan_or_many_women_with_one_view_do_not_change_that():
    by_view = [(f"{view}/{n}.png", None, "", view) for view in Plane for n in range(5)]
    assert set(groups([*by_view, ("head/stray.png", None, "", Plane.FEMUR)])) == {0}
    heads = [(f"{n}/head.png", None, "", Plane.HEAD) for n in range(40)]
    femurs = [(f"{n}/femur.png", None, "", Plane.FEMUR) for n in range(3)]
    assert len(set(groups(heads + femurs))) == 40


def test_a_pattern_finds_her_in_a_flat_folder_and_must_fit_every_scan():
    scans = [("P1_head.png",), ("p1_femur.png",), ("P12_head.png",)]
    assert groups(scans, r"p\d+") == [0, 0, 1]
    with pytest.raises(UsageError, match=r"is not in x\.png"):
        groups([*scans, ("x.png",)], r"p\d+")
    with pytest.raises(UsageError, match="no regular expression"):
        groups(scans, "(")


@given(st.sets(st.text(), min_size=1), st.sets(st.text()))
def test_both_sides_get_a_correction_if_there_are_two(corrected, others):
    tested = _tested(corrected | others, corrected)
    assert corrected - tested
    assert corrected & tested or len(corrected) == 1


def test_an_export_can_be_tested_on_and_accepted_shapes_are_not_scored():
    changes = []
    for seed in range(4):
        for plane in (Plane.HEAD, Plane.FEMUR):
            path = save_png(Path(f"scans/Woman {seed}/{plane}.png"), phantom(plane, seed).frame)
            (result,) = measure(path)
            decision = Decision("accepted", 0, 0, plane, result.shapes)
            if plane == Plane.FEMUR:
                longer = {"femur": enlarged(result.shapes["femur"], 1.1)}
                decision = Decision("corrected", 0, 0, plane, longer, is_redrawn=True)
            changes.append(Change(content_key(str(path)), 0, Review((decision,)), []))
    DecisionStore(Path("decided"), create=True).save(changes)

    Path("visits.csv").write_text("folder,patient_id\nWoman 0,A\nWoman 1,B\nWoman 3,A\n")
    options = "--decisions", "decided", "--visits", "visits.csv", "--identify"
    run("review", "scans", "--export", "labels", *options)
    train, test = (read_labels(Path("labels"), split) for split in ("train", "test"))
    assert {label.patient for label in train}.isdisjoint(label.patient for label in test)
    key = list(csv.DictReader(Path("labels-key.csv").read_text("utf-8-sig").splitlines()))
    patients = [row["patient"] for row in sorted(key, key=lambda row: row["original"])]
    assert list(map(patients.index, patients)) == [0, 0, 2, 2, 4, 4, 0, 0]
    assert {Path("labels", row["image"]) for row in key} == {each.image for each in train + test}
    assert "Woman" not in Path("labels/scans.csv").read_text()

    assert "not scored because a model drew them" in run("evaluate", "labels", "--out", "e").stdout
    (only,) = json.loads(Path("e/summary.json").read_text())["agreement"]
    assert only["measure"] == "FL"
    assert only["percent"]["bias"] == pytest.approx(100 / 1.1 - 100, abs=0.1)
