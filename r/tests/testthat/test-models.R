needs_python()

expect_current <- function(fit, data, ask = by_forest, ...) {
  curve <- rp_dependence(fit, "a", data = data, grid = c(2, 9), ...)
  truth <- brute_force(fit, as.data.frame(data), "a", c(2, 9), ask)
  testthat::expect_equal(curve$estimate, truth, tolerance = 1e-6)
}

test_that("an unchanged model is wrapped once", {
  forest <- grow()
  expect_current(forest, rows)
  keys <- kept_keys()
  rp_ice(forest, "b", data = rows)
  expect_identical(kept_keys(), keys)
})

test_that("a forest that is shrunk in place is read again", {
  skip_if_not_installed("ranger", "0.16.0")
  forest <- ranger::ranger(y ~ a + b, rows, num.trees = 20, node.stats = TRUE)
  expect_current(forest, rows)
  ranger::hshrink(forest, 50)
  expect_current(forest, rows)
})

test_that("rows that are changed in place are read again", {
  skip_if_not_installed("data.table")
  forest <- grow()
  table <- data.table::as.data.table(rows)
  expect_current(forest, table)
  data.table::set(table, 1:60, "b", 2)
  expect_current(forest, table)
})

test_that("a learner that is trained again is read again", {
  skip_if_not_installed("mlr3learners")
  task <- mlr3::as_task_regr(rows[c("a", "b", "y")], "y")
  learner <- mlr3::lrn("regr.ranger", num.trees = 10)
  ask <- function(fit, newdata) fit$predict_newdata(newdata[c("a", "b")])$response
  expect_current(learner$train(task, 1:60), rows, ask)
  expect_current(learner$train(task, 61:120), rows, ask)
})

test_that("a booster that is given more trees is read again", {
  skip_if_not_installed("lightgbm")
  numbers <- rows[c("a", "b")]
  training <- lightgbm::lgb.Dataset(as.matrix(numbers), label = rows$y)
  boost <- lightgbm::lgb.train(list(objective = "l2", verbose = -1, num_threads = 1), training, 3)
  ask <- function(fit, newdata) predict(fit, as.matrix(newdata))
  expect_current(boost, numbers, ask)
  boost$update()
  expect_current(boost, numbers, ask)
})

test_that("an xgboost booster that is given other trees is read again", {
  skip_if_not_installed("xgboost", "3.0.0")
  numbers <- rows[c("a", "b")]
  training <- xgboost::xgb.DMatrix(as.matrix(numbers), label = rows$y, nthread = 1)
  boost <- xgboost::xgb.train(list(nthread = 1), training, 3)
  ask <- function(fit, newdata) predict(fit, as.matrix(newdata))
  expect_current(boost, numbers, ask)
  xgboost:::xgb.iter.update(boost, training, 3L, NULL)
  expect_current(boost, numbers, ask)
})

test_that("variables that a formula or a function names are followed", {
  shift <- 1
  fit <- lm(y ~ log(a + shift), rows)
  own <- function(fit, newdata) scaled(predict(fit, newdata))
  scaled <- function(x) x * times
  for (k in 1:2) {
    shift <- k
    expect_current(fit, rows, predict)
  }
  for (times in 2:3) expect_current(fit, rows, own, predict = own)
})

test_that("a workflow takes a tibble", {
  for (name in c("parsnip", "tibble", "workflows")) skip_if_not_installed(name)
  flow <- workflows::workflow(y ~ log(a) + f, parsnip::rand_forest("regression", trees = 10))
  ask <- function(fit, newdata) predict(fit, newdata)$.pred
  expect_current(parsnip::fit(flow, rows), tibble::as_tibble(rows), ask)
})
