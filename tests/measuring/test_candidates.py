import json

import numpy as np

from fetometry import Result, measure
from tests.support import as_candidates, phantom


def test_a_good_outline_with_too_little_evidence_is_refused_with_its_numbers(monkeypatch):
    frame = phantom("abdomen").frame
    as_candidates(monkeypatch, frame)
    (measured,) = measure(frame, mm_per_pixel=0.15, plane="abdomen")
    (refused,) = measure(frame, mm_per_pixel=0.15)

    assert (refused.status, refused.reason) == ("refused", "uncertain-view")
    assert not refused.measurements and not refused.shapes
    record, wanted = json.loads(refused.to_json()), json.loads(measured.to_json())
    assert wanted["candidate"] is None
    for key in ("plane", "shapes", "measurements"):
        assert record["candidate"][key] == wanted[key]
    assert Result.from_json(refused.to_json()) == refused
    assert refused.with_candidate_measured().measurements == measured.measurements


def test_a_given_plane_confirms_a_candidate(monkeypatch):
    frame = phantom("femur").frame
    as_candidates(monkeypatch, frame)
    (result,) = measure(frame, plane="femur")
    assert (result.status, result.doubtful, result.candidate) == ("measured", True, None)


def test_a_candidate_must_pass_the_checks_that_a_measurement_does(monkeypatch):
    grey = phantom("femur").frame
    as_candidates(monkeypatch, grey)
    x, y = phantom("femur").shapes["femur"].ends[0].round().astype(int)
    coloured = np.dstack([grey] * 3)
    coloured[y - 25 : y + 25, x - 25 : x + 25, 0] = 255
    (result,) = measure(coloured)
    assert (result.status, result.candidate) == ("refused", None)
