"""Rows that are not of the kind on which the model was trained, and rows that are."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from helpers import ENGINES, close, needs, numbers, r
from scipy import sparse
from sklearn import ensemble, linear_model, tree

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose


def people(seed, n=600):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": random.uniform(20, 70, n),
            "income": random.lognormal(10.5, 0.6, n),
            "dose": random.uniform(1, 10, n),
            "share": random.beta(5, 5, n),
            "visits": random.poisson(1.2, n) * 1.0,
        }
    )
    y = x.age / 10 + 2 * np.log(x.income) + x.dose / 2 + 8 * x.share + 2 * (x.visits == 0)
    return x, y + x.visits + random.normal(size=n) / 2


(X, Y), NEW = people(1), people(2)[0]
SMALL = {"n_estimators": 40, "n_jobs": 1}


def in_r(code):
    def fit(x, y):
        return r(f"set.seed(1); {code}", d=expose(frame_to_r(x.assign(y=y))))

    return fit, rp.from_r


FITS = {
    "forest": (ensemble.RandomForestRegressor(20, random_state=0).fit, rp.from_python),
    "xgboost": (xgb.XGBRegressor(**SMALL).fit, rp.from_python),
    "LightGBM": (lgb.LGBMRegressor(**SMALL, verbose=-1).fit, rp.from_python),
    "ranger": in_r("ranger(y ~ ., d, num.trees = 20)"),
    "gbm": in_r("gbm(y ~ ., 'gaussian', d, interaction.depth = 3)"),
    "lm": in_r("lm(y ~ ., d)"),
}
CHANGES = {
    "income logged": ("income", np.log, True),
    "income in thousands": ("income", lambda v: v / 1000, True),
    "age standardised": ("age", lambda v: (v - v.mean()) / v.std(), True),
    "age from 0 to 1": ("age", lambda v: (v - v.min()) / np.ptp(v), True),
    "dose logged": ("dose", np.log, True),
    # New rows then look merely wider or narrower, but the training rows give it away.
    "dose rooted": ("dose", np.sqrt, False),
    "share standardised": ("share", lambda v: (v - v.mean()) / v.std(ddof=0), False),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", FITS)
def test_a_feature_that_was_changed_before_the_fit_is_named(name, change):
    (fit, wrap), (column, function, also_new) = FITS[name], CHANGES[change]
    changed = X.assign(**{column: function(X[column])})
    fitted = fit(changed, Y)
    for rows in [X, NEW][: 1 + also_new]:
        for engine in ("auto", "substitute"):
            with pytest.raises(rp.InputError, match=f"knows '{column}' from") as refusal:
                rp.partial_dependence(wrap(fitted, rows), "visits", engine=engine)
            assert refusal.value.column == column
    model = wrap(fitted, changed)
    assert len(rp.partial_dependence(model, "visits").data) > 3
    with pytest.raises(rp.InputError, match=f"knows '{column}' from"):
        rp.partial_dependence(model, "visits", data=X)


def test_one_row_shows_a_logarithm():
    forest = FITS["forest"][0](X.assign(income=np.log(X.income)), Y)
    with pytest.raises(rp.InputError, match=r"'income'.*its logarithm"):
        rp.ice(forest, "age", data=NEW.head(1))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", ["forest", "xgboost", "LightGBM"])
def test_unnamed_columns_in_another_order_are_named(name):
    fit = FITS[name][0]
    fitted = fit(X.to_numpy(), Y)
    for order in (list(X)[::-1], ["dose", "income", "age", "share", "visits"]):
        for rows in (X, NEW):
            with pytest.raises(rp.InputError, match=r"'\w+' has the values .* place of '\w+'"):
                rp.partial_dependence(fitted, "visits", data=rows[order])
    alike = pd.DataFrame(np.random.default_rng(1).random((500, 4)), columns=list("abcd"))
    fitted = fit(alike.to_numpy(), alike @ [4, 3, 2, 1])
    with pytest.raises(rp.InputError, match="training order"):
        rp.partial_dependence(fitted, "a", data=alike[list("bacd")])
    assert len(rp.partial_dependence(fitted, "a", data=alike).data) > 3


@pytest.mark.parametrize(
    ("change", "said"),
    [(lambda y: (y - y.mean()) / y.std(), "y standardised"), (lambda y: y * 100, "other units")],
)
def test_a_response_that_was_changed_before_the_fit_is_refused(change, said):
    with pytest.raises(rp.InputError, match=said):
        rp.from_python(linear_model.Ridge().fit(X, change(Y)), X.assign(y=Y), target="y")
    fitted = FITS["ranger"][0](X, change(Y))
    with pytest.raises(rp.InputError, match=said):
        rp.partial_dependence(rp.from_r(fitted, X.assign(y=Y)), "age")
    model = rp.from_r(fitted, X.assign(y=Y, z=change(Y)), target="z")
    assert rp.partial_dependence(model, "age", observed=True).label == "Mean predicted z"


def at_no_visits(predict):
    return predict(X.assign(visits=0.0)).mean()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("objective", ["reg:squarederror", "count:poisson"])
def test_zeros_are_missing_to_xgboost_from_a_sparse_matrix(objective, engine):
    boost = xgb.XGBRegressor(**SMALL, objective=objective).fit(sparse.csr_matrix(X), Y)
    right = at_no_visits(lambda x: boost.predict(sparse.csr_matrix(x)))
    assert abs(at_no_visits(lambda x: boost.predict(x.to_numpy())) - right) > 0.5
    options = {"grid": [0], "engine": engine}
    for estimator in (boost, boost.get_booster()):
        curve = rp.partial_dependence(estimator, "visits", data=X, **options)
        close(curve, right, 1e-4)
        assert "A value of 0 counts as missing" in curve.heading()
    own = boost.predict(sparse.csr_matrix(NEW.assign(visits=0.0)))
    close(rp.partial_dependence(boost, "visits", data=NEW, **options), own.mean(), 1e-4)
    one = NEW.assign(visits=0.0).head(1)
    with pytest.raises(rp.ModelError, match=r"seen 0 in 'visits'.*missing=0.*missing='none'"):
        rp.from_python(boost, one)
    close(rp.from_python(boost, one, missing=0).predict(), own[:1], 1e-4)
    close(rp.from_python(boost, one, missing="none").predict(), boost.predict(one.to_numpy()), 1e-4)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_same_in_r(engine):
    needs("xgboost", "Matrix")
    fit = FITS["lm"][0](X, Y) and r("""
        thin <- function(x) Matrix::Matrix(as.matrix(x[1:5]), sparse = TRUE)
        m <- xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix(thin(d), d$y), 30)""")
    model = rp.from_r(fit, X.assign(y=Y), target="y")
    curve = rp.partial_dependence(model, "visits", grid=[0], engine=engine, bootstrap=3, threads=1)
    close(curve, numbers("mean(predict(m, thin(transform(d, visits = 0))))"), 1e-4)
    close((curve.data.lower + curve.data.upper) / 2, curve.data.estimate, 0.3)


@pytest.mark.parametrize("marker", [-999, -1, 9999])
def test_a_marker_that_the_file_forgot_is_found(marker, tmp_path):
    x = X.assign(dose=X.dose.mask(X.dose.rank() % 4 < 1, marker))
    y = Y + 6 * (x.dose == marker) * np.sign(-marker)
    boost = xgb.XGBRegressor(**SMALL, missing=marker).fit(x, y)
    boost.save_model(tmp_path / "m.json")
    model = rp.load_model(tmp_path / "m.json", x)
    for engine in ENGINES:
        curve = rp.partial_dependence(model, "age", grid=[40], engine=engine)
        close(curve, boost.predict(x.assign(age=40.0)).mean(), 1e-4)
    complete = rp.load_model(tmp_path / "m.json", x[x.dose != marker])
    rp.partial_dependence(complete, "age")
    close(rp.partial_dependence(complete, "age", grid=[40], data=x), curve.data.estimate, 1e-4)


@pytest.mark.parametrize(
    "fit",
    [
        "e1071::svm(y ~ a + two + f, d)",
        "kernlab::ksvm(y ~ a + two + f, d)",
        "earth::earth(y ~ a + f, d)",
    ],
)
def test_a_model_from_other_contrasts_is_refused(rows, fit):
    needs(fit.partition("::")[0])
    fitted = r(f"""d <- simulate(); before <- options(contrasts = c('contr.sum', 'contr.poly'))
        m <- {fit}; options(before); m""")
    with pytest.raises(rp.RangerPDPError, match="contrasts"):
        rp.from_r(fitted, rows)
    close(rp.from_r(r(f"m <- {fit}"), rows).predict(), numbers("kernlab::predict(m, d)"))


def test_times_past_the_follow_up_are_refused():
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"a": random.random(200), "time": random.uniform(0, 6, 200), "dead": 1})
    rows.loc[:99, ["time", "dead"]] = 12, 0
    forest = rp.fit_ranger("Surv(time, dead) ~ a", rows, num_trees=5, seed=1)
    at_end, at_last_event = (rp.partial_dependence(forest, "a", times=t) for t in (12, 6))
    close(at_end, at_last_event.data.estimate)
    for ask in (rp.partial_dependence, lambda model, _, times: model.predict(times=times)):
        with pytest.raises(rp.InputError, match=r"times= has 13, .* ends at about 12"):
            ask(forest, "a", times=13)


@pytest.mark.parametrize("name", FITS)
def test_one_row_has_a_curve_over_the_range_that_the_model_knows(name):
    fit, wrap = FITS[name]
    model = wrap(fit(X, Y), NEW.head(1))
    ages = rp.ice(model, "age").data.age
    assert len(ages) > 40
    assert 17 < ages.min() < 28
    assert 62 < ages.max() < 73
    assert len(rp.ice(model, "age", grid=range(30, 61)).data) == 31
    assert set(rp.ice(model, "visits").data.visits) >= {0, 1, 2, 3}
    with pytest.warns(rp.RangerPDPWarning, match="extrapolates"):
        rp.ice(model, "age", grid=[200])


def test_a_step_is_not_taken_for_the_range_of_its_feature():
    """All the thresholds lie at the step, and so far from a subset on one side of it."""
    stumps = ensemble.BaggingRegressor(tree.DecisionTreeRegressor(max_depth=1), 50)
    x = X.assign(age=X.age - 45)
    for estimator in (ensemble.RandomForestRegressor(100, max_depth=1), stumps):
        estimator.fit(x, np.sign(x.age) + Y / 9)
        assert len(rp.partial_dependence(estimator, "dose", data=x[x.age > 10]).data) > 9


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: (x - x.mean()) / x.std(ddof=0), "standardised"),
        (lambda x: x - x.mean(), "less its mean"),
        (lambda x: x / 12, "divided by 12"),
        (lambda x: x * 10, "times 10"),
    ],
)
def test_the_training_rows_show_even_a_slight_change(change, said):
    rows = X.assign(dose=X.dose * 0.6)
    model = xgb.XGBRegressor(**SMALL).fit(rows.assign(dose=change(rows.dose)), Y)
    with pytest.raises(rp.InputError, match=said):
        rp.partial_dependence(model, "dose", data=rows)


@pytest.mark.parametrize("library", [xgb.XGBRegressor, ensemble.RandomForestRegressor])
def test_the_first_days_of_a_year_are_not_days_in_other_units(library):
    rows = X.assign(day=1.0 + np.arange(len(X)) * 365 // len(X))
    model = library(**SMALL).fit(rows, Y + np.sqrt(rows.day) * (rows.day > 70))
    first = pd.concat([rows.head(6)] * 5)
    expected = model.predict(first.assign(age=30)).mean()
    close(rp.partial_dependence(model, "age", data=first, grid=[30]), [expected], 1e-5)


@pytest.mark.parametrize("marker", [-998, -999.9, -7, -32768])
def test_any_marker_that_stands_out_is_found(marker):
    rows = X.mask(np.random.default_rng(0).random(X.shape) < 0.2, marker)
    model = xgb.XGBRegressor(**SMALL, max_depth=3, missing=marker).fit(rows, Y)
    expected = model.predict(rows.assign(age=30)).mean()
    close(rp.partial_dependence(model.get_booster(), "age", data=rows, grid=[30]), [expected], 1e-5)


def test_an_estimator_that_records_no_marker_is_given_none():
    rows = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    model, filled = xgb.XGBRegressor(**SMALL, max_depth=3).fit(rows, Y), rows.fillna(-999)
    expected = model.predict(filled.assign(age=30)).mean()
    close(rp.partial_dependence(model, "age", data=filled, grid=[30]), [expected], 1e-5)
