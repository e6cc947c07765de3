import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe

from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Ellipse, Segment, affine, chained, inverse, moved
from fetometry.results import Measurement, Result

coordinates, radii = st.floats(-500, 500), st.floats(20, 300)
ellipses = st.builds(Ellipse, coordinates, coordinates, radii, radii, st.floats(-360, 360))
stretches = st.floats(0.3, 3)
matrices = st.builds(
    lambda x, y, shear, dx: np.array([[x, shear, dx], [0, y, 7.0]]),
    stretches,
    stretches,
    st.floats(-1, 1),
    coordinates,
)


@given(ellipses)
def test_an_ellipse_is_normalised_once_built(ellipse):
    assert ellipse.a >= ellipse.b
    assert 0 <= ellipse.angle_deg < 180


@given(radii, st.floats(0.6, 1))
def test_the_perimeter_matches_the_elliptic_integral(a, ratio):
    assert Ellipse(0, 0, a, a * ratio).perimeter == pytest.approx(
        4 * a * ellipe(1 - ratio**2), rel=1e-6
    )


@given(ellipses, matrices)
def test_a_transformed_ellipse_passes_through_the_transformed_points(ellipse, matrix):
    distances = ellipse.transformed(matrix).signed_distance(*moved(ellipse.outline(), matrix).T)
    assert np.abs(distances).max() < 0.01


@given(matrices)
def test_a_map_and_its_inverse_cancel(matrix):
    np.testing.assert_allclose(chained(matrix, inverse(matrix)), affine(1, 1), atol=1e-9)


@pytest.mark.parametrize(
    "build",
    [lambda: Ellipse(0, 0, 0, 1), lambda: Ellipse(np.nan, 0, 1, 1), lambda: Segment(1, 1, 1, 1)],
)
def test_an_impossible_shape_cannot_be_built(build):
    with pytest.raises(ValueError, match="needs"):
        build()


@given(st.floats(0.1, 1.5))
def test_a_view_keeps_the_pixel_centre_convention(zoom):
    y, x = np.mgrid[:301, :403]
    blob = (255 * np.exp(-((x - 200.3) ** 2 + (y - 140.7) ** 2) / 800)).astype(np.uint8)
    view = Pyramid(blob).view(affine(zoom, zoom, 100 - 200.3 * zoom, 90 - 140.7 * zoom), (200, 180))
    centre = [np.average(axis, weights=view) for axis in np.mgrid[:180, :200]]
    assert centre == pytest.approx([90, 100], abs=0.08)


def test_each_shape_gives_its_measurements():
    shapes = {"head": Ellipse(401.2, 270.5, 255.1, 204.0, 12.5), "femur": Segment(0, 0, 30, 40)}
    shapes |= {"thorax": Ellipse(0, 0, 100, 80), "heart": Ellipse(0, 0, 50, 40)}
    expected = {
        "HC": 1446.8,
        "BPD": 408,
        "OFD": 510.2,
        "FL": 50,
        "CTR_diameter": 0.5,
        "CTR_area": 0.25,
    }
    assert {name: biometry(shapes)[name] for name in expected} == pytest.approx(expected, abs=0.05)


@given(st.text(), radii, st.none() | st.floats(0.001, 0.2))
def test_a_record_survives_json(source, px, margin):
    measurements = {
        "FL": Measurement(px, px / 10, margin=margin),
        "CTR_area": Measurement(value=0.3),
    }
    result = Result(
        source=source,
        plane=Plane.FEMUR,
        shapes={"femur": Segment(0.0, 0.0, px, 0.0)},
        measurements=measurements,
    )
    assert Result.from_json(result.to_json()).to_json() == result.to_json()
