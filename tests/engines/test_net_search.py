"""How the default engine chooses among its findings, and when it looks again."""

import math
from dataclasses import replace

import numpy as np
import pytest

from fetometry import Ellipse, NoMeasurement, Plane
from fetometry.engines.model_files import SHIPPED
from fetometry.engines.net import passes
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.findings import Finding
from fetometry.engines.net.model import Limits, Tuning
from fetometry.engines.net.outlines import Outline
from fetometry.engines.net.passes import Viewer
from fetometry.engines.net.search import ViewSearch
from fetometry.engines.protocol import Detection
from fetometry.model.geometry import Box
from tests.support import phantom

CLEAR, UNCLEAR = 0.01, 0.05
LIMITS = Limits(least_evidence=0, sure_evidence=4, most_doubt=0.03)
TUNING = Tuning(limits=dict.fromkeys(Plane, LIMITS), candidate_reach=3, takes_second_looks=True)


@pytest.fixture(scope="module")
def loaded():
    return NetEngine(SHIPPED / "net.onnx")


@pytest.fixture
def engine(loaded, monkeypatch):
    monkeypatch.setattr(loaded.model, "tuning", TUNING)
    return loaded


def finding(plane, evidence, doubt=CLEAR, radius=50):
    outline = Outline(Ellipse(100, 100, radius, radius), 0, 1, 0)
    return Finding(Plane(plane), {plane: outline}, evidence, doubt, {}, {})


@pytest.fixture
def detect(engine, monkeypatch):
    def detect(first, second=(), given=None):
        monkeypatch.setattr(ViewSearch, "likeliest", Plane.HEAD)
        monkeypatch.setattr(ViewSearch, "first_findings", lambda _: iter(first))
        monkeypatch.setattr(ViewSearch, "second_findings", lambda _: iter(second))
        return engine.detect(np.zeros((200, 200), np.uint8), given)

    return detect


@pytest.mark.parametrize("first", [[], [finding("head", -1)], [finding("head", 6, UNCLEAR)]])
def test_a_second_look_rescues_a_scan_that_would_be_refused(detect, first):
    found = detect(first, [finding("head", 2, radius=60)])
    assert (found.is_candidate, found.shapes["head"].a) == (False, 60)


def test_a_second_look_never_makes_a_doubtful_view_sure(detect):
    assert detect([finding("head", 1)], [finding("head", 9)]).is_doubtful


def test_a_poor_outline_does_not_hand_the_scan_to_another_view(detect):
    with pytest.raises(NoMeasurement) as refusal:
        detect([finding("head", 6, UNCLEAR), finding("abdomen", 1)])
    assert (refusal.value.reason, refusal.value.plane) == ("poor-fit", "head")


def test_nor_does_a_sure_second_proposal_take_it_from_a_view_with_more_evidence(detect):
    with pytest.raises(NoMeasurement) as refusal:
        detect([finding("head", 8, UNCLEAR), finding("abdomen", 5)])
    assert refusal.value.plane == "head"


def test_only_a_clear_outline_within_reach_is_a_candidate(detect):
    assert detect([finding("head", -2.9)]).is_candidate
    for weak, reason in (
        (finding("head", -3.1), "other-view"),
        (finding("head", -1, UNCLEAR), "uncertain-view"),
    ):
        with pytest.raises(NoMeasurement) as refusal:
            detect([weak])
        assert refusal.value.reason == reason


def test_a_closer_look_cannot_overrule_what_the_whole_frame_shows(engine, monkeypatch):
    """Here the closer look sees a femur, as it may in a piece of a skull."""
    femur = Viewer(phantom("femur").frame, engine.model.outline).whole
    monkeypatch.setattr(Viewer, "closer", lambda _: femur)
    zoomed = []
    monkeypatch.setattr(Viewer, "zoom", lambda _, plane, first: zoomed.append(plane))
    search = ViewSearch(engine.model, phantom("head").frame, None)
    list(search.second_findings())
    assert zoomed.count("head") == 2


def test_a_model_whose_limits_were_set_without_second_looks_takes_none(engine):
    frame = phantom("head").frame
    assert len(list(ViewSearch(engine.model, frame, None).second_findings())) >= 1
    engine.model.tuning = replace(TUNING, takes_second_looks=False)
    assert not list(ViewSearch(engine.model, frame, None).second_findings())


def test_an_interval_allows_for_the_outlines_doubt_and_for_the_site():
    tuning = Tuning(interval_factors={"AC": 3, "HC": 2}, site_margins={"AC": 0.08})
    assert tuning.margins(0.02) == pytest.approx({"AC": math.hypot(0.06, 0.08), "HC": 0.04})


def test_a_plane_that_is_given_gets_the_outline_that_was_offered_as_a_candidate(detect):
    first, second = [finding("head", -2)], [finding("head", -1, radius=60)]
    assert detect(first, second, Plane.HEAD).shapes == detect(first, second).shapes


def test_a_dark_scan_is_seen_whole_though_only_a_patch_of_it_shows_speckle(loaded, monkeypatch):
    femur = phantom("femur")
    x, y = femur.shapes["femur"].ends[0].round().astype(int).tolist()
    monkeypatch.setattr(passes, "scan_box", lambda _: Box(x - 30, y + 10, x + 30, y + 70))
    found = loaded.detect(femur.frame, None).shapes["femur"]
    assert found.length == pytest.approx(femur.shapes["femur"].length, rel=0.03)


@pytest.mark.parametrize(
    ("was_doubtful", "evidence", "is_followed"),
    [(False, 5, True), (False, 1, False), (True, 1, True), (True, -1, False)],
)
def test_a_clip_is_searched_afresh_when_its_view_loses_its_standing(
    engine, monkeypatch, was_doubtful, evidence, is_followed
):
    followed = finding("head", evidence, radius=60)
    monkeypatch.setattr(ViewSearch, "followed", lambda *_: followed)
    monkeypatch.setattr(ViewSearch, "likeliest", Plane.HEAD)
    monkeypatch.setattr(ViewSearch, "first_findings", lambda _: iter([finding("head", 9)]))
    previous = Detection(Plane.HEAD, {}, confidence=0, is_doubtful=was_doubtful)
    found = engine.detect(np.zeros((200, 200), np.uint8), None, previous)
    assert (found.shapes["head"].a == 60) == is_followed
