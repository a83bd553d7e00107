#' A model as tables
#'
#' A base value and a table for each feature, fitted together to the model's predictions. They
#' multiply for rates and odds, and otherwise add up. [rp_save()] writes a workbook with a sheet for
#' each, and `predict()` applies them, per unit of any exposure.
#'
#' @param features Those that may have a table; by default all. One that adds nothing is left out.
#' @param bands The most bands of a feature; or a named vector of them.
#' @param pairs How many two-way tables to add, of those that add most; or a list of pairs of names.
#' @param breaks A named list of the values at which a feature's bands start.
#' @param min_share The least share of the rows' weight in a chosen band.
#' @param monotone A named vector of `"increasing"` or `"decreasing"`.
#' @param reference A named list of values whose band is to be the base; by default the heaviest is.
#' @inheritParams rp_dependence
#' @return A classed data frame with a line for each range or level of each table. In
#'   [rp_details()], `base` is the base value, `explained` the share of the model that the tables
#'   keep on rows that did not choose the bands, and `stages` that share for the unbanded curves
#'   and with each pair. [autoplot()][rp_figures] draws the steps, or with `pair` a two-way table.
#' @examplesIf rp_available()
#' fit <- glm(stations ~ mag + depth, poisson, quakes)
#' tables <- rp_distill(fit, bands = 4)
#' rp_details(tables)[c("base", "explained")]
#' predict(tables, head(quakes))
#' @export
rp_distill <- function(model, features = NULL, ..., bands = 10, pairs = 0, breaks = NULL,
                       min_share = NULL, monotone = NULL, reference = NULL, data = NULL,
                       weights = NULL, exposure = NULL, classes = NULL, times = NULL,
                       quantiles = NULL, scale = NULL, transform = NULL, n_trees = NULL,
                       sample = NULL, seed = NULL, engine = NULL, threads = NULL, progress = NULL,
                       levels = NULL, target = NULL, package = NULL, predict = NULL,
                       timezone = NULL, case_weights = NULL, margin = NULL, missing = NULL,
                       file = NULL, plot = list()) {
  compute("distill", list(...))
}

#' @rdname rp_distill
#' @param object The result of `rp_distill()`.
#' @param newdata The rows to predict. A level that the tables lack is an error.
#' @export
predict.rp_distilled <- function(object, newdata, ...) {
  as.vector(ask_python("predict", list(state = parts_of(object)$state), as_rows(newdata)))
}
