"""How often the checks refuse honest use, and how often they notice a changed input.

Each trial draws features of many shapes, a response and a model.
The checks were tuned on seeds 1 and 2.
Usage: false_alarms.py [TRIALS [SEED]]
"""

import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn import ensemble, linear_model, tree
from timing import print_table
from xgboost import XGBRegressor

import rangerpdp as rp

SHAPES = [
    lambda r, n: r.random(n),
    lambda r, n: r.uniform(20, 70, n).round(),
    lambda r, n: r.uniform(0, 100, n),
    lambda r, n: r.normal(size=n),
    lambda r, n: r.normal(170, 9, n).round(1),
    lambda r, n: r.lognormal(10, 0.7, n),
    lambda r, n: r.lognormal(0, 2, n),
    lambda r, n: r.poisson(1.5, n) * 1.0,
    lambda r, n: (r.random(n) < 0.3) * 1.0,
    lambda r, n: r.exponential(50, n) * (r.random(n) < 0.4),
    lambda r, n: r.integers(1990, 2025, n) * 1.0,
    lambda r, n: r.beta(5, 5, n),
]
EFFECTS = [
    lambda z: z,
    np.tanh,
    lambda z: z > 0,
    lambda z: np.minimum(z, -0.8),
    np.abs,
    lambda z: 0 * z,
]


def estimator_of(random):
    depth, count = int(random.choice([1, 2, 4, 10])), int(random.choice([5, 30, 100]))
    share = float(random.choice([1, 0.6]))
    return random.choice(
        [
            lambda: ensemble.RandomForestRegressor(count, max_depth=depth, max_features=share),
            lambda: ensemble.ExtraTreesRegressor(count, max_depth=random.choice([depth, None])),
            lambda: tree.DecisionTreeRegressor(max_depth=depth),
            lambda: ensemble.GradientBoostingRegressor(n_estimators=count, subsample=share),
            lambda: XGBRegressor(n_estimators=count, max_depth=depth, subsample=share, n_jobs=1),
            lambda: LGBMRegressor(n_estimators=count, max_depth=depth, verbose=-1, n_jobs=1),
            lambda: linear_model.Ridge(),
        ]
    )()


def world(random):
    """A function that draws so many rows."""
    shapes, effects = random.choice(SHAPES, 5), random.choice(EFFECTS[1:], 5)
    effects[0], level, noise = EFFECTS[0], random.choice([0, 3, 500]), random.choice([0.1, 1])
    typical = [shape(random, 999) for shape in shapes]

    def draw(n):
        x = pd.DataFrame({f"x{j}": shape(random, n) for j, shape in enumerate(shapes)})
        scores = ((x[name] - t.mean()) / t.std() for name, t in zip(x, typical, strict=True))
        y = level + sum(f(z.clip(-3, 3)) for f, z in zip(effects, scores, strict=True))
        return x.assign(y=y + noise * random.normal(size=n))

    return draw


def honest_rows(rows, new, random):
    name = random.choice(rows.columns[:-1])
    x = rows.drop(columns="y")
    yield "Training rows", rows
    yield "New rows", new
    yield "One row", new.sample(1, random_state=random)
    yield "One row", new.nlargest(1, name)
    for column in (name, "y"):
        for part in (rows.nlargest, new.nsmallest):
            yield "A subset", part(int(len(rows) * random.choice([0.05, 0.3])), column)
    for shifted in (x * 4 / 3, x * 2 / 3, x + (x.max() - x.min()) / 3, x - x.std() / 3):
        yield "Shifted by a third", shifted.assign(y=rows.y)
        yield "Shifted by a third", rows.assign(**{name: shifted[name]})
    yield "Shifted by a third", new.assign(y=new.y * 4 / 3)


def refusal(estimator, rows, **options):
    try:
        model = rp.from_python(estimator, rows, target="y", weights=options.pop("weights", None))
        result = rp.partial_dependence(model, "x0", observed=True, threads=1, **options)
    except (rp.RangerPDPError, rp.RangerPDPWarning) as error:
        return str(error)
    return "a margin" if "offset" in result.label else next(iter(result.provenance.notes), None)


def trial(random):
    """Yields the kind of use, whether it is honest, and what was said against it."""
    draw, estimator = world(random), estimator_of(random)
    n = int(random.choice([100, 500, 3000]))
    rows, new = draw(n), draw(n)
    x, named = rows.drop(columns="y"), random.random() < 0.5
    weights = random.lognormal(0, 0.7, n) if random.random() < 0.3 else None
    gaps = isinstance(estimator, XGBRegressor) and random.random() < 0.5

    def fit(x, y=rows.y):
        return estimator.fit(x if named else x.to_numpy(), y, sample_weight=weights)

    fit(x.mask(random.random(x.shape) < 0.1) if gaps else x)
    for use, given in honest_rows(rows, new, random):
        yield use, True, refusal(estimator, given)
    if not gaps and n < 3000:
        kind = "A band" if weights is None else "A band for a weighted fit"
        yield kind, True, refusal(estimator, rows, bootstrap=10, weights=weights)
        said = refusal(estimator, rows.head(n // 3), bootstrap=2)
        yield "A band on a third of the rows", False, said
    if isinstance(estimator, linear_model.Ridge) or x.x0.nunique() < 20:
        return
    changes = {"standardised": (x.x0 - x.x0.mean()) / x.x0.std()} if abs(x.x0.mean()) > 0.3 else {}
    changes |= {"logged": np.log(x.x0)} if x.x0.min() > 0 else {}
    for change, values in changes.items():
        fit(x.assign(x0=values))
        for which, given in (("training", rows), ("new", new)):
            yield f"A feature {change}: {which} rows", False, refusal(estimator, given)
    estimator.fit(x.iloc[:, ::-1].to_numpy(), rows.y)
    for which, given in (("training", rows), ("new", new)):
        yield f"Columns in another order: {which} rows", False, refusal(estimator, given)
    if isinstance(estimator, XGBRegressor):
        estimator.fit(thin := sparse.csr_matrix(x), rows.y)
        if not np.allclose(estimator.predict(thin), estimator.predict(x.to_numpy())):
            yield "Trained on a sparse matrix: new rows", False, refusal(estimator, new)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", rp.RangerPDPWarning)
    given = [int(argument) for argument in sys.argv[1:]]
    count, seed = given + [400, 3][len(given) :]
    tried, alarms = Counter(), Counter()
    for k in range(count):
        np.random.seed(k)  # for the estimators
        for use, honest, said in trial(np.random.default_rng([seed, k])):
            tried[use, honest] += 1
            alarms[use, honest] += said is not None
            if honest and said:
                print(f"trial {k}, {use}: {said}", file=sys.stderr)
    for honest, title in ((True, "False alarms"), (False, "Noticed")):
        uses = sorted(use for use, kind in tried if kind == honest)
        print_table(
            [{"Use": u, title: f"{alarms[u, honest]} of {tried[u, honest]:,}"} for u in uses]
        )
