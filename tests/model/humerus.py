"""Run by test_anatomy.py, on a copy of the package whose table has a humerus."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
from PIL import Image

from fetometry import Plane, Result, Segment, measure
from fetometry.decisions.decision import Decision, Review
from fetometry.decisions.store import Change, DecisionStore, content_key
from fetometry.labels.format import read_labels
from fetometry.review.page_data import vocabulary
from tests.support import dicom, phantom, run, save_dicom

bone = Segment(100, 40, 300, 40)
scan = save_dicom(Path("scans/arm"), dicom(phantom("other").frame))
decision = Decision("corrected", 0, 0, Plane.HUMERUS, {"humerus": bone})
DecisionStore(Path("decided"), create=True).save(
    [Change(content_key(str(scan)), 0, Review((decision,)), [])]
)

run("review", "scans", "--decisions", "decided", "--export", "labels")
assert read_labels(Path("labels"), "train")[0].shapes == {"humerus": bone}

run(
    "measure",
    "scans",
    "--decisions",
    "decided",
    "--jsonl",
    "r.jsonl",
    "--csv",
    "r.csv",
    "--overlays",
    "drawn",
)
result = Result.from_json(Path("r.jsonl").read_text())
assert result.measurements["HL"].mm == pd.read_csv("r.csv").HL_mm[0] == 30
red, _, blue = np.asarray(Image.open(result.overlay).convert("RGB"))[40, 100].astype(int)
assert red - blue > 150

run(
    "exam", "scans", "--decisions", "decided", "--csv", "e.csv", "--html", "e.html", "--sr", "e.dcm"
)
assert pd.read_csv("e.csv").HL_mm[0] == 30
assert "Humerus length" in Path("e.html").read_text()
items = pydicom.dcmread(io.BytesIO(Path("e.dcm").read_bytes())).ContentSequence[-1].ContentSequence
(length,) = items[0].ContentSequence
assert length.ConceptNameCodeSequence[0].CodeValue == "11966-9"
assert (length.MeasuredValueSequence[0].NumericValue, length.ContentSequence[0].GraphicData[0]) == (
    30,
    100.5,
)

assert any(
    each["plane"] == "humerus" and each["is_line"] for each in vocabulary("who")["drawables"]
)
assert measure(phantom("femur").frame)[0].plane == "femur", "a saved model still means what it did"
print("All through")
