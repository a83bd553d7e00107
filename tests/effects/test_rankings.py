"""Interactions and importance."""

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


def by_feature(ranking):
    return ranking.data.set_index("feature")["estimate"][list("abfo")]


@pytest.mark.parametrize("measure", ["impurity", "permutation"])
def test_rangers_measures(rows, measure):
    model = rp.fit_ranger("y ~ a + b + f + o", rows, num_trees=20, importance=measure, seed=1)
    raw = numbers(
        f"ranger(y ~ a + b + f + o, simulate(), num.trees = 20, "
        f"importance = '{measure}', seed = 1)$variable.importance"
    )
    assert rp.importance(model).measure == measure
    close(by_feature(rp.importance(model)), raw)
    close(by_feature(rp.importance(model, scaling="max")), 100 * raw / raw.max())
    assert rp.importance(model).plot().labels.y.startswith(measure.capitalize())


def test_gbms_influence(boost):
    raw = numbers("relative.influence(m, 25)", m=boost.to_r())
    close(by_feature(rp.importance(boost, n_trees=25)), 100 * raw / raw.sum())
    close(
        by_feature(rp.importance(boost, n_trees=25, scaling="sqrt")), 100 * np.sqrt(raw / raw.max())
    )


@pytest.mark.filterwarnings("ignore:Setting `distribution")
def test_influence_by_class(rows):
    model = rp.fit_gbm("three ~ a + b + f + o", rows, n_trees=10, seed=1)
    second = numbers(
        """m$trees <- m$trees[seq(2, 30, 3)]; m$distribution$name <- 'gaussian'
        relative.influence(m, 10)""",
        m=model.to_r(),
    )
    close(by_feature(rp.importance(model, classes="z", scaling="raw")), second)
    apart = (
        rp.importance(model, classes="all", scaling="raw").data.groupby("feature")["estimate"].sum()
    )
    close(apart, by_feature(rp.importance(model, scaling="raw")))


def test_measures_that_need_nothing_stored():
    data = pd.DataFrame(np.random.default_rng(1).integers(2, size=(4000, 4)), columns=list("abfo"))
    model = rp.from_function(
        lambda d: 4 * d.a + 2 * d.b, data.assign(y=4 * data.a + 2 * data.b), target="y"
    )
    close(by_feature(rp.importance(model)), data.std(ddof=0) * [4, 2, 0, 0])
    close(by_feature(rp.importance(model, "permutation")), [8, 2, 0, 0], 0.2)
    with pytest.raises(rp.ModelError, match="importance='impurity'"):
        rp.importance(model, "impurity")


def test_permutation_on_data_with_either_engine(rows, classifier):
    found = [
        rp.importance(classifier, "permutation", data=rows, weights="e", engine=e) for e in ENGINES
    ]
    close(found[0], found[1].data["estimate"])
    assert "Brier" in found[0].label
