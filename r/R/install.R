#' Install the Python half
#'
#' Makes a Python environment with rangerpdp for the running R, in
#' `tools::R_user_dir("rangerpdp")`. Later sessions of this R find it. An earlier environment is
#' replaced only once the new one works.
#'
#' @param source The folder of a clone, a wheel, or a git URL, which may end in `@` and a branch or
#'   tag. By default the repository from which `remotes::install_git()` took this package.
#' @param python A Python of version 3.11 or later to build on. By default the first on the `PATH`.
#' @return The path of the new Python, invisibly.
#' @examples
#' \dontrun{
#' rp_install("~/rangerpdp")
#' }
#' @export
rp_install <- function(source = NULL, python = NULL) {
  requirement <- as_requirement(source %||% own_repository())
  extra <- if (grepl("://", requirement)) "rangerpdp[explore] @ %s" else "%s[explore]"
  requirement <- sprintf(extra, requirement)
  base <- base_python(python)
  dir.create(python_home(), recursive = TRUE, showWarnings = FALSE)
  earlier <- list.dirs(python_home(), recursive = FALSE)
  folder <- tempfile("python-", python_home())
  on.exit(unlink(folder, recursive = TRUE))

  # rpy2 builds against the first R on the PATH, and a cached build could be one for another R.
  path <- Sys.getenv("PATH")
  on.exit(Sys.setenv(PATH = path), add = TRUE)
  Sys.setenv(PATH = paste(c(R.home("bin"), conda_programs(), path), collapse = .Platform$path.sep))
  message("Installing rangerpdp into ", folder, ". It takes a few minutes.")
  install_step(base, c("-m", "venv", folder))
  made <- file.path(folder, if (.Platform$OS.type == "unix") "bin/python" else "Scripts/python.exe")
  install_step(made, c("-I", "-m", "pip", "install", "--quiet", "--no-cache-dir", requirement))
  check_python(made)

  writeLines(made, python_record())
  in_use <- reticulate::py_available()
  folder <- if (!in_use) earlier # what is left to remove
  message("Done.", if (in_use) " Restart R to use it.")
  invisible(made)
}

install_step <- function(program, arguments) {
  said <- run_program(program, arguments)
  if (!is.null(attr(said, "status"))) {
    refuse(
      "The installation failed:\n", paste(utils::tail(said, 15), collapse = "\n"),
      "\nOn Debian and Ubuntu it needs r-base-dev, python3-venv and python3-dev.",
      class = "rangerpdp_setup_error"
    )
  }
}

own_repository <- function() {
  about <- utils::packageDescription("rangerpdp")
  if (is.null(about$RemoteUrl) || is.null(about$RemoteSha)) {
    refuse("Give `source`: the folder of a clone of rangerpdp, a wheel, or a git URL.")
  }
  paste0(about$RemoteUrl, "@", about$RemoteSha)
}

# What pip calls the source.
as_requirement <- function(source) {
  if (!rlang::is_string(source)) refuse("`source` must be one path or URL.")
  source <- sub("^([[:alnum:]_.-]+@[[:alnum:]_.-]+):", "ssh://\\1/", source)
  if (grepl("^[a-z+]+://", source)) {
    return(if (grepl("^git\\+|\\.whl$", source)) source else paste0("git+", source))
  }
  if (!file.exists(if (endsWith(source, ".whl")) source else file.path(source, "pyproject.toml"))) {
    refuse("`source` is no clone of rangerpdp, wheel or git URL: ", source)
  }
  normalizePath(source)
}

base_python <- function(python) {
  names <- c("python3", "python", paste0("python3.", 14:11))
  found <- Sys.which(python %||% c(file.path(conda_programs(), "python"), names))
  for (one in found[nzchar(found)]) {
    said <- run_program(one, c("-c", "import sys; sys.exit(sys.version_info < (3, 11))"))
    if (is.null(attr(said, "status"))) {
      return(one)
    }
  }
  refuse(
    "Found no Python of version 3.11 or later. Install one, and give its path as `python`.",
    class = "rangerpdp_setup_error"
  )
}

# The folder of programs, if this R is in a conda environment.
conda_programs <- function() {
  prefix <- dirname(dirname(R.home()))
  file.path(prefix, "bin")[dir.exists(file.path(prefix, "conda-meta"))]
}

# Each R has its own, since rpy2 is built for one.
python_home <- function() {
  name <- paste0("R-", getRversion()[, 1:2], gsub("[^[:alnum:]]+", "-", normalizePath(R.home())))
  file.path(tools::R_user_dir("rangerpdp"), name)
}

python_record <- function() file.path(python_home(), "python.txt")

installed_python <- function() if (file.exists(python_record())) readLines(python_record(), 1)
