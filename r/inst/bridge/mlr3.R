# mlr3's tasks and pipelines, for its entry in wrappers.R.

mlr3_task <- function(fit, data, y) {
  data[[fit$state$train_task$target_names]] <- y
  make <- if (fit$task_type == "classif") mlr3::as_task_classif else mlr3::as_task_regr
  task <- make(data, target = fit$state$train_task$target_names)
  if (length(levels(y)) == 2) task$positive <- fit$state$train_task$positive
  task
}

# The operators of a graph that is one chain ending in a learner; otherwise NULL.
mlr3_chain <- function(fit) {
  graph <- fit$graph_model
  steps <- graph$pipeops[graph$ids(sorted = TRUE)]
  chain <- nrow(graph$edges) == length(steps) - 1 && !anyDuplicated(graph$edges$src_id)
  chain <- chain && !anyDuplicated(graph$edges$dst_id)
  if (chain && inherits(steps[[length(steps)]], "PipeOpLearner")) steps
}

mlr3_inner <- function(fit) {
  if (inherits(fit, "GraphLearner")) {
    steps <- mlr3_chain(fit)
    return(if (!is.null(steps)) steps[[length(steps)]]$learner_model)
  }
  model <- fit$model
  if (inherits(fit, "AutoTuner")) {
    return(model$learner)
  }
  if (identical(class(model), "list")) model$model else model
}

mlr3_prepared <- function(fit, data) {
  if (!inherits(fit, "GraphLearner")) {
    return(as.data.frame(data)[fit$state$feature_names])
  }
  classes <- if (fit$task_type == "classif") fit$state$train_task$class_names
  task <- mlr3_task(fit, data, if (is.null(classes)) 0 else factor(classes[1], classes))
  for (step in utils::head(mlr3_chain(fit), -1)) task <- step$predict(list(task))[[1]]
  as.data.frame(task$data(cols = task$feature_names))
}
