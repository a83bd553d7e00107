import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, numbers

import rangerpdp as rp
from rangerpdp.effects.streams import Stream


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


@pytest.mark.parametrize("weights", [None, "Holders"])
def test_exposure_counts_once_in_the_permutation_loss(insurance, weights):
    cells = insurance.data

    def loss(rows):
        errors = insurance.predict(rows) * cells.Holders - cells.Claims
        return (
            (errors**2 / cells.Holders).sum() / cells.Holders.sum()
            if weights
            else (errors**2).mean()
        )

    order = np.random.default_rng([0, Stream.SHUFFLES]).permutation(len(cells))
    shuffled = cells.assign(District=cells.District.array[order])
    result = rp.importance(insurance, "permutation", weights=weights, repeats=1)
    close([result.data.set_index("feature").estimate["District"]], loss(shuffled) - loss(cells))
    assert result.label.endswith("of the rate") == bool(weights)


def test_top_follows_the_default_measure_with_and_without_rows(boost, rows):
    few = rows[rows.a > rows.a.quantile(0.9)]
    orders = []
    for options in ({}, {"data": few}):
        orders.append(rp.importance(boost, **options).data.feature.tolist())
        assert list(rp.main_effects(boost, top=4, **options)) == orders[-1]
    assert orders[0] != orders[1]


def caption(ranking):
    return ranking.plot().labels.caption.replace("\n", " ")


def test_rows_are_called_the_training_rows_only_if_they_are_known_to_be(rows, forest):
    claim = "own training rows"
    assert claim in caption(rp.importance(forest, "permutation"))
    held_out = rp.from_r(forest.to_r(), rows.head(50))
    assert claim not in caption(rp.importance(held_out, "permutation"))


def test_repeats_ask_for_shuffles_in_place_of_a_stored_measure(rows):
    model = rp.fit_ranger("y ~ a + b", rows, num_trees=9, importance="permutation", seed=1)
    on_rows = rp.importance(model, "permutation", data=rows, repeats=3)
    close(rp.importance(model, "permutation", repeats=3), on_rows.data.estimate)


def test_a_scaled_measure_is_named_so(rows):
    scaled = {"importance": "permutation", "scale_permutation_importance": True}
    ranking = rp.importance(rp.fit_ranger("y ~ a + b", rows, num_trees=9, seed=1, **scaled))
    assert ranking.label == "Scaled permutation importance"
    assert "over its standard error" in caption(ranking)
