"""Fitting, wrapping and saving."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import close, frame, needs, numbers, r

import rangerpdp as rp


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rp.fit_ranger("y", d, num_tree=5), "Did you mean 'num_trees'"),
        (lambda d: rp.fit_gbm("y", d, distribution="gausian"), "Did you mean 'gaussian'"),
        (lambda d: rp.fit_ranger("Y", d), "Unknown target column 'Y'. Did you mean 'y'"),
        (lambda d: rp.fit_gbm("y ~ a + letters", d), "Unknown column in the formula: 'letters'"),
        (lambda d: rp.fit_gbm("y ~ a +", d), "Cannot read the formula"),
        (lambda d: rp.fit_gbm("~ a", d), "has no target"),
        (lambda d: rp.fit_gbm("y ~ 1", d), "has no predictors"),
        (lambda d: rp.fit_ranger("y ~ log(a)", d), "no transformed terms"),
        (lambda d: rp.fit_ranger("y ~ a + offset(b)", d), "no transformed terms or offsets"),
        (lambda d: rp.fit_gbm("y ~ scale(a)", d), "depends on the other rows"),
        (lambda d: rp.fit_gbm("y ~ I(a - mean(a))", d), "depends on the other rows"),
        (lambda d: rp.fit_gbm("two ~ a", d, distribution="gaussian"), "holds classes"),
        (lambda d: rp.fit_gbm("three ~ a", d, distribution="bernoulli"), "needs two classes"),
        (lambda d: rp.fit_ranger("y ~ a", d.assign(y=d.y.mask(d.a > 9))), "target 'y' is missing"),
        (lambda d: rp.fit_ranger("two ~ a", d[d.two == "No"]), "only one class"),
        (lambda d: rp.fit_ranger("y ~ a", d.assign(a=np.nan)), "no observed value: 'a'"),
        (lambda d: rp.fit_gbm("Surv(time, query %% 3) ~ a", d), "Say which is the event"),
        (
            lambda d: rp.fit_ranger("Surv(time, status) ~ a", d.assign(a=d.a.shift())),
            "which 'a' have",
        ),
        (lambda d: rp.fit_gbm("Surv(time, query > 99) ~ a", d), "no events"),
        (lambda d: rp.fit_ranger("y", d.head(0)), "no rows"),
        (lambda d: rp.fit_ranger("y", d[["y", "a", "a"]]), "duplicate columns: 'a'"),
        (lambda d: rp.fit_ranger("y", d.to_numpy()), "must be a pandas or polars"),
        (lambda d: rp.fit_ranger("y", d, weights=-d.e), "weights are negative"),
        (lambda d: rp.fit_gbm("y", d, weights=0 * d.e), "all zero"),
        (lambda d: rp.fit_gbm("y", d, n_trees=0), "at least 1"),
        (lambda d: rp.fit_gbm("y", d, seed=2**40), "at most"),
        (lambda d: rp.fit_ranger("y", d.assign(a=pd.to_timedelta(d.a))), "'a' holds timedelta"),
        (lambda d: rp.from_r("forest.rds"), "use load_model"),
    ],
)
def test_bad_fits(rows, call, message):
    with pytest.raises(rp.RangerPDPError, match=message):
        call(rows)


def test_a_weights_column_is_not_a_predictor(rows):
    assert rp.fit_gbm("y", rows[["y", "a", "e"]], weights="e").features == ["a"]


def test_two_class_targets_model_the_second_level(rows):
    by_number = rp.fit_gbm("y01 ~ a + f", rows, seed=1).predict()
    by_label = rp.fit_gbm("two ~ a + f", rows, seed=1).predict()
    by_test = rp.fit_gbm("I(y01 > 0) ~ a + f", rows, seed=1).predict()
    assert [list(p.columns) for p in (by_number, by_label, by_test)] == [
        [0, 1],
        ["No", "Yes"],
        [False, True],
    ]
    close(by_label["Yes"], by_number[1])
    close(by_test[True], by_number[1])


def test_factor_terms_refuse_values_that_gbm_would_take_as_missing(rows):
    model = rp.fit_gbm("y ~ a + factor(query)", rows, seed=1)
    assert len(rp.partial_dependence(model, "query").data) == 12
    with pytest.raises(rp.InputError, match=r"never saw: '1\.5'"):
        rp.partial_dependence(model, "query", grid=[1.5])


def test_polars_frames(rows):
    expected = rp.fit_ranger("y ~ a + f", rows, num_trees=5, seed=1).predict()
    table = pl.from_pandas(rows[["y", "a"]]).with_columns(
        f=pl.Series(list(rows.f), dtype=pl.Enum(list(rows.f.cat.categories)))
    )
    close(rp.fit_ranger("y ~ a + f", table, num_trees=5, seed=1).predict(table), expected)


def test_the_model_keeps_its_own_copy(rows):
    data = rows.copy()
    model = rp.fit_ranger("y ~ a + b", data, num_trees=5)
    before = rp.partial_dependence(model, "a")
    data.loc[:, "b"] = 9.0
    shown = model.data
    shown.loc[:, "b"] = 9.0
    close(rp.partial_dependence(model, "a"), before.data["estimate"])


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ("lm(y ~ I(a - mean(a)), d)", "depending on the rows around it"),
        ("gbm(y ~ I(a / max(a)), 'gaussian', d)", "depends on the other rows"),
        ("lm(cbind(y, b) ~ a, d)", "not class probabilities"),
        ("list(1)", "no predict"),
        ("gbm(two ~ a, 'gaussian', d)", "factor's codes"),
    ],
)
def test_models_without_one_right_answer(rows, fit, message):
    with pytest.raises(rp.ModelError, match=message):
        rp.from_r(r(f"d <- simulate(); {fit}"), rows)


def test_a_model_that_reads_codes_needs_its_levels(rows):
    fit = r("m <- lm(y ~ as.integer(f), d <- simulate())")
    with pytest.raises(rp.InputError, match="order of the levels of 'f'"):
        rp.from_r(fit, rows.astype({"f": str}))
    model = rp.from_r(fit, rows.astype({"f": str}), levels={"f": list(rows.f.cat.categories)})
    close(model.predict(), numbers("predict(m, d)"))


def test_missing_predictions_are_not_averaged_away():
    data = frame("d <- simulate(missing = TRUE)")
    with pytest.raises(rp.ModelError, match="missing values in 'b'"):
        rp.partial_dependence(rp.from_r(r("lm(y ~ a + b, d)"), data), "a")


@pytest.mark.parametrize(
    ("response", "extra", "name"),
    [
        ("y", "", "y"),
        ("three", "", "three"),
        ("y01", ", probability = TRUE", "y01"),
        ("log1p(count)", "", "response"),
        ("factor(y01 == 0)", ", probability = TRUE", "response"),
    ],
)
def test_a_formula_in_a_variable_is_named_only_if_the_data_confirm_it(rows, response, extra, name):
    fit = r(f"f <- {response} ~ a + b; ranger(f, simulate(), num.trees = 9 {extra})")
    if not r("!is.null(m$dependent.variable.name)", m=fit)[0]:
        name = "response"  # an old ranger names no column at all
    assert rp.from_r(fit, rows).target.name == name
    partial = rp.from_r(fit, rows.head(50))
    assert partial.target.name == "response"
    with pytest.raises(rp.ModelError, match="target="):
        rp.partial_dependence(partial, "a", observed=True)


def test_settings_written_as_constants(rows):
    fit = r("""d <- simulate(); d$l <- d$y01 == 1
        ranger(l ~ a + f, d, num.trees = 9, respect.unordered.factors = T,
            sample.fraction = 1 / 2)""")
    model = rp.from_r(fit, rows.assign(l=rows.y01 == 1))
    assert [type(label) for label in model.classes] == [bool, bool]
    assert model.refit_settings(9).args["sample.fraction"] == 0.5


def test_arguments_given_by_name_are_matched_by_name(rows):
    model = rp.fit_gbm("y ~ b + a", rows, var_monotone={"a": -1}, seed=1)
    assert list(r("m$var.monotone", m=model.to_r())) == [0, -1]
    fits = [
        rp.fit_ranger(
            "two ~ a", rows, probability=False, class_weights=weights, num_trees=9, seed=1
        )
        for weights in (pd.Series({"Yes": 9, "No": 1}), [1, 9])
    ]
    close(fits[0].predict()["Yes"], fits[1].predict()["Yes"])
    with pytest.raises(rp.InputError, match="Unknown name in var_monotone"):
        rp.fit_gbm("y ~ b + a", rows, var_monotone={"aa": 1})


@pytest.mark.parametrize(
    "make",
    ["as.Date('2020-01-01') + 0:29", "as.POSIXct('2020-01-01', 'Asia/Tokyo') + 86400 * 0:29"],
)
def test_other_models_get_dates_in_their_own_unit_and_zone(make):
    data = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=30)})
    fit = r(f"d <- data.frame(t = {make}, y = 0:29); lm(y ~ t, d)")
    close(rp.from_r(fit, data).predict(), np.arange(30), 1e-6)
    with pytest.raises(rp.InputError, match="a Date or a POSIXct"):
        rp.from_r(r("lm(y ~ t, d, model = FALSE)"), data)


def test_functions_get_dates_as_they_gave_them():
    data = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=2).date})
    close(rp.from_function(lambda d: d.day.isin([data.day[0]]) * 1.0, data).predict(), [1, 0])


def test_wrappers_name_their_outcome_as_their_steps_leave_it(rows):
    needs("workflows", "recipes", "parsnip")
    r("""d <- simulate(); library(recipes)
        flow <- function(pre) parsnip::fit(workflows::workflow(pre, parsnip::linear_reg()), d)""")
    for pre, name in {
        "log(time) ~ a": "log(time)",
        "step_log(recipe(time ~ a, d), time, skip = TRUE)": "log(time)",
        "update_role(recipe(time ~ a + query, d), query, new_role = 'id')": "time",
    }.items():
        assert rp.from_r(r(f"flow({pre})"), rows).target.name == name
    assert rp.from_r(r("parsnip::fit(parsnip::linear_reg(), y ~ a + f, d)"), rows).features == [
        "a",
        "f",
    ]


def test_what_other_models_return_is_named_for_what_it_is(rows):
    needs("nnet", "randomForest", "caret")
    cox = rp.from_r(r("d <- simulate(); coxph(Surv(time, status) ~ a, d)"), rows)
    assert rp.partial_dependence(cox, "a").label.startswith("Mean output of predict()")
    binary = rp.from_r(r("m <- nnet::multinom(two ~ a, d, trace = FALSE)"), rows)
    close(binary.predict()["Yes"], numbers("predict(m, d, 'probs')"))
    strict = rp.from_r(
        r("m <- randomForest::randomForest(two ~ a, d, ntree = 21, cutoff = c(0.9, 0.1))"), rows
    )
    close(strict.predict(scale="label")["Yes"], numbers("predict(m, d) == 'Yes'"))
    inner = r("""caret::train(d['a'], d$two, method = 'glm')$finalModel""")
    with pytest.raises(rp.ModelError, match="whole train object"):
        rp.from_r(inner, rows)


def test_hard_labels_from_caret_are_shares(rows):
    needs("caret")
    fit = r("""m <- caret::train(two ~ a + b, d <- simulate(), method = 'ranger', num.trees = 9,
        trControl = caret::trainControl('none'), tuneLength = 1)""")
    result = rp.partial_dependence(rp.from_r(fit, rows), "a", grid=[3])
    close(result, numbers("d$a <- 3; mean(predict(m, d) == 'Yes')"))
    assert result.label == "Share of rows assigned two = Yes"


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda d: [1.0], "shape"),
        (lambda d: d.f, "labels, not numbers"),
        (lambda d: np.ones((len(d), 2)) / 2, "no names"),
        (lambda d: d[["a", "b"]], "not between 0 and 1"),
    ],
)
def test_bad_functions(rows, predict, message):
    with pytest.raises(rp.ModelError, match=message):
        rp.from_function(predict, rows)
