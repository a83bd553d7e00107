# Data frames to and from the plain vectors that Python exchanges, and R's data files.

# `parts` has, for each column, its numbers, or its values and what to make of them.
make_frame <- function(parts, names) {
  columns <- lapply(parts, function(part) {
    if (!is.list(part)) {
      return(part)
    }
    values <- part$values
    switch(part$kind,
      factor = structure(
        as.integer(values + 1),
        levels = as.character(part$levels), class = c(if (part$ordered) "ordered", "factor")
      ),
      text = as.character(part$levels)[values + 1],
      integer = as.integer(values),
      logical = as.logical(values),
      date = .Date(values),
      datetime = .POSIXct(values, or_else(part$timezone, "UTC"))
    )
  })
  structure(
    columns,
    names = names, class = "data.frame", row.names = .set_row_names(length(columns[[1]]))
  )
}

keep_frame <- function(parts, names) keep(make_frame(parts, names))

column_part <- function(x, name) {
  if (is.matrix(x) && ncol(x) == 1) x <- x[, 1]
  if (inherits(x, c("haven_labelled", "labelled"))) x <- with_value_labels(x)
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (inherits(x, "integer64")) x <- bit64::as.double.integer64(x)
  if (is.list(x) || !is.null(dim(x)) && length(dim(x)) > 1 || is.complex(x)) {
    bad_input("Column ", quoted(name), " is a ", class(x)[1], ", not a vector. Drop or split it.")
  }
  if (is.factor(x) || is.character(x)) {
    levels <- if (is.factor(x)) levels(x) else unique(x)
    levels <- levels[!is.na(levels)]
    return(list(
      kind = if (is.factor(x)) "factor" else "text", ordered = is.ordered(x),
      codes = if (is.numeric(attr(x, "codes"))) attr(x, "codes"),
      levels = levels, values = match(as.character(x), levels) - 1
    ))
  }
  kind <- if (inherits(x, "Date")) "date" else if (inherits(x, "POSIXct")) "datetime" else typeof(x)
  # Without a zone of its own, a POSIXct is shown in the session's.
  zone <- if (kind == "datetime") setdiff(c(attr(x, "tzone")[1], Sys.getenv("TZ")), c("", NA))
  # Sys.timezone() warns on a machine where it cannot run timedatectl.
  if (kind == "datetime" && length(zone) == 0) {
    zone <- setdiff(c(suppressWarnings(Sys.timezone()), "UTC"), c("", NA))
  }
  list(kind = kind, values = as.double(unclass(x)), timezone = zone[1])
}

# Stata's and SPSS's value labels, as haven keeps them. Labels on only some values, such as a
# top code, do not make a factor of a measurement.
with_value_labels <- function(x) {
  labels <- attr(x, "labels")
  values <- as.vector(unclass(x))
  range <- or_else(attr(x, "na_range"), c(Inf, -Inf))
  is_missing <- function(v) {
    is.na(v) | v %in% attr(x, "na_values") | is.numeric(v) & v >= range[1] & v <= range[2]
  }
  values[is_missing(values)] <- NA
  labels <- sort(labels[!is_missing(labels)])
  if (length(labels) == 0 || !all(values %in% c(labels, NA))) {
    return(if (is.factor(x)) x else values)
  }
  structure(factor(values, labels, names(labels)), codes = unname(labels))
}

labelled_part <- function(x, name) {
  label <- attr(x, "label", exact = TRUE)
  known <- is.character(label) && length(label) == 1 && !is.na(label)
  c(column_part(x, name), if (known) list(label = unname(label)))
}

frame_parts <- function(frame) {
  if (!is.list(frame)) bad_input("data must be a data frame, not a ", class(frame)[1], ".")
  rows <- attr(frame, "row.names")
  list(
    names = names(frame),
    parts = unname(Map(labelled_part, frame, names(frame))),
    rows = if (is.character(rows) && !all(rows == seq_along(rows))) rows
  )
}

data_set <- function(name, package) {
  lazy <- getNamespaceInfo(loadNamespace(package), "lazydata")
  found <- new.env(parent = lazy)
  if (!exists(name, lazy, inherits = FALSE)) {
    suppressWarnings(utils::data(list = name, package = package, envir = found))
  }
  value <- or_else(found[[name]], lazy[[name]])
  if (is.null(value)) {
    return(list(choices = sub(" .*", "", utils::data(package = package)$results[, "Item"])))
  }
  frame_parts(as.data.frame(value))
}

read_rds <- function(path) {
  tryCatch(suppressWarnings(readRDS(path)), error = function(e) {
    bad_input(
      "Cannot read ", path, " as an .rds file (R says: ", conditionMessage(e), "). ",
      "It is truncated or of another format. Write it again with saveRDS()."
    )
  })
}

read_table <- function(path, workspace, name) {
  objects <- if (workspace) read_workspace(path) else list(data = read_rds(path))
  frames <- Filter(is.data.frame, objects)
  if (length(frames) == 0) {
    held <- vapply(objects, function(object) class(object)[1], "")
    bad_input(path, " holds no data frame, only: ", toString(held), ".")
  }
  if (workspace && !is.null(name)) frames <- frames[names(frames) == name]
  if (length(frames) != 1) {
    choices <- sort(names(Filter(is.data.frame, objects)))
    bad_input(path, " holds the data frames ", quoted(choices), ". Choose one with --sheet.")
  }
  frame_parts(frames[[1]])
}

read_workspace <- function(path) {
  found <- new.env()
  tryCatch(suppressWarnings(load(path, found)), error = function(e) {
    bad_input("Cannot read ", path, " as an .RData file (R says: ", conditionMessage(e), ").")
  })
  as.list(found)
}
