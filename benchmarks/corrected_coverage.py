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
PEER_SETS, BAND_SETS = 100, 15
MORE_WORLDS = ("null", "product", "wages")
#: Other models and numbers of rows, and the most data sets for each.
MORE = (("ranger", 300, 200), ("gbm", 1_000, 200), ("LightGBM", 1_000, 200), ("ranger", 10_000, 60))
_FAMILIES = {
    "risk": "binomial",
    "loans": "binomial",
    "mail": "binomial",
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


def one(case):
    """What each method makes of one data set."""
    name, learner, size, seed, with_peers = case
    warnings.simplefilter("ignore")
    world = WORLDS[name]
    rows = world.draw(size, seed)
    model, (reference, value) = fitted(world, rows, learner, seed), world.points
    shared = {"threads": 1, "progress": False, "seed": seed, **world.options}
    options = {"reference": reference, **shared}
    found = {"truth": world.truth([value])[0]}
    try:
        result, found["seconds"] = timed(
            lambda: rp.corrected(model, world.feature, grid=[value], **options)
        )
    except rp.InputError:
        return {"refused": True}
    found |= result.data.iloc[0][["estimate", "lower", "upper", "uncorrected"]].to_dict()
    if size < 10_000:
        whole = rp.corrected(model, world.feature, band="simultaneous", **options).data
        truth = world.truth(whole[world.feature].tolist())
        found["whole"] = ((whole.lower - 1e-9 <= truth) & (truth <= whole.upper + 1e-9)).all()
    if name == "null":
        found["p_flat"] = result.tests.p_flat[0]
    elif "idle" in world.features:
        found["p_flat"] = rp.corrected(model, "idle", **shared).tests.p_flat[0]
    if with_peers and seed < BAND_SETS:
        band = rp.partial_dependence(
            model, world.feature, grid=[value], bootstrap="fast", **options
        )
        found["band"] = (band.data.upper - band.data.lower)[0]
    if with_peers and seed < PEER_SETS:
        for peer, (estimate, lower, upper), seconds in peers(name, rows):
            held = lower <= found["truth"] <= upper
            found |= {peer: estimate, f"{peer} held": held, f"{peer} seconds": seconds}
    return found


def error(table, column):
    return f"{np.sqrt(np.mean((table[column] - table.truth) ** 2)):.3g}"


def summary(table):
    refused = table.pop("refused").notna() if "refused" in table else np.zeros(len(table), bool)
    table = table[~refused].astype(float)
    held = (table.lower <= table.truth) & (table.truth <= table.upper)
    found = {
        "Truth": f"{table.truth.iloc[0]:.3g}",
        "Model's bias": f"{(table.uncorrected - table.truth).mean():.2g}",
        "Model's error": error(table, "uncorrected"),
        "Error": error(table, "estimate"),
        "Interval holds": f"{held.mean():.1%}",
        "Band holds curve": f"{table.whole.mean():.1%}" if "whole" in table else "",
        "False alarms": f"{(table.p_flat < 0.05).mean():.1%}" if "p_flat" in table else "",
        "Refused": str(refused.sum()),
    }
    if "band" not in table:
        return found, {}
    banded, both = table.dropna(subset="band"), table.dropna(subset="gam")
    found["Width ÷ bootstrap's"] = (
        f"{(banded.upper - banded.lower).mean() / banded.band.mean():.2f}"
    )
    both = both.assign(
        corrected=both.estimate, **{"corrected held": held, "corrected seconds": both.seconds}
    )
    beside = dict.fromkeys(("corrected", "gam", "grf"), "")
    for method in both.columns.intersection(list(beside)):
        share, seconds = both[f"{method} held"].mean(), both[f"{method} seconds"].median()
        beside[method] = f"{error(both, method)}, {share:.0%}, {seconds:.2f} s"
    return found, beside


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
            found, beside = summary(pd.DataFrame(runs))
            world = name + "*" * (not WORLDS[name].tuned)
            print_table([{"World": world, "Model": f"{learner}, {size:,}", **found, **beside}])


if __name__ == "__main__":
    main()
