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
  columns <- renamed(columns, attr(fit, "rangerpdp_aliases"))
  inputs <- with_helpers(helpers, family$inputs(fit, columns))
  if (!is.null(own)) inputs <- inputs_for_function(inputs, own, columns)
  inputs$aliases <- attr(fit, "rangerpdp_aliases")
  inputs$columns <- lapply(inputs$names, describe_input, inputs)
  model <- list(fit = fit, family = family, helpers = helpers, inputs = inputs, own = own)
  offsets <- or_else(inputs[["omitted"]], inputs$offsets)
  list(
    model = keep(model), kind = class(fit)[if (inherits(fit, "model_fit")) 2 else 1],
    columns = lapply(inputs$columns, function(x) replace(x, "name", outer_names(x$name, fit))),
    count = inputs$count, matrix = isTRUE(inputs$matrix) && is.null(own),
    dummies = inputs$dummies, changed = inputs$changed,
    response = if (!is.null(inputs$response)) describe_response(inputs$response),
    offsets = lapply(lapply(offsets, with_symbols, outer_names, fit), describe_response),
    omits_offset = !is.null(inputs[["omitted"]]), package = family$package,
    refits = if (is.null(own)) how_to_refit(fit, family)
  )
}

how_to_refit <- function(fit, family) {
  if (!is.null(family$train)) {
    "train"
  } else if (!isTRUE(family$grouped) && is.call(if_it_works(stats::getCall(fit)))) {
    "call"
  }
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
  inputs$own_types <- attr(own, "rangerpdp_types")
  inputs
}

# `data` is the user's R data frame, if they gave one. The function gets its columns' types back.
as_function <- function(given, data) {
  own <- if (is.character(given)) eval(str2lang(given), globalenv()) else given
  if (!is.function(own) || length(formals(args(own))) < 2) {
    bad_input(option("predict"), " must be an R function(fit, newdata).")
  }
  if (is.data.frame(data) && !is.primitive(own)) {
    attr(own, "rangerpdp_types") <- lapply(data, function(x) if (is.null(dim(x))) x[0])
  }
  keep(own)
}

# `what` is "predict", "link" or "labels". `values` is rows by outputs.
generic_answer <- function(model, data, what) {
  ask <- if (what == "predict") or_else(model$own, model$family$predict) else model$family[[what]]
  rows <- as_trained(data, model$inputs, own = is.null(model$own))
  as_answer(model, with_helpers(model$helpers, ask(model$fit, rows)), data, what)
}

# The user's own function on some rows of their own data frame.
own_answer <- function(model, data, rows) {
  data <- data[rows, , drop = FALSE]
  as_answer(model, with_helpers(model$helpers, model$own(model$fit, data)), data, "predict")
}

as_answer <- function(model, answer, data, what) {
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
  about <- c(model$family$about(model$fit), list(reweighted = reweights_classes(model$fit)))
  # One number for a factor or a Surv() is not an estimate of that response.
  response <- model$inputs$response
  type <- if (!is.null(response)) model$inputs$types[text_of(response)]
  if (any(type %in% c("factor", "ordered")) || "Surv" %in% all.names(response)) {
    if (is.null(about$quantity)) about[c("quantity", "score")] <- score_of()
  }
  labels <- if (!is.null(model$family$class_labels)) model$family$class_labels(model$fit)
  rows <- as_trained(data, model$inputs)
  model$family$check(model$fit, rows)
  assigned <- if (is.null(about$cutoff) && is.null(model$family$margins)) {
    if_it_works(with_helpers(model$helpers, model$family$labels(model$fit, rows)))
  }
  c(about, list(own_labels = is.factor(assigned) || is.character(assigned), class_labels = labels))
}

# Whether the model, or any that it wraps, gave the classes other weights than their shares.
reweights_classes <- function(fit) {
  layers <- Filter(function(layer) !is.null(layer$family), if_it_works(layers_of(fit)))
  reweights <- function(layer) isTRUE(if_it_works(layer$family$reweights(layer$fit)))
  any(vapply(layers, reweights, TRUE))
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

# pkg::fun(formula, data, ...), with a call that reads as if it had been typed.
fit_by_call <- function(package, name, formula, data, args, weights, seed) {
  target <- formula %in% names(data)
  formula <- if (target) call("~", as.name(formula), quote(.)) else str2lang(formula)
  if (!is.null(weights) && "weights" %in% names(data)) {
    bad_input("A column named 'weights' would be taken for ", option("weights"), ". Rename it.")
  }
  for (sizes in names(Filter(is.list, args[intersect(ranger_by_appearance, names(args))]))) {
    met <- as.character(unique(eval(formula[[2]], data)))
    args[[sizes]] <- unname(unlist(args[[sizes]])[met])
  }
  helpers <- formula_helpers(package)
  attempt <- function(formula, data) {
    scope <- list2env(list(data = data, weights = weights), parent = formula_scope())
    given <- c(list(formula, data = quote(data)), args)
    weights_name <- if (package == "ranger") "case.weights" else "weights"
    if (!is.null(weights)) given[[weights_name]] <- quote(weights)
    set_seed(seed)
    call <- as.call(c(call("::", as.name(package), as.name(name)), given))
    with_helpers(helpers, eval(call, scope))
  }
  aliases <- stats::setNames(make.names(names(data), unique = TRUE), names(data))
  aliases <- aliases[aliases != names(aliases)]
  if (length(aliases) == 0 && !identical(formula[[3]], quote(.))) {
    return(keep(attempt(formula, data)))
  }
  # Some packages take no dot, and some no names but R's plain ones: in the fit, or only later.
  keep(tryCatch(
    {
      fit <- attempt(formula, data)
      if (length(aliases) > 0 && !package %in% c("stats", "ranger", "gbm")) {
        model <- generic_open(fit, package, NULL, names(data))$model[[1]]
        stopifnot(model$inputs$names %in% names(data))
        generic_answer(model, utils::head(data), "predict")
      }
      fit
    },
    error = function(e) {
      if (inherits(e, "bad_model") || package %in% c("ranger", "gbm")) stop(e)
      data <- stats::setNames(data, renamed(names(data), aliases))
      formula <- with_symbols(formula, renamed, aliases)
      if (identical(formula[[3]], quote(.))) {
        predictors <- setdiff(names(data), all.vars(formula[[2]]))
        formula[[3]] <- str2lang(paste(predictors, collapse = "+"))
      }
      structure(attempt(formula, data), rangerpdp_aliases = if (length(aliases) > 0) aliases)
    }
  ))
}
