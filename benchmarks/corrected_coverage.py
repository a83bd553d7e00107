"""How often a corrected curve's interval holds the truth, beside the bootstrap, mgcv and grf.

python benchmarks/corrected_coverage.py [WORLD ...] [--sets N] [--part main|more] [--jobs N]
"""

import argparse
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from timing import print_table
from worlds import WORLDS

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose

#: The peers run on the first so many data sets of a world, and the bootstrap on fewer.
PEER_SETS, BAND_SETS = 100, 30
MORE_WORLDS = ("null", "product", "wages")
#: Other models and numbers of rows, and the most data sets for each.
MORE = (("ranger", 300, 200), ("gbm", 1_000, 200), ("LightGBM", 1_000, 200), ("ranger", 10_000, 60))
_FAMILIES = {
    "risk": "binomial",
    "loans": "binomial",
    "mail": "binomial",
    "shoppers": "binomial",
    "admissions": "quasipoisson",
    "diamonds": "Gamma",
}


def fitted(world, rows, learner, seed):
    formula, weights = f"y ~ {' + '.join(world.features)}", world.weights
    if learner == "ranger":
        more = {"case_weights": weights} if weights else {}
        return rp.fit_ranger(formula, rows, num_trees=200, seed=seed + 1, num_threads=1, **more)
    if learner == "gbm":
        settings = {"n_trees": 150, "interaction_depth": 3, "weights": weights}
        return rp.fit_gbm(formula, rows, distribution="gaussian", seed=seed + 1, **settings)
    import lightgbm

    booster = lightgbm.LGBMRegressor(num_leaves=8, n_jobs=1, verbose=-1)
    booster.fit(rows[world.features], rows.y, sample_weight=rows[weights] if weights else None)
    return rp.from_python(booster, rows, target="y", weights=weights)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def peers(name, rows):
    """Yield each peer's name, its estimate and interval, and its time."""
    from rpy2 import robjects

    world, r = WORLDS[name], robjects.r
    r["source"](str(Path(__file__).with_name("peers_corrected.R")))
    both = robjects.StrVector if isinstance(world.points[0], str) else robjects.FloatVector
    given = (
        expose(frame_to_r(rows)),
        robjects.StrVector(world.features),
        world.feature,
        both(world.points),
    )
    cluster, family = world.options.get("cluster", ""), _FAMILIES.get(name, "gaussian")
    own = world.weights or "", cluster, family, "contrast" in world.options
    yield "gam", *timed(lambda: list(r["by_gam"](*given, *own)))
    if rows[world.feature].nunique() == 2:
        yield "grf", *timed(lambda: list(r["by_grf"](*given, cluster)))


def holds(table, truth):
    return ((table.lower - 1e-9 <= truth) & (truth <= table.upper + 1e-9)).to_numpy()


def one(case):
    """What each method makes of one data set: of the one contrast, and of each grid value."""
    name, learner, size, seed, with_peers = case
    warnings.simplefilter("ignore")
    world = WORLDS[name]
    rows, feature, grid = world.draw(size, seed), world.feature, world.grid()
    model, truth = fitted(world, rows, learner, seed), world.truth(grid)
    shared = {"threads": 1, "progress": False, "seed": seed, **world.options}
    options = {"reference": world.points[0], **shared}
    try:
        result, seconds = timed(lambda: rp.corrected(model, feature, grid=grid, **options))
    except rp.InputError:
        return None
    table = result.data.set_index(feature).loc[grid]
    points = {
        "value": np.arange(len(grid)),
        "model": table.uncorrected.to_numpy() - truth,
        "held": holds(table, truth),
        "width": (table.upper - table.lower).to_numpy(),
    }
    found = {
        "truth": truth[0],
        "model": points["model"][0],
        "corrected": table.estimate.iloc[0] - truth[0],
        "corrected held": points["held"][0],
        "corrected seconds": seconds,
    }
    found["p_effect" if truth.any() else "p_idle"] = result.tests.p_flat[0]
    if "idle" in world.features:
        found["p_idle"] = rp.corrected(model, "idle", **shared).tests.p_flat[0]
    if size < 10_000:
        whole = rp.corrected(model, feature, band="simultaneous", **options).data
        found["whole"] = holds(whole, world.truth(whole[feature].tolist())).all()
    if with_peers and seed < BAND_SETS:
        band = rp.partial_dependence(model, feature, grid=grid, bootstrap="fast", **options)
        band = band.data.set_index(feature).loc[grid]
        points |= {"band held": holds(band, truth), "band": (band.upper - band.lower).to_numpy()}
    if with_peers and seed < PEER_SETS:
        for peer, (estimate, lower, upper), seconds in peers(name, rows):
            found[peer], found[f"{peer} held"] = estimate - truth[0], lower <= truth[0] <= upper
            found[f"{peer} seconds"] = seconds
    return pd.DataFrame([found], dtype=float), pd.DataFrame(points, dtype=float)


def error(errors):
    return f"{np.sqrt(np.mean(errors**2)):.3g}"


def summary(sets, points):
    def share(column, below=None):
        if column not in sets:
            return ""
        return f"{(sets[column] if below is None else sets[column] < below).mean():.1%}"

    bias = points.groupby("value").model.agg(["mean", "std"])
    return {
        "Truth": f"{sets.truth.iloc[0]:.3g}",
        "Model's bias": f"{sets.model.mean():.2g}",
        "Model's error": error(sets.model),
        "Error": error(sets.corrected),
        "Interval holds": share("corrected held"),
        "Band holds curve": share("whole"),
        "Effect found": share("p_effect", 0.05),
        "False alarms": share("p_idle", 0.05),
        "Intervals hold along curve": f"{points.held.mean():.1%}",
        "Model's largest bias ÷ its spread": f"{(bias['mean'] / bias['std']).abs().max():.2f}",
    }


def beside_others(sets, points):
    banded, compared = points.dropna(subset="band"), sets.dropna(subset="gam")
    first = banded[banded.value == 0]
    found = {
        "Bootstrap holds along curve": f"{banded['band held'].mean():.0%}",
        "Width ÷ bootstrap's": f"{first.width.sum() / first.band.sum():.2f}",
        "Width ÷ bootstrap's along curve": f"{banded.width.sum() / banded.band.sum():.2f}",
    }
    for method in ("corrected", "gam", "grf"):
        found[method] = ""
        if method in compared:
            held, seconds = compared[f"{method} held"], compared[f"{method} seconds"]
            found[method] = (
                f"{error(compared[method])}, {held.mean():.0%}, {seconds.median():.2f} s"
            )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help=", ".join(WORLDS))
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--part", choices=["main", "more"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    given = parser.parse_args()
    main_cases = [(name, "ranger", 1_000, given.sets, True) for name in given.worlds]
    more = [name for name in given.worlds if name in MORE_WORLDS]
    more_cases = [
        (name, *how, min(given.sets, most), False) for *how, most in MORE for name in more
    ]
    cases = main_cases * (given.part != "more") + more_cases * (given.part != "main")
    with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("spawn")) as pool:
        for name, learner, size, sets, with_peers in cases:
            runs = pool.map(one, [(name, learner, size, seed, with_peers) for seed in range(sets)])
            answers = [run for run in runs if run is not None]
            tables = [pd.concat(each, ignore_index=True) for each in zip(*answers, strict=True)]
            found = {"Refused": str(sets - len(answers)), **summary(*tables)}
            found |= beside_others(*tables) if with_peers else {}
            world = name + "*" * (not WORLDS[name].tuned)
            print_table([{"World": world, "Model": f"{learner}, {size:,}", **found}])


if __name__ == "__main__":
    main()
