# Finding a Python that has rangerpdp, and asking it.

# What lasts for the session.
the <- new.env(parent = emptyenv())

refuse <- function(..., class = "rangerpdp_input_error") {
  stop(errorCondition(paste0(...), class = c(class, "rangerpdp_error")))
}

refuse_setup <- function(...) {
  refuse(
    ..., "\nRun rp_install(\"<clone, wheel or git URL of rangerpdp>\"), and restart R.",
    if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) " Unset RETICULATE_PYTHON, which goes before it.",
    class = "rangerpdp_setup_error"
  )
}

#' Whether Python is ready
#'
#' rangerpdp uses the first of these: the Python that reticulate has started; the one named by
#' `RETICULATE_PYTHON` or [reticulate::use_python()]; the one that [rp_install()] made for this R;
#' that of the conda environment which holds this R.
#'
#' @return `TRUE` if that Python has this version of rangerpdp and works with this R.
#' @examples
#' rp_available()
#' @export
rp_available <- function() {
  tryCatch(!is.null(python_entry()), rangerpdp_setup_error = function(e) FALSE)
}

chosen_python <- function() {
  if (reticulate::py_available()) {
    return(reticulate::py_config()$python)
  }
  # reticulate has no public way to ask what use_python() was given without starting Python.
  asked <- c(
    Sys.getenv("RETICULATE_PYTHON"), asNamespace("reticulate")$.globals$required_python_version
  )
  found <- c(installed_python(), file.path(conda_programs(), "python"))
  c(asked[nzchar(asked)], found[file.exists(found)], NA)[[1]]
}

# The trial is in another process, because an rpy2 that was built for another R can end this one.
check_python <- function(python) {
  if (is.na(python)) refuse_setup("rangerpdp computes in Python, and has none for this R yet.")
  if (!nzchar(Sys.which(python))) refuse_setup("There is no Python at ", python, ".")
  code <- paste(
    "import rangerpdp; from rangerpdp.bridge.session import call;",
    "print(rangerpdp.__version__, *call('r_details')['version'])"
  )
  said <- run_program(python, c("-P", "-c", code))
  wanted <- paste(getNamespaceVersion("rangerpdp"), getRversion())
  last <- utils::tail(c("it crashed", said[nzchar(trimws(said))]), 1)
  if (!is.null(attr(said, "status"))) {
    refuse_setup("The Python at ", python, " cannot run rangerpdp with this R: ", last)
  }
  if (!wanted %in% said) {
    refuse_setup(
      "The Python at ", python, " has the versions ", last, " of rangerpdp and R, and this ",
      "session has ", wanted, "."
    )
  }
}

# The lines that it prints, with a "status" if it fails.
run_program <- function(program, arguments) {
  suppressWarnings(system2(program, shQuote(arguments), stdout = TRUE, stderr = TRUE))
}

python_entry <- function() {
  if (is.null(the$entry)) {
    python <- chosen_python()
    check_python(python)
    if (!reticulate::py_available()) reticulate::use_python(python, required = TRUE)
    the$entry <- reticulate::import("rangerpdp.hosted.entry")$run
  }
  the$entry
}

# `data` goes apart from the request, since Python reads it only if it has to.
ask_python <- function(action, request, data = NULL) {
  run <- python_entry()
  exchange <- list2env(list(request = request, data = data))
  previous <- options(rangerpdp.exchange = exchange)
  on.exit(options(previous))
  # Python lets go of its lock while it calls R. An older reticulate frees Python's objects without
  # taking that lock, which ends the process, so none may be waiting for the collector.
  if (package_version(getNamespaceVersion("reticulate")) < "1.39.0") gc()
  run(action, paste(.libPaths(), collapse = .Platform$path.sep))
  answer <- exchange$answer
  for (text in answer$warnings) warning(warningCondition(text, class = "rangerpdp_warning"))
  if (isTRUE(answer$interrupted)) rlang::interrupt()
  if (!is.null(answer$error)) raise(answer$error)
  answer$value
}

raise <- function(error) {
  stop(errorCondition(
    error$message,
    arguments = error$arguments, column = error$column, class = c(error$class, "rangerpdp_error")
  ))
}

# Marks a value that stays in R: Python gets a handle to it.
by_handle <- function(object) structure(list(object), class = "rangerpdp_keep")
