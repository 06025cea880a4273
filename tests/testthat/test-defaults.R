test_that("the defaults for any shape of table are settings a user may give", {
  withr::local_seed(1)
  for (i in 1:100) {
    num_rows <- round(10^runif(1, 0, 8))
    num_columns <- round(5000^runif(1))
    settings <- complete_settings(
      check_control(nrg_control(
        num_bins = default_num_bins(num_rows, num_columns)
      )),
      num_rows,
      num_columns
    )
    control <- settings[setdiff(names(formals(nrg_control)), "...")]
    expect_identical(check_control(control), control)
  }
})

test_that("a large table's default ratio limit learns dependence sooner", {
  withr::local_seed(2)
  table <- as.data.frame(rnorm(2000) + matrix(rnorm(28000, sd = 0.5), 2000) > 0)
  log_lik <- function(...) {
    fit <- nrgboost(
      table,
      weights = rep(500, 2000),
      num_trees = 5,
      max_leaves = 64,
      control = nrg_control(num_model_samples = 8192, ...)
    )
    c(logLik(fit, table)) / nrow(table)
  }
  expect_gt(log_lik(), log_lik(max_ratio_in_leaf = 2) + 0.5)
})

test_that("a wide table gets fewer bins, unless the user chooses them", {
  withr::local_seed(3)
  wide <- as.data.frame(matrix(runif(400 * 420), 400))
  most_bins <- function(table, ...) {
    forest <- density_forest(table, num_trees = 1, max_leaves = 2, ...)
    max(forest$grid$num_bins)
  }
  expect_lt(most_bins(wide), most_bins(wide[1:5]))
  expect_equal(most_bins(wide, num_bins = 50), 50)
})
