"""How often `bootstrap="fast"` covers the mean curve over fresh training sets, and its width."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from timing import print_table
from workloads import friedman

import rangerpdp as rp
from rangerpdp.estimates.contrast import against

SETS, BANDS = 150, 40


def drawn_from(table, size):
    """Training sets of a size, from a table that stands for the population."""
    return lambda seed: table.sample(size, replace=True, random_state=seed).reset_index(drop=True)


def lifetimes(seed):
    rows, random = friedman(400, seed), np.random.default_rng(seed + 10**6)
    death, leaving = random.exponential(np.exp(rows.pop("y") / 7)), random.exponential(25, 400)
    return rows.assign(time=np.ceil(np.minimum(death, leaving)), dead=(death <= leaving) * 1)


def cases():
    """Yield a name, a formula, training sets, features, and the options of fits and of curves."""
    six = [f"x{j}" for j in range(1, 7)]
    few = {"num_trees": 100}
    yield "Friedman, 300 rows", "y", lambda seed: friedman(300, seed), six, {}, {}
    yield "Friedman, 3,000 rows, 100 trees", "y", lambda seed: friedman(3000, seed), six, few, {}
    gems = drawn_from(rp.r_data("diamonds", "ggplot2"), 1000)
    yield "Diamonds, 1,000 rows", "price", gems, ["carat", "y", "table", "color"], {}, {}
    wages = rp.r_data("Wage", "ISLR2").drop(columns=["logwage", "region", "maritl"])
    own = ["age", "wage", "education"]
    yield "Wage, probability, 500 rows", "health_ins", drawn_from(wages, 500), own, {}, {}
    survival = "Surv(time, dead) ~ ."
    yield "Survival, 400 rows, 100 trees", survival, lifetimes, six, few, {"times": [3, 10]}


def measure(formula, rows_of, features, settings, options):
    reference = rows_of(0).head(200)
    grid = {
        name: np.unique(reference[name].quantile(np.arange(2, 19) / 20))
        for name in features
        if pd.api.types.is_numeric_dtype(reference[name])
    }

    def curves(seed, **band):
        model = rp.fit_ranger(formula, rows_of(seed), seed=seed, **settings)
        given = {"data": reference, "grid": grid, "seed": seed, "progress": False}
        effects = rp.main_effects(model, features, **given, **options, **band)
        return [effect.estimates for effect in effects.values()]

    def contrast(means, ratio=False):
        axis = means.features[0].axis
        return against(means, {axis.column.name: axis.values[len(axis) // 2]}, ratio=ratio)

    fresh = [curves(20_000 + k) for k in range(SETS)]
    bands = [curves(10_000 + k, bootstrap="fast") for k in range(BANDS)]
    views = (lambda means: means), contrast, partial(contrast, ratio=True)
    for kind, view in zip(("Curve", "Difference", "Ratio"), views, strict=True):
        points, widths, whole = [], [], []
        for j in range(len(features)):
            estimates = np.array([view(every[j]).estimate for every in fresh])
            truth, spread = estimates.mean(axis=0), estimates.std(axis=0, ddof=1)
            for means in (view(every[j]) for every in bands):
                low, high = means.ends
                points += list(((low <= truth) & (truth <= high))[spread > 0])
                widths.append((high - low).mean() / (2 * 1.96 * spread.mean()))
                low, high = replace(means, band=replace(means.band, simultaneous=True)).ends
                whole += list(((low <= truth) & (truth <= high)).all(axis=1).ravel())
        yield {
            "Estimate": kind,
            "Points covered": f"{np.mean(points):.0%}",
            "Width ÷ width needed": f"{np.mean(widths):.2f}",
            "Simultaneous: curves": f"{np.mean(whole):.0%}",
        }


if __name__ == "__main__":
    print_table([{"Forest": name, **row} for name, *case in cases() for row in measure(*case)])
