test_that("a weight of 2 means the row twice, and 0 means not at all", {
  table <- cbind(iris, w = rep_len(0:3, 150))
  fit_both <- function(...) {
    list(
      withr::with_seed(1, quick_fit(~., table, weights = w, ...)),
      withr::with_seed(1, quick_fit(iris[rep(1:150, table$w), ], ...))
    )
  }
  fits <- fit_both(start = "independent")
  expect_equal(fits[[1]][c("grid", "trees")], fits[[2]][c("grid", "trees")])
  # Rounding differs in the pair term's sums, and its chains then part.
  fits <- fit_both()
  same <- c("columns", "variables", "grid", "sharp", "num_rows")
  expect_equal(fits[[1]][same], fits[[2]][same])
  totals <- lapply(fits, function(fit) silently(logLik(fit)))
  errors <- sqrt(sum(sapply(totals, attr, "se")^2))
  expect_near(totals[[1]], totals[[2]], 0.15 * 223 + errors)
})

test_that("a table of counts can hold rows out", {
  withr::local_seed(1)
  titanic <- as.data.frame(Titanic)
  fit <- nrgboost(Survived ~ ., titanic, weights = Freq)
  expect_identical(nobs(fit), 2201L)
  woman <- data.frame(Class = "1st", Sex = "Female", Age = "Adult")
  expect_gt(predict(fit, woman, type = "prob")[, "Yes"], 0.88)
})

test_that("sampling weights have no scale, and are not repeats", {
  table <- withr::with_seed(1, data.frame(x = rnorm(600), y = rnorm(600)))
  weights <- withr::with_seed(2, ceiling(100 * rlnorm(600)))
  fit_with <- function(weights) {
    withr::with_seed(
      3,
      quick_fit(table, weights = weights, weight_type = "sampling")
    )
  }
  fit <- fit_with(weights)
  expect_equal(
    predict(fit, table, "y"),
    predict(fit_with(weights / 1024), table, "y")
  )
  expect_identical(nobs(fit), 600L)
  expect_lt(mean(simulate(fit, 2000, seed = 1)$x %in% table$x), 0.01)
  expect_message(quick_fit(table, weights = weights), "sampling weights")
})

test_that("copies of whole rows are no evidence of point masses", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(600), y = rnorm(600))[
    sample(600, replace = TRUE),
  ]
  drawn <- suppressMessages(draw_like(table))
  expect_lt(mean(drawn$x %in% table$x), 0.01)
})

test_that("a row that very many people share is not one person's copies", {
  withr::local_seed(1)
  works <- runif(1000) < 0.6
  table <- data.frame(
    works,
    pay = ifelse(works, rlnorm(1000), NA),
    x = ifelse(works, rnorm(1000), 0)
  )
  fit <- quick_fit(table, validation = 0.3)
  expect_gte(nrow(summary(fit)$rules), 1)
  expect_near(mean(simulate(fit, 5000)$works), mean(works), 0.04)
})
