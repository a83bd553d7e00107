# The trees inside a model, and the columns that they split on.

# The model and whatever it wraps, the outermost first, each with its family.
layers_of <- function(fit) {
  family <- family_of(fit)
  if (is.null(family)) {
    return(list(list(fit = fit)))
  }
  inside <- if (!is.null(family$inner)) layers_of(family$inner(fit))
  c(list(list(fit = fit, family = family)), inside)
}

# `discrete` names the features that have levels. `refusal` says why the trees cannot be used.
open_trees <- function(fit, discrete) {
  layers <- layers_of(fit)
  core <- layers[[length(layers)]]
  if (is.null(core$family$reader)) {
    return(list(refusal = paste("a", class(core$fit)[1], "has no trees that can be read")))
  }
  refusals <- lapply(layers, function(layer) {
    if (!is.null(layer$family$refusal)) layer$family$refusal(layer$fit, discrete)
  })
  labels <- core$family$class_labels(core$fit)
  for (layer in rev(layers)) {
    if (is.null(labels) && !is.null(layer$family$class_order)) {
      labels <- layer$family$class_order(layer$fit)
    }
  }
  list(
    layers = keep(layers), refusal = unlist(refusals)[1], reader = core$family$reader,
    classes = as.character(labels[!is.na(labels)]), about = core$family$about(core$fit)
  )
}

tree_nodes <- function(layers, wanted) {
  core <- layers[[length(layers)]]
  core$family$trees(core$fit, wanted)
}

# `model` is what generic_open made, if the fit is asked that way.
tree_columns <- function(layers, data, model) {
  if (!is.null(model)) data <- as_trained(data, model$inputs)
  core <- layers[[length(layers)]]
  with_helpers(model$helpers, suppressWarnings({
    for (layer in utils::head(layers, -1)) data <- layer$family$prepare(layer$fit, data)
    list(values = core$family$columns(core$fit, data) + 0, sparse = inherits(data, "sparseMatrix"))
  }))
}

tree_importance <- function(layers) {
  core <- layers[[length(layers)]]
  if (!is.null(core$family$importance)) core$family$importance(core$fit)
}

booster_rounds <- function(model, first) model$family$rounds(model$fit, first)

booster_margins <- function(model, data, rounds, from_zero) {
  x <- as_trained(data, model$inputs)
  matrix(model$family$margins(model$fit, x, rounds, from_zero), nrow(data))
}
