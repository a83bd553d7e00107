import math

import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close

import rangerpdp as rp

ROWS = pd.DataFrame({"x": [0.0, 0, 1, 1], "z": [0.0, 2, 0, 2], "y": [0.0, 1, 2, 4]})
SUM = rp.from_function(lambda d: d.x + d.z, ROWS, target="y")


@pytest.mark.parametrize("transform", ["exp", np.exp, math.exp])
def test_rows_are_transformed_before_they_are_averaged(transform):
    curve = rp.partial_dependence(SUM, "x", transform=transform, observed=True)
    close(curve, np.exp([0, 1]) * (1 + np.e**2) / 2)
    close(curve.observed.estimate, [(1 + np.e) / 2, (np.e**2 + np.e**4) / 2])
    assert curve.label == "Mean exp(predicted y)"


@pytest.mark.parametrize("engine", ENGINES)
def test_every_effect_is_that_of_the_transformed_model(forest, rows, engine):
    squared = rp.from_function(lambda d: forest.predict(d) ** 2, rows[forest.features])
    for effect in (rp.partial_dependence, rp.ice, rp.ale, rp.subgroups):
        result = effect(forest, "a", transform=np.square, engine=engine, grid_size=5)
        close(result, effect(squared, "a", grid_size=5).data.estimate)
    result = rp.interactions(forest, ["a", "b"], transform=np.square, engine=engine, sample=20)
    close(result, rp.interactions(squared, ["a", "b"], sample=20).data.estimate)
    result = rp.importance(forest, transform=np.square, engine=engine, grid_size=5)
    close(result, rp.importance(squared, grid_size=5).data.estimate)


def test_refits_and_observed_shares_follow(classifier):
    options = {"bootstrap": 3, "threads": 1, "observed": True}
    plain = rp.partial_dependence(classifier, "f", **options)
    percent = rp.partial_dependence(classifier, "f", transform=lambda p: 100 * p, **options)
    close(percent.data.upper, 100 * plain.data.upper)
    close(percent.observed.estimate, 100 * plain.observed.estimate)
    with pytest.raises(rp.InputError, match="through a function"):
        rp.compare({"plain": plain, "percent": percent})


def test_a_log_response_comes_back_to_its_own_name():
    cars = rp.r_data("mtcars")
    logged = rp.fit_ranger("log(mpg) ~ wt + hp", cars, num_trees=20, seed=1)
    back = rp.partial_dependence(logged, "wt", transform="exp")
    assert back.label == "Mean predicted mpg, back-transformed"
    assert "a mean of medians" in repr(back)
    direct = rp.partial_dependence(rp.fit_ranger("mpg ~ wt + hp", cars, seed=1), "wt")
    means = rp.compare({"log": back, "direct": direct}).data.groupby("model", observed=True)
    assert np.ptp(means["estimate"].mean()) < 1


def test_permutation_measures_error_on_the_new_scale():
    doubled = rp.importance(SUM, "permutation", transform=lambda v: 2 * v)
    close(doubled, 4 * rp.importance(SUM, "permutation").data.estimate)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ("log", "takes 'exp'"),
        (np.log, "no finite number for 0"),
        (lambda v: v - v.mean(), "depends on the values beside it"),
        (np.sum, "one number for each"),
    ],
)
def test_refusals(transform, message):
    with pytest.raises(rp.InputError, match=message):
        rp.partial_dependence(SUM, "x", transform=transform)


def test_a_traversal_has_no_rows_to_transform(boost):
    with pytest.raises(rp.InputError, match="transform= does not go with"):
        rp.partial_dependence(boost, "a", transform="exp", estimator="traversal")
