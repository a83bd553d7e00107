import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, frame, numbers, r

import rangerpdp as rp


@pytest.mark.parametrize("engine", ENGINES)
def test_an_additive_model_has_no_interaction(rows, engine):
    stumps = rp.fit_gbm("y ~ a + b + f", rows, n_trees=60, seed=1)
    assert (
        (rp.interactions(stumps, engine=engine).data[["estimate", "unnormalized"]] == 0).all().all()
    )
    curves = rp.ice(stumps, "a", center=True, engine=engine).data
    assert curves.groupby("a")["estimate"].agg(np.ptp).max() < 1e-12


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", ["y", "y01"])
def test_h_squared_agrees_with_plain_r(target, engine):
    data = frame("d <- simulate(60, missing = TRUE)")
    model = rp.fit_gbm(
        f"{target} ~ a + b + f", data, n_trees=20, interaction_depth=3, n_minobsinnode=3, seed=1
    )
    r("answer <- function(x) predict(m, x, 20, 'response')", m=model.to_r())
    table = rp.interactions(model, weights="e", engine=engine).data
    assert list(table["feature2"].isna()) == [False] * 3 + [True] * 3
    for row in table.itertuples():
        second = (
            [name for name in "abf" if name != row.feature]
            if pd.isna(row.feature2)
            else [row.feature2]
        )
        expected = numbers(
            "h_squared(answer, d, first, second, d$e)", first=row.feature, second=second
        )
        close([row.estimate, row.unnormalized], expected)


def test_h_squared_by_class(classifier):
    found = [rp.interactions(classifier, ["a", "f"], sample=40, engine=e).data for e in ENGINES]
    pd.testing.assert_frame_equal(*found, atol=1e-10)
    assert found[0].groupby("output", observed=True).size().to_dict() == {"y": 3, "z": 3, "x": 3}


def test_quadratic_work_past_the_limit_is_refused():
    model = rp.from_function(lambda d: d.a, pd.DataFrame({"a": np.arange(50_000), "b": 1}))
    with pytest.raises(rp.LimitError, match="sample="):
        rp.interactions(model)
    with pytest.raises(rp.ArgumentError, match="no meaning"):
        rp.interactions(model, grid_size=5)


def test_one_name_ranks_its_partners(forest):
    partners, every = rp.interactions(forest, "f").data, rp.interactions(forest).data
    assert set(partners.feature) == {"f"}
    assert sorted(partners.feature2.dropna()) == ["a", "b", "o"]
    close(partners.estimate, every[(every.feature == "f") | (every.feature2 == "f")].estimate)
