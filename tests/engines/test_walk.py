"""The tree engine on ensembles built by hand, against a plain walk."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from handbuilt import POINTS, Handbuilt, ensembles, tied_rows
from helpers import close
from hypothesis import given, settings
from hypothesis import strategies as st

import rangerpdp as rp
from rangerpdp.models import links
from rangerpdp.models.outputs import Target
from rangerpdp.trees.ensemble import Ensemble, children_of, starts_of

pytestmark = pytest.mark.filterwarnings("ignore:.*lies outside the data")
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
NAMES = ["x0", "x1", "x2"]
grids = st.lists(st.sampled_from([*POINTS, 0.2, 9.0]), min_size=1, max_size=3, unique=True)
targets = st.sampled_from([Target("y"), Target("y", links.LOG)])


def agree(function, *args, **options):
    tables = [function(*args, engine=e, **options).data for e in ("trees", "substitute")]
    pd.testing.assert_frame_equal(*tables, rtol=1e-10, atol=1e-10)


@quick
@given(
    ensembles(), targets, st.dictionaries(st.sampled_from(NAMES), grids, min_size=1), st.booleans()
)
def test_curves_and_surfaces(ensemble, target, grid, weighted):
    model = Handbuilt(ensemble, tied_rows(12), target=target)
    weights = np.arange(12) % 3 if weighted else None
    agree(rp.partial_dependence, model, list(grid), grid=grid, weights=weights)
    first = next(iter(grid))
    agree(rp.ice, model, first, grid=grid[first])


@quick
@given(ensembles(), targets, st.booleans())
def test_all_features_at_once(ensemble, target, weighted):
    model = Handbuilt(ensemble, tied_rows(12), target=target)
    agree(rp.main_effects, model, weights=np.arange(12) % 3 if weighted else None)


@settings(quick, max_examples=30)
@given(ensembles(), targets)
def test_interactions(ensemble, target):
    model, weights = Handbuilt(ensemble, tied_rows(7), target=target), np.arange(7) % 3
    tables = [
        rp.interactions(model, engine=e, weights=weights).data for e in ("trees", "substitute")
    ]
    tables = [table.sort_values(["feature", "feature2"], ignore_index=True) for table in tables]
    pd.testing.assert_frame_equal(*tables, rtol=1e-6, atol=1e-8)


@settings(quick, max_examples=30)
@given(ensembles(), targets)
def test_permutation(ensemble, target):
    model, rows = (
        Handbuilt(ensemble, tied_rows(9), target=target),
        tied_rows(9).assign(y=np.arange(9)),
    )
    tables = [
        rp.importance(model, "permutation", data=rows, engine=e).data
        for e in ("trees", "substitute")
    ]
    close(*(table.sort_values("feature")["estimate"] for table in tables), 1e-8)


def stump(threshold):
    return Ensemble(
        n_features=1,
        starts=starts_of([4]),
        feature=np.array([0, -1, -1, -1], dtype=np.int32),  # the last leaf cannot be reached
        threshold=np.array([threshold, 0, 0, 0]),
        children=children_of(*np.array([[1, 2, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]]).T),
        values=np.array([[10.0], [20.0], [99.0]]),
        slot=np.zeros(1, dtype=np.intp),
        base=np.zeros(1),
    )


def test_a_value_on_the_threshold_goes_left():
    model = Handbuilt(stump(0.3), pd.DataFrame({"x": [0.0, 1.0]}))
    close(
        rp.partial_dependence(model, "x", grid=[0.3, np.nextafter(0.3, 1)], engine="trees"),
        [10, 20],
    )


@pytest.mark.parametrize(
    "wrong",
    [
        stump(np.nextafter(0.3, 0)),
        stump(np.nextafter(0.3, 1)),
        replace(stump(0.3), children=stump(0.3).children[:, [0, 1, 1]]),
        replace(stump(0.3), children=stump(0.3).children * 0),
        replace(stump(0.3), base=np.array([1e-7])),
    ],
    ids=["one double low", "one double high", "missing side", "a cycle", "base"],
)
def test_the_check_sees_the_smallest_misreading(wrong):
    model = Handbuilt(stump(0.3), pd.DataFrame({"x": [0.0, 1.0]}), trees=lambda in_use: wrong)
    with pytest.raises(rp.ModelError, match="do not reproduce"):
        rp.partial_dependence(model, "x", engine="trees")


def test_the_tolerance_is_the_ensembles_own():
    rough = replace(stump(0.3), base=np.array([1e-7]), tolerance=1e-6)
    model = Handbuilt(stump(0.3), pd.DataFrame({"x": [0.0, 1.0]}), trees=lambda in_use: rough)
    assert rp.partial_dependence(model, "x").engine == "trees"
