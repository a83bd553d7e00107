# Any other model, through its own predict(). Wrappers are never unwrapped:
# a recipe or preProcess changes values while keeping their names.

# The package that holds the predict method, for classes whose package is not loaded.
generic_packages <- c(
  workflow = "workflows", model_fit = "parsnip", train = "caret", randomForest = "randomForest",
  rpart = "rpart", gam = "mgcv", multinom = "nnet", nnet = "nnet", polr = "MASS", rlm = "MASS",
  negbin = "MASS", svm = "e1071", earth = "earth"
)

generic_load <- function(fit, package) {
  for (name in c(package, generic_packages[intersect(class(fit), names(generic_packages))])) {
    loadNamespace(name)
  }
  method <- function(class) utils::getS3method("predict", class, optional = TRUE)
  if (all(vapply(lapply(class(fit), method), is.null, TRUE))) {
    bad_model(
      "R has no predict() for this object, a ", class(fit)[1], ". Pass a fitted model",
      if (is.data.frame(fit)) "; a table goes in as data." else ", with package= if it needs one."
    )
  }
}

# The outcome of a recipe, unless a step changes it under the same name.
recipe_response <- function(recipe) {
  name <- recipe$var_info$variable[recipe$var_info$role %in% "outcome"]
  changed <- unlist(lapply(recipe$steps, function(step) recipes::tidy(step)[["terms"]]))
  if (length(name) == 1 && !name %in% changed) as.name(name)
}

workflow_inputs <- function(fit) {
  mold <- workflows::extract_mold(fit)
  blueprint <- mold$blueprint
  roles <- unlist(unname(blueprint[["extra_role_ptypes"]]), recursive = FALSE)
  shape <- c(blueprint$ptypes$predictors, roles)
  response <- if (!is.null(blueprint[["recipe"]])) {
    recipe_response(blueprint[["recipe"]])
  } else if (!is.null(blueprint[["formula"]])) {
    blueprint[["formula"]][[2]]
  } else if (ncol(mold$outcomes) == 1) {
    as.name(names(mold$outcomes))
  }
  list(names = names(shape), shape = shape, response = response)
}

# The part of a model that holds its terms. parsnip leaves them to engines that take a formula.
terms_holder <- function(fit) {
  if (!inherits(fit, "model_fit")) {
    return(fit)
  }
  if (is.null(fit$preproc[["terms"]]) && inherits(fit$fit, "lm")) fit$fit else fit$preproc
}

# What the model recorded of its inputs: names, and levels and types where it has them.
generic_inputs <- function(fit) {
  if (inherits(fit, "workflow")) {
    return(workflow_inputs(fit))
  }
  if (inherits(fit, "train.recipe")) {
    roles <- fit$recipe$var_info
    names <- roles$variable[!roles$role %in% "outcome"]
    return(list(names = names, shape = fit$trainingData, response = recipe_response(fit$recipe)))
  }
  holder <- terms_holder(fit)
  terms <- holder[["terms"]]
  forest <- if (inherits(fit, "randomForest")) Filter(is.character, fit$forest$xlevels)
  names <- if (inherits(terms, "terms")) {
    columns_in(list(stats::delete.response(terms), fit[["call"]]$offset))
  } else if (inherits(fit, "randomForest")) {
    rownames(fit$importance)
  } else {
    or_else(holder[["x_names"]], or_else(holder[["x_var"]], names(fit[["ptype"]])))
  }
  types <- attr(terms, "dataClasses")
  # randomForest counts an ordered factor as one category.
  for (name in names(forest)) types[name] <- if (fit$forest$ncat[name] == 1) "ordered" else "factor"
  response <- if (length(holder[["y_var"]]) == 1) as.name(holder[["y_var"]])
  list(
    names = names, types = types, levels = c(holder[["xlevels"]], attr(fit, "xlevels"), forest),
    shape = or_else(fit[["ptype"]], if (is.data.frame(holder[["model"]])) holder[["model"]]),
    response = if (length(terms) == 3) terms[[2]] else response
  )
}

generic_describe <- function(fit, package) {
  generic_load(fit, package)
  inputs <- generic_inputs(fit)
  column <- function(name) {
    shape <- inputs$shape[[name]]
    type <- if (is.null(shape)) unname(inputs$types[name]) else class(shape)[1]
    levels <- or_else(inputs$levels[[name]], levels(shape))
    list(
      name = name, type = if (!anyNA(type)) type, levels = levels[!is.na(levels)],
      timezone = attr(shape, "tzone")[1]
    )
  }
  family <- if (inherits(fit, "glm")) fit$family
  binary <- isTRUE(family$family %in% c("binomial", "quasibinomial"))
  response <- if (!is.null(inputs$response)) describe_response(inputs$response)
  list(
    class = class(fit)[if (inherits(fit, "model_fit")) 2 else 1],
    columns = lapply(inputs$names, column),
    response = response,
    # One number for a factor or a Surv() is not an estimate of that response.
    indirect = isTRUE(inputs$types[response$name] %in% c("factor", "ordered")) ||
      isTRUE(grepl("Surv(", response$source, fixed = TRUE)),
    link = if (!identical(family$link, "identity")) family$link,
    classes = if (binary) binomial_classes(fit),
    votes = inherits(fit, "randomForest"),
    cutoff = if (inherits(fit, "randomForest")) fit$forest$cutoff
  )
}

# glm models "not the first level". Proportions and counts have no classes.
binomial_classes <- function(fit) {
  y <- if (!is.null(fit[["model"]])) stats::model.response(fit[["model"]])
  if (is.factor(y)) {
    list(levels = c(levels(y)[1], paste(levels(y)[-1], collapse = " or ")), type = "str")
  } else if (is.null(dim(y)) && length(y) > 0 && all(y %in% 0:1)) {
    describe_classes(sort(unique(unname(y))))
  }
}

generic_raw <- function(fit, data, link) {
  attempt <- function(...) tryCatch(stats::predict(fit, data, ...), error = function(e) NULL)
  if (inherits(fit, c("workflow", "model_fit"))) {
    spec <- if (inherits(fit, "workflow")) workflows::extract_fit_parsnip(fit) else fit
    if (spec$spec$mode != "classification") {
      return(stats::predict(fit, data)[[1]])
    }
    found <- attempt(type = "prob")
    if (is.null(found)) {
      return(stats::predict(fit, data, type = "class")[[1]])
    }
    return(stats::setNames(as.data.frame(found), sub("^\\.pred_", "", names(found))))
  }
  if (inherits(fit, "train")) {
    found <- if (fit$modelType == "Classification") {
      suppressWarnings(attempt(type = "prob", na.action = stats::na.pass))
    }
    usable <- is.data.frame(found) && all(levels(fit) %in% names(found)) && !all(is.na(found))
    if (usable) {
      return(found[levels(fit)])
    }
    return(stats::predict(fit, data, na.action = stats::na.pass))
  }
  if (inherits(fit, "glm")) {
    return(stats::predict(fit, data, type = if (link) "link" else "response"))
  }
  found <- stats::predict(fit, data)
  if (is.factor(found)) {
    shares <- or_else(attempt(type = "prob"), attempt(type = "probs"))
    if (inherits(fit, "multinom") && nlevels(found) == 2) {
      shares <- matrix(c(1 - shares, shares), ncol = 2, dimnames = list(NULL, levels(found)))
    }
    if (!is.null(shares) && nrow(data) == 1 && is.null(dim(shares))) shares <- t(shares)
    if (is.numeric(shares) && setequal(colnames(shares), levels(found))) found <- shares
  }
  found
}

# `values` is rows by outputs; several outputs have `classes` as their labels.
generic_scores <- function(fit, data, package, link) {
  generic_load(fit, package)
  found <- generic_raw(fit, data, link)
  assigned <- is.factor(found)
  if (assigned) {
    labels <- levels(found)
    found <- outer(as.character(found), labels, `==`) + 0
    colnames(found) <- labels
  }
  if (is.data.frame(found)) found <- as.matrix(found)
  if (!is.numeric(found) || length(dim(found)) > 2) {
    bad_model(
      "predict() on this ", class(fit)[1], " returns a ", class(found)[1],
      ", not numbers. Wrap a call that returns numbers with from_function."
    )
  }
  if (NROW(found) != nrow(data)) {
    bad_model(
      "predict() returned ", NROW(found), " rows for ", nrow(data),
      ". If the model drops rows with missing values, fill them or drop them from data."
    )
  }
  values <- matrix(as.double(found), nrow(data))
  list(values = values, classes = colnames(found), assigned = assigned)
}
