"""The edits from which the networks learn must leave their labels true."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetometry import Ellipse, Segment
from fetometry.engines.augmenting import drawn
from fetometry.engines.net.training import anomalies, bones, misplacing, surroundings, walls
from fetometry.engines.net.training.scenes import Scene, pixel_axes

rngs = st.integers(0, 10_000).map(np.random.default_rng)
angles = st.floats(0, 180)
TISSUE = np.full((128, 160), 120, np.uint8)


def distance_px(shape):
    return shape.signed_distance(*pixel_axes(TISSUE))


@given(rngs, angles, st.booleans())
def test_fluid_stays_inside_the_wall(rng, angle_deg, is_head):
    outline = Ellipse(80, 64, 58, 46, angle_deg)
    painted = anomalies.with_fluid(rng, TISSUE, outline, is_head)
    assert (painted < 60).any()
    assert painted[distance_px(outline) > -0.02 * outline.b].min() == 120


@given(rngs)
def test_a_large_heart_takes_its_label_along(rng):
    chest, heart = Ellipse(80, 64, 58, 56), Ellipse(92, 56, 30, 25, 40)
    image = np.where(distance_px(heart) < 0, np.uint8(255), TISSUE)
    scene = anomalies.with_anomaly(rng, Scene(image, {"thorax": chest, "heart": heart}))
    is_bright = scene.image > 220
    is_labelled = distance_px(scene.shapes["heart"]) < 0
    assert (is_bright ^ is_labelled).sum() < 0.08 * is_labelled.sum()
    assert scene.shapes["thorax"] == chest


@given(rngs, angles)
def test_a_bent_or_short_bone_keeps_its_ends(rng, angle_deg):
    bone = Segment.around(80, 64, 45, angle_deg)
    image = np.where(distance_px(bone) < 3, np.uint8(255), TISSUE)
    scene = anomalies.with_anomaly(rng, Scene(image, {"femur": bone}))
    x, y = bone.ends.round().astype(int).T
    assert scene.image[y, x].min() == 255


@given(rngs, st.floats(-50, 50))
def test_a_shadow_or_the_scans_edge_leaves_both_ends_of_a_bone_in_sight(rng, angle_deg):
    bone = Segment.around(80, 64, 45, angle_deg)
    x, y = bone.ends.round().astype(int).T
    for edit in (bones.crossed_by_a_shadow, bones.cut_beyond_its_end):
        edited = edit(rng, TISSUE, bone)
        assert (edited != TISSUE).any()
        assert edited[y, x].min() > 60


@given(rngs, angles)
def test_thick_skin_moves_the_ribs_in_and_leaves_the_skin_line(rng, angle_deg):
    outline = Ellipse(80, 64, 58, 50, angle_deg)
    is_body, is_within_ribs = distance_px(outline) < 0, distance_px(outline) < -6
    image = np.select([is_within_ribs, is_body], [250, 120], 0).astype(np.uint8)
    thick = walls.with_thick_skin(rng, image, outline)
    assert (thick > 200).sum() < 0.96 * is_within_ribs.sum()
    assert ((thick > 60) ^ is_body).sum() < 0.01 * is_body.sum()


@settings(max_examples=15)
@given(rngs, st.floats(-30, 30))
def test_other_surroundings_leave_the_anatomy_in_sight(rng, angle_deg):
    bone = Segment.around(80, 70, 35, angle_deg)
    image = np.where(distance_px(bone) < 2, np.uint8(220), np.uint8(60))
    x, y = bone.outline().round().astype(int).T
    for edited in (
        surroundings.with_skin_line(rng, image, bone),
        surroundings.under_the_probe(rng, image, bone),
        surroundings.transplanted(rng, image, bone, TISSUE),
    ):
        assert (edited != image).any()
        assert (edited[y, x] > 2.0 * edited[y + 5, x]).mean() > 0.9


@given(rngs)
def test_a_wrongly_sized_shape_is_never_nearly_right(rng):
    for shape in (Ellipse(80, 64, 50, 40), Segment(10, 10, 90, 30)):
        assert abs(misplacing.wrongly_sized(rng, shape).radius / shape.radius - 1) > 0.3


def test_choices_are_drawn_by_their_odds():
    rng = np.random.default_rng(0)
    draws = [drawn(rng, {"rare": 1, "never": 0, "common": 3}) for _ in range(2000)]
    assert draws.count("common") / len(draws) == pytest.approx(0.75, abs=0.03)
    assert "never" not in draws
