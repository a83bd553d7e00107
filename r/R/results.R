# Results: data frames that carry the rest of the Python result in one attribute.

new_result <- function(answer) {
  parts <- answer[c("table", "heading", "details", "figure", "state")]
  structure(answer$table, class = c(answer$class, "rp_result", "data.frame"), rangerpdp = parts)
}

is_intact <- function(x) {
  table <- attr(x, "rangerpdp")$table
  !is.null(table) && identical(.subset(x, names(table)), .subset(table, names(table)))
}

# The figure and the details of a result, or of the lines that are left of it.
parts_of <- function(x, class = "rp_result", what = "a result of rangerpdp") {
  if (!inherits(x, class)) refuse("This needs ", what, ", not a ", class(x)[1], ".")
  parts <- attr(x, "rangerpdp")
  if (is_intact(x)) {
    return(parts)
  }
  lines <- lines_of(x, parts$table)
  left <- new_result(ask_python("subset", list(state = parts$state, lines = I(lines))))
  c(attr(left, "rangerpdp"), list(rows = parts$rows))
}

# Where a table's lines are in the table as it was computed.
lines_of <- function(x, table) {
  if (!nrow(x)) refuse("This result has no rows left.")
  lines <- tryCatch(
    vctrs::vec_match(list2DF(.subset(x, names(table))), list2DF(as.list(table))),
    error = function(e) NA
  )
  if (is.null(table) || anyNA(lines) || anyDuplicated(lines)) {
    refuse(
      "This result's values or columns have been changed, so its figure and details no longer ",
      "belong to it. Only drop rows from it, or draw this table with ggplot()."
    )
  }
  lines
}

# ICE curves can be coloured by any column. A weak reference is empty once saved, so the rows
# stay out of files; the hash shows whether they were changed in place.
with_live_rows <- function(result, data) {
  key <- new.env(parent = emptyenv())
  rows <- list(data = data, hash = rlang::hash(data))
  attr(result, "rangerpdp")$rows <- list(key = key, held = rlang::new_weakref(key, rows))
  result
}

live_rows <- function(parts) {
  rows <- if (!is.null(parts$rows)) rlang::wref_value(parts$rows$held)
  if (identical(rows$hash, rlang::hash(rows$data))) rows$data
}

#' @export
as.data.frame.rp_result <- function(x, ...) {
  structure(x, class = "data.frame", rangerpdp = NULL)
}

#' @export
`[.rp_result` <- function(x, ...) {
  whole <- x
  x <- as.data.frame(x)
  kept <- NextMethod()
  parts <- attr(whole, "rangerpdp")
  if (!is.data.frame(kept) || !all(names(parts$table) %in% names(kept))) {
    return(kept)
  }
  structure(kept, class = class(whole), rangerpdp = parts)
}

#' @export
print.rp_result <- function(x, n = if (is_intact(x)) 6 else Inf, ...) {
  if (is_intact(x)) writeLines(attr(x, "rangerpdp")$heading)
  print(utils::head(as.data.frame(x), n), ...)
  if (nrow(x) > n) cat("... and", format(nrow(x) - n, big.mark = ","), "more rows\n")
  invisible(x)
}

#' What goes with a result
#'
#' These need no Python.
#'
#' @param x A result.
#' @return `rp_details()` gives a list with the `quantity`, `scale`, `engine`, `n_rows`, `n_trees`
#'   and `seed`, and whatever else the result has, such as the `members` of subgroups and the share
#'   of the spread that they have `explained`.
#'
#'   `rp_observed()` gives the mean response by bin, `rp_refits()` every refitted curve of a
#'   bootstrap, and `rp_rules()` the rule and share of each subgroup. Each is a data frame; for main
#'   effects, a list with one for each feature; or `NULL` if the result has none.
#'
#'   `rp_tests()` gives the p-values of [rp_corrected()], with a line for each feature and class:
#'   `p_flat` for no effect, `p_model` for the model's curve being right, and `p_groups` for equal
#'   effects in all groups.
#' @examplesIf rp_available()
#' curve <- rp_dependence(lm(mpg ~ wt + hp, mtcars), "wt", data = mtcars, observed = TRUE)
#' rp_details(curve)$quantity
#' rp_observed(curve)
#' @export
rp_details <- function(x) parts_of(x)$details

#' @rdname rp_details
#' @export
rp_observed <- function(x) rp_details(x)[["observed"]]

#' @rdname rp_details
#' @export
rp_refits <- function(x) rp_details(x)[["refits"]]

#' @rdname rp_details
#' @export
rp_rules <- function(x) rp_details(x)[["rules"]]

#' @rdname rp_details
#' @export
rp_tests <- function(x) rp_details(x)[["tests"]]

#' Results side by side
#'
#' They may come from different models, rows, methods or sessions, but must show the same features
#' and the same quantity on the same scale.
#'
#' @param results A named list of curves, of main effects or of rankings.
#' @param ... Or the results themselves, each with a name.
#' @return A result of the same kind, with a column `model`.
#' @examplesIf rp_available()
#' straight <- rp_dependence(lm(mpg ~ wt, mtcars), "wt", data = mtcars)
#' bent <- rp_dependence(lm(mpg ~ log(wt), mtcars), "wt", data = mtcars)
#' autoplot(rp_compare(straight = straight, bent = bent))
#' @export
rp_compare <- function(results = list(), ...) {
  if (!rlang::is_bare_list(results)) results <- list(results)
  states <- lapply(named_apart(c(results, list(...)), "result"), function(x) parts_of(x)$state)
  new_result(ask_python("compare", list(states = states)))
}

derive <- function(x, method, class, what) {
  parts <- parts_of(x, class, what)
  result <- new_result(ask_python("derive", list(state = parts$state, method = method)))
  if (inherits(result, "rp_ice")) attr(result, "rangerpdp")$rows <- parts$rows
  result
}

#' Results from results
#'
#' * `rp_centered()` subtracts each curve's mean over the data.
#' * `mean()` of ICE curves is their partial dependence.
#' * `rp_derivative()` gives the slopes of ICE curves, by central differences on the grid.
#' * `rp_table()` gives ICE curves as rows by grid values, with their mean as the last line.
#' * `rp_pooled()` gives one ranking for all classes, times or quantiles.
#'
#' @param x A result.
#' @param own Begin with each row's own value of the feature.
#' @param ... Not used.
#' @return A result; for `rp_table()`, a plain data frame.
#' @examplesIf rp_available()
#' curves <- rp_ice(lm(mpg ~ wt * hp, mtcars), "wt", data = head(mtcars), grid = 2:3)
#' rp_table(curves)
#' rp_centered(mean(curves))
#' @export
rp_centered <- function(x) {
  derive(x, "centered", c("rp_effect", "rp_main_effects"), "a mean curve or main effects")
}

#' @rdname rp_centered
#' @export
mean.rp_ice <- function(x, ...) derive(x, "mean", "rp_ice", "ICE curves")

#' @rdname rp_centered
#' @export
rp_derivative <- function(x) derive(x, "derivative", "rp_ice", "ICE curves")

#' @rdname rp_centered
#' @export
rp_table <- function(x, own = FALSE) {
  ask_python("worked_table", list(state = parts_of(x, "rp_ice", "ICE curves")$state, own = own))
}

#' @rdname rp_centered
#' @export
rp_pooled <- function(x) derive(x, "pooled", "rp_ranking", "a ranking")
