# Python keeps the last few models that it wrapped, since reading the trees is most of a call.
# One is used again only for the very same R object, with nothing changed that it could depend on.

models_kept <- 4

model_request <- function(fit, stated, data) {
  behind <- references_of(list(fit, stated))
  # Comparing with a copy is several times faster than hashing.
  content <- list(if (!behind$opaque) fit, stated, data, behind$hashes)
  same <- function(entry) {
    rlang::is_reference(entry$fit, fit) &&
      identical(entry$content, content, num.eq = FALSE, single.NA = FALSE)
  }
  at <- Position(same, the$models, nomatch = 0)
  entry <- if (at) {
    the$models[[at]]
  } else {
    the$count <- (the$count %||% 0) + 1
    list(key = paste(the$count), fit = fit, content = rlang::duplicate(content))
  }
  others <- the$models[seq_along(the$models) != at]
  the$models <- c(list(entry), utils::head(others, models_kept - 1))
  if (is.function(stated$predict)) stated$predict <- by_handle(self_contained(stated$predict))
  list(key = entry$key, fit = by_handle(fit), stated = stated)
}

kept_keys <- function() vapply(the$models, `[[`, "", "key")

# Hashes of what lies behind an object's references: the fields of an mlr3 learner, a booster's
# memory, the variables that a formula or a function names.
references_of <- function(object) {
  found <- new.env()
  kinds <- c("formula", "call", "name", "function", "environment", "R6", "externalptr")
  note <- function(x) {
    found$hashes <- c(found$hashes, tryCatch(rlang::hash(x), error = function(e) by_bytes(x)))
    rapply(list(x), follow, kinds, how = "unlist")
  }
  follow <- function(x) {
    address <- rlang::obj_address(x)
    if (!is.null(found[[address]])) {
      return(NULL)
    }
    found[[address]] <- list(x)
    if (typeof(x) == "externalptr") {
      found$opaque <- TRUE
    } else if (inherits(x, "lgb.Booster")) {
      note(x$save_model_to_string())
    } else if (is.environment(x)) {
      if (!identical(topenv(x), x)) note(fields_of(x))
    } else if (length(variables <- variables_of(x))) {
      note(variables)
    }
    NULL
  }
  rapply(list(object), follow, kinds, how = "unlist")
  opaque <- isTRUE(found$opaque)
  list(hashes = c(found$hashes, if (opaque) by_bytes(object)), opaque = opaque)
}

# Slower, but an xgboost booster gives up its trees in no other way.
by_bytes <- function(object) rlang::hash(serialize(object, NULL, xdr = FALSE))

fields_of <- function(env) {
  names <- ls(env, all.names = TRUE)
  mget(names[!rlang::env_binding_are_active(env, names)], env)
}

# The user's own variables that some code names. Those of packages do not change.
variables_of <- function(code) {
  env <- environment(code) %||% globalenv()
  if (is.primitive(code) || is.function(code) && (isNamespace(env) || is_packaged_object(env))) {
    return(list())
  }
  names <- if (is.function(code)) {
    setdiff(unlist(lapply(c(formals(code), body(code)), all.names)), names(formals(code)))
  } else {
    unique(all.names(code))
  }
  variables <- list()
  while (length(names) && !identical(env, emptyenv()) && !isNamespace(env)) {
    if (!startsWith(environmentName(env), "package:") && !identical(env, baseenv())) {
      here <- names[rlang::env_has(env, names)]
      for (name in here) variables[name] <- list(tryCatch(get(name, env), error = function(e) NULL))
      names <- setdiff(names, here)
    }
    env <- parent.env(env)
  }
  variables
}

# Whether this encloses the methods of an R6 object from a package, which read only its fields.
is_packaged_object <- function(env) rlang::env_has(env, "self") && isNamespace(parent.env(env))

# A function with copies of the variables that it names: a bootstrap's workers have no workspace.
self_contained <- function(fun, within = list()) {
  if (is.primitive(fun) || isNamespace(topenv(environment(fun)))) {
    return(fun)
  }
  within <- c(within, fun)
  variables <- lapply(variables_of(fun), function(x) {
    if (is.function(x) && !any(vapply(within, identical, NA, x))) self_contained(x, within) else x
  })
  environment(fun) <- list2env(variables, parent = globalenv())
  fun
}
