"""Many kinds of R model, saved and then loaded in a fresh process, against a loop in plain R."""

from typing import NamedTuple

import pytest
from helpers import close, frame, looped, needs, r, saved_curves


class Kind(NamedTuple):
    packages: str
    fit: str
    #: The model's own predict, for the rows x.
    answer: str
    label: str
    features: str = "a b f"
    engine: str = "substitute"
    tolerance: float = 1e-10


GRIDS = {"a": [1.5, 4.0, 4.05, 9.0], "f": ["low", "mid", "high", "top"]}
X, BA = "~ a + b + f", "as.matrix(d[c('b', 'a')])"
NEW = "as.matrix(x[c('b', 'a')])"
PREDICT, RESPONSE = "predict(m, x)", "predict(m, x, type = 'response')"
Y, ANY, YES, THREE = "predicted y", "predicted response", "P(two = Yes)", "P(three = class)"
ORDER = "[, c('y', 'z', 'x')]"
FLOAT32 = 1e-5

BARE = {
    "lm with ns": Kind("splines", "library(splines); lm(y ~ ns(a, 3) + b + f, d)", PREDICT, Y),
    "lm with a degree in its environment": Kind(
        "stats", "local({ k <- 3; lm(y ~ poly(a, k) + f, d) })", PREDICT, Y, "a f"
    ),
    "glm of counts": Kind(
        "stats",
        f"glm(count {X} + offset(log(e)), poisson, d)",
        RESPONSE,
        "predicted count",
        "a b f e",
    ),
    "glm of successes": Kind(
        "stats",
        f"glm(cbind(count, query) {X}, binomial, d)",
        RESPONSE,
        "predicted count/(count + query)",
    ),
    "negative binomial": Kind("MASS", f"MASS::glm.nb(count {X}, d)", RESPONSE, "predicted count"),
    "polr": Kind("MASS", f"MASS::polr(three {X}, d)", "predict(m, x, type = 'probs')", THREE),
    "lda": Kind("MASS", f"MASS::lda(three {X}, d)", PREDICT + "$posterior", THREE),
    "qda by x and y": Kind(
        "MASS", f"MASS::qda({BA}, d$two)", f"predict(m, {NEW})$posterior[, 2]", YES, "b a"
    ),
    "nls": Kind("stats", "nls(y ~ p * a^q + b, d, list(p = 1, q = 1))", PREDICT, Y, "a b"),
    "gam": Kind("mgcv", "mgcv::gam(two ~ s(a) + b + f, binomial, d)", RESPONSE, YES),
    "bam": Kind("mgcv", "mgcv::bam(y ~ s(a) + b + s(f, bs = 're'), data = d)", PREDICT, Y),
    "gam with an offset argument": Kind(
        "mgcv",
        "mgcv::gam(count ~ s(a) + f, poisson, d, offset = log(e))",
        RESPONSE,
        "predicted count, excluding offset",
        "a f",
    ),
    "lmer": Kind("lme4", "lme4::lmer(y ~ a + (b | f), d)", PREDICT, Y),
    "glmer": Kind("lme4", "lme4::glmer(two ~ a + b + (1 | f), d, binomial)", RESPONSE, YES),
    "glmer with an offset argument": Kind(
        "lme4",
        "lme4::glmer(count ~ a + (1 | f), d, poisson, offset = log(e))",
        "predict(m, transform(x, e = 1), type = 'response')",
        "predicted count, excluding offset",
        "a f",
    ),
    "lme": Kind("nlme", "nlme::lme(y ~ a + b, d, random = ~ 1 | f)", PREDICT, Y),
    "svm by x and y": Kind("e1071", f"e1071::svm({BA}, d$y)", f"predict(m, {NEW})", Y, "b a"),
    "svm with probabilities": Kind(
        "e1071",
        f"e1071::svm(three {X}, d, probability = TRUE)",
        "attr(predict(m, x, probability = TRUE), 'probabilities')" + ORDER,
        THREE,
    ),
    "naiveBayes": Kind(
        "e1071",
        f"e1071::naiveBayes(two {X}, d)",
        "predict(m, x, type = 'raw')[, 'Yes']",
        "P(response = Yes)",
    ),
    "ksvm": Kind("kernlab", "kernlab::ksvm(y ~ a + f + b, d)", "kernlab::predict(m, x)", Y),
    "ksvm with probabilities": Kind(
        "kernlab",
        "kernlab::ksvm(two ~ a + b, d, prob.model = TRUE)",
        "kernlab::predict(m, x, type = 'probabilities')[, 'Yes']",
        YES,
        "a b",
    ),
    "nnet": Kind("nnet", f"nnet::nnet(two {X}, d, size = 2, trace = FALSE)", PREDICT, YES),
    "nnet by x and y": Kind(
        "nnet",
        f"nnet::nnet({BA}, d$y, size = 2, linout = TRUE, trace = FALSE)",
        f"predict(m, {NEW})",
        Y,
        "b a",
    ),
    "multinom": Kind(
        "nnet", f"nnet::multinom(three {X}, d, trace = FALSE)", "predict(m, x, 'probs')", THREE
    ),
    "earth": Kind("earth", f"earth::earth(y {X}, d)", PREDICT, Y),
    "cv.glmnet": Kind(
        "glmnet",
        f"glmnet::cv.glmnet({BA}, d$two, family = 'binomial')",
        f"predict(m, {NEW}, type = 'response')",
        YES,
        "b a",
    ),
    "ctree": Kind(
        "partykit", f"partykit::ctree(two {X}, d)", "predict(m, x, type = 'prob')[, 'Yes']", YES
    ),
    "grf": Kind(
        "grf",
        f"grf::regression_forest({BA}, d$y, num.trees = 30)",
        f"predict(m, {NEW})$predictions",
        ANY,
        "b a",
    ),
    "rfsrc": Kind(
        "randomForestSRC",
        f"randomForestSRC::rfsrc(three {X}, d, ntree = 9)",
        "predict(m, x[c('a', 'b', 'f')])$predicted" + ORDER,
        THREE,
    ),
    "coxph": Kind(
        "survival",
        "coxph(Surv(time, status) ~ a + b + strata(f), d, model = TRUE)",
        PREDICT,
        "output of predict() for Surv(time, status)",
    ),
}
XGB = "library(xgboost); xgb.train(list(nthread = 1, {}), xgb.DMatrix(" + BA + ", label = {}), 9)"
TREES = {
    "randomForest": Kind(
        "randomForest",
        "randomForest::randomForest(y ~ a + b + f, d, ntree = 9, corr.bias = TRUE)",
        PREDICT,
        Y,
    ),
    "randomForest by x and y": Kind(
        "randomForest",
        "randomForest::randomForest(d[c('f', 'o', 'a')], d$three, ntree = 9)",
        "predict(m, x, type = 'prob')",
        "vote share for three = class",
        "f o a",
    ),
    "rpart": Kind("rpart", f"rpart::rpart(three {X}, d, minsplit = 5)", PREDICT, THREE),
    "xgb.train": Kind(
        "xgboost",
        XGB.format("eta = 0.3", "d$y"),
        f"predict(m, {NEW})",
        ANY,
        "b a",
        tolerance=FLOAT32,
    ),
    "xgb.train with raw log-odds": Kind(
        "xgboost",
        XGB.format("objective = 'binary:logitraw'", "d$y01"),
        f"predict(m, {NEW})",
        "log-odds of response = 1",
        "b a",
        tolerance=FLOAT32,
    ),
    "xgboost": Kind(
        "xgboost",
        "xgboost::xgboost(d[c('b', 'a')], d$three, nrounds = 9, nthreads = 1)",
        "predict(m, x[c('b', 'a')])",
        THREE,
        "b a",
        tolerance=FLOAT32,
    ),
    "lightgbm": Kind(
        "lightgbm",
        f"lightgbm::lightgbm({BA}, d$two, nrounds = 9, verbose = -1, num_threads = 1)",
        f"predict(m, {NEW})",
        "P(response = Yes)",
        "b a",
    ),
}
PROB = "predict(m, x, type = 'prob')"
TIDY = "parsnip workflows recipes"
FLOW = "library(parsnip); library(recipes); fit(workflows::workflow({}, {}), d)"
CARET = "caret::train({}, trControl = caret::trainControl('none'{}), tuneLength = 1)"
MLR = """library(mlr3); library(mlr3learners)
    task <- as_task_{}(d[c({})], target = '{}'); l <- {}; l$train(task); l"""
OWN = "m$predict_newdata(x[m$state$train_task$feature_names])"
MLR3 = "mlr3 mlr3learners"
WRAPPED_TREES = {
    "parsnip ranger": Kind(
        "parsnip",
        f"parsnip::fit(parsnip::rand_forest('regression', trees = 9), log(time) {X}, d)",
        PREDICT,
        "predicted log(time)",
    ),
    "parsnip rpart": Kind(
        "parsnip rpart",
        f"parsnip::fit(parsnip::decision_tree('classification'), two {X}, d)",
        PROB + "$.pred_Yes",
        YES,
    ),
    "parsnip xgboost": Kind(
        "parsnip xgboost",
        f"library(parsnip); fit(boost_tree('classification', trees = 9), two {X} + o, d)",
        PROB + "$.pred_Yes",
        YES,
        "a b f o",
        tolerance=FLOAT32,
    ),
    "workflow ranger": Kind(
        TIDY,
        FLOW.format(
            f"""recipe(three {X} + query, d) |> update_role(query, new_role = 'id') |>
            step_log(a) |> step_YeoJohnson(b) |> step_dummy(f) |>
            step_normalize(all_predictors())""",
            "rand_forest('classification', trees = 9)",
        ),
        PROB,
        THREE,
    ),
    "workflow sparse xgboost": Kind(
        TIDY + " xgboost",
        FLOW.format(
            f"step_dummy(recipe(y {X}, d), f, one_hot = TRUE, sparse = 'yes')",
            "boost_tree('regression', trees = 9)",
        ),
        PREDICT,
        Y,
        tolerance=FLOAT32,
    ),
    "workflow randomForest": Kind(
        TIDY + " randomForest",
        FLOW.format("y ~ sqrt(a) + b + f", "rand_forest('regression', 'randomForest', trees = 9)"),
        PREDICT,
        Y,
    ),
    "caret ranger": Kind(
        "caret",
        CARET.format(
            f"three {X}, d, method = 'ranger', num.trees = 9, preProcess = c('BoxCox', 'scale')",
            ", classProbs = TRUE",
        ),
        PROB,
        THREE,
    ),
    "caret gbm": Kind(
        "caret",
        CARET.format("d[c('f', 'b', 'a')], d$two, method = 'gbm', verbose = FALSE", ""),
        "predict(m, x[c('f', 'b', 'a')], type = 'prob')$Yes",
        YES,
    ),
    "caret randomForest": Kind(
        "caret randomForest", CARET.format(f"y {X}, d, method = 'rf', ntree = 9", ""), PREDICT, Y
    ),
    "mlr3 ranger": Kind(
        MLR3,
        MLR.format(
            "classif",
            "'f', 'b', 'a', 'two'",
            "two",
            "lrn('classif.ranger', predict_type = 'prob', num.trees = 9)",
        ),
        OWN + "$prob[, 'Yes']",
        YES,
    ),
    "mlr3 xgboost": Kind(
        MLR3 + " xgboost",
        MLR.format(
            "classif",
            "'b', 'a', 'two'",
            "two",
            "lrn('classif.xgboost', predict_type = 'prob', nrounds = 9)",
        ),
        OWN + "$prob[, 'Yes']",
        YES,
        "a b",
        tolerance=FLOAT32,
    ),
    "mlr3 pipeline": Kind(
        MLR3 + " mlr3pipelines xgboost",
        MLR.format(
            "classif",
            "'f', 'b', 'a', 'three'",
            "three",
            """{ library(mlr3pipelines); as_learner(po('scale') %>>% po('encode') %>>%
            lrn('classif.xgboost', predict_type = 'prob', nrounds = 9)) }""",
        ),
        OWN + "$prob" + ORDER,
        THREE,
        tolerance=FLOAT32,
    ),
}
WRAPPED = {
    "parsnip glm": Kind(
        "parsnip", f"parsnip::fit(parsnip::logistic_reg(), two {X}, d)", PROB + "$.pred_Yes", YES
    ),
    "workflow with principal components": Kind(
        TIDY,
        FLOW.format(f"step_pca(recipe(y {X}, d), a, b)", "rand_forest('regression', trees = 9)"),
        PREDICT,
        Y,
    ),
    "workflow with a model formula": Kind(
        TIDY,
        """w <- workflows::add_variables(workflows::workflow(), time, c(a, b, f))
        parsnip::fit(workflows::add_model(w, parsnip::linear_reg(), formula = log(time) ~ .), d)""",
        PREDICT,
        "predicted log(time)",
    ),
    "workflow with a tailor": Kind(
        TIDY + " tailor",
        f"""post <- tailor::adjust_predictions_custom(tailor::tailor(), .pred = exp(.pred))
        w <- workflows::workflow(y {X}, parsnip::rand_forest('regression', trees = 9), post)
        parsnip::fit(w, d)""",
        PREDICT,
        "output of predict() for y",
    ),
    "caret with bounds": Kind(
        "caret",
        CARET.format(f"y {X}, d, method = 'ranger', num.trees = 9", ", predictionBounds = c(2, 3)"),
        PREDICT,
        Y,
    ),
    "mlr3 lm": Kind(
        MLR3, MLR.format("regr", "'f', 'b', 'a', 'y'", "y", "lrn('regr.lm')"), OWN + "$response", Y
    ),
}
KINDS = BARE | WRAPPED | {n: k._replace(engine="trees") for n, k in (TREES | WRAPPED_TREES).items()}


@pytest.mark.parametrize("name", KINDS)
def test_the_curve_is_the_models_own(name):
    kind = KINDS[name]
    needs(*kind.packages.split())
    data = frame("d <- simulate()")
    grids = {feature: GRIDS[feature] for feature in GRIDS if feature in kind.features.split()}
    curves = saved_curves(kind.fit, data, grids)
    close(curves.estimates, looped(kind.answer, grids), kind.tolerance)
    assert sorted(curves.features) == sorted(kind.features.split())
    assert (curves.first.label, curves.engines) == (f"Mean {kind.label}", {kind.engine})
    r("rm(m)")
