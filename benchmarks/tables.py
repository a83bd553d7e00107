"""How much of a booster `distill` keeps on new rows, beside insurance-distill; and its cost."""

import sys
import time
import tracemalloc
import warnings
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
from insurance_distill import OptimalBinner, SurrogateGLM
from sklearn.metrics import d2_tweedie_score
from timing import print_table, seconds, show
from workloads import boston, friedman

import rangerpdp as rp

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from tariff import policies

BOOSTING = {"n_estimators": 200, "num_leaves": 15, "learning_rate": 0.05, "min_child_samples": 100}


def data_sets():
    """Yield a name, the features, the response, and the exposure."""
    motor = policies(60_000).dropna()
    yield "Motor, simulated", motor.drop(columns=["claims", "years"]), motor.claims, motor.years
    bikes = rp.r_data("Bikeshare", "ISLR2")
    used = bikes[["day", "workingday", "weathersit", "temp", "hum", "windspeed"]]
    yield "Bikeshare", used.assign(hour=bikes.hr.cat.codes + 0.0), bikes.bikers, None
    gems = rp.r_data("diamonds", "ggplot2")
    yield "Diamonds", gems.drop(columns="price"), gems.price, None


class Frozen:
    """Gives the peer the booster's predictions for its training rows."""

    def __init__(self, values):
        self.values = values

    def predict(self, rows):
        return self.values


def timed(function, *args, **options):
    start = time.perf_counter()
    return function(*args, **options), show(time.perf_counter() - start)


def by_peer(x, new, predicted, exposure):
    """Its predictions for the new rows, each feature's number of bands, and its time."""
    levels = list(x.select_dtypes("category"))
    numbers = [name for name in x if name not in levels]
    train, test = (pl.from_pandas(d.astype(dict.fromkeys(levels, str))) for d in (x, new))
    peer = SurrogateGLM(Frozen(predicted), train, predicted, exposure=exposure)
    took = timed(peer.fit, features=numbers, categorical_features=levels, max_bins=10)[1]
    # It has no predict, so its own design is built for both sets of rows at once.
    binned = OptimalBinner().transform(pl.concat([train, test]), peer._bin_specs)  # noqa: SLF001
    values = peer._predict_glm(peer._build_design_matrix(binned, [])[0])  # noqa: SLF001
    bands = {name: binned[name if name in levels else f"{name}__bin"].n_unique() for name in x}
    return values[len(x) :], bands, took


def compare(name, x, y, exposure):
    weights = np.ones(len(x)) if exposure is None else exposure.to_numpy()
    new = np.random.default_rng(0).random(len(x)) < 0.3
    booster = lgb.LGBMRegressor(objective="poisson", verbose=-1, **BOOSTING)
    booster.fit(x[~new], (y / weights)[~new], sample_weight=weights[~new])
    predicted = booster.predict(x)

    def kept(values):
        return (
            f"{d2_tweedie_score(predicted[new], values, sample_weight=weights[new], power=1):.1%}"
        )

    theirs, bands, took = by_peer(x[~new], x[new], predicted[~new], weights[~new])
    row = {
        "Data": name,
        "insurance-distill": f"{kept(theirs)}, {sum(bands.values())} cells, {took}",
    }
    options = {"data": x[~new], "weights": weights[~new], "progress": False}
    options["bands"] = {name: max(count, 2) for name, count in bands.items()}
    for pairs in (0, 3, 8):
        tables, took = timed(rp.distill, booster, pairs=pairs, **options)
        said = f"{kept(tables.predict(x[new]))} ({tables.explained:.1%})"
        row[f"`pairs={pairs}`"] = f"{said}, {tables.stages.cells.iloc[-1]} cells, {took}"
    return row


def cost(name, rows, response):
    forest = rp.fit_ranger(response, rows, seed=1)
    predict = seconds(forest.predict, 1, 3)
    row = {"Forest": name, "Predict": show(predict)}
    for pairs in (0, 2):
        took = seconds(lambda k=pairs: rp.distill(forest, pairs=k, progress=False), 1, 1)
        row[f"`pairs={pairs}` ÷ that"] = f"{took / predict:.1f}"
    return row


def million():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.random((1_000_000, 20))).add_prefix("x")
    y = random.poisson(np.exp(x.to_numpy() @ np.linspace(0.1, 0.5, 20) - 3 + x.x0 * x.x1))
    booster = lgb.LGBMRegressor(objective="poisson", verbose=-1).fit(x[:100_000], y[:100_000])
    tracemalloc.start()
    took = timed(rp.distill, booster, data=x, pairs=1, progress=False)[1]
    peak = tracemalloc.get_traced_memory()[1]
    print(f"A million rows by 20 features, one pair: {took}, and {peak / 1e9:.2f} GB more.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table([compare(*case) for case in data_sets()])
    forests = ("Boston", boston(), "medv"), ("Friedman, 20,000 rows", friedman(20_000), "y")
    print_table([cost(*case) for case in forests])
    million()
