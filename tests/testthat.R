library(testthat)
library(nrgboost)

test_check("nrgboost")
