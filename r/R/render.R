# Drawing a figure's description with ggplot2. Every decision of design is in the description.

draw <- function(figure, own_theme = NULL) {
  panels <- names(figure$facets$headings)
  along <- figure$table[[figure$mapping$x]]
  titles <- list(x = NULL, y = NULL)
  titles[names(figure$titles)] <- figure$titles
  # Legends are titled apart from their scales, so that a scale that the user adds keeps it.
  mapped <- unlist(lapply(figure$layers, function(layer) names(layer$mapping)))
  scales <- Filter(function(scale) scale$aesthetic %in% c("x", "y", mapped), figure$scales)
  for (scale in scales) if (!is.null(scale$title)) titles[[scale$aesthetic]] <- scale$title
  if (nzchar(figure$caption)) titles$caption <- figure$caption
  layers <- lapply(figure$layers, draw_layer, panels, figure$table, along)
  scales <- lapply(scales, draw_scale, along)
  # Marked as our own, so that they and not the user's take the colours for a dark theme.
  for (k in seq_along(layers)) layers[[k]]$rangerpdp <- k
  for (scale in scales) if (!any(c("x", "y") %in% scale$aesthetics)) scale$rangerpdp <- TRUE
  ggplot2::ggplot(in_panels(figure$table, panels), mapping_of(figure$mapping)) +
    layers +
    scales +
    draw_facets(figure$facets) +
    (if (figure$flipped) ggplot2::coord_flip()) +
    do.call(ggplot2::labs, titles) +
    draw_theme(figure, own_theme)
}

mapping_of <- function(columns) ggplot2::aes(!!!lapply(columns, as.name))

in_panels <- function(table, panels) {
  if (length(panels)) table[["_panel"]] <- factor(table[["_panel"]], panels)
  table
}

table_of <- function(columns, whole, along) {
  column <- function(x, name) {
    if (!is.list(x)) {
      x
    } else if (is.null(x$seconds)) {
      structure(as.integer(x$codes), levels = x$levels, class = "factor")
    } else {
      as_time(x$seconds, whole[[name]] %||% along)
    }
  }
  list2DF(Map(column, columns, names(columns)))
}

# Times have the type of the feature, so that the user can add marks of that type.
as_time <- function(seconds, like) {
  if (inherits(like, "Date")) .Date(seconds / 86400) else .POSIXct(seconds, attr(like, "tzone"))
}

# The description's unit of size, in points; and ggplot2's units of line width and point size.
size_unit <- sqrt(pi)
line_width <- function(points) points / (ggplot2::.pt * 72 / 96)
point_size <- function(points) points / (ggplot2::.pt * 0.75)
shapes <- c(circle = 16, triangle = 17, square = 15, diamond = 18, cross = 4)

# Fixed aesthetics, in ggplot2's names and units.
in_units <- function(fixed, geom) {
  size <- fixed[["size"]]
  if (geom == "point") {
    stroke <- (fixed$stroke %||% 0) * size_unit
    fixed$size <- point_size(size * size_unit) * if (stroke > 0) 0.75 else 1
    fixed$stroke <- stroke * 2 / (ggplot2::.stroke * 72 / 96)
    if (!is.null(fixed$shape)) fixed$shape <- shapes[[fixed$shape]]
  } else if (geom %in% c("label", "text")) {
    fixed$size <- size / ggplot2::.pt
    if (!is.null(fixed$ha)) fixed$hjust <- fixed$ha
    fixed$ha <- NULL
  } else if (!is.null(size)) {
    fixed$size <- NULL
    fixed$linewidth <- line_width(size * size_unit)
    # Some devices draw a line of no width as a hairline.
    if (identical(size, 0)) fixed$linetype <- "blank"
  }
  if (!is.null(fixed$length)) fixed$length <- grid::unit(fixed$length, "npc")
  if (!is.null(fixed$family)) fixed$family <- font_family(fixed$family)
  fixed
}

draw_layer <- function(layer, panels, whole, along) {
  mapping <- mapping_of(layer$mapping)
  if (layer$fill_as_color) mapping$fill <- rlang::quo(ggplot2::after_scale(!!as.name("colour")))
  params <- in_units(layer$fixed, layer$geom)
  if (layer$geom == "segment") params$lineend <- "butt"
  shown <- names(layer$mapping) %in% layer$legends
  names(shown) <- ggplot2::standardise_aes_names(names(layer$mapping))
  ggplot2::layer(
    geom = switch(layer$geom,
      floor = floor_geom(),
      label = plain_label_geom(),
      strands = "line",
      layer$geom
    ),
    stat = "identity", mapping = mapping,
    data = in_panels(table_of(layer$table, whole, along), panels),
    position = if (any(endsWith(names(mapping), "_by"))) offset_position() else "identity",
    params = c(params, na.rm = TRUE), inherit.aes = FALSE, check.aes = FALSE,
    show.legend = if (any(shown)) shown else FALSE
  )
}

draw_facets <- function(facets) {
  if (is.null(facets)) {
    return(NULL)
  }
  ggplot2::facet_wrap(
    ggplot2::vars(!!as.name("_panel")),
    ncol = facets$columns,
    scales = c("fixed", "free_x", "free_y", "free")[1 + facets$free_bottom + 2 * facets$free_side],
    labeller = function(keys) {
      list(unlist(facets$headings)[match(keys[[1]], names(facets$headings))])
    }
  )
}
