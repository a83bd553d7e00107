needs_python()
forest <- grow()
curve <- function(...) rp_dependence(forest, ..., data = rows)

marks <- function(plot, geom) {
  ggplot2::layer_data(plot, max(which(vapply(plot$layers, \(x) class(x$geom)[1], "") == geom)))
}
axis_of <- function(plot, panel = 1) ggplot2::ggplot_build(plot)$layout$panel_params[[panel]]

test_that("the line is the table", {
  one <- curve("a")
  line <- marks(plot(one), "GeomLine")
  expect_equal(as.list(line[c("x", "y")]), list(x = one$a, y = one$estimate))
  expect_equal(marks(autoplot(one, log_x = TRUE), "GeomLine")$x, log10(one$a))
  expect_equal(marks(autoplot(one, colour = "grey40"), "GeomLine")$colour[1], "#666666")
  dated <- curve("day")
  expect_equal(marks(autoplot(dated), "GeomLine")$x, as.numeric(dated$day))
})

test_that("points stand over their own level, also among other features", {
  one <- curve("f")
  points <- marks(autoplot(one), "GeomPoint")
  labels <- unlist(axis_of(autoplot(one))$x$get_labels())
  expect_equal(sub("\n.*", "", labels[points$x]), as.character(one$f), ignore_attr = TRUE)
  expect_equal(points$y, one$estimate)
  each <- autoplot(rp_main_effects(forest, ~ a + f, data = rows))
  expect_equal(unlist(axis_of(each, 2)$x$get_labels()), labels, ignore_attr = TRUE)
  expect_gt(axis_of(each, 1)$x.range[2], 9)
  expect_error(ggplot2::ggplot_build(each + ggplot2::scale_x_log10()), "own x axis")
})

test_that("bars stand beside their own feature", {
  ranking <- rp_importance(forest, "permutation", data = rows)
  plot <- autoplot(ranking, top = Inf)
  bars <- marks(plot, "GeomCol")
  names <- unlist(axis_of(plot)$y$get_labels())[bars$x]
  expect_equal(bars$y, ranking$estimate[match(names, ranking$feature)])
})

test_that("the row that is picked out is counted from 1", {
  curves <- rp_ice(forest, "a", data = rows[1:5, ])
  plot <- autoplot(curves, highlight = 1)
  picked <- Position(function(layer) "_name" %in% names(layer$data), plot$layers)
  expect_equal(ggplot2::layer_data(plot, picked)$y, curves$estimate[curves$row == 1])
})

test_that("every kind of figure draws in silence, in every theme", {
  grDevices::png(tempfile())
  on.exit(grDevices::dev.off())
  curves <- rp_ice(forest, "a", data = rows)
  figures <- list(
    list(curve("a", by = "f", observed = TRUE, support = TRUE)),
    list(curve("a", bootstrap = 3, threads = 1, reference = TRUE)),
    list(curve("a"), ice = curves),
    list(curve(~ a + b, support = TRUE)),
    list(curve(~ a + day), kind = "contour"),
    list(curve(~ a + f), facet = "f", share_y = FALSE, width = 18, height = 9, units = "cm"),
    list(curves, color = "b", band = TRUE),
    list(curves, highlight = 1:2, points = TRUE),
    list(rp_ale(forest, "f", data = rows)),
    list(rp_main_effects(forest, data = rows, observed = TRUE), labels = c(a = "A $b$")),
    list(rp_interactions(forest, data = rows))
  )
  for (figure in figures) {
    for (theme in list("book", ggplot2::theme_dark())) {
      expect_silent(print(do.call(autoplot, c(figure, list(theme = theme)))))
    }
  }
  expect_error(autoplot(curves, hilight = 1), "Did you mean 'highlight'")
})

test_that("marks stay visible on a dark theme, added or set", {
  curves <- rp_ice(forest, "a", data = rows[1:20, ])
  lightness <- function(plot) mean(grDevices::col2rgb(ggplot2::layer_data(plot, 2)$colour[1]))
  expect_lt(lightness(autoplot(curves)), 100)
  expect_gt(lightness(autoplot(curves) + ggplot2::theme_dark()), 200)
  previous <- ggplot2::theme_set(ggplot2::theme_dark())
  on.exit(ggplot2::theme_set(previous))
  expect_gt(lightness(autoplot(curves)), 200)
  expect_lt(lightness(autoplot(curves, theme = "slide")), 100)
})

test_that("an added x scale serves the numeric panels of main effects", {
  each <- autoplot(rp_main_effects(forest, ~ a + f, data = rows)) +
    ggplot2::scale_x_continuous(breaks = c(2, 7))
  expect_equal(axis_of(each, 1)$x$get_breaks(), c(2, 7))
  expect_length(axis_of(each, 2)$x$get_breaks(), 3)
  expect_error(axis_of(each + ggplot2::facet_null()), "has to wrap by it")
})

test_that("captions stay in their own column of a patchwork", {
  skip_if_not_installed("patchwork")
  grDevices::png(tempfile(), 8, 4.8, "in", res = 72)
  on.exit(grDevices::dev.off())
  one <- autoplot(curve("a", by = "f", observed = TRUE))
  print(patchwork::wrap_plots(one, one))
  grid::grid.force()
  texts <- grid::grid.get("text", grep = TRUE, global = TRUE)
  captions <- Filter(function(text) any(startsWith(as.character(text$label), "Mean over")), texts)
  widths <- vapply(captions, function(x) grid::convertWidth(grid::grobWidth(x), "in", TRUE), 0)
  expect_length(widths, 2)
  expect_lt(max(widths), 4)
})
