import numpy as np
import pytest
from scipy.stats import norm

from rangerpdp.estimates.bands import Refits


def band(curves, estimate, **options):
    refits = Refits(curves[:, None, :, None], 0.95, 0, simultaneous=True)
    return refits.ends_around(estimate[None, :, None], **options)[:, 0, :, 0]


def test_independent_normal_cells_get_sidaks_width():
    sizes = np.arange(1.0, 11)
    curves = np.random.default_rng(0).normal(size=(20_000, 10)) * sizes
    width = norm.ppf((1 + 0.95 ** (1 / 10)) / 2)
    assert band(curves, np.zeros(10))[1] == pytest.approx(width * sizes, rel=0.03)


def test_cells_that_move_together_count_once_and_a_fixed_one_not_at_all():
    curves = np.exp(np.random.default_rng(0).normal(size=(20_000, 1)) * [0, 1, 1, 1])
    low, high = np.log(band(curves, np.ones(4), ratio=True))
    assert high == pytest.approx([0, 1.96, 1.96, 1.96], rel=0.03)
    assert low == pytest.approx(-high, rel=0.03)
