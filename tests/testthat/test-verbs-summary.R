test_that("print() and summary() describe the model", {
  fit <- iris_fit()
  expect_output(expect_invisible(print(fit)), "5 columns and 150 rows")
  about <- summary(fit)
  expect_equal(about$columns$resolution, c(rep(0.1, 4), NA))
  expect_equal(sum(about$columns$splits), 1)
  expect_equal(about$log_lik, c(logLik(fit)) / 150)
  expect_output(print(about), "max_leaves=")
})
