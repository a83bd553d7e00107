"""How often `subgroups` finds the groups that were planted, and no others; and what it costs."""

import timeit
from functools import partial

import numpy as np
import pandas as pd
from workloads import friedman

import rangerpdp as rp

SEEDS, SIZES = range(701, 721), (300, 2_000)
#: The slope of x, in a truth that is otherwise additive.
SLOPES = {
    "The same for all": lambda d: np.full(len(d), 2),
    "0 for all": lambda d: np.zeros(len(d)),
    "0 or 3, by a number": lambda d: np.where(d.c > 0.2, 3, 0),
    "0 or 3, by a set of levels": lambda d: np.where(d.f.isin(["p", "s"]), 3, 0),
    "−2, 2 or 6, by two numbers": lambda d: np.where(d.c > 0, np.where(d.b > 0, 6, 2), -2),
    "−2, 2 or 6, by a number and a set": lambda d: np.where(
        d.c > 0, np.where(d.f.isin(["q", "t"]), 6, 2), -2
    ),
}


def recovered(slope, n, seed):
    """Whether there are as many groups as were planted, with 90% of the rows in the right one."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.uniform(-1, 1, (n, 4)), columns=list("xabc"))
    rows["f"] = random.choice(list("pqrst"), n)
    y = slope(rows) * rows.x + rows.a + np.sin(3 * rows.b) + random.normal(0, 0.5, n)
    forest = rp.fit_ranger("y", rows.assign(y=y), num_trees=100, seed=seed)
    table = pd.crosstab(slope(rows), rp.subgroups(forest, "x", progress=False).members.to_numpy())
    return table.shape[0] == table.shape[1] and table.max(axis=1).sum() >= 0.9 * n


def cost(model):
    """In calls of `ice`."""
    calls = (partial(effect, model, "x1", progress=False) for effect in (rp.subgroups, rp.ice))
    groups, curves = (min(timeit.repeat(call, number=1, repeat=5)) for call in calls)
    return groups / curves


if __name__ == "__main__":
    print(f"| Slope | {' | '.join(f'{n:,} rows' for n in SIZES)} |\n|---|{'---|' * len(SIZES)}")
    for name, slope in SLOPES.items():
        counts = (sum(recovered(slope, n, seed) for seed in SEEDS) for n in SIZES)
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)
    rows = friedman(20_000)
    forest = rp.fit_ranger("y", rows, num_trees=100, seed=1)
    boost = rp.fit_gbm("y", rows, interaction_depth=3, seed=1)
    print(f"ICE calls on 20,000 rows: ranger {cost(forest):.1f}, gbm {cost(boost):.1f}")
