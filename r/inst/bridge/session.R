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
    error = function(e) list(error = conditionMessage(e), kind = class(e)[1], package = e$package),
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
bad_input <- function(...) stop(errorCondition(paste0(...), class = "bad_input"))
bad_model <- function(...) stop(errorCondition(paste0(...), class = "bad_model"))

quoted <- function(x) paste0("'", x, "'", collapse = ", ")

# Marks a value that stays in R: Python gets a handle to it.
keep <- function(object) structure(list(object), class = "rangerpdp_keep")

or_else <- function(x, otherwise) if (is.null(x)) otherwise else x

# In the C locale R rewrites names with accents when it makes symbols of them.
use_utf8 <- function() {
  for (locale in c("C.UTF-8", "en_US.UTF-8")) {
    if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))
  }
}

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

to_bytes <- function(object) serialize(object, NULL)
from_bytes <- function(bytes) keep(unserialize(bytes))

argument_names <- function(package, name) names(formals(getExportedValue(package, name)))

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
