test_that("a unit's best guesses are rounded as their column is", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:40, each = 4), year = 1:4)
  panel$wins <- round(rep(rnorm(40, 20, 4), each = 4) + rnorm(160))
  fit <- nrgboost(panel, id = "id", time = "year", num_trees = 2)
  panel$wins[seq(2, 160, 8)] <- NA
  wins <- nrg_impute(fit, panel)$wins
  expect_identical(wins, round(wins))
})
