"""Rows that are merely new, few, a subset or shifted get neither an error nor a warning."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from helpers import close, frame, needs, r
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn import preprocessing as pre
from sklearn.pipeline import make_pipeline
from test_sweep import KINDS

import rangerpdp as rp

pytestmark = pytest.mark.filterwarnings("ignore::rangerpdp.RWarning")


def honest(rows):
    new = frame("simulate(seed = 2)")
    yield from (rows, new, new.head(1), new.nlargest(1, "a"))
    yield from (rows.nlargest(30, "a"), rows.nsmallest(30, "y"), new[new.f == "mid"])
    yield from (rows.assign(a=rows.a * 4 / 3, b=rows.b * 4 / 3), rows.assign(a=rows.a + 3))
    yield new.assign(y=new.y * 4 / 3)


def is_taken(wrap, rows):
    """On wrapping and as new data, with the same curve either way."""
    whole = wrap(rows)
    for given in honest(rows):
        grid = [given.a.iloc[0]]
        curve = rp.partial_dependence(wrap(given), "a", grid=grid)
        close(rp.partial_dependence(whole, "a", grid=grid, data=given), curve.data.estimate, 1e-5)
        assert not curve.provenance.notes
    return whole


@pytest.mark.parametrize("name", KINDS)
def test_r_models(name, rows):
    kind = KINDS[name]
    needs(*kind.packages.split())
    fit = r(f"d <- simulate(); set.seed(1); m <- {{ {kind.fit} }}")
    is_taken(lambda given: rp.from_r(fit, given), rows)


ESTIMATORS = [
    tree.DecisionTreeRegressor(max_depth=2),
    ensemble.RandomForestRegressor(20, random_state=0),
    ensemble.ExtraTreesClassifier(20, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=20, subsample=0.5, random_state=0),
    ensemble.HistGradientBoostingClassifier(max_iter=10),
    xgb.XGBRegressor(n_estimators=20, subsample=0.5, n_jobs=1),
    xgb.XGBClassifier(n_estimators=20, n_jobs=1),
    lgb.LGBMRegressor(n_estimators=20, verbose=-1, n_jobs=1),
    linear_model.LogisticRegression(),
    svm.SVR(),
    make_pipeline(pre.StandardScaler(), xgb.XGBRegressor(n_estimators=20, n_jobs=1)),
    make_pipeline(pre.StandardScaler(), neighbors.KNeighborsRegressor()),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_python_models(estimator, weighted, rows):
    target = "y01" if "Classifier" in repr(estimator) or "Logistic" in repr(estimator) else "y"
    weights = {"sample_weight": rows.e} if weighted and not hasattr(estimator, "steps") else {}
    estimator.fit(rows[["a", "b"]], rows[target], **weights)
    stated = {"target": target, "weights": "e" if weights else None}
    model = is_taken(lambda given: rp.from_python(estimator, given, **stated), rows)
    table = rp.partial_dependence(model, "a", grid=[5], bootstrap=8, threads=1).data
    assert np.all(table.upper > table.lower)


@pytest.mark.parametrize(
    "fit",
    [
        "ranger(y ~ a + b, d, num.trees = 20, case.weights = d$e)",
        "gbm(y ~ a + b + f, 'gaussian', d, weights = e, keep.data = FALSE)",
        "glm(count ~ a + f, poisson, d, weights = query)",
    ],
)
def test_weighted_r_models(fit, rows):
    fitted = r(f"d <- simulate(); set.seed(1); {fit}")
    model = is_taken(lambda given: rp.from_r(fitted, given), rows)
    table = rp.partial_dependence(model, "a", grid=[5], bootstrap=8, threads=1).data
    assert np.all(table.upper > table.lower)
