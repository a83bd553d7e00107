# The options `labels` and `caption` on a figure that was described without them. This is for where
# there is no Python to lay it out again, so the text keeps the room that the old text had.

reworded <- function(figure, labels, caption) {
  if (isFALSE(caption)) figure$caption <- ""
  if (!length(labels)) {
    return(figure)
  }
  if (is.null(figure$names)) python_entry() # it was saved without them, so this says what to do
  labels <- with_response(as.list(labels), figure$names)
  # "column:level" goes before "level".
  keys <- intersect(names(labels), names(figure$names))
  keys <- keys[order(!grepl(":", keys, fixed = TRUE))]
  old <- unlist(figure$names[keys])
  new <- unlist(labels[keys])
  swap <- function(texts) if (length(texts)) vapply(texts, swapped, "", old, new, USE.NAMES = FALSE)
  figure$titles <- lapply(figure$titles, swap)
  relabel <- function(scale) {
    scale$title <- swap(scale$title)
    scale$labels <- swap(scale$labels)
    scale
  }
  figure$scales <- lapply(figure$scales, relabel)
  if (!is.null(figure$facets)) {
    figure$facets$headings <- lapply(figure$facets$headings, swap)
    figure$facets$x_scales <- lapply(figure$facets$x_scales, relabel)
  }
  figure
}

# The response's label goes into the title of the estimates, unless that has a label of its own.
with_response <- function(labels, shown) {
  response <- names(labels)[paste0("estimate:", names(labels)) %in% names(shown)]
  if (length(response) && !"estimate" %in% names(labels)) {
    title <- shown[["estimate"]]
    word <- paste0("(*UCP)(?<![\\w.])\\Q", shown[[response[1]]], "\\E(?![\\w.])")
    regmatches(title, regexpr(word, title, perl = TRUE)) <- labels[[response[1]]]
    labels[["estimate"]] <- title
  }
  labels
}

# A text is a name that may be broken over lines; or several names, with totals and signs between.
swapped <- function(text, old, new) {
  lookup <- function(pieces) {
    found <- match(gsub("\n", " ", pieces, fixed = TRUE), old)
    ifelse(is.na(found), pieces, new[found])
  }
  if (lookup(text) != text) {
    return(lookup(text))
  }
  between <- gregexpr("\n|: | \u00d7 | \\([nw]=[^)]*\\)$", text)
  pieces <- regmatches(text, between, invert = TRUE)
  regmatches(text, between, invert = TRUE) <- lapply(pieces, lookup)
  text
}
