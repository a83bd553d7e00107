#' One case
#'
#' One row's prediction as each feature runs over its grid, with the others as they are. Its figure
#' marks the row's own values, has the mean curve beside it, and fades where a value is implausible
#' for a row like this one.
#'
#' @param case A data frame of one row, or that row's number in `data`.
#' @param features By default all of the model's.
#' @param top Keep the most important so many, in order.
#' @param changes A named list of values that replace the case's own. `NA` makes a value missing.
#' @param support Judge which values are plausible for the case. That takes at least 30 rows.
#' @inheritParams rp_dependence
#' @return A classed data frame as from [rp_main_effects()]. `is_own` marks the case's own value,
#'   where `estimate` is its prediction, and `mean_curve` is the partial dependence.
#' @examplesIf rp_available()
#' fit <- lm(mpg ~ wt * hp, mtcars)
#' subset(rp_profile(fit, 1, changes = list(hp = 200), support = FALSE), is_own)
#' @export
rp_profile <- function(model, case, features = NULL, top = NULL, ..., changes = NULL,
                       support = TRUE, data = NULL, weights = NULL, exposure = NULL, grid = NULL,
                       grid_size = NULL, classes = NULL, times = NULL, quantiles = NULL,
                       scale = NULL, transform = NULL, n_trees = NULL, sample = NULL, seed = NULL,
                       engine = NULL, threads = NULL, progress = NULL, levels = NULL, target = NULL,
                       package = NULL, predict = NULL, timezone = NULL, case_weights = NULL,
                       margin = NULL, missing = NULL, file = NULL, plot = list()) {
  compute("profile", list(...))
}

#' Explore a model in the browser
#'
#' Opens a local page that recomputes curves as you choose features, segments and cases, and gives
#' the R call for what you see. R waits until you press Ctrl-C, or Esc in RStudio. The page shows
#' rows of the data, so it can be reached from this machine alone, and only by its random address.
#'
#' @param model A fitted model, or a named list of several.
#' @param labels A named vector of texts for features, levels and `"estimate"`.
#' @param port By default a free one.
#' @param browser Open the page in a browser. Its address is printed in any case.
#' @inheritParams rp_dependence
#' @return `NULL`, invisibly.
#' @examplesIf interactive() && rp_available()
#' rp_explore(ranger::ranger(Species ~ ., iris, probability = TRUE), iris)
#' @export
rp_explore <- function(model, data = NULL, ..., labels = NULL, port = NULL, browser = TRUE,
                       weights = NULL, exposure = NULL, classes = NULL, times = NULL,
                       quantiles = NULL, scale = NULL, transform = NULL, n_trees = NULL,
                       sample = NULL, seed = NULL, engine = NULL, threads = NULL, levels = NULL,
                       target = NULL, package = NULL, predict = NULL, timezone = NULL,
                       case_weights = NULL, margin = NULL, missing = NULL) {
  compute("explore", list(...))
}
