"""The one split rule."""

import numpy as np
from handbuilt import ensembles, tied_rows, walk
from hypothesis import given, settings
from hypothesis import strategies as st

from rangerpdp.trees.ensemble import at_most_in_float32, below_in_float32

quick = settings(max_examples=200, deadline=None, derandomize=True, database=None)


@quick
@given(st.floats(-1e30, 1e30) | st.floats(-8, 8, width=32))
def test_float32_comparisons_become_the_last_double_that_goes_left(threshold):
    for convert, goes_left in (
        (at_most_in_float32, lambda x: float(np.float32(x)) <= threshold),
        (below_in_float32, lambda x: np.float32(x) < np.float32(threshold)),
    ):
        with np.errstate(under="ignore"):
            last = convert(np.array([threshold]))[0]
            assert goes_left(last)
            assert not goes_left(np.nextafter(last, np.inf))


@settings(quick, max_examples=50)
@given(ensembles())
def test_a_value_can_be_sent_the_way_of_missing_ones(ensemble):
    children = ensemble.children
    children[:, 2] = np.where(children[:, 2] == children[:, 0], children[:, 0], children[:, 1])
    x = tied_rows(30).to_numpy()
    changed = ensemble.as_missing(np.flatnonzero(ensemble.feature >= 0), np.nextafter(0, -1), 0)
    np.testing.assert_array_equal(walk(changed, x), walk(ensemble, np.where(x == 0, np.nan, x)))
