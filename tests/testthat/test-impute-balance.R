test_that("balanced draws keep their chances, and cancel in the totals", {
  withr::local_seed(1)
  runs <- replicate(300, {
    cells <- list(x = rexp(8 * 40), g = sample(c("a", "b"), 8 * 40, TRUE))
    picks <- balanced_picks(cells, 8)
    c(
      is_own = all(ceiling(picks / 8) == 1:40),
      mean = mean(cells$x[picks]),
      share = mean(cells$g[picks] == "a"),
      tail = mean(cells$x[picks] > 2)
    )
  })
  expect_near(rowMeans(runs), c(1, 1, 0.5, exp(-2)), 0.012)
  expect_lt(var(runs["mean", ]), 0.35 / 40)
  expect_lt(var(runs["share", ]), 0.35 * 0.25 / 40)
})

test_that("one imputed table varies less in its mean than each of several", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(300), y = replace(rnorm(300), 1:100, NA))
  fit <- quick_fit(table, na = "unknown", num_trees = 2)
  mean_of_gaps <- function(filled) mean(filled$y[1:100])
  alone <- replicate(25, mean_of_gaps(nrg_impute(fit, table, m = 1)[[1]]))
  several <- vapply(nrg_impute(fit, table, m = 50), mean_of_gaps, 1)
  expect_near(sd(several), 0.1, 0.03)
  expect_lt(sd(alone), 0.06)
})
