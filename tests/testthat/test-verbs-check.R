verdict <- function(report, check) {
  report$findings$ok[report$findings$check == check]
}

smooth_table <- function(n) {
  x <- rnorm(n)
  data.frame(x = x, y = rnorm(n, x), z = rnorm(n, x))
}

test_that("a good model passes", {
  withr::local_seed(1)
  fit <- nrgboost(smooth_table(1000))
  report <- nrg_check(fit, smooth_table(1000))
  expect_equal(report$findings$ok, rep(TRUE, 6))
  expect_true(verdict(nrg_check(fit), "Size"))
  expect_output(expect_invisible(print(report)), "Mixing: ok")
  expect_true(verdict(nrg_check(density_forest(cars)), "Mixing"))
})

test_that("a model made to mix badly is flagged", {
  withr::local_seed(1)
  side <- runif(2000) < 0.5
  table <- as.data.frame(replicate(6, rnorm(2000, 20 * side)))
  report <- nrg_check(quick_fit(table, num_trees = 150, pool = 8192))
  expect_false(verdict(report, "Mixing"))
  expect_output(print(report), "Mixing: PROBLEM.*`V1`")
})

test_that("under- and overfitting are flagged on held-out rows", {
  withr::local_seed(1)
  train <- smooth_table(300)
  test <- smooth_table(1000)
  small <- quick_fit(train, num_trees = 5, start = "independent")
  expect_match(nrg_check(small, test)$findings$finding[2], "Underfitted")
  large <- quick_fit(train, num_trees = 100, max_leaves = 128, shrinkage = 0.4)
  expect_match(nrg_check(large, test)$findings$finding[2], "Overfitted")
  expect_identical(verdict(nrg_check(large, train), "Size"), NA)
})

test_that("an untrustworthy log Z is flagged", {
  fit <- iris_fit()
  model <- joint(fit)
  model$log_z <- cbind(estimate = rep(0, 61), se = 0.5)
  expect_false(verdict(nrg_check(reseal(fit, model)), "Log Z"))
})

test_that("a private model is checked, and gets advice that it can follow", {
  skip_if_not_installed("openssl")
  withr::local_seed(1)
  fit <- suppressWarnings(nrgboost(faithful, privacy = nrg_privacy(3)))
  found <- nrg_check(fit, faithful)$findings
  expect_true(all(c("Samples", "Log Z", "Draws") %in% found$check))
  expect_false(any(grepl("trees", found$advice)))
})
