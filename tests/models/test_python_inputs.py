"""Python models get their rows in the very form in which they were fitted."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from helpers import close
from scipy import sparse
from sklearn import compose, ensemble, impute, tree
from sklearn import preprocessing as pre
from sklearn.pipeline import make_pipeline

import rangerpdp as rp

RANDOM = np.random.default_rng(1)
A, CODE = RANDOM.normal(size=200), RANDOM.choice([30, 2, 10], 200)
TEXT = pd.Series(RANDOM.choice(np.array(["u", "v", None]), 200), dtype=object)
Y = A + 2 * (CODE == 10) + 3 * TEXT.isna().to_numpy() + RANDOM.normal(size=200) / 4
LIGHT = {"n_estimators": 5, "verbose": -1, "n_jobs": 1, "min_data_per_group": 3}


def at_zero(estimator, x):
    return estimator.predict(x.assign(a=0.0)).mean()


@pytest.mark.parametrize("filled", [False, True])
def test_none_stays_none(filled):
    x = pd.DataFrame({"a": A, "text": TEXT})
    steps = [impute.SimpleImputer(strategy="constant", fill_value="u")] * filled
    encoder = make_pipeline(*steps, pre.OneHotEncoder(handle_unknown="ignore"))
    prepare = compose.make_column_transformer((encoder, ["text"]), remainder="passthrough")
    pipeline = make_pipeline(prepare, tree.DecisionTreeRegressor(max_depth=4)).fit(x, Y)
    for model in (rp.from_python(pipeline, x), rp.from_python(pipeline, x.dropna())):
        curve = rp.partial_dependence(model, "a", grid=[0], data=x, engine="trees")
        close(curve, at_zero(pipeline, x))
    close(rp.from_function(pipeline.predict, x).predict(), pipeline.predict(x))
    close(rp.from_python(pipeline, pl.from_pandas(x)).predict(), pipeline.predict(x))
    x.loc[first := x.text.isna().idxmax(), "text"] = np.nan
    pipeline.fit(x, np.where(x.index == first, 9, Y))
    close(rp.partial_dependence(pipeline, "a", grid=[0], data=x), at_zero(pipeline, x))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_encoder_gets_the_very_floats_that_it_knows(dtype):
    x = pd.DataFrame({"a": A, "dose": (CODE / 100 + 0.2).astype(dtype)})
    encoder = pre.OneHotEncoder(handle_unknown="ignore")
    prepare = compose.make_column_transformer((encoder, ["dose"]), remainder="passthrough")
    pipeline = make_pipeline(prepare, tree.DecisionTreeRegressor(max_depth=4)).fit(x, Y)
    curve = rp.partial_dependence(pipeline, "dose", data=x, engine="trees")
    close(curve, [pipeline.predict(x.assign(dose=dose)).mean() for dose in np.unique(x.dose)])


def test_code_that_depends_on_a_small_integer_type_gets_that_type():
    x = pd.DataFrame({"code": CODE.astype(np.uint8)})
    pipeline = make_pipeline(pre.FunctionTransformer(np.negative), tree.DecisionTreeRegressor())
    curve = rp.partial_dependence(pipeline.fit(x, Y), "code", data=x)
    close(curve, pipeline.predict(pd.DataFrame({"code": np.uint8([2, 10, 30])})))
    assert curve.engine == "substitute"


@pytest.mark.parametrize(
    ("estimator", "label"),
    [
        (xgb.XGBClassifier(n_estimators=3, objective="reg:logistic"), "P(y = 1)"),
        (lgb.LGBMClassifier(**LIGHT, objective="cross_entropy"), "P(y = 1)"),
        (xgb.XGBRegressor(n_estimators=3, objective="binary:logistic"), "predicted y"),
    ],
)
def test_the_estimator_says_whether_a_logistic_objective_has_classes(estimator, label):
    x, y = pd.DataFrame({"a": A}), (Y > 1).astype(int)
    model = rp.from_python(estimator.fit(x, y), x.assign(y=y), target="y")
    curve = rp.partial_dependence(model, "a", grid=[0], observed=True, engine="trees")
    own = getattr(estimator, "predict_proba", estimator.predict)(x[:1].assign(a=0.0))
    close(curve, own.ravel()[-1], 1e-6)
    assert curve.label == f"Mean {label}"


@pytest.mark.parametrize(
    "estimator",
    [
        lgb.LGBMRegressor(**LIGHT),
        ensemble.VotingRegressor([("only", xgb.XGBRegressor(enable_categorical=True))]),
        make_pipeline(
            pre.FunctionTransformer(lambda x: x.assign(**{"the code": x["the code"].cat.codes})),
            tree.DecisionTreeRegressor(),
        ),
    ],
)
def test_a_model_that_was_wrapped_without_rows_takes_their_types(estimator):
    x = pd.DataFrame({"a": A, "the code": pd.Categorical(CODE.astype(str), ["30", "2", "10"])})
    model = rp.from_python(estimator.fit(x, Y))
    close(model.predict(x), estimator.predict(x), 1e-5)
    close(rp.partial_dependence(model, "a", grid=[0], data=x), at_zero(estimator, x), 1e-5)


@pytest.mark.parametrize(
    "estimator", [tree.DecisionTreeRegressor(), ensemble.HistGradientBoostingRegressor(max_iter=5)]
)
@pytest.mark.parametrize("values", [CODE, CODE == 10])
def test_categories_of_numbers_keep_their_labels(estimator, values):
    x = pd.DataFrame({"a": A, "code": pd.Categorical(values)})
    curve = rp.partial_dependence(estimator.fit(x, Y), "code", data=x, engine="trees")
    levels = x.code.cat.categories.tolist()
    assert list(map(str, curve.data["code"].tolist())) == list(map(str, levels))
    moved = (x.assign(code=pd.Categorical([level] * len(x), levels)) for level in levels)
    close(curve, [estimator.predict(rows).mean() for rows in moved])


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_from_a_sparse_matrix_takes_the_zeros_of_a_table_as_missing(method):
    x = np.c_[A, CODE == 10, CODE == 2]
    boost = xgb.XGBRegressor(n_estimators=5, tree_method=method, n_jobs=1)
    close(rp.from_python(boost.fit(x, Y), x).predict(), boost.predict(x), 1e-5)
    model = rp.from_python(boost.fit(sparse.csr_matrix(x), Y), x)
    close(model.predict(), boost.predict(sparse.csr_matrix(x)), 1e-5)
    model = rp.from_python(boost.set_params(missing=0), x)
    close(model.predict(), boost.predict(sparse.csr_matrix(x)), 1e-5)


@pytest.mark.parametrize("transform", [np.log, np.log10, np.sqrt])
def test_a_stated_target_has_to_be_on_the_models_scale(transform):
    x, price = pd.DataFrame({"a": A, "code": CODE}), 1000 * np.exp(Y / 2)
    forest = ensemble.RandomForestRegressor(5, random_state=0)
    with pytest.raises(rp.InputError, match=rf"seems to predict {transform.__name__}\(price\)"):
        rp.from_python(forest.fit(x, transform(price)), x.assign(price=price), target="price")
    undone = compose.TransformedTargetRegressor(forest, func=np.log, inverse_func=np.exp)
    model = rp.from_python(undone.fit(x, price), x.assign(price=price), target="price")
    assert rp.partial_dependence(model, "a").label == "Mean predicted price"


def test_a_quantile_of_a_transformed_target_is_a_quantile():
    x = pd.DataFrame({"a": A})
    boost = ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.9, n_estimators=3)
    undone = compose.TransformedTargetRegressor(boost, func=np.arcsinh, inverse_func=np.sinh)
    curve = rp.partial_dependence(undone.fit(x, Y), "a", data=x, grid=[0])
    assert curve.label == "Mean predicted 0.9 quantile of response"
    close(curve, at_zero(undone, x))


def test_lightgbm_is_refitted_with_the_categories_of_its_fit():
    x = pd.DataFrame({"a": A, "code": CODE})
    light = lgb.LGBMRegressor(**LIGHT).fit(x, Y, categorical_feature=["code"])
    model = rp.from_python(light, x.assign(y=Y), target="y")
    band = rp.partial_dependence(model, "a", grid=[0], bootstrap=4, threads=1).data
    close((band["lower"] + band["upper"]) / 2, band["estimate"], 0.3)
