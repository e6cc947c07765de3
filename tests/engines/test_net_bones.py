"""Femurs that are shadowed, broken or short. Phantoms are too easy, so these are train scans."""

import cv2
import numpy as np
import pytest

from benchmarks import anomalies
from benchmarks.common import labels
from fetometry import measure, read
from tests.screens.drawn import DrawnScreen
from tests.support import needs_shared, phantom


def painted(name, paint):
    """The painted scan, and its femur's true length."""
    (label,) = [each for each in labels("train") if each.image.stem == name]
    femur = label.shapes["femur"]
    frame, growth = paint(read(label.image).frame(), femur)
    return frame, growth * femur.length


@needs_shared
def test_a_femur_with_a_dark_band_across_it_is_outlined_from_end_to_end():
    frame, true_px = painted("Patient00803_Plane5_4_of_5", anomalies.broken)
    offered = measure(frame)[0].with_candidate_measured()
    assert offered.measurements["FL"].px == pytest.approx(true_px, rel=0.06)


@needs_shared
def test_a_femur_is_not_measured_if_two_looks_differ_on_whether_it_goes_on_past_a_band():
    frame, _ = painted("Patient00766_Plane5_1_of_1", anomalies.broken)
    assert measure(frame)[0].status == "refused"


@needs_shared
@pytest.mark.parametrize("name", ["Patient01026_Plane5_1_of_1", "Patient01721_Plane5_2_of_2"])
def test_a_femur_that_is_too_short_to_look_like_one_is_offered_as_a_candidate(name):
    frame, true_px = painted(name, anomalies.short)
    (result,) = measure(frame)
    assert result.status == "refused"
    assert result.candidate.measurements["FL"].px == pytest.approx(true_px, rel=0.08)


def femur_that_ends_in_black():
    simulated = phantom("femur")
    frame, femur = simulated.frame.copy(), simulated.shapes["femur"]
    end = femur.ends[1]
    fluid_px = 0.3 * femur.radius
    middle = end + (end - femur.centre) * fluid_px / femur.radius
    is_fluid = cv2.circle(np.zeros_like(frame), middle.round().astype(int), round(fluid_px), 1, -1)
    # Real fluid is never quite even next to a bone.
    noise = np.random.default_rng(0).integers(0, 3, frame.shape, np.uint8)
    return np.where(is_fluid, noise, frame), femur


def test_a_femur_that_ends_in_black_is_measured_if_the_operator_marked_its_ends():
    frame, femur = femur_that_ends_in_black()
    assert measure(DrawnScreen(frame).rgb())[0].reason == "out-of-frame"
    (result,) = measure(DrawnScreen(frame).measured("FL", femur).rgb())
    assert result.measurements["FL"].px == pytest.approx(femur.length, rel=0.04)
