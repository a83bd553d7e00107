"""The data and models that the benchmarks share."""

import numpy as np
import pandas as pd

import rangerpdp as rp


def boston():
    return rp.r_data("Boston", package="MASS").drop(columns="black")


def friedman(n, seed=1):
    """Friedman's first test function, on ten uniform features."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.random((n, 10)), columns=[f"x{j}" for j in range(1, 11)])
    signal = 10 * np.sin(np.pi * x.x1 * x.x2) + 20 * (x.x3 - 0.5) ** 2 + 10 * x.x4 + 5 * x.x5
    return x.assign(y=signal + random.normal(size=n))


def workloads():
    """Yield a name, a model, the feature, and a second feature for the surface."""
    houses, simulated = boston(), friedman(20_000)
    boosting = {"distribution": "gaussian", "interaction_depth": 4, "seed": 1}
    yield "Boston, ranger", rp.fit_ranger("medv", houses, seed=1), "lstat", "rm"
    yield "Boston, gbm", rp.fit_gbm("medv", houses, n_trees=5000, **boosting), "lstat", "rm"
    yield "Friedman, ranger", rp.fit_ranger("y", simulated, num_trees=100, seed=1), "x4", "x1"
    yield "Friedman, gbm", rp.fit_gbm("y", simulated, n_trees=500, **boosting), "x4", "x1"
