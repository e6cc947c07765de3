"""What users have stored must open in every later release. These samples never change."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fetometry import Result, Segment, UsageError
from fetometry.engines.loading import load_engine
from fetometry.engines.model_files import save_arrays
from fetometry.labels.decisions import DecisionStore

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
    assert json.loads(Result.from_json(RECORD_1).to_json()) == json.loads(RECORD_1)


def test_decisions_of_format_1():
    revision, (decision,) = DecisionStore(database(DECISIONS_1)).load("abc")
    assert (revision, decision.shapes) == (1, {"femur": Segment(0, 0, 9, 0)})


def test_another_programs_database_is_left_alone():
    with pytest.raises(UsageError, match="not a decisions file"):
        DecisionStore(database("CREATE TABLE theirs (x);"), create=True)


def test_a_model_of_a_later_format_asks_for_an_update():
    save_arrays(Path("later"), {"format": 99, "engine": "cpbt"}, {})
    with pytest.raises(UsageError, match="Update fetometry"):
        load_engine(model=Path("later"))
