# The entries of tidymodels, caret and mlr3. A wrapper's own predict() is always the one asked:
# its preprocessing changes values while keeping their names. Beside the fields of families.R:
#
#   attached                other packages whose functions its recipe or formula may name
#   inner(fit)              the model inside
#   prepare(fit, data)      what the wrapper hands to that model's predict()
#   refusal(fit, discrete)  as in tree_families.R
#   class_order(fit)        the classes as it numbers them for a model that has no labels
#   weights(fit, data)      the fit's case weights; empty if it had some that are not to be found
#   train(fit, data, y, weights)  the same model fitted on other rows; y is the response

inner_about <- function(inner) {
  family <- if_it_works(family_of(inner))
  about <- if (!is.null(family) && !identical(family$about, any_family$about)) family$about(inner)
  # The wrapper promises the response scale, but does not give the linear predictor.
  about[c("link", "classes", "cutoff")] <- list(intersect(about$link, "identity"), NULL, NULL)
  about$reader <- or_else(about$reader, family$reader)
  about
}

wrapper_families <- list(
  parsnip = list(
    classes = "model_fit", package = "parsnip", inputs = parsnip_inputs, about = parsnip_about,
    predict = function(fit, data) tidymodels_predict(fit, data, fit$spec$mode),
    labels = tidymodels_labels,
    inner = function(fit) fit$fit,
    prepare = function(fit, data) parsnip::prepare_data(fit, data),
    refusal = function(fit, discrete) formula_refusal(fit$preproc[["terms"]], discrete, TRUE),
    class_order = function(fit) {
      second <- identical(rlang::eval_tidy(fit$spec$eng_args$event_level), "second")
      if (length(fit$lvl) == 2 && !second) rev(fit$lvl) else fit$lvl
    },
    weights = function(fit, data) {
      call <- if (is.list(fit$fit)) fit$fit[["call"]]
      own <- if_it_works(stats::model.weights(fit$fit$model))
      if (any(c("weights", "case.weights") %in% names(call))) as.double(own)
    },
    train = function(fit, data, y, weights) {
      spec <- without_stopping(fit)
      if (!is.null(weights)) weights <- hardhat::importance_weights(weights)
      if (!is.null(names <- or_else(fit$preproc[["x_names"]], fit$preproc[["x_var"]]))) {
        return(parsnip::fit_xy(spec, data[names], y, case_weights = weights))
      }
      holder <- or_else(fit$preproc[["terms"]], if (isS4(fit$fit)) fit$fit@terms else fit$fit)
      parsnip::fit(spec, stats::formula(holder), data, case_weights = weights)
    }
  ),
  workflows = list(
    classes = "workflow", package = "workflows", inputs = workflow_inputs,
    attached = c("dplyr", "recipes", "parsnip"),
    predict = function(fit, data) tidymodels_predict(fit, data, fit$fit$fit$spec$mode),
    labels = tidymodels_labels,
    about = function(fit) {
      if ("predictions_custom" %in% adjustments_of(fit)) score_of() else parsnip_about(fit$fit$fit)
    },
    inner = function(fit) fit$fit$fit,
    prepare = function(fit, data) hardhat::forge(data, fit$pre$mold$blueprint)$predictors,
    refusal = function(fit, discrete) {
      blueprint <- fit$pre$mold$blueprint
      c(
        # A threshold changes only the labels, which are asked for apart.
        if (any(adjustments_of(fit) != "probability_threshold")) "a tailor changes its predictions",
        formula_refusal(blueprint[["terms"]]$predictors, discrete, products = TRUE),
        recipe_refusal(blueprint[["recipe"]], discrete)
      )
    },
    reweights = function(fit) {
      steps <- vapply(fit$pre$mold$blueprint[["recipe"]]$steps, function(step) class(step)[1], "")
      any(grepl("downsample|upsample|smote|rose|adasyn|nearmiss", steps))
    },
    weights = function(fit, data) {
      if (!is.null(fit$pre$case_weights)) as.double(fit$pre$case_weights)
    },
    train = function(fit, data, y, weights) {
      if (!is.null(own <- fit$pre$case_weights)) {
        column <- text_of(rlang::quo_squash(fit$pre$actions$case_weights$col))
        counts <- inherits(own, "hardhat_frequency_weights")
        make <- if (counts) hardhat::frequency_weights else hardhat::importance_weights
        data[[column]] <- make(weights)
      }
      formula <- fit$fit$actions$model$formula
      fit <- workflows::update_model(fit, without_stopping(fit$fit$fit), formula = formula)
      parsnip::fit(fit, data)
    }
  ),
  caret = list(
    classes = c("train", "train.recipe"), package = "caret", train = caret_train,
    attached = c("dplyr", "recipes"),
    reweights = function(fit) !is.null(fit$control$sampling),
    weights = function(fit, data) {
      given <- or_else(fit$trainingData$.weights, weights_from(fit$call$weights, data))
      if (!is.null(c(fit$call$weights, given))) as.double(given)
    },
    inputs = function(fit, columns) {
      rows <- fit[["trainingData"]]
      if (inherits(fit, "train.recipe")) {
        return(c(recipe_inputs(fit$recipe, rows), list(rows = TRUE)))
      }
      shape <- or_else(rows, fit[["ptype"]])
      if (!is.null(fit[["terms"]])) {
        inputs <- terms_inputs(fit$terms, columns, fit$xlevels)
        return(utils::modifyList(inputs, list(shape = shape, rows = !is.null(rows))))
      }
      list(
        names = colnames(fit[["ptype"]]), shape = as.data.frame(shape), rows = !is.null(rows),
        response = in_columns(fit$call$y), y = rows$.outcome
      )
    },
    predict = function(fit, data) {
      shares <- if (fit$modelType == "Classification") {
        if_it_works(suppressWarnings(caret_predict(fit, data, type = "prob")))
      }
      usable <- is.data.frame(shares) && all(levels(fit) %in% names(shares)) && !all(is.na(shares))
      if (usable) shares[levels(fit)] else caret_predict(fit, data)
    },
    labels = caret_predict,
    about = function(fit) inner_about(fit$finalModel),
    inner = function(fit) fit$finalModel,
    prepare = caret_prepared,
    refusal = function(fit, discrete) caret_refusal(fit, discrete),
    class_order = function(fit) if (length(levels(fit)) == 2) rev(levels(fit)) else levels(fit)
  ),
  mlr3 = list(
    classes = c("LearnerClassif", "LearnerRegr", "GraphLearner", "AutoTuner"), package = "mlr3",
    inputs = function(fit, columns) {
      task <- fit$state$train_task
      if (is.null(task)) bad_model("This mlr3 learner is not trained. Call its $train() first.")
      for (package in fit$packages) loadNamespace(package)
      info <- task$col_info
      levels <- stats::setNames(info$levels, info$id)[info$type != "logical"]
      list(
        names = c(task$feature_names, task$col_roles$offset),
        types = stats::setNames(info$type, info$id), levels = Filter(is.character, levels),
        response = as.name(task$target_names), exact = TRUE
      )
    },
    predict = function(fit, data) {
      answer <- fit$predict_newdata(data)
      if ("prob" %in% answer$predict_types) answer$prob else answer$response
    },
    labels = function(fit, data) fit$predict_newdata(data)$response,
    about = function(fit) {
      if (fit$predict_type == "quantiles") {
        return(summary_of(paste("predicted", fit$quantile_response, "quantile of {}")))
      }
      c(inner_about(mlr3_inner(fit)), list(reordered = TRUE))
    },
    inner = mlr3_inner,
    prepare = mlr3_prepared,
    refusal = function(fit, discrete) {
      c(
        if (fit$predict_type == "quantiles") "it predicts quantiles",
        if (length(fit$state$train_task$col_roles$offset) > 0) "its task has an offset",
        if (inherits(fit, "GraphLearner")) graph_refusal(utils::head(mlr3_chain(fit), -1))
      )
    },
    class_order = function(fit) rev(fit$state$train_task$class_names),
    weights = function(fit, data) {
      column <- fit$state$train_task$col_roles$weights_learner
      if (length(column) > 0) as.double(data[[column]])
    },
    train = function(fit, data, y, weights) {
      data <- data[fit$state$train_task$feature_names]
      data$..weights <- weights
      task <- mlr3_task(fit, data, y)
      if (!is.null(weights)) task$set_col_roles("..weights", "weights_learner")
      again <- fit$clone(deep = TRUE)$reset()
      # The number of rounds at which it stopped early.
      tuned <- if_it_works(fit$internal_tuned_values)
      if (length(tuned) > 0) {
        again$param_set$disable_internal_tuning(names(tuned))
        again$param_set$set_values(.values = tuned)
      }
      again$train(task)
    }
  )
)
