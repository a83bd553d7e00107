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
