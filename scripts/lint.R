lints <- unlist(lapply(c("r", "scripts", "tests", "benchmarks"), lintr::lint_dir), recursive = FALSE)
for (lint in lints) print(lint)
cat(length(lints), "lints in the R code\n")
quit(status = as.integer(length(lints) > 0))
