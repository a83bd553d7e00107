"""scikit-learn, xgboost and LightGBM against their own predict."""

import pickle
import warnings

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from helpers import close, python
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import (
    compose,
    decomposition,
    ensemble,
    impute,
    linear_model,
    model_selection,
    svm,
    tree,
)
from sklearn import preprocessing as pre
from sklearn.pipeline import make_pipeline

import rangerpdp as rp

NUMBERS = ["tied", "smooth", "zeros"]


def simulate(seed=1, n=150, missing=False):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "tied": random.integers(1, 9, n) / 10,
            "smooth": random.normal(size=n),
            "zeros": random.integers(-1, 3, n) * 1.0,
            "kind": pd.Categorical(random.choice(list("cäbed"), n), list("cäbed")),
            "code": random.choice([10, 2, 33], n),
        }
    )
    y = 9 * x.tied + x.smooth * x.zeros + 2 * x.kind.isin(["ä", "d"]) + (x.code == 10)
    y += random.normal(size=n) / 2
    targets = {
        "number": y,
        "positive": np.exp(y / 5),
        "two": (y > y.median()).astype(int),
        "three": pd.qcut(y, 3, labels=False),
    }
    for name in ["tied", "smooth", "kind"] * missing:
        x[name] = x[name].mask(random.random(n) < 0.15)
    return x, targets


def own_curves(predict, x, feature, grid):
    """Rows by outputs by grid values, flat, as `ice` has them."""
    answers = []
    for value in grid:
        moved = x.assign(**{feature: value})
        if x[feature].dtype != np.float64:
            moved = moved.astype({feature: x[feature].dtype})
        answer = np.reshape(predict(moved), (len(x), -1))
        answers.append(answer[:, 1:] if answer.shape[1] == 2 else answer)
    return np.stack(answers, axis=-1).ravel()


def agrees(estimator, x, features, tolerance=1e-10, engine="trees", predict=None):
    """Every row's curve, at each threshold and at the doubles on both sides of it."""
    model = rp.from_python(estimator, x)
    predict = predict or getattr(estimator, "predict_proba", estimator.predict)
    for feature in features:
        grid = rp.partial_dependence(model, feature, grid="steps" if engine == "trees" else None)
        grid = list(grid.data[feature].unique())
        if x[feature].dtype == np.float64:
            steps = np.array(grid[:: 1 + len(grid) // 5])
            grid = np.unique([np.nextafter(steps, -9e9), steps, np.nextafter(steps, 9e9)])
            grid = np.unique(np.clip(grid, x[feature].min(), x[feature].max()))
        elif x[feature].dtype.kind in "if":
            grid = np.unique(x[feature])[:6]
        curves = rp.ice(model, feature, grid=grid)
        assert curves.engine == engine
        expected = own_curves(predict, x, feature, grid)
        close(curves, expected, tolerance * max(np.abs(expected).max(), 1))


@st.composite
def sklearn_models(draw):
    kind = draw(st.sampled_from(["number", "positive", "two", "three"]))
    family = draw(
        st.sampled_from(
            [
                "DecisionTree",
                "ExtraTree",
                "RandomForest",
                "ExtraTrees",
                "GradientBoosting",
                "HistGradientBoosting",
            ]
        )
    )
    role = "Classifier" if kind in ("two", "three") else "Regressor"
    estimator = (getattr(tree, family + role, None) or getattr(ensemble, family + role))(
        random_state=0
    )
    known, wanted = estimator.get_params(), {"max_depth": draw(st.sampled_from([1, 3, 9]))}
    wanted |= {"n_estimators": 4, "max_iter": 4, "min_samples_leaf": 3}
    wanted["class_weight"] = draw(st.sampled_from([None, "balanced"]))
    if family == "HistGradientBoosting":
        wanted["loss"] = (
            draw(st.sampled_from(["poisson", "gamma"])) if kind == "positive" else known["loss"]
        )
    elif family == "GradientBoosting":
        wanted["loss"] = {"positive": "quantile", "two": "exponential"}.get(kind, known["loss"])
    takes_levels = "categorical_features" in known and (kind != "three" or "Hist" in family)
    columns = NUMBERS + ["kind", "code"] * (takes_levels and draw(st.booleans()))
    wanted["categorical_features"] = columns[3:] or None
    x, targets = simulate(
        draw(st.integers(0, 99)), 80, family != "GradientBoosting" and draw(st.booleans())
    )
    estimator.set_params(**{name: value for name, value in wanted.items() if name in known})
    return estimator.fit(x[columns], targets[kind]), x[columns], 1e-10


@st.composite
def xgboost_models(draw):
    kind, objective = draw(
        st.sampled_from(
            [
                ("number", "reg:squarederror"),
                ("number", "reg:absoluteerror"),
                ("positive", "count:poisson"),
                ("positive", "reg:gamma"),
                ("positive", "survival:cox"),
                ("two", "binary:logistic"),
                ("three", "multi:softprob"),
                ("three", "multi:softmax"),
            ]
        )
    )
    extras = [
        {},
        {"missing": 0.0},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"max_cat_to_onehot": 9},
    ]
    extras += [{"booster": "dart", "rate_drop": 0.5}, {"tree_method": "exact", "gamma": 3}]
    if kind == "three" and not xgb.__version__.startswith("3.1."):  # there they are substituted
        extras += [{"multi_strategy": "multi_output_tree"}]
    if objective == "reg:absoluteerror":  # some versions grow no forest for it
        extras = [extra for extra in extras if "num_parallel_tree" not in extra]
    extra = draw(st.sampled_from(extras))
    x, targets = simulate(
        draw(st.integers(0, 99)), 80, draw(st.booleans()) and "missing" not in extra
    )
    x = x[NUMBERS] if extra.keys() & {"tree_method", "missing", "multi_strategy"} else x
    make = xgb.XGBClassifier if kind in ("two", "three") else xgb.XGBRegressor
    estimator = make(
        n_estimators=4, objective=objective, enable_categorical="kind" in x, n_jobs=1, **extra
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*dart", UserWarning)
        return estimator.fit(x, targets[kind]), x, 12 * 2.0**-24


@st.composite
def lightgbm_models(draw):
    kind, objective = draw(
        st.sampled_from(
            [
                ("number", {"objective": "regression"}),
                ("number", {"objective": "quantile", "alpha": 0.8}),
                ("positive", {"objective": "regression", "reg_sqrt": True}),
                ("positive", {"objective": "tweedie"}),
                ("two", {"objective": "binary", "sigmoid": 0.7}),
                ("three", {"objective": "multiclass"}),
                ("three", {"objective": "multiclassova"}),
            ]
        )
    )
    forest = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
    extras = [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        forest,
        {"min_split_gain": 1e9},
    ]
    x, targets = simulate(draw(st.integers(0, 99)), 80, draw(st.booleans()))
    make = lgb.LGBMClassifier if kind in ("two", "three") else lgb.LGBMRegressor
    small = {
        "min_child_samples": 3,
        "min_data_per_group": 3,
        "cat_smooth": 1,
        "verbose": -1,
        "n_jobs": 1,
    }
    estimator = make(n_estimators=4, **small, **objective, **draw(st.sampled_from(extras)))
    return estimator.fit(x, targets[kind], categorical_feature=["kind", "code"]), x, 1e-10


@pytest.mark.parametrize(
    "models",
    [sklearn_models(), xgboost_models(), lightgbm_models()],
    ids=["sklearn", "xgboost", "lightgbm"],
)
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_the_trees_are_the_model(models, source):
    estimator, x, tolerance = source.draw(models)
    agrees(estimator, x, [source.draw(st.sampled_from(list(x)))], tolerance)


def columns(*parts, **options):
    return compose.make_column_transformer(*parts, **options)


FILL = impute.SimpleImputer
STEPS = {
    "scaled and one-hot": lambda: columns(
        (make_pipeline(FILL(), pre.StandardScaler()), NUMBERS),
        (pre.OneHotEncoder(handle_unknown="ignore"), ["kind", "code"]),
    ),
    "sparse": lambda: columns(
        ("passthrough", ["zeros", "smooth"]),
        (pre.OneHotEncoder(), ["kind", "code"]),
        (pre.MinMaxScaler(), ["tied"]),
        sparse_threshold=1,
    ),
    "transformed": lambda: columns(
        (make_pipeline(pre.FunctionTransformer(np.log), pre.RobustScaler()), ["tied"]),
        (pre.PowerTransformer(), ["smooth"]),
        (pre.FunctionTransformer(np.negative), ["zeros"]),
        (pre.OrdinalEncoder(), ["kind"]),
        remainder="passthrough",
    ),
    "filled": lambda: columns(
        (FILL(strategy="median", add_indicator=True), slice(0, 3)),
        (
            make_pipeline(
                FILL(strategy="constant", fill_value="none"), pre.OneHotEncoder(drop="first")
            ),
            [3],
        ),
    ),
}
FINALS = {
    "forest": (lambda: ensemble.RandomForestClassifier(5, random_state=0), "three", 1e-10),
    "xgboost": (lambda: xgb.XGBRegressor(n_estimators=9, n_jobs=1), "number", 1e-6),
    "lightgbm": (lambda: lgb.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1), "two", 1e-10),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("final", FINALS)
@pytest.mark.parametrize("steps", STEPS)
def test_pipelines_run_on_the_trees(steps, final):
    x, targets = simulate(missing=steps in ("scaled and one-hot", "filled"))
    make, kind, tolerance = FINALS[final]
    pipeline = make_pipeline(STEPS[steps](), make()).fit(x, targets[kind])
    features = [name for name in x if (steps, name) != ("filled", "code")]
    assert rp.from_python(pipeline, x).features == features
    agrees(pipeline, x, features, tolerance)


def test_float32_columns_go_through_a_scaler_as_they_are():
    x, targets = simulate()
    x = x[NUMBERS].astype(np.float32)
    pipeline = make_pipeline(pre.StandardScaler(), xgb.XGBRegressor(n_estimators=9)).fit(
        x, targets["number"]
    )
    agrees(pipeline, x, NUMBERS, 1e-6)


def test_values_beyond_what_a_step_takes_are_left_to_its_predict():
    x, targets = simulate()
    logged = make_pipeline(pre.FunctionTransformer(np.log), xgb.XGBRegressor(n_estimators=5))
    model = rp.from_python(logged.fit(x[["tied"]], targets["number"]), x)
    assert rp.partial_dependence(model, "tied").engine == "trees"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        beyond = rp.partial_dependence(model, "tied", grid=[-1, 0.5])
        close(beyond, logged.predict(pd.DataFrame({"tied": [-1, 0.5]})), 1e-5)
    assert beyond.engine == "substitute"


FOREST = ensemble.RandomForestRegressor(5, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (make_pipeline(decomposition.PCA(), FOREST), "number"),
        (make_pipeline(pre.PolynomialFeatures(), FOREST), "number"),
        (make_pipeline(pre.FunctionTransformer(np.sin), FOREST), "number"),
        (
            make_pipeline(
                pre.StandardScaler(),
                pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
                FOREST,
            ),
            "number",
        ),
        (compose.TransformedTargetRegressor(FOREST, func=np.log, inverse_func=np.exp), "positive"),
        (ensemble.GradientBoostingRegressor(n_estimators=3, init=linear_model.Ridge()), "number"),
        (lgb.LGBMRegressor(n_estimators=3, linear_tree=True, verbose=-1), "number"),
        (xgb.XGBRegressor(n_estimators=3, booster="gblinear"), "number"),
        (linear_model.LogisticRegression(), "three"),
        (ensemble.AdaBoostClassifier(n_estimators=3), "two"),
    ],
)
def test_what_is_not_understood_is_substituted(estimator, kind):
    x, targets = simulate()
    agrees(estimator.fit(x[NUMBERS], targets[kind]), x[NUMBERS], ["tied"], 1e-6, "substitute")
    with pytest.raises(rp.ModelError, match="engine='substitute'"):
        rp.partial_dependence(estimator, "tied", data=x, engine="trees")


def test_labels_are_the_estimators_own():
    x, targets = simulate()
    x, y = x[NUMBERS], targets["two"].map({0: "no", 1: "yes"})
    strict = model_selection.FixedThresholdClassifier(
        linear_model.LogisticRegression(), threshold=0.9
    )
    for estimator in (strict, svm.LinearSVC(), ensemble.RandomForestClassifier(2, random_state=0)):
        curve = rp.partial_dependence(
            estimator.fit(x, y), "tied", data=x, grid=[0.5], scale="label"
        )
        close(curve, (estimator.predict(x.assign(tied=0.5)) == "yes").mean())
    assert (
        rp.ice(svm.LinearSVC().fit(x, y), "tied", data=x).mean().label.startswith("Share of rows")
    )


def test_early_stopping_is_as_in_predict(tmp_path):
    x, targets = simulate(n=300)
    x, y = x[NUMBERS], targets["number"]
    fit, held = (x[:200], y[:200]), [(x[200:], y[200:])]
    stopped = xgb.XGBRegressor(early_stopping_rounds=3).fit(*fit, eval_set=held, verbose=False)
    light = lgb.LGBMRegressor(learning_rate=0.5, verbose=-1)
    light.fit(*fit, eval_set=held, callbacks=[lgb.early_stopping(3, verbose=False)])
    booster = stopped.get_booster()
    assert stopped.best_iteration + 1 < booster.num_boosted_rounds()
    agrees(stopped, x, ["tied"], 1e-5)
    agrees(light, x, ["tied"])
    agrees(booster, x, ["tied"], 1e-5, predict=lambda rows: booster.predict(xgb.DMatrix(rows)))
    few = rp.from_python(stopped, x).predict(n_trees=2)
    close(few, stopped.predict(x, iteration_range=(0, 2)), 1e-5)


def test_columns_go_by_name_or_else_by_position():
    x, targets = simulate()
    x, y = x[NUMBERS], targets["number"]
    named = ensemble.RandomForestRegressor(3).fit(x, y)
    close(rp.from_python(named, x.iloc[:, ::-1].assign(other="text")).predict(), named.predict(x))
    bare = ensemble.RandomForestRegressor(3).fit(x.to_numpy(), y)
    close(rp.from_python(bare, x.assign(y=y), target="y").predict(), bare.predict(x.to_numpy()))
    assert rp.partial_dependence(bare, "x0", data=x.to_numpy()).engine == "trees"
    with pytest.raises(rp.InputError, match="takes 3 columns by position, but the data have 4"):
        rp.from_python(bare, x.assign(y=y))
    spaced = x.add_prefix("a ")
    light = lgb.LGBMRegressor(n_estimators=3, verbose=-1).fit(spaced, y)
    close(rp.from_python(light, spaced.iloc[:, ::-1]).predict(), light.predict(spaced))


@pytest.mark.parametrize(
    "make",
    [lambda: xgb.XGBRegressor(enable_categorical=True), lambda: lgb.LGBMRegressor(verbose=-1)],
)
def test_categories_are_matched_by_label(make):
    x, targets = simulate()
    x["kind"] = x.kind.cat.rename_categories({"ä": "a"})  # an older xgboost garbles it
    estimator = make().fit(x, targets["number"])
    fewer = x[x.kind != "c"]
    model = rp.from_python(estimator, fewer.astype({"kind": str}))
    curves = rp.ice(model, "kind", engine="trees")
    close(curves, own_curves(estimator.predict, fewer, "kind", list("cabed")), 1e-4)
    with pytest.raises(rp.InputError, match="never saw: 'new'"):
        model.predict(x.assign(kind="new"))


def test_fitting_again_changes_direct_calls_and_not_wrapped_models():
    x, targets = simulate()
    x, y = x[NUMBERS], targets["number"]
    for estimator in (
        make_pipeline(pre.StandardScaler(), tree.DecisionTreeRegressor(max_depth=2)),
        xgb.XGBRegressor(n_estimators=3),
    ):
        wrapped = rp.from_python(estimator.fit(x, y), x)
        before = rp.partial_dependence(estimator, "tied", data=x).data["estimate"]
        estimator.fit(x, -y)
        close(rp.partial_dependence(estimator, "tied", data=x), -before, 1e-5)
        close(rp.partial_dependence(wrapped, "tied", engine="substitute"), before, 1e-5)


def test_model_files(tmp_path):
    x, targets = simulate()
    boost = xgb.XGBClassifier(n_estimators=3, enable_categorical=True).fit(x, targets["three"])
    light = lgb.LGBMClassifier(n_estimators=3, verbose=-1).fit(x, targets["three"])
    boost.save_model(tmp_path / "m.json"), boost.save_model(tmp_path / "m.ubj")
    light.booster_.save_model(tmp_path / "m.txt")
    joblib.dump(light, tmp_path / "m.joblib", compress=3)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(rp.from_python(light, x)))
    for path in list(tmp_path.iterdir()):
        own = boost if path.suffix in (".json", ".ubj") else light
        curves = rp.ice(rp.load_model(path, x.iloc[:, ::-1]), "tied", grid=[0.4], engine="trees")
        close(curves, own_curves(own.predict_proba, x, "tied", [0.4]), 1e-6)
        for content in (path.read_bytes()[:900], b"a,b\n1,2\n", b""):
            path.write_bytes(content)
            with pytest.raises(rp.InputError, match=f"Cannot read {path.name}") as refusal:
                rp.load_model(path, x)
            assert len(str(refusal.value)) < 250


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x, y: ensemble.RandomForestRegressor(), "not fitted"),
        (lambda x, y: ensemble.RandomForestRegressor(2).fit(x, np.c_[y, y]), "several outputs"),
        (lambda x, y: linear_model.Ridge().fit(x, np.c_[y, y]), "several outputs"),
        (lambda x, y: xgb.XGBRegressor(n_estimators=2).fit(x, np.c_[y, y]), "2 outputs"),
        (lambda x, y: pre.StandardScaler().fit(x), "has no predict"),
        (lambda x, y: {"a": 1}, "not dict"),
    ],
)
def test_things_that_give_no_curve(make, message):
    x, targets = simulate()
    with pytest.raises(rp.RangerPDPError, match=message):
        rp.partial_dependence(make(x[NUMBERS], targets["number"]), "tied", data=x)


def test_a_missing_value_that_the_model_refuses_is_refused():
    x, targets = simulate()
    boost = ensemble.GradientBoostingRegressor(n_estimators=3).fit(x[NUMBERS], targets["number"])
    model = rp.from_python(boost, x)
    assert rp.partial_dependence(model, "tied").engine == "trees"
    with pytest.raises(rp.ModelError, match="contains NaN"):
        rp.partial_dependence(model, "tied", data=simulate(missing=True)[0])


def test_stored_importance_adds_up_a_factors_dummies():
    x, targets = simulate()
    pipeline = make_pipeline(STEPS["scaled and one-hot"](), FOREST).fit(x, targets["number"])
    own = pipeline[-1].feature_importances_
    ranking = rp.importance(pipeline, data=x).data.set_index("feature")["estimate"]
    close(ranking[list(x)], [*own[:3], own[3:8].sum(), own[8:].sum()])
    boost = xgb.XGBRegressor(n_estimators=5).fit(x[NUMBERS], targets["number"])
    gains = boost.get_booster().get_score(importance_type="total_gain")
    ranking = rp.importance(boost, "gain", data=x).data.set_index("feature")["estimate"]
    close(ranking[list(gains)], list(gains.values()), 1e-3)


@pytest.mark.parametrize("final", FINALS)
def test_bands_come_from_clones_on_the_training_rows(final):
    x, targets = simulate(n=300)
    make, kind, _ = FINALS[final]
    y = targets[kind]
    pipeline = make_pipeline(STEPS["scaled and one-hot"](), make()).fit(x, y)
    options = {"bootstrap": 4, "threads": 1, "grid": [0.2, 0.7]}
    band = rp.partial_dependence(
        rp.from_python(pipeline, x.assign(y=y), target="y"), "tied", **options
    ).data
    close((band["lower"] + band["upper"]) / 2, band["estimate"], 0.1 * np.ptp(y))
    assert (band["upper"] > band["lower"]).any()
    other = rp.from_python(pipeline, x.assign(y=y[::-1].array), target="y")
    with pytest.raises(rp.ModelError, match="predicts differently"):
        rp.partial_dependence(other, "tied", **options)


def test_everything_works_without_r(tmp_path):
    done = python(
        f"""
        import sys, numpy as np, pandas as pd, rangerpdp as rp
        from sklearn.ensemble import RandomForestRegressor
        a, noise, free = np.random.default_rng(1).normal(size=(3, 2000))
        x = pd.DataFrame({{"a": a, "partner": 0.95 * a + 0.312 * noise, "free": free}})
        forest = RandomForestRegressor(5, max_depth=4, random_state=0).fit(x, a * free)
        model = rp.from_python(forest, x.assign(y=a * free), target="y")
        for name in ("a", "free"):
            curve = rp.partial_dependence(model, name, grid=[-1.28, 0, 1.28], support=True)
            print(*curve.data["support"])
        rp.ale(model, "a"), rp.interactions(model), rp.importance(model, "permutation")
        rp.report(model, {str(tmp_path / "r.html")!r}, top=2, pairs=1, bootstrap=2, threads=1)
        assert "rpy2" not in sys.modules
        """,
        R_HOME="/nowhere",
    )
    assert done.returncode == 0, done.stderr
    close([float(word) for word in done.stdout.split()], [0.24, 0.48, 0.24, 1, 1, 1], 0.1)
    assert "scikit-learn" in (tmp_path / "r.html").read_text()
