"""The model that we ask is the user's: their own object, on their own table."""

import pickle
import threading
from decimal import Decimal

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from helpers import ENGINES, close, numbers, r
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import (
    calibration,
    compose,
    ensemble,
    linear_model,
    model_selection,
    multiclass,
    neural_network,
    tree,
)
from sklearn import preprocessing as pre
from sklearn.pipeline import make_pipeline, make_union

import rangerpdp as rp

RANDOM = np.random.default_rng(1)
X = pd.DataFrame(RANDOM.normal(size=(300, 2)), columns=["a", "b"])
Y = 3 * X.a + X.b + RANDOM.normal(size=300) / 2
GRID = [-1.0, 1.0]
CAT = {"iterations": 20, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def looped(predict, x, feature="a", grid=GRID):
    return [np.mean(predict(x.assign(**{feature: value}))) for value in grid]


def curve(model, **options):
    return rp.partial_dependence(model, "a", grid=GRID, **options)


def columns(*parts):
    return compose.make_column_transformer(*parts, remainder="passthrough")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("unit", ["ns", "us", "ms", "s"])
def test_dates_reach_a_forest_in_their_own_unit(unit, engine):
    x = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=300).as_unit(unit)})
    forest = ensemble.RandomForestRegressor(10, random_state=0).fit(x, np.arange(300))
    result = rp.partial_dependence(forest, "t", data=x, engine=engine)
    close(result, forest.predict(result.data[["t"]].astype(x.dtypes)))
    assert np.ptp(result.data.estimate) > 280
    other = x.astype("M8[us]" if unit == "s" else "M8[s]")
    model = rp.from_python(forest, x)
    close(rp.partial_dependence(model, "t", data=other, engine=engine), result.data.estimate)


#: Each makes a column from whole numbers between 0 and 5, and says whether it can have gaps.
_DAYS = pd.date_range("2021-03-01", periods=6, freq="25h")
_WORDS = np.array(["f", "b", "e", " a", "d", "c"], dtype=object)
TYPES = {
    **{
        kind: (lambda k, kind=kind: pd.Series(k * 7).astype(kind), kind[0].isupper() or "[" in kind)
        for kind in ("int8", "uint16", "int64", "Int32", "UInt8", "int64[pyarrow]")
    },
    **{
        kind: (lambda k, kind=kind: pd.Series(k / 10).astype(kind), True)
        for kind in ("float32", "float64", "Float32", "Float64", "double[pyarrow]")
    },
    **{
        kind: (lambda k, kind=kind: pd.Series(k > 2).astype(kind), kind != "bool")
        for kind in ("bool", "boolean", "bool[pyarrow]", "object")
    },
    **{
        f"text as {kind}": (lambda k, kind=kind: pd.Series(_WORDS[k], dtype=kind), True)
        for kind in ("object", "string", "string[pyarrow]", "category")
    },
    **{
        kind: (lambda k, kind=kind: pd.Series(_DAYS[k]).astype(kind), True)
        for kind in ("M8[s]", "M8[ms]", "M8[ns]", "timestamp[ms][pyarrow]")
    },
    "zoned": (lambda k: pd.Series(_DAYS[k].as_unit("s").tz_localize("Asia/Tokyo")), True),
    "dates": (lambda k: pd.Series(_DAYS[k].date), True),
    "object integers": (lambda k: pd.Series(k.tolist(), dtype=object), True),
    "decimals": (lambda k: pd.Series([Decimal(int(v)) / 4 for v in k]), True),
    "ordered": (lambda k: pd.Series(pd.Categorical(_WORDS[k], [*_WORDS, "z"], True)), True),
    "categories of numbers": (lambda k: pd.Series(pd.Categorical(k * 3, range(15, -1, -3))), True),
}


def as_numbers(table):
    """What careless code makes of each column: it depends on units, codes and types."""
    made = {}
    for name in table.columns:
        column = table[name]
        if isinstance(column, pl.Series):
            text = column.dtype == pl.String or isinstance(column.dtype, pl.Categorical)
            values = column.cast(pl.String).str.len_chars() if text else column.to_physical()
            made[name] = values.cast(pl.Float64).fill_null(-1).to_numpy()
        elif isinstance(column.dtype, pd.CategoricalDtype):
            made[name] = column.cat.codes.to_numpy(float)
        elif column.dtype.kind == "M":
            made[name] = column.dropna().astype("int64").reindex(column.index).fillna(0) / 1e6
        else:
            spelled = column.map(lambda v: sum(map(ord, str(v))) if _is_label(v) else v)
            made[name] = spelled.astype("Float64").fillna(-1).to_numpy(float)
    return np.column_stack(list(made.values())).astype(float)


def _is_label(value):
    return not (pd.isna(value) or isinstance(value, int | float | np.number | np.bool_))


def substituted(table, name, row):
    """The table with one row's value of a column in every row, in that column's own type."""
    if isinstance(table, pl.DataFrame):
        return table.with_columns(table[name].gather([row] * len(table)))
    return table.assign(**{name: table[name].iloc[[row] * len(table)].set_axis(table.index)})


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(list(TYPES)), min_size=2, max_size=3),
    st.sampled_from(["function", "own step", "search", "target", "voting", "one-hot"]),
    st.booleans(),
    st.booleans(),
)
def test_any_types_in_any_wrapper_give_the_users_own_curve(kinds, wrapper, gaps, in_polars):
    random = np.random.default_rng(len(kinds))
    codes = random.integers(6, size=(len(kinds), 60))
    x = pd.DataFrame({f"c{j}": TYPES[kind][0](codes[j]) for j, kind in enumerate(kinds)})
    x.index = random.permutation(100)[:60]
    for name, kind in zip(x, kinds, strict=True):
        if gaps and TYPES[kind][1]:
            x[name] = x[name].mask(np.arange(60) % 9 == 8)
    shown = x["c0"].dropna().drop_duplicates().head(3)
    rows = [x.index.get_loc(label) for label in shown.index]
    y, grid = codes.sum(axis=0) + codes[0] ** 2, shown.tolist()
    if in_polars and not {"categories of numbers", "decimals"} & set(kinds):
        texts = x.select_dtypes(object)  # polars 1.0 takes no NaN among text
        x = pl.from_pandas(x.assign(**texts.where(texts.notna(), None)))
    step, final = pre.FunctionTransformer(as_numbers), tree.DecisionTreeRegressor(random_state=0)
    plain = not gaps and not any(
        word in kind for kind in kinds for word in ("8[", "zon", "p[", "dat")
    )
    if wrapper == "one-hot" and plain and "decimals" not in kinds:
        step = pre.OneHotEncoder()
    estimator = {
        "search": model_selection.GridSearchCV(make_pipeline(step, final), {}, cv=2),
        "target": compose.TransformedTargetRegressor(make_pipeline(step, final)),
        "voting": ensemble.VotingRegressor([("only", make_pipeline(step, final))]),
    }.get(wrapper, make_pipeline(step, final))
    if wrapper == "search":
        estimator.error_score = 0
    estimator.fit(x, y)
    model = rp.from_python(estimator, x)
    if wrapper == "function":
        model = rp.from_function(estimator.predict, x)
    expected = [estimator.predict(substituted(x, "c0", row)).mean() for row in rows]
    grid = [float(value) if isinstance(value, Decimal) else value for value in grid]
    close(rp.partial_dependence(model, "c0", grid=grid), expected)
    close(model.predict(), estimator.predict(x))


@pytest.mark.parametrize("values", [[True, False, np.nan], [1, 2, 7], [1, 2, None]])
def test_objects_reach_an_encoder_as_objects(values):
    x = X.assign(flag=pd.Series(values * 100, dtype=object))
    pipeline = make_pipeline(columns((pre.OneHotEncoder(), ["flag"])), tree.DecisionTreeRegressor())
    pipeline.fit(x, Y + np.arange(300) % 3)
    close(curve(pipeline, data=x), looped(pipeline.predict, x))
    result = rp.partial_dependence(pipeline, "flag", data=x)
    levels = (pd.Series([level] * 300, dtype=object) for level in result.data.flag.tolist())
    close(result, looped(pipeline.predict, x, "flag", levels))


def squared(table):
    return table.with_columns(pl.col("a") ** 2)


def test_polars_code_gets_polars():
    x = pl.from_pandas(X)
    pipeline = make_pipeline(pre.FunctionTransformer(squared), linear_model.Ridge()).fit(x, Y**2)
    expected = [pipeline.predict(x.with_columns(a=pl.lit(v))).mean() for v in GRID]
    for model in (rp.from_python(pipeline, x), rp.from_function(pipeline.predict, x)):
        close(curve(model), expected)
        close(curve(pickle.loads(pickle.dumps(model))), expected)
    close(curve(rp.from_function(lambda d: d.a.abs().to_numpy(), x)), [1, 1])  # written for pandas


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("estimator", [xgb.XGBRegressor(n_jobs=1), tree.DecisionTreeRegressor()])
def test_a_sparse_matrix_stays_one(estimator, engine):
    counts = np.random.default_rng(2).poisson(1.0, (300, 3)).astype(float)
    estimator.fit(sparse.csr_matrix(counts), 2 * (counts[:, 0] == 0) + counts.sum(axis=1))
    moved = (sparse.csr_matrix(np.c_[np.full(300, v), counts[:, 1:]]) for v in (0.0, 2.0))
    result = rp.ice(estimator, "x0", data=sparse.csr_matrix(counts), grid=[0, 2], engine=engine)
    close(result, np.column_stack([estimator.predict(rows) for rows in moved]), 1e-5)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_lightgbm_booster_stops_where_its_own_predict_does(engine):
    rows, held = lgb.Dataset(X[:200], Y[:200]), lgb.Dataset(X[200:], Y[200:])
    fast = {"verbose": -1, "learning_rate": 0.5, "num_threads": 1, "early_stopping_round": 20}
    kept = lgb.train(fast, rows, valid_sets=[held], keep_training_booster=True)
    folds = lgb.cv(fast, lgb.Dataset(X, Y), stratified=False, return_cvbooster=True)["cvbooster"]
    for booster in (kept, folds.boosters[0]):
        assert 0 < booster.best_iteration < booster.current_iteration()
        close(curve(rp.from_python(booster, X), engine=engine), looped(booster.predict, X))
        close(curve(booster, data=X, engine=engine), looped(booster.predict, X))


def test_catboost_is_right_through_its_own_predict(tmp_path):
    catboost = pytest.importorskip("catboost")
    x = X.assign(kind=np.array(list("uvw"))[np.arange(300) % 3], code=np.arange(300) % 70 * 7)
    labels = {"cat_features": ["kind", "code"], **CAT}
    for estimator, y, label in (
        (catboost.CatBoostRegressor(**labels), Y, "predicted y"),
        (catboost.CatBoostRegressor(loss_function="Poisson", **labels), abs(Y), "predicted y"),
        (catboost.CatBoostRegressor(loss_function="Quantile:alpha=0.9", **labels), Y, "0.9 quant"),
        (catboost.CatBoostClassifier(**labels), np.where(Y > 0, "up", "down"), "P(y = up)"),
        (catboost.CatBoostClassifier(**labels), pd.qcut(Y, 3, labels=False), "P(y = class)"),
        (catboost.CatBoost({**labels, "loss_function": "Logloss"}), (Y > 0) * 1, "raw score"),
    ):
        estimator.fit(x, y).save_model(tmp_path / "m.cbm")
        predict = getattr(estimator, "predict_proba", estimator.predict)
        own = np.array([np.reshape(predict(x.assign(a=v)), (300, -1)).mean(axis=0) for v in GRID])
        own = own[:, 1] if own.shape[1] == 2 else own
        result = curve(model := rp.from_python(estimator, x, target="y"))
        close(result, own.T if own.ndim == 2 and result.data.a[1] != GRID[0] else own)
        assert label in result.label
        if "raw" not in label:
            close(curve(rp.load_model(tmp_path / "m.cbm", x)), result.data.estimate)
        assert set(rp.partial_dependence(model, "code").data.code) == set(x.code)
    inner = catboost.CatBoostRegressor(**CAT)
    search = model_selection.GridSearchCV(inner, {"depth": [2, 3]}, cv=2)
    for estimator in (make_pipeline(pre.StandardScaler(), inner), search):
        model = rp.from_python(estimator.fit(X, Y), X.assign(y=Y), target="y")
        close(result := curve(model, bootstrap=4, threads=1), looped(estimator.predict, X))
        close((result.data.lower + result.data.upper) / 2, result.data.estimate, 0.6)


def loaded_anew(estimator, path):
    xgb.XGBRegressor(n_estimators=5).fit(X, -Y).save_model(path / "other.json")
    estimator.load_model(path / "other.json")


def union():
    parts = make_union(pre.StandardScaler(), pre.MinMaxScaler())
    return make_pipeline(parts, tree.DecisionTreeRegressor(max_depth=3))


def scaled():
    return make_pipeline(columns((pre.StandardScaler(), ["a"])), tree.DecisionTreeRegressor())


CHANGES = {
    "partial_fit": (linear_model.SGDRegressor, lambda e, _: e.partial_fit(X, -Y)),
    "warm start": (lambda: linear_model.Lasso(0.1, warm_start=True), lambda e, _: e.fit(X, -Y)),
    "more trees": (
        lambda: ensemble.GradientBoostingRegressor(n_estimators=3, warm_start=True),
        lambda e, _: e.set_params(n_estimators=30).fit(X, -Y),
    ),
    "union": (union, lambda e, _: e.fit(X * 3 + 1, -Y)),
    "search": (
        lambda: model_selection.GridSearchCV(tree.DecisionTreeRegressor(), {"max_depth": [3]}),
        lambda e, _: e.best_estimator_.fit(X, -Y),
    ),
    "load_model": (lambda: xgb.XGBRegressor(n_estimators=5), loaded_anew),
    "inner scaler": (scaled, lambda e, _: e[0].transformers_[0][1].fit(X[["a"]] * 2)),
    "leaf": (
        lambda: lgb.LGBMRegressor(n_estimators=5, verbose=-1),
        lambda e, _: [e.booster_.set_leaf_output(0, k, 9.0) for k in range(9)],
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_wrapped_model_is_the_fit_that_was_wrapped_and_a_bare_one_the_latest(change, tmp_path):
    make, alter = CHANGES[change]
    estimator = make().fit(X, Y)
    early, late = rp.from_python(estimator, X), rp.from_python(estimator, X)
    before = looped(estimator.predict, X)
    close(curve(early), before, 1e-5)
    close(curve(estimator, data=X), before, 1e-5)
    alter(estimator, tmp_path)
    after = looped(estimator.predict, X)
    assert not np.allclose(after, before, atol=0.01)
    for engine in ("auto", "substitute"):
        close(curve(early, engine=engine), before, 1e-5)
        close(curve(late, engine=engine), before, 1e-5)
        close(curve(estimator, data=X, engine=engine), after, 1e-5)


def test_an_estimator_that_cannot_be_copied_is_asked_itself():
    estimator = linear_model.Ridge().fit(X, Y)
    estimator.lock = threading.Lock()
    close(curve(rp.from_python(estimator, X)), looped(estimator.predict, X))
    close(curve(estimator, data=X), looped(estimator.predict, X))


def encoded(encoder, column="level"):
    return make_pipeline(columns((encoder, [column])), tree.DecisionTreeRegressor(max_depth=3))


def encoders():
    hot = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    yield compose.TransformedTargetRegressor(encoded(hot))
    yield ensemble.VotingRegressor([("one", encoded(hot)), ("two", encoded(pre.TargetEncoder()))])
    yield make_pipeline(columns((pre.StandardScaler(), [0])), encoded(pre.TargetEncoder(), 1))
    others = pytest.importorskip("category_encoders")
    for kind in (others.TargetEncoder, others.OneHotEncoder, others.CatBoostEncoder):
        yield make_pipeline(kind(cols=["level"]), tree.DecisionTreeRegressor(max_depth=3))


def test_levels_are_found_inside_any_estimator(run):
    x = pd.DataFrame({"a": X.a, "level": [" hi", " lo"] * 150})
    x.to_csv("padded.csv", index=False)
    for estimator in encoders():
        estimator.fit(x, [10.0, 0.0] * 150)
        with open("m.pkl", "wb") as file:
            pickle.dump(estimator, file)
        code, table, _ = run("pd padded.csv --model m.pkl --feature level")
        assert code == 0
        close([float(line.split(",")[1]) for line in table.splitlines()[1:]], [10, 0])
        with pytest.raises(rp.InputError, match="never saw: 'hi'"):
            rp.from_python(estimator, x.assign(level="hi"))


def test_trimmed_levels_are_noticed_where_a_model_lists_none():
    x = pd.DataFrame({"a": X.a, "level": [" hi", " lo"] * 150})
    step = pre.FunctionTransformer(lambda d: (d[["level"]] == " hi") * 1.0)
    pipeline = make_pipeline(step, linear_model.LinearRegression()).fit(x, [10, 0] * 150)
    close(rp.partial_dependence(pipeline, "level", data=x), [10, 0])
    with pytest.raises(rp.InputError, match="only with their spaces, as in ' hi'"):
        rp.from_python(pipeline, x.assign(level=x.level.str.strip()))


def test_numbers_that_are_encoded_as_labels_are_a_factor():
    x = pd.DataFrame({"a": X.a, "level": 1000 + np.arange(300) % 80 * 13})
    light = lgb.LGBMRegressor(n_estimators=5, verbose=-1, min_data_per_group=2, cat_smooth=1)
    y = Y + x.level % 7
    for estimator in (light.fit(x, y, categorical_feature=["level"]), *encoders()):
        if estimator is not light:
            estimator.fit(x, y)
        result = rp.partial_dependence(estimator, "level", data=x)
        assert result.data.level.tolist() == sorted(set(x.level))
        close(result, looped(estimator.predict, x, "level", result.data.level.tolist()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_labels_that_do_not_exclude_each_other_are_refused():
    network = neural_network.MLPClassifier((3,), max_iter=20)
    for estimator in (multiclass.OneVsRestClassifier(linear_model.LogisticRegression()), network):
        with pytest.raises(rp.ModelError, match="several outputs"):
            rp.from_python(estimator.fit(X, (X > -2).to_numpy() * 1), X)
        estimator.fit(X, pd.qcut(Y, 3, labels=False))
        close(np.ravel(rp.from_python(estimator, X).predict()), estimator.predict_proba(X))


def test_a_function_that_reads_the_batch_or_the_index_is_refused():
    with pytest.raises(rp.ModelError, match="rows around it"):
        rp.from_function(lambda d: d.a - d.a.mean(), X)
    with pytest.raises(rp.ModelError, match="reads the index"):
        rp.from_function(lambda d: d.a + d.index, X.set_axis(X.index + 1990))
    noisy = rp.from_function(lambda d: d.a + np.random.default_rng().normal(size=len(d)) / 99, X)
    close(curve(noisy), GRID, 0.01)


def test_a_predict_function_gets_the_types_of_an_r_data_frame():
    data = r("d <- data.frame(a = 1:40, kind = c('z', 'b'), y = rnorm(40)); d")
    fit, lookup = r("m <- lm(y ~ a, d)"), "c(z = 100, b = 0)[newdata$kind]"
    model = rp.from_r(fit, data, predict=f"function(fit, newdata) predict(fit, newdata) + {lookup}")
    close(rp.partial_dependence(model, "kind"), numbers("mean(d$y) + c(0, 100)"))
    scaled = r("attr(d, 'factor') <- 5; d")
    with pytest.raises(rp.ModelError, match="attributes"):
        rp.from_r(fit, scaled, predict="function(fit, x) x$a * max(attr(x, 'factor'), 1)")


def test_a_combination_of_quantiles_is_no_mean():
    def quantile(alpha):
        return ensemble.GradientBoostingRegressor(loss="quantile", alpha=alpha, n_estimators=3)

    for estimator, label in (
        (ensemble.VotingRegressor([("a", quantile(0.9)), ("b", quantile(0.9))]), "0.9 quantile"),
        (ensemble.VotingRegressor([("a", quantile(0.9)), ("b", quantile(0.1))]), "combined"),
        (ensemble.BaggingRegressor(quantile(0.9), 2), "0.9 quantile"),
        (ensemble.StackingRegressor([("a", quantile(0.9))]), "Mean predicted response"),
    ):
        assert label in curve(estimator.fit(X, Y), data=X).label


@pytest.mark.parametrize("hessian", [lambda p: np.ones(300), lambda p: 1 + p**2])
def test_an_objective_function_gives_raw_scores(hessian):
    def objective(predictions, rows):
        return np.where(predictions > rows.get_label(), 0.1, -0.9), hessian(predictions)

    booster = xgb.train({"nthread": 1}, xgb.DMatrix(X, Y), 5, obj=objective)
    assert curve(booster, data=X).label == "Mean raw score for response"
    plain = xgb.train({"nthread": 1}, xgb.DMatrix(X, Y.median() < Y), 5)  # its mean is 0.5
    assert curve(plain, data=X).label == "Mean predicted response"


def test_the_label_says_that_classes_were_reweighted():
    balanced = linear_model.LogisticRegression(class_weight="balanced")
    for estimator, reweighted in (
        (xgb.XGBClassifier(n_estimators=2, scale_pos_weight=5), True),
        (lgb.LGBMClassifier(n_estimators=2, is_unbalance=True, verbose=-1), True),
        (
            make_pipeline(pre.StandardScaler(), tree.DecisionTreeClassifier(class_weight={1: 3})),
            True,
        ),
        (ensemble.VotingClassifier([("only", balanced)], voting="soft"), True),
        (calibration.CalibratedClassifierCV(balanced), False),
        (xgb.XGBClassifier(n_estimators=2), False),
    ):
        label = curve(estimator.fit(X, (Y > 3) * 1), data=X).label
        assert label == "Mean P(response = 1)" + ", classes reweighted" * reweighted


@pytest.mark.parametrize(
    ("estimator", "link"),
    [
        (linear_model.PoissonRegressor(), np.log),
        (make_pipeline(pre.StandardScaler(), linear_model.TweedieRegressor(power=1.5)), np.log),
        (linear_model.Ridge(), np.positive),
    ],
)
def test_a_linear_model_has_its_link(estimator, link):
    estimator.fit(X, np.exp(Y / 4))
    close(curve(estimator, data=X, scale="link"), looped(lambda x: link(estimator.predict(x)), X))
