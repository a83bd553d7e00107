"""R models whose columns, classes or scale are recorded in an unusual place, or not at all."""

import re
from functools import partial

import numpy as np
import pytest
from helpers import close, frame, looped, needs, numbers, r, saved_curves

import rangerpdp as rp

GRID = {"a": [2.0, 8.0]}
BA, NEW = "as.matrix(d[c('b', 'a')])", "as.matrix(x[c('b', 'a')])"
PREDICT, RESPONSE = "predict(m, x)", "predict(m, x, type = 'response')"
XGB = f"xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix({BA}, label = d$y{{}}), 3{{}})"
FITS = {
    "glmnet at one penalty": (
        "glmnet",
        f"glmnet::glmnet({BA}, d$two, 'binomial', lambda = 0.01)",
        f"predict(m, {NEW}, type = 'response')",
        "P(two = Yes)",
    ),
    "parsnip glmnet": (
        "parsnip glmnet",
        "library(parsnip); fit(logistic_reg(engine = 'glmnet', penalty = 0.01), two ~ a + f, d)",
        "predict(m, x, type = 'prob')$.pred_Yes",
        "P(two = Yes)",
    ),
    "glm without its frame": (
        "stats",
        "glm(two ~ a + f, binomial, d, model = FALSE)",
        RESPONSE,
        "P(two = Yes)",
    ),
    "glm of a condition": (
        "stats",
        "glm(I(y > 3) ~ a, binomial, d)",
        RESPONSE,
        "P(I(y > 3) = True)",
    ),
    "knots from a workspace that is gone": (
        "splines",
        "library(splines); places <- c(3, 6); lm(y ~ ns(a, knots = places), d)",
        PREDICT,
        "predicted y",
    ),
    "ppr by x and y": ("stats", f"ppr({BA}, d$y, nterms = 1)", f"predict(m, {NEW})", "predicted y"),
    "lqs": ("MASS", "MASS::lqs(y ~ a + f, d)", PREDICT, "predicted y"),
    "bagging": ("ipred", "ipred::bagging(y ~ a + f, d, nbagg = 3)", PREDICT, "predicted y"),
    "glmtree": (
        "partykit",
        "partykit::glmtree(two ~ a | f, data = d, family = binomial)",
        RESPONSE,
        "P(two = Yes)",
    ),
    "an S4 class without an entry": (
        "kernlab",
        "kernlab::gausspr(y ~ b + a, d, kpar = list(sigma = 1))",
        "kernlab::predict(m, x)",
        "output of predict() for y",
    ),
    "rfsrc with a logical": (
        "randomForestSRC",
        "randomForestSRC::rfsrc(y ~ a + flag, d, ntree = 3)",
        "predict(m, x[c('a', 'flag')])$predicted",
        "predicted y",
    ),
    "rpart of rates": (
        "rpart",
        "rpart::rpart(cbind(e, count) ~ a + f, d, method = 'poisson')",
        PREDICT,
        "predicted count/e",
    ),
    "randomForest with an offset": (
        "randomForest",
        "randomForest::randomForest(y ~ a + offset(b), d, ntree = 3)",
        PREDICT,
        "predicted y, excluding offset",
    ),
    "xgboost with its own objective": (
        "xgboost",
        XGB.format("", ", objective = function(p, t) list(grad = p - d$y, hess = 0 * p + 1)"),
        f"predict(m, {NEW})",
        "raw score for response",
    ),
    "xgboost with a margin": (
        "xgboost",
        XGB.format(", base_margin = d$e", ""),
        f"predict(m, {NEW}, base_margin = rep(0, nrow(x)))",
        "predicted response, excluding offset",
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_the_curve_and_its_label(name):
    packages, fit, answer, label = FITS[name]
    needs(*packages.split())
    curves = saved_curves(fit, frame("d <- transform(simulate(), flag = b > 0)"), GRID)
    close(curves.estimates, looped(answer, GRID), 1e-5)
    assert curves.first.label == f"Mean {label}"


def test_rpart_leaves_its_offset_out(rows):
    needs("rpart")
    fit = r(
        "d <- simulate(); m <- rpart::rpart(count ~ a + f + offset(log(e)), d, method = 'pois')"
    )
    model = rp.from_r(fit, rows)
    curve = rp.partial_dependence(model, "f", observed=True, engine="trees")
    assert (model.features, curve.label) == (["a", "f"], "Mean predicted count, excluding offset")
    close(curve, looped(PREDICT, {"f": list(rows.f.cat.categories)}))
    sums = rows.groupby("f", observed=True)[["count", "e"]].sum()
    close(curve.observed["estimate"], sums["count"] / sums.e)
    close(
        rp.partial_dependence(model, "a", grid=GRID, scale="link"), looped(f"log({PREDICT})", GRID)
    )


@pytest.mark.parametrize("package", ["rpart", "randomForest"])
def test_a_trees_splits_tell_days_from_seconds(package):
    needs(package)
    data = frame("""d <- transform(simulate(), day = as.Date('2020-01-01') + round(30 * a),
        t = as.POSIXct('2020-01-01', 'Asia/Tokyo') + round(9e4 * y))""")
    data.attrs = {}  # as from a text file
    fit = r(f"m <- {package}::{package}(y + a ~ day + t, d)")
    close(rp.from_r(fit, data).predict(), numbers("predict(m, d)"))


def test_a_column_named_like_one_of_rs_data_sets_is_a_feature():
    assert rp.from_r(r("lm(y ~ I(a * sleep), transform(simulate(), sleep = b))")).features == [
        "a",
        "sleep",
    ]


@pytest.mark.parametrize(
    ("package", "fit"),
    [
        ("parsnip", "parsnip::fit_xy(parsnip::linear_reg(), d[c('f', 'a')], y)"),
        ("grf", f"grf::regression_forest({BA}, y, num.trees = 30)"),
        ("xgboost", f"xgboost::xgboost({BA}, y, nrounds = 9, nthreads = 1)"),
    ],
)
def test_a_stated_target_has_to_be_on_the_models_scale(rows, package, fit):
    needs(package)
    logged = r(f"d <- simulate(); y <- log(d$time); {fit}")
    with pytest.raises(rp.InputError, match=r"seems to predict log\(time\)"):
        rp.from_r(logged, rows, target="time")
    model = rp.from_r(logged, rows.assign(logs=np.log(rows.time)), target="logs")
    assert rp.partial_dependence(model, "a", observed=True).label == "Mean predicted logs"
    assert rp.from_r(r(f"y <- d$time; {fit}"), rows, target="time").target.name == "time"


def test_xgboost_from_a_sparse_matrix_takes_the_zeros_of_a_table_as_missing():
    needs("xgboost")
    data = frame("""s <- simulate(); x <- Matrix::sparse.model.matrix(~ a + f - 1, s)
        d <- as.data.frame(as.matrix(x))""")
    train = "m <- xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix({}, label = s$y), 5)"
    close(
        rp.from_r(r(train.format("as.matrix(x)")), data).predict(), numbers("predict(m, d)"), 1e-5
    )
    fit = r(train.format("x"))
    close(rp.from_r(fit, data).predict(), numbers("predict(m, x)"), 1e-5)
    own = "function(fit, rows) predict(fit, Matrix::Matrix(as.matrix(rows), sparse = TRUE))"
    close(rp.from_r(fit, data, predict=own).predict(), numbers("predict(m, x)"))


@pytest.mark.parametrize(
    ("packages", "fit"),
    [
        ("parsnip kernlab", "parsnip::fit(parsnip::svm_poly('regression'), y ~ a + b, d)"),
        (
            "caret glmnet",
            f"""caret::train({BA}, d$y, 'glmnet', trControl = caret::trainControl('none'),
            tuneGrid = data.frame(alpha = 1, lambda = 0.01))""",
        ),
    ],
)
def test_wrappers_around_a_matrix_or_an_s4_model_have_bands(rows, packages, fit):
    needs(*packages.split())
    model = rp.from_r(r(f"d <- simulate(); {fit}"), rows)
    band = rp.partial_dependence(model, "a", grid=GRID, bootstrap=4, threads=1).data
    close((band["lower"] + band["upper"]) / 2, band["estimate"], 0.5)
    assert (band["upper"] > band["lower"]).all()


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ("lm(time ~ a + f, transform(d, time = log(time)))", "seems to predict log"),
        ("ranger(time ~ a + b, transform(d, time = log(time)), seed = 1)", "seems to predict log"),
        ("lm(scale(y) ~ a, d)", "depends on the other rows"),
        ("nls(~ y - p - q * a, d, list(p = 1, q = 1))", "not on that scale"),
    ],
)
def test_observed_values_on_another_scale_are_refused(rows, fit, message):
    model = rp.from_r(r(f"d <- simulate(); {fit}"), rows[:90])
    with pytest.raises(rp.RangerPDPError, match=message):
        rp.partial_dependence(model, "a", observed=True)


@pytest.mark.parametrize("fit", ["lm(y ~ a, d)", "ranger(y ~ a, d)", "gbm(y ~ a, 'gaussian', d)"])
def test_a_target_cannot_rename_the_response_to_another_column(rows, fit):
    fit = r(f"d <- simulate(); {fit}")
    with pytest.raises(rp.InputError, match="the model predicts 'y'"):
        rp.from_r(fit, rows, target="time")
    assert rp.from_r(fit, rows.rename(columns={"y": "z"}), target="z").target.name == "z"


@pytest.mark.parametrize(
    ("chosen", "name"), [("c(a, time)", "transformed time"), ("dplyr::starts_with('a')", "time")]
)
def test_across_in_a_recipe_may_change_the_outcome(rows, chosen, name):
    needs("workflows", "recipes", "parsnip")
    fit = r(f"""d <- simulate(); library(recipes)
        steps <- step_mutate(recipe(time ~ a, d), across({chosen}, log), skip = TRUE)
        parsnip::fit(workflows::workflow(steps, parsnip::linear_reg()), d)""")
    assert rp.from_r(fit, rows).target.name == name


def test_mlr3_with_quantiles_or_an_offset(rows):
    needs("mlr3learners")
    r("""library(mlr3learners); d <- simulate()
        task <- mlr3::as_task_regr(d[c('a', 'b', 'y')], target = 'y')""")
    upper = r("""m <- mlr3::lrn('regr.ranger', num.trees = 9, predict_type = 'quantiles')
        m$quantiles <- c(0.1, 0.9); m$quantile_response <- 0.9; m$train(task)""")
    label = rp.partial_dependence(rp.from_r(upper, rows), "a").label
    assert label == "Mean predicted 0.9 quantile of y"
    fit = r("task$set_col_roles('b', 'offset'); m <- mlr3::lrn('regr.lm'); m$train(task)")
    expected = looped("m$predict_newdata(x[c('a', 'b')])$response", GRID)
    close(rp.partial_dependence(rp.from_r(fit, rows), "a", grid=GRID), expected)


def test_a_date_from_r_is_a_date():
    needs("nnet")
    data = frame("d <- transform(simulate(), day = as.Date('1970-01-01') + round(a))")
    fit = r("m <- nnet::nnet(y ~ day, d, size = 0, skip = TRUE, linout = TRUE, trace = FALSE)")
    close(rp.from_r(fit, data).predict(), numbers("predict(m, d)"))


@pytest.mark.parametrize(
    ("packages", "fit"),
    [
        ("workflows parsnip", "parsnip::fit(workflows::workflow(steps, parsnip::linear_reg()), d)"),
        ("caret", "caret::train(steps, d, 'lm', trControl = caret::trainControl('none'))"),
    ],
)
def test_a_recipe_finds_its_selectors_and_verbs_in_a_fresh_process(rows, packages, fit):
    needs("recipes", *packages.split())
    r("""d <- simulate(); library(recipes)
        steps <- step_mutate(recipe(y ~ a + f, d), z = case_when(a > 3 ~ 1, TRUE ~ 0)) |>
        step_dummy(all_nominal_predictors())""")
    curves = saved_curves(fit, rows, GRID, bootstrap=3, threads=1)
    close(curves.estimates, looped(PREDICT, GRID))
    assert (curves.first.data["upper"] > curves.first.data["lower"]).all()


@pytest.mark.parametrize("spec", ["linear_reg()", "boost_tree('regression', trees = 5)"])
def test_na_as_a_level_stays_a_level(spec):
    needs("parsnip", "workflows", "xgboost")
    data = frame("d <- simulate(); d$f <- addNA(replace(d$f, d$f == 'mid', NA)[, drop = TRUE]); d")
    fit = f"library(parsnip); fit(workflows::workflow(y ~ a + f, {spec}), d)"
    close(saved_curves(fit, data, GRID).estimates, looped(PREDICT, GRID), 1e-5)


def test_dummies_that_were_made_by_hand_ask_for_a_function(rows):
    needs("glmnet")
    fit = r("d <- simulate(); glmnet::cv.glmnet(model.matrix(~ a + f, d)[, -1], d$y)")
    with pytest.raises(rp.InputError, match=r"how 'f' became numbers.*predict="):
        rp.from_r(fit, rows)


@pytest.mark.parametrize("name", ["floor area", "tick`s", "a"])
@pytest.mark.parametrize(
    "function", ["randomForest::randomForest", "rpart::rpart", "earth::earth", "mgcv::gam"]
)
def test_fit_r_takes_a_target_and_any_names(rows, function, name, tmp_path):
    needs(function.partition("::")[0])
    plain = rows[["a", "b", "f", "y"]]
    odd = plain.rename(columns={"a": name, "y": "the price"})
    model, same = (
        rp.fit_r(function, "the price", odd, seed=1),
        rp.fit_r(function, "y ~ a + b + f", plain, seed=1),
    )
    model.save(tmp_path / "m.rds", include_data=True)
    expected = rp.partial_dependence(same, "a", grid=[2, 8], bootstrap=2, threads=1).data
    for opened in (model, rp.load_model(tmp_path / "m.rds")):
        curve = rp.partial_dependence(
            opened, name, grid=[2, 8], bootstrap=2, threads=1, observed=True
        )
        close(curve, expected.estimate)
        close(curve.data.lower, expected.lower)
        assert curve.label == "Mean predicted the price"
        assert set(rp.importance(opened).data.feature) == {name, "b", "f"}


LABELLED = """d <- simulate()
    d$sex <- haven::labelled(1 + (d$b > 0), c(male = 1, female = 2))
    d$ill <- haven::labelled(d$y01, c(well = 0, ill = 1))
    d$dead <- haven::labelled(d$status, c(alive = 0, dead = 1)); d"""


def test_value_labels_are_codes_to_a_model_that_was_fitted_on_them():
    needs("haven")
    data = r(LABELLED)
    own = "sapply(1:2, function(v) mean(predict(m, transform(d, sex = v), type = 'response')))"
    for given in (data, None):
        model = rp.from_r(r("m <- glm(ill ~ a + sex, binomial, d)"), given)
        curve = rp.partial_dependence(model, "sex", observed=True, bootstrap=3, threads=1)
        close(curve, numbers(own))
        close(curve.observed.estimate, numbers("tapply(d$y01, d$b > 0, mean)"))


def test_a_labelled_status_is_its_codes():
    needs("haven")
    table = frame(LABELLED)
    fit = partial(rp.fit_ranger, data=table, num_trees=5, seed=1)
    expected = rp.partial_dependence(fit("Surv(time, status) ~ a"), "a", observed=True)
    from_r = rp.from_r(r("ranger(Surv(time, dead) ~ a, d, num.trees = 5, seed = 1)"), r("d"))
    for model in (fit("Surv(time, dead) ~ a"), from_r):
        curve = rp.partial_dependence(model, "a", observed=True, bootstrap=2, threads=1)
        close(curve, expected.data.estimate)
        close(curve.observed.estimate, expected.observed.estimate)
    with pytest.raises(rp.InputError, match="Say which is the event"):
        fit("Surv(time, two) ~ a")


def test_xgboosts_own_files_load_under_any_name(rows, tmp_path):
    needs("xgboost")
    path = tmp_path / "bst.mod"
    fit = XGB.format("", "")
    r(f"d <- simulate(); m <- {{ {fit} }}; xgboost::xgb.save(m, path)", path=str(path))
    close(rp.load_model(path, rows).predict(), numbers(f"x <- d; predict(m, {NEW})"), 1e-5)
    path.write_bytes(b"binf\0\0\0?")
    with pytest.raises(rp.InputError, match=r"name that ends in .json"):
        rp.load_model(path, rows)
    old = "structure(list(handle = NULL, raw = as.raw(1), niter = 2), class = 'xgb.Booster')"
    with pytest.raises(rp.ModelError, match=r"1\.7 or earlier.*xgb\.save"):
        rp.from_r(r(old), rows)


def test_an_objective_function_among_xgboosts_parameters_gives_raw_scores(rows):
    needs("xgboost")
    own = "function(p, t) list(grad = ifelse(p > d$y, 0.1, -0.9), hess = 0 * p + 1)"
    rows_in_r = "xgboost::xgb.DMatrix(as.matrix(d[c('a', 'b')]), d$y)"
    fit = r(f"d <- simulate(); p <- list(objective = {own}); xgboost::xgb.train(p, {rows_in_r}, 5)")
    assert rp.partial_dependence(rp.from_r(fit, rows), "a").label == "Mean raw score for response"


@pytest.mark.parametrize(
    "fit",
    [
        "ranger(two ~ a + b, d, num.trees = 5, probability = TRUE, class.weights = c(1, 5))",
        "randomForest::randomForest(two ~ a + b, d, ntree = 5, sampsize = c(10, 40))",
        "rpart::rpart(two ~ a + b, d, parms = list(prior = c(0.2, 0.8)))",
        "xgboost::xgboost(d[c('a', 'b')], d$two, nrounds = 2, scale_pos_weight = 5)",
        """lightgbm::lightgbm(as.matrix(d[1:2]), d$two, params = list(is_unbalance = TRUE),
            nrounds = 2, verbose = -1)""",
        """parsnip::fit(parsnip::set_engine(parsnip::rand_forest('classification', trees = 5),
            'ranger', class.weights = c(1, 5)), two ~ a + b, d)""",
    ],
)
def test_the_label_says_that_classes_were_reweighted(rows, fit):
    needs(re.match(r"\w+", fit)[0])
    model = rp.from_r(r(f"d <- simulate(); {fit}"), rows)
    assert re.search(r"= Yes\)?, classes reweighted$", rp.partial_dependence(model, "a").label)
