"""The five things that have to be established of any R model, where they are easy to get wrong."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, frame, looped, needs, numbers, r, saved_curves

import rangerpdp as rp

GRID = {"a": [0.1, 0.5, 0.9]}
LINE = """set.seed(1); d <- data.frame(a = runif(300), b = runif(300)); d$y <- 10 * d$a
    x <- as.matrix(d[c('b', 'a')]); y <- d$y; d"""
BY_MATRIX = {
    "xgboost": "xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix(x, label = y), 30)",
    "grf": "grf::regression_forest(x, y, num.trees = 50)",
    "e1071": "e1071::svm(x, y)",
    "nnet": "nnet::nnet(x, y, size = 3, skip = TRUE, linout = TRUE, trace = FALSE)",
}


@pytest.mark.parametrize("package", BY_MATRIX)
def test_a_matrix_gets_its_columns_in_training_order(package):
    needs(package)
    data = frame(LINE)
    curves = saved_curves(BY_MATRIX[package], data, GRID, {"target": "y"}, shuffle=False)
    close(curves.estimates, [1, 5, 9], 0.3)


def test_without_names_columns_go_by_position_if_their_count_matches():
    needs("xgboost")
    data = frame(LINE)
    fit = r(BY_MATRIX["xgboost"].replace("(x,", "(unname(x),"))
    model = rp.from_r(fit, data[["b", "y", "a"]], target="y")
    close(rp.partial_dependence(model, "a", grid=GRID), [1, 5, 9], 0.3)
    with pytest.raises(rp.InputError, match="takes 2 columns by position, but the data have 3"):
        rp.from_r(fit, data)
    with pytest.raises(rp.InputError, match=r"does not record how 'a' became numbers.*predict="):
        rp.from_r(fit, data[["b", "a"]].astype({"a": str}))


RARE = """set.seed(1); d <- data.frame(a = runif(400), b = runif(400))
    d$y <- factor(ifelse(runif(400) < 0.1 + 0.2 * d$a, 'Yes', 'No')); d"""
LEARNER = """library(mlr3learners); l <- mlr3::lrn('classif.{}', predict_type = '{}')
    l$train(mlr3::as_task_classif(d, target = 'y', positive = 'Yes')); l"""


@pytest.mark.parametrize(
    ("packages", "fit", "answer"),
    [
        (
            "mlr3learners",
            LEARNER.format("log_reg", "prob"),
            "m$predict_newdata(x[1:2])$prob[, 'Yes']",
        ),
        (
            "mlr3learners xgboost",
            LEARNER.format("xgboost", "prob"),
            "m$predict_newdata(x[1:2])$prob[, 'Yes']",
        ),
        (
            "e1071",
            "e1071::svm(y ~ ., d, probability = TRUE)",
            "attr(predict(m, x, probability = TRUE), 'probabilities')[, 'Yes']",
        ),
        ("e1071", "e1071::naiveBayes(y ~ ., d)", "predict(m, x, type = 'raw')[, 'Yes']"),
    ],
)
def test_a_rare_class_gets_its_probability(packages, fit, answer):
    needs(*packages.split())
    curves = saved_curves(fit, frame(RARE), GRID)
    close(curves.estimates, looped(answer, GRID), 1e-5)
    assert set(curves.first.data["output"]) == {"Yes"}
    assert curves.estimates.min() > 0


def test_labels_alone_are_called_so_in_the_table():
    needs("e1071")
    curves = saved_curves("e1071::svm(y ~ ., d)", frame(RARE), GRID)
    close(curves.estimates, looped("predict(m, x) == 'Yes'", GRID))
    assert "assigned" in curves.first.data["quantity"][0].lower()


@pytest.mark.parametrize(
    ("packages", "fit", "answer"),
    [
        (
            "randomForest",
            "randomForest::randomForest(y ~ ., d, ntree = 21, cutoff = c(0.8, 0.2))",
            "predict(m, x)",
        ),
        (
            "caret randomForest",
            """caret::train(y ~ ., d, method = 'rf', ntree = 21, cutoff = c(0.8, 0.2),
            tuneLength = 1, trControl = caret::trainControl('none'))""",
            "predict(m, x)",
        ),
        (
            "rpart",
            "rpart::rpart(y ~ ., d, parms = list(loss = matrix(c(0, 5, 1, 0), 2)))",
            "predict(m, x, type = 'class')",
        ),
    ],
)
def test_the_label_scale_follows_the_models_own_rule(packages, fit, answer):
    needs(*packages.split())
    curves = saved_curves(fit, frame(RARE), GRID, scale="label")
    close(curves.estimates, looped(f"{answer} == 'Yes'", GRID))
    assert curves.estimates.max() > 0.2


def test_the_label_scale_follows_a_tailor():
    needs("tailor", "workflows", "parsnip")
    fit = """post <- tailor::adjust_predictions_custom(tailor::tailor(),
        .pred_class = factor(ifelse(.pred_Yes > 0.2, 'Yes', 'No'), c('No', 'Yes')))
        parsnip::fit(workflows::workflow(y ~ ., parsnip::logistic_reg(), post), d)"""
    curves = saved_curves(fit, frame(RARE), GRID, scale="label")
    close(curves.estimates, looped("predict(m, x, type = 'prob')$.pred_Yes > 0.2", GRID))
    assert curves.estimates.max() > 0.5


def test_the_link_scale_is_the_link_or_an_error(rows):
    needs("caret", "parsnip")
    r("d <- simulate(); g <- glm(two ~ a + b, binomial, d); none <- caret::trainControl('none')")
    expected = looped("predict(g, x)", {"a": [2, 8]})
    for fit in (
        "caret::train(two ~ a + b, d, method = 'glm', trControl = none)",
        "parsnip::fit(parsnip::logistic_reg(), two ~ a + b, d)",
    ):
        curves = saved_curves(fit, rows, {"a": [2, 8]}, scale="link")
        close(curves.estimates, expected, 1e-7)
        assert curves.first.label == "Mean log-odds of two = Yes"
    for model in (
        rp.from_r(r("caret::train(y01 ~ a, d, 'glm', family = binomial, trControl = none)"), rows),
        rp.from_r(
            r("""spec <- parsnip::linear_reg() |> parsnip::set_engine('glm', family = binomial)
            parsnip::fit(spec, y01 ~ a, d)"""),
            rows,
        ),
        rp.from_function(lambda d: d.a / 10, rows),
    ):
        with pytest.raises(rp.InputError, match="scale='link' has no meaning"):
            rp.partial_dependence(model, "a", scale="link")


FLOW = "library(recipes); parsnip::fit(workflows::workflow({}, parsnip::linear_reg()), d)"


@pytest.mark.parametrize(
    ("packages", "fit"),
    [
        ("parsnip", "parsnip::fit(parsnip::linear_reg(), log(time) ~ a + f, d)"),
        ("workflows recipes", FLOW.format("step_log(recipe(time ~ a + f, d), time, skip = TRUE)")),
        (
            "workflows recipes",
            FLOW.format("step_mutate(recipe(time ~ a + f, d), time = log(time), skip = TRUE)"),
        ),
        ("randomForest", "y <- log(d$time); randomForest::randomForest(d[c('a', 'f')], y)"),
        ("ranger", "ranger(x = d[c('a', 'f')], y = log(d$time), respect.unordered.factors = TRUE)"),
        ("ranger", "form <- log(time) ~ a + f; ranger(form, d, respect.unordered.factors = TRUE)"),
    ],
)
def test_a_transformed_response_keeps_its_scale_under_target(rows, packages, fit):
    needs(*packages.split())
    r("d <- simulate()")
    curve = saved_curves(fit, rows, {"f": None}, {"target": "time"}, observed=True).first
    assert curve.label == "Mean predicted log(time)"
    close(curve.observed["estimate"], np.log(rows.time).groupby(rows.f, observed=True).mean())


def test_a_response_that_a_recipe_changes_otherwise_is_not_the_column(rows):
    needs("workflows", "recipes", "parsnip")
    fit = r("d <- simulate();" + FLOW.format("step_BoxCox(recipe(time ~ a, d), time, skip = TRUE)"))
    assert (
        rp.partial_dependence(rp.from_r(fit, rows), "a").label == "Mean predicted transformed time"
    )
    with pytest.raises(rp.ModelError, match="does not record exactly"):
        rp.partial_dependence(rp.from_r(fit, rows), "a", observed=True)
    with pytest.raises(rp.InputError, match="The recipe transforms 'time'"):
        rp.from_r(fit, rows, target="time")


def test_an_offset_that_is_left_out_is_left_out_of_the_observed_rates(rows):
    needs("mgcv")
    fit = r("d <- simulate(); mgcv::gam(count ~ s(a) + f, poisson, d, offset = log(e))")
    sums = rows.groupby("f", observed=True)[["count", "e"]].sum()
    observed = rp.partial_dependence(rp.from_r(fit, rows), "f", observed=True).observed
    close(observed["estimate"], sums["count"] / sums.e)


def test_a_column_that_was_scaled_in_place():
    data = frame("d <- simulate(); d$a <- scale(d$a); d")
    curves = saved_curves("lm(y ~ a + f, d)", data, GRID)
    close(curves.estimates, looped("predict(m, x)", GRID))


def test_an_integer_column_of_a_workflow_gets_whole_numbers():
    needs("workflows", "parsnip", "recipes")
    data = frame("d <- simulate(); d$n <- sample(500L, nrow(d)); d")
    model = rp.from_r(r("m <- {" + FLOW.format("y ~ n + f") + "}"), data)
    for method in ("uniform", "quantile"):
        curve = rp.partial_dependence(model, "n", grid=method, grid_size=7).data
        assert (curve["n"] % 1 == 0).all()
        answer = "{ x$n <- as.integer(x$n); predict(m, x) }"
        close(curve["estimate"], looped(answer, {"n": list(curve["n"])}))
        assert (rp.ale(model, "n", grid=method).data["n"] % 1 == 0).all()
    with pytest.raises(rp.InputError, match=r"only whole numbers for 'n', not 20\.5"):
        rp.partial_dependence(model, "n", grid=[20.5])


def test_a_column_with_another_role_is_a_feature_if_a_step_reads_it(rows):
    needs("workflows", "recipes", "parsnip")
    recipe = "update_role(recipe(y ~ a + e, d), e, new_role = 'size') |> step_mutate(a = a / e)"
    r("d <- simulate()")
    curves = saved_curves(FLOW.format(recipe), rows, {"a": [2, 8]})
    assert curves.features == ["a", "e"]
    close(curves.estimates, looped("predict(m, x)", {"a": [2, 8]}))


def test_your_own_predict_function(rows):
    needs("lme4", "xgboost")
    r("d <- simulate()")
    own = {"predict": "function(fit, newdata) predict(fit, newdata, re.form = NA)"}
    curves = saved_curves("lme4::lmer(y ~ a + (1 | f), d)", rows, {"a": [2, 8]}, own)
    close(curves.estimates, looped("predict(m, x, re.form = NA)", {"a": [2, 8]}))
    assert curves.first.label == "Mean output of the predict function for y"
    stated = rp.from_r(r("m"), rows, predict=r(own["predict"]), target="y")
    assert rp.partial_dependence(stated, "a", observed=True).label == "Mean predicted y"

    fit = r("""x <- model.matrix(~ a + f, d)
        m <- xgboost::xgb.train(list(nthread = 1), xgboost::xgb.DMatrix(x, label = d$y), 5)""")
    dummies = "function(fit, newdata) predict(fit, model.matrix(~ a + f, newdata))"
    with pytest.raises(rp.InputError, match="order of the levels of 'f'"):
        rp.from_r(fit, rows[["a", "f"]], predict=dummies)
    levels = list(rows.f.cat.categories)
    model = rp.from_r(fit, rows[["a", "f"]], predict=dummies, levels={"f": levels})
    expected = looped("predict(m, model.matrix(~ a + f, x))", {"f": levels})
    close(rp.partial_dependence(model, "f"), expected)


def test_the_package_is_found_from_the_class_or_named(rows):
    needs("mgcv", "survival")
    r("d <- simulate()")
    fit = "survreg(Surv(time, status) ~ pspline(a) + f, d)"
    close(saved_curves(fit, rows, GRID | {"a": [2]}).estimates, looped("predict(m, x)", {"a": [2]}))
    with pytest.raises(rp.SetupError, match="nosuch is not installed"):
        rp.from_r(r("m"), rows, package="nosuch")


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        ("lm(d$y ~ d$a)", {}, "reaches into a data frame"),
        ("lm(y ~ a + f, d)", {"levels": {"f": ["u", "v"]}}, "stored the levels"),
        ("lm(y ~ a + f, d)", {"levels": {"a": ["u", "v"]}}, "holds numbers|cannot apply"),
        ("lm(y ~ a + f, d)", {"timezone": "UTC"}, "timezone= cannot apply"),
        ("lm(y ~ a + f, d)", {"timezone": "America/NewYork"}, "Did you mean 'America/New_York'"),
        ("lm(y ~ a + f, d)", {"predict": "1 + 1"}, "must be an R function"),
        ("lm(y ~ a + f, d)", {"predict": "function(fit, x) 1"}, "returned 1 rows"),
        (
            "randomForest::randomForest(y ~ f, transform(d, f = paste(f)))",
            {},
            "anew in every batch",
        ),
        ("randomForest::randomForest(y ~ o, d)", {}, "order of the levels of 'o'"),
    ],
)
def test_what_cannot_be_established_is_refused(rows, fit, options, message):
    needs(*["randomForest"] * ("randomForest" in fit))
    with pytest.raises(rp.RangerPDPError, match=message):
        rp.from_r(r(f"d <- simulate(); {fit}"), rows, **options)


def test_timestamps_without_a_zone_wait_for_one(tmp_path):
    path = str(tmp_path / "d.csv")
    r(
        """d <- data.frame(t = as.POSIXct('2024-01-01', 'America/New_York') + 3600 * 1:99, y = 1:99)
        write.csv(d, path, row.names = FALSE)""",
        path=path,
    )
    data, fit = pd.read_csv(path), "ranger(y ~ t, d, seed = 1)"
    data["t"] = pd.to_datetime(data["t"], format="mixed")
    with pytest.raises(rp.InputError, match=r"no time zone.*timezone=") as refusal:
        saved_curves(fit, data, {"t": None})
    assert (refusal.value.column, refusal.value.options) == ("t", ["timezone"])
    curves = saved_curves(fit, data, {"t": list(data.t[:5])}, {"timezone": "America/New_York"})
    close(curves.estimates, numbers("predict(m, d[1:5, ])$predictions"))


def test_a_date_is_the_day_on_the_wall():
    r("d <- data.frame(t = as.Date('2020-01-01') + 0:29, y = 0:29); m <- ranger(y ~ t, d)")
    data = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=30, tz="Asia/Tokyo")})
    close(rp.from_r(r("m"), data).predict(), numbers("predict(m, d)$predictions"))


def test_value_labels_make_factors():
    needs("haven")
    data = frame("""d <- simulate(); path <- tempfile(fileext = '.dta')
        haven::write_dta(data.frame(a = haven::labelled(d$a, c(top = 99)),
            sold = haven::labelled(d$y01, c(No = 0, Yes = 1))), path)
        d <- haven::read_dta(path)""")
    assert list(data["sold"].cat.categories) == ["No", "Yes"]
    assert data["a"].dtype == float
    assert rp.fit_ranger("sold", data, num_trees=5).classes == ["No", "Yes"]
    on_codes = r("m <- ranger(a ~ sold, as.data.frame(haven::zap_labels(d)), num.trees = 5)")
    expected = numbers("predict(m, as.data.frame(haven::zap_labels(d)))$predictions")
    close(rp.from_r(on_codes, data).predict(), expected)


def test_the_importance_that_other_forests_stored(rows):
    needs("randomForest", "parsnip")
    fit = r("m <- randomForest::randomForest(y ~ a + b + f, simulate(), importance = TRUE)")
    for measure, column in (("permutation", 1), ("impurity", 2)):
        ranking = rp.importance(rp.from_r(fit, rows), measure).data.set_index("feature")
        close(ranking["estimate"][list("abf")], numbers(f"randomForest::importance(m)[, {column}]"))
    wrapped = r("""library(parsnip); set.seed(1)
        m <- fit(boost_tree('regression', trees = 9), y ~ a + f, simulate())""")
    gains = frame("as.data.frame(xgboost::xgb.importance(m$fit))")
    shares = rp.importance(rp.from_r(wrapped, rows), scaling="sum").data.set_index("feature")
    close(shares["estimate"][["f"]], 100 * gains.Gain[gains.Feature != "a"].sum(), 1e-4)
