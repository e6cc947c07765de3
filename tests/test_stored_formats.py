"""What users have stored must open in every later release. These samples never change."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fetometry import Result, Segment, UsageError, measure
from fetometry.decisions.store import DecisionStore, content_key
from fetometry.engines.loading import load_engine
from fetometry.engines.model_files import SHIPPED, save_arrays
from tests.review.support import edit, reviewing
from tests.support import phantom, records

STORED = Path(__file__).with_name("stored")
SHIPPED_MODELS = "cpbt.npz", "invariant.npz", "net.onnx"
# Small models that 0.1.0 trained on phantoms, and what it measured with each.
MODELS_1 = {
    "net": ("head", "HC", 1166.43),
    "cpbt": ("head", "HC", 1164.27),
    "invariant": ("thorax", "heart_radius", 110.47),
}
# The same for 0.2.0, with its confidence, which rests on every part of the model.
CLASSICAL_MODELS_2 = {
    "cpbt": ("femur", "FL", 196.11, 0.9178),
    "invariant": ("thorax", "heart_radius", 121.86, 0.9928),
    "invariant-published": ("thorax", "heart_radius", 119.65, 0.8104),
}
RECORD_1 = """{"source": "a.png", "frame": 0, "pane": 0, "status": "measured", "reason": null,
"message": null, "plane": "femur", "subplane": null, "engine": "net", "mm_per_pixel": [0.1, 0.1],
"scale_source": "flag", "shapes": {"femur": {"x1": 0, "y1": 0, "x2": 300, "y2": 0}},
"measurements": {"FL": {"px": 300, "mm": 30, "ci95_px": [294, 306], "ci95_mm": [29.4, 30.6],
"margin": 0.02, "spread": null}}, "confidence": 0.9, "good_frames": null, "notes": [],
"review": null, "study_uid": null, "image_uid": null, "overlay": null, "model": "net-0",
"version": "0.1.0", "corrected": false, "format": 1}"""
DECISIONS_1 = """
PRAGMA application_id = 1178948687;
PRAGMA user_version = 1;
CREATE TABLE revisions (content, revision, saved_at, decisions, automatic);
INSERT INTO revisions VALUES ('abc', 1, '2027-01-02T00:00:00+00:00', '[{"verdict": "corrected",
"frame": 0, "pane": 0, "plane": "femur", "shapes": {"femur": {"x1": 0, "y1": 0, "x2": 9, "y2": 0}},
"replaces": "femur", "ruler_mm_per_pixel": 0.1}]', '[]');
"""


def database(script):
    with closing(sqlite3.connect("stored.sqlite")) as connection:
        connection.executescript(script)
    return Path("stored.sqlite")


def test_a_record_of_format_1():
    added = {"doubtful": False, "quality": {}, "fetus": None, "part": None, "chosen": False}
    added |= {"candidate": None, "calipers": [], "printed": []}
    added |= {"printed_fetus": None, "banner_age_days": None, "drawn": []}
    added |= {"forced": None, "image_size": None}
    added |= {"cause": None, "notices": []}
    assert json.loads(Result.from_json(RECORD_1).to_json()) == json.loads(RECORD_1) | added


def test_a_record_keeps_a_name_that_is_not_valid_unicode():
    result = Result(source=b"caf\xe9.png".decode(errors="surrogateescape"))
    assert Result.from_json(result.to_json()) == result


def test_a_record_may_lack_a_key_or_have_one_more():
    result = Result.from_json('{"format": 1, "source": "a.png", "plane": "head", "later": 1}')
    assert (result.plane, result.notes, result.review) == ("head", (), None)


@pytest.mark.parametrize(
    "line", ["", "[]", '{"format": 1}', '{"format": 1, "source": 3}', '{"format": 2}']
)
def test_what_is_no_record_is_a_wrong_call(line):
    with pytest.raises(UsageError, match="record"):
        Result.from_json(line)


@pytest.mark.parametrize("engine", MODELS_1)
def test_a_model_of_format_1_measures_as_it_did(engine):
    plane, name, px = MODELS_1[engine]
    (result,) = measure(phantom(plane).frame, model=next(STORED.glob(f"{engine}-1.*")), plane=plane)
    assert (result.engine, result.measurements[name].px) == (engine, pytest.approx(px, abs=0.5))


@pytest.mark.parametrize("model", CLASSICAL_MODELS_2)
def test_a_classical_model_of_format_2_measures_as_it_did(model):
    plane, name, px, confidence = CLASSICAL_MODELS_2[model]
    (result,) = measure(phantom(plane).frame, model=STORED / f"{model}-2.npz", plane=plane)
    assert result.measurements[name].px == pytest.approx(px, abs=0.5)
    assert result.confidence == pytest.approx(confidence, abs=0.002)


def test_a_net_of_format_2_measures_as_it_did():
    """The outliner above with a tiny judge, saved by 0.2.0. The confidence rests on that judge."""
    (result,) = measure(phantom("head").frame, model=STORED / "net-2.onnx", plane="head")
    hc = result.measurements["HC"]
    assert result.model == "net-d06b336fbb44"
    assert (hc.px, hc.margin, result.confidence) == pytest.approx((1166.43, 0.01751, 0.9326), 1e-3)


@pytest.mark.parametrize(
    "path",
    [*(SHIPPED / name for name in SHIPPED_MODELS), *sorted(STORED.glob("net-*"))],
    ids=lambda path: path.name,
)
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_model_with_a_zeroed_stretch_is_refused(path, share):
    content = bytearray(path.read_bytes())
    start, size = int(share * len(content)), min(65_536, len(content) // 8)
    content[start : start + size] = bytes(size)
    Path("damaged").write_bytes(content)
    with pytest.raises(UsageError, match="damaged"):
        load_engine(model=Path("damaged"))


def test_decisions_of_format_1():
    revision, review = DecisionStore(database(DECISIONS_1)).load("abc")
    assert (revision, review.decisions[0].shapes) == (1, {"femur": Segment(0, 0, 9, 0)})


def test_decisions_of_format_1_apply_and_outlast_a_save_beside_them(scans):
    stored = database(DECISIONS_1.replace("abc", content_key(str(scans / "femur.png"))))

    def femur():
        (record,) = records(scans / "femur.png", "--decisions", stored)
        return record["review"], record["scale_source"], record["measurements"]["FL"]["mm"]

    assert femur() == ("corrected", "ruler", 0.9)
    with reviewing(scans, "--decisions", stored) as link:
        assert edit(link, "head", "Reject")[0] == 200
        assert edit(link, "femur", "Assign", fetus="A")[0] == 200
    assert femur() == ("corrected", "ruler", 0.9)


def test_another_programs_database_is_left_alone():
    with pytest.raises(UsageError, match="not a decisions file"):
        DecisionStore(database("CREATE TABLE theirs (x);"), create=True)


def test_a_model_of_a_later_format_asks_for_an_update():
    save_arrays(Path("later"), {"format": 99, "engine": "cpbt"}, {})
    with pytest.raises(UsageError, match="Update fetometry"):
        load_engine(model=Path("later"))
