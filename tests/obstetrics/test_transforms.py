"""Our special functions against SciPy's."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import special

from fetometry.obstetrics import transforms

NUMBERS = np.array([-30, -4, -1, -1e-9, 0, 1e-12, 0.3, 1, 2.5, 9, np.nan])
POWERS = NUMBERS[:, None]


def test_they_agree_with_scipy():
    assert_allclose(transforms.normal_share_below(NUMBERS), special.ndtr(NUMBERS))
    assert_allclose(transforms.relative_growth(NUMBERS), special.exprel(NUMBERS))
    ratios = np.exp(NUMBERS / 10)
    assert_allclose(transforms.box_cox(ratios, POWERS), special.boxcox(ratios, POWERS))
    assert_allclose(
        transforms.inverse_box_cox(NUMBERS, POWERS), special.inv_boxcox(NUMBERS, POWERS)
    )


def test_a_number_gives_a_number():
    assert isinstance(transforms.normal_share_below(0.0), float)
    assert (transforms.box_cox(1.0, 0.0), transforms.inverse_box_cox(0.0, 0.0)) == (0, 1)
