import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import close, frame, python

import rangerpdp as rp
from rangerpdp.effects.support import _classes


@pytest.fixture(scope="module")
def correlated():
    a, noise, free, other = np.random.default_rng(1).normal(size=(4, 2000))
    data = pd.DataFrame({"a": a, "partner": 0.95 * a + 0.312 * noise, "free": free, "other": other})
    data["side"] = np.where(other > 0.84, "high", "low")
    data["coin"] = np.random.default_rng(2).choice(
        ["heads", "tails", "edge"], 2000, p=[0.5, 0.45, 0.05]
    )
    return rp.from_function(lambda d: d.a, data)


def test_support_separates_independent_from_correlated(correlated):
    def support(feature, **options):
        return rp.partial_dependence(correlated, feature, support=True, **options).data["support"]

    deciles = [-1.28, 0, 1.28]
    assert support("free", grid=deciles).min() >= 0.93
    close(support("a", grid=deciles), [0.24, 0.48, 0.24], 0.1)  # the true shares
    close(support("side"), [0.2, 0.8], 0.05)
    assert support("coin").min() > 0.85
    by_side = support("other", grid=[-1, 1.5], by="side")
    close(by_side, [0, 1, 1, 0], 0.1)


def test_support_of_a_surface_follows_the_diagonal(correlated):
    grid = {"a": [-1, 1], "partner": [-1, 1]}
    surface = rp.partial_dependence(correlated, ["a", "partner"], grid=grid, support=True)
    close(surface.data["support"], [1, 0, 0, 1], 0.05)
    mixed = rp.partial_dependence(
        correlated, ["side", "other"], grid={"other": [-1, 1.5]}, support=True
    )
    assert list(mixed.data["support"] > 0.5) == [False, True, True, False]


def test_support_says_when_it_samples_and_takes_missing_values():
    data = frame("simulate(3000, missing = TRUE)")
    model = rp.fit_gbm("y ~ a + b + f", data, n_trees=10, seed=1)
    result = rp.partial_dependence(model, "a", grid="steps", support=True, weights="e")
    assert result.data["support"].median() > 0.9
    assert "estimated on 2,000 rows" in result.plot().labels.caption.replace("\n", " ")


def test_support_for_many_levels_follows_where_they_occur():
    random = np.random.default_rng(3)
    town = random.integers(210, size=2000)
    region = np.where(town < 42, "north", "south")
    data = pd.DataFrame({"town": pd.Categorical(town), "region": region})
    model = rp.from_function(lambda d: np.zeros(len(d)), data)
    support = rp.partial_dependence(model, "town", support=True).data["support"]
    close([support[:42].mean(), support[42:].mean()], [0.2, 0.8], 0.03)


@pytest.mark.parametrize("count", [21, 200, 1500])
def test_many_levels_cost_no_more_classes_than_a_few(count):
    random = np.random.default_rng(4)
    codes = random.integers(count, size=2000).astype(float)
    classes = _classes(codes, pd.DataFrame(random.normal(size=(2000, 3))), 1)
    assert 10 < classes.nunique() <= 20
    assert (classes.groupby(codes).nunique() == 1).all()


@pytest.mark.filterwarnings("error")
def test_few_rows_may_have_nearly_as_many_levels():
    data = pd.DataFrame({"f": pd.Categorical(np.arange(30) % 18), "x": np.arange(30.0)})
    result = rp.partial_dependence(rp.from_function(lambda d: d.x, data), "f", support=True)
    assert result.data["support"].between(0, 1).all()


def test_support_is_the_same_for_any_model_and_any_number_of_cores(rows, forest):
    function = rp.from_function(lambda d: d.a, rows[forest.features])
    with joblib.parallel_config(backend="loky"):
        found = [
            rp.main_effects(model, support=True, seed=1, threads=threads).data["support"]
            for model, threads in ((forest, 1), (forest, 2), (function, 2))
        ]
    close(found[1], found[0])
    close(found[2], found[0])


def test_support_in_forks_after_openmp_needs_no_r():
    done = python("""
        import sys, numpy as np, pandas as pd, rangerpdp as rp
        data = pd.DataFrame(np.random.default_rng(1).normal(size=(500, 3)), columns=list("abc"))
        data["f"] = pd.Categorical(np.arange(500) % 40)
        model = rp.from_function(lambda d: d.a, data)
        rp.main_effects(model)
        print("sklearn" in sys.modules)
        from sklearn.ensemble import HistGradientBoostingRegressor
        HistGradientBoostingRegressor(max_iter=5).fit(data[["a", "b"]], data.c)
        rp.main_effects(model, support=True, threads=2)
        print("rpy2" in sys.modules)
    """)
    assert done.stdout == "False\nFalse\n", done.stderr
