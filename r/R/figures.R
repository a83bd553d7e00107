#' @importFrom ggplot2 autoplot
#' @export
ggplot2::autoplot

#' @importFrom rlang %||%
NULL

#' Draw a result
#'
#' A result carries its usual figure, so it draws without Python, also after [readRDS()]. Options
#' need Python, but not the model. Whatever you add with `+` needs neither.
#'
#' @param object,x A result.
#' @param ... Options of the figure.
#'
#'   * All figures: `labels`, a named vector of text for features, levels and `"estimate"`;
#'     `color` (or `colour`); `caption = FALSE`.
#'   * Curves and surfaces: `x`, the feature along the axis, which only `autoplot()` can take;
#'     `facet`, a column to show as panels;
#'     `kind`, `"heatmap"` or `"contour"`; `ice`, ICE curves to draw beneath; `refits = TRUE`;
#'     `share_y = FALSE`; `log_x`, `TRUE` or names.
#'   * ICE curves: `color` is a column of the data; `band`, a central share of the curves;
#'     `max_lines`; `highlight`, positions of rows from 1; `points = TRUE`.
#'   * Rankings: `top`, with `Inf` for all.
#' @param theme `"slide"`, `"book"` for black and white, or a ggplot2 theme.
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
  own <- if (inherits(theme, "theme")) theme
  options <- c(list(...), if (is.null(own)) list(theme = theme))
  page <- list(
    size = if (length(c(width, height))) list(width = width, height = height, units = units),
    panel = panel_color(own)
  )
  figure <- figure_of(object, Filter(Negate(is.null), options), Filter(length, page), data)
  structure(draw(figure, own), inches = c(figure$width, figure$height))
}

#' @rdname rp_figures
#' @export
plot.rp_result <- function(x, ...) autoplot(x, ...)

figure_of <- function(result, options, page, data) {
  parts <- parts_of(result)
  if (!length(options) && !length(page)) {
    if (!is.null(parts$figure$error)) raise(parts$figure$error)
    return(parts$figure)
  }
  if (!rlang::is_named2(options)) refuse("Options need their names, as in `caption = FALSE`.")
  names(options)[names(options) == "colour"] <- "color"
  ice <- options[["ice"]]
  options[["ice"]] <- NULL
  options <- Map(as_option, options, names(options))
  if (!is.null(ice)) options$ice <- parts_of(ice, "rp_ice", "the result of rp_ice as `ice`")$state
  if (identical(options[["top"]], Inf)) options["top"] <- list(NULL)
  if (!is.null(options[["color"]]) && !inherits(result, "rp_ice")) {
    options$color <- tryCatch(hex(options$color), error = function(e) options$color)
  }
  request <- list(state = parts$state, options = options, page = page)
  ask_python("figure", request, as_rows(data) %||% live_rows(parts))
}

# R and Python know different colours by name.
hex <- function(color) grDevices::rgb(t(grDevices::col2rgb(color)), maxColorValue = 255)

# The colour behind the marks, where a theme makes it other than white.
panel_color <- function(theme) {
  for (name in c("panel.background", "plot.background")) {
    fill <- if (inherits(theme[[name]], "element_rect")) theme[[name]]$fill
    if (length(fill) && grDevices::col2rgb(fill, alpha = TRUE)[4] > 0) {
      return(if (hex(fill) != "#FFFFFF") hex(fill))
    }
  }
}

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
  if (is.null(device)) {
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
