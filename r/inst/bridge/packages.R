# Finding and loading the packages that a saved model needs in a fresh process.

has_predict <- function(class) !is.null(utils::getS3method("predict", class, optional = TRUE))

# The installed packages that register predict() for a class, read from their index files.
predicted_classes <- new.env()

packages_predicting <- function(class) {
  indexes <- Sys.glob(file.path(.libPaths(), "*", "Meta", "nsInfo.rds"))
  registers <- vapply(indexes, function(index) {
    if (is.null(predicted_classes[[index]])) {
      methods <- readRDS(index)$S3methods
      predicted_classes[[index]] <- as.character(methods[methods[, 1] == "predict", 2])
    }
    class %in% predicted_classes[[index]]
  }, TRUE)
  unique(basename(dirname(dirname(indexes[registers]))))
}

# The entry of the class whose predict() R will call, with that method's package loaded.
# Without it R would go on to a later class, and predict a gam as a glm.
family_of <- function(fit, package = NULL) {
  if (!is.null(package)) loadNamespace(package)
  known <- c(plain_families, tree_families, wrapper_families)
  entry_of <- function(classes, among) Find(function(entry) any(classes %in% entry$classes), among)
  for (class in oldClass(fit)) {
    # parsnip puts the engine's class, such as "_elnet", before its own.
    entry <- or_else(entry_of(oldClass(fit), wrapper_families), entry_of(class, known))
    home <- c(entry$package, attr(class(fit), "package"))
    if (is.null(home) && !has_predict(class)) home <- packages_predicting(class)
    if (is.null(entry) && length(home) > 1) {
      bad_input(
        "The packages ", quoted(home), " each predict a ", class, ". Name one with ",
        option("package"), "."
      )
    }
    # A package that the user names can stand in for the usual one.
    if (is.null(package) || !has_predict(class)) for (name in home) loadNamespace(name)
    if (!is.null(entry) || isS4(fit) || has_predict(class)) {
      entry <- or_else(entry, if (inherits(fit, "lm")) plain_families$stats else list())
      entry$attached <- c(entry$attached, if (!is.null(package)) home)
      entry$package <- c(package, home)[1]
      return(utils::modifyList(any_family, entry))
    }
  }
}

load_package_of <- function(fit, package) {
  family_of(fit, package)
  NULL
}

# Formulas name functions such as ns() that were attached when the model was fitted.
formula_helpers <- function(packages) {
  helpers <- new.env()
  lend <- function(name, package) {
    force(package)
    delayedAssign(name, getExportedValue(package, name), assign.env = helpers)
  }
  for (package in unique(c("splines", packages))) {
    if (!nzchar(system.file(package = package))) next
    for (name in getNamespaceExports(package)) lend(name, package)
  }
  helpers
}

# They stand last on the search path, so they mask nothing, and only while `expr` runs.
with_helpers <- function(helpers, expr) {
  if (is.null(helpers)) {
    return(expr)
  }
  attach(helpers, pos = length(search()), name = "rangerpdp", warn.conflicts = FALSE) # nolint
  on.exit(detach("rangerpdp", character.only = TRUE))
  expr
}
