# What parsnip, workflows and recipes record, for their entries in wrappers.R.

substituted <- function(expr, name, by) {
  do.call(substitute, list(expr, stats::setNames(list(by), name)))
}

tidy_terms <- function(step) if_it_works(recipes::tidy(step)[["terms"]])

step_columns <- function(step) {
  given <- step[intersect(names(step), c("inputs", "impute_with", "denom", "lat", "lon"))]
  named <- lapply(unlist(given), function(x) if (is.character(x)) x else all.vars(x))
  unique(c(tidy_terms(step), unlist(named)))
}

# The columns that a step changes. In step_mutate(), across() selects its own.
changed_by <- function(step, recipe) {
  if (!inherits(step, "step_mutate")) {
    return(tidy_terms(step))
  }
  selected <- lapply(step$inputs, function(input) {
    expr <- rlang::quo_squash(input)
    if (is.call(expr) && "across" %in% all.names(expr[[1]])) {
      chosen <- if_it_works(names(tidyselect::eval_select(expr[[2]], recipe$ptype)))
      or_else(chosen, recipe$var_info$variable)
    }
  })
  c(names(step$inputs), unlist(selected))
}

# The outcome of a recipe, as its steps leave it; NULL if a step changes it in another way.
recipe_response <- function(recipe) {
  name <- recipe$var_info$variable[recipe$var_info$role %in% "outcome"]
  response <- if (length(name) == 1) as.name(name)
  for (step in recipe$steps) {
    changed <- changed_by(step, recipe)
    picks_rows <- grepl("sample|smote|rose|naomit|filter|slice|arrange", class(step)[1])
    if (is.null(response) || !name %in% changed || picks_rows) next
    if (inherits(step, "step_log") && step$offset != 0) response <- call("+", response, step$offset)
    response <- switch(class(step)[1],
      step_log = if (!step$signed) as.call(c(quote(log), response, setdiff(step$base, exp(1)))),
      step_sqrt = call("sqrt", response),
      step_mutate = if (name %in% names(step$inputs)) {
        substituted(rlang::quo_squash(step$inputs[[name]]), name, response)
      },
      step_relevel = ,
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
  others <- setdiff(roles$variable[!roles$role %in% "outcome"], names)
  spare <- as.list(shape)[intersect(others, names(shape))]
  inputs <- list(names = names, shape = shape, levels = Filter(length, levels), spare = spare)
  c(inputs, recipe_response(recipe))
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
    if_it_works(stats::predict(fit, data, type = "prob"))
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

# The specification of a parsnip fit, with the number of trees at which it stopped early.
without_stopping <- function(fit) {
  if (is.null(rlang::eval_tidy(fit$spec$args$stop_iter)) || !inherits(fit$fit, "xgb.Booster")) {
    return(fit$spec)
  }
  rounds <- xgboost_rounds(fit$fit)
  parsnip::set_args(fit$spec, trees = !!or_else(rounds$best, rounds$count), stop_iter = NULL)
}
