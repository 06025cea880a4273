test_that("fitted values and residuals need data, and add up to it", {
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(10))
  expect_error(fitted(fit), "`data` is needed")
  expect_error(residuals(fit), "`data` is needed")
  expect_error(residuals(fit, rows, "a"), "holds categories")
  expect_equal(fitted(fit, rows) + residuals(fit, rows), rows$y)
})

test_that("residuals name the argument that they do not take", {
  expect_error(residuals(iris_fit(), iris, type = "pearson"), "no `type`")
})
