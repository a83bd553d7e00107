"""The other tree libraries and the wrappers, on Friedman's function. Prints Markdown tables."""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from timing import COMMON, print_table, ratio, seconds, show
from woodelf.pdp import woodelf_pdp
from workloads import friedman
from xgboost import XGBRegressor

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.install import prefer_own_r
from rangerpdp.bridge.session import expose

FEATURE = "x4"
GRID = np.linspace(0.01, 0.99, 51)
FOREST = {"max_features": 3, "min_samples_split": 6, "n_jobs": 2, "random_state": 1}
ESTIMATORS = {
    "scikit-learn, one tree": lambda: DecisionTreeRegressor(min_samples_leaf=7, random_state=1),
    "scikit-learn, forest": lambda: ensemble.RandomForestRegressor(**FOREST),
    "scikit-learn, extra trees": lambda: ensemble.ExtraTreesRegressor(**FOREST),
    "scikit-learn, boosting": lambda: ensemble.GradientBoostingRegressor(
        n_estimators=500, max_features=3, random_state=1
    ),
    "scikit-learn, histogram boosting": lambda: ensemble.HistGradientBoostingRegressor(
        max_iter=500, early_stopping=False
    ),
    "xgboost in Python": lambda: XGBRegressor(n_estimators=500, learning_rate=0.05, n_jobs=2),
    "LightGBM in Python": lambda: LGBMRegressor(n_estimators=500, n_jobs=2, verbose=-1),
}
#: Those that woodelf is timed on.
SHALLOW = ["scikit-learn, boosting", "xgboost in Python"]


def curve(model):
    return rp.partial_dependence(model, FEATURE, grid=GRID, engine="trees", **COMMON)


def beside(name, model, baseline, means, one_predict):
    """One row of the table. `baseline` is the peer's seconds, and `means` its answer."""
    np.testing.assert_allclose(curve(model).data["estimate"], means, rtol=1e-5)
    mean = seconds(lambda: curve(model), 0.3)
    ice = seconds(lambda: rp.ice(model, FEATURE, grid=GRID, engine="trees", **COMMON), 0.3)
    reading = seconds(lambda: (model.cache.clear(), curve(model)), 0) - mean
    return {
        "Model": name,
        "Rows": f"{len(model.data):,}",
        "Peer": show(baseline),
        "Partial dependence": f"{show(mean)}, {baseline / mean:.0f}×",
        "ICE": f"{show(ice)}, {baseline / ice:.0f}×",
        "Reading ÷ `predict`": f"{reading / one_predict:.1f}" if len(model.data) > 500 else "",
    }


def in_python(data, tables):
    x = data.drop(columns="y")
    for name, make in ESTIMATORS.items():
        estimator = make().fit(x, data.y)
        model = rp.from_python(estimator, x)
        start = time.perf_counter()
        brute = partial_dependence(
            estimator, x, [FEATURE], custom_values={FEATURE: GRID}, method="brute"
        )
        taken = time.perf_counter() - start
        one = seconds(lambda estimator=estimator: estimator.predict(x), 0)
        tables["libraries"].append(beside(name, model, taken, brute["average"][0], one))
        if name in SHALLOW:
            tables["woodelf"].append(beside_woodelf(name, estimator, model))
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, ESTIMATORS["scikit-learn, forest"]()).fit(x, data.y)
    bare = rp.from_python(pipeline[-1], pipeline[0].transform(x))
    tables["wrappers"].append(wrapped("scikit-learn pipeline", rp.from_python(pipeline, x), bare))


def beside_woodelf(name, estimator, model):
    ours = seconds(lambda: rp.main_effects(model, **COMMON), 0.3)
    theirs = seconds(lambda: woodelf_pdp(estimator, model.data, k=51, verbose=False), 0, 1)
    return {
        "Model": name,
        "Rows": f"{len(model.data):,}",
        "woodelf": show(theirs),
        "`main_effects`": f"{show(ours)}, {theirs / ours:.0f}×",
    }


def wrapped(name, outer, inner):
    def call(model):
        return lambda: rp.partial_dependence(model, FEATURE, engine="trees", **COMMON)

    call(outer)(), call(inner)()
    return {
        "Wrapper": name,
        "Rows": f"{len(outer.data):,}",
        "Wrapped ÷ bare": f"{ratio(call(outer), call(inner)):.2f}",
    }


def in_r(data, tables):
    prefer_own_r()
    from rpy2 import robjects

    r = robjects.r
    r["source"](str(Path(__file__).with_name("libraries.R")))
    r["set.seed"](1)
    rows = expose(frame_to_r(data))
    for name, library in r["libraries"].items():
        fit = library.rx2("fit")(rows)
        taken, means = r["stacked_means"](name, fit, rows, FEATURE, robjects.FloatVector(GRID))
        one, _ = r["stacked_means"](name, fit, rows, FEATURE, robjects.NULL)
        model = rp.from_r(fit, data.drop(columns="y"))
        tables["libraries"].append(beside(f"{name} in R", model, taken[0], list(means), one[0]))
    for name, make in r["wrappers"].items():
        outer, inner, prepared = make(rows)
        tables["wrappers"].append(wrapped(name, rp.from_r(outer, data), rp.from_r(inner, prepared)))


if __name__ == "__main__":
    tables = defaultdict(list)
    for size in map(int, sys.argv[1:] or (500, 20_000)):
        in_r(friedman(size), tables)
        in_python(friedman(size), tables)
    for rows in tables.values():
        print_table(rows)
