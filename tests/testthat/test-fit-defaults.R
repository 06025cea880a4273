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

test_that("a large, wide table's default ratio limit learns sooner", {
  withr::local_seed(2)
  noise <- matrix(rnorm(600 * 110, sd = 0.5), 600)
  table <- as.data.frame(rnorm(600) + noise > 0)
  held_out_score <- function(...) {
    fit <- nrgboost(
      table[1:500, ],
      weights = rep(20, 500),
      validation = table[501:600, ],
      num_trees = 10,
      max_leaves = 64,
      control = nrg_control(num_model_samples = 4096, ...)
    )
    max(fit$validation$scores, na.rm = TRUE)
  }
  expect_gt(held_out_score(), held_out_score(max_ratio_in_leaf = 2) + 0.02)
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
