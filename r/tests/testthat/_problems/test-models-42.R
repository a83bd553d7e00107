# Extracted from test-models.R:42

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "rangerpdp", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
needs_python()
expect_current <- function(fit, data, ask = by_forest, ...) {
  curve <- rp_dependence(fit, "a", data = data, grid = c(2, 9), ...)
  truth <- brute_force(fit, as.data.frame(data), "a", c(2, 9), ask)
  testthat::expect_equal(curve$estimate, truth, tolerance = 1e-6)
}

# test -------------------------------------------------------------------------
skip_if_not_installed("mlr3learners")
task <- mlr3::as_task_regr(rows[c("a", "b", "y")], "y")
learner <- mlr3::lrn("regr.ranger", num.trees = 10)
ask <- function(fit, newdata) fit$predict_newdata(newdata[c("a", "b")])$response
expect_current(learner$train(task, 1:60), rows, ask)
keys <- kept_keys()
expect_current(learner, rows, ask)
expect_identical(kept_keys(), keys)
