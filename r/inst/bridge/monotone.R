# Which preprocessing a feature map can be sampled from: each column has to be a function of one
# feature that is monotone, or turns back once. Each function gives the reason if it is not.

monotone_functions <- c(
  "(", "I", "+", "-", "*", "/", "^", "<", "<=", ">", ">=", "abs", "as.double", "as.integer",
  "as.numeric", "ceiling", "exp", "expm1", "floor", "log", "log10", "log1p", "log2", "pmax", "pmin",
  "round", "sqrt"
)

# How often an expression can turn back; Inf if that cannot be told.
count_turns <- function(expr) {
  if (!is.call(expr) || length(all.vars(expr)) == 0) {
    return(0)
  }
  operator <- text_of(expr[[1]])
  parts <- as.list(expr)[-1]
  moving <- which(lengths(lapply(parts, all.vars)) > 0)
  if (!operator %in% monotone_functions || length(moving) > 1) {
    return(Inf)
  }
  if (moving > 1 && operator %in% c("log", "round")) {
    return(Inf)
  }
  turns <- operator == "abs" || operator == "^" && moving == 1 || operator == "/" && moving == 2
  turns + count_turns(parts[[moving]])
}

# Any function of one factor will do, since every level is tried.
terms_refusal <- function(exprs, discrete, turns = 1) {
  plain <- function(expr) {
    names <- all.vars(expr)
    length(names) == 1 && names %in% discrete || count_turns(expr) <= turns
  }
  odd <- vapply(Filter(Negate(plain), exprs), source_of, "")
  if (length(odd) > 0) paste("the formula has the transformed terms", quoted(odd))
}

# With `products`, a:b is a column of its own, as in model.matrix().
formula_refusal <- function(terms, discrete, products = FALSE) {
  if (is.null(terms)) {
    return(NULL)
  }
  if (products && any(attr(terms, "order") > 1)) {
    return("the formula has product terms")
  }
  terms_refusal(predictors_of(terms), discrete)
}

steps_refusal <- function(steps, known) {
  odd <- setdiff(steps, known)
  if (length(odd) > 0) paste("its preprocessing has", quoted(odd))
}

recipe_refusal <- function(recipe, discrete) {
  known <- paste0("step_", c(
    "BoxCox", "YeoJohnson", "center", "corr", "dummy", "factor2string", "filter_missing",
    "impute_mean", "impute_median", "impute_mode", "indicate_na", "invlogit", "lincomb", "log",
    "logit", "mutate", "normalize", "novel", "nzv", "ordinalscore", "other", "range", "relevel",
    "relu", "rename", "rm", "scale", "select", "sqrt", "string2factor", "unknown", "unorder", "zv"
  ))
  steps <- Filter(function(step) !isTRUE(step$skip), recipe$steps)
  mutations <- unlist(lapply(Filter(function(x) inherits(x, "step_mutate"), steps), `[[`, "inputs"))
  c(
    steps_refusal(vapply(steps, function(step) class(step)[1], ""), known),
    # Turns in several steps could add up, so none is allowed.
    terms_refusal(lapply(mutations, rlang::quo_squash), discrete, turns = 0)
  )
}

caret_refusal <- function(fit, discrete) {
  known <- c(
    "BoxCox", "YeoJohnson", "center", "conditionalX", "corr", "expoTrans", "ignore",
    "medianImpute", "nzv", "range", "remove", "scale", "zv"
  )
  bounds <- fit$control$predictionBounds
  clips <- if (is.logical(bounds)) any(bounds, na.rm = TRUE) else !all(is.na(bounds))
  c(
    if (clips) "predictionBounds changes its predictions",
    steps_refusal(names(fit$preProcess$method), known),
    formula_refusal(fit[["terms"]], discrete, products = TRUE),
    recipe_refusal(fit[["recipe"]], discrete)
  )
}

graph_refusal <- function(steps) {
  known <- paste0("PipeOp", c(
    "BoxCox", "CollapseFactors", "Encode", "FixFactors", "ImputeConstant", "ImputeMean",
    "ImputeMedian", "ImputeOOR", "RemoveConstants", "Scale", "ScaleMaxAbs", "ScaleRange", "Select",
    "YeoJohnson"
  ))
  # Between several modes it chooses at random.
  sure <- function(step) inherits(step, "PipeOpImputeMode") && all(lengths(step$state$model) == 1)
  steps_refusal(vapply(Filter(Negate(sure), steps), function(step) class(step)[1], ""), known)
}
