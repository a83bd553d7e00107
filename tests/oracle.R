# Plain R that the tests compare with. It shares no code with the package.

simulate <- function(n = 120, seed = 1, missing = FALSE) {
  set.seed(seed)
  d <- data.frame(
    a = round(runif(n, 1, 10), 1), b = rnorm(n),
    f = factor(sample(c("low", "mid", "high", "top"), n, TRUE), c("low", "mid", "high", "top")),
    o = factor(sample(c("s", "m", "l"), n, TRUE), c("s", "m", "l"), ordered = TRUE)
  )
  signal <- d$a / 3 + d$b * (d$f == "mid") + c(0, 2, -1, 1)[d$f] + as.integer(d$o) / 2
  d$y <- signal + rnorm(n, sd = 0.5)
  d$y01 <- as.numeric(d$y > median(d$y))
  d$two <- factor(ifelse(d$y01 == 1, "Yes", "No"))
  d$three <- factor(c("z", "x", "y")[cut(rank(d$y), 3)], c("y", "z", "x"))
  d$e <- runif(n, 0.5, 2)
  d$count <- rpois(n, d$e * exp(signal / 3))
  d$time <- round(rexp(n, exp(signal / 3) / 50), 1) + 1
  d$status <- rbinom(n, 1, 0.8)
  d$query <- rep_len(1:12, n)
  if (missing) {
    d$a[sample(n, n / 5)] <- NA
    d$b[sample(n, n / 10)] <- NA
    d$f[sample(n, n / 10)] <- NA
  }
  d
}

# `answer(data)` gives rows by outputs. The result is grid values by outputs.
brute_force <- function(answer, data, feature, grid, w = rep(1, nrow(data))) {
  do.call(rbind, lapply(grid, function(value) {
    data[[feature]][] <- value
    colSums(as.matrix(answer(data)) * w) / sum(w)
  }))
}

vote_shares <- function(fit, data) {
  votes <- predict(fit, data, predict.all = TRUE)$predictions
  sapply(seq_along(fit$forest$levels), function(k) rowMeans(votes == k))
}

out_of_bag_mean <- function(fit, by_tree) {
  out <- do.call(cbind, fit$inbag.counts) == 0
  (rowSums(by_tree * out) / rowSums(out))[rowSums(out) > 0]
}

# Friedman and Popescu's H², with every function evaluated at every row.
h_squared <- function(answer, data, first, second, w = rep(1, nrow(data))) {
  centred <- function(features) {
    values <- vapply(seq_len(nrow(data)), function(i) {
      moved <- data
      moved[features] <- data[rep(i, nrow(data)), features, drop = FALSE]
      weighted.mean(answer(moved), w)
    }, 0)
    values - weighted.mean(values, w)
  }
  joint <- centred(c(first, second))
  left <- weighted.mean((joint - centred(first) - centred(second))^2, w)
  c(left / weighted.mean(joint^2, w), left)
}

ale_of_levels <- function(answer, data, feature) {
  levels <- levels(data[[feature]])
  steps <- vapply(seq_along(levels)[-1], function(k) {
    low <- high <- data[data[[feature]] %in% levels[k - 1:0], ]
    low[[feature]][] <- levels[k - 1]
    high[[feature]][] <- levels[k]
    mean(answer(high) - answer(low))
  }, 0)
  curve <- c(0, cumsum(steps))
  curve - weighted.mean(curve, table(data[[feature]]))
}
