# Model files. What Python knows beyond the R object travels in one attribute,
# which R's predict ignores.

model_parts <- function(object) {
  if (is.list(object) && all(c("tuneValue", "xNames") %in% names(object))) {
    bad_model(
      "This is the finalModel of a caret fit, without the preprocessing and class coding that ",
      "go with it. Pass the whole train object."
    )
  }
  extras <- attr(object, "rangerpdp")
  attr(object, "rangerpdp") <- NULL
  list(
    fit = keep(object), classes = class(object), format = extras$format, notes = extras$notes,
    data = if (is.data.frame(extras[["data"]])) frame_parts(extras[["data"]])
  )
}

read_model <- function(path) model_parts(read_rds(path))

write_model <- function(fit, path, format, notes, data, strip) {
  if (!is.null(strip)) fit <- get(strip)(fit)
  attr(fit, "rangerpdp") <- list(format = as.integer(format), notes = notes, data = data)
  saveRDS(fit, path)
}

model_versions <- function(fit, package) {
  known <- c(generic_packages, ranger = "ranger", gbm = "gbm")
  packages <- unique(c(package, known[intersect(class(fit), names(known))]))
  c(list(R = r_details()$version), sapply(packages, package_version_of, simplify = FALSE))
}
