"""The shipped models on the test split. Each must stay near the figures of docs/accuracy.md."""

import math
import re
from functools import cache

import numpy as np
import pytest

from benchmarks import anomalies, unseen_site, views
from benchmarks.common import labels
from fetometry import read
from fetometry.engines.loading import load_engine
from fetometry.labels.evaluation import evaluate
from fetometry.model.biometry import biometry
from fetometry.model.vocabulary import OFF_PLANE, Subplane
from fetometry.parallel import thread_map
from fetometry.settings import Settings
from tests.support import ROOT, needs_shared

pytestmark = needs_shared
PUBLISHED = (ROOT / "docs/accuracy.md").read_text()
OUTER = "barcelona, outer skull"
ROWS = [("HC", "hc18"), ("BPD", "hc18"), ("HC", OUTER), ("AC", "barcelona"), ("FL", "barcelona")]


def published_share(row):
    return float(re.search(rf"\| {row} +\| \d+ of \d+ \(([\d.]+)%", PUBLISHED)[1]) / 100


def published_mean(engine, measure, group):
    section = PUBLISHED.partition(f"## {engine}\n")[2]
    return float(re.search(rf"\| {measure}, {group} +\|.*?\|.*?\| ([\d.]+)", section)[1])


@pytest.mark.parametrize("engine", ["net", "cpbt"])
def test_errors_are_as_published(engine):
    outlined = [label for label in labels("test") if label.shapes and label.source != "focus"]
    found = {
        (a.measure, a.group): a for a in evaluate(outlined, Settings.of(engine=engine)).agreements()
    }
    for key in ROWS:
        assert found[key].percent.mean == pytest.approx(published_mean(engine, *key), rel=0.2), key
        assert found[key].refused_share <= 0.06, key
    if engine == "net":
        assert abs(found["HC", OUTER].percent.bias) < 0.8


def test_the_invariant_engine_beats_its_paper_on_real_hearts():
    (hearts,) = evaluate(labels("test", "focus"), Settings.of(engine="invariant")).localisations()
    assert hearts.hit_share >= 0.92
    assert hearts.mean_radii <= 0.17


@cache
def outcomes():
    scans = labels("test")
    return list(zip(scans, thread_map(views.measured, scans), strict=True))


def test_intervals_hold_their_share_before_the_allowance_for_another_site():
    """These scans are from the centres that it learned from."""
    site_margins = load_engine().model.tuning.site_margins
    is_inside = []
    for label, result in outcomes():
        truth = biometry(label.outer_shapes)
        for name in {"HC", "BPD", "AC", "FL"} & truth.keys() & result.measurements.keys():
            ours = result.measurements[name]
            own_margin = math.sqrt(ours.margin**2 - site_margins[name] ** 2)
            is_inside.append(abs(truth[name] / ours.px - 1) <= own_margin)
    assert 0.92 <= np.mean(is_inside) <= 0.98


def test_standard_views_are_measured_and_others_are_not():
    others = [bool(r.measurements) for label, r in outcomes() if label.plane == "other"]
    assert np.mean(others) < 0.01
    for plane in ("head", "abdomen", "femur", "thorax"):
        standard = [p for p in outcomes() if p[0].plane == plane and p[0].subplane not in OFF_PLANE]
        measured = np.mean([views.is_right(*pair) for pair in standard])
        assert measured >= published_share(plane) - 0.025, plane
    cerebellar = [r for label, r in outcomes() if label.subplane == Subplane.CEREBELLAR]
    assert np.mean([not r.is_biometry_plane for r in cerebellar]) >= 0.93
    assert {r.reason for _, r in outcomes()} >= {"uncertain-view", "other-view", "poor-fit"}
    assert 0 < np.mean([r.doubtful for _, r in outcomes() if r.measurements]) < 0.15


@pytest.mark.parametrize("structure", ["head", "abdomen"])
def test_painted_anomalies_keep_their_view(structure):
    scans = [s for s in labels("test") if structure in s.shapes and s.subplane not in OFF_PLANE]
    kept, as_another = [], []
    for label in scans[:: len(scans) // 6]:
        frame, shape = read(label.image).frame(), label.outer_shapes[structure]
        for paint in anomalies.ANOMALIES[structure].values():
            _, is_kept, is_another, _ = anomalies.outcome(
                frame, label.plane, structure, shape, paint, model=None
            )
            kept.append(is_kept)
            as_another.append(is_another)
    assert np.mean(kept) >= 0.9
    assert not any(as_another)


def test_most_of_an_unseen_sites_calipers_lie_inside_the_intervals():
    uganda = [label for label in labels("test", "africa") if "UGA" in label.image.name]
    compared = [unseen_site.against_calipers(label, model=None) for label in uganda[::2]]
    assert np.mean([is_inside for _, is_inside in filter(None, compared)]) >= 0.75
