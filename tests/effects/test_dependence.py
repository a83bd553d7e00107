import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, numbers, r

import rangerpdp as rp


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


def test_main_effects(forest, boost):
    effects = rp.main_effects(forest)
    assert list(effects) == ["a", "b", "f", "o"]
    close(effects["b"], rp.partial_dependence(forest, "b").data["estimate"])
    assert list(effects.data.query("feature == 'o'")["level"]) == ["s", "m", "l"]
    for model in (forest, boost):
        assert list(rp.main_effects(model, top=2)) == list(rp.importance(model).data["feature"][:2])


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


def test_top_keeps_the_curves_that_it_ranked_by(rows):
    asked = []
    model = rp.from_function(lambda d: asked.append(len(d)) or 2 * d.a + d.b / 9, rows[["b", "a"]])
    asked.clear()
    every, cost = rp.main_effects(model), sum(asked)
    top = rp.main_effects(model, top=1)
    assert sum(asked) == 2 * cost
    close(top["a"], every["a"].data.estimate)
