"""What the checks of a model and its rows add to its first call, and to later ones."""

import time
from unittest.mock import patch

from libraries import ESTIMATORS
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import COMMON, print_table, seconds, show
from workloads import friedman

import rangerpdp as rp
from rangerpdp.models.model import Memory
from rangerpdp.models.python.snapshots import Snapshot


class Stopwatch:
    """Every check is made through `Memory.once`. This adds up the time that is spent there."""

    def __init__(self):
        self.spent, self.depth, self.once = 0.0, 0, Memory.once

    def timed(self, memory, key, find):
        start, self.depth = time.perf_counter(), self.depth + 1
        try:
            return self.once(memory, key, find)
        finally:
            self.depth -= 1
            self.spent += 0 if self.depth else time.perf_counter() - start


def share(call, rounds=7):
    """The time in the checks, as a share of the rest of the call."""
    watch = Stopwatch()
    with patch.object(Memory, "once", lambda *given: watch.timed(*given)):
        whole = sum(seconds(call, 0, 1) for _ in range(rounds))
    return f"{show(whole / rounds)}, {watch.spent / (whole - watch.spent):.0%}"


def wrappers(data):
    """Yields a name, and a function that wraps the fitted model anew."""
    x = data.drop(columns="y")
    for name, fit in (("ranger", rp.fit_ranger), ("gbm", rp.fit_gbm)):
        size = {"num_trees": 100} if name == "ranger" else {"n_trees": 500, "interaction_depth": 4}
        fitted = fit("y", data, seed=1, **size).to_r()
        yield f"{name} from R", lambda fitted=fitted: rp.from_r(fitted, data)
    pipeline = make_pipeline(StandardScaler(), ESTIMATORS["xgboost in Python"]())
    for name, make in {**ESTIMATORS, "xgboost in a pipeline": lambda: pipeline}.items():
        fitted = make().fit(x, data.y)
        yield name, lambda fitted=fitted: rp.from_python(fitted, data, target="y")


def curve(model):
    return rp.partial_dependence(model, "x4", **COMMON)


def copying(estimator):
    """The part of the first call that `from_python` spends on copying the estimator."""
    return "" if estimator is None else show(seconds(lambda: Snapshot.of(estimator).copy(), 0.1))


if __name__ == "__main__":
    table = {}
    for size in (500, 20_000):
        for name, wrap in wrappers(friedman(size)):
            curve(model := wrap())
            table.setdefault(name, {"Model": name}).update(
                {
                    f"First call, {size:,} rows": share(lambda wrap=wrap: curve(wrap())),
                    f"Later, {size:,} rows": share(lambda model=model: curve(model)),
                }
            )
            if size > 500:
                table[name]["Its copy"] = copying(getattr(model, "estimator", None))
    print_table(list(table.values()))
