# R's habits, as the arguments that Python takes.

model_arguments <- c(
  "levels", "target", "package", "predict", "timezone", "case_weights", "margin", "missing"
)

# Calls a Python function with the arguments of the R function that calls this.
compute <- function(verb, extra, frame = parent.frame()) {
  names <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  given <- lapply(stats::setNames(nm = names), function(name) eval(as.name(name), frame))
  given <- with_extra(Filter(Negate(is.null), given), extra)
  data <- as_rows(given[["data"]])
  options <- given[setdiff(names(given), c("model", "data", "file", "plot", model_arguments))]
  options <- Map(as_option, options, names(options))
  if (is.function(options$transform)) {
    options$transform <- as_transform(options$transform, substitute(transform, frame))
  }
  stated <- given[intersect(model_arguments, names(given))]
  stated <- Map(as_option, stated, names(stated))
  models <- lapply(as_models(given[["model"]], verb), model_request, stated, data)
  request <- list(verb = verb, models = models, kept = I(kept_keys()), options = options)
  answer <- ask_python("compute", request, data)
  if (verb %in% c("report", "explore")) {
    return(invisible(given[["path"]]))
  }
  result <- new_result(answer)
  if (verb == "ice" && !is.null(data)) result <- with_live_rows(result, data)
  if (is.null(given[["file"]])) {
    return(result)
  }
  do.call(rp_save, c(list(result, given[["file"]]), given[["plot"]]))
  invisible(result)
}

# Python answers an unknown name with the nearest. One data frame needs no name.
with_extra <- function(given, extra) {
  bare <- rlang::names2(extra) == ""
  if (sum(bare) == 1 && is.data.frame(extra[bare][[1]]) && is.null(given[["data"]])) {
    names(extra)[bare] <- "data"
  } else if (any(bare)) {
    refuse("Options need their names, as in `grid_size = 20`.")
  }
  c(given, extra)
}

as_rows <- function(data) {
  if (!is.null(data) && !is.data.frame(data) && !is.matrix(data)) {
    refuse("`data` must be a data frame, not an object of class ", class(data)[1], ".")
  }
  if (is.matrix(data)) as.data.frame(data) else data
}

as_models <- function(model, verb) {
  several <- verb %in% c("report", "explore") && rlang::is_bare_list(model)
  if (several) named_apart(model, "model") else list(model)
}

named_apart <- function(things, what) {
  if (!length(things) || !rlang::is_named(things) || anyDuplicated(names(things))) {
    refuse("Give each ", what, " a name of its own, as in list(May = a, April = b).")
  }
  things
}

as_option <- function(value, name) {
  if (inherits(value, "formula")) value <- names_in(value, name)
  if (is.function(value) && name %in% c("predict", "transform")) {
    return(value)
  }
  if (is.data.frame(value) && !name %in% c("grid", "case")) {
    refuse("`", name, "` cannot be a data frame. Pass the rows as `data`.")
  }
  if (!is.atomic(value) && !is.list(value)) {
    refuse("`", name, "` cannot be an object of class ", class(value)[1], ".")
  }
  if (is.atomic(value) && length(value) == 1 && is.na(value)) {
    refuse("`", name, "` is NA. Give a value, or leave it out.")
  }
  switch(name,
    grid = as_grid(value),
    levels = lapply(value, I),
    notes = I(value),
    labels = ,
    changes = ,
    monotone = as.list(value),
    bands = if (rlang::is_named(value)) as.list(value) else value,
    # quantile() gives names too.
    reference = if (rlang::is_named(value) && !any(endsWith(names(value), "%"))) {
      as.list(value)
    } else {
      value
    },
    value
  )
}

names_in <- function(formula, argument) {
  parts <- function(x) {
    if (is.name(x)) {
      return(as.character(x))
    }
    if (!rlang::is_call(x, c("+", "*", ":"), n = 2) || length(formula) != 2) {
      refuse("`", argument, "` takes a one-sided formula of plain names, such as ~ age + sex.")
    }
    c(parts(x[[2]]), parts(x[[3]]))
  }
  parts(if (length(formula) == 2) formula[[2]] else formula)
}

as_grid <- function(grid) {
  if (is.data.frame(grid)) {
    values <- lapply(grid, unique)
    if (nrow(unique(grid)) != prod(lengths(values))) {
      refuse("A data frame as `grid` must hold every combination, as expand.grid() gives.")
    }
    return(lapply(values, I))
  }
  if (inherits(grid, "POSIXlt")) grid <- as.POSIXct(grid)
  if (is.list(grid)) {
    return(if (rlang::is_named(grid)) lapply(grid, as_grid) else grid)
  }
  if (rlang::is_string(grid, c("uniform", "full", "quantile", "steps"))) grid else I(grid)
}

as_transform <- function(fun, expression) {
  # Python knows that its own undoes a logged response.
  if (identical(fun, exp)) {
    return("exp")
  }
  code <- list(deparse(fun, control = "digits17"), references_of(fun)$hashes)
  list(
    fingerprint = rlang::hash(code), name = if (is.name(expression)) format(expression) else "",
    "function" = by_handle(self_contained(fun))
  )
}
