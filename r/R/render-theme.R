# A description's theme in ggplot2's terms.

# Every device has these two.
font_family <- function(family) if (grepl("Serif", family, fixed = TRUE)) "serif" else "sans"

# The figure's theme and then the user's, with what the figure cannot do without.
draw_theme <- function(figure, own) {
  described <- figure$theme
  blank <- ggplot2::element_blank()
  needs <- switch(described$grid,
    upright = list(panel.grid.major.y = blank, panel.grid.minor.y = blank),
    none = list(panel.grid.major = blank, panel.grid.minor = blank),
    list()
  )
  if (described$side_label_size != described$label_size) {
    needs$axis.text.y <- ggplot2::element_text(size = described$side_label_size)
  }
  if (!is.null(described$key_color)) {
    needs$legend.key <- ggplot2::element_rect(fill = described$key_color, colour = "#808080")
  }
  caption <- ggplot2::theme(
    plot.caption = ggplot2::element_text(size = described$caption_size, hjust = 0),
    plot.caption.position = "plot"
  )
  list(
    whole_theme(described), if (isTRUE(attr(own, "complete"))) own + caption else caption + own,
    do.call(ggplot2::theme, needs)
  )
}

whole_theme <- function(theme) {
  text <- ggplot2::element_text
  blank <- ggplot2::element_blank()
  width <- line_width(theme$line_width)
  line <- function(color) {
    if (is.null(color)) blank else ggplot2::element_line(colour = color, linewidth = width)
  }
  ggplot2::theme_bw(theme$title_size, font_family(theme$family)) + ggplot2::theme(
    text = text(colour = theme$text_color),
    axis.text = text(colour = theme$text_color, size = theme$label_size),
    axis.ticks = line(theme$frame_color),
    # The panel clips the outer half of its frame.
    panel.border = ggplot2::element_rect(NA, theme$frame_color, linewidth = 2 * width),
    panel.grid.major = line(theme$grid_color),
    panel.grid.minor = blank,
    panel.spacing = grid::unit(theme$label_size, "pt"),
    strip.background = blank,
    strip.text = text(colour = theme$text_color, size = (theme$title_size + theme$label_size) / 2),
    legend.key = blank,
    legend.key.size = grid::unit(1.4 * theme$label_size, "pt"),
    legend.title = text(size = theme$label_size),
    legend.text = text(size = theme$label_size),
    legend.justification = "top",
    plot.caption = text(colour = theme$caption_color),
    plot.margin = grid::unit(rep(0.8 * theme$title_size, 4), "pt")
  )
}
