# The entries of the packages whose trees can be read. Beside the fields of families.R they have:
#
#   reader                the name of the Python reader
#   trees(fit, wanted)    what that reader takes; `wanted` has `trees`, `sparse` and `missing`
#   columns(fit, data)    the matrix that the trees split on, for what predict() is given
#   refusal(fit, discrete)  why those columns cannot be mapped to features, if they cannot
#
# Boosters also have `rounds`, `margins`, and `boost`, which fits one again.

recoded <- function(x, levels, first = 1) {
  if (is.character(levels)) match(as.character(x), levels) - 1 + first else as.double(x)
}

as_columns <- function(columns) matrix(unlist(columns, use.names = FALSE), ncol = length(columns))

model_frame <- function(terms, data, levels = NULL) {
  terms <- stats::delete.response(terms)
  stats::model.frame(terms, as.data.frame(data), na.action = stats::na.pass, xlev = levels)
}

booster_columns <- function(data) {
  if (is.data.frame(data)) {
    return(as_columns(lapply(data, function(x) recoded(x, levels(x), 0))))
  }
  as.matrix(data)
}

# For `largest` in inputs.R. A column that is never split can be in any unit.
largest_splits <- function(names, columns, splits) {
  tapply(abs(splits), factor(columns, names), max, default = 0)
}

random_forest_names <- function(fit) or_else(rownames(fit$importance), names(fit$importance))

random_forest_inputs <- function(fit, columns) {
  if (is.null(fit$forest)) bad_model("This randomForest has no trees. Refit with keep.forest=TRUE.")
  levels <- Filter(is.character, fit$forest$xlevels)
  inputs <- if (is.null(fit$terms)) {
    names <- random_forest_names(fit)
    # A matrix without names gets 1, 2, ...
    unnamed <- identical(names, as.character(seq_along(names))) && !all(names %in% columns)
    if (unnamed) {
      return(matrix_inputs(NULL, length(names), in_columns(fit$call$y)))
    }
    types <- stats::setNames(rep("number", length(names)), names)
    list(names = names, types = types, levels = levels, response = in_columns(fit$call$y))
  } else {
    with_offsets_omitted(terms_inputs(fit$terms, columns, levels), fit$terms)
  }
  if (length(text <- names(which(inputs$types[inputs$names] == "character"))) > 0) {
    bad_model(
      "randomForest codes the text columns ", quoted(text), " anew in every batch, so a row has ",
      "no one prediction. Make them factors, and refit."
    )
  }
  # It counts an ordered factor as one category.
  for (name in names(levels)) {
    inputs$types[name] <- if (fit$forest$ncat[name] == 1) "ordered" else "factor"
  }
  names <- random_forest_names(fit)
  splits <- fit$forest$nodestatus != -1 & fit$forest$bestvar > 0
  largest <- largest_splits(names, names[fit$forest$bestvar[splits]], fit$forest$xbestsplit[splits])
  c(inputs, list(y = fit$y, largest = largest))
}

random_forest_nodes <- function(fit) {
  forest <- fit$forest
  sizes <- c(forest$ndbigtree)
  used <- sequence(sizes, from = (seq_along(sizes) - 1) * nrow(forest$bestvar) + 1)
  child <- function(side, name) or_else(forest[[name]], forest$treemap[, side, ])[used]
  list(
    sizes = sizes, leaf = forest$nodestatus[used] == -1, column = forest$bestvar[used],
    split = forest$xbestsplit[used], value = forest$nodepred[used],
    left = child(1, "leftDaughter"), right = child(2, "rightDaughter"),
    by_set = unname(forest$ncat > 1), n_classes = length(fit$classes),
    correction = unname(fit$coefs)
  )
}

rpart_inputs <- function(fit, columns) {
  inputs <- with_offsets_omitted(any_family$inputs(fit, columns), fit$terms)
  y <- inputs$response
  if (fit$method == "poisson" && is.call(y) && identical(y[[1]], quote(cbind))) {
    inputs$response <- call("/", y[[3]], y[[2]]) # events over time
  }
  splits <- or_else(fit$splits, matrix(0, 0, 5))
  c(inputs, list(largest = largest_splits(inputs$names, rownames(splits), splits[, 4])))
}

rpart_columns <- function(fit, data) {
  frame <- model_frame(fit$terms, data, attr(fit, "xlevels"))
  frame[attr(attr(frame, "terms"), "offset")] <- NULL
  `colnames<-`(as_columns(lapply(frame, as.double)), names(frame))
}

rpart_nodes <- function(fit) {
  frame <- fit$frame
  count <- length(attr(fit, "ylevels"))
  columns <- vapply(predictors_of(fit$terms), text_of, "")
  shares <- if (count > 0) frame$yval2[, 1 + count + seq_len(count), drop = FALSE]
  splits <- or_else(fit$splits, matrix(0, 0, 5))
  list(
    number = as.double(row.names(frame)), leaf = frame$var == "<leaf>", size = frame$n,
    n_competing = frame$ncompete, n_surrogates = frame$nsurrogate,
    values = or_else(shares, cbind(frame$yval)),
    column = match(rownames(splits), columns) - 1, kind = splits[, 2], index = splits[, 4],
    directions = or_else(fit$csplit, matrix(2, 0, 1)) - 2, n_columns = length(columns),
    use_surrogates = fit$control$usesurrogate
  )
}

xgboost_inputs <- function(fit, columns) {
  names <- xgboost::getinfo(fit, "feature_name")
  count <- as.integer(xgboost::xgb.config(fit)$learner$learner_model_param$num_feature)
  inputs <- matrix_inputs(names, count, in_columns(attr(fit, "call")$y))
  categorical <- names[xgboost::getinfo(fit, "feature_type") %in% "c"]
  if (length(categorical) > 0) {
    inputs$matrix <- NULL
    inputs$types <- stats::setNames(ifelse(names %in% categorical, "factor", "number"), names)
  }
  inputs
}

xgboost_rounds <- function(fit) {
  best <- xgboost::xgb.attr(fit, "best_iteration")
  count <- xgboost::xgb.get.num.boosted.rounds(fit)
  list(count = count, best = if (!is.null(best)) as.integer(best) + 1)
}

# With the text of its `first` rounds, and its configuration.
xgboost_start <- function(fit, first) {
  rounds <- xgboost_rounds(fit)
  settings <- xgboost::xgb.config(fit)
  settings$learner$generic_param <- NULL
  text <- if (settings$learner$gradient_booster$name != "gblinear") {
    start <- xgboost::xgb.slice.Booster(fit, 1, min(first, rounds$count))
    rawToChar(xgboost::xgb.save.raw(start, "json"))
  }
  call <- attr(fit, "call")
  margin <- or_else(call$base_margin, if (is.call(call$data)) call$data$base_margin)
  settings <- as.character(jsonlite::toJSON(settings, auto_unbox = TRUE))
  kept <- list(has_call = !is.null(call), margin = !is.null(margin))
  c(rounds, kept, list(text = text, settings = settings))
}

xgboost_predict <- function(fit, ...) utils::getS3method("predict", "xgb.Booster")(fit, ...)

xgboost_leaves <- function(model, data, rounds) {
  x <- as_trained(data, model$inputs)
  matrix(xgboost_predict(model$fit, x, predleaf = TRUE, iterationrange = c(1, rounds)), nrow(data))
}

xgboost_boost <- function(fit, x, by_row, parameters, rounds, seed) {
  rows <- xgboost::xgb.DMatrix(
    x, by_row$y, weight = by_row$weights, base_margin = by_row$margin, nthread = 1
  )
  again <- xgboost::xgb.train(c(parameters, seed = seed), rows, rounds, verbose = 0)
  structure(again, class = class(fit), metadata = attr(fit, "metadata"))
}

lightgbm_boost <- function(fit, x, by_row, parameters, rounds, seed) {
  # Read from a file, a booster has every parameter under its one main name.
  file <- tempfile()
  on.exit(unlink(file))
  lightgbm::lgb.save(fit, file, num_iteration = 1L)
  stored <- lightgbm::lgb.load(file)$params
  anew <- "seed$|^early_stopping|^(num_iterations|metric|categorical_feature|interaction_c.*)$"
  settings <- stored[!grepl(anew, names(stored))]
  settings[c("seed", "num_threads", "verbosity")] <- list(seed, 1L, -1L)
  # R counts the columns from 1.
  groups <- lapply(asplit_rows(stored$interaction_constraints), `+`, 1L)
  if (length(groups) > 0) settings$interaction_constraints <- groups
  rows <- lightgbm::lgb.Dataset(
    x, label = by_row$y, weight = by_row$weights, init_score = by_row$margin,
    categorical_feature = if (length(parameters$categorical) > 0) parameters$categorical + 1
  )
  again <- lightgbm::lgb.train(settings, rows, as.integer(rounds), verbose = -1)
  again$data_processor <- fit$data_processor
  again
}

asplit_rows <- function(x) if (is.matrix(x)) lapply(asplit(x, 1), c) else x

tree_families <- list(
  ranger = list(
    classes = "ranger", package = "ranger", reader = "ranger",
    inputs = function(fit, columns) {
      names <- fit$forest$independent.variable.names
      list(names = names, levels = fit$forest$covariate.levels, response = ranger_formula(fit)[[2]])
    },
    about = function(fit) if (fit$treetype == "Survival") score_of() else plain_mean(),
    trees = function(fit, wanted) ranger_nodes(fit, fit$num.trees),
    class_labels = function(fit) ranger_classes(fit)$levels,
    importance = function(fit) ranger_importance(fit),
    reweights = function(fit) ranger_reweights(fit),
    columns = function(fit, data) {
      names <- fit$forest$independent.variable.names
      levels <- or_else(fit$forest$covariate.levels, vector("list", length(names)))
      as_columns(Map(recoded, as.data.frame(data)[names], levels))
    }
  ),
  gbm = list(
    classes = "gbm", package = "gbm", reader = "gbm",
    inputs = function(fit, columns) {
      levels <- stats::setNames(fit$var.levels, vapply(gbm_inputs(fit), text_of, ""))
      list(names = columns_in(gbm_inputs(fit)), levels = Filter(is.character, levels))
    },
    about = function(fit) list(objective = fit$distribution$name, alpha = fit$distribution$alpha),
    trees = function(fit, wanted) gbm_nodes(fit, or_else(wanted$trees, fit$n.trees)),
    class_labels = function(fit) fit$classes,
    importance = function(fit) gbm_importance(fit, fit$n.trees),
    columns = function(fit, data) gbm_columns(fit, as.data.frame(data)),
    refusal = function(fit, discrete) terms_refusal(gbm_inputs(fit), discrete)
  ),
  randomForest = list(
    classes = "randomForest", package = "randomForest", reader = "random_forest",
    inputs = random_forest_inputs,
    predict = function(fit, data) {
      unclass(stats::predict(fit, data, type = if (is.null(fit$classes)) "response" else "prob"))
    },
    about = function(fit) mean_of("identity", votes = TRUE, cutoff = unname(fit$forest$cutoff)),
    trees = function(fit, wanted) random_forest_nodes(fit),
    class_labels = function(fit) fit$classes,
    importance = function(fit) random_forest_importance(fit),
    reweights = function(fit) {
      sizes <- if_it_works(eval(fit$call$sampsize, globalenv()))
      given_in_call(fit, "classwt") || length(sizes) > 1 && !given_in_call(fit, "strata")
    },
    arguments = function(fit) list(ntree = fit$ntree, mtry = fit$mtry),
    columns = function(fit, data) {
      if (!is.null(fit$terms)) data <- model_frame(fit$terms, data)
      names <- random_forest_names(fit)
      data.matrix(if (all(names %in% colnames(data))) data[, names, drop = FALSE] else data)
    },
    refusal = function(fit, discrete) formula_refusal(fit$terms, discrete)
  ),
  rpart = list(
    classes = "rpart", package = "rpart", reader = "rpart",
    inputs = rpart_inputs, predict = predict_as(), labels = predict_as(type = "class"),
    link = function(fit, data) log(stats::predict(fit, data)),
    about = function(fit) {
      switch(fit$method,
        anova = plain_mean(),
        exp = score_of("relative event rate"),
        poisson = mean_of("log"),
        score_of()
      )
    },
    trees = function(fit, wanted) c(rpart_nodes(fit), list(can_be_missing = wanted$missing)),
    class_labels = function(fit) attr(fit, "ylevels"),
    importance = function(fit) rpart_importance(fit),
    reweights = function(fit) "prior" %in% names(fit$call$parms),
    arguments = function(fit) if (given_in_call(fit, "control")) list(control = fit$control),
    columns = rpart_columns,
    refusal = function(fit, discrete) formula_refusal(fit$terms, discrete)
  ),
  xgboost = list(
    classes = c("xgboost", "xgb.Booster"), package = "xgboost", reader = "xgboost",
    inputs = xgboost_inputs, predict = predict_as(),
    about = function(fit) {
      objective <- xgboost::xgb.config(fit)$learner$objective
      alpha <- objective$quantile_loss_param$quantile_alpha
      call <- attr(fit, "call")
      # With the user's own objective it records the default one, and predicts raw scores.
      own <- !is.character(or_else(call$objective, "")) && is.null(attr(fit, "params")$objective)
      if (own && objective$name == "reg:squarederror") objective$name <- "custom"
      list(objective = objective$name, alpha = as.double(gsub("[][()]", "", alpha)))
    },
    reweights = function(fit) {
      weight <- xgboost::xgb.config(fit)$learner$objective$reg_loss_param$scale_pos_weight
      any(as.double(weight) != 1)
    },
    trees = function(fit, wanted) {
      text <- rawToChar(xgboost::xgb.save.raw(fit, "json"))
      rounds <- or_else(wanted$trees, xgboost_rounds(fit)$best)
      list(text = text, rounds = rounds, sparse = wanted$sparse)
    },
    rounds = xgboost_start, boost = xgboost_boost,
    class_labels = function(fit) attr(fit, "metadata")$y_levels,
    margins = function(fit, data, rounds, from_zero) {
      ask <- function(...) {
        xgboost_predict(fit, data, outputmargin = TRUE, iterationrange = c(1, rounds), ...)
      }
      # Without a margin it adds a base_score, which a fit with one never used.
      if (from_zero) ask(base_margin = 0 * ask()) else ask()
    },
    columns = function(fit, data) booster_columns(data)
  ),
  lightgbm = list(
    classes = "lgb.Booster", package = "lightgbm", reader = "lightgbm",
    inputs = function(fit, columns) {
      fit$restore_handle()
      header <- strsplit(fit$save_model_to_string(1L), "\n", fixed = TRUE)[[1]]
      line <- grep("^feature_names=", header, value = TRUE)
      names <- strsplit(sub("^feature_names=", "", line), " ", fixed = TRUE)[[1]]
      # It writes a space in a name as an underscore.
      spelled <- columns[match(names, gsub(" ", "_", columns, fixed = TRUE))]
      if (length(columns) > 0) names <- ifelse(names %in% columns | is.na(spelled), names, spelled)
      matrix_inputs(if (names[1] != "Column_0") names, length(names))
    },
    predict = predict_as(),
    about = function(fit) list(objective = fit$params$objective),
    trees = function(fit, wanted) {
      list(text = fit$save_model_to_string(as.integer(or_else(wanted$trees, fit$best_iter))))
    },
    reweights = function(fit) {
      text <- fit$save_model_to_string(1L)
      grepl("is_unbalance: 1|scale_pos_weight: (?!1])", text, perl = TRUE)
    },
    boost = lightgbm_boost,
    rounds = function(fit, first) {
      best <- if (fit$best_iter > 0) fit$best_iter
      list(count = fit$current_iter(), best = best, text = fit$save_model_to_string(1L))
    },
    class_labels = function(fit) fit$data_processor$factor_levels,
    margins = function(fit, data, rounds, from_zero) {
      stats::predict(fit, data, type = "raw", num_iteration = rounds)
    },
    columns = function(fit, data) booster_columns(data)
  )
)
