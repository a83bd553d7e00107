# Any model through its own predict(), by the entry of its family.

# `columns` are those of the user's data, if any; `own` is the user's predict function.
generic_open <- function(fit, package, own, columns) {
  family <- family_of(fit, package)
  if (is.null(family) && is.null(own)) {
    if (is.data.frame(fit)) {
      bad_model("R has no predict() for this object, a data.frame. A table goes in as data.")
    }
    bad_model(
      "R has no predict() for this object, a ", class(fit)[1], ". Pass a fitted model, and ",
      "install its package; or say how it predicts with ", option("predict"), "."
    )
  }
  family <- or_else(family, any_family)
  helpers <- formula_helpers(setdiff(c(family$attached, family$package), "stats"))
  inputs <- with_helpers(helpers, family$inputs(fit, columns))
  if (!is.null(own)) inputs <- inputs_for_function(inputs, own, columns)
  inputs$columns <- lapply(inputs$names, describe_input, inputs)
  model <- list(fit = fit, family = family, helpers = helpers, inputs = inputs, own = own)
  offsets <- or_else(inputs[["omitted"]], inputs$offsets)
  list(
    model = keep(model), kind = class(fit)[if (inherits(fit, "model_fit")) 2 else 1],
    columns = inputs$columns, count = inputs$count, matrix = isTRUE(inputs$matrix) && is.null(own),
    dummies = inputs$dummies, changed = inputs$changed,
    response = if (!is.null(inputs$response)) describe_response(inputs$response),
    offsets = lapply(offsets, describe_response), omits_offset = !is.null(inputs[["omitted"]]),
    refits = is.null(own) && !is.null(family$train)
  )
}

# The user's function gets the model's columns and any others that it names. If the data lack some
# of the model's, the function must be making them, and gets all.
inputs_for_function <- function(inputs, own, columns) {
  words <- function(x) if (is.recursive(x)) unlist(lapply(as.list(x), words)) else as.character(x)
  if (length(columns) > 0 && !all(inputs$names %in% columns)) {
    inputs[c("names", "count")] <- list(NULL)
  } else if (!is.null(inputs$names)) {
    named <- setdiff(intersect(columns, words(body(own))), all.vars(inputs$response))
    inputs$names <- union(inputs$names, named)
  }
  inputs
}

as_function <- function(given) {
  own <- if (is.character(given)) eval(str2lang(given), globalenv()) else given
  if (!is.function(own) || length(formals(args(own))) < 2) {
    bad_input(option("predict"), " must be an R function(fit, newdata).")
  }
  keep(own)
}

# `what` is "predict", "link" or "labels". `values` is rows by outputs.
generic_answer <- function(model, data, what) {
  ask <- if (what == "predict") or_else(model$own, model$family$predict) else model$family[[what]]
  rows <- as_trained(data, model$inputs, own = is.null(model$own))
  answer <- with_helpers(model$helpers, ask(model$fit, rows))
  if (is.data.frame(answer)) answer <- if (ncol(answer) == 1) answer[[1]] else as.matrix(answer)
  if (is.logical(answer) && !all(is.na(answer))) answer <- factor(answer, c(FALSE, TRUE))
  if (what == "labels") answer <- as.factor(answer)
  assigned <- is.factor(answer)
  if (assigned) {
    labels <- levels(answer)
    answer <- outer(as.character(answer), stats::setNames(nm = labels), `==`) + 0
  }
  if (!is.numeric(answer) && !all(is.na(answer)) || length(dim(answer)) > 2) {
    bad_model(
      "predict() on this ", class(model$fit)[1], " returns a ", class(answer)[1], ", not numbers. ",
      "Give a function that returns numbers as ", option("predict"), "."
    )
  }
  if (NROW(answer) != nrow(data)) {
    bad_model(
      "predict() returned ", NROW(answer), " rows for ", nrow(data),
      ". If the model drops rows with missing values, fill them or drop them from data."
    )
  }
  names <- if (is.matrix(answer)) colnames(answer)
  list(values = matrix(as.double(answer), nrow(data)), names = names, assigned = assigned)
}

generic_about <- function(model, data) {
  if (!is.null(model$own)) {
    return(score_of("output of the predict function for {}"))
  }
  about <- model$family$about(model$fit)
  # One number for a factor or a Surv() is not an estimate of that response.
  response <- model$inputs$response
  type <- if (!is.null(response)) model$inputs$types[text_of(response)]
  if (any(type %in% c("factor", "ordered")) || "Surv" %in% all.names(response)) {
    if (is.null(about$quantity)) about[c("quantity", "score")] <- score_of()
  }
  labels <- if (!is.null(model$family$class_labels)) model$family$class_labels(model$fit)
  rows <- as_trained(data, model$inputs)
  assigned <- if (is.null(about$cutoff) && is.null(model$family$margins)) {
    if_it_works(with_helpers(model$helpers, model$family$labels(model$fit, rows)))
  }
  c(about, list(own_labels = is.factor(assigned) || is.character(assigned), class_labels = labels))
}

# A model without column names may have kept its fitted values. If `data` are the training rows,
# only one order of the columns gives those; otherwise the order stays as it is.
generic_order <- function(model, data) {
  fitted <- model$inputs[["fitted"]]
  given <- seq_along(data)
  if (NROW(fitted) != nrow(data) || length(given) > 7) {
    return(given)
  }
  some <- unique(round(seq(1, nrow(data), length.out = 10)))
  x <- data.matrix(data[some, , drop = FALSE])
  search <- function(chosen, rest) {
    if (length(rest) == 0) {
      answer <- stats::predict(model$fit, x[, chosen, drop = FALSE])
      return(if (isTRUE(all.equal(c(answer), c(fitted[some, ])))) chosen)
    }
    for (column in rest) {
      order <- search(c(chosen, column), setdiff(rest, column))
      if (!is.null(order)) {
        return(order)
      }
    }
  }
  or_else(search(NULL, given), given)
}

generic_response <- function(model, name, data) {
  y <- model$inputs[["y"]]
  same <- function(values) is.numeric(y) && isTRUE(all.equal(unname(c(y)), values))
  list(response = confirmed_response(name, data, same))
}

generic_train <- function(fit, package, data, source, seed) {
  model <- generic_open(fit, package, NULL, names(data))$model[[1]]
  y <- evaluate(source, data)
  data <- as_trained(data, model$inputs)
  set_seed(seed)
  keep(with_helpers(model$helpers, model$family$train(fit, data, y)))
}

# pkg::fun(formula, data, ...), with a call that reads as if it had been typed.
fit_by_call <- function(package, name, formula, data, args, weights, seed) {
  scope <- list2env(list(data = data, weights = weights), parent = formula_scope())
  if (formula %in% names(data)) formula <- source_of(call("~", as.name(formula), quote(.)))
  if (!is.null(weights) && "weights" %in% names(data)) {
    bad_input("A column named 'weights' would be taken for ", option("weights"), ". Rename it.")
  }
  given <- c(list(str2lang(formula), data = quote(data)), args)
  weights_name <- if (package == "ranger") "case.weights" else "weights"
  if (!is.null(weights)) given[[weights_name]] <- quote(weights)
  set_seed(seed)
  call <- as.call(c(call("::", as.name(package), as.name(name)), given))
  keep(with_helpers(formula_helpers(package), eval(call, scope)))
}
