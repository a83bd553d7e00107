# The importance that a fit recorded. Each measure has its name in `measure=`, a label, a caption,
# and its values as the trees' columns by classes.

measure_of <- function(label, caption, values, names = rownames(values)) {
  list(label = label, caption = caption, values = unname(as.matrix(values)), names = names)
}

scaled_label <- "Scaled permutation importance"

ranger_importance <- function(fit) {
  values <- fit[["variable.importance"]]
  if (is.null(values)) {
    return(NULL)
  }
  measure <- sub("unbiased", "corrected", fit$importance.mode, fixed = TRUE)
  words <- list(
    impurity = c("Impurity importance", "Total decrease in node impurity per tree, from ranger."),
    impurity_corrected = c("Corrected impurity importance", "Bias-corrected, from ranger."),
    permutation = c("Permutation importance", "Rise in out-of-bag error per tree, from ranger.")
  )[[measure]]
  scaled <- ranger_argument(fit, "scale.permutation.importance")
  if (measure == "permutation" && isTRUE(scaled)) {
    words <- c(scaled_label, "Rise in out-of-bag error over its standard error, from ranger.")
  }
  stats::setNames(list(measure_of(words[1], words[2], values, names(values))), measure)
}

gbm_importance <- function(fit, trees) {
  classes <- or_else(fit$num.classes, 1)
  trees <- fit$trees[seq_len(trees * classes)]
  class <- rep((seq_along(trees) - 1) %% classes, lengths(lapply(trees, `[[`, 1)))
  column <- factor(gbm_field(trees, 1), seq_along(fit$var.type) - 1)
  values <- tapply(gbm_field(trees, 6), list(column, class), sum, default = 0)
  caption <- "Improvement summed over each feature's splits, from gbm."
  names <- vapply(gbm_inputs(fit), text_of, "")
  list(influence = measure_of("Relative influence", caption, values, names))
}

random_forest_importance <- function(fit) {
  values <- randomForest::importance(fit)
  measure <- function(label, caption, columns) {
    column <- intersect(columns, colnames(values))
    if (length(column) > 0) measure_of(label, caption, values[, column, drop = FALSE])
  }
  Filter(length, list(
    permutation = measure(
      scaled_label, "Rise in out-of-bag error over its standard error, from randomForest.",
      c("%IncMSE", "MeanDecreaseAccuracy")
    ),
    impurity = measure(
      "Impurity importance", "Total decrease in node impurity per tree, from randomForest.",
      c("IncNodePurity", "MeanDecreaseGini")
    )
  ))
}

rpart_importance <- function(fit) {
  names <- vapply(predictors_of(fit$terms), text_of, "")
  values <- stats::setNames(numeric(length(names)), names)
  values[names(fit$variable.importance)] <- fit$variable.importance
  caption <- "Improvement summed over each feature's splits and surrogates, from rpart."
  list(impurity = measure_of("Impurity importance", caption, values, names))
}
