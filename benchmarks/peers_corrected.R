# The same contrast from mgcv and from grf, each as a user would ask for it.
# Both return the estimate and the ends of its 95% interval.

by_gam <- function(rows, features, feature, both, weights, cluster, family, ratio) {
  for (name in features) {
    if (anyNA(rows[[name]])) rows[[name]][is.na(rows[[name]])] <- median(rows[[name]], na.rm = TRUE)
    if (is.ordered(rows[[name]])) rows[[name]] <- factor(rows[[name]], ordered = FALSE)
  }
  smooth <- vapply(rows[features], function(x) is.numeric(x) && length(unique(x)) > 12, TRUE)
  terms <- ifelse(smooth, sprintf("s(%s)", features), features)
  if (nzchar(cluster)) {
    rows$unit <- factor(rows[[cluster]])
    terms <- c(terms, "s(unit, bs = 're')")
  }
  rows$w <- if (nzchar(weights)) rows[[weights]] else 1
  family <- if (family == "Gamma") Gamma("log") else get(family)()
  fit <- mgcv::bam(reformulate(terms, "y"), family, rows, weights = w, discrete = FALSE)
  at <- lapply(both, function(value) {
    rows[[feature]][] <- value
    design <- predict(fit, rows, type = "lpmatrix")
    linear <- drop(design %*% coef(fit))
    list(
      mean = weighted.mean(family$linkinv(linear), rows$w),
      slope = colSums(design * family$mu.eta(linear) * rows$w) / sum(rows$w)
    )
  })
  if (ratio) at <- lapply(at, function(x) list(mean = log(x$mean), slope = x$slope / x$mean))
  slope <- at[[2]]$slope - at[[1]]$slope
  found <- at[[2]]$mean - at[[1]]$mean + c(0, -1.96, 1.96) * sqrt(drop(slope %*% fit$Vp %*% slope))
  if (ratio) exp(found) else found
}

by_grf <- function(rows, features, feature, both, cluster) {
  others <- model.matrix(~ . - 1, rows[setdiff(features, feature)])
  y <- if (is.factor(rows$y)) as.integer(rows$y) - 1 else rows$y
  forest <- grf::causal_forest(
    others, y, as.integer(rows[[feature]] == both[2]),
    clusters = if (nzchar(cluster)) rows[[cluster]], num.threads = 1
  )
  effect <- suppressWarnings(grf::average_treatment_effect(forest))
  effect[[1]] + c(0, -1.96, 1.96) * effect[[2]]
}
