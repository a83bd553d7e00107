# What a model recorded of its inputs. A family's `inputs` returns a list of any of:
#   names     the features, in training order; or `count`, if it stored no names
#   shape     a data frame with the training types; `types` and `levels` by name; `dummies`
#   rows      TRUE if `shape` is the training rows; or `kept`, a data frame of them
#   response  an expression of columns
#   offsets   expressions, and `omitted` for those that predict() leaves out
#   matrix    TRUE if predict() takes a numeric matrix
#   exact     TRUE if predict() refuses or truncates fractions in an integer column
#   spare     columns that predict() asks for and does not use
#   largest   by name, the size of the largest number that a tree splits at

variables_of <- function(terms) as.list(attr(terms, "variables"))[-1]

predictors_of <- function(terms) {
  variables <- variables_of(terms)
  variables[!seq_along(variables) %in% c(attr(terms, "response"), attr(terms, "offset"))]
}

# `columns` are those of the user's data, if any. `extra` are expressions from the call.
terms_inputs <- function(terms, columns, levels = NULL, frame = NULL, extra = NULL) {
  variables <- variables_of(terms)
  response <- if (attr(terms, "response") > 0) variables[[1]]
  offsets <- variables[attr(terms, "offset")]
  # What predict() evaluates: there ns(x, df = k) has its knots, and no longer needs k.
  evaluated <- as.list(or_else(attr(terms, "predvars"), attr(terms, "variables")))[-1]
  exprs <- c(evaluated[seq_along(evaluated) != attr(terms, "response")], extra)
  if (any(c("$", "[[") %in% unlist(lapply(exprs, all.names)))) {
    bad_model(
      "This model's formula reaches into a data frame, as d$x does, so R ignores new rows. ",
      "Refit it with plain column names, and the data frame as data."
    )
  }
  # In poly(x, k), k is no column: it is a value that the formula's environment holds.
  is_constant <- function(name) {
    value <- get0(name, or_else(environment(terms), globalenv()))
    !name %in% columns && !is.null(value) && is.atomic(value) && NROW(value) < 30
  }
  features <- lapply(exprs, function(expr) {
    names <- columns_in(list(expr), columns)
    constant <- vapply(names, is_constant, TRUE)
    if (all(constant)) names[seq_along(names) == 1] else names[!constant]
  })
  list(
    names = unique(unlist(features)), types = attr(terms, "dataClasses"), levels = levels,
    shape = frame, rows = !is.null(frame), response = response, offsets = offsets
  )
}

# For a package that accepts offset() in a formula, and leaves it out of its predictions.
with_offsets_omitted <- function(inputs, terms) {
  if (length(inputs$offsets) == 0) {
    return(inputs)
  }
  spare <- setdiff(columns_in(inputs$offsets), columns_in(predictors_of(terms)))
  inputs$names <- setdiff(inputs$names, spare)
  c(inputs, list(omitted = inputs$offsets, spare = sapply(spare, function(x) 1, simplify = FALSE)))
}

matrix_inputs <- function(names, count = length(names), response = NULL) {
  usable <- length(names) == count && all(nzchar(names)) && !anyDuplicated(names)
  list(names = if (usable) names, count = count, matrix = TRUE, response = response)
}

# For models that take either a formula or a matrix.
either_inputs <- function(fit, columns, names, count = length(names), y = fit[["call"]]$y) {
  if (inherits(fit[["terms"]], "terms")) {
    return(terms_inputs(fit$terms, columns, fit[["xlevels"]]))
  }
  matrix_inputs(names, count, in_columns(y))
}

# An argument such as log(d$y[train]) as an expression of columns, log(y); NULL if it has none.
in_columns <- function(expr) {
  columns <- character()
  plain <- function(expr) {
    if (!is.call(expr)) {
      return(expr)
    }
    operator <- text_of(expr[[1]])
    if (operator == "$" || operator %in% c("[[", "[") && is.character(expr[[length(expr)]])) {
      columns <<- c(columns, as.character(expr[[length(expr)]]))
      return(as.name(utils::tail(columns, 1)))
    }
    if (operator == "[" && length(expr) == 3) {
      return(plain(expr[[2]]))
    }
    as.call(c(expr[[1]], lapply(as.list(expr)[-1], plain)))
  }
  expr <- if (is.language(expr)) plain(expr)
  if (length(columns) > 0 && all(all.vars(expr) %in% columns)) expr
}

# The names in an argument such as as.matrix(d[, c("b", "a")]) or cbind(d$b, d$a).
names_in_call <- function(expr) {
  if (!is.call(expr)) {
    return(NULL)
  }
  parts <- as.list(expr)[-1]
  operator <- text_of(expr[[1]])
  if (operator == "c" && all(vapply(parts, is.character, TRUE))) {
    unlist(parts, use.names = FALSE)
  } else if (operator == "cbind") {
    columns <- lapply(parts, in_columns)
    if (all(vapply(columns, is.symbol, TRUE))) unname(vapply(columns, as.character, ""))
  } else if (operator %in% c("as.matrix", "data.matrix", "[")) {
    names_in_call(expr[[length(expr)]])
  }
}

describe_input <- function(name, inputs) {
  shape <- inputs$shape[[name]]
  type <- if (is.null(shape)) unname(inputs$types[name]) else class(shape)[1]
  if (is.matrix(shape)) type <- paste0("nmatrix.", ncol(shape))
  if (inherits(shape, "AsIs")) type <- NULL
  # To a model, a column with Stata's or SPSS's value labels is its codes.
  if (inherits(shape, c("haven_labelled", "labelled")) && !is.factor(shape)) type <- mode(shape)
  if (isTRUE(startsWith(or_else(type, ""), "nmatrix")) && type != "nmatrix.1") {
    bad_model("The predictor ", quoted(name), " is a matrix. Refit with its columns apart.")
  }
  levels <- or_else(inputs$levels[[name]], levels(shape))
  trained <- isTRUE(inputs$rows) && !is.null(shape)
  if (trained && is.character(shape)) levels <- or_else(levels, levels(factor(shape)))
  levels <- levels[!is.na(levels)]
  list(
    name = name, type = type, levels = levels, timezone = setdiff(attr(shape, "tzone")[1], ""),
    unused = if (trained) setdiff(levels, as.character(unique(shape))),
    largest = if (name %in% names(inputs[["largest"]])) inputs$largest[[name]],
    whole = isTRUE(inputs$exact) && identical(type, "integer")
  )
}

# The data frame from Python, in the form that the model's predict() takes.
as_trained <- function(data, inputs, own = TRUE) {
  names(data) <- renamed(names(data), inputs$aliases)
  for (column in inputs$columns) {
    name <- column$name
    levels <- or_else(inputs$levels[[name]], levels(inputs$shape[[name]]))
    # Python has a missing value where addNA() made a level.
    if (anyNA(levels)) data[[name]] <- factor(data[[name]], levels, exclude = NULL)
    if (column$whole) data[[name]] <- as.integer(data[[name]])
    if (identical(column$type, "nmatrix.1")) data[[name]] <- as.matrix(data[[name]])
    if (identical(column$type, "character")) data[[name]] <- as.character(data[[name]])
  }
  for (name in intersect(names(inputs$own_types), names(data))) {
    data[[name]] <- as_type_of(inputs$own_types[[name]], data[[name]])
  }
  for (name in setdiff(names(inputs$spare), names(data))) {
    data[[name]] <- inputs$spare[[name]][rep(1L, nrow(data))]
  }
  if (own && isTRUE(inputs$matrix)) data.matrix(data) else data
}

# Python has factors for text and for labelled numbers, doubles for integers, and no unused levels.
as_type_of <- function(own, x) {
  if (is.character(own)) {
    as.character(x)
  } else if (is.factor(own) && is.factor(x) && all(levels(x) %in% levels(own))) {
    factor(x, levels(own), ordered = is.ordered(own), exclude = if (!anyNA(levels(own))) NA)
  } else if (inherits(own, "haven_labelled")) {
    labels <- attr(own, "labels")
    `attributes<-`(if (is.factor(x)) unname(labels[as.character(x)]) else x, attributes(own))
  } else if (is.integer(own) && !is.object(own) && is.numeric(x) && all((x %% 1) %in% c(0, NA))) {
    as.integer(x)
  } else {
    x
  }
}
