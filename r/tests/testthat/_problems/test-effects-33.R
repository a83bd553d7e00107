# Extracted from test-effects.R:33

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "rangerpdp", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
needs_python()
forest <- grow()

# test -------------------------------------------------------------------------
skip_if_not_installed("gbm")
holes <- transform(rows, a = replace(a, 1:30, NA), b = replace(b, 25:50, NA))
boost <- gbm::gbm(y ~ a + b, "gaussian", holes, n.trees = 20)
ask <- function(fit, newdata) predict(fit, newdata, n.trees = 20)
curve <- rp_dependence(boost, "a", data = holes, grid = c(5, NA))
