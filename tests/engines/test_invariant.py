import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from fetometry import measure
from fetometry.engines.invariant import Descriptor, dense_descriptor, monogenic_signal
from fetometry.engines.invariant.basis import FilterBank, basis_function
from fetometry.engines.invariant.detector import Level
from fetometry.engines.invariant.model import InvariantModel
from fetometry.engines.invariant.representations import channels, fourier_histogram
from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Detection
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import affine
from tests.support import phantom, records, run

EVERYTHING = Descriptor(("INT", "GRAD", "SFS", "MGOF", "OFA"), 3, 4, 2, wavelength_px=16)


def blobs(angle_deg=0.0):
    """A smooth pattern, turned exactly about the centre pixel, from x towards y."""
    y, x = np.mgrid[-60:61, -60:61]
    points = (x + 1j * y) * np.exp(-1j * np.radians(angle_deg))
    spots = np.random.default_rng(1).uniform(-22, 22, (14, 2)) @ (1, 1j)
    return 120 * np.exp(-(np.abs(points[..., None] - spots) ** 2) / 40).sum(2)


def filtered(image, order, rings=3, radius_px=24):
    bank = FilterBank(image.shape, radius_px, rings, 4, stride=1, exact=True)
    return bank.unramped(
        bank.ramped(bank.spectrum(image), [order], slice(None), bank.workspace(rings))[0]
    )


@pytest.mark.parametrize("is_down", [False, True])
def test_the_monogenic_signal_of_a_cosine_is_the_cosine_and_the_sine(is_down):
    phase = np.broadcast_to(2 * np.pi * (np.arange(120) + 0.5) / 30, (50, 120))
    phase = phase.T if is_down else phase
    found = monogenic_signal(100 + 40 * np.cos(phase), 30)
    np.testing.assert_allclose(found.even, 40 * np.cos(phase), atol=1e-3)
    np.testing.assert_allclose(found.odd, 40 * np.sin(phase) * (1j if is_down else 1), atol=1e-3)
    excess = np.abs(np.cos(phase)) - np.abs(np.sin(phase))
    np.testing.assert_allclose(
        found.signed_symmetry(),
        np.maximum(excess - 0.18 / 40, 0) * np.sign(np.cos(phase)),
        atol=1e-4,
    )
    np.testing.assert_allclose(
        np.abs(found.oriented_asymmetry()), np.maximum(-excess - 0.18 / 40, 0), atol=1e-4
    )


def test_an_octave_away_the_log_gabor_passes_its_known_share():
    wave = np.tile(np.cos(2 * np.pi * (np.arange(120) + 0.5) / 60), (8, 1))
    assert monogenic_signal(wave, 30).amplitude == pytest.approx(math.exp(-0.5), abs=1e-4)


@given(st.integers(-4, 4), st.floats(6, 14), st.integers(0, 99))
def test_the_fft_equals_direct_summation_up_to_the_edges(order, radius_px, seed):
    image = np.random.default_rng(seed).normal(size=(31, 44, 2)) @ (1, 1j)
    for ring, response in enumerate(filtered(image, order, radius_px=radius_px)):
        direct = signal.convolve2d(image, basis_function(ring, order, 3, radius_px), "same")
        np.testing.assert_allclose(response, direct, atol=1e-5)


@pytest.mark.parametrize(("k", "m"), [(0, 0), (3, 0), (1, 1), (-2, 1), (4, 2), (0, 2)])
def test_rotation_shifts_the_phase_by_k_less_m(k, m):
    def feature(angle_deg):
        (gradient,) = channels(blobs(angle_deg), ["GRAD"], 16)
        return filtered(fourier_histogram(gradient, 2)[m], k)[1:, 60, 60]

    np.testing.assert_allclose(
        feature(37), feature(0) * np.exp(1j * (k - m) * np.radians(37)), rtol=0.05
    )


@pytest.mark.parametrize("angle_deg", [13, 77, 201.5])
def test_the_descriptor_is_invariant_at_odd_angles(angle_deg):
    straight, turned = (
        dense_descriptor(blobs(a), 24, EVERYTHING)[:, 60, 60] for a in (0, angle_deg)
    )
    for channel in EVERYTHING.channels:
        rows = [feature.channel == channel for feature in EVERYTHING.features]
        assert np.linalg.norm((turned - straight)[rows]) < 0.04 * np.linalg.norm(straight[rows])


def test_nothing_wraps_around_the_edges():
    image = np.zeros((64, 160))
    image[20:40, :3] = 255
    dense = dense_descriptor(image, 15, Descriptor(("INT", "MGOF"), wavelength_px=8), exact=True)
    assert np.abs(dense[..., -10:]).max() < 1e-3 * np.abs(dense[..., :10]).max()


def test_the_papers_88_features_lose_little_to_the_cropped_spectrum():
    frame = phantom("thorax").frame[100:400, 200:600]
    fast, exact = (dense_descriptor(frame, 60, exact=exact) for exact in (False, True))
    assert fast.shape == (88, 300, 400)
    assert max(abs(feature.k - feature.m) for feature in Descriptor().features) == 4
    errors = np.linalg.norm(fast - exact, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
    assert np.median(errors) < 0.001
    assert errors.max() < 0.12
    assert np.linalg.norm(fast - exact) < 0.001 * np.linalg.norm(exact)


def test_an_earlier_result_can_be_written_over():
    earlier = dense_descriptor(blobs(90), 24)
    assert np.shares_memory(dense_descriptor(blobs(), 24, out=earlier), earlier)
    assert np.array_equal(earlier, dense_descriptor(blobs(), 24))


def test_a_strided_descriptor_samples_the_dense_one():
    image, descriptor = blobs(), Descriptor(wavelength_px=16)
    strided = descriptor.compute(image, descriptor.bank(image.shape, 24, stride=2))
    dense = dense_descriptor(image, 24, descriptor, exact=True)[:, ::2, ::2]
    assert np.linalg.norm(strided - dense) < 0.01 * np.linalg.norm(dense)


@pytest.mark.parametrize("angle_deg", [0, 90, 180])
@pytest.mark.parametrize("knows_radius", [False, True])
def test_the_shipped_model_finds_a_phantoms_heart(angle_deg, knows_radius):
    simulated = phantom("thorax")
    heart, marker = simulated.shapes["heart"], np.zeros_like(simulated.frame)
    marker[round(heart.cy), round(heart.cx)] = 1
    frame, marker = (np.rot90(image, angle_deg // 90) for image in (simulated.frame, marker))
    (result,) = measure(frame, engine="invariant", radius_px=heart.a if knows_radius else None)
    assert (
        math.dist(result.shapes["heart"].centre, ndimage.center_of_mass(marker)[::-1]) < heart.a / 3
    )
    assert list(result.measurements) == ["heart_radius"]


def chests(*placings):
    """A wide frame with a small chest at each (left, zoom), and the last one's heart."""
    simulated, frame = phantom("thorax"), np.zeros((400, 900), np.uint8)
    for left, zoom in placings:
        matrix = affine(zoom / 1.6, zoom / 1.6, left, 0)
        frame = np.maximum(frame, cv2.warpAffine(simulated.frame, matrix, frame.shape[::-1]))
    return frame, simulated.shapes["heart"].transformed(matrix)


def followed(frame, last):
    previous = Detection("thorax", {"heart": last}, confidence=0)
    return load_engine("invariant").detect(frame, None, previous).shapes["heart"]


def is_on(circle, heart):
    is_near = math.dist(circle.centre, heart.centre) < 0.2 * heart.a
    return is_near and circle.a == pytest.approx(heart.a, rel=0.15)


@pytest.mark.parametrize("lefts", [(0, 400), (400, 0)])
def test_of_two_hearts_it_keeps_to_the_one_that_it_was_following(lefts):
    frame, heart = chests(*((left, 1) for left in lefts))
    assert is_on(followed(frame, heart), heart)


def test_a_drifting_heart_is_searched_for_once(monkeypatch):
    searches, search = [], InvariantModel.shortlist
    monkeypatch.setattr(InvariantModel, "shortlist", lambda *a: searches.append(1) or search(*a))
    frames, hearts = zip(*(chests((100 + 8 * n, 1)) for n in range(12)), strict=True)
    results = measure(np.stack(frames), engine="invariant", every_frame=True)
    assert all(is_on(r.shapes["heart"], heart) for r, heart in zip(results, hearts, strict=True))
    assert len(searches) == 1


@pytest.mark.parametrize("placing", [(175, 1), (190, 1), (400, 1), (20, 1.35), (-5, 1.45)])
def test_a_heart_that_jumps_or_is_zoomed_is_searched_for_afresh(placing):
    (_, last), (frame, _) = chests((100, 1)), chests(placing)
    assert followed(frame, last) == load_engine("invariant").detect(frame, None).shapes["heart"]


def test_a_heart_that_has_gone_is_refused():
    with pytest.raises(NoMeasurement):
        followed(phantom("femur").frame, phantom("thorax").shapes["heart"])


def test_a_scan_with_no_heart_is_refused():
    assert measure(phantom("femur").frame, engine="invariant")[0].reason == "not-found"


def test_a_heart_must_satisfy_both_the_scout_and_the_closer_look():
    shipped, unreachable = load_engine("invariant").model, 10.0
    models = {
        "shipped": shipped,
        "strict-scout": replace(shipped, scout=replace(shipped.scout, threshold=unreachable)),
        "strict-closer-look": replace(shipped, threshold=unreachable),
    }
    reasons = []
    for name, model in models.items():
        model.save(Path(name))
        reasons.append(measure(phantom("thorax").frame, model=name)[0].reason)
    assert reasons == [None, "not-found", "not-found"]


@pytest.mark.parametrize("point", [(401.0, 263.0), (30.0, 510.0)])
def test_a_patch_has_the_same_windows_as_the_whole_frame(point):
    frame, window, point = (
        phantom("thorax").frame,
        load_engine("invariant").model.window,
        np.array(point),
    )
    whole, patch = (
        Level(frame, 90, window, around).windows_nearest(point, 1) for around in (None, point)
    )
    np.testing.assert_allclose(patch.circles, whole.circles)
    gap = np.linalg.norm(patch.descriptors - whole.descriptors)
    assert gap < 0.02 * np.linalg.norm(whole.descriptors)


def test_it_learns_another_structure_and_claims_no_circumference(labels):
    run("train", labels, "--engine", "invariant", "--structure", "abdomen", "--out", "mine")
    (record,) = records(labels / "abdomen-7.png", "--model", "mine")
    truth = phantom("abdomen", 7).shapes["abdomen"]
    found = record["shapes"]["abdomen"]
    assert math.dist((found["cx"], found["cy"]), truth.centre) < 0.15 * truth.a
    assert list(record["measurements"]) == ["abdomen_radius"]


def test_the_papers_method_runs_with_a_chosen_descriptor(labels):
    chosen = "--representation", "sfs, mgof", "--rings", 3, "--max-order", 2
    command = "train", labels, "--engine", "invariant", *chosen, "--max-histogram-order", 0
    run(*command, "--as-published", "--out", "paper")
    model = load_engine(model=Path("paper")).model
    assert model.window.descriptor == Descriptor(("SFS", "MGOF"), 3, 2, 0, wavelength_px=30)
    assert (model.linear, model.threshold) == (None, None)
    assert len(model.kernel.supports) <= 12  # Two windows from each of six scans.
    heart = phantom("thorax", 7).shapes["heart"]
    (result,) = measure(labels / "thorax-7.png", model="paper", radius_px=heart.a)
    assert math.dist(result.shapes["heart"].centre, heart.centre) < heart.a / 3
    assert (result.shapes["heart"].a, result.doubtful) == (pytest.approx(heart.a, abs=0.01), True)


def test_an_unknown_representation_is_a_wrong_call(labels):
    command = "train", labels, "--engine", "invariant", "--representation", "HOG", "--out", "mine"
    assert "INT, GRAD, SFS" in run(*command, status=2).stderr
