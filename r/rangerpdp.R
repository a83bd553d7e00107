# rangerpdp from R. Point reticulate at the Python that has the package, and
# source this file. Each function takes a model from your workspace and returns
# a data.frame; with `file` it also writes the figure.
#
# `...` takes the options of the Python function, and `levels`, `target` and
# `package` as for from_r(). `plot` is a list of options for the figure.

rp_dependence <- function(model, features, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("partial_dependence", model, data, list(features = features, ...), file, plot)
}

rp_ice <- function(model, feature, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("ice", model, data, list(feature = feature, ...), file, plot)
}

rp_ale <- function(model, features, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("ale", model, data, list(features = features, ...), file, plot)
}

rp_main_effects <- function(model, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("main_effects", model, data, list(...), file, plot)
}

rp_importance <- function(model, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("importance", model, data, list(...), file, plot)
}

rp_interactions <- function(model, data = NULL, ..., file = NULL, plot = list()) {
  rp_call("interactions", model, data, list(...), file, plot)
}

rp_report <- function(model, file, data = NULL, ...) {
  options <- utils::modifyList(list(command = deparse1(sys.call())), list(...))
  rp_call("report", model, data, options, file, list())
  invisible(file)
}

rp_call <- function(verb, model, data, options, file, plot) {
  if (!reticulate::py_module_available("rangerpdp")) {
    stop(
      "reticulate's Python does not have rangerpdp. Before R first uses Python, call ",
      "reticulate::use_python() with the Python that `rangerpdp doctor` shows.",
      call. = FALSE
    )
  }
  plain <- function(value) {
    if (is.list(value)) {
      return(lapply(value, plain))
    }
    if (inherits(value, "POSIXt")) {
      return(format(value, "%Y-%m-%dT%H:%M:%OS6%z"))
    }
    if (is.factor(value) || inherits(value, "Date")) as.character(value) else value
  }
  options <- plain(options)
  # reticulate turns a vector of length one into a scalar, but a grid is always a list.
  as_grid <- function(grid) {
    if (isTRUE(grid %in% c("uniform", "quantile", "steps"))) grid else as.list(unname(grid))
  }
  grid <- options[["grid"]]
  if (!is.null(grid)) {
    options[["grid"]] <- if (is.list(grid)) lapply(grid, as_grid) else as_grid(grid)
  }

  exchange <- list2env(list(model = model, data = if (!is.null(data)) as.data.frame(data)))
  previous <- options(rangerpdp.exchange = exchange)
  on.exit(options(previous))
  outcome <- reticulate::import("rangerpdp.hosted")$run(verb, options, file, plot)
  for (text in outcome$warnings) warning(text, call. = FALSE)
  if (!is.null(outcome$error)) stop(outcome$error, call. = FALSE)
  if (is.null(file)) exchange$result else invisible(exchange$result)
}
