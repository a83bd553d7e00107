# A curve from R, beside the same call in Python and beside iml. Run it through `make bench`.

library(rangerpdp)
source("benchmarks/peers.R")

typical <- function(work) 1000 * median(replicate(11, timed(work())$seconds))

measure <- function(name, model, data, feature) {
  from_r <- function() rp_dependence(model, feature, data = data)
  first <- timed(from_r())
  assign("benchmarked", list(model, data), globalenv())
  reticulate::py_run_string(paste(
    "import rangerpdp as rp; from rpy2 import rinterface",
    "wrapped = rp.from_r(*rinterface.globalenv['benchmarked'])",
    "def curve(feature): rp.partial_dependence(wrapped, feature).data",
    sep = "\n"
  ))
  python <- typical(function() reticulate::py$curve(feature))
  warm <- typical(from_r)
  iml <- 1000 * iml_dependence(model, data, feature, first$value[[feature]])$seconds
  times <- c(first = 1000 * first$seconds, warm = warm, python = python, more = warm - python)
  data.frame(model = name, as.list(round(c(times, iml = iml))))
}

boston <- MASS::Boston[names(MASS::Boston) != "black"]
set.seed(1)
forest <- ranger::ranger(medv ~ ., boston)
boost <- gbm::gbm(medv ~ ., "gaussian", boston, n.trees = 5000, interaction.depth = 4)
x <- as.data.frame(matrix(runif(2e5), ncol = 10))
friedman <- transform(
  x,
  y = 10 * sin(pi * V1 * V2) + 20 * (V3 - 0.5)^2 + 10 * V4 + 5 * V5 + rnorm(nrow(x))
)
large <- ranger::ranger(y ~ ., friedman, num.trees = 100, verbose = FALSE)
start <- timed(rp_dependence(ranger::ranger(mpg ~ ., mtcars, num.trees = 5), "wt", data = mtcars))
cat(sprintf("Starting Python takes %.1f s. Milliseconds for a curve:\n", start$seconds))
print(row.names = FALSE, rbind(
  measure("Boston, ranger", forest, boston, "lstat"),
  measure("Boston, gbm", boost, boston, "lstat"),
  measure("Friedman, ranger", large, friedman, "V4")
))
