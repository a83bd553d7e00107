# For each of R's other tree libraries, a fit and the call that predicts from it.

as_features <- function(data) as.matrix(data[names(data) != "y"])

libraries <- list(
  randomForest = list(
    fit = function(data) randomForest::randomForest(y ~ ., data, ntree = 100),
    prepare = identity
  ),
  rpart = list(
    fit = function(data) rpart::rpart(y ~ ., data, cp = 1e-4, xval = 0),
    prepare = identity
  ),
  xgboost = list(
    fit = function(data) {
      rows <- xgboost::xgb.DMatrix(as_features(data), label = data$y)
      xgboost::xgb.train(list(eta = 0.05, nthread = 2), rows, nrounds = 500)
    },
    prepare = as_features
  ),
  LightGBM = list(
    fit = function(data) {
      rows <- lightgbm::lgb.Dataset(as_features(data), label = data$y)
      lightgbm::lgb.train(list(objective = "regression", num_threads = 2), rows, 500, verbose = -1)
    },
    prepare = as_features
  )
)

# The seconds of one predict() with the feature at each value of the grid, and the means.
# With no grid, the rows are predicted as they are.
stacked_means <- function(library, model, data, feature, grid) {
  stacked <- as.data.frame(lapply(data, rep, times = max(length(grid), 1)))
  if (length(grid)) stacked[[feature]] <- rep(grid, each = nrow(data))
  stacked <- libraries[[library]]$prepare(stacked)
  start <- Sys.time()
  predictions <- predict(model, stacked)
  list(as.numeric(Sys.time() - start, units = "secs"), colMeans(matrix(predictions, nrow(data))))
}

# Each wrapper round a forest of 100 trees, and the forest that it holds.
wrappers <- list(
  "tidymodels workflow" = function(data) {
    steps <- recipes::step_normalize(recipes::recipe(y ~ ., data), recipes::all_predictors())
    forest <- parsnip::rand_forest("regression", trees = 100)
    wrapped <- parsnip::fit(workflows::workflow(steps, forest), data)
    baked <- recipes::bake(workflows::extract_recipe(wrapped), data)
    list(wrapped, workflows::extract_fit_engine(wrapped), as.data.frame(baked))
  },
  caret = function(data) {
    settings <- data.frame(mtry = 3, splitrule = "variance", min.node.size = 5)
    wrapped <- caret::train(
      y ~ ., data,
      method = "ranger", num.trees = 100, tuneGrid = settings,
      trControl = caret::trainControl("none")
    )
    forest <- wrapped$finalModel
    forest[c("xNames", "problemType", "tuneValue", "obsLevels", "param")] <- NULL
    list(wrapped, forest, data)
  },
  mlr3 = function(data) {
    wrapped <- mlr3learners::LearnerRegrRanger$new()
    wrapped$param_set$set_values(num.trees = 100, num.threads = 2)
    wrapped$train(mlr3::as_task_regr(data, "y"))
    held <- wrapped$model
    list(wrapped, if (inherits(held, "ranger")) held else held$model, data)
  }
)
