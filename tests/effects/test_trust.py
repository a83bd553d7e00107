"""Support, the bootstrap and the observed response."""

import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, frame, numbers, r, stated_levels

import rangerpdp as rp
from rangerpdp.effects.bootstrap import resample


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


def test_bootstrap_is_seeded_whatever_the_workers(classifier):
    options = {"bootstrap": 6, "grid": [2, 8], "by": "two", "classes": "x"}
    serial = rp.partial_dependence(classifier, "a", threads=1, seed=1, **options)
    spawned = rp.partial_dependence(classifier, "a", threads=2, seed=1, **options)
    pd.testing.assert_frame_equal(serial.data, spawned.data)
    curves = serial.refits["estimate"].to_numpy().reshape(6, 4)
    close(serial.data["lower"], np.quantile(curves, 0.025, axis=0))
    assert (serial.data["upper"] > serial.data["lower"]).all()
    centred = serial.centered()
    close(
        centred.refits.groupby(["refit", "group"], observed=True).estimate.diff().dropna(),
        np.diff(curves)[:, ::2],
    )
    close(
        centred.data["upper"],
        np.quantile(centred.refits["estimate"].to_numpy().reshape(6, 4), 0.975, axis=0),
    )
    other = rp.partial_dependence(classifier, "a", threads=1, seed=2, **options)
    assert (other.data["lower"] != serial.data["lower"]).any()


@pytest.mark.parametrize(
    "fit",
    [
        "ranger(two ~ a + f, d, num.trees = 7, mtry = 2, max.depth = 2, "
        "probability = TRUE, sample.fraction = 0.4)",
        "gbm(count ~ a + f + offset(log(e)), 'poisson', d, n.trees = 7, "
        "shrinkage = 0.3, interaction.depth = 2)",
    ],
)
def test_refits_use_the_settings_of_a_model_from_r(rows, fit):
    model = rp.from_r(
        r(f"d <- simulate(); m <- {fit}"), rows.astype({"f": str}), levels=stated_levels(rows, "f")
    )
    again = model.refit(model.target.default_trees).fit(np.arange(len(rows)), 5)
    seeded = fit[:-1] + ", seed = 5)" if "ranger" in fit else fit
    expected = numbers(f"""set.seed(5); m <- {seeded}
        if (inherits(m, 'gbm')) predict(m, d, 7, 'response') else predict(m, d)$predictions""")
    close(np.ravel(again.predict(rows), order="F"), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_resamples_that_lose_a_level_or_class_are_counted(rows, engine):
    data = rows.astype({"f": str, "three": str})
    data.loc[0, "f"], data.loc[1, "three"] = "rare", "odd"
    model = rp.fit_ranger("three ~ a + f", data, num_trees=5, seed=1)
    result = rp.partial_dependence(model, "f", bootstrap=8, threads=1, engine=engine)
    assert 0 < result.n_repaired < 8
    assert result.data[["lower", "upper"]].notna().all().all()
    assert f"{result.n_repaired} resamples lost" in result.plot().labels.caption.replace("\n", " ")
    for seed in range(20):
        assert {0, 1} <= set(resample(model.refit(5), np.random.default_rng(seed))[0])


def test_models_that_cannot_be_refitted_say_so(rows):
    weighted = r("d <- simulate(); ranger(y ~ a + b, d, num.trees = 5, case.weights = d$e)")
    plain = r("ranger(y ~ a + b, d, num.trees = 5)")
    for model, message in (
        (rp.from_function(lambda d: d.a, rows), "cannot be refitted"),
        (rp.from_r(weighted, rows), "does not record its 'case.weights'"),
        (rp.from_r(plain, rows.head(50)), "120 training rows"),
    ):
        with pytest.raises(rp.ModelError, match=message):
            rp.partial_dependence(model, "a", bootstrap=5)
    with pytest.raises(rp.ModelError, match="keep_inbag=True"):
        rp.partial_dependence(rp.from_r(plain, rows), "a", oob=True)


def test_survival_and_quantile_forests_bootstrap(rows, survival):
    quantile = rp.fit_ranger("y ~ a + f", rows, num_trees=20, quantreg=True, seed=1)
    for model, options in ((survival, {}), (quantile, {"quantiles": [0.1, 0.9]})):
        table = rp.partial_dependence(model, "f", bootstrap=5, threads=1, **options).data
        assert np.corrcoef(table["estimate"], table["lower"] + table["upper"])[0, 1] > 0.9


def test_observed_response(rows, forest, classifier, survival):
    seen = rp.partial_dependence(forest, "f", observed=True).observed
    close(seen["estimate"], rows.groupby("f", observed=True).y.mean())
    assert list(seen["rows"]) == list(rows.f.value_counts(sort=False))
    shares = rp.partial_dependence(classifier, "o", classes="x", observed=True).observed
    close(shares["estimate"], (rows.three == "x").groupby(rows.o, observed=True).mean())
    alive = rp.partial_dependence(survival, "o", times=10, observed=True).observed
    close(
        alive["estimate"], numbers("summary(survfit(Surv(time, status) ~ o, simulate()), 10)$surv")
    )
    binned = rp.partial_dependence(forest, "b", observed=True).observed
    close([np.average(binned["estimate"], weights=binned["rows"])], rows.y.mean())
    with pytest.raises(rp.InputError, match="not on that scale"):
        rp.partial_dependence(classifier, "a", observed=True, scale="link")
