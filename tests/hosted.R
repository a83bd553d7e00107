# Run by test_hosted.py with Rscript: the path of rangerpdp.R, of oracle.R, and a scratch folder.
paths <- commandArgs(trailingOnly = TRUE)
source(paths[1])
source(paths[2])

d <- simulate()
d$day <- as.Date("2024-01-01") + seq_len(nrow(d))
forest <- ranger::ranger(y ~ a + f + o + day, d, num.trees = 20, seed = 1)
answer <- function(x) predict(forest, x, seed = 1)$predictions
stream <- .Random.seed

curve <- rp_dependence(forest, "f", data = d, weights = d$e)
dated <- rp_dependence(forest, c("day", "o"), data = d, grid = list(day = d$day[9]))
lines <- rp_ice(forest, "a", data = d, grid = 5, file = file.path(paths[3], "ice.png"))
rp_report(forest, file.path(paths[3], "report.html"), data = d, top = 1)

stopifnot(
  identical(class(curve), "data.frame"),
  identical(curve$f, factor(levels(d$f), levels(d$f))),
  max(abs(curve$estimate - brute_force(answer, d, "f", levels(d$f), d$e))) < 1e-10,
  identical(dated$day, rep(d$day[9], 3)),
  identical(levels(dated$o), levels(d$o)),
  max(abs(lines$estimate - answer(transform(d[lines$row, ], a = 5)))) < 1e-10,
  setequal(rp_importance(forest, data = d)$feature, c("a", "f", "o", "day")),
  identical(rp_ale(forest, "f", data = d)$f, curve$f),
  identical(levels(rp_main_effects(forest, d, features = c("a", "o"))$feature), c("a", "o")),
  sum(is.na(rp_interactions(forest, d, features = c("a", "f"))$feature2)) == 2,
  identical(stream, .Random.seed)
)
cat(tryCatch(rp_dependence(forest, "aa", data = d), error = conditionMessage), "\n")
cat(tryCatch(rp_dependence(forest, "a", data = d, grid = 99), warning = conditionMessage), "\n")
