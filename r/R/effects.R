# The effects. Each has the arguments of its Python function, then those of from_r().

#' Partial dependence
#'
#' The mean prediction over the reference rows, with one to three features set to each point of a
#' grid. It describes the model, and is a causal effect only under further assumptions.
#'
#' @param model A fitted model, bare or in a tidymodels, caret or mlr3 wrapper.
#' @param features Names, or a one-sided formula such as `~ age + sex`.
#' @param ... A data frame without a name is taken as `data`. All other options need their names.
#' @param reference A value or level that the curve is taken against. `TRUE` takes the median or
#'   the heaviest level. For several features, a named list.
#' @param contrast With `reference`, `"difference"` or `"ratio"`.
#' @param by A column that divides the rows into groups, each with its own curve.
#' @param n_groups The number of groups for a numeric `by`.
#' @param oob Predict each row only with the trees that left it out. It needs a ranger forest grown
#'   with `keep.inbag = TRUE`, and its training rows.
#' @param support Add the share of rows for which each grid point is plausible.
#' @param bootstrap The number of refits on resampled rows behind a band, or for a ranger forest
#'   `"fast"`, which refits small forests. `data` must be the training rows. The band shows how
#'   much the model moves; for whether an effect is real, see [rp_corrected()].
#' @param level The band's level; 0.95 by default.
#' @param band `"pointwise"` or `"simultaneous"`.
#' @param cluster A column whose rows with one value are not independent, such as a patient or a
#'   school. Refits resample whole clusters.
#' @param observed Add the mean response in bins of the feature. See [rp_observed()].
#' @param estimator `"mean"`, or `"traversal"` for the numbers of `plot.gbm`.
#' @param data The reference rows: a data frame, tibble, data.table or matrix. Not needed for
#'   a model that kept its rows.
#' @param weights A column, or a weight for each row.
#' @param exposure The column behind a log offset, a booster's margin or a rate. Predictions are
#'   then per unit of it.
#' @param grid The values to evaluate; a named list of them or a data frame from [expand.grid()]; or
#'   `"uniform"`, `"full"`, `"quantile"` or `"steps"`.
#' @param grid_size The most points of an automatic numeric grid; 51 by default.
#' @param classes Labels, or `"all"`. By default the second of two classes, or all of more.
#' @param times For a survival forest or a `coxph` fit: numbers, or `"all"`. By default the
#'   quartiles of the event times.
#' @param quantiles For a forest grown with `quantreg = TRUE`.
#' @param scale `"response"` (the default), `"link"`, `"label"`, or `"clr"`. For survival also
#'   `"cumhaz"`, `"risk"`, and `"rmst"`, the mean survival time up to `times`.
#' @param transform A vectorised function, or `"exp"`. It is applied to each row's prediction
#'   before averaging.
#' @param n_trees Use the first so many trees.
#' @param sample Average over this many rows, drawn without replacement.
#' @param seed For whatever is random; 0 by default. R's random stream is neither used nor moved.
#' @param engine `"auto"`, `"trees"` or `"substitute"`. They give the same numbers.
#' @param threads How many cores to use; by default all. A `transform` of your own runs on one.
#' @param progress Whether to show a bar. By default one appears after 2 seconds in a terminal.
#' @param levels A named list of the training levels of factors, for a model that stored none.
#' @param target The response column, if the model does not record it.
#' @param package The package that holds the model's `predict` method, if it is not found.
#' @param predict A `function(fit, newdata)` to call instead of `predict`. It returns numbers, or
#'   probabilities with the classes as column names.
#' @param timezone The zone of timestamps, where the model records none.
#' @param case_weights The weights of the fit, so that refits have them: a column, or a weight for
#'   each row. Needed only where they cannot be found from the model's call.
#' @param margin Whether a booster was fitted with `base_margin` or `init_score`, which its curves
#'   then leave out. By default that is read off its first trees.
#' @param missing The number that an xgboost model took as missing in training: 0 for a sparse
#'   matrix, or `"none"`. By default that is found by sending the rows down its trees.
#' @param file A file to write the result to, as [rp_save()] does.
#' @param plot A list of options for the figure in `file`.
#' @return A classed data frame, whose numbers are in `estimate`. [autoplot()][rp_figures] draws
#'   it, and [rp_details()] gives what goes with it.
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' curve <- rp_dependence(forest, ~wt, data = mtcars, observed = TRUE)
#' curve
#' autoplot(curve, labels = c(wt = "Weight (1000 lb)"))
#' @export
rp_dependence <- function(model, features, ..., reference = NULL, contrast = NULL, by = NULL,
                          n_groups = NULL, oob = FALSE, support = FALSE, bootstrap = NULL,
                          level = NULL, band = NULL, cluster = NULL, observed = NULL,
                          estimator = "mean", data = NULL, weights = NULL, exposure = NULL,
                          grid = NULL, grid_size = NULL, classes = NULL, times = NULL,
                          quantiles = NULL, scale = NULL, transform = NULL, n_trees = NULL,
                          sample = NULL, seed = NULL, engine = NULL, threads = NULL,
                          progress = NULL, levels = NULL, target = NULL, package = NULL,
                          predict = NULL, timezone = NULL, case_weights = NULL, margin = NULL,
                          missing = NULL, file = NULL, plot = list()) {
  compute("partial_dependence", list(...))
}

#' Whether an effect is real
#'
#' Each feature's curve, corrected by the model's errors on rows that it has not seen, with a
#' confidence interval. It is an association, adjusted for the model's other features and for
#' nothing else. [rp_tests()] gives its p-values.
#'
#' @param features Names, or a one-sided formula. By default all whose effect the rows can tell.
#' @param reference What each curve is taken against; by default the median or the heaviest level.
#'   For several features, a named list. `FALSE` gives the adjusted means themselves.
#' @param cluster A column whose rows with one value are not independent, such as a patient or a
#'   school.
#' @param level The confidence level; 0.95 by default.
#' @param unseen States that the model was trained on none of the rows of `data`. Without it, they
#'   have to be its training rows, or the model has to have kept those.
#' @inheritParams rp_dependence
#' @return As for [rp_dependence()] with one feature, and else as for [rp_main_effects()], with
#'   `lower`, `upper`, and the model's own curve as `uncorrected`. The estimate is smoothed and the
#'   interval is not, so it need not lie in the middle.
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mag ~ ., quakes, num.trees = 50, seed = 1, keep.inbag = TRUE)
#' curve <- rp_corrected(forest, "stations", data = quakes)
#' rp_tests(curve)
#' autoplot(curve)
#' @export
rp_corrected <- function(model, features = NULL, ..., reference = TRUE, contrast = NULL, by = NULL,
                         n_groups = NULL, cluster = NULL, level = NULL, band = NULL, unseen = FALSE,
                         data = NULL, weights = NULL, exposure = NULL, grid = NULL,
                         grid_size = NULL, classes = NULL, n_trees = NULL, sample = NULL,
                         seed = NULL, engine = NULL, threads = NULL, progress = NULL, levels = NULL,
                         target = NULL, package = NULL, predict = NULL, timezone = NULL,
                         case_weights = NULL, margin = NULL, missing = NULL, file = NULL,
                         plot = list()) {
  compute("corrected", list(...))
}

#' Individual conditional expectation
#'
#' A curve for each row. The column `row` is its position in `data`, from 1.
#'
#' @param feature A name, or a one-sided formula.
#' @param center Subtract each curve's value at the first grid point.
#' @param center_at Subtract each curve's value at this value or level.
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' curves <- rp_ice(forest, "wt", data = mtcars, center = TRUE)
#' autoplot(curves, color = "cyl")
#' @export
rp_ice <- function(model, feature, ..., reference = NULL, contrast = NULL, center = FALSE,
                   center_at = NULL, by = NULL, n_groups = NULL, oob = FALSE, data = NULL,
                   weights = NULL, exposure = NULL, grid = NULL, grid_size = NULL, classes = NULL,
                   times = NULL, quantiles = NULL, scale = NULL, transform = NULL, n_trees = NULL,
                   sample = NULL, seed = NULL, engine = NULL, threads = NULL, progress = NULL,
                   levels = NULL, target = NULL, package = NULL, predict = NULL, timezone = NULL,
                   case_weights = NULL, margin = NULL, missing = NULL, file = NULL, plot = list()) {
  compute("ice", list(...))
}

#' Accumulated local effects
#'
#' Sums the changes in prediction over small steps of a feature, each among the rows that lie there.
#' Unlike partial dependence, it stays near the data when features are correlated.
#'
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' autoplot(rp_ale(forest, "wt", data = mtcars))
#' @export
rp_ale <- function(model, features, ..., reference = NULL, by = NULL, n_groups = NULL,
                   bootstrap = NULL, level = NULL, band = NULL, cluster = NULL, data = NULL,
                   weights = NULL, exposure = NULL, grid = NULL, grid_size = NULL, classes = NULL,
                   times = NULL, quantiles = NULL, scale = NULL, transform = NULL, n_trees = NULL,
                   sample = NULL, seed = NULL, engine = NULL, threads = NULL, progress = NULL,
                   levels = NULL, target = NULL, package = NULL, predict = NULL, timezone = NULL,
                   case_weights = NULL, margin = NULL, missing = NULL, file = NULL, plot = list()) {
  compute("ale", list(...))
}

#' A curve for each of several features
#'
#' Partial dependence in one table: `feature`, its numeric `value` or its `level`, and `estimate`.
#'
#' @param features Names, or a one-sided formula. By default the most important features.
#' @param top How many of the most important features to take.
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' autoplot(rp_main_effects(forest, c("wt", "hp"), data = mtcars))
#' @export
rp_main_effects <- function(model, features = NULL, top = NULL, ..., reference = NULL,
                            contrast = NULL, by = NULL, n_groups = NULL, oob = FALSE,
                            support = FALSE, bootstrap = NULL, level = NULL, band = NULL,
                            cluster = NULL, observed = NULL, estimator = "mean", data = NULL,
                            weights = NULL, exposure = NULL, grid = NULL, grid_size = NULL,
                            classes = NULL, times = NULL, quantiles = NULL, scale = NULL,
                            transform = NULL, n_trees = NULL, sample = NULL, seed = NULL,
                            engine = NULL, threads = NULL, progress = NULL, levels = NULL,
                            target = NULL, package = NULL, predict = NULL, timezone = NULL,
                            case_weights = NULL, margin = NULL, missing = NULL, file = NULL,
                            plot = list()) {
  compute("main_effects", list(...))
}

#' Importance of features
#'
#' A number for each feature, the largest first.
#'
#' @param measure Such as `"permutation"`, or a measure that the fit recorded.
#' @param scaling How to scale the values, such as `"raw"` or `"max"`.
#' @param repeats The number of shuffles for permutation.
#' @param loss What permutation measures: `"squared"`, `"absolute"`, `"deviance"`, `"auc"` or
#'   `"error_rate"`.
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' autoplot(rp_importance(forest, "permutation", data = mtcars))
#' @export
rp_importance <- function(model, measure = NULL, ..., scaling = NULL, repeats = NULL, loss = NULL,
                          data = NULL, weights = NULL, exposure = NULL, grid = NULL,
                          grid_size = NULL, classes = NULL, times = NULL, quantiles = NULL,
                          scale = NULL, transform = NULL, n_trees = NULL, sample = NULL,
                          seed = NULL, engine = NULL, threads = NULL, progress = NULL,
                          levels = NULL, target = NULL, package = NULL, predict = NULL,
                          timezone = NULL, case_weights = NULL, margin = NULL, missing = NULL,
                          file = NULL, plot = list()) {
  compute("importance", list(...))
}

#' Strength of interactions
#'
#' Friedman and Popescu's H-squared, for each feature with all others and for pairs.
#'
#' @param features Names, or a one-sided formula. By default the most important features.
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' rp_interactions(forest, ~ wt + hp + disp, data = mtcars)
#' @export
rp_interactions <- function(model, features = NULL, ..., data = NULL, weights = NULL,
                            exposure = NULL, classes = NULL, times = NULL, quantiles = NULL,
                            scale = NULL, transform = NULL, n_trees = NULL, sample = NULL,
                            seed = NULL, engine = NULL, threads = NULL, progress = NULL,
                            levels = NULL, target = NULL, package = NULL, predict = NULL,
                            timezone = NULL, case_weights = NULL, margin = NULL, missing = NULL,
                            file = NULL, plot = list()) {
  compute("interactions", list(...))
}

#' For whom an effect differs
#'
#' Splits the rows on other features so that centred ICE curves agree within each part. Where no
#' split is real, there is one group. [rp_rules()] gives the groups.
#'
#' @param feature A name, or a one-sided formula.
#' @param depth The most conditions in a rule.
#' @param min_share The least share of the rows in a group.
#' @inheritParams rp_dependence
#' @inherit rp_dependence return
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' rp_rules(rp_subgroups(forest, "wt", data = mtcars))
#' @export
rp_subgroups <- function(model, feature, ..., reference = NULL, contrast = NULL, depth = 2,
                         min_share = 0.1, bootstrap = NULL, level = NULL, band = NULL,
                         cluster = NULL, data = NULL, weights = NULL, exposure = NULL, grid = NULL,
                         grid_size = NULL, classes = NULL, times = NULL, quantiles = NULL,
                         scale = NULL, transform = NULL, n_trees = NULL, sample = NULL, seed = NULL,
                         engine = NULL, threads = NULL, progress = NULL, levels = NULL,
                         target = NULL, package = NULL, predict = NULL, timezone = NULL,
                         case_weights = NULL, margin = NULL, missing = NULL, file = NULL,
                         plot = list()) {
  compute("subgroups", list(...))
}

#' A report as one HTML file
#'
#' How good a model is, what drives it, which of that the data bear out, and what the curves leave
#' out; or which of several models is better, and what differs between them.
#'
#' @param model A fitted model, or a named list of them.
#' @param path The file to write. `file` is another name for it.
#' @param features Names, or a one-sided formula. By default the `top` most important.
#' @param top How many features get a curve.
#' @param unseen States that the model was trained on none of the rows of `data`.
#' @param loss Rank the features by permutation with this loss, as [rp_importance()] does.
#' @param labels A named vector of text for features, levels, the response and `"estimate"`.
#' @param pairs How many pairs of features get a figure.
#' @param title The page's title.
#' @param notes Paragraphs of your own.
#' @param command How the report was made; by default this call.
#' @return `path`, invisibly.
#' @inheritParams rp_dependence
#' @examplesIf rp_available() && requireNamespace("ranger")
#' forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 50, seed = 1)
#' rp_report(forest, tempfile(fileext = ".html"), data = mtcars, top = 1)
#' @export
rp_report <- function(model, path, ..., features = NULL, top = 6, pairs = NULL, reference = NULL,
                      contrast = NULL, bootstrap = NULL, level = NULL, band = NULL, by = NULL,
                      n_groups = NULL, unseen = FALSE, loss = NULL, labels = NULL, title = NULL,
                      notes = NULL, command = NULL, data = NULL, weights = NULL, exposure = NULL,
                      grid = NULL, grid_size = NULL, classes = NULL, times = NULL, quantiles = NULL,
                      scale = NULL, transform = NULL, n_trees = NULL, sample = NULL, seed = NULL,
                      engine = NULL, threads = NULL, progress = NULL, levels = NULL, target = NULL,
                      package = NULL, predict = NULL, timezone = NULL, case_weights = NULL,
                      margin = NULL, missing = NULL) {
  extra <- list(...)
  if (base::missing(path) && !is.null(extra[["file"]])) {
    path <- extra[["file"]]
    extra[["file"]] <- NULL
  }
  path <- path.expand(path)
  command <- command %||% shown_call(sys.call())
  compute("report", extra)
}

# do.call() puts whole models and tables into a call, and a report must not spell them out.
shown_call <- function(call) {
  short <- function(x) if (is.language(x) || is.atomic(x) && length(x) <= 20) x else quote(.)
  deparse1(as.call(c(quote(rp_report), lapply(as.list(call)[-1], short))))
}
