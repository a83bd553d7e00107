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

# gbm's Cox code ends the whole process if a tree finds no split in its bag of rows.
# That takes a bag with no event, or with too few rows on one side of every cut.
require_cox_splits <- function(columns, y, args) {
  settings <- utils::modifyList(as.list(formals(gbm::gbm)), args)
  grown <- seq_len(floor(settings$train.fraction * nrow(y)))
  held_out <- if (settings$cv.folds > 1) 1 / settings$cv.folds else 0
  bag <- floor(settings$bag.fraction * length(grown) * (1 - held_out))
  chance_of_fewer <- function(needed, rows) {
    stats::phyper(needed - 1, rows, length(grown) - rows, bag)
  }
  chances <- vapply(columns, function(x) {
    counts <- tabulate(factor(x[grown]))
    sides <- if (length(counts) > 2) 2 else 1
    chance_of_fewer(sides * settings$n.minobsinnode, sum(counts) - max(counts))
  }, 0)
  if (settings$n.trees * (min(chances) + chance_of_fewer(1, sum(y[grown, 2]))) > 0.001) {
    bad_input(
      "With so few rows, events or distinct values a tree may find no split, and gbm's Cox ",
      "model then crashes. Lower n_minobsinnode or raise bag_fraction."
    )
  }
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
  if (is.matrix(y)) require_cox_splits(data[vapply(inputs, text_of, "")], y, args)
  data[[name]] <- y
  formula <- stats::reformulate(c(terms, offsets), as.name(name), env = formula_scope())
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
  response <- if (is.null(fit$Terms)) as.name(fit$response.name) else fit$Terms[[2]]
  # gbm.fit calls every response "y" unless told otherwise.
  named <- !is.null(fit$Terms) || fit$response.name != "y"
  list(
    distribution = fit$distribution$name, alpha = fit$distribution$alpha,
    trees = fit$n.trees, best = c(gbm_best_iteration(fit), fit$n.trees)[1],
    rows = NROW(fit$fit), training_rows = fit$nTrain,
    names = vapply(inputs, text_of, ""), plain = vapply(inputs, is.symbol, TRUE),
    features = columns_in(inputs, vapply(inputs, text_of, "")),
    levels = lapply(fit$var.levels, function(x) if (is.character(x)) x),
    deciles = lapply(fit$var.levels, function(x) if (!is.character(x)) as.double(x)),
    by_set = fit$var.type > 0, classes = fit$classes,
    response = if (named) describe_response(response),
    offset = !is.null(attr(fit$Terms, "offset")) || any(!is.na(fit[["data"]]$offset))
  )
}

# The rows that keep.data stored, in their first order, if they are the untransformed columns.
gbm_kept_rows <- function(fit) {
  kept <- fit[["data"]]
  inputs <- gbm_inputs(fit)
  if (is.null(kept) || !all(vapply(inputs, is.symbol, TRUE))) {
    return(NULL)
  }
  x <- matrix(kept$x, ncol = length(inputs))
  rows <- order(or_else(kept$i.timeorder, or_else(fit$ord.group, seq_len(nrow(x)))))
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
  # Silences gbm's warning that the offset is left out, which every label says already.
  if (!is.null(fit$Terms)) attr(fit$Terms, "offset") <- NULL
  matrix(stats::predict(fit, data, n.trees = trees, type = "link"), nrow(data))
}

gbm_field <- function(trees, field) unlist(lapply(trees, `[[`, field), use.names = FALSE)

gbm_nodes <- function(fit, trees) {
  trees <- fit$trees[seq_len(trees * or_else(fit$num.classes, 1))]
  list(
    sizes = lengths(lapply(trees, `[[`, 1)),
    column = gbm_field(trees, 1), value = gbm_field(trees, 2), left = gbm_field(trees, 3),
    right = gbm_field(trees, 4), missing = gbm_field(trees, 5), cover = gbm_field(trees, 7),
    set_sizes = lengths(fit$c.splits), sets = as.integer(unlist(fit$c.splits)), base = fit$initF
  )
}

# Summed improvement: the trees' columns by classes.
gbm_influence <- function(fit, trees) {
  classes <- or_else(fit$num.classes, 1)
  trees <- fit$trees[seq_len(trees * classes)]
  class <- rep((seq_along(trees) - 1) %% classes, lengths(lapply(trees, `[[`, 1)))
  column <- factor(gbm_field(trees, 1), seq_along(fit$var.type) - 1)
  tapply(gbm_field(trees, 6), list(column, class), sum, default = 0)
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
gbm_settings <- function(fit) {
  if (is.null(fit$Terms)) {
    return(list(unknown = "formula"))
  }
  recorded <- c("interaction.depth", "n.minobsinnode", "shrinkage", "bag.fraction", "var.monotone")
  offsets <- as.list(attr(fit$Terms, "variables"))[-1][attr(fit$Terms, "offset")]
  list(
    args = c(fit[recorded], list(distribution = fit$distribution)), terms = fit$var.names,
    offsets = vapply(offsets, source_of, ""), offset_columns = columns_in(offsets),
    unknown = intersect("weights", names(fit[["call"]]))
  )
}

gbm_without_rows <- function(fit) {
  fit[["data"]] <- NULL
  gbm_tidy(fit)
}
