# The entries of tidymodels, caret and mlr3. A wrapper's own predict() is always the one asked:
# its preprocessing changes values while keeping their names. Beside the fields of families.R:
#
#   inner(fit)              the model inside
#   prepare(fit, data)      what the wrapper hands to that model's predict()
#   refusal(fit, discrete)  as in tree_families.R
#   class_order(fit)        the classes as it numbers them for a model that has no labels
#   train(fit, data, y)     the same model fitted on other rows; y is the response

inner_about <- function(inner) {
  family <- tryCatch(family_of(inner), error = function(e) NULL)
  about <- if (!is.null(family) && !identical(family$about, any_family$about)) family$about(inner)
  # The wrapper promises the response scale, but does not give the linear predictor.
  about[c("link", "classes", "cutoff")] <- list(intersect(about$link, "identity"), NULL, NULL)
  about$reader <- or_else(about$reader, family$reader)
  about
}

substituted <- function(expr, name, by) do.call(substitute, list(expr, stats::setNames(list(by), name)))

step_columns <- function(step) {
  listed <- tryCatch(recipes::tidy(step)[["terms"]], error = function(e) NULL)
  given <- step[intersect(names(step), c("inputs", "impute_with", "denom", "lat", "lon"))]
  unique(c(listed, unlist(lapply(unlist(given), function(x) if (is.character(x)) x else all.vars(x)))))
}

# The outcome of a recipe, as its steps leave it; NULL if a step changes it in another way.
recipe_response <- function(recipe) {
  name <- recipe$var_info$variable[recipe$var_info$role %in% "outcome"]
  response <- if (length(name) == 1) as.name(name)
  for (step in recipe$steps) {
    changed <- if (inherits(step, "step_mutate")) names(step$inputs) else recipes::tidy(step)[["terms"]]
    picks_rows <- grepl("sample|smote|rose|naomit|filter|slice|arrange", class(step)[1])
    if (is.null(response) || !name %in% changed || picks_rows) next
    if (inherits(step, "step_log") && step$offset != 0) response <- call("+", response, step$offset)
    response <- switch(class(step)[1],
      step_log = if (!step$signed) as.call(c(quote(log), response, setdiff(step$base, exp(1)))),
      step_sqrt = call("sqrt", response),
      step_mutate = substituted(rlang::quo_squash(step$inputs[[name]]), name, response),
      step_string2factor = response
    )
    if (is.null(response)) {
      return(list(changed = name))
    }
  }
  list(response = response)
}

# A column with another role, such as an id, is a feature only if a step reads it.
recipe_inputs <- function(recipe, shape) {
  roles <- recipe$var_info
  steps <- Filter(function(step) !isTRUE(step$skip) && !inherits(step, "step_rm"), recipe$steps)
  read <- roles$role %in% "predictor" | roles$variable %in% unlist(lapply(steps, step_columns))
  names <- unique(roles$variable[read & !roles$role %in% c("outcome", "case_weights")])
  levels <- lapply(recipe$orig_lvls, function(column) column$values[!is.na(column$values)])
  spare <- as.list(shape)[setdiff(intersect(roles$variable[!roles$role %in% "outcome"], names(shape)), names)]
  c(list(names = names, shape = shape, levels = Filter(length, levels), spare = spare), recipe_response(recipe))
}

workflow_inputs <- function(fit, columns) {
  if (!workflows::is_trained_workflow(fit)) bad_model("This workflow is not fitted. Call fit().")
  for (package in generics::required_pkgs(fit)) loadNamespace(package)
  mold <- workflows::extract_mold(fit)
  blueprint <- mold$blueprint
  roles <- unlist(unname(blueprint[["extra_role_ptypes"]]), recursive = FALSE)
  shape <- c(blueprint$ptypes$predictors, roles)
  inputs <- if (is.null(blueprint[["recipe"]])) {
    outcome <- if (ncol(mold$outcomes) == 1) as.name(names(mold$outcomes))
    response <- if (is.null(blueprint[["formula"]])) outcome else blueprint[["formula"]][[2]]
    list(names = names(shape), shape = shape, levels = blueprint[["levels"]], response = response)
  } else {
    recipe_inputs(blueprint[["recipe"]], shape)
  }
  # add_model(formula =) has the last word on the outcome.
  formula <- fit$fit$actions$model$formula
  if (!is.null(formula) && !is.null(inputs$response)) {
    inputs$response <- substituted(formula[[2]], names(mold$outcomes)[1], inputs$response)
  }
  c(inputs, list(exact = TRUE))
}

parsnip_inputs <- function(fit, columns) {
  for (package in generics::required_pkgs(fit)) loadNamespace(package)
  given <- fit$preproc
  if (!is.null(given[["terms"]])) {
    return(terms_inputs(given$terms, columns, given$xlevels))
  }
  # An engine that takes a formula keeps the terms, and knows the levels in any case.
  inputs <- or_else(family_of(fit$fit), any_family)$inputs(fit$fit, columns)
  names <- or_else(given[["x_names"]], given[["x_var"]])
  if (!is.null(names)) inputs[c("names", "response")] <- list(names, NULL)
  inputs[setdiff(names(inputs), c("matrix", "count", "fitted", "y"))]
}

tidymodels_predict <- function(fit, data, mode) {
  if (mode != "classification") {
    return(stats::predict(fit, data)[[1]])
  }
  parsnip <- if (inherits(fit, "workflow")) workflows::extract_fit_parsnip(fit) else fit
  # ranger and kernlab give probabilities only if they were fitted for them.
  shares <- if (!is.null(parsnip$spec$method$pred$prob)) {
    tryCatch(stats::predict(fit, data, type = "prob"), error = function(e) NULL)
  }
  if (is.null(shares)) {
    return(tidymodels_labels(fit, data))
  }
  `colnames<-`(as.matrix(shares), sub("^\\.pred_", "", names(shares)))
}

tidymodels_labels <- function(fit, data) stats::predict(fit, data, type = "class")[[1]]

parsnip_about <- function(fit) {
  known <- fit$spec$mode %in% c("regression", "classification") && !inherits(fit$fit, "survreg")
  if (known) inner_about(fit$fit) else score_of()
}

adjustments_of <- function(fit) {
  vapply(fit$post$actions$tailor$tailor$adjustments, function(step) class(step)[1], "")
}

caret_predict <- function(fit, data, ...) {
  if (inherits(fit, "train.recipe")) {
    return(stats::predict(fit, data, ...))
  }
  stats::predict(fit, data, na.action = stats::na.pass, ...)
}

# caret hands its prepared rows to the method's own predict function, which gives way to this one.
caret_prepared <- function(fit, data) {
  fit$modelInfo$predict <- function(modelFit, newdata, ...) { # nolint: object_name_linter.
    signalCondition(structure(list(rows = newdata), class = c("prepared", "condition")))
  }
  tryCatch(caret_predict(fit, data), prepared = function(signal) signal$rows)
}

caret_train <- function(fit, data, y) {
  control <- fit$control[c("classProbs", "sampling", "predictionBounds", "preProcOptions")]
  if (!is.null(fit$call$weights) || ".weights" %in% names(fit$trainingData)) no_refit("case weights")
  steps <- setdiff(names(fit$preProcess$method), c("ignore", "remove"))
  inputs <- if (inherits(fit, "train.recipe")) {
    list(fit$recipe, data = data)
  } else if (inherits(fit, "train.formula")) {
    list(stats::formula(fit$terms), data = data, na.action = quote(na.pass))
  } else {
    list(x = data[names(fit$ptype)], y = y)
  }
  settings <- list(
    method = fit$modelInfo, tuneGrid = fit$bestTune,
    trControl = do.call(caret::trainControl, c(method = "none", Filter(length, control))),
    preProcess = if (length(steps) > 0) or_else(tryCatch(eval(fit$call$preProcess, baseenv()), error = function(e) NULL), steps)
  )
  eval(as.call(c(quote(caret::train), inputs, Filter(length, settings), fit$dots)))
}

mlr3_task <- function(fit, data, y) {
  data[[fit$state$train_task$target_names]] <- y
  make <- if (fit$task_type == "classif") mlr3::as_task_classif else mlr3::as_task_regr
  task <- make(data, target = fit$state$train_task$target_names)
  if (length(levels(y)) == 2) task$positive <- fit$state$train_task$positive
  task
}

# The operators of a graph that is one chain ending in a learner; otherwise NULL.
mlr3_chain <- function(fit) {
  graph <- fit$graph_model
  steps <- graph$pipeops[graph$ids(sorted = TRUE)]
  chain <- nrow(graph$edges) == length(steps) - 1 && !anyDuplicated(graph$edges$src_id)
  if (chain && !anyDuplicated(graph$edges$dst_id) && inherits(steps[[length(steps)]], "PipeOpLearner")) steps
}

mlr3_inner <- function(fit) {
  if (inherits(fit, "GraphLearner")) {
    return(utils::tail(mlr3_chain(fit), 1)[[1]]$learner_model)
  }
  model <- fit$model
  if (inherits(fit, "AutoTuner")) model$learner else if (identical(class(model), "list")) model$model else model
}

mlr3_prepared <- function(fit, data) {
  if (!inherits(fit, "GraphLearner")) {
    return(as.data.frame(data)[fit$state$feature_names])
  }
  classes <- if (fit$task_type == "classif") fit$state$train_task$class_names
  task <- mlr3_task(fit, data, if (is.null(classes)) 0 else factor(classes[1], classes))
  for (step in utils::head(mlr3_chain(fit), -1)) task <- step$predict(list(task))[[1]]
  as.data.frame(task$data(cols = task$feature_names))
}

no_refit <- function(what) {
  bad_model("This model cannot be refitted, because it does not keep its ", what, ".")
}

wrapper_families <- list(
  parsnip = list(
    classes = "model_fit", package = "parsnip", inputs = parsnip_inputs, about = parsnip_about,
    predict = function(fit, data) tidymodels_predict(fit, data, fit$spec$mode),
    labels = tidymodels_labels,
    inner = function(fit) fit$fit,
    prepare = function(fit, data) parsnip::prepare_data(fit, data),
    refusal = function(fit, discrete) formula_refusal(fit$preproc[["terms"]], discrete, TRUE),
    class_order = function(fit) {
      second <- identical(rlang::eval_tidy(fit$spec$eng_args$event_level), "second")
      if (length(fit$lvl) == 2 && !second) rev(fit$lvl) else fit$lvl
    },
    train = function(fit, data, y) {
      call <- if (is.list(fit$fit)) fit$fit[["call"]]
      if (any(c("weights", "case.weights") %in% names(call))) no_refit("case weights")
      if (!is.null(names <- or_else(fit$preproc[["x_names"]], fit$preproc[["x_var"]]))) {
        return(parsnip::fit_xy(fit$spec, data[names], y))
      }
      parsnip::fit(fit$spec, stats::formula(or_else(fit$preproc[["terms"]], fit$fit)), data)
    }
  ),
  workflows = list(
    classes = "workflow", package = "workflows", inputs = workflow_inputs,
    predict = function(fit, data) tidymodels_predict(fit, data, fit$fit$fit$spec$mode),
    labels = tidymodels_labels,
    about = function(fit) {
      if ("predictions_custom" %in% adjustments_of(fit)) score_of() else parsnip_about(fit$fit$fit)
    },
    inner = function(fit) fit$fit$fit,
    prepare = function(fit, data) hardhat::forge(data, fit$pre$mold$blueprint)$predictors,
    refusal = function(fit, discrete) {
      blueprint <- fit$pre$mold$blueprint
      c(
        # A threshold changes only the labels, which are asked for apart.
        if (any(adjustments_of(fit) != "probability_threshold")) "a tailor changes its predictions",
        formula_refusal(blueprint[["terms"]]$predictors, discrete, products = TRUE),
        recipe_refusal(blueprint[["recipe"]], discrete)
      )
    },
    train = function(fit, data, y) {
      if (!is.null(fit$pre$case_weights)) no_refit("case weights as a plain column")
      parsnip::fit(fit, data)
    }
  ),
  caret = list(
    classes = c("train", "train.recipe"), package = "caret", train = caret_train,
    inputs = function(fit, columns) {
      rows <- fit[["trainingData"]]
      if (inherits(fit, "train.recipe")) {
        return(c(recipe_inputs(fit$recipe, rows), list(rows = TRUE)))
      }
      shape <- or_else(rows, fit[["ptype"]])
      if (!is.null(fit[["terms"]])) {
        inputs <- terms_inputs(fit$terms, columns, fit$xlevels)
        return(utils::modifyList(inputs, list(shape = shape, rows = !is.null(rows))))
      }
      list(
        names = colnames(fit[["ptype"]]), shape = as.data.frame(shape), rows = !is.null(rows),
        response = in_columns(fit$call$y), y = rows$.outcome
      )
    },
    predict = function(fit, data) {
      shares <- if (fit$modelType == "Classification") {
        tryCatch(suppressWarnings(caret_predict(fit, data, type = "prob")), error = function(e) NULL)
      }
      usable <- is.data.frame(shares) && all(levels(fit) %in% names(shares)) && !all(is.na(shares))
      if (usable) shares[levels(fit)] else caret_predict(fit, data)
    },
    labels = caret_predict,
    about = function(fit) inner_about(fit$finalModel),
    inner = function(fit) fit$finalModel,
    prepare = caret_prepared,
    refusal = function(fit, discrete) caret_refusal(fit, discrete),
    class_order = function(fit) if (length(levels(fit)) == 2) rev(levels(fit)) else levels(fit)
  ),
  mlr3 = list(
    classes = c("LearnerClassif", "LearnerRegr", "GraphLearner", "AutoTuner"), package = "mlr3",
    inputs = function(fit, columns) {
      task <- fit$state$train_task
      if (is.null(task)) bad_model("This mlr3 learner is not trained. Call its $train() first.")
      for (package in fit$packages) loadNamespace(package)
      info <- task$col_info
      list(
        names = task$feature_names, types = stats::setNames(info$type, info$id),
        levels = Filter(is.character, stats::setNames(info$levels, info$id)[info$type != "logical"]),
        response = as.name(task$target_names), exact = TRUE
      )
    },
    predict = function(fit, data) {
      answer <- fit$predict_newdata(data)
      if ("prob" %in% answer$predict_types) answer$prob else answer$response
    },
    labels = function(fit, data) fit$predict_newdata(data)$response,
    about = function(fit) {
      c(inner_about(tryCatch(mlr3_inner(fit), error = function(e) NULL)), list(reordered = TRUE))
    },
    inner = function(fit) if (!inherits(fit, "GraphLearner") || !is.null(mlr3_chain(fit))) mlr3_inner(fit),
    prepare = mlr3_prepared,
    refusal = function(fit, discrete) {
      if (inherits(fit, "GraphLearner")) graph_refusal(utils::head(mlr3_chain(fit), -1))
    },
    class_order = function(fit) rev(fit$state$train_task$class_names),
    train = function(fit, data, y) {
      if (length(fit$state$train_task$col_roles$weights_learner) > 0) no_refit("case weights")
      fit$clone(deep = TRUE)$reset()$train(mlr3_task(fit, data[fit$state$train_task$feature_names], y))
    }
  )
)
