# A description's scales and legends in ggplot2's terms.

draw_scale <- function(scale, along = NULL) {
  options <- list(
    limits = scale$limits,
    breaks = if (is.null(scale$steps)) scale$breaks else round_ticks(scale$steps, scale$unticked),
    labels = scale$labels %||% number_labels,
    expand = scale$expand,
    na.value = scale$missing,
    guide = draw_guide(scale)
  )
  own <- switch(scale$kind,
    # Marks beyond the limits are cut off at the frame, not dropped.
    continuous = list(oob = scales::oob_keep, trans = if (scale$log) "log10"),
    datetime = list(breaks = as_time(scale$breaks, along)),
    discrete = list(breaks = NULL, labels = function(levels) {
      c(scale$labels, "")[match(levels, scale$breaks, nomatch = length(scale$labels) + 1)]
    }),
    manual = list(
      values = if (scale$aesthetic == "shape") unname(shapes[scale$values]) else scale$values
    ),
    gradient = list(colours = scale$values),
    range = list(range = scale$values)
  )
  options[names(own)] <- own
  if (scale$squish) options$oob <- scales::oob_squish
  if (scale$kind == "manual") names(options$values) <- scale$limits
  kind <- switch(scale$kind, gradient = "gradientn", range = "continuous", scale$kind)
  if (kind == "datetime" && inherits(along, "Date")) kind <- "date"
  build <- getExportedValue("ggplot2", paste("scale", scale$aesthetic, kind, sep = "_"))
  do.call(build, Filter(Negate(is.null), options))
}

draw_guide <- function(scale) {
  length <- if (!is.null(scale$key_length)) grid::unit(scale$key_length, "pt")
  if (scale$aesthetic %in% c("x", "y")) {
    if (scale$turned) ggplot2::guide_axis(angle = 90)
  } else if (is.null(scale$title)) {
    "none"
  } else if (scale$kind == "gradient") {
    ggplot2::guide_colourbar(barheight = length, order = 1)
  } else {
    # Dashes and shapes share the colours' legend, which takes its keys only once.
    keys <- if (scale$aesthetic %in% c("linetype", "shape")) list() else scale$keys
    ggplot2::guide_legend(
      override.aes = in_units(keys, "line"), ncol = scale$columns, keywidth = length,
      order = 2 + (scale$kind == "range")
    )
  }
}

# At most so many steps between round numbers, above the share of the axis that is `unticked`.
round_ticks <- function(steps, unticked) {
  function(limits) {
    low <- limits[1] + unticked * diff(limits)
    least <- (limits[2] - low) / steps
    if (!is.finite(least) || least <= 0) {
      return(limits[1])
    }
    sizes <- c(1, 2, 5, 10) * 10^floor(log10(least))
    size <- sizes[sizes >= least * (1 - 1e-9)][1]
    ticks <- seq(floor(low / size), ceiling(limits[2] / size)) * size
    ticks[ticks >= low & ticks <= limits[2]]
  }
}

number_labels <- function(values) {
  mark <- if (any(abs(values) >= 1e4, na.rm = TRUE)) "," else ""
  format(values, digits = 10, big.mark = mark, trim = TRUE, scientific = 6)
}
