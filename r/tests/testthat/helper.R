needs_python <- function() {
  skip_if_not(rp_available())
  skip_if_not_installed("ranger")
}

set.seed(1)
rows <- data.frame(
  a = runif(120, 1, 10), b = rnorm(120), f = factor(sample(3, 120, TRUE), 3:1, c("z", "é", "$x$")),
  day = as.Date("2024-01-01") + sample(120)
)
rows$y <- rows$a * (rows$f == "z") + rows$b + rnorm(120, 20)

# With "order", ranger before 0.15 stores the levels too.
grow <- function() {
  ranger::ranger(y ~ ., rows, num.trees = 20, respect.unordered.factors = "order", seed = 1)
}
by_forest <- function(fit, newdata) predict(fit, newdata, seed = 1)$predictions

# The definition, by R's own predict.
brute_force <- function(fit, data, feature, grid, ask = by_forest, weights = rep(1, nrow(data))) {
  vapply(seq_along(grid), function(k) {
    data[[feature]] <- rep(grid[k], nrow(data))
    weighted.mean(ask(fit, data), weights)
  }, 0)
}

saved <- function(x) unserialize(serialize(x, NULL))
