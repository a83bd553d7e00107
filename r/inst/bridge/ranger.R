# ranger forests: fit, describe, predict, export.

# ranger turns `a:b` into a product column, and leaves it to the caller at prediction.
ranger_inputs <- function(data, products) {
  for (name in products) {
    data[[name]] <- Reduce(`*`, data[strsplit(name, ":", fixed = TRUE)[[1]]])
  }
  data
}

# ranger's compiled code prints the cause of a failure, then raises "internal error".
with_printed_errors <- function(expr) {
  printed <- textConnection(NULL, "w")
  before <- getConnection(sink.number("message"))
  sink(printed, type = "message")
  on.exit({
    sink(before, type = "message")
    close(printed)
  })
  withCallingHandlers(expr, error = function(e) {
    cause <- textConnectionValue(printed)
    if (length(cause) > 0) stop(sub(" Ranger will EXIT now.", "", cause[1]), call. = FALSE)
  })
}

# The bytes that growing a survival forest takes: each leaf holds a hazard for every time.
# The rows to a leaf were measured on simulated data, and a fit holds about four copies at once.
ranger_survival_bytes <- function(y, args) {
  setting <- function(name, default) max(or_else(args[[name]], default))
  events <- y[y[, 2] == 1, 1]
  keeps_censored <- package_version(package_version_of("ranger")) < "0.16.0"
  times <- length(unique(if (keeps_censored) y[, 1] else events))
  if (!is.null(asked <- args[["time.interest"]])) {
    times <- if (length(asked) > 1) length(asked) else min(times, asked)
  }
  rows_to_a_leaf <- max(4, 0.45 * setting("min.node.size", 3), 1.3 * setting("min.bucket", 3))
  leaves <- min(nrow(y) / rows_to_a_leaf, length(events)) * setting("sample.fraction", 1)
  if (setting("max.depth", 0) > 0) leaves <- min(leaves, 2^args[["max.depth"]])
  4 * 8 * times * (leaves * setting("num.trees", 500) + nrow(y))
}

# ranger matches a value for each class to the classes in the order in which the rows have them.
ranger_by_appearance <- c("min.node.size", "min.bucket")

ranger_classes_as_met <- function(fit) {
  ranger_classes(fit)$levels[rank(fit$forest$class.values)]
}

# An argument's value, where it can still be had. parsnip passes its arguments as quosures.
ranger_argument <- function(fit, name) {
  value <- if_it_works(eval(ranger_call(fit)[[name]], globalenv()))
  if (inherits(value, "formula")) if_it_works(eval(value[[2]], environment(value))) else value
}

ranger_reweights <- function(fit) {
  value <- function(name) ranger_argument(fit, name)
  weighted <- "class.weights" %in% names(fit$call) && length(unique(value("class.weights"))) != 1
  weighted || length(value("sample.fraction")) > 1
}

ranger_fit <- function(data, response, terms, args, weights, seed, memory) {
  y <- training_response(response, data)
  if (is.matrix(y) && (needed <- ranger_survival_bytes(y, args)) > memory) {
    bad_input(
      "This survival forest would need about ", round(needed / 1e9), " GB, and the machine has ",
      round(memory / 1e9), " GB: every leaf holds a hazard for every time. Keep fewer times, with ",
      "time_interest=100 (from ranger 0.16) or by rounding them, or grow fewer trees."
    )
  }
  exprs <- lapply(terms, str2lang)
  plain <- vapply(exprs, is.symbol, TRUE)
  for (expr in exprs[!plain]) {
    columns <- all.vars(expr)
    if (!all(vapply(data[columns], is.numeric, TRUE)) || any(make.names(columns) != columns)) {
      bad_input(
        "ranger takes the term ", source_of(expr), " only for numeric columns with plain names. ",
        "Leave it out: trees find interactions themselves."
      )
    }
  }
  x <- ranger_inputs(data, terms[!plain])[vapply(exprs, text_of, "")]
  gaps <- names(x)[vapply(x, anyNA, TRUE)]
  learns <- !is.matrix(y) && package_version(package_version_of("ranger")) >= "0.17.0"
  if (length(gaps) > 0 && !learns && !identical(args$na.action, "na.omit")) {
    bad_input(
      "ranger cannot grow this forest with missing values, which ", quoted(gaps), " have. ",
      "It takes them from version 0.17, but not for survival. Fill them or drop those rows."
    )
  }
  categorical <- is.factor(y) || is.logical(y)
  if (categorical && is.null(args$probability) && !isTRUE(args$classification)) {
    args$probability <- TRUE
  }
  classes <- if (is.logical(y)) describe_classes(c(FALSE, TRUE))
  by_class <- c("class.weights", "sample.fraction", "min.node.size", "min.bucket")
  # ranger matches a value for each class to the classes only if the target is a factor.
  classifies <- isTRUE(args$probability) || isTRUE(args$classification) || is.logical(y)
  if (any(lengths(args[by_class]) > 1) && classifies && !is.factor(y)) {
    classes <- describe_classes(sort(unique(y)))
    y <- factor(y, labels = classes$levels)
  }
  for (name in names(Filter(is.list, args[intersect(by_class, names(args))]))) {
    args[[name]] <- unname(unlist(args[[name]])[as.character(unique(y))])
  }
  set_seed(seed) # quantile forests draw from R's stream as well
  # ranger reads seed 0 as "random".
  if (!is.null(seed)) args$seed <- if (seed == 0) 1234567891 else seed
  rows <- alist(x = x, y = y, case.weights = weights)
  fit <- with_printed_errors(eval(as.call(c(quote(ranger::ranger), rows, args))))

  formula <- stats::reformulate(terms, str2lang(response))
  fit$call <- bare_call(as.call(c(
    quote(ranger::ranger), formula = formula, data = quote(data),
    if (!is.null(weights)) rows["case.weights"], args
  )))
  # Before 0.15 ranger stores no levels, though its predict matches by label once they are there.
  if (is.null(fit$forest$covariate.levels) && any(vapply(x, is.factor, TRUE))) {
    fit$forest$covariate.levels <- lapply(x, levels)
  }
  if (!is.null(fit$inbag.counts)) fit$inbag.counts <- lapply(fit$inbag.counts, as.integer)
  list(fit = keep(fit), classes = classes)
}

ranger_call <- function(fit) {
  call <- if_it_works(as.list(match.call(ranger::ranger, fit$call))[-1])
  constant <- function(arg) {
    is.language(arg) && all(all.names(arg) %in% c("c", "/", "*", "-", "(", "T", "F"))
  }
  if (!is.null(call)) lapply(call, function(arg) if (constant(arg)) eval(arg, baseenv()) else arg)
}

# The formula as written in the call; `dependent.variable.name` says y for log(y).
ranger_formula <- function(fit) {
  formula <- ranger_call(fit)[["formula"]]
  if (is.call(formula) && text_of(formula[[1]]) %in% c("as.formula", "formula")) {
    formula <- formula[[2]]
  }
  if (is.character(formula)) formula <- str2lang(formula)
  if (is.call(formula) && identical(formula[[1]], quote(`~`))) formula
}

ranger_response <- function(fit) {
  if (!is.null(ranger_formula(fit))) {
    return(describe_response(ranger_formula(fit)[[2]]))
  }
  if (!is.null(y <- in_columns(ranger_call(fit)[["y"]]))) {
    return(describe_response(y))
  }
  named <- Filter(is.character, ranger_call(fit))
  name <- or_else(fit$dependent.variable.name, named[["dependent.variable.name"]])
  status <- or_else(fit$status.variable.name, named[["status.variable.name"]])
  if (!is.null(status)) {
    describe_response(call("Surv", as.name(name), as.name(status)))
  } else if (!is.null(name)) {
    describe_response(as.name(name))
  }
}

# Whether `data` gives the response that the forest was grown on; NA if it cannot tell.
ranger_confirms <- function(fit, source, data) {
  if (length(fit$predictions) == 0 && fit$treetype != "Survival") {
    return(NA)
  }
  ranger_was_given(fit, if_it_works(suppressWarnings(evaluate(source, data))))
}

ranger_confirmed_response <- function(fit, response, name, data) {
  if (is.null(name)) {
    return(if (isTRUE(ranger_confirms(fit, response, data))) describe_response(str2lang(response)))
  }
  confirmed_response(name, data, function(y) ranger_was_given(fit, y))
}

# This goes by the stored out-of-bag error.
ranger_was_given <- function(fit, y) {
  if (NROW(y) != fit$num.samples) {
    return(FALSE)
  }
  if (fit$treetype == "Survival") {
    times <- fit$unique.death.times
    return(is.matrix(y) && (setequal(times, y[y[, 2] == 1, 1]) || setequal(times, y[, 1])))
  }
  oob <- fit$predictions
  if (length(oob) == 0 || fit$treetype == "Regression" && !is.numeric(y)) {
    return(FALSE)
  }
  errors <- switch(fit$treetype,
    Regression = (oob - y)^2,
    Classification = if (is.factor(oob)) as.character(oob) != as.character(y) else oob != y,
    (1 - oob[cbind(seq_along(y), match(as.character(y), colnames(oob)))])^2
  )
  isTRUE(all.equal(mean(errors, na.rm = TRUE), fit$prediction.error))
}

ranger_classes <- function(fit) {
  values <- sort(fit$forest$class.values)
  spelled <- c(colnames(fit$predictions), rownames(fit$confusion.matrix))
  if (!is.null(fit$forest$levels)) {
    describe_classes(fit$forest$levels[values])
  } else if (length(values) > 0) {
    describe_classes(if ("TRUE" %in% spelled) as.logical(values) else values)
  }
}

ranger_describe <- function(fit) {
  version <- package_version_of("ranger")
  forest <- fit$forest
  if (is.null(forest$child.nodeIDs)) {
    bad_model("This forest was grown with write.forest=FALSE, so it has no trees. Refit with TRUE.")
  }
  if (!is.null(forest$dependent.varID)) {
    bad_model("This forest was grown by ranger before 0.11.5. Refit it with a current ranger.")
  }
  names <- forest$independent.variable.names
  call <- ranger_call(fit)
  # Only a formula makes product columns; through x and y, `a:b` is a name like any other.
  by_formula <- !is.null(call[["formula"]])
  formula <- ranger_formula(fit)
  products <- if (by_formula) grep(":", names, fixed = TRUE, value = TRUE) else character()
  mode <- call[["respect.unordered.factors"]]
  times <- forest$unique.death.times
  # Before 0.16 the times include censoring times, at which the hazard does not rise.
  events <- if (is.matrix(fit$chf)) times[which(diff(c(0, colMeans(fit$chf, na.rm = TRUE))) > 0)]
  list(
    type = forest$treetype, trees = forest$num.trees, rows = fit$num.samples, names = names,
    products = setdiff(products, all.vars(formula)),
    levels = unname(or_else(forest$covariate.levels, vector("list", length(names)))),
    by_set = !as.logical(forest$is.ordered)[seq_along(names)],
    classes = ranger_classes(fit),
    times = times, events = if (length(events) > 0) events else times,
    quantiles = !is.null(fit$random.node.values),
    response = ranger_response(fit),
    formula_hidden = is.null(formula) && is.null(call[["dependent.variable.name"]]) &&
      is.null(in_columns(call[["y"]])),
    resorted = is.language(mode) || isTRUE(mode %in% c("order", TRUE)),
    takes_missing = package_version(version) >= "0.17.0", reweighted = ranger_reweights(fit)
  )
}

ranger_with_levels <- function(fit, levels) {
  fit$forest$covariate.levels <- stats::setNames(levels, fit$forest$independent.variable.names)
  keep(fit)
}

# Rows by scores. `oob` (rows by trees) limits each row to some of the trees;
# `steps` are positions among the event times, 0 for a time before the first.
ranger_scores <- function(fit, data, products, trees, steps, quantiles, oob, threads) {
  loadNamespace("ranger")
  forest <- fit$forest
  data <- ranger_inputs(data, products)
  n <- nrow(data)
  predicted <- function(...) {
    stats::predict(fit, data, num.threads = threads, verbose = FALSE, seed = 1, ...)
  }
  if (!is.null(quantiles)) {
    # ranger's own num.trees fails for quantiles; it skips the missing values of later trees.
    fit$random.node.values[, -seq_len(trees)] <- NA
    return(matrix(predicted(type = "quantiles", quantiles = quantiles)$predictions, n))
  }
  votes <- forest$treetype == "Classification"
  by_tree <- votes || !is.null(oob)
  answer <- predicted(num.trees = trees, predict.all = by_tree)
  answer <- or_else(answer$chf, answer$predictions)
  over_trees <- function(x) {
    x <- matrix(x, n)
    if (is.null(oob)) rowMeans(x) else rowSums(x * oob) / rowSums(oob)
  }
  if (votes) {
    share <- function(class) over_trees(answer == class)
    return(matrix(vapply(sort(forest$class.values), share, numeric(n)), n))
  }
  width <- length(answer) / n / if (by_tree) trees else 1
  columns <- switch(forest$treetype,
    Regression = 1,
    Survival = steps,
    # Columns are named, by label, only if the response was a factor.
    if (is.null(forest$levels)) {
      order(forest$class.values)
    } else {
      match(forest$levels[sort(forest$class.values)], colnames(answer))
    }
  )
  dim(answer) <- c(n, width, if (by_tree) trees else 1)
  score <- function(k) if (k == 0) numeric(n) else over_trees(answer[, k, ])
  matrix(vapply(columns, score, numeric(n)), n)
}

# `steps` are as for ranger_scores. With `quantiles`, a leaf holds one of its responses.
# `holding` is what to tell of the leaves: "vectors", "rises" of the hazard, or "nothing".
ranger_nodes <- function(fit, trees, steps = NULL, quantiles = FALSE, holding = "vectors") {
  forest <- fit$forest
  used <- seq_len(trees)
  child <- function(side) unlist(lapply(forest$child.nodeIDs[used], `[[`, side))
  list(
    sizes = lengths(forest$split.values[used]),
    column = unlist(forest$split.varIDs[used]), value = unlist(forest$split.values[used]),
    left = child(1), right = child(2),
    missing = if (length(forest$child.nodeIDs[[1]]) > 2) child(3),
    by_set = !as.logical(forest$is.ordered)[seq_along(forest$independent.variable.names)],
    class_values = forest$class.values, trees_apart = quantiles,
    vectors = if (holding == "vectors") ranger_vectors(fit, used, steps, quantiles),
    rises = if (holding == "rises") ranger_rises(forest, used, steps)
  )
}

# The vectors of the leaves, one after another; NULL if each leaf is one number.
ranger_vectors <- function(fit, used, steps, quantiles) {
  forest <- fit$forest
  leaves <- function(tree) which(forest$child.nodeIDs[[tree]][[1]] == 0)
  if (quantiles) {
    unlist(lapply(used, function(tree) fit$random.node.values[, tree][leaves(tree)]))
  } else if (is.null(steps)) {
    counts <- forest$terminal.class.counts
    if (!is.null(forest$num.samples.nodes) && !is.null(counts)) { # node.stats fills inner nodes too
      counts[used] <- lapply(used, function(tree) counts[[tree]][leaves(tree)])
    }
    unlist(counts[used])
  } else {
    unlist(lapply(used, function(tree) ranger_hazards(forest, tree, steps)))
  }
}

# Steps by the leaves of one tree: the cumulative hazard.
ranger_hazards <- function(forest, tree, steps) {
  leaves <- forest$chf[[tree]][forest$child.nodeIDs[[tree]][[1]] == 0]
  chf <- matrix(unlist(leaves), length(forest$unique.death.times))
  chf[pmax(steps, 1), , drop = FALSE] * (steps > 0)
}

# At which of the ascending `steps` each leaf's hazard rises, and by how much. It does so only at
# its own few events.
ranger_rises <- function(forest, used, steps) {
  by_tree <- lapply(used, function(tree) {
    rises <- diff(ranger_hazards(forest, tree, c(0, steps)))
    at <- which(rises != 0 | is.na(rises))
    list(counts = tabulate((at - 1) %/% length(steps) + 1, ncol(rises)), at = at, sizes = rises[at])
  })
  joined <- function(name) unlist(lapply(by_tree, `[[`, name))
  list(counts = joined("counts"), at = (joined("at") - 1) %% length(steps), sizes = joined("sizes"))
}

ranger_out_of_bag <- function(fit) {
  if (!is.null(fit$inbag.counts)) do.call(cbind, lapply(fit$inbag.counts, `==`, 0))
}

# The out-of-bag predictions that ranger stored, for `rows`, to compare with ours.
ranger_stored_oob <- function(fit, rows) {
  stored <- or_else(fit$chf, fit$predictions)
  if (length(stored) == 0) {
    return(NULL)
  }
  values <- sort(fit$forest$class.values)
  switch(fit$forest$treetype,
    Regression = stored[rows],
    Survival = stored[rows, ncol(stored)],
    Classification = match(as.numeric(stored[rows]), values) - 1,
    stored[rows, if (is.null(fit$forest$levels)) which.min(fit$forest$class.values) else 1]
  )
}

# hshrink() leaves no mark, but the leaves then differ from the node statistics that it needs.
ranger_is_shrunk <- function(fit) {
  forest <- fit$forest
  leaf <- forest$child.nodeIDs[[1]][[1]] == 0
  if (is.null(forest$num.samples.nodes)) {
    FALSE
  } else if (fit$treetype == "Regression") {
    any(forest$split.values[[1]][leaf] != forest$node.predictions[[1]][leaf])
  } else if (fit$treetype == "Probability estimation") {
    sizes <- forest$num.samples.nodes[[1]][leaf]
    counts <- unlist(Map(`*`, forest$terminal.class.counts[[1]][leaf], sizes))
    any(abs(counts - round(counts)) > 1e-8)
  } else {
    FALSE
  }
}

ranger_accuracy <- function(fit) list(error = fit$prediction.error, r_squared = fit$r.squared)

# The arguments that grow this forest again, or the names of those that cannot be told.
ranger_settings <- function(fit, data) {
  call <- ranger_call(fit)
  if (is.null(call)) {
    return(list(unknown = "call"))
  }
  recorded <- c(
    "num.trees", "mtry", "min.node.size", "splitrule", "replace", "max.depth", "num.random.splits"
  )
  args <- fit[intersect(recorded, names(fit))]
  args$probability <- fit$treetype == "Probability estimation"
  args$classification <- fit$treetype == "Classification"
  args$quantreg <- !is.null(fit$random.node.values)
  args$importance <- fit$importance.mode
  weights <- if (!is.null(call[["case.weights"]])) weights_from(call[["case.weights"]], data)
  harmless <- c(
    "case.weights",
    "formula", "data", "x", "y", "dependent.variable.name", "status.variable.name", "seed",
    "num.threads", "verbose", "keep.inbag", "importance", "write.forest", "oob.error",
    "local.importance", "scale.permutation.importance", "save.memory", "node.stats"
  )
  rest <- call[setdiff(names(call), c(names(args), harmless))]
  literal <- vapply(rest, function(value) !is.recursive(value) && !is.symbol(value), TRUE)
  names <- fit$forest$independent.variable.names
  products <- ranger_describe(fit)$products
  list(
    args = c(args, rest[literal]), unknown = names(rest)[!literal], weights = weights,
    lost_weights = is.null(weights) && !is.null(call[["case.weights"]]),
    terms = ifelse(names %in% products, names, vapply(lapply(names, as.name), source_of, ""))
  )
}

ranger_without_rows <- function(fit) {
  fit$call <- bare_call(fit$call)
  fit
}
