# gbm models: fit, describe, predict, export.

gbm_distribution <- function(distribution, y, name) {
  categorical <- is.factor(y) || is.logical(y)
  binary <- !is.matrix(y) && length(unique(y)) == 2
  if (is.null(distribution)) {
    guesses <- c(coxph = is.matrix(y), bernoulli = binary, multinomial = categorical)
    distribution <- c(names(which(guesses)), "gaussian")[1]
  }
  if (is.character(distribution)) distribution <- list(name = distribution)
  two_class <- distribution$name %in% c("bernoulli", "adaboost", "huberized")
  refuse <- function(...) bad_input("distribution='", distribution$name, "' ", ...)
  if (is.matrix(y) != (distribution$name == "coxph")) {
    refuse("does not fit the target ", name, ": 'coxph' goes with Surv(time, status).")
  }
  if (two_class && !binary) {
    refuse(
      "needs two classes, but ", name, " has ", length(unique(y)),
      " values. Use 'multinomial' for classes or 'gaussian' for numbers."
    )
  }
  if (is.factor(y) && !two_class && distribution$name != "multinomial") {
    refuse("needs numbers, but ", name, " holds classes. Use 'bernoulli' or 'multinomial'.")
  }
  list(spec = distribution, two_class = two_class)
}

gbm_fit <- function(data, response, terms, offsets, args, weights, seed) {
  loadNamespace("gbm")
  y <- training_response(response, data)
  name <- text_of(str2lang(response))
  distribution <- gbm_distribution(args[["distribution"]], y, quoted(name))
  args$distribution <- distribution$spec
  if (distribution$spec$name == "coxph" && length(offsets) > 0) {
    bad_input("gbm cannot fit distribution='coxph' with an offset. Leave the offset out.")
  }
  classes <- if (distribution$two_class || distribution$spec$name == "multinomial") sort(unique(y))
  if (distribution$two_class) y <- as.numeric(y == classes[2])
  if (is.ordered(y)) class(y) <- "factor" # gbm 2.1 fails on an ordered response
  if (is.logical(y) && is.null(classes)) y <- as.numeric(y)

  inputs <- term_inputs(terms)
  require_rowwise(inputs, data)
  # Cross-validation looks transformed terms up as columns.
  for (input in Filter(Negate(is.symbol), inputs)) {
    data[[source_of(input)]] <- suppressWarnings(eval(input, data, formula_scope()))
  }
  data[[name]] <- y
  # R reads thousands of terms much faster as a dot.
  whole <- length(terms) > 500 && is.null(weights) &&
    identical(c(terms, offsets), vapply(lapply(setdiff(names(data), name), as.name), source_of, ""))
  right <- if (whole) "." else c(terms, offsets)
  formula <- stats::reformulate(right, as.name(name), env = formula_scope())
  # gbm looks for the weights among the columns, so they take a name that no column has.
  weights_name <- utils::tail(make.unique(c(names(data), "weights")), 1)
  data[[weights_name]] <- weights
  rows <- c(data = quote(data), if (!is.null(weights)) list(weights = as.name(weights_name)))
  # Any cluster gives the numbers of gbm's default, which is one worker for every core.
  if (isTRUE(args$cv.folds > 1) && is.null(args$n.cores)) {
    args$n.cores <- max(2, min(args$cv.folds, parallel::detectCores()), na.rm = TRUE)
  }
  set_seed(seed)
  fit <- eval(as.call(c(quote(gbm::gbm), formula = formula, rows, args)))
  list(fit = keep(gbm_tidy(fit)), classes = if (!is.null(classes)) describe_classes(classes))
}

# A formula's environment and a call made by do.call can each hold the training data.
gbm_tidy <- function(fit) {
  if (!is.null(fit$Terms)) environment(fit$Terms) <- globalenv()
  fit[["call"]] <- bare_call(fit[["call"]])
  fit[["m"]] <- bare_call(fit[["m"]])
  fit
}

# The trees' own columns. With `a:b` in the formula these differ from `var.names`.
gbm_inputs <- function(fit) {
  if (is.null(fit$Terms)) lapply(fit$var.names, as.name) else term_inputs(fit$var.names)
}

gbm_best_iteration <- function(fit) {
  if (fit$train.fraction < 1) {
    which.min(fit$valid.error)
  } else if (!is.null(fit$cv.error)) {
    which.min(fit$cv.error)
  } else {
    fit$n.trees
  }
}

# dismo's gbm.step calls every response y.data, and records the real name apart.
gbm_response <- function(fit) {
  step <- fit[["gbm.call"]]
  if (!is.null(step)) {
    name <- Filter(function(x) is.character(x) && !is.na(x), step[c("response.name", "gbm.y")])
    return(if (length(name) > 0) as.name(name[[1]]))
  }
  if (!is.null(fit$Terms)) {
    return(fit$Terms[[2]])
  }
  # gbm.fit calls every response "y" unless told otherwise.
  if (fit$response.name != "y") as.name(fit$response.name)
}

gbm_describe <- function(fit) {
  loadNamespace("gbm")
  if (length(fit$trees) == 0 || is.null(fit$var.levels)) {
    bad_model("This gbm object has no trees in the layout of the gbm package. Refit it with gbm.")
  }
  inputs <- gbm_inputs(fit)
  if (anyDuplicated(inputs)) bad_model("This gbm has duplicate column names. Rename and refit.")
  coded <- isTRUE(attr(fit$Terms, "dataClasses")[1] %in% c("factor", "ordered"))
  if (coded && fit$distribution$name != "multinomial") {
    bad_model("This gbm was fitted to a factor's codes as if they were numbers. Refit it.")
  }
  response <- gbm_response(fit)
  list(
    distribution = fit$distribution$name, alpha = fit$distribution$alpha,
    trees = fit$n.trees, best = c(gbm_best_iteration(fit), fit$n.trees)[1],
    rows = NROW(fit$fit), training_rows = fit$nTrain,
    names = vapply(inputs, text_of, ""), plain = vapply(inputs, is.symbol, TRUE),
    features = columns_in(inputs, vapply(inputs, text_of, "")),
    levels = lapply(fit$var.levels, function(x) if (is.character(x)) x),
    deciles = lapply(fit$var.levels, function(x) if (!is.character(x)) as.double(x)),
    by_set = fit$var.type > 0, classes = fit$classes,
    response = if (!is.null(response)) describe_response(response),
    offsets = lapply(gbm_offsets(fit), describe_response),
    omits_offset = !is.null(attr(fit$Terms, "offset")) || any(!is.na(fit[["data"]]$offset))
  )
}

gbm_offsets <- function(fit) variables_of(fit$Terms)[attr(fit$Terms, "offset")]

# Cox and pairwise models keep their rows sorted.
gbm_first_order <- function(fit) {
  order(or_else(fit$data$i.timeorder, or_else(fit$ord.group, seq_len(NROW(fit$fit)))))
}

# Whether `data` gives the response that keep.data stored; NA if it cannot tell.
gbm_confirms <- function(fit, source, data) {
  if (is.null(fit[["data"]]) || fit$distribution$name %in% c("multinomial", "coxph")) {
    return(NA)
  }
  y <- evaluate(source, data)
  if (!is.numeric(y) || length(unique(fit$data$y)) == 2) y <- as.numeric(factor(y))
  kept <- fit$data$y[gbm_first_order(fit)]
  if (length(unique(kept)) == 2) kept <- as.numeric(factor(kept))
  isTRUE(all.equal(kept, c(y), check.attributes = FALSE))
}

# The rows that keep.data stored, in their first order, if they are the untransformed columns.
gbm_kept_rows <- function(fit) {
  kept <- fit[["data"]]
  inputs <- gbm_inputs(fit)
  if (is.null(kept) || !all(vapply(inputs, is.symbol, TRUE))) {
    return(NULL)
  }
  x <- matrix(kept$x, ncol = length(inputs))
  rows <- gbm_first_order(fit)
  columns <- lapply(seq_along(inputs), function(j) {
    levels <- fit$var.levels[[j]]
    if (!is.character(levels)) {
      return(x[rows, j])
    }
    factor(levels[x[rows, j] + 1], levels, ordered = fit$var.type[j] == 0)
  })
  names(columns) <- vapply(inputs, text_of, "")
  response <- gbm_describe(fit)$response
  if (identical(response$name, response$columns) && !is.null(response)) {
    columns[[response$name]] <- if (is.null(fit$classes)) {
      kept$y[rows]
    } else {
      factor(fit$classes[max.col(matrix(kept$y, nrow(x)), "first")], fit$classes)
    }
  }
  frame_parts(columns)
}

gbm_check_terms <- function(fit, data) require_rowwise(gbm_inputs(fit), data)

gbm_scores <- function(fit, data, trees) {
  loadNamespace("gbm")
  inputs <- gbm_inputs(fit)
  for (j in which(!vapply(inputs, is.symbol, TRUE))) {
    value <- suppressWarnings(eval(inputs[[j]], data, formula_scope()))
    known <- fit$var.levels[[j]]
    # gbm would treat an unseen level of a term such as factor(x) as missing.
    unseen <- if (is.character(known)) setdiff(as.character(unique(value)), c(known, NA))
    if (length(unseen) > 0) {
      bad_input(
        "The term ", source_of(inputs[[j]]), " has levels that the model never saw: ",
        quoted(utils::head(unseen)), ". Pass a grid and data with its training values only."
      )
    }
  }
  # Without terms gbm takes columns by position, and skips a formula that is slow for thousands.
  if (!is.null(fit$Terms) && all(vapply(inputs, is.symbol, TRUE))) {
    fit$Terms <- NULL
    data <- data[vapply(inputs, text_of, "")]
  }
  # Silences gbm's warning that the offset is left out, which every label says already.
  if (!is.null(fit$Terms)) attr(fit$Terms, "offset") <- NULL
  matrix(stats::predict(fit, data, n.trees = trees, type = "link"), nrow(data))
}

# Only NA takes the missing branch. NaN, as from log(-1), goes right like infinity.
gbm_columns <- function(fit, data) {
  columns <- if (is.null(fit$Terms)) data else lapply(gbm_inputs(fit), eval, data, formula_scope())
  x <- as_columns(Map(recoded, columns, fit$var.levels, 0))
  replace(x, is.nan(x), Inf)
}

gbm_field <- function(trees, field) unlist(lapply(trees, `[[`, field), use.names = FALSE)

gbm_nodes <- function(fit, trees) {
  trees <- fit$trees[seq_len(trees * or_else(fit$num.classes, 1))]
  list(
    sizes = lengths(lapply(trees, `[[`, 1)),
    column = gbm_field(trees, 1), value = gbm_field(trees, 2), left = gbm_field(trees, 3),
    right = gbm_field(trees, 4), missing = gbm_field(trees, 5), cover = gbm_field(trees, 7),
    set_sizes = lengths(fit$c.splits), sets = as.integer(unlist(fit$c.splits)), base = fit$initF,
    by_set = fit$var.type > 0, n_scores = or_else(fit$num.classes, 1)
  )
}

gbm_accuracy <- function(fit) {
  best <- gbm_best_iteration(fit)
  if (fit$train.fraction < 1) {
    list(method = "Held-out", error = fit$valid.error[best])
  } else if (!is.null(fit$cv.error)) {
    list(method = "Cross-validated", error = fit$cv.error[best])
  }
}

# The arguments that grow this model again, or the names of those that cannot be told.
gbm_settings <- function(fit, data) {
  if (is.null(fit$Terms)) {
    return(list(unknown = "formula"))
  }
  recorded <- c("interaction.depth", "n.minobsinnode", "shrinkage", "bag.fraction", "var.monotone")
  # gbm.more() replaces the call, but not the model frame's.
  weighted <- "weights" %in% c(names(fit[["call"]]), names(fit[["m"]]))
  kept <- if (weighted && fit$distribution$name != "multinomial") fit$data$w[gbm_first_order(fit)]
  if (weighted && is.null(kept)) kept <- weights_from(fit[["m"]]$weights, data)
  list(
    args = c(fit[recorded], list(distribution = fit$distribution)), terms = fit$var.names,
    offsets = vapply(gbm_offsets(fit), source_of, ""),
    offset_columns = columns_in(gbm_offsets(fit)),
    weights = kept, lost_weights = weighted && is.null(kept)
  )
}

gbm_without_rows <- function(fit) {
  fit[["data"]] <- NULL
  if (!is.null(fit[["gbm.call"]])) { # what dismo adds
    fit$gbm.call$dataframe <- NULL
    fit[c("residuals", "weights")] <- NULL
  }
  gbm_tidy(fit)
}
