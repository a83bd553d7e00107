# Reading formulas. Column names become symbols through as.name and come back
# as source through deparse, so a name is never run as code.

source_of <- function(expr) paste(deparse(expr, 500L, backtick = TRUE), collapse = " ")

text_of <- function(expr) if (is.symbol(expr)) as.character(expr) else source_of(expr)

# Functions in a formula come from R's workspace; Surv() needs no library() call.
formula_scope <- function() {
  helpers <- list(Surv = function(...) survival::Surv(...), offset = stats::offset)
  list2env(helpers, parent = globalenv())
}

evaluate <- function(source, data) eval(str2lang(source), data, formula_scope())

# The columns that an expression reads.
columns_in <- function(exprs, columns = character()) {
  names <- unique(unlist(lapply(exprs, all.vars)))
  as.character(setdiff(names, setdiff(c("pi", "T", "F"), columns)))
}

describe_response <- function(expr) {
  list(source = source_of(expr), name = text_of(expr), columns = columns_in(list(expr)))
}

# What Surv(time / 365, status) calls its time.
time_name <- function(source) {
  expr <- str2lang(source)
  text_of(if (is.call(expr) && length(expr) > 1) expr[[2]] else expr)
}

column_response <- function(name) describe_response(as.name(name))

# A fit through x and y, or a formula in a variable, does not record that it was given log(y).
# `gives(values)` says whether those are the response that the model was fitted to.
confirmed_response <- function(name, data, gives) {
  column <- as.name(name)
  transforms <- if (is.numeric(data[[name]])) c("log", "log1p", "log10", "log2", "sqrt")
  for (expr in c(column, lapply(transforms, function(f) call(f, column)))) {
    if (gives(suppressWarnings(eval(expr, data, baseenv())))) {
      return(describe_response(expr))
    }
  }
}

# The inputs behind term labels: `a:b + log(c)` has the inputs a, b and log(c).
term_inputs <- function(labels) {
  exprs <- lapply(labels, str2lang)
  if (all(vapply(exprs, is.symbol, TRUE))) {
    return(exprs)
  }
  as.list(attr(stats::terms(stats::reformulate(labels)), "variables"))[-1]
}

# The names in `a + b + c`, or NULL for any other right-hand side.
summed_names <- function(expr) {
  names <- list()
  while (is.call(expr) && identical(expr[[1]], quote(`+`)) && length(expr) == 3) {
    names[[length(names) + 1]] <- expr[[3]]
    expr <- expr[[2]]
  }
  names <- rev(c(names, list(expr)))
  if (all(vapply(names, function(x) is.symbol(x) && !identical(x, quote(.)), TRUE))) names
}

# `formula` is the name of one of `columns`, or an R formula. `.` leaves out `reserved`.
read_formula <- function(formula, columns, reserved) {
  expr <- if (formula %in% columns) {
    call("~", as.name(formula), quote(.))
  } else {
    tryCatch(str2lang(formula), error = function(e) {
      bad_input(
        "Cannot read the formula ", quoted(formula), ". Write it as in R, with `backticks` ",
        "around names that are not plain words."
      )
    })
  }
  if (!is.call(expr) || !identical(expr[[1]], quote(`~`)) || length(expr) != 3) {
    bad_input("The formula ", quoted(formula), " has no target. Write it as 'y ~ a + b'.")
  }
  absent <- setdiff(columns_in(list(expr), columns), c(columns, "."))
  if (length(absent) > 0) {
    return(list(absent = absent))
  }
  dot <- setdiff(columns, reserved)
  if (identical(expr[[3]], quote(.))) { # terms() takes a minute for thousands of columns
    terms <- NULL
    labels <- vapply(lapply(setdiff(dot, all.vars(expr[[2]])), as.name), source_of, "")
  } else if (!is.null(names <- summed_names(expr[[3]]))) {
    terms <- NULL
    labels <- setdiff(vapply(names, source_of, ""), source_of(expr[[2]]))
  } else {
    shape <- structure(as.list(dot), names = dot, class = "data.frame", row.names = 1L)
    terms <- stats::terms(eval(expr), data = shape)
    labels <- setdiff(attr(terms, "term.labels"), source_of(expr[[2]]))
  }
  if (length(labels) == 0) bad_input("The formula ", quoted(formula), " has no predictors.")
  inputs <- term_inputs(labels)
  offsets <- as.list(attr(terms, "variables"))[-1][attr(terms, "offset")]
  list(
    response = describe_response(expr[[2]]),
    terms = labels,
    features = columns_in(inputs, columns),
    transformed = vapply(Filter(Negate(is.symbol), inputs), source_of, ""),
    offsets = vapply(offsets, source_of, ""),
    offset_columns = columns_in(offsets, columns)
  )
}

training_response <- function(source, data) {
  y <- withCallingHandlers(evaluate(source, data), warning = function(w) {
    if (grepl("Invalid status value", conditionMessage(w), fixed = TRUE)) {
      bad_input(
        "The status in ", source, " must be 0/1, FALSE/TRUE or 1/2, and has other values. ",
        "Say which is the event, as in Surv(time, status == 2)."
      )
    }
  })
  if (inherits(y, "Surv") && identical(attr(y, "type"), "mright")) {
    bad_input(
      "The status in ", source, " holds categories. Say which is the event, as in ",
      "Surv(time, status == \"dead\")."
    )
  }
  if (inherits(y, "AsIs")) class(y) <- setdiff(class(y), "AsIs")
  if (is.character(y)) y <- factor(y, sort(unique(y), method = "radix"))
  if (is.matrix(y) && ncol(y) == 1) y <- y[, 1]
  name <- quoted(text_of(str2lang(source)))
  missing <- if (is.numeric(y) && !is.matrix(y)) sum(!is.finite(y)) else sum(is.na(y))
  if (missing > 0) {
    bad_input(
      "The target ", name, " is missing or infinite in ", missing, " of ", nrow(data),
      " rows. Drop those rows, for example with data.dropna(subset=[...])."
    )
  }
  if (inherits(y, c("Date", "POSIXt")) || is.matrix(y) && !identical(attr(y, "type"), "right")) {
    bad_input("The target ", name, " must be numbers, classes or Surv(time, status).")
  }
  if ((is.factor(y) || is.logical(y)) && length(unique(y)) < 2) {
    bad_input("The target ", name, " has only one class. Fit on rows with at least two.")
  }
  if (is.matrix(y) && !any(y[, 2] == 1)) {
    bad_input("The target ", name, " has no events: every row is censored. Check its status.")
  }
  y
}

# `trained` says that `data` are known to be the training rows.
observed_response <- function(source, data, trained) {
  y <- evaluate(source, data)
  if (inherits(y, "Surv")) {
    return(list(survival = unclass(y)[, 1:2]))
  }
  column <- column_part(y, source)
  if (!trained && !is.factor(y) && !is_rowwise(str2lang(source), data)) {
    bad_model(
      source, " depends on the other rows, so these rows do not give the values that the model ",
      "was fitted to. Add those values as a column, and name it with ", option("target"), "."
    )
  }
  list(column = column)
}

# Class labels with the type that they had in the data.
describe_classes <- function(values) {
  type <- if (is.logical(values)) "bool" else if (!is.numeric(values)) "str" else "float"
  if (type == "float" && all(values == round(values))) type <- "int"
  labels <- if (type == "int") sprintf("%.0f", values) else as.character(values)
  list(levels = labels, type = type)
}

is_rowwise <- function(expr, data) {
  value_on <- function(rows) {
    as.vector(suppressWarnings(eval(expr, data[rows, , drop = FALSE], formula_scope())))
  }
  whole <- value_on(seq_len(nrow(data)))
  agrees <- function(rows) {
    isTRUE(all.equal(if_it_works(value_on(rows)), whole[rows], tolerance = 1e-12))
  }
  parts <- list(1, nrow(data), seq(1, nrow(data), by = 3))
  length(whole) == nrow(data) && all(vapply(parts, agrees, TRUE))
}

# A term such as scale(x) gives a row a value that depends on the other rows
# of the batch, so the model has no one prediction for it.
require_rowwise <- function(inputs, data) {
  for (input in Filter(Negate(is.symbol), inputs)) {
    if (!is_rowwise(input, data)) {
      bad_model(
        "The term ", source_of(input), " depends on the other rows, so R predicts a row ",
        "differently in every batch. Compute it as a column of the data, and refit on that."
      )
    }
  }
}

confirms <- function(check, ...) list(confirmed = get(check)(...))
