needs_python()
forest <- grow()
curve <- rp_dependence(forest, "a", data = rows, observed = TRUE)

test_that("a result prints briefly and keeps its details", {
  expect_lt(length(capture.output(curve)), 13)
  expect_identical(saved(curve), curve)
  expect_equal(weighted.mean(rp_observed(curve)$estimate, rp_observed(curve)$rows), mean(rows$y))
  expect_equal(rp_details(curve)[c("engine", "n_trees")], list(engine = "trees", n_trees = 20))
  each <- rp_main_effects(forest, c("a", "f"), data = rows, observed = TRUE)
  expect_equal(rp_observed(each)$a, rp_observed(curve))
})

test_that("a changed table is not drawn as the one that it was", {
  expect_identical(class(curve[1:3, "a", drop = FALSE]), "data.frame")
  expect_identical(curve[, "a"], curve$a)
  expect_error(autoplot(rbind(curve, curve)), "have been changed")
  curve$extra <- 1
  expect_s3_class(autoplot(curve), "ggplot")
  curve$estimate <- exp(curve$estimate)
  expect_error(autoplot(curve), "have been changed")
})

test_that("the rows that are left are drawn", {
  grouped <- rp_dependence(forest, "day", data = rows, by = "f", observed = TRUE)
  left <- subset(grouped, group != "z" & day > median(day))
  line <- Filter(function(layer) inherits(layer$geom, "GeomLine"), autoplot(left)$layers)[[1]]$data
  expect_setequal(line$estimate, left$estimate)
  expect_setequal(as.character(rp_observed(left)$group), c("é", "$x$"))
  ranking <- rp_importance(forest, "permutation", data = rows)
  expect_setequal(ggplot2::layer_data(autoplot(ranking[-1, ]))$y, ranking$estimate[-1])
  expect_error(autoplot(curve[0, ]), "no rows left")
})

test_that("a result holds only lists, data frames and text", {
  state <- attr(curve, "rangerpdp")$state
  expect_identical(state$format, 1)
  expect_named(state$parts[[1]]$tables, c("estimates", "observed", "rows"))
  expect_length(grepRaw("rangerpdp.estimates", serialize(curve, NULL), fixed = TRUE), 0)
  attr(curve, "rangerpdp")$state$format <- 99
  expect_error(rp_centered(curve), "a later rangerpdp")
})

test_that("saved results can be compared and derived from", {
  curves <- saved(rp_ice(forest, "a", data = rows))
  both <- rp_compare(list(one = saved(curve), two = mean(curves)))
  expect_equal(both$estimate, rep(curve$estimate, 2))
  expect_equal(diff(rp_centered(curve)$estimate), diff(curve$estimate))
  expect_identical(rp_derivative(curves)$row, curves$row)
  expect_error(rp_compare(curve, curve), "a name of its own")
})

test_that("saved ICE curves hold no other column, and take the rows again for colours", {
  private <- transform(rows, name = paste0("patient", seq_along(a)), row.names = paste0("id", b))
  curves <- rp_ice(forest, "a", data = private, sample = 50)
  bytes <- serialize(curves, NULL, xdr = FALSE)
  expect_length(grepRaw("patient", bytes), 0)
  expect_length(grepRaw(writeBin(rows$b[curves$row[1]], raw()), bytes, fixed = TRUE), 0)
  colors <- function(...) ggplot2::layer_data(autoplot(..., color = "f"), 2)$colour
  expect_identical(colors(saved(curves), data = rows), colors(curves))
  expect_error(colors(saved(curves)), "Pass them as `data`")
  expect_error(colors(saved(curves), data = rows[120:1, ]), "in their order")
})

test_that("a table is saved as Python saves it", {
  file <- rp_save(curve, tempfile(fileext = ".csv"))
  expect_equal(read.csv(file), as.data.frame(curve))
  expect_error(rp_save(curve, "curve.docx"), "must end in")
})

test_that("the members of subgroups are positions, also where the rows have names", {
  named <- `row.names<-`(rows, paste0("patient", seq_len(nrow(rows))))
  found <- rp_subgroups(lm(y ~ a * f, named), "a", data = named)
  expect_equal(rp_details(found)$members$row, seq_len(nrow(rows)))
  expect_length(grepRaw("patient", serialize(found, NULL)), 0)
})
