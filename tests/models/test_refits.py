"""A band comes from refits of the same model, or not at all."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from helpers import close, frame, needs, numbers, r
from sklearn import calibration, ensemble, linear_model, model_selection
from sklearn import preprocessing as pre
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose

RANDOM = np.random.default_rng(1)
ROWS = pd.DataFrame(RANDOM.random((600, 3)), columns=["a", "b", "c"])
# The heavy rows have another slope, so a fit that loses the weights is plainly another.
ROWS["w"] = np.where(np.arange(600) % 4 == 0, 20.0, 1.0)
ROWS["y"] = np.where(ROWS.w > 1, 6, -2) * ROWS.a + ROWS.b + RANDOM.normal(size=600) / 3
X, Y = ROWS[["a", "b", "c"]], ROWS.y


def band(model, **options):
    options = {"grid": [0.1, 0.9], "bootstrap": 6, "threads": 1, **options}
    return rp.partial_dependence(model, "a", **options).data


def lies_about(table, within=0.5):
    assert (table.upper > table.lower).all()
    close((table.lower + table.upper) / 2, table.estimate, within)


INTERPOLATING = [ensemble.ExtraTreesRegressor(50), xgb.XGBRegressor(max_depth=12, n_jobs=1)]


@pytest.mark.parametrize("estimator", INTERPOLATING)
def test_a_model_that_interpolates_is_not_refitted_on_some_of_its_rows(estimator):
    estimator.fit(X, Y)
    for count in (40, 400):
        with pytest.raises(rp.ModelError, match="predicts differently"):
            band(rp.from_python(estimator, ROWS.head(count), target="y"))
    lies_about(band(rp.from_python(estimator, ROWS, target="y")), 0.7)


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.ExtraTreesRegressor(50),
        ensemble.RandomForestRegressor(30, min_samples_leaf=5),
        make_pipeline(pre.StandardScaler(), linear_model.Ridge()),
        lgb.LGBMRegressor(n_estimators=20, max_depth=2, verbose=-1, n_jobs=1),
    ],
)
def test_refits_have_the_weights_that_are_stated(estimator):
    name = "ridge__sample_weight" if hasattr(estimator, "steps") else "sample_weight"
    estimator.fit(X, Y, **{name: ROWS.w})
    with pytest.raises(rp.ModelError, match="state them with weights="):
        band(rp.from_python(estimator, ROWS, target="y"))
    for weights in ("w", ROWS.w.to_numpy()):
        model = rp.from_python(estimator, ROWS, target="y", weights=weights)
        lies_about(band(pickle.loads(pickle.dumps(model))), 0.8)


def test_a_frozen_estimator_has_no_band_and_stays_as_it_is():
    forest = ensemble.RandomForestClassifier(5, random_state=3).fit(X, Y > 0)
    before, settings = forest.predict_proba(X), forest.get_params()
    frozen = FrozenEstimator(forest)
    for estimator in (frozen, calibration.CalibratedClassifierCV(frozen).fit(X, Y > 0)):
        with pytest.raises(rp.ModelError, match="frozen"):
            band(rp.from_python(estimator, X.assign(y=Y > 0), target="y"))
    assert forest.get_params() == settings
    close(forest.predict_proba(X).ravel(), before, 0)


def test_searches_and_early_stopping_are_not_done_again():
    search = model_selection.GridSearchCV(
        ensemble.GradientBoostingRegressor(), {"max_depth": [1, 2]}
    )
    stopping = xgb.XGBRegressor(callbacks=[xgb.callback.EarlyStopping(3)], n_jobs=1, max_depth=2)
    stopping.fit(X, Y, eval_set=[(X[::-1][:99], Y[:99])], verbose=False)
    histogram = ensemble.HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    pipeline = make_pipeline(pre.StandardScaler(), search)
    for estimator in (pipeline.fit(X, Y), stopping, histogram.fit(X, Y)):
        lies_about(band(model := rp.from_python(estimator, ROWS, target="y")), 0.7)
        again = model.refit(model.target.default_trees).fit(np.arange(600), 1)
        assert again.target.default_trees == model.target.default_trees


def test_bare_boosters_have_bands(tmp_path):
    x = X.assign(c=pd.Categorical(np.where(X.c > 0.5, "u", "v")))
    rows, y = x.assign(y=pd.qcut(Y, 3, labels=False)), pd.qcut(Y, 3, labels=False)
    several = {"objective": "multi:softprob", "num_class": 3, "eta": 0.1, "max_depth": 2}
    boost = xgb.train(several, xgb.DMatrix(x, y, enable_categorical=True), 9)
    light = lgb.train(
        {"objective": "multiclass", "num_class": 3, "verbose": -1}, lgb.Dataset(x, y), 9
    )
    light.save_model(tmp_path / "m.txt"), boost.save_model(tmp_path / "m.json")
    lies_about(band(rp.from_python(boost, rows, target="y")), 0.1)
    lies_about(band(rp.load_model(tmp_path / "m.txt", rows, target="y")), 0.1)
    with pytest.raises(rp.ModelError, match="predicts differently"):  # the file has no settings
        band(rp.load_model(tmp_path / "m.json", rows, target="y"))


HEAVY = (ROWS.w > 1).to_numpy()


@pytest.mark.parametrize(
    ("function", "formula", "arguments"),
    [
        ("stats::lm", "y ~ a + b", {"subset": HEAVY}),
        ("stats::lm", "y ~ a + b", {"subset": np.flatnonzero(HEAVY) + 1}),
        ("stats::lm", "y ~ a + b", {"subset": -np.flatnonzero(~HEAVY) - 1}),
        ("mgcv::gam", "y ~ s(a) + b", {"offset": 8.0 * HEAVY * ROWS.a.to_numpy()}),
        (
            "randomForest::randomForest",
            "y ~ a + b",
            {"weights": np.where(HEAVY, 50.0, 1), "ntree": 20, "maxnodes": 6},
        ),
    ],
)
def test_arguments_with_a_value_for_each_row_are_resampled(function, formula, arguments):
    needs(function.partition("::")[0])
    lies_about(band(rp.fit_r(function, formula, ROWS, seed=1, **arguments)))


IN_R = {
    "lm": "lm(y ~ poly(a, 2) + b, d, weights = w)",
    "lm with a subset": "local({ train <- which(d$w > 1); lm(y ~ log(a) + b, d, subset = train) })",
    "glm": "glm(y > 1 ~ a + log(b), binomial, d, weights = w)",
    "glm with a family in a variable": "local({ f <- gaussian(); glm(y ~ ., f, d[-4]) })",
    "randomForest": "randomForest::randomForest(y ~ a + b, d, ntree = 30, subset = w > 1)",
    "randomForest by x and y": """randomForest::randomForest(d[1:3], d$y, maxnodes = 6,
        weights = d$w)""",
    "ranger": "ranger(y ~ a + b, d, num.trees = 30, max.depth = 3, case.weights = d$w)",
    "rpart": "rpart::rpart(y ~ a + b, d, weights = w, cp = 0.001, maxdepth = 3)",
    "mgcv": "mgcv::gam(y ~ s(a) + b, data = d, weights = w)",
    "caret": """caret::train(y ~ a + b, d, 'lm', weights = w,
        trControl = caret::trainControl('none'))""",
    "parsnip": """parsnip::fit(parsnip::linear_reg(), y ~ a + b, d,
        case_weights = hardhat::importance_weights(d$w))""",
    "workflows": """flow <- workflows::workflow(y ~ a + b, parsnip::linear_reg())
        heavy <- transform(d, w = hardhat::importance_weights(w))
        parsnip::fit(workflows::add_case_weights(flow, w), heavy)""",
    "mlr3learners": """task <- mlr3::as_task_regr(d, target = 'y'); loadNamespace('mlr3learners')
        task$set_col_roles('w', 'weights_learner'); mlr3::lrn('regr.lm')$train(task)""",
}


@pytest.mark.parametrize("name", IN_R)
def test_models_from_r_have_bands_with_their_weights(name):
    needs(*{name.split()[0]} - {"lm", "glm"})
    fit = r(f"set.seed(1); {IN_R[name]}", d=expose(frame_to_r(ROWS)))
    lies_about(band(rp.from_r(fit, ROWS)), 0.7)


def test_weights_that_r_has_lost_can_be_stated(tmp_path):
    code = "local({ lost <- d$w; ranger(y ~ a + b, d, 30, max.depth = 3, case.weights = lost) })"
    model = rp.from_r(r(code, d=expose(frame_to_r(ROWS))), ROWS, weights="w")
    model.save(tmp_path / "m.rds")
    lies_about(band(rp.load_model(tmp_path / "m.rds", ROWS)))
    rp.from_r(model.to_r(), ROWS, weights=ROWS.w + 0.123).save(tmp_path / "m.rds")
    assert (
        "20.123" not in r("attr(readRDS(path), 'rangerpdp')$notes", path=str(tmp_path / "m.rds"))[0]
    )


@pytest.mark.parametrize(
    "fit",
    [
        "lm(y ~ a + f, d, subset = b > 0)",
        "glm(count ~ log(a) + f + offset(log(e)), poisson, d, subset = b > 0)",
        "mgcv::gam(y ~ s(a) + f, data = d, subset = b > 0)",
    ],
)
def test_a_model_that_keeps_its_rows_needs_no_data(fit):
    needs("mgcv")
    model = rp.from_r(r(f"d <- simulate(); m <- {fit}"))
    own = (
        "sapply(c(2, 8), function(v) mean(predict(m, transform(d[d$b > 0, ], a = v), type = 'r')))"
    )
    table = band(model, grid=[2, 8])
    close(table.estimate, numbers(own.replace("'r'", "'response'")))
    lies_about(table, 0.8)
    assert len(rp.partial_dependence(model, "a", observed=True).observed) > 5
    other = frame("simulate()").head(9)
    lies_about(band(rp.from_r(r("m"), other), grid=[2, 8]), 0.8)


def test_parsnip_does_not_stop_anew():
    needs("parsnip", "xgboost")
    spec = "parsnip::boost_tree('regression', trees = 200, stop_iter = 3, learn_rate = 0.3)"
    fit = f"parsnip::fit(parsnip::set_engine({spec}, 'xgboost', validation = 0.2), y ~ a + b, d)"
    model = rp.from_r(r(f"set.seed(1); m <- {fit}", d=expose(frame_to_r(ROWS))), ROWS)
    again = model.refit(None).fit(np.arange(600) // 2, 1).to_r()
    best = numbers("as.integer(xgboost::xgb.attr(m$fit, 'best_iteration')) + 1")
    assert numbers("xgboost::xgb.get.num.boosted.rounds(again$fit)", again=again) == best < 50


@pytest.mark.filterwarnings("ignore::rangerpdp.RWarning")
def test_a_forest_for_corrected_importance_is_refitted_as_one():
    ours = rp.fit_ranger("y", ROWS, num_trees=5, importance="impurity_corrected", seed=1)
    for model in (ours, rp.from_r(ours.to_r(), ROWS)):
        again = model.refit(5).fit(np.arange(600), 1).to_r()
        assert again.rx2("importance.mode")[0] == "impurity_corrected"


def test_sizes_by_class_follow_the_levels():
    if r("packageVersion('ranger') < '0.17'")[0]:
        pytest.skip("this ranger takes one size for all classes")
    rows = X.assign(y=np.where(Y > 1, "big", "small")).sort_values("y", ascending=False)
    options = {"num_trees": 5, "seed": 1, "replace": False, "sample_fraction": 1}
    listed = rp.fit_ranger("y", rows, min_bucket=[0, 40], **options)
    named = rp.fit_ranger("y", rows, min_bucket={"big": 0, "small": 40}, **options)
    close(listed.predict().big, named.predict().big, 0)
    assert listed.predict().small.min() > 0
    code = """ranger(y ~ ., d, num.trees = 5, min.bucket = c(40, 0), replace = FALSE,
        sample.fraction = 1, probability = TRUE)"""
    from_r = rp.from_r(r(code, d=expose(frame_to_r(rows))), rows)
    for model in (listed, from_r):
        again = model.refit(5).fit(np.arange(600)[::-1], 1).predict()
        assert again.small.min() > 0


@pytest.mark.filterwarnings("ignore::rangerpdp.RWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_fit_that_did_not_converge_has_no_band_far_from_it(seed):
    random = np.random.default_rng(seed)
    rows = X.assign(w=random.lognormal(9, 1, 600), y=(random.random(600) < 0.2 + X.a / 5) * 1)
    model = rp.fit_r("stats::glm", "y ~ a + b + c", rows, weights="w", family="binomial")
    try:
        table = band(model, bootstrap=30, reference=0.1).iloc[1]
    except rp.ModelError as error:
        assert "far from the model's own curve" in str(error)  # noqa: PT017
        assert "Most refits warned" in str(error)  # noqa: PT017
    else:
        reach = 0.3 * (table.upper - table.lower)
        assert table.lower - reach <= table.estimate <= table.upper + reach


def test_a_band_that_lies_far_from_its_estimate_is_refused():
    def refit(rows):
        return lambda d: rows.b.mean() * d.a + d.b

    with pytest.raises(rp.ModelError, match="far from the model's own curve"):
        band(rp.from_function(lambda d: 4 * d.a + d.b, X, refit=refit), bootstrap=20)
    lies_about(band(rp.from_function(refit(X), X, refit=refit), bootstrap=20), 0.05)


def test_a_model_whose_folds_follow_the_order_of_its_rows_has_a_band():
    from sklearn.linear_model import LassoCV

    homes = rp.r_data("Boston", package="MASS")
    model = rp.from_python(
        LassoCV().fit(homes.drop(columns="medv"), homes.medv), homes, target="medv"
    )
    table = rp.partial_dependence(model, "rm", grid=[6], bootstrap=5, threads=1).data
    assert table["lower"][0] < table["upper"][0]


def test_catboost_with_categories_has_a_band():
    catboost = pytest.importorskip("catboost")
    homes = rp.r_data("Boston", package="MASS")[["rm", "rad", "medv"]].astype({"rad": str})
    fit = catboost.CatBoostRegressor(
        30, cat_features=["rad"], verbose=0, thread_count=1, allow_writing_files=False
    ).fit(homes[["rm", "rad"]], homes.medv)
    model = rp.from_python(fit, homes, target="medv")
    table = rp.partial_dependence(model, "rm", grid=[6], bootstrap=5, threads=1).data
    assert table["lower"][0] < table["upper"][0]


@pytest.mark.parametrize(
    "fit",
    [
        "MASS::glm.nb(Claims ~ Age, d)",
        "mgcv::gam(Claims ~ Age, offset = log(Holders), family = poisson, data = d)",
    ],
)
@pytest.mark.filterwarnings("ignore::rangerpdp.RangerPDPWarning")
def test_a_call_with_a_link_or_an_offset_is_repeated(fit):
    needs("mgcv")
    model = rp.from_r(r(f"d <- MASS::Insurance; {fit}"), rp.r_data("Insurance", package="MASS"))
    table = rp.partial_dependence(model, "Age", bootstrap=5, threads=1).data
    assert (table["lower"] < table["upper"]).all()
