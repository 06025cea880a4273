test_that("sizes that only grow together have no bound with a margin", {
  withr::local_seed(1)
  table <- data.frame(year = 1800:2010)
  growth <- function(rate) exp(rate * 0:210 + rnorm(211, 0, 0.05))
  table$income <- growth(0.05)
  table$staff <- 20 + growth(0.03)
  expect_no_match(c("", summary(quick_fit(table))$rules$rule), "[+-] [0-9]")
})
