# Survival curves of a Cox model, as survfit() gives them.

# survfit() needs the training rows, and would take whatever now goes by their name. So a fit that
# did not keep them gets the `rows`, or those of that name, only if they give its own predictors.
cox_baseline <- function(model, rows) {
  fit <- model$fit
  is_own <- function(frame) {
    slopes <- replace(fit$coefficients, is.na(fit$coefficients), 0)
    ours <- if_it_works(drop(stats::model.matrix(fit, frame) %*% slopes))
    if (length(ours) != fit$n) {
      return(FALSE)
    }
    gaps <- ours + or_else(stats::model.offset(frame), 0) - fit$linear.predictors
    weights <- or_else(stats::model.weights(frame), 1) - or_else(fit$weights, 1)
    isTRUE(diff(range(gaps)) < 1e-6 && all(abs(weights) < 1e-9))
  }
  if (is.null(fit$model)) {
    given <- list(fit, data = if (!is.null(rows)) with_inner_names(rows, fit))
    frames <- with_helpers(model$helpers, list(
      if (!is.null(rows)) if_it_works(stats::na.omit(do.call(stats::model.frame, given))),
      if_it_works(stats::model.frame(fit))
    ))
    fit$model <- Find(is_own, Filter(Negate(is.null), frames))
  }
  if (is.null(fit$model)) {
    bad_model(
      "This Cox model needs its training rows for survival curves. Pass them as ", option("data"),
      ", or fit it with model = TRUE."
    )
  }
  y <- unclass(or_else(fit$y, stats::model.response(fit$model)))
  times <- y[, ncol(y) - 1]
  model$fit <- fit
  list(model = keep(model), events = times[y[, ncol(y)] == 1], end = max(times))
}

# Rows by times: the cumulative hazard. Within a stratum the rows' hazards are in proportion, so
# survfit() is asked for one row of each.
cox_hazards <- function(model, data, times) {
  fit <- model$fit
  rows <- as_trained(data, model$inputs, own = TRUE)
  with_helpers(model$helpers, {
    linear <- stats::predict(fit, rows, type = "lp", na.action = stats::na.pass)
    terms <- survival::untangle.specials(fit$terms, "strata")$vars
    keys <- lapply(terms, function(term) eval(str2lang(term), rows, environment(fit$terms)))
    strata <- if (length(keys)) interaction(keys, drop = TRUE) else rep(1, nrow(rows))
    hazards <- matrix(NA_real_, nrow(rows), length(times))
    for (members in split(which(!is.na(linear)), strata[!is.na(linear)], drop = TRUE)) {
      one <- members[which.min(abs(linear[members]))]
      curve <- survival::survfit(fit, rows[one, , drop = FALSE], se.fit = FALSE)
      own <- c(0, curve$cumhaz)[findInterval(times, curve$time) + 1]
      hazards[members, ] <- outer(exp(linear[members] - linear[one]), own)
    }
    hazards
  })
}
