# One entry for each package whose models are asked through their own predict().
#
#   classes, package   what the entry is for
#   inputs(fit, columns)  see inputs.R
#   predict(fit, data)    numbers; a matrix of probabilities with the classes as names; or a factor
#   about(fit)            what those numbers are: see `mean_of` and `score_of`
#   link(fit, data)       the linear predictor, if `about` names a link
#   labels(fit, data)     the classes that the model itself assigns
#   importance(fit)       see importance.R
#   check(fit, data)      refuses a model that R itself would now predict wrongly
#   reweights(fit)        whether the fit gave the classes weights
#   arguments(fit)        for a refit, the arguments that it recorded, in place of its call's
#   grouped               TRUE if its rows come in groups, so that they cannot be resampled

# An estimate of the response's mean, and the link behind it if that is known.
mean_of <- function(link = NULL, ...) list(link = link, ...)

# Another summary of the response. In `quantity`, {} stands for its name.
summary_of <- function(quantity) list(quantity = quantity, link = "identity")

# A number that is not in the response's units.
score_of <- function(quantity = "output of predict() for {}") {
  list(quantity = quantity, score = TRUE)
}

two_classes <- function(second, labels) {
  matrix(c(1 - second, second), ncol = 2, dimnames = list(NULL, labels))
}

predict_as <- function(...) function(fit, data) stats::predict(fit, data, ...)

# A class that has no entry. What its numbers are on is not known, and the label says so.
any_family <- list(
  inputs = function(fit, columns) {
    terms <- if_it_works(stats::terms(fit))
    if (isS4(fit) && methods::.hasSlot(fit, "terms")) terms <- or_else(fit@terms, terms)
    if (!inherits(terms, "terms")) terms <- if_it_works(stats::terms(stats::formula(fit)))
    if (!inherits(terms, "terms")) {
      return(list())
    }
    part <- function(name) if (is.list(fit)) unclass(fit)[[name]]
    frame <- if (is.data.frame(part("model"))) part("model")
    # A random effect can be in the formula and not among the terms.
    others <- setdiff(if_it_works(all.vars(stats::formula(fit)[[3]])), c(all.vars(terms), "."))
    levels <- c(part("xlevels"), attr(fit, "xlevels"))
    terms_inputs(terms, columns, levels, frame, c(part("call")$offset, lapply(others, as.name)))
  },
  predict = function(fit, data) {
    answer <- any_predict(fit, data)
    for (type in if (is.factor(answer)) c("prob", "probs", "raw", "posterior")) {
      shares <- if_it_works(any_predict(fit, data, type = type))
      if (is.numeric(shares) && is.null(dim(shares)) && nrow(data) == 1) shares <- t(shares)
      if (!is.factor(shares) && setequal(colnames(shares), levels(answer))) {
        return(shares[, levels(answer), drop = FALSE])
      }
    }
    answer
  },
  labels = function(fit, data) any_predict(fit, data),
  about = function(fit) score_of(),
  check = function(fit, data) NULL,
  reweights = function(fit) FALSE,
  arguments = function(fit) list(),
  weights = function(fit, data) NULL
)

given_in_call <- function(fit, names) any(names %in% names(stats::getCall(fit)))

# For packages that code factors anew under the session's options(contrasts), whatever the fit's.
require_same_contrasts <- function(terms, data, columns) {
  if (!inherits(terms, "terms")) {
    return(NULL)
  }
  terms <- stats::delete.response(terms)
  now <- if_it_works(colnames(stats::model.matrix(terms, model_frame(terms, data))))
  plain <- function(names) make.names(setdiff(names, "(Intercept)"))
  if (length(plain(now)) == length(plain(columns)) && !identical(plain(now), plain(columns))) {
    bad_model(
      "This model was fitted under other options(contrasts): it has the column ",
      quoted(columns[plain(now) != plain(columns)][1]), ", and R would now predict it wrongly. ",
      "Set that option as it was, or refit under the default."
    )
  }
}

# A package's S4 methods are not found by the S3 generic.
any_predict <- function(fit, ...) {
  generic <- if (isS4(fit) && !has_predict(class(fit)[1])) methods::getGeneric("predict")
  or_else(generic, stats::predict)(fit, ...)
}

# A binomial model predicts "not the first level". Proportions and counts have no classes.
binomial_classes <- function(y) {
  if (is.factor(y)) {
    list(levels = c(levels(y)[1], paste(levels(y)[-1], collapse = " or ")), type = "str")
  } else if (NCOL(y) == 1 && length(y) > 0 && all(as.vector(y) %in% 0:1)) {
    describe_classes(sort(unique(as.vector(y))))
  }
}

# For anything with a glm family. `frame` is its model frame, if it kept one.
glm_about <- function(fit, frame) {
  family <- tryCatch(stats::family(fit), error = function(e) stats::gaussian())
  if (inherits(family, "general.family") || grepl("^Ordered|^zero.infl", family$family, TRUE)) {
    return(score_of()) # its response scale is not the inverse of one link
  }
  binary <- family$family %in% c("binomial", "quasibinomial") && !is.null(frame)
  mean_of(family$link, classes = if (binary) binomial_classes(frame[[1]]))
}

glm_inputs <- function(terms, columns, levels, frame, offset, omits) {
  inputs <- terms_inputs(terms, columns, levels, frame, if (!omits) offset)
  if (omits && !is.null(offset)) inputs$omitted <- list(or_else(in_columns(offset), offset))
  if (!omits) inputs$offsets <- c(inputs$offsets, offset)
  y <- inputs$response
  if (is.call(y) && identical(y[[1]], quote(cbind)) && length(y) == 3 && NCOL(frame[[1]]) == 2) {
    inputs$response <- bquote(.(y[[2]]) / (.(y[[2]]) + .(y[[3]]))) # successes over trials
  }
  inputs
}

# Without its model frame, a glm still has its data, and so the response.
glm_frame <- function(fit) {
  if (!is.null(fit[["model"]]) || !is.data.frame(fit[["data"]])) {
    return(fit[["model"]])
  }
  if_it_works(stats::model.frame(fit$terms, fit$data))
}

glm_family <- function(classes, package, inputs, frame = glm_frame) {
  list(
    classes = classes, package = package, inputs = inputs,
    predict = predict_as(type = "response"), link = predict_as(type = "link"),
    about = function(fit) glm_about(fit, frame(fit)),
    arguments = function(fit) if (given_in_call(fit, "family")) list(family = stats::family(fit)),
    grouped = package == "lme4"
  )
}

plain_mean <- function(fit) mean_of("identity")

plain_families <- list(
  stats = glm_family(c("glm", "lm"), "stats", function(fit, columns) {
    if (is.null(fit[["terms"]])) bad_model("R predicts this model only if it has a formula. Refit.")
    frame <- glm_frame(fit)
    inputs <- glm_inputs(fit$terms, columns, fit$xlevels, frame, fit$call$offset, omits = FALSE)
    # The frame has log(x) and not x, but a glm also keeps its data, with the rows that it left out.
    used <- match(names(fit$residuals), row.names(fit[["data"]]))
    if (length(used) > 0 && !anyNA(used)) inputs$kept <- fit$data[used, , drop = FALSE]
    inputs
  }),
  loess = list(classes = "loess", package = "stats", about = plain_mean),
  ppr = list(
    classes = "ppr", package = "stats", about = plain_mean,
    inputs = function(fit, columns) either_inputs(fit, columns, fit$xnames, fit$p),
    check = function(fit, data) require_same_contrasts(fit$terms, data, fit$xnames)
  ),
  lqs = list(classes = "lqs", package = "MASS", about = plain_mean),
  ipred = list(classes = "regbagg", package = "ipred", about = plain_mean),
  nls = list(
    classes = "nls", package = "stats",
    # A one-sided formula gets 0 as its response.
    about = function(fit) if (is.numeric(fit$m$formula()[[2]])) score_of() else plain_mean(),
    inputs = function(fit, columns) {
      y <- fit$m$formula()[[2]]
      types <- fit$dataClasses
      list(names = names(types), types = types, response = if (is.language(y)) y)
    }
  ),
  mgcv = glm_family(c("gam", "bam"), "mgcv", function(fit, columns) {
    inputs <- glm_inputs(fit$terms, columns, fit$xlevels, fit$model, fit$call$offset, omits = TRUE)
    utils::modifyList(inputs, list(names = names(fit$var.summary)))
  }),
  lme4 = glm_family(c("lmerMod", "glmerMod", "lmerModLmerTest"), "lme4", function(fit, columns) {
    glm_inputs(attr(fit@frame, "terms"), columns, NULL, fit@frame, fit@call$offset, omits = TRUE)
  }, frame = function(fit) fit@frame),
  nlme = list(
    classes = c("lme", "gls"), package = "nlme", about = plain_mean, grouped = TRUE,
    inputs = function(fit, columns) {
      random <- if (inherits(fit, "lme")) {
        c(stats::formula(fit$modelStruct$reStruct), nlme::getGroupsFormula(fit))
      }
      extra <- lapply(unlist(lapply(random, all.vars)), as.name)
      levels <- lapply(fit$contrasts, rownames)
      inputs <- terms_inputs(fit$terms, columns, levels, fit[["data"]], extra)
      c(inputs, list(kept = fit[["data"]][row.names(fit[["groups"]]), , drop = FALSE]))
    },
    predict = function(fit, data) {
      # Its predict() evaluates the call's formula, which may have been a workspace variable.
      fit$call[[if (inherits(fit, "lme")) "fixed" else "model"]] <- stats::formula(fit$terms)
      stats::predict(fit, data)
    }
  ),
  MASS = list(
    classes = c("lda", "qda"), package = "MASS",
    inputs = function(fit, columns) {
      either_inputs(fit, columns, colnames(fit$means), ncol(fit$means), fit$call$grouping)
    },
    predict = function(fit, data) stats::predict(fit, data)$posterior,
    labels = function(fit, data) stats::predict(fit, data)$class,
    reweights = function(fit) !isTRUE(all.equal(fit$prior, fit$counts / sum(fit$counts)))
  ),
  e1071 = list(
    classes = "svm", package = "e1071", about = plain_mean, labels = predict_as(),
    inputs = function(fit, columns) either_inputs(fit, columns, colnames(fit$SV), ncol(fit$SV)),
    check = function(fit, data) require_same_contrasts(fit$terms, data, colnames(fit$SV)),
    reweights = function(fit) given_in_call(fit, "class.weights"),
    predict = function(fit, data) {
      answer <- stats::predict(fit, data, probability = isTRUE(fit$compprob) && fit$type < 2)
      shares <- attr(answer, "probabilities")
      labels <- intersect(fit$levels, colnames(shares))
      if (is.null(shares)) answer else shares[, labels, drop = FALSE]
    }
  ),
  naiveBayes = list(
    classes = "naiveBayes", package = "e1071",
    predict = predict_as(type = "raw"), labels = predict_as(),
    inputs = function(fit, columns) {
      levels <- lapply(fit$tables[!fit$isnumeric[names(fit$tables)]], colnames)
      flags <- vapply(levels, identical, TRUE, c("FALSE", "TRUE"))
      types <- ifelse(fit$isnumeric, "numeric", "logical")
      list(names = names(fit$tables), types = types, levels = levels[!flags])
    }
  ),
  kernlab = list(
    classes = "ksvm", package = "kernlab", about = plain_mean,
    inputs = function(fit, columns) {
      x <- if (is.list(fit@xmatrix)) fit@xmatrix[[1]] else fit@xmatrix
      if (is.null(fit@terms)) {
        return(matrix_inputs(colnames(x), ncol(x)))
      }
      c(terms_inputs(fit@terms, columns), list(dummies = colnames(x)))
    },
    check = function(fit, data) {
      x <- if (is.list(fit@xmatrix)) fit@xmatrix[[1]] else fit@xmatrix
      require_same_contrasts(fit@terms, data, colnames(x))
    },
    predict = function(fit, data) {
      classifies <- grepl("svc$", fit@type) && fit@type != "one-svc"
      shares <- classifies && !is.null(fit@prob.model[[1]])
      answer <- kernlab::predict(fit, data, type = if (shares) "probabilities" else "response")
      if (shares) colnames(answer) <- fit@lev
      if (classifies && !shares) factor(answer, fit@lev) else answer
    },
    labels = function(fit, data) kernlab::predict(fit, data)
  ),
  nnet = list(
    classes = "nnet", package = "nnet", about = function(fit) mean_of(),
    inputs = function(fit, columns) {
      inputs <- either_inputs(fit, columns, names_in_call(fit$call$x), fit$n[1])
      c(inputs, list(fitted = fit$fitted.values))
    },
    predict = function(fit, data) {
      answer <- stats::predict(fit, data)
      if (length(fit$lev) == 2 && ncol(answer) == 1) two_classes(answer, fit$lev) else answer
    }
  ),
  multinom = list(
    classes = "multinom", package = "nnet",
    predict = function(fit, data) {
      labels <- as.character(or_else(fit$lev, fit$lab))
      shares <- matrix(stats::predict(fit, data, type = "probs"), nrow(data))
      if (ncol(shares) == 1) two_classes(shares, labels) else `colnames<-`(shares, labels)
    }
  ),
  earth = list(
    classes = "earth", package = "earth",
    inputs = function(fit, columns) {
      inputs <- either_inputs(fit, columns, colnames(fit$dirs))
      if (is.null(inputs$matrix)) inputs else list(names = fit$namesx, levels = fit$xlevels)
    },
    predict = function(fit, data) {
      answer <- stats::predict(fit, data, type = "response")
      binary <- length(fit$levels) == 2 && !is.null(fit$glm.list)
      if (binary) two_classes(answer, fit$levels) else answer
    },
    check = function(fit, data) require_same_contrasts(fit$terms, data, colnames(fit$dirs)),
    about = function(fit) mean_of(if (is.null(fit$glm.list)) "identity")
  ),
  glmnet = list(
    package = "glmnet",
    classes = c(
      "cv.glmnet", "cv.relaxed", "glmnet", "relaxed", "glmnetfit",
      "elnet", "lognet", "multnet", "fishnet", "coxnet", "mrelnet"
    ),
    inputs = function(fit, columns) {
      beta <- or_else(fit$glmnet.fit, fit)$beta
      names <- rownames(if (is.list(beta)) beta[[1]] else beta)
      made_up <- identical(names, paste0("V", seq_along(names))) && !all(names %in% columns)
      matrix_inputs(if (!made_up) names, length(names), in_columns(fit$call$y))
    },
    predict = function(fit, data) {
      answer <- stats::predict(fit, data, type = "response")
      labels <- or_else(fit$glmnet.fit, fit)$classnames
      if (length(dim(answer)) == 3 && dim(answer)[3] == 1) {
        matrix(answer, nrow(data), dimnames = list(NULL, colnames(answer)))
      } else if (length(labels) == 2 && ncol(answer) == 1) {
        two_classes(answer, labels)
      } else {
        answer
      }
    },
    about = function(fit) {
      path <- or_else(fit$glmnet.fit, fit)
      if (inherits(path, "coxnet")) {
        return(score_of("relative hazard"))
      }
      mean_of(if (inherits(path, "elnet")) "identity")
    }
  ),
  partykit = list(
    classes = c("constparty", "cforest"), package = "partykit",
    inputs = function(fit, columns) terms_inputs(fit$terms, columns, frame = fit$data),
    about = function(fit) if (is.null(dim(fit$fitted[["(response)"]]))) plain_mean() else score_of()
  ),
  modelparty = list(
    classes = c("lmtree", "glmtree"), package = "partykit",
    inputs = function(fit, columns) terms_inputs(fit$terms, columns, frame = fit$data),
    predict = predict_as(type = "response"),
    about = function(fit) {
      mean_of(classes = if (inherits(fit, "glmtree")) binomial_classes(fit$data[[1]]))
    }
  ),
  grf = list(
    classes = c("regression_forest", "probability_forest", "causal_forest", "quantile_forest"),
    package = "grf",
    inputs = function(fit, columns) {
      x <- fit$X.orig
      c(matrix_inputs(colnames(x), ncol(x)), list(kept = as.data.frame(x)))
    },
    predict = function(fit, data) stats::predict(fit, data)$predictions,
    about = function(fit) {
      switch(class(fit)[1],
        causal_forest = score_of("treatment effect on {}"),
        quantile_forest = summary_of(paste("predicted", fit$quantiles.orig[1], "quantile of {}")),
        plain_mean()
      )
    }
  ),
  randomForestSRC = list(
    classes = "rfsrc", package = "randomForestSRC",
    inputs = function(fit, columns) {
      response <- if (length(fit$yvar.names) == 1) as.name(fit$yvar.names)
      # It keeps a logical column as numbers.
      types <- stats::setNames(rep("number", length(fit$xvar.names)), fit$xvar.names)
      factors <- Filter(is.factor, fit$xvar)
      list(names = names(types), types = types, shape = factors, rows = TRUE, response = response)
    },
    predict = function(fit, data) stats::predict(fit, data)$predicted,
    labels = function(fit, data) stats::predict(fit, data)$class,
    about = function(fit) if (fit$family == "regr") plain_mean() else score_of("ensemble mortality")
  )
)
