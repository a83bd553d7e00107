# What rangerpdp is timed against. Each function returns its seconds and its answer.

timed <- function(expr) {
  gc()
  start <- Sys.time()
  force(expr)
  list(seconds = as.numeric(Sys.time() - start, units = "secs"), value = expr)
}

predict_rows <- function(model, newdata) {
  if (inherits(model, "ranger")) {
    predict(model, newdata, num.threads = 2, verbose = FALSE)$predictions
  } else {
    predict(model, newdata, n.trees = model$n.trees)
  }
}

one_predict <- function(model, data) timed(predict_rows(model, data))

# Only predict() is timed, not the building of the stacked rows.
stacked_predict <- function(model, data, feature, grid) {
  stacked <- as.data.frame(lapply(data, rep, times = length(grid)))
  stacked[[feature]] <- rep(grid, each = nrow(data))
  timed(predict_rows(model, stacked))
}

iml_predictor <- function(model, data) {
  iml::Predictor$new(model, data, predict.function = predict_rows, batch.size = 2e6)
}

iml_dependence <- function(model, data, feature, grid) {
  predictor <- iml_predictor(model, data)
  timed({
    found <- iml::FeatureEffect$new(predictor, feature, method = "pdp", grid.points = grid)$results
    found$.value[order(found[[feature]])]
  })
}

# iml evaluates H at 30 sampled rows, one feature's pairs at a time.
iml_pairs <- function(model, data, feature) {
  predictor <- iml_predictor(model, data)
  timed(nrow(iml::Interaction$new(predictor, feature = feature)$results))
}

# Fits on resampled rows, one to a core: a forest of `trees`, or with none the benchmarks' gbm.
bare_fits <- function(rows, target, trees, count) {
  formula <- stats::reformulate(".", target)
  if (trees == 0) rows[[target]] <- as.integer(rows[[target]]) - 1
  parallel::mclapply(seq_len(count), mc.cores = 2, function(k) {
    drawn <- rows[sample(nrow(rows), replace = TRUE), ]
    if (trees > 0) {
      ranger::ranger(formula, drawn, num.trees = trees, num.threads = 1, verbose = FALSE)
    } else {
      gbm::gbm(formula, "bernoulli", drawn, n.trees = 300, interaction.depth = 4)
    }
    NULL
  })
}
