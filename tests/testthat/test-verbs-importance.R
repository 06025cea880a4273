test_that("importance is the fall in the target's log density", {
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(300))
  score <- function(rows) c(logLik(fit, rows, target = "y")) / 300
  found <- nrg_importance(fit, rows)
  falls <- vapply(
    found$column,
    function(name) score(rows) - score(replace(rows, name, NA)),
    1
  )
  expect_near(found$importance, falls, 1e-6)
  expect_identical(found$column[1], "flag")
})
