# The doorway from Python: every call goes through `guarded`, which turns R's
# conditions into values and keeps the console and the random stream as they were.

guarded <- function(fun, args, draws, quiet) {
  if (!draws) {
    stream <- get0(".Random.seed", globalenv(), inherits = FALSE)
    on.exit(restore_stream(stream), add = TRUE)
  }
  if (quiet) {
    sink(nullfile())
    on.exit(sink(), add = TRUE)
  }
  warnings <- character()
  outcome <- tryCatch(
    withCallingHandlers(
      list(value = do.call(fun, args)),
      warning = function(w) {
        warnings <<- union(warnings, conditionMessage(w))
        tryInvokeRestart("muffleWarning")
      },
      message = function(m) tryInvokeRestart("muffleMessage")
    ),
    error = function(e) {
      ours <- inherits(e, c("bad_input", "bad_model", "packageNotFoundError"))
      details <- if (ours) list(parts = e$parts, package = e$package)
      c(list(error = paste(conditionMessage(e), collapse = " "), kind = class(e)[1]), details)
    },
    interrupt = function(e) list(error = "interrupted", kind = "interrupt")
  )
  c(outcome, list(warnings = warnings))
}

restore_stream <- function(stream) {
  if (!is.null(stream)) {
    assign(".Random.seed", stream, globalenv()) # nolint: object_name_linter.
  } else if (exists(".Random.seed", globalenv(), inherits = FALSE)) {
    rm(".Random.seed", envir = globalenv())
  }
}

# Errors of our own, which Python raises as InputError and ModelError.
bad_input <- function(...) refuse_as("bad_input", list(...))
bad_model <- function(...) refuse_as("bad_model", list(...))

# Marks a part of a message as the name of an option, which each interface spells for itself.
option <- function(name) structure(name, option = TRUE)

refuse_as <- function(class, texts) {
  texts <- Filter(length, texts)
  part <- function(x) list(text = paste(x, collapse = ""), option = !is.null(attr(x, "option")))
  stop(errorCondition(paste(texts, collapse = ""), parts = lapply(texts, part), class = class))
}

quoted <- function(x) paste0("'", x, "'", collapse = ", ")

# Marks a value that stays in R: Python gets a handle to it.
keep <- function(object) structure(list(object), class = "rangerpdp_keep")

or_else <- function(x, otherwise) if (is.null(x)) otherwise else x

if_it_works <- function(expr) tryCatch(expr, error = function(e) NULL)

# In the C locale R rewrites names with accents when it makes symbols of them.
use_utf8 <- function() {
  for (locale in c("C.UTF-8", "en_US.UTF-8")) {
    if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))
  }
}

stop_compiling <- function() compiler::enableJIT(0)

set_seed <- function(seed) if (!is.null(seed)) set.seed(seed)

draw_rows <- function(n, size, seed) {
  set.seed(seed)
  sample(n, size)
}

package_version_of <- function(package) {
  loadNamespace(package)
  as.character(getNamespaceVersion(package))
}

r_details <- function() list(version = as.character(getRversion()), home = R.home())

# A call to be made in another process, which takes over R's random stream and hands it back.
prepare_job <- function(package, fun, quiet, ...) {
  loadNamespace(package)
  stream <- get0(".Random.seed", globalenv(), inherits = FALSE)
  keep(list(fun = fun, args = list(...), quiet = quiet, stream = stream))
}

run_job <- function(job) {
  restore_stream(job$stream)
  outcome <- guarded(get(job$fun), job$args, draws = TRUE, job$quiet)
  outcome$stream <- get0(".Random.seed", globalenv(), inherits = FALSE)
  serialize(outcome, NULL, xdr = FALSE)
}

finish_job <- function(bytes) {
  outcome <- unserialize(bytes)
  restore_stream(outcome$stream)
  for (text in outcome$warnings) warning(text, call. = FALSE)
  if (!is.null(outcome$kind)) {
    stop(errorCondition(
      outcome$error, parts = outcome$parts, package = outcome$package, class = outcome$kind
    ))
  }
  outcome$value
}

to_bytes <- function(object) serialize(object, NULL)
from_bytes <- function(bytes) keep(unserialize(bytes))

argument_names <- function(package, name) names(formals(getExportedValue(package, name)))

# With those of a generic's methods. Some packages ignore whatever they get through "...".
accepted_arguments <- function(package, name) {
  home <- asNamespace(package)
  if (!name %in% getNamespaceExports(home)) {
    bad_input("The R package ", package, " has no function ", quoted(name), ".")
  }
  functions <- mget(paste0(name, c("", ".formula", ".default")), home, ifnotfound = list(NULL))
  names <- unique(unlist(lapply(Filter(is.function, functions), function(f) names(formals(f)))))
  swallows <- package %in% c("randomForest", "ranger", "e1071")
  if (swallows) setdiff(names, "...") else names
}

# A call fit to be stored: values spliced into it by do.call, which may be
# the training data, give way to their argument's name, and formulas lose
# their environment.
bare_call <- function(call) {
  if (!is.call(call)) {
    return(NULL)
  }
  parts <- as.list(call)
  if (identical(parts[[1]], quote(`~`))) {
    return(as.call(parts))
  }
  labels <- or_else(names(parts), character(length(parts)))
  for (i in seq_along(parts)) {
    if (is.call(parts[[i]])) {
      parts[[i]] <- bare_call(parts[[i]])
    } else if (!is.symbol(parts[[i]]) && (is.recursive(parts[[i]]) || length(parts[[i]]) > 1)) {
      parts[[i]] <- as.name(if (nzchar(labels[i])) labels[i] else "omitted")
    }
  }
  as.call(parts)
}
