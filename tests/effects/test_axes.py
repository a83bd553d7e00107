import numpy as np
import pandas as pd
import pytest
from helpers import close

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


def test_a_feature_with_no_observed_value(rows):
    model = rp.from_function(lambda d: d.b, rows.assign(a=np.nan))
    with pytest.raises(rp.InputError, match="'a' has no observed value"):
        rp.partial_dependence(model, "a")


def test_an_automatic_grid_comes_from_the_models_own_rows(forest, rows):
    whole = rp.partial_dependence(forest, "a").data["a"].tolist()
    assert rp.partial_dependence(forest, "a", data=rows.head(1)).data["a"].tolist() == whole
    assert rp.ice(forest, "a", data=rows.head(1)).data["a"].tolist() == whole


def test_a_full_grid_reaches_the_ends_of_the_data(rows, forest):
    result = rp.partial_dependence(forest, ["a", "b"], grid="full", grid_size=5)
    assert list(result.data["a"].unique()) == list(np.linspace(rows.a.min(), rows.a.max(), 5))
    assert "percentile" not in result.plot().labels.caption
