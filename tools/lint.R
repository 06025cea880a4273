# Lints all R code. The package must be installed.

# Tests and experiments call functions from these files, which lintr must see.
shared <- c(
  Sys.glob("tests/testthat/helper-*.R"),
  Sys.glob("inst/experiments/rival-*.R")
)
library(testthat)
library(nrgboost)
for (path in shared) {
  source(path)
}
source("inst/experiments/report.R")
withr::with_dir("inst/experiments", source("setup.R"))

lints <- c(lintr::lint_package(), lintr::lint_dir("tools"))
invisible(lapply(lints, print))
quit(status = length(lints) > 0)
