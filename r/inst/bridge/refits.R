# Fitting a model again that was fitted elsewhere: by its own call, or by its family's `train`.

# The names that a fit's call could read from the data, such as w in `weights = d$w`.
names_in_arguments <- function(fit) {
  words <- function(x) if (is.call(x)) unlist(lapply(as.list(x), words)) else if (is_word(x)) x
  is_word <- function(x) is.symbol(x) || is.character(x) && length(x) == 1
  role <- if (inherits(fit, "workflow")) fit$pre$actions$case_weights$col
  weights <- if (is.environment(fit)) fit$state$train_task$col_roles$weights_learner
  calls <- list(if_it_works(stats::getCall(fit)), if (!is.null(role)) rlang::quo_squash(role))
  as.character(c(unlist(lapply(calls, words)), weights))
}

# An argument's value: from the columns of `data`, or else from where the model was fitted.
argument_value <- function(expr, data, env) {
  plain <- in_columns(expr)
  in_data <- !is.null(plain) && all(all.vars(plain) %in% names(data))
  eval(if (in_data) plain else expr, data, env)
}

# The weights that an argument stands for, if there is one for each row of `data`.
weights_from <- function(expr, data, env = globalenv()) {
  values <- if_it_works(argument_value(expr, data, env))
  if (is.numeric(values) && length(values) == NROW(data)) as.double(values)
}

# The training rows, where a model holds the raw values of all its features.
kept_rows <- function(model) {
  inputs <- model$inputs
  rows <- or_else(inputs[["kept"]], if (isTRUE(inputs$rows)) inputs$shape)
  if (!is.data.frame(rows) || length(inputs$names) == 0 || !all(inputs$names %in% names(rows))) {
    return(NULL)
  }
  if (is.symbol(inputs$response) && ".outcome" %in% names(rows)) { # caret's name for it
    rows[[as.character(inputs$response)]] <- rows$.outcome
  }
  used <- c(inputs$names, columns_in(c(inputs$response, inputs$offsets, inputs[["omitted"]])))
  used <- c(used, names_in_arguments(model$fit))
  plain <- vapply(rows, function(x) is.atomic(x) && NCOL(x) == 1, TRUE)
  rows <- as.list(rows)[names(rows) %in% used & plain]
  if (all(inputs$names %in% names(rows))) frame_parts(with_outer_names(rows, model$fit))
}

# `data` are the training rows; `kept` says that they are those of kept_rows().
refit_recipe <- function(model, data, kept) {
  family <- model$family
  data <- with_inner_names(data, model$fit)
  recipe <- if (is.null(family$train)) call_recipe(model, data, kept) else list()
  weights <- or_else(recipe$weights, family$weights(model$fit, data))
  # An empty vector stands for weights that the fit had, and that are not to be found.
  if (!is.null(weights) && length(weights) != nrow(data)) weights <- numeric()
  list(
    recipe = keep(c(recipe, list(model = model))), weights = if (length(weights) > 0) weights,
    lost_weights = identical(weights, numeric())
  )
}

# The fit's call with its arguments as values, so that it needs no workspace.
call_recipe <- function(model, data, kept) {
  fit <- model$fit
  call <- stats::getCall(fit)
  formula <- if (!is.null(model$inputs$response)) if_it_works(stats::formula(fit))
  if (!inherits(formula, "formula") || any(c("y", "grouping") %in% names(call))) formula <- NULL
  env <- or_else(environment(formula), globalenv())
  args <- as.list(call)[-1]
  given <- seq_len(if (is.null(formula)) 2 else 1) # x and y, or the formula
  spare <- c("data", "xtest", "ytest", "do.trace", "proximity", "localImp", "importance")
  args <- args[-given][!names(args[-given]) %in% spare]
  recorded <- model$family$arguments(fit)
  args <- args[!names(args) %in% names(recorded)]
  weights <- NULL
  for (name in names(args)) {
    expr <- args[[name]]
    args[[name]] <- NULL
    if (name %in% c("weights", "case.wt")) {
      own <- if_it_works(stats::model.weights(model$inputs$shape))
      found <- if (length(own) == nrow(data)) own else weights_from(expr, data, env)
      weights <- as.double(found)
      if (is.null(expr)) weights <- NULL
    } else if (name == "subset") {
      args$subset <- if (!kept) subset_flags(if_it_works(argument_value(expr, data, env)), data)
    } else if (name == "offset" && all(all.vars(expr) %in% names(data))) {
      args$offset <- expr # predict() evaluates it again in new rows
    } else if (name == "link") {
      args$link <- expr # functions read its name, and do not evaluate it
    } else {
      args[name] <- list(tryCatch(argument_value(expr, data, env), error = function(e) {
        bad_model(
          "This model cannot be refitted: it does not record its ", quoted(name), ", and ",
          source_of(expr), " is not to be found. Fit it with the value written out in the call."
        )
      }))
    }
  }
  home <- asNamespace(or_else(model$family$package, "stats"))
  list(
    fun = if (is.function(call[[1]])) call[[1]] else eval(call[[1]], home), name = call[[1]],
    formula = formula, args = c(args, recorded), n_rows = nrow(data), weights = weights
  )
}

# For each row whether it is in the subset; NULL where `data` are only those rows already.
subset_flags <- function(subset, data) {
  rows <- seq_len(nrow(data))
  if (is.logical(subset) && length(subset) == nrow(data)) {
    subset %in% TRUE
  } else if (is.numeric(subset) && max(abs(subset)) <= nrow(data)) {
    rows %in% rows[subset]
  }
}

# `rows` are the positions of `data` among the training rows.
refit_by_recipe <- function(recipe, data, source, rows, weights, seed) {
  model <- recipe$model
  y <- evaluate(source, data)
  if (is.character(y)) y <- factor(y)
  data <- as_trained(data, model$inputs, own = FALSE)
  set_seed(seed)
  if (is.null(recipe$fun)) {
    return(keep(with_helpers(model$helpers, model$family$train(model$fit, data, y, weights))))
  }
  resampled <- function(x) if (is.atomic(x) && length(x) == recipe$n_rows) x[rows] else x
  scope <- new.env(parent = or_else(environment(recipe$formula), globalenv()))
  scope$.rows <- data
  # A worker has not attached the fit's package, which is where Surv() or strata() come from.
  for (called in setdiff(all.names(recipe$formula), all.vars(recipe$formula))) {
    if (!exists(called, scope, mode = "function")) {
      scope[[called]] <- get0(called, or_else(environment(recipe$fun), scope), mode = "function")
    }
  }
  first <- if (is.null(recipe$formula)) {
    x <- data[or_else(model$inputs$names, setdiff(names(data), all.vars(str2lang(source))))]
    scope$.x <- if (isTRUE(model$inputs$matrix)) data.matrix(x) else x
    scope$.y <- y
    alist(.x, .y)
  } else {
    list(`environment<-`(recipe$formula, scope), data = quote(.rows))
  }
  # Some functions look for a method by the name under which they were called.
  name <- if (is.language(recipe$name)) utils::tail(all.names(recipe$name), 1) else ".fit"
  scope[[name]] <- recipe$fun
  args <- c(first, lapply(recipe$args, resampled), if (!is.null(weights)) list(weights = weights))
  keep(with_helpers(model$helpers, eval(as.call(c(as.name(name), args)), scope)))
}

# `by_row` has y, and the weights and the margin if there are any.
booster_train <- function(model, data, by_row, parameters, rounds, seed) {
  x <- as_trained(data, model$inputs)
  set_seed(seed)
  keep(model$family$boost(model$fit, x, by_row, parameters, rounds, as.integer(seed)))
}
