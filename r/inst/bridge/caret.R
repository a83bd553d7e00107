# Predicting and refitting caret's models, for its entry in wrappers.R.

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

caret_train <- function(fit, data, y, weights) {
  control <- fit$control[c("classProbs", "sampling", "predictionBounds", "preProcOptions")]
  asked <- if_it_works(eval(fit$call$preProcess, baseenv())) # with the steps that removed columns
  steps <- setdiff(names(fit$preProcess$method), c("ignore", "remove"))
  inputs <- if (inherits(fit, "train.recipe")) {
    list(fit$recipe, data = data)
  } else if (inherits(fit, "train.formula")) {
    list(stats::formula(fit$terms), data = data, na.action = quote(na.pass))
  } else {
    x <- data[colnames(fit$ptype)]
    list(x = if (is.matrix(fit$ptype)) as.matrix(x) else x, y = y)
  }
  settings <- list(
    method = fit$modelInfo, tuneGrid = fit$bestTune, weights = weights,
    trControl = do.call(caret::trainControl, c(method = "none", Filter(length, control))),
    preProcess = if (length(steps) > 0) or_else(asked, steps)
  )
  eval(as.call(c(quote(caret::train), inputs, Filter(length, settings), fit$dots)))
}
