"""Rates as actuaries fit them: with a margin, or to a rate with the exposure as weights."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from helpers import ENGINES, close, needs, numbers, r
from sklearn import ensemble, linear_model

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose

GRID = [0.1, 0.5, 0.9]
XGB = {"objective": "count:poisson", "n_estimators": 40, "max_depth": 2, "n_jobs": 1}
LGB = {"objective": "poisson", "n_estimators": 60, "num_leaves": 4, "verbose": -1, "n_jobs": 1}


def policies(rate=3.0, n=3000):
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"a": random.random(n), "b": random.random(n)})
    rows["years"] = random.uniform(0.1, 1, n)
    rows["claims"] = random.poisson(rows.years * rate * np.exp(rows.a - 0.5))
    return rows.assign(rate=rows.claims / rows.years)


ROWS = policies()
X, LOGS, TRUTH = ROWS[["a", "b"]], np.log(ROWS.years), 3 * np.exp(np.array(GRID) - 0.5)


def looped(predict, weights=ROWS.years):
    return [np.average(predict(X.assign(a=value)), weights=weights) for value in GRID]


def with_margin(**settings):
    model = xgb.XGBRegressor(**XGB, **settings).fit(X, ROWS.claims, base_margin=LOGS)
    return model, lambda x: model.predict(x, base_margin=np.zeros(len(x)))


def bare_with_margin():
    rows = xgb.DMatrix(X, ROWS.claims, base_margin=LOGS)
    model = xgb.train({"objective": "count:poisson", "max_depth": 2, "nthread": 1}, rows, 40)
    return model, lambda x: model.predict(xgb.DMatrix(x, base_margin=np.zeros(len(x))))


def own(model):
    return model, model.predict


def to_rate(estimator):
    return own(estimator.fit(X, ROWS.rate, sample_weight=ROWS.years))


FITS = {
    "xgboost with a margin": with_margin,
    "xgboost with a margin and a base": lambda: with_margin(base_score=0.2),
    "xgboost with a margin, on samples": lambda: with_margin(subsample=0.7, learning_rate=0.2),
    "bare xgboost with a margin": bare_with_margin,
    "LightGBM with a margin": lambda: own(
        lgb.LGBMRegressor(**LGB).fit(X, ROWS.claims, init_score=LOGS)
    ),
    "bare LightGBM with a margin": lambda: own(
        lgb.train({**LGB, "n_estimators": 60}, lgb.Dataset(X, ROWS.claims, init_score=LOGS))
    ),
    "xgboost of a rate": lambda: to_rate(xgb.XGBRegressor(**XGB)),
    "LightGBM of a rate": lambda: to_rate(lgb.LGBMRegressor(**LGB)),
    "a glm of a rate": lambda: to_rate(linear_model.PoissonRegressor(alpha=0)),
    "a forest of a rate": lambda: to_rate(
        ensemble.RandomForestRegressor(20, min_samples_leaf=150, random_state=0)
    ),
}


@pytest.fixture(scope="module")
def glm():
    return rp.fit_r("stats::glm", "claims ~ a + b + offset(log(years))", ROWS, family="poisson")


def is_per_unit(model, expected, glm):
    """The curve, its crosses, its band, and its place beside an offset glm."""
    curve = rp.partial_dependence(model, "a", grid=GRID, exposure="years", bootstrap=4, threads=1)
    close(curve, expected, 1e-4)
    close(curve, TRUTH, 0.5)
    close((curve.data.lower + curve.data.upper) / 2, expected, 0.4)
    assert (curve.data.upper > curve.data.lower).all()
    assert curve.label.endswith("per unit of years")
    crosses = np.average(curve.observed.estimate, weights=curve.observed.weight)
    close([crosses], ROWS.claims.sum() / ROWS.years.sum())
    linear = rp.partial_dependence(glm, "a", grid=GRID, exposure="years")
    assert len(rp.compare({"glm": linear, "other": curve}).data) == 6


@pytest.mark.parametrize("target", ["claims", "rate"])
@pytest.mark.parametrize("name", FITS)
def test_python_models_are_per_unit(name, target, glm):
    estimator, predict = FITS[name]()
    is_per_unit(rp.from_python(estimator, ROWS, target=target), looped(predict), glm)
    if "base" not in name:  # that one shows only beside the response
        direct = rp.partial_dependence(estimator, "a", data=ROWS, grid=GRID, exposure="years")
        close(direct, looped(predict), 1e-4)


MATRIX = "as.matrix(d[c('a', 'b')])"
XGB_R = "list(objective = 'count:poisson', max_depth = 2, nthread = 1)"
LGB_R = "list(objective = 'poisson', num_leaves = 4, num_threads = 1, verbose = -1)"
NEW, ZEROS = "as.matrix(x[c('a', 'b')])", "base_margin = rep(0, nrow(x))"
FITS_IN_R = {
    "xgboost with a margin": (
        f"""rows <- xgboost::xgb.DMatrix({MATRIX}, d$claims, base_margin = log(d$years))
        xgboost::xgb.train({XGB_R}, rows, 40)""",
        f"predict(m, {NEW}, {ZEROS})",
    ),
    "xgboost of a rate": (
        f"xgboost::xgb.train({XGB_R}, xgboost::xgb.DMatrix({MATRIX}, d$rate, d$years), 40)",
        f"predict(m, {NEW})",
    ),
    "lightgbm with a margin": (
        f"""rows <- lightgbm::lgb.Dataset({MATRIX}, label = d$claims, init_score = log(d$years))
        lightgbm::lgb.train({LGB_R}, rows, 60)""",
        f"predict(m, {NEW})",
    ),
    "lightgbm of a rate": (
        f"""rows <- lightgbm::lgb.Dataset({MATRIX}, label = d$rate, weight = d$years)
        lightgbm::lgb.train({LGB_R}, rows, 60)""",
        f"predict(m, {NEW})",
    ),
    "stats glm of a rate": (
        "glm(rate ~ a + b, quasipoisson, d, weights = years)",
        "predict(m, x, type = 'response')",
    ),
    "ranger of a rate": (
        """ranger(rate ~ a + b, d, num.trees = 30, mtry = 2, min.node.size = 500,
        case.weights = d$years)""",
        "predict(m, x)$predictions",
    ),
}


@pytest.mark.parametrize("name", FITS_IN_R)
def test_r_models_are_per_unit(name, glm):
    needs(name.split()[0])
    fit, answer = FITS_IN_R[name]
    fitted = r(f"set.seed(1); m <- {{ {fit} }}", d=expose(frame_to_r(ROWS)))
    loop = f"sapply(grid, function(v) {{ x <- d; x$a <- v; weighted.mean({answer}, d$years) }})"
    is_per_unit(rp.from_r(fitted, ROWS, target="claims"), numbers(loop, grid=GRID), glm)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_margin_is_left_out_and_the_label_says_so(engine, tmp_path):
    estimator, predict = with_margin()
    estimator.save_model(tmp_path / "m.json")
    wrapped = rp.from_python(estimator, ROWS, target="claims")
    for model in (
        wrapped,
        rp.load_model(tmp_path / "m.json", X),
        pickle.loads(pickle.dumps(wrapped)),
    ):
        curve = rp.partial_dependence(model, "a", grid=GRID, engine=engine)
        close(curve, looped(predict, None), 1e-4)
        assert curve.label.endswith(", excluding offset")
    for options in ({"observed": True}, {"bootstrap": 2}):
        with pytest.raises(rp.RangerPDPError, match="logarithm that is with exposure="):
            rp.partial_dependence(wrapped, "a", **options)
    stated = rp.from_python(estimator, X, margin=False)
    close(rp.partial_dependence(stated, "a", grid=GRID), looped(estimator.predict, None), 1e-4)


def test_a_classifier_with_a_margin_says_what_it_leaves_out():
    needs("xgboost")
    code = f"""rows <- xgboost::xgb.DMatrix({MATRIX}, d$claims > 2, base_margin = log(d$years) - 3)
        m <- xgboost::xgb.train(list(objective = 'binary:logistic', nthread = 1), rows, 9)"""
    curve = rp.partial_dependence(
        rp.from_r(r(code, d=expose(frame_to_r(ROWS))), X), "a", grid=[0.5]
    )
    close(curve, numbers(f"x <- transform(d, a = 0.5); mean(predict(m, {NEW}, {ZEROS}))"), 1e-6)
    assert curve.label == "Mean P(response = 1), excluding offset"


@pytest.mark.parametrize("objective", ["binary", "regression", "poisson"])
def test_a_response_whose_mean_is_the_links_zero_is_no_margin(objective):
    upper = (X.a > X.a.median()) * 1.0
    y = {"binary": upper, "regression": 2 * upper - 1, "poisson": 2 * upper}[objective]
    booster = lgb.train({"objective": objective, "verbose": -1}, lgb.Dataset(X, y), 3)
    assert "offset" not in rp.partial_dependence(booster, "a", data=X).label


def test_counts_are_not_set_beside_rates():
    rows = policies(rate=0.3, n=20_000)
    estimator = lgb.LGBMRegressor(**LGB).fit(rows[["a", "b"]], rows.rate, sample_weight=rows.years)
    model = rp.from_python(estimator, rows, target="claims")
    for options in ({"weights": "years"}, {}):
        with pytest.raises(rp.InputError, match=r"per unit of 'years'.*exposure='years'"):
            rp.partial_dependence(model, "a", observed=True, **options)
    of_rates = rp.from_python(estimator, rows, target="rate")
    crosses = rp.partial_dependence(of_rates, "a", weights="years", observed=True).observed
    close(
        [np.average(crosses.estimate, weights=crosses.weight)], rows.claims.sum() / rows.years.sum()
    )


def test_what_is_not_per_unit_is_refused():
    counts = lgb.LGBMRegressor(**LGB).fit(X, ROWS.claims)
    levelled = lgb.LGBMRegressor(**LGB).fit(X, ROWS.claims, init_score=LOGS + np.log(3.1))
    in_days = ROWS.assign(years=365 * ROWS.years)
    for estimator, rows, target, message in (
        (counts, ROWS, "claims", "whatever the exposure"),
        (levelled, ROWS, "claims", "were not 'years' alone"),
        (levelled, ROWS, None, "held the overall rate"),
        (with_margin()[0], in_days, "claims", "were not 'years' alone"),
    ):
        with pytest.raises(rp.ModelError, match=message):
            rp.ice(rp.from_python(estimator, rows, target=target), "a", exposure="years")


def test_a_function_of_a_rate_and_columns_by_position():
    function = rp.from_function(
        lambda d: 3 * np.exp(d.a - 0.5), ROWS.drop(columns="rate"), target="claims"
    )
    close(rp.partial_dependence(function, "a", grid=GRID, exposure="years"), TRUTH)
    unnamed = xgb.XGBRegressor(**XGB).fit(X.to_numpy(), ROWS.rate, sample_weight=ROWS.years)
    rows = ROWS[["a", "b", "years"]]
    curve = rp.partial_dependence(unnamed, "a", data=rows, grid=GRID, exposure="years")
    close(curve, looped(lambda x: unnamed.predict(x.to_numpy())), 1e-4)


def test_a_report_sets_a_booster_beside_a_glm(glm, tmp_path):
    models = {"glm": glm, "boost": rp.from_python(with_margin()[0], ROWS, target="claims")}
    models["rate"] = rp.from_python(FITS["LightGBM of a rate"]()[0], ROWS, target="rate")
    rp.report(models, tmp_path / "r.xlsx", exposure="years", top=1, sample=300)
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None)
    curves = next(sheet for sheet in sheets.values() if {"model", "level", "value"} <= set(sheet))
    close(
        curves.groupby("model").estimate.agg(np.ptp), [3 * np.exp(0.5) - 3 / np.exp(0.5)] * 3, 0.6
    )


def crosses(model, rows, target, **options):
    """The observed response over all bins, or None if there is none."""
    wrapped = rp.from_python(model, rows[["a", "b", "years", target]], target=target)
    table = rp.partial_dependence(wrapped, "a", grid=GRID, **options).observed
    return None if table is None else np.average(table.estimate, weights=table.weight)


def with_costs(rows, seed):
    sizes = np.random.default_rng(seed).gamma(0.8 * np.maximum(rows.claims, 1), 2500)
    cost = np.where(rows.claims > 0, sizes, 0).round(2)
    return rows.assign(cost=cost, premium=cost / rows.years)


@pytest.mark.parametrize("n", [300, 2000, 12000])
def test_amounts_and_rates_are_told_apart_or_not_drawn(n):
    rows = with_costs(policies(0.1, 12000), 0)
    model = lgb.LGBMRegressor(**LGB | {"objective": "tweedie"})
    model.fit(rows[["a", "b"]], rows.premium, sample_weight=rows.years)
    for seed in range(5):
        some = with_costs(rows.sample(n, random_state=seed), seed)
        truth = pytest.approx(some.cost.sum() / some.years.sum())
        assert crosses(model, some, "premium", exposure="years") == truth
        assert crosses(model, some, "cost", exposure="years") in [truth] + [None] * (n < 12000)
    with pytest.raises(rp.InputError, match="Pass exposure='years'"):
        crosses(model, rows, "cost", weights="years", observed=True)


def test_rows_that_cannot_tell_amounts_from_rates_take_the_other_as_a_column():
    rows = with_costs(policies(0.1, 12000), 0)
    model = lgb.LGBMRegressor(**LGB).fit(rows[["a", "b"]], rows.premium, sample_weight=rows.years)
    few = pd.concat([rows.query("claims > 0").head(3), rows.query("claims == 0").head(40)])
    with pytest.raises(rp.InputError, match="Put the other of the two beside it"):
        crosses(model, few, "cost", exposure="years", observed=True)
    wrapped = rp.from_python(model, few, target="cost")
    table = rp.partial_dependence(wrapped, "a", exposure="years", observed=True).observed
    close(np.average(table.estimate, weights=table.weight), few.cost.sum() / few.years.sum())


@pytest.mark.parametrize("library", [xgb.XGBRegressor(**XGB), lgb.LGBMRegressor(**LGB)])
@pytest.mark.parametrize("lengths", [[1, 0.5, 0.25], np.arange(2_000, 90_000, 500) / 1e3])
def test_a_rate_in_whole_numbers_is_still_a_rate(library, lengths):
    random = np.random.default_rng(2)
    rows = ROWS.assign(years=random.choice(lengths, len(ROWS)))
    rows["rate"] = (random.poisson(rows.years * 3 * np.exp(rows.a)) / rows.years).round()
    library.fit(X, rows.rate, sample_weight=rows.years)
    truth = np.average(rows.rate, weights=rows.years)
    assert crosses(library, rows, "rate", exposure="years") == pytest.approx(truth)


def test_rows_with_more_claims_do_not_give_a_model_of_a_rate_a_margin():
    rows = policies(0.6, 8000)
    model = xgb.XGBRegressor(**XGB).fit(rows[["a", "b"]], rows.rate, sample_weight=rows.years)
    with pytest.raises(rp.ModelError, match="merely have a higher rate"):
        crosses(model, policies(0.6 * 1.75, 8000), "claims", exposure="years")


def test_sorted_dask_rows_are_judged_as_a_whole():
    dd = pytest.importorskip("dask.dataframe")
    rows = policies(0.1, 20000).sort_values("claims", ascending=False, ignore_index=True)
    model = lgb.LGBMRegressor(**LGB).fit(rows[["a", "b"]], rows.rate, sample_weight=rows.years)
    wrapped, options = rp.from_python(model, target="claims"), {"exposure": "years", "grid": GRID}
    table = dd.from_pandas(rows, npartitions=20)
    expected = rp.partial_dependence(wrapped, "a", data=rows, **options).data["estimate"]
    close(rp.partial_dependence(wrapped, "a", data=table, **options), expected)
