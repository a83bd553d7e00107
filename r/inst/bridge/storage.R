# Model files. What Python knows beyond the R object travels in one attribute,
# which R's predict ignores.

model_parts <- function(object) {
  if (is.list(object) && all(c("tuneValue", "xNames") %in% names(object))) {
    bad_model(
      "This is the finalModel of a caret fit, without the preprocessing and class coding that ",
      "go with it. Pass the whole train object."
    )
  }
  if (inherits(object, "xgb.Booster") && "handle" %in% names(object)) {
    bad_model(
      "This model is from R's xgboost 1.7 or earlier, whose objects later versions cannot use. ",
      "With that version, write it by xgb.save(model, \"model.json\"), and load that file."
    )
  }
  extras <- attr(object, "rangerpdp")
  if (!is.null(extras)) attr(object, "rangerpdp") <- NULL
  list(
    fit = keep(object), format = extras$format, notes = extras$notes,
    predict = if (is.function(extras[["predict"]])) keep(extras[["predict"]]),
    data = if (is.data.frame(extras[["data"]])) frame_parts(extras[["data"]])
  )
}

read_model <- function(path) model_parts(read_rds(path))

# A copy of whatever later calls could change in place: hshrink() does so to a forest, and
# training again to an mlr3 learner or a booster.
live_model <- function(object) {
  copied <- function(x) unserialize(serialize(x, NULL, xdr = FALSE))
  if (inherits(object, "lgb.Booster")) {
    object$drop_raw() # it still holds the trees from before any update()
    object$save_raw()
  }
  if (inherits(object, "ranger")) object$forest <- copied(object$forest)
  if (is.environment(object) || inherits(object, "xgb.Booster")) object <- copied(object)
  model_parts(object)
}

# The content of an .rds file, before compression. Python writes it, because saveRDS() does not
# notice when the last of a file cannot be written.
model_bytes <- function(fit, format, notes, data, predict, strip) {
  if (!is.null(strip)) fit <- get(strip)(fit)
  if (is.environment(fit)) on.exit(attr(fit, "rangerpdp") <- NULL)
  extras <- list(format = as.integer(format), notes = notes, data = data)
  attr(fit, "rangerpdp") <- c(extras, if (!is.null(predict)) list(predict = predict))
  serialize(fit, NULL)
}

model_versions <- function(fit, package) {
  layers <- layers_of(fit)
  packages <- unlist(lapply(layers, function(layer) layer$family$package))
  packages <- setdiff(c(package, packages), "stats")
  c(list(R = r_details()$version), sapply(packages, package_version_of, simplify = FALSE))
}

unserialize_model <- function(bytes) model_parts(unserialize(bytes))

class_of <- function(fit, package) {
  if (!is.null(package)) loadNamespace(package)
  class(fit)
}
