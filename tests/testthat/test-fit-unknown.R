test_that("gaps that depend on another column do not bias the model", {
  withr::local_seed(1)
  x <- rnorm(800)
  table <- data.frame(x, y = x + rnorm(800, sd = 0.5))
  gappy <- transform(table, y = replace(y, runif(800) < plogis(2 * x - 1), NA))
  fit <- quick_fit(gappy, na = "unknown", num_trees = 5)
  drawn <- simulate(fit, 5000)
  expect_false(anyNA(drawn))
  expect_lt(mean(gappy$y, na.rm = TRUE), -0.3)
  expect_near(mean(drawn$y), mean(table$y), 0.08)
  expect_near(coef(lm(y ~ x, drawn))[2], 1, 0.1)
  expect_equal(c(logLik(fit)), c(logLik(fit, gappy)))
  expect_length(joint(nrg_add_trees(fit, gappy, 2))$trees, 7)
})

test_that("cells that a rule skips stay NA, and other gaps are filled", {
  withr::local_seed(1)
  works <- runif(500) < 0.6
  table <- data.frame(
    works,
    pay = ifelse(works & runif(500) < 0.8, rlnorm(500), NA),
    job = sample(c("a", "b", NA), 500, TRUE)
  )
  fit <- quick_fit(table, na = "unknown", num_trees = 3)
  for (rows in list(
    simulate(fit, 500),
    suppressMessages(nrg_impute(fit, table, m = 1)[[1]])
  )) {
    expect_identical(is.na(rows$pay), !rows$works)
    expect_false(anyNA(rows$job))
  }
})

test_that("gaps may be in any type of column", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("haven")
  for (seed in 1:12) {
    withr::local_seed(seed)
    table <- random_table()
    drawn <- simulate(
      suppressMessages(quick_fit(
        table,
        num_trees = 1,
        pool = 512,
        na = "unknown"
      )),
      20
    )
    expect_identical(lapply(drawn, class), lapply(table, class))
    expect_identical(
      vapply(drawn, function(x) any(is.na(x)), NA),
      vapply(table, function(x) all(is.na(x)), NA)
    )
  }
})

test_that("a column from tapply() is a column like any other", {
  withr::local_seed(1)
  table <- data.frame(x = replace(rnorm(60), 1:9, NA))
  table$total <- tapply(rnorm(120), rep(1:60, 2), sum)
  plain <- transform(table, total = as.vector(total))
  fit <- function(table) {
    withr::with_seed(1, nrgboost(table, na = "unknown", num_trees = 2))
  }
  expect_identical(
    predict(fit(table), plain, "x"),
    predict(fit(plain), plain, "x")
  )
})

test_that("a question that a count of zero skips stays NA", {
  withr::local_seed(1)
  days <- rpois(600, 30) * rbinom(600, 1, 0.7)
  table <- data.frame(
    days = replace(days, 1:150, NA),
    drinks = replace(rpois(600, 3) + 1, days == 0 | seq_along(days) <= 150, NA),
    age = sample(20:70, 600, TRUE)
  )
  fit <- quick_fit(table, na = "unknown")
  expect_message(filled <- nrg_impute(fit, table, m = 1)[[1]], "rule skips")
  expect_false(anyNA(filled$days))
  expect_equal(is.na(filled$drinks), filled$days == 0)
})
