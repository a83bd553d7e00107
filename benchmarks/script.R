# What the command line is timed against: read a model, predict a stacked grid, and plot.
# The arguments are the model's file, the rows' file, the feature and the picture's file.

arguments <- commandArgs(trailingOnly = TRUE)
model <- readRDS(arguments[1])
rows <- utils::read.csv(arguments[2], stringsAsFactors = TRUE)
feature <- arguments[3]
invisible(loadNamespace(class(model)[1]))

grid <- seq(min(rows[[feature]]), max(rows[[feature]]), length.out = 51)
stacked <- as.data.frame(lapply(rows, rep, times = length(grid)))
stacked[[feature]] <- rep(grid, each = nrow(rows))
predictions <- if (inherits(model, "gbm")) {
  predict(model, stacked, model$n.trees, type = "response")
} else {
  predict(model, stacked, num.threads = 2, verbose = FALSE)$predictions
}
means <- colMeans(matrix(predictions, nrow(rows)))

grDevices::png(arguments[4])
plot(grid, means, type = "l")
invisible(grDevices::dev.off())
