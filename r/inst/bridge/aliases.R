# Plain names for columns whose own a package cannot take. A fit that needed them holds them in its
# attribute "rangerpdp_aliases", named by the user's names.

renamed <- function(names, by) {
  if (is.null(by)) names else ifelse(names %in% names(by), unname(by[names]), names)
}

outer_names <- function(names, fit) {
  aliases <- attr(fit, "rangerpdp_aliases")
  renamed(names, if (!is.null(aliases)) stats::setNames(names(aliases), aliases))
}

with_outer_names <- function(data, fit) stats::setNames(data, outer_names(names(data), fit))

with_inner_names <- function(data, fit) {
  stats::setNames(data, renamed(names(data), attr(fit, "rangerpdp_aliases")))
}

# An expression with its variables renamed by `rename(names, ...)`.
with_symbols <- function(expr, rename, ...) {
  names <- all.vars(expr)
  do.call(substitute, list(expr, stats::setNames(lapply(rename(names, ...), as.name), names)))
}
