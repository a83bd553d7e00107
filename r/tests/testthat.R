library(testthat)
library(rangerpdp)

test_check("rangerpdp")
