# What ggplot2 lacks. Each is made on use, so that it follows the ggplot2 that is installed.

# Rectangles whose `low` and `high` are shares of the panel's height, not data.
floor_geom <- function() {
  ggplot2::ggproto("GeomFloor", ggplot2::GeomRect,
    required_aes = c("xmin", "xmax", "low", "high"),
    setup_data = function(data, params) data,
    draw_panel = function(data, panel_params, coord) {
      range <- coord$backtransform_range(panel_params)$y
      data$ymin <- range[1] + data$low * diff(range)
      data$ymax <- range[1] + data$high * diff(range)
      ggplot2::GeomRect$draw_panel(data, panel_params, coord)
    }
  )
}

# Labels without a border, which ggplot2 spells differently from version to version.
plain_label_geom <- function() {
  ggplot2::ggproto("GeomPlainLabel", ggplot2::GeomLabel,
    draw_panel = function(data, panel_params, coord) {
      draw <- function(data, ...) {
        padding <- grid::unit(0.1, "lines")
        ggplot2::GeomLabel$draw_panel(data, panel_params, coord, label.padding = padding, ...)
      }
      borderless <- replace(data, "linewidth", 0)
      if (is.null(data$linewidth)) draw(data, label.size = 0) else draw(borderless)
    }
  )
}

# Moves each mark along x by its own `x_by`, `xmin_by` and `xmax_by`.
offset_position <- function() {
  ggplot2::ggproto("PositionOffset", ggplot2::Position,
    compute_layer = function(self, data, params, layout) {
      for (name in intersect(c("x", "xmin", "xmax"), names(data))) {
        data[[name]] <- data[[name]] + data[[paste0(name, "_by")]]
      }
      data
    }
  )
}

# Panels that each have their own feature, and so their own scale, along x. `facet` is the figure's
# or the user's; `described` are the scales of the figure's panels, whose lines `table` holds.
feature_facet <- function(facet, described, table) {
  by <- if (inherits(facet, "FacetWrap")) names(facet$params$facets)
  if (!any(c("_panel", "feature") %in% by)) {
    refuse(
      "Each feature here has its own x axis, so a facet has to wrap by it, as in ",
      "`facet_wrap(~ feature + group)`. Or use `facet`."
    )
  }
  params <- facet$params
  params$free$x <- TRUE
  ggplot2::ggproto("FacetFeatures", facet,
    params = params,
    init_scales = function(layout, x_scale = NULL, y_scale = NULL, params) {
      scales <- facet$init_scales(layout, x_scale, y_scale, params)
      if (is.null(x_scale)) {
        return(scales)
      }
      panels <- layout[["_panel"]] %||% table[["_panel"]][match(layout$feature, table$feature)]
      own <- described[match(panels, names(described))]
      numeric <- vapply(own, function(scale) is.null(scale$labels), TRUE)
      # A transform has moved the marks, and the panels' own ticks would then be wrong.
      transformed <- !identical(x_scale$trans$name %||% "identity", "identity")
      if (transformed && !all(numeric)) {
        refuse("Each panel has its own x axis. Use `log_x`, or draw the numeric features apart.")
      }
      added <- transformed || !is.null(x_scale$limits) || !inherits(x_scale$breaks, "waiver")
      ours <- !(added & numeric) # a scale that the user added serves the numeric panels
      scales$x[layout$SCALE_X[ours]] <- lapply(own[ours], draw_scale)
      scales
    }
  )
}
