import json

import numpy as np
import pytest

from fetometry import Result, measure
from fetometry.engines.net.outlines import Outline
from fetometry.measuring.sources import engine_for
from fetometry.settings import Settings
from tests.support import as_candidates, phantom


def as_unclear(monkeypatch, share_of_limit):
    most_doubt = engine_for(Settings()).model.limits("femur").most_doubt
    monkeypatch.setattr(Outline, "doubt", share_of_limit * most_doubt)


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


@pytest.mark.parametrize("plane", [None, "femur"])
@pytest.mark.parametrize(("share_of_limit", "is_offered"), [(1.2, True), (1.4, False)])
def test_an_outline_that_is_a_little_unclear_is_refused_but_not_hidden(
    monkeypatch, plane, share_of_limit, is_offered
):
    frame = phantom("femur").frame
    as_unclear(monkeypatch, share_of_limit)
    (result,) = measure(frame, plane=plane)
    assert (result.reason, result.measurements) == ("poor-fit", {})
    assert (result.candidate is not None) == is_offered


def test_a_clip_of_unclear_outlines_is_refused_as_such(monkeypatch):
    as_unclear(monkeypatch, 1.2)
    (result,) = measure(np.stack([phantom("femur").frame] * 8))
    assert (result.reason, result.candidate) == ("poor-fit", None)
