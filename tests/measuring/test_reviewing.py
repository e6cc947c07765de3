"""A shape from review passes the same checks as the model's own."""

import numpy as np
import pytest

from fetometry import Ellipse, Plane, Scale, read
from fetometry.decisions.decision import Decision, Review
from fetometry.demo.phantom_dicom import region
from fetometry.measuring.reviewing import reviewed
from fetometry.measuring.scaling import GivenScale
from fetometry.model.geometry import Box
from fetometry.model.vocabulary import Verdict
from fetometry.settings import Settings
from tests.support import SCALE, dicom, phantom

HEAD = Ellipse(400, 270, 200, 160)


def result_of(scan, shape, verdict=Verdict.CORRECTED, **marked_scales):
    decision = Decision(verdict, 0, 0, Plane.HEAD, {"head": shape}, is_added=True)
    (finding,) = reviewed(scan, [], Review((decision,), **marked_scales), Settings())
    return finding.result


@pytest.mark.parametrize("verdict", [Verdict.ACCEPTED, Verdict.CORRECTED])
def test_a_reviewed_shape_gives_no_number_where_two_scales_disagree(verdict):
    scan = read(dicom(phantom("head").frame))
    assert result_of(scan, HEAD, verdict).measurements["BPD"].mm == 48
    result = result_of(GivenScale.of(0.2).applied(scan), HEAD, verdict)
    assert (result.reason, result.measurements) == ("scale-conflict", {})


def test_a_ruler_marked_in_review_settles_that():
    scan = GivenScale.of(0.2).applied(read(dicom(phantom("head").frame)))
    assert result_of(scan, HEAD, mm_per_pixel={"0": 0.1}).measurements["BPD"].mm == 32


def test_a_reviewed_shape_may_not_reach_into_a_pane_of_another_scale():
    regions = [region(Box(0, 0, 800, 540), SCALE), region(Box(800, 0, 1600, 540), Scale(0.3, 0.3))]
    scan = read(dicom(np.hstack([phantom("head").frame, phantom("abdomen").frame]), regions))
    assert result_of(scan, HEAD).reason is None
    assert result_of(scan, Ellipse(700, 270, 200, 160)).reason == "scale-conflict"
