import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, frame, needs, numbers, r

import rangerpdp as rp

PREDICTOR = """iml::Predictor$new(m, simulate()[c('a', 'b', 'f', 'o')],
    predict.function = function(model, newdata) predict(model, newdata, 40))"""


def test_a_linear_slope_survives_strong_correlation():
    random = np.random.default_rng(1)
    a = random.normal(size=2000)
    data = pd.DataFrame({"a": a, "b": a + random.normal(scale=0.05, size=2000)})
    # On the data this is 2a; it goes wild only where a and b are far apart.
    model = rp.from_function(lambda d: 2 * d.a + 50 * ((d.a - d.b).abs() > 2), data)
    curve = rp.ale(model, "a").data
    close(np.diff(curve["estimate"]) / np.diff(curve["a"]), np.full(50, 2.0))
    assert rp.partial_dependence(model, "a").data["estimate"].diff().min() < -1


@pytest.mark.parametrize("engine", ENGINES)
def test_one_numeric_feature_agrees_with_iml(boost, engine):
    needs("iml")
    r("m", m=boost.to_r())
    theirs = frame(f"iml::FeatureEffect$new({PREDICTOR}, 'b', grid.size = 8)$results")
    ours = rp.ale(boost, "b", grid_size=9, engine=engine)
    close(ours.data["b"], theirs["b"])
    close(ours, theirs[".value"])


@pytest.mark.parametrize("engine", ENGINES)
def test_two_features_agree_with_iml(boost, engine):
    needs("iml", "yaImpute")
    r("m", m=boost.to_r())
    theirs = frame(f"iml::FeatureEffect$new({PREDICTOR}, c('a', 'b'), grid.size = 4)$results")
    ours = rp.ale(boost, ["a", "b"], grid_size=5, engine=engine)
    assert np.ptp(ours.data["estimate"]) > 0.01
    close(ours, theirs.sort_values(["a", "b"])[".ale"])


@pytest.mark.parametrize("engine", ENGINES)
def test_factors_agree_with_plain_r(boost, engine):
    expected = numbers(
        "ale_of_levels(function(x) predict(m, x, 40), simulate(), 'f')", m=boost.to_r()
    )
    close(rp.ale(boost, "f", engine=engine), expected)


@pytest.mark.parametrize("features", ["b", "f", ["a", "b"]])
def test_weights_count_as_repeated_rows(rows, classifier, features):
    repeats = np.arange(len(rows)) % 3 + 1
    edges = {
        "a": np.linspace(rows.a.min(), rows.a.max(), 4),
        "b": np.linspace(rows.b.min(), rows.b.max(), 4),
    }
    grid = {name: edges[name] for name in np.atleast_1d(features) if name in edges}
    weighted = rp.ale(classifier, features, grid=grid, weights=repeats)
    repeated = rp.ale(classifier, features, grid=grid, data=rows.loc[rows.index.repeat(repeats)])
    close(weighted, repeated.data["estimate"])


def test_an_additive_pair_has_no_interaction_even_with_empty_cells(rows):
    model = rp.from_function(lambda d: d.y**2 + np.sin(d.a), rows[["a", "y"]])
    close(rp.ale(model, ["a", "y"]), np.zeros(121))


def test_refusals(forest):
    with pytest.raises(rp.InputError, match="both numeric"):
        rp.ale(forest, ["a", "f"])
    with pytest.raises(rp.InputError, match="no meaning"):
        rp.ale(forest, "a", grid="steps")


def test_each_group_accumulates_over_its_own_rows():
    rows = pd.DataFrame({"x": [0.0, 1, 2, 3, 0, 1], "g": list("aaaabb")})
    model = rp.from_function(lambda d: d.x * np.where(d.g == "a", 1, -4), rows)
    result = rp.ale(model, "x", by="g")
    assert result.data.x.tolist() == [0, 1, 2, 3, 0, 1]
    close(result, [-1.25, -0.25, 0.75, 1.75, 2, -2])
    with pytest.raises(rp.InputError, match="grid values of 'g' where g is a"):
        rp.ale(model, "g", by="g")


@pytest.mark.parametrize("features", ["a", "o", ["a", "b"]])
def test_a_group_is_the_effect_on_its_rows_alone(forest, rows, features):
    grid = {"a": np.linspace(rows.a.min(), rows.a.max(), 6), "o": list(rows.o.cat.categories)}
    grid["b"] = np.linspace(rows.b.min(), rows.b.max(), 5)
    grid = {name: grid[name] for name in np.atleast_1d(features).tolist()}
    result = rp.ale(forest, features, by="f", grid=grid)
    alone = rp.ale(forest, features, data=rows[rows.f == "mid"], grid=grid)
    close(alone, result.data.query("group == 'mid'").estimate)
    result.plot().draw()


def test_a_band_comes_from_the_refits_own_effects(forest):
    options = {"bootstrap": 19, "threads": 1, "by": "f", "grid_size": 6}
    result = rp.ale(forest, "a", **options)
    close(result, rp.ale(forest, "a", by="f", grid_size=6).data.estimate)
    refits = result.refits.estimate.to_numpy().reshape(19, -1)
    close(result.data.lower, np.quantile(refits, 0.025, axis=0))
    assert np.corrcoef(refits.mean(axis=0), result.data.estimate)[0, 1] > 0.9
    wide = rp.ale(forest, "a", band="simultaneous", **options).data
    assert (wide.lower <= result.data.lower).all()
    assert (wide.upper - wide.lower).mean() > (result.data.upper - result.data.lower).mean()
