from dataclasses import astuple, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import UsageError, measure
from fetometry.engines.cpbt import haar, poses
from fetometry.engines.cpbt.ends import with_other_ends
from fetometry.engines.cpbt.model import save_detectors
from fetometry.engines.cpbt.regions import Canvas
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.training.boosting import Grower
from fetometry.engines.cpbt.tree import posteriors
from fetometry.engines.holdout import least_score
from fetometry.engines.loading import load_engine
from fetometry.model.geometry import Ellipse, Segment, affine
from tests.engines import numpy_oracle
from tests.support import phantom, records, run, true_px

HALF_SIZES = np.array([[16.0, 12.5], [11.3, 14.0]])


def noise_canvas(seed):
    image = np.random.default_rng(seed).integers(0, 256, (60, 70), np.uint8)
    return image, Canvas(image, affine(1, 1))


def grown(is_full, seed=0):
    """A tree for a task that no single node solves."""
    rng = np.random.default_rng(seed)

    def samples(is_positive):
        bins = rng.normal(128, 25, (4000, 20)).astype(np.uint8)
        return bins[((bins[:, 0] > 128) ^ (bins[:, 1] > 120)) == is_positive]

    features = haar.random_features(rng, 20, 0.05, is_line=False)
    return Grower(rng, features, (3, 3, 3), is_full, lambda _: samples(False)).tree(
        samples(True), 0.5
    )


def test_a_haar_feature_is_a_difference_of_means_over_the_contrast():
    image, canvas = noise_canvas(0)
    left_less_right = np.array([[-0.5, -0.25, 0, 0.25, 0, -0.25, 0.5, 0.25, 0]], np.float32)
    binned = haar.binned_responses(
        canvas.sums, canvas.squares, np.array([[30, 30]]), np.array([16.0, 16.0]), left_less_right
    )
    expected = (image[26:34, 22:30].mean() - image[26:34, 30:38].mean()) / (
        image[14:46, 14:46].std() + 4
    )
    assert binned.item() == int(expected / haar.BIN_WIDTH + 128)


def test_the_constrained_tree_has_one_child_a_node_and_the_full_tree_two():
    assert [np.count_nonzero(np.diff(grown(is_full).first_stump)) for is_full in (False, True)] == [
        3,
        7,
    ]


def test_growing_is_seeded():
    assert all(map(np.array_equal, grown(True), grown(True)))
    assert not np.array_equal(grown(True).votes, grown(True, seed=1).votes)


@pytest.mark.parametrize("is_full", [False, True])
@given(seed=st.integers(0, 1000))
def test_the_compiled_posterior_equals_the_oracle(is_full, seed):
    corners = np.random.default_rng(seed).integers(20, 40, (25, 2))
    arguments = noise_canvas(seed)[1], corners, HALF_SIZES, grown(is_full)
    np.testing.assert_allclose(
        posteriors(*arguments), numpy_oracle.posteriors(*arguments), rtol=1e-6
    )


def test_a_region_off_its_canvas_is_never_read():
    with pytest.raises(ValueError, match="leaves its canvas"):
        posteriors(noise_canvas(0)[1], np.array([[5, 30]]), HALF_SIZES, grown(False))


def test_the_whole_search_equals_the_oracles():
    detector, frame = load_engine("cpbt").detectors["abdomen"], phantom("abdomen").frame
    compiled, plain = (
        detector.detect(frame, form)[0] for form in (posteriors, numpy_oracle.posteriors)
    )
    assert astuple(compiled) == pytest.approx(astuple(plain), abs=0.05)


@pytest.mark.parametrize(("plane", "name"), [("head", "HC"), ("abdomen", "AC"), ("femur", "FL")])
def test_the_shipped_models_find_a_phantom(plane, name):
    (result,) = measure(phantom(plane).frame, engine="cpbt", plane=plane)
    assert result.measurements[name].px == pytest.approx(true_px(plane, name), rel=0.06)


def along_the_femur(share):
    """A point on the phantom's shaft, from 0 at one end to 1 at the other."""
    start, end = phantom("femur").shapes["femur"].outline(2)
    return start + share * (end - start)


@pytest.mark.parametrize("share", [0.8, 1.25])
def test_a_femurs_false_end_slides_to_its_true_one(share):
    detector, simulated = load_engine("cpbt").detectors["femur"], phantom("femur")
    wrong = Segment(*along_the_femur(0), *along_the_femur(share))
    rivals = with_other_ends(Search(simulated.frame, detector.anatomy), wrong, detector.method.ends)
    assert min(poses.distance(simulated.shapes["femur"], rival) for rival in rivals) < 0.1


def test_a_femur_with_a_gap_that_could_be_its_end_is_refused():
    frame = phantom("femur").frame.copy()
    gap = along_the_femur(0.8).round().astype(int).tolist()
    cv2.circle(frame, gap, radius=14, color=40, thickness=cv2.FILLED)
    assert measure(frame, engine="cpbt", plane="femur")[0].reason == "poor-fit"


def test_threads_change_no_result(monkeypatch):
    detector, found = load_engine("cpbt").detectors["head"], set()
    for threads in "14444":
        monkeypatch.setenv("FETOMETRY_THREADS", threads)
        found.add(detector.detect(phantom("head").frame))
    assert len(found) == 1


def test_train_then_measure_and_evaluate_with_the_model(labels):
    run("train", labels, "--engine", "cpbt", "--plane", "abdomen", "--out", "mine")
    (record,) = records(labels / "abdomen-7.png", "--plane", "abdomen", "--model", "mine")
    assert record["engine"] == "cpbt"
    assert record["measurements"]["AC"]["px"] == pytest.approx(
        true_px("abdomen", "AC", 7), rel=0.04
    )
    assert "AC, phantom" in run("evaluate", labels, "--model", "mine").stdout
    assert (
        "--overwrite" in run("train", labels, "--engine", "cpbt", "--out", "mine", status=2).stderr
    )


def test_a_few_femurs_teach_a_tree_for_their_ends(labels):
    run("train", labels, "--engine", "cpbt", "--plane", "femur", "--out", "mine")
    assert load_engine(model=Path("mine")).detectors["femur"].method.ends is not None
    (result,) = measure(labels / "femur-7.png", model="mine", plane="femur")
    assert result.measurements["FL"].px == pytest.approx(true_px("femur", "FL", 7), rel=0.06)


def test_a_damaged_model_never_reaches_the_compiled_loop():
    shipped = load_engine("cpbt").detectors["head"]
    tree = shipped.method.coarse
    method = replace(shipped.method, coarse=tree._replace(children=tree.children + 99))
    save_detectors(Path("bad.npz"), {"head": replace(shipped, method=method)})
    with pytest.raises(UsageError, match="damaged"):
        load_engine(model=Path("bad.npz"))


@pytest.mark.parametrize(("shown", "told"), [("femur", "head"), ("head", "femur")])
def test_a_scan_of_another_plane_is_refused(shown, told):
    assert measure(phantom(shown).frame, engine="cpbt", plane=told)[0].reason == "not-found"


def test_the_least_evidence_is_the_models_own():
    shipped, frame = load_engine("cpbt").detectors["head"], phantom("head").frame
    evidence = shipped.detect(frame)[1]
    for name, gap in (("lenient", -0.1), ("strict", 0.1)):
        save_detectors(Path(name), {"head": replace(shipped, least_evidence=evidence + gap)})
    statuses = [
        measure(frame, model=name, plane="head")[0].status for name in ("lenient", "strict")
    ]
    assert statuses == ["measured", "refused"]


def test_as_published_it_has_two_trees_on_grey_levels_and_vouches_for_nothing(labels):
    run("train", labels, "--engine", "cpbt", "--plane", "head", "--as-published", "--out", "paper")
    detector = load_engine(model=Path("paper")).detectors["head"]
    assert detector.least_evidence is None
    assert [tree.features[:, 8].max() for tree in astuple(detector.method)] == [0, 0]
    (result,) = measure(labels / "head-7.png", model="paper", plane="head")
    assert result.doubtful
    assert result.measurements["HC"].px == pytest.approx(true_px("head", "HC", 7), rel=0.08)


@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.booleans())
def test_a_correction_leads_from_any_pose_to_its_target(seed, is_line, is_upright, is_mirrored):
    rng = np.random.default_rng(seed)
    typical = np.array([200, 150, 80, 60, rng.uniform(0, 180)])
    start, target = (
        Segment.around(x, y, a, angle_deg) if is_line else Ellipse(x, y, a, b, angle_deg)
        for x, y, a, b, angle_deg in typical + rng.uniform(-3, 3, (2, 5))
    )
    pose = poses.pose_of(start, is_upright and not is_line, is_mirrored)
    reached = poses.corrected(pose, poses.correction(pose, target))
    assert np.abs(target.signed_distance(*reached.outline().T)).max() < 1e-3
    assert reached.radius == pytest.approx(target.radius)


def test_a_few_negatives_cannot_make_a_side_branch_look_certain():
    rng, negatives = np.random.default_rng(0), np.zeros((500, 2), np.uint8)
    positives = np.repeat(np.array([[200, 0], [0, 200]], np.uint8), (19_800, 200), axis=0)
    features = haar.random_features(rng, 2, 0.05, is_line=False)
    tree = Grower(rng, features, (1, 1), True, lambda _: negatives).tree(positives, 1e-4)
    usual, rare = tree.children[0, 1], tree.children[tree.children[0, 0], 1]
    assert tree.priors[rare] < tree.priors[0] < tree.priors[usual]


@pytest.mark.parametrize(
    ("right", "wrong", "least"),
    [(50, range(101), 90), (95, range(101), 95), (200, range(101), 99.5), (-3, [], -3), (3, [], 0)],
)
def test_the_least_score_follows_the_right_scans_within_what_wrong_ones_allow(right, wrong, least):
    assert least_score([right] * 10, wrong, most_passed_share=0.1) == least
