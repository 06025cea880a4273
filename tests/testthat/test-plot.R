# How many things a plot draws.
count_strokes <- function(code) {
  withr::local_pdf(NULL)
  dev.control("enable")
  before <- par(c("mfrow", "mar", "oma"))
  code
  testthat::expect_identical(par(names(before)), before)
  length(recordPlot()[[1]])
}

drawn_text <- function(code) {
  withr::local_pdf(NULL)
  dev.control("enable")
  code
  unlist(lapply(recordPlot()[[1]], function(x) Filter(is.character, x[[2]])))
}

test_that("every plot draws, and leaves the random state and par() alone", {
  withr::local_seed(1)
  table <- cbind(
    day = as.Date("2020-01-01") + 1:153,
    hot = airquality$Temp > 80,
    airquality[1:2]
  )
  for (fit in list(
    quick_fit(Ozone ~ ., table, validation = 0.2),
    quick_fit(table[3:4])
  )) {
    state <- .Random.seed
    for (type in c(
      "learning",
      "marginals",
      "pairs",
      "density",
      "conditional",
      "dependence"
    )) {
      expect_gt(count_strokes(expect_invisible(plot(fit, type, table))), 3)
    }
    expect_lt(
      count_strokes(plot(fit, "pairs")),
      count_strokes(plot(fit, "pairs", table))
    )
    titled <- drawn_text(plot(fit, "marginals", table, main = "100% Title"))
    expect_true(all(c("100% Title", "24% NA") %in% titled))
    expect_identical(.Random.seed, state)
  }
  expect_gt(
    count_strokes(plot(density_forest(cars, num_trees = 5), data = cars)),
    3
  )
  expect_gt(count_strokes(plot(nrg_compare(table, table))), 3)
})

test_that("the dependence matrix finds direct dependence only", {
  withr::local_seed(1)
  a <- rnorm(3000)
  table <- data.frame(a = a, b = rnorm(3000, a, 0.5), c = rnorm(3000))
  fit <- quick_fit(table, num_trees = 30, max_leaves = 8, pool = 16384)
  losses <- dependence_matrix(fit, new_run(2), names(table))
  expect_gt(losses[1, 2], 0.5)
  expect_lt(max(losses[3, 1:2], losses[1:2, 3]), 0.05)
})

test_that("the training curve ends at the gain in log-likelihood", {
  fit <- listable_fit()
  table <- withr::with_seed(1, listable_table())
  curves <- learning_curves(fit, new_run(2), table)
  expect_near(
    curves$Training$score,
    curves$Data$score - curves$Data$score[1],
    1e-4
  )
})
