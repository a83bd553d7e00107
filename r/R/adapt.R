# What a figure does about the user's additions. It waits until it is built, when all are known.

adaptable <- function(plot, figure, describe) {
  own <- list(describe = describe, x_scales = figure$facets$x_scales, table = figure$table)
  structure(plot, class = c("rp_plot", class(plot)), rangerpdp = own)
}

#' @importFrom ggplot2 ggplot_build
#' @export
ggplot_build.rp_plot <- function(plot, ...) {
  own <- attr(plot, "rangerpdp")
  class(plot) <- setdiff(class(plot), "rp_plot")
  panel <- panel_color(plot$theme)
  if (!is.null(panel) && rp_available()) plot <- repainted(plot, own$describe(panel))
  if (length(own$x_scales)) plot$facet <- feature_facet(plot$facet, own$x_scales, own$table)
  built <- ggplot_build(plot, ...)
  structure(built, class = c("rp_built", class(built)))
}

# The colour behind the marks, where a theme makes it other than white.
panel_color <- function(theme) {
  for (name in c("panel.background", "plot.background")) {
    element <- theme[[name]]
    if (is.null(element) || inherits(element, "element_blank")) next
    fill <- element$fill %||% if (name == "plot.background") theme[["rect"]]$fill
    if (length(fill) && grDevices::col2rgb(fill, alpha = TRUE)[4] > 0) {
      return(if (hex(fill) != "#FFFFFF") hex(fill))
    }
  }
}

# The plot with the layers and colour scales that are still our own taken from another description.
repainted <- function(plot, figure) {
  fresh <- draw(figure)
  plot$layers <- lapply(plot$layers, function(layer) {
    if (is.null(layer$rangerpdp)) {
      return(layer)
    }
    ggplot2::ggproto(NULL, layer, aes_params = fresh$layers[[layer$rangerpdp]]$aes_params)
  })
  scales <- plot$scales$clone()
  scales$scales <- lapply(scales$scales, function(scale) {
    if (is.null(scale$rangerpdp)) scale else fresh$scales$get_scales(scale$aesthetics[1])
  })
  plot$scales <- scales
  plot
}

#' @importFrom ggplot2 ggplot_gtable
#' @export
ggplot_gtable.rp_built <- function(data) {
  class(data) <- setdiff(class(data), "rp_built")
  table <- ggplot_gtable(data)
  place <- which(table$layout$name == "caption")
  if (length(place) && !inherits(table$grobs[[place]], "zeroGrob")) {
    table$grobs[[place]] <- grid::gTree(caption = table$grobs[[place]], cl = "rp_caption")
  }
  table
}

# Among other plots a caption has less width than it was broken for. It is broken again, and takes
# smaller letters as far as it must to stay in the room that it has.
#' @importFrom grid makeContent
#' @export
makeContent.rp_caption <- function(x) {
  caption <- x$caption
  text <- caption$children[[1]]
  points <- function(unit, convert = grid::convertWidth) convert(unit, "pt", valueOnly = TRUE)
  room <- points(grid::unit(1, "npc"))
  needed <- points(grid::grobWidth(text))
  if (is.character(text$label) && needed > room) {
    lines <- strsplit(text$label, "\n", fixed = TRUE)[[1]]
    size <- text$gp$fontsize
    for (smaller in seq(size, min(size, 5), by = -0.25)) {
      letters <- 0.95 * max(nchar(lines)) * room / needed * size / smaller
      broken <- strwrap(paste(lines, collapse = " "), letters)
      # It may take most of a line from the margin below.
      if (length(broken) * smaller <= (length(lines) + 0.9) * size) break
    }
    text$label <- paste(broken, collapse = "\n")
    text$gp$fontsize <- smaller
    caption$children[[1]] <- text
  }
  grid::setChildren(x, grid::gList(caption))
}
