"""Grids, groups, weights, ICE and the errors of partial_dependence."""

import inspect

import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, numbers, r

import rangerpdp as rp


def grid_of(values, **options):
    model = rp.from_function(lambda d: np.zeros(len(d)), pd.DataFrame({"x": values}))
    return rp.partial_dependence(model, "x", **options).data["x"].to_numpy()


def test_default_grid():
    skewed = np.random.default_rng(1).lognormal(size=2000) ** 2
    grid = grid_of(skewed)
    assert len(grid) == 51
    close(grid[[0, -1]], np.quantile(skewed, [0.01, 0.99]))
    assert 20 < (grid < np.quantile(skewed, 0.9)).sum() < 35
    close(grid_of([3, 1, 2, 2, np.nan, np.inf]), [1, 2, 3])
    assert (grid_of(np.arange(500)) % 1 == 0).all()
    assert np.diff(grid_of(np.linspace(0, 1, 1001), grid_size=11)).min() > 1e-3
    rare = np.r_[np.zeros(10_000), np.arange(1, 61)]
    close(grid_of(rare)[[0, -1]], [0, 60])


def test_named_grids():
    values = np.arange(101.0) ** 2
    close(grid_of(values, grid="uniform", grid_size=3), [1, 4901, 9801])
    close(grid_of(values, grid="quantile", grid_size=3), [1, 2500, 9801])


@pytest.mark.parametrize("engine", ENGINES)
def test_weights_groups_and_another_population(rows, boost, engine):
    r("d <- simulate()[1:70, ]", m=boost.to_r())
    expected = numbers("""lapply(split(d, d$two), function(x) {
        brute_force(function(z) predict(m, z, 40), x, 'a', c(2, 8), x$e) })""")
    options = {"data": rows.head(70), "grid": [2, 8], "by": "two", "engine": engine}
    close(rp.partial_dependence(boost, "a", weights="e", **options), expected)
    close(rp.ice(boost, "a", weights=rows.e[:70].to_numpy(), **options).mean(), expected)


def test_three_features_in_any_mix(rows, forest):
    result = rp.partial_dependence(forest, ["f", "a", "o"], grid={"a": [7, 2], "o": ["l", "s"]})
    assert list(result.data.columns) == ["f", "a", "o", "estimate"]
    assert len(result.data) == 16
    for cell in result.data.to_dict("records"):
        estimate = cell.pop("estimate")
        close([forest.predict(rows.assign(**cell)).mean()], estimate)


def test_numeric_groups_are_quantiles_and_missing_is_a_group():
    data = pd.DataFrame({"x": 0.0, "z": [*range(1, 9), np.nan]})
    result = rp.partial_dependence(rp.from_function(lambda d: d.z.fillna(-1), data), "x", by="z")
    close(result, [1.5, 3.5, 5.5, 7.5, -1])
    assert list(result.data["group"]) == ["≤ 2", "3 to 4", "5 to 6", "> 6", "(missing)"]


def test_samples_are_seeded_and_rows_keep_their_positions(rows, forest):
    first, again, other = (rp.ice(forest, "f", sample=10, seed=seed) for seed in (4, 4, 5))
    pd.testing.assert_frame_equal(first.data, again.data)
    assert set(first.data["row"]) != set(other.data["row"])
    assert (first.n_rows, first.seed) == (10, 4)
    low = first.data[first.data.f == "low"]
    close(low["estimate"], forest.predict(rows.iloc[low["row"]].assign(f="low")))
    assert "sample of 10 of 120 rows (seed 4)" in first.plot().labels.caption


def test_centring_anywhere_and_slopes():
    data = pd.DataFrame({"x": [0.0, 1, 3], "z": [1.0, 2, 4], "f": list("uvv")})
    model = rp.from_function(lambda d: d.x**2 * d.z + (d.f == "v") * d.z, data)
    close(rp.ice(model, "x", grid=[0, 3], center_at=2), [-4, 5, -8, 10, -16, 20])
    close(rp.ice(model, "x", center_at=2).mean(), np.array([-4, -3, 0, 5]) * 7 / 3)
    close(rp.ice(model, "f", center_at="v"), [-1, 0, -2, 0, -4, 0])
    close(rp.ice(model, "x", grid=[1, 3, 0]).derivative().mean(), np.array([2, 4, 1]) * 7 / 3)
    with pytest.raises(rp.InputError, match="no derivative"):
        rp.ice(model, "f").derivative()


def test_centred_curves_have_mean_zero_over_the_rows():
    model = rp.from_function(lambda d: d.x + 10, pd.DataFrame({"x": [0.0, 0, 0, 4]}))
    close(rp.partial_dependence(model, "x").centered(), [-1, 3])


def test_main_effects(forest, boost):
    effects = rp.main_effects(forest)
    assert list(effects) == ["a", "b", "f", "o"]
    close(effects["b"], rp.partial_dependence(forest, "b").data["estimate"])
    assert list(effects.data.query("feature == 'o'")["level"]) == ["s", "m", "l"]
    for model in (forest, boost):
        assert list(rp.main_effects(model, top=2)) == list(rp.importance(model).data["feature"][:2])


def test_a_result_describes_itself(boost):
    result = rp.partial_dependence(boost, "a", n_trees=9)
    assert (result.scale, result.engine, result.n_trees, result.n_rows) == (
        "response",
        "trees",
        9,
        120,
    )
    assert "all 120 rows, scale response, engine trees, 9 trees" in repr(result)
    assert "image/png" in result._repr_mimebundle_()[0]
    assert "grid_size" in inspect.signature(rp.partial_dependence).parameters
    r("t", t=rp.partial_dependence(boost, "o").to_r())
    assert list(r("levels(t$o)")) == ["s", "m", "l"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "aa"}, "Unknown feature 'aa'. Did you mean 'a'"),
        ({"features": ["a", "b", "f", "o"]}, "1 to 3 features"),
        ({"features": ["a", "a"]}, "named twice"),
        ({"gridsize": 5}, "Did you mean 'grid_size'"),
        ({"grid": 20}, "Did you mean grid_size"),
        ({"grid": "uniforn"}, "Did you mean 'uniform'"),
        ({"grid": []}, "empty"),
        ({"grid": [1, None]}, "none of them missing"),
        ({"grid": {"b": [1]}}, "Unknown feature in grid"),
        ({"features": "f", "grid": ["lo"]}, "Did you mean 'low'"),
        ({"features": ["a", "b"], "grid": [1, 2]}, "grid is a dict"),
        (
            {"features": ["a", "b"], "grid": "uniform", "grid_size": 5000},
            "25,000,000 values.*grid_size",
        ),
        ({"grid": "uniform", "grid_size": 10**12}, "limit is 10,000,000"),
        ({"classes": "x"}, "categorical target"),
        ({"times": 3}, "survival forest"),
        ({"quantiles": 0.5}, "quantreg=True"),
        ({"scale": "label"}, "no meaning"),
        ({"n_trees": 31}, "has 30 trees"),
        ({"engine": "tree"}, "Did you mean 'trees'"),
        ({"sample": 0}, "at least 1"),
        ({"by": "tow"}, "Did you mean 'two'"),
        ({"weights": "b"}, "negative"),
        ({"weights": np.zeros(120)}, "all zero"),
        ({"weights": [1, 2]}, "120 numbers"),
        ({"weights": pd.Series(1.0, index=range(119, -1, -1))}, "another order"),
        ({"weights": "y01", "by": "two"}, "all zero where two is No"),
        ({"data": lambda d: d.drop(columns="b")}, "lacks predictors.*'b'"),
        ({"data": lambda d: d.head(0)}, "no rows"),
        ({"data": lambda d: d.astype({"b": str})}, "'b' holds text"),
        ({"estimator": "traversal"}, "needs a gbm"),
        ({"estimator": "traversal", "by": "two"}, "averages over no rows"),
        ({"oob": True, "bootstrap": 5}, "does not go with"),
        ({"features": ["a", "b"], "observed": True}, "one feature"),
        ({"features": ["a", "b", "f"], "support": True}, "one or two"),
    ],
)
def test_bad_requests(rows, forest, options, message):
    options = {"features": "a", **options}
    if "data" in options:
        options["data"] = options["data"](rows)
    with pytest.raises(rp.RangerPDPError, match=message):
        rp.partial_dependence(forest, **options)


def test_a_feature_with_no_observed_value(rows, boost):
    with pytest.raises(rp.InputError, match="'a' has no observed value"):
        rp.partial_dependence(boost, "a", data=rows.assign(a=np.nan))


def test_a_huge_ice_table_is_refused_at_once(forest):
    with pytest.raises(rp.LimitError, match=r"60,000,000 values.*GB.*sample="):
        rp.ice(forest, "a", grid="uniform", grid_size=500_000)
