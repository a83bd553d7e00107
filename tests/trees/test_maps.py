"""Splits on a model's columns, rewritten onto the raw features."""

import numpy as np
import pandas as pd
import pytest
from handbuilt import Handbuilt, ensembles, tied_rows, walk
from helpers import close, frame, looped, r
from hypothesis import given, settings
from hypothesis import strategies as st

import rangerpdp as rp
from rangerpdp.data.columns import Column
from rangerpdp.trees.ensemble import Ensemble, NoTreesError, children_of, starts_of
from rangerpdp.trees.maps import FeatureMap, InUse

MONOTONE = [
    lambda x: x,
    lambda x: (x - 0.1) / 3,
    lambda x: 1 - 7 * x,
    lambda x: np.arcsinh(x) + 0.3,
    lambda x: np.floor(2 * x) / 4,
    lambda x: np.nan_to_num(x, nan=0.3),
    lambda x: np.isnan(x) * 1.0,
    lambda x: np.zeros_like(x),
]


def mapped(ensemble, columns, data):
    in_use = InUse(tuple(Column.infer(data[n]) for n in data), tuple(data.to_numpy().T))
    return FeatureMap(lambda rows: columns(np.column_stack(rows.columns)), in_use).rewrite(ensemble)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    ensembles(n_features=4),
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from(MONOTONE)), min_size=4, max_size=4),
)
def test_rewritten_trees_agree_to_the_last_double(ensemble, parts):
    def columns(x):
        return np.column_stack([function(x[:, j]) for j, function in parts])

    data = tied_rows(40)
    rewritten = mapped(ensemble, columns, data)
    edges = rewritten.tests_of(np.flatnonzero(rewritten.feature >= 0))[1]
    edges = np.r_[edges[np.abs(edges) < 99], 0]
    beside = np.random.default_rng(1).choice(np.r_[edges, np.nextafter(edges, 99)], (60, 3))
    x = np.vstack([data, beside])
    np.testing.assert_array_equal(walk(rewritten, x), walk(ensemble, columns(x)))


def stumps(n_features, feature, thresholds):
    count = len(thresholds)
    return Ensemble(
        n_features=n_features,
        starts=starts_of([3] * count),
        feature=np.tile(np.array([feature, -1, -1], dtype=np.int32), count),
        threshold=np.repeat(thresholds, 3).astype(float),
        children=children_of(*np.tile([[1, 2, 1], [0, 0, 0], [0, 0, 0]], (count, 1)).T),
        values=np.tile([[0.0], [1.0]], (count, 1)),
        slot=np.zeros(count, dtype=np.intp),
        base=np.zeros(1),
    )


def test_a_function_that_turns_back_gives_two_cuts():
    data = pd.DataFrame({"x": np.linspace(-5, 5, 21)})
    cuts = mapped(stumps(1, 0, [-5]), lambda x: (x + 0.25) ** 2 - 9, data).cuts.values
    close(cuts, [-2.25, 1.75], 1e-14)
    with pytest.raises(NoTreesError, match="turns back"):
        mapped(stumps(1, 0, [-8.99]), lambda x: (x - 2.25) ** 2 - 9, data)


@pytest.mark.parametrize(
    "column",
    [
        lambda x: x[:, 0] + x[:, 1],
        lambda x: np.where(x[:, 1] > 3, 0, x[:, 0]),
        lambda x: np.where(np.isnan(x[:, 0]), x[:, 1], x[:, 0]),
    ],
    ids=["a sum", "only in a tail", "only where missing"],
)
def test_a_column_of_two_features_is_refused(column):
    with pytest.raises(NoTreesError, match="mixes several features"):
        mapped(stumps(1, 0, [0.2]), lambda x: column(x)[:, None], tied_rows(40))


@pytest.mark.parametrize(
    "slip",
    [lambda x: np.where(x[:, 1:] == 29, 0, x), lambda x: np.minimum(x, [900, 99])],
    ids=["a rare level", "a tail"],
)
def test_the_check_catches_a_wrong_map(slip):
    data = pd.DataFrame({"x": np.arange(1000.0), "f": np.r_[np.arange(999) % 29, 29]})
    data["f"] = data["f"].astype("category")
    feature = int(slip(np.array([[0.0, 29]]))[0, 1] != 29)
    trees = stumps(2, feature, [28.5 if feature else 990])

    def model(columns):
        def read(in_use):
            def preprocess(rows):
                x = np.column_stack(rows.columns)
                return np.where(np.arange(2) == feature, columns(x), x)

            return FeatureMap(preprocess, in_use).rewrite(trees)

        return Handbuilt(trees, data, trees=read)

    assert rp.partial_dependence(model(np.asarray), "x").engine == "trees"
    with pytest.warns(rp.RangerPDPWarning, match="do not reproduce"):
        assert rp.partial_dependence(model(slip), "x").engine == "substitute"


def test_gbms_transformed_terms_run_on_the_trees():
    data = frame("d <- simulate(missing = TRUE)")
    formula = "y ~ log(a) + I(b^2) + b + I(1 / e) + f"
    fit = r(f"set.seed(3); m <- gbm({formula}, 'gaussian', d, n.trees = 60, interaction.depth = 3)")
    fitted = rp.fit_gbm(formula, data, n_trees=60, interaction_depth=3, seed=3)
    for name in ("a", "b", "e"):
        steps = rp.partial_dependence(fitted, name, grid="steps").data[name].to_numpy()
        grid = list(np.unique(np.r_[steps, np.nextafter(steps[1:], -9)]))
        expected = looped("predict(m, x, 60)", {name: grid})
        for model in (rp.from_r(fit, data), fitted):
            close(rp.partial_dependence(model, name, grid=grid, engine="trees"), expected)
