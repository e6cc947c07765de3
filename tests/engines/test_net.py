import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_sample_images

from fetometry import Ellipse, Segment, measure, read
from fetometry.engines.model_files import SHIPPED
from fetometry.engines.net.decoding import decode
from fetometry.engines.net.layout import CELL_X, CELL_Y, EDGE_SOFTNESS_PX, MAPS
from fetometry.engines.net.model import Limits
from fetometry.engines.net.training.intervals import HeldOutError, interval_factors
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.engines.net.training.targets import target_maps
from fetometry.engines.protocol import Example
from fetometry.labels.scores import Errors
from fetometry.measuring.placement import shapes_in_view
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import engine_for
from fetometry.model.biometry import biometry
from fetometry.settings import Settings
from tests.support import needs_module, phantom, run, true_px

offsets = st.floats(-8, 8)


def logits_for(plane, shapes):
    maps = np.clip(target_maps(plane, shapes, {}, 1)[0].astype(float), 1e-6, 1 - 1e-6)
    return dict(zip(MAPS, np.log(maps / (1 - maps)), strict=True))


@given(offsets, offsets, st.floats(25, 80), st.floats(0.6, 0.95), st.floats(0, 180))
def test_decoding_recovers_an_ellipse_to_a_fraction_of_a_pixel(dx, dy, a, ratio, angle_deg):
    truth = Ellipse(128 + dx, 96 + dy, a, a * ratio, angle_deg)
    fit = decode(logits_for("head", {"head": truth}), "head")
    assert astuple(fit.shape)[:4] == pytest.approx(astuple(truth)[:4], abs=0.15)
    assert fit.sharpness == pytest.approx(1, abs=0.1)


@given(offsets, offsets, st.floats(20, 75), st.floats(0, 180))
def test_decoding_recovers_a_femur(dx, dy, half_length, angle_deg):
    truth = Segment.around(128 + dx, 96 + dy, half_length, angle_deg)
    assert decode(logits_for("femur", {"femur": truth}), "femur").shape.length == pytest.approx(
        truth.length, abs=0.3
    )


def test_a_leak_in_the_mask_hardly_pulls_the_fit():
    body, leak = Ellipse(120, 96, 70, 66), Ellipse(190, 96, 25, 14)
    logits = (
        -np.minimum(*(shape.signed_distance(CELL_X, CELL_Y) for shape in (body, leak)))
        / EDGE_SOFTNESS_PX
    )
    fit = decode({"abdomen": logits}, "abdomen")
    assert fit.shape.perimeter == pytest.approx(body.perimeter, rel=0.02)
    assert fit.misfit > 0.02


def test_calibrated_intervals_cover_95_percent_of_new_errors():
    rng = np.random.default_rng(0)
    doubts = rng.uniform(0.01, 0.04, 4000)
    errors = [
        HeldOutError("HC", error, doubt)
        for error, doubt in zip(rng.laplace(0, doubts), doubts, strict=True)
    ]
    factor = interval_factors(errors[:2000])["HC"]
    assert np.mean(
        [abs(error) <= factor * doubt for _, error, doubt in errors[2000:]]
    ) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("plane", "name"), [("head", "HC"), ("abdomen", "AC"), ("femur", "FL"), ("thorax", "TC")]
)
def test_a_phantom_is_recognised_and_measured_with_an_interval(plane, name, seed):
    (result,) = measure(phantom(plane, seed).frame)
    low, high = result.measurements[name].ci95
    assert result.plane == plane
    assert low < result.measurements[name].px == pytest.approx(true_px(plane, name, seed), rel=0.03)
    assert high > result.measurements[name].px


def test_other_views_photographs_and_cut_off_anatomy_are_refused():
    assert measure(phantom("other").frame)[0].reason == "other-view"
    assert {
        measure(photograph, plane="head")[0].reason for photograph in load_sample_images().images
    } == {"not-ultrasound"}
    for plane in ("head", "abdomen", "femur"):
        frame = phantom(plane).frame
        assert measure(frame[:, :390])[0].status == "refused"
        assert measure(np.pad(frame[:, :440], ((0, 0), (0, 360))))[0].status == "refused"


def test_a_chest_that_is_cut_off_leaves_the_heart_and_no_ratio():
    frame = np.tile(np.arange(200, dtype=np.uint8), (200, 1))
    scan = read(frame)
    shapes = {"thorax": Ellipse(100, 100, 130, 120), "heart": Ellipse(100, 100, 70, 55)}
    kept = shapes_in_view(shapes, Screen.of(scan, 0, scan.picture(), Settings()), scan.panes[0])
    assert set(biometry(kept)) == {"CC", "heart_radius"}


def test_a_given_plane_overrides_recognition_only():
    assert measure(phantom("thorax").frame, plane="abdomen")[0].plane == "abdomen"
    assert measure(phantom("femur").frame, plane="head")[0].status == "refused"


def test_the_models_fit_their_budget():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6


def test_error_statistics():
    errors = Errors.of([1, -3, 5, np.nan])
    assert (errors.mean, errors.median, errors.bias) == (3, 3, 1)
    assert errors.limits_of_agreement == pytest.approx((1 - 1.96 * 4, 1 + 1.96 * 4))


def test_evaluate_writes_tables_and_pictures(labels):
    assert "Plane right" in run("evaluate", labels, "--out", "report").stdout
    first = json.loads(Path("report/summary.json").read_text())["agreement"][0]
    assert (first["measure"], first["scans"], first["refused_share"]) == ("HC", 2, 0)
    assert {path.stem for path in Path("report").glob("*.png")} == {
        "sorted-errors",
        "bland-altman",
        "worst-cases",
    }


@needs_module("timm")
def test_training_resumes_from_its_checkpoint(monkeypatch):
    from fetometry.engines.net.training import fitting, outliner_loop
    from fetometry.engines.net.training.network import Outliner

    def stop(line):
        if line.startswith("Step 2/"):
            raise KeyboardInterrupt

    def fit(log):
        items = [TrainingScan.of(Example(phantom("head").frame, "head", phantom("head").shapes))]
        outliner_loop.train_outliner(
            Outliner(), items, fitting.Run(3, 1e-4, 0, 1, Path("run"), log)
        )

    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 2)
    with pytest.raises(KeyboardInterrupt):
        fit(stop)
    fit((lines := []).append)
    assert lines[0] == "Resuming at step 2"
    assert lines[-1].startswith("Step 3/3")


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [
        ((-0.5, -0.4, 9), (None, False)),
        ((-0.5, 0.5, 9), (None, True)),
        ((-0.5, -0.4, 1.05), (None, True)),
        ((0.5, 1, 9), ("uncertain-view", False)),
        ((5, 6, 9), ("other-view", False)),
        ((-0.5, -0.4, 0.9), ("poor-fit", False)),
    ],
)
def test_the_models_own_limits_decide(monkeypatch, limits, outcome):
    """Limits are set so far above the finding's evidence, and at so many times its doubt."""
    engine, frame, (least, sure, doubt) = engine_for(Settings()), phantom("head").frame, limits
    found = next(engine.findings(frame, None))
    own = Limits(found.evidence + least, found.evidence + sure, found.doubt * doubt)
    monkeypatch.setitem(engine.model.tuning.limits, "head", own)
    (result,) = measure(frame)
    assert (result.reason, result.doubtful) == outcome
