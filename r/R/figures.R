#' @importFrom ggplot2 autoplot
#' @export
ggplot2::autoplot

#' @importFrom rlang %||%
NULL

#' Draw a result
#'
#' A result carries its usual figure, so it draws without Python, also after [readRDS()], and takes
#' `labels` and `caption`. Other options need Python, but not the model; so do a result from which
#' rows were dropped, and the lighter colours for a dark theme.
#'
#' @param object,x A result.
#' @param ... Options of the figure.
#'
#'   * All figures: `labels`, a named vector of text for features, the response, levels and
#'     `"estimate"`;
#'     `color` (or `colour`); `caption = FALSE`.
#'   * Curves and surfaces: `x`, the feature along the axis, which only `autoplot()` can take;
#'     `facet`, a column to show as panels;
#'     `kind`, `"heatmap"`, `"contour"`, or for contrasts `"forest"`; `ice`, ICE curves to draw
#'     beneath, and `ice_color`, a column by which to colour them; `refits = TRUE`;
#'     `share_y = FALSE`; `log_x`, `TRUE` or names; `log_y = TRUE`.
#'   * ICE curves: `color` is a column of the data; `band`, a central share of the curves;
#'     `max_lines`; `highlight`, positions of rows from 1; `points = TRUE`.
#'   * Tables: `features`, those to draw; `pair`, two names.
#'   * Rankings: `top`, with `Inf` for all.
#' @param theme `"slide"`, `"book"` for black and white, or a ggplot2 theme. By default the one
#'   given to [ggplot2::theme_set()], or else `"slide"`.
#' @param width,height,units The size for which text is laid out, in `"in"`, `"cm"` or `"mm"`.
#' @param data The reference rows, to colour ICE curves that were read from a file.
#' @return A ggplot.
#' @examplesIf rp_available()
#' curve <- rp_dependence(lm(mpg ~ log(wt), mtcars), "wt", data = mtcars)
#' autoplot(curve) + ggplot2::labs(title = "Heavier cars use more fuel")
#' plot(curve, theme = "book", log_x = TRUE)
#' @name rp_figures
#' @export
autoplot.rp_result <- function(object, ..., theme = NULL, width = NULL, height = NULL,
                               units = "in", data = NULL) {
  theme <- theme %||% theme_that_was_set()
  own <- if (inherits(theme, "theme")) theme
  options <- Filter(Negate(is.null), c(list(...), if (is.null(own)) list(theme = theme)))
  page <- if (length(c(width, height))) {
    list(size = list(width = width, height = height, units = units))
  }
  describe <- describer(parts_of(object), options, page, data, inherits(object, "rp_ice"))
  figure <- describe()
  structure(adaptable(draw(figure, own), figure, describe), inches = c(figure$width, figure$height))
}

theme_that_was_set <- function() {
  theme <- ggplot2::theme_get()
  if (!isTRUE(all.equal(theme, ggplot2::theme_grey()))) theme
}

#' @rdname rp_figures
#' @export
plot.rp_result <- function(x, ...) autoplot(x, ...)

# A function that gives the figure's description, for a panel of any colour.
describer <- function(parts, options, page, data, of_rows) {
  if (!rlang::is_named2(options)) refuse("Options need their names, as in `caption = FALSE`.")
  force(list(parts, page, data, of_rows))
  function(panel = NULL) {
    page <- c(page, if (!is.null(panel)) list(panel = panel))
    only_text <- all(names(options) %in% c("labels", "caption")) && !length(page)
    if (only_text && (!length(options) || !rp_available())) {
      if (!is.null(parts$figure$error)) raise(parts$figure$error)
      return(reworded(parts$figure, options[["labels"]], options[["caption"]]))
    }
    ask_for_figure(parts, options, page, data, of_rows)
  }
}

ask_for_figure <- function(parts, options, page, data, of_rows) {
  names(options)[names(options) == "colour"] <- "color"
  ice <- options[["ice"]]
  options[["ice"]] <- NULL
  options <- Map(as_option, options, names(options))
  if (!is.null(ice)) options$ice <- parts_of(ice, "rp_ice", "the result of rp_ice as `ice`")$state
  if (identical(options[["top"]], Inf)) options["top"] <- list(NULL)
  if (!is.null(options[["color"]]) && !of_rows) {
    options$color <- tryCatch(hex(options$color), error = function(e) options$color)
  }
  request <- list(state = parts$state, options = options, page = page)
  rows <- as_rows(data) %||% live_rows(if (is.null(ice)) parts else parts_of(ice))
  ask_python("figure", request, rows)
}

# R and Python know different colours by name.
hex <- function(color) grDevices::rgb(t(grDevices::col2rgb(color)), maxColorValue = 255)

#' Write a result to a file
#'
#' The extension chooses a table (`.csv`, `.parquet`, `.xlsx`) or a figure (`.png`, `.svg`, `.pdf`,
#' `.tiff`), whose text is laid out for its size.
#'
#' @param result A result.
#' @param path The file.
#' @param ... Options of [autoplot()][rp_figures], with `width`, `height` and `units`.
#' @param dpi Dots per inch.
#' @return `path`, invisibly.
#' @examplesIf rp_available()
#' curve <- rp_dependence(lm(mpg ~ wt, mtcars), "wt", data = mtcars)
#' rp_save(curve, tempfile(fileext = ".png"), width = 85, height = 60, units = "mm")
#' @export
rp_save <- function(result, path, ..., dpi = 300) {
  tiff <- function(...) grDevices::tiff(..., units = "in", res = dpi, compression = "lzw")
  # Unlike pdf(), cairo embeds its fonts and has the signs that rules and labels use.
  devices <- list(
    png = "png", svg = grDevices::svg, pdf = grDevices::cairo_pdf, tif = tiff, tiff = tiff
  )
  device <- devices[[tolower(tools::file_ext(path))]]
  alone <- !inherits(result, "rp_distilled") # whose lines are of no use without their base
  if (tolower(tools::file_ext(path)) == "csv" && alone && !...length() && !rp_available()) {
    write_csv(as.data.frame(result), path)
  } else if (is.null(device)) {
    options <- I(rlang::names2(list(...)))
    state <- parts_of(result)$state
    ask_python("save_table", list(state = state, path = path.expand(path), options = options))
  } else {
    plot <- autoplot.rp_result(result, ...)
    size <- attr(plot, "inches")
    ggplot2::ggsave(
      gsub("%", "%%", path, fixed = TRUE), plot, device,
      width = size[1], height = size[2], dpi = dpi, bg = "white"
    )
  }
  invisible(path)
}

# Without Python. An apostrophe keeps a spreadsheet from running text as a formula.
write_csv <- function(table, path) {
  as_text <- function(x) {
    ifelse(grepl("^[-=+@\t\r]", x) & is.na(suppressWarnings(as.numeric(x))), paste0("'", x), x)
  }
  texts <- vapply(table, function(x) is.factor(x) || is.character(x), TRUE)
  table[texts] <- lapply(table[texts], function(x) as_text(as.character(x)))
  names(table) <- as_text(names(table))
  utils::write.csv(table, path, row.names = FALSE, na = "", fileEncoding = "UTF-8")
}
