needs_python()
forest <- grow()

test_that("curves are those of predict, for factors, dates and weights", {
  stream <- .Random.seed
  curve <- rp_dependence(forest, ~f, data = rows, weights = ~a)
  expect_identical(curve$f, factor(levels(rows$f), levels(rows$f)))
  expect_equal(curve$estimate, brute_force(forest, rows, "f", curve$f, weights = rows$a))
  expect_equal(rp_dependence(forest, "f", rows, weights = rows$a)$estimate, curve$estimate)
  dated <- rp_dependence(forest, "day", data = rows, grid = rows$day[9])
  expect_identical(dated$day, rows$day[9])
  expect_equal(dated$estimate, brute_force(forest, rows, "day", rows$day[9]))
  expect_identical(.Random.seed, stream)
})

test_that("grids and references may be what R's functions give", {
  grid <- quantile(rows$a, c(0.2, 0.5))
  curve <- rp_dependence(forest, "a", data = rows, grid = grid, reference = grid[1])
  expect_equal(curve$estimate, c(0, diff(brute_force(forest, rows, "a", grid))))
  both <- expand.grid(a = 2:3, f = rows$f[1])
  expect_equal(nrow(rp_dependence(forest, ~ a + f, data = rows, grid = both)), 2)
  along <- data.frame(a = 2:3, b = 0:1)
  expect_error(rp_dependence(forest, ~ a + b, data = rows, grid = along), "every combination")
  each <- rp_main_effects(forest, ~ a + f, data = rows, reference = list(a = 5, f = "é"))
  expect_equal(each$estimate[each$value %in% 5 | each$level %in% "é"], c(0, 0))
})

test_that("missing values stay missing", {
  skip_if_not_installed("gbm")
  holes <- transform(rows, a = replace(a, 1:30, NA), b = replace(b, 25:50, NA))
  boost <- gbm::gbm(y ~ a + b, "gaussian", holes, n.trees = 20)
  ask <- function(fit, newdata) predict(fit, newdata, n.trees = 20)
  curve <- rp_dependence(boost, "a", data = holes, grid = c(5, 8))
  expect_equal(curve$estimate, brute_force(boost, holes, "a", c(5, 8), ask))
})

test_that("rows count from 1", {
  curves <- rp_ice(forest, "a", data = rows, grid = 5, sample = 30)
  expect_equal(curves$estimate, by_forest(forest, transform(rows[curves$row, ], a = 5)))
  expect_equal(rp_table(rp_ice(forest, "a", data = rows[1:2, ], grid = 4))[[1]], c(1, 2, "mean"))
  groups <- rp_subgroups(forest, "a", data = rows)
  expect_identical(rp_details(groups)$members$row, seq_len(nrow(rows)))
  expect_match(rp_rules(groups)$rule, "f ", all = FALSE)
})

test_that("predict and transform take R functions", {
  squared <- function(fit, newdata) by_forest(fit, newdata)^2
  truth <- brute_force(forest, rows, "a", 3:4, squared)
  curve <- function(...) rp_dependence(forest, "a", data = rows, grid = 3:4, ...)
  expect_equal(curve(predict = squared)$estimate, truth)
  square <- function(x) x^2
  expect_equal(curve(transform = square, threads = 2)$estimate, truth)
  both <- rp_compare(a = saved(curve(transform = square)), b = curve(transform = square))
  expect_match(rp_details(both)$quantity, "square")
  expect_error(rp_compare(a = curve(transform = square), b = curve(transform = sqrt)), "scale")
  expect_error(curve(transform = function(x) stop("no good")), "no good")
})

test_that("refits in other processes are those of this one", {
  band <- function(...) rp_dependence(forest, "a", data = rows, grid = 3:4, bootstrap = 3, ...)
  apart <- rp_refits(band(threads = 2))
  expect_equal(nrow(apart), 6)
  expect_equal(apart, rp_refits(band(threads = 1)))
})

test_that("a forest has a fast band, which is even about its curve", {
  curve <- rp_dependence(forest, "a", data = rows, grid = 3:4, bootstrap = "fast")
  expect_equal(curve$upper - curve$estimate, curve$estimate - curve$lower)
  expect_true(all(curve$upper > curve$lower))
})

test_that("a wrapper, which lives in R, reaches the other processes", {
  skip_if_not_installed("parsnip")
  fit <- parsnip::fit(parsnip::rand_forest("regression", trees = 10), y ~ a + b, rows)
  band <- function(...) rp_dependence(fit, "a", data = rows, grid = 3, bootstrap = 2, ...)
  expect_equal(rp_refits(band(threads = 2)), rp_refits(band(threads = 1)))
})

test_that("conditions are R's, with R's words", {
  curve <- function(...) rp_dependence(forest, ..., data = rows)
  expect_error(curve("aa"), "Did you mean 'a'", class = "rangerpdp_input_error")
  expect_error(curve("a", grid_sise = 3), "rp_dependence.*Did you mean 'grid_size'")
  expect_error(curve("a", level = 0.9), "`level` .* needs `bootstrap`")
  expect_error(curve("a", oob = TRUE), "keep.inbag = TRUE", class = "rangerpdp_model_error")
  expect_error(curve("a", center = TRUE), "call rp_centered() on the result", fixed = TRUE)
  expect_error(curve("a", quantiles = 0.5), "quantreg = TRUE")
  expect_error(curve("True or False"), "'True or False'") # the user's own words stay
  expect_error(curve(~ log(a)), "plain names")
  expect_error(rp_importance(forest, rows), "Pass the rows as `data`")
  expect_warning(curve("a", grid = 99), "99 lies outside", class = "rangerpdp_warning")
})

test_that("a report takes several models, and does not spell out its arguments", {
  file <- tempfile(fileext = ".html")
  models <- list(May = forest, April = lm(y ~ a + b + f + day, rows))
  do.call(rp_report, list(models, file = file, data = rows, top = 1, notes = "A note"))
  page <- paste(readLines(file, warn = FALSE), collapse = "")
  for (text in c("April", "A note", "rp_report(., ")) expect_true(grepl(text, page, fixed = TRUE))
})

test_that("permutation importance is measured on the rows that are given", {
  forest <- ranger::ranger(mpg ~ wt + hp, mtcars, num.trees = 50, importance = "permutation")
  stored <- sort(unname(forest$variable.importance), decreasing = TRUE)
  expect_equal(rp_importance(forest, "permutation")$estimate, stored)
  unrelated <- transform(mtcars, mpg = mean(mpg))
  measured <- rp_importance(forest, "permutation", data = unrelated, repeats = 3)
  expect_lt(max(measured$estimate), 1)
})

test_that("a fit keeps its rows and its weights, and one row has a curve", {
  line <- glm(mpg ~ wt + log(hp), data = mtcars, weights = cyl)
  band <- rp_dependence(line, "wt", grid = 3, bootstrap = 10, threads = 1)
  expect_equal(band$estimate, mean(predict(line, transform(mtcars, wt = 3))))
  expect_true(band$lower < band$estimate && band$estimate < band$upper)
  forest <- local({
    lost <- mtcars$cyl
    ranger::ranger(mpg ~ wt + hp, mtcars, num.trees = 50, case.weights = lost, seed = 1)
  })
  expect_error(rp_dependence(forest, "wt", data = mtcars, bootstrap = 2), "`case_weights`")
  band <- rp_dependence(forest, "wt", data = mtcars, bootstrap = 2, case_weights = ~cyl)
  expect_true(all(band$lower <= band$upper))
  expect_gt(nrow(rp_ice(forest, "wt", data = mtcars[1, ])), 40)
})

test_that("a corrected curve has its interval, its tests and its figures", {
  rows <- transform(quakes, deep = depth > 300, mag = structure(mag, label = "Magnitude"))
  bare <- ranger::ranger(mag ~ stations + deep + lat, rows, num.trees = 40, seed = 1)
  curve <- rp_corrected(
    bare, "stations",
    data = rows, by = "deep", contrast = "ratio", grid = c(40, 60)
  )
  expect_true(all(curve$lower > 1 & curve$upper < 1.3))
  expect_named(rp_tests(curve), c("feature", "p_flat", "p_model", "p_groups"))
  forest <- autoplot(curve, kind = "forest", log_y = TRUE)
  expect_match(forest$labels$y, "ratio of mean Magnitude")
  heights <- lapply(ggplot2::ggplot_build(forest)$data, function(layer) sort(10^layer$y))
  expect_true(any(vapply(heights, function(y) isTRUE(all.equal(y, sort(curve$estimate))), TRUE)))
  expect_s3_class(autoplot(curve[curve$group == "TRUE", ]), "ggplot")
  every <- rp_corrected(lm(mag ~ stations + lat, quakes))
  expect_equal(as.character(rp_tests(every)$feature), c("stations", "lat"))
  new <- transform(rows, lat = rev(lat), stations = stations + 0.5)[1:500, ]
  expect_error(rp_corrected(bare, "lat", data = new), "unseen = TRUE", class = "rangerpdp_error")
})

test_that("tables predict as the model that is a table does, also once saved", {
  fit <- glm(round(y) ~ f + I(a >= 5), poisson, rows)
  tables <- saved(rp_distill(fit, data = rows, reference = list(f = "z"), bands = c(a = 3)))
  expect_equal(predict(tables, rows), unname(fitted(fit)), tolerance = 1e-7)
  expect_equal(tables$estimate[tables$level %in% "z"], 1)
  expect_equal(rp_details(tables)$link, "log")
  expect_s3_class(autoplot(tables, features = "a"), "ggplot")
  expect_error(predict(tables, transform(rows, f = "new")), "new", class = "rangerpdp_error")
  both <- rp_distill(
    grow(),
    data = rows, pairs = list(c("a", "f")), breaks = list(a = 5), monotone = c(b = "increasing")
  )
  expect_s3_class(autoplot(both, pair = c("a", "f")), "ggplot")
  expect_true(file.exists(rp_save(both, tempfile(fileext = ".xlsx"))))
})
