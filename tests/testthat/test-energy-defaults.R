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

test_that("no default jumps as a table grows", {
  rows <- round(1.02^(200:800))
  for (num_columns in c(5, 60, 200)) {
    settings <- sapply(rows, function(count) {
      chosen <- complete_settings(
        check_control(nrg_control()),
        count,
        num_columns
      )
      c(
        unlist(Filter(is.numeric, chosen)),
        default_max_trees(count, num_columns),
        default_num_bins(count, num_columns)
      )
    })
    expect_lt(
      max(
        abs(apply(settings, 1, diff)) /
          rep(apply(settings, 1, max) + 1e-9, each = 600)
      ),
      0.06
    )
  }
})

test_that("a wide table gets fewer bins, unless the user chooses them", {
  skip_on_cran()
  withr::local_seed(3)
  wide <- as.data.frame(matrix(runif(400 * 420), 400))
  most_bins <- function(table, ...) {
    forest <- density_forest(table, num_trees = 1, max_leaves = 2, ...)
    max(joint(forest)$grid$num_bins)
  }
  expect_lt(most_bins(wide), most_bins(wide[1:5]))
  expect_equal(most_bins(wide, num_bins = 50), 50)
})
