test_that("mice imputes every type, and follows the predictors", {
  skip_if_not_installed("mice")
  withr::local_seed(1)
  gappy <- iris
  gappy$Species[1:15 * 10] <- NA
  gappy$Petal.Length[1:15 * 10 - 1] <- NA
  impute <- function(...) {
    mice::complete(mice::mice(
      gappy,
      method = "nrgboost",
      m = 1,
      maxit = 1,
      printFlag = FALSE,
      ...
    ))
  }
  error <- function(filled) {
    mean(abs(filled$Petal.Length - iris$Petal.Length)) * 10
  }
  for (filled in list(
    impute(),
    impute(blocks = list(c("Species", "Petal.Length")))
  )) {
    expect_gt(mean(filled$Species == iris$Species), 0.97)
    expect_lt(error(filled), 0.8)
  }
  expect_lt(error(impute(formulas = list(Petal.Length ~ Petal.Width))), 0.8)
  weak <- mice::make.predictorMatrix(gappy)
  weak["Petal.Length", -2] <- 0
  expect_gt(error(impute(predictorMatrix = weak)), 1)
})

test_that("mice's own controls are obeyed", {
  skip_if_not_installed("mice")
  withr::local_seed(1)
  impute <- function(table, ...) {
    mice::mice(
      table,
      method = "nrgboost",
      m = 1,
      maxit = 1,
      printFlag = FALSE,
      ...
    )$imp
  }
  table <- data.frame(
    x = rnorm(200),
    y = replace(rnorm(200, rep(c(0, 100), each = 100)), 1:30, NA)
  )
  expect_lt(max(impute(table, ignore = 1:200 > 100)$y), 10)
  expect_equal(nrow(impute(table, where = is.na(table) & 1:200 > 10)$y), 20)
  expect_equal(
    unique(impute(table, post = c(x = "", y = "imp[[j]][, i] <- 7"))$y[[1]]),
    7
  )
  expect_error(
    impute(table, blots = list(y = list(num_trees = 0))),
    "`num_trees`"
  )
})

test_that("imputed values keep a slope and an interaction", {
  withr::local_seed(1)
  errors <- replicate(80, {
    table <- data.frame(a = rnorm(500), b = rnorm(500))
    table$y <- with(table, a + b + a * b / 2 + rnorm(500))
    seen <- runif(500) > plogis(table$y - 1)
    full <- coef(lm(y ~ a * b, table))
    table$a[!seen] <- mice.impute.nrgboost(table$a, seen, as.matrix(table[-1]))
    coef(lm(y ~ a * b, table)) - full
  })
  expect_near(rowMeans(errors), 0, 0.04)
})

test_that("a trend is followed beyond the values that were seen", {
  withr::local_seed(1)
  slopes <- replicate(20, {
    x <- rnorm(300)
    y <- as.integer(round(200 - 20 * x + rnorm(300, 0, 6)))
    seen <- x < 0.5
    y[!seen] <- mice.impute.nrgboost(y, seen, cbind(x))
    expect_type(y, "integer")
    coef(lm(y ~ x))[["x"]]
  })
  expect_near(mean(slopes), -20, 0.8)
})

test_that("a trend is followed far along a skewed input, but not to a slip", {
  withr::local_seed(1)
  x <- rlnorm(500)
  y <- 5 + 3 * x + rnorm(500, 0, 0.5)
  seen <- x < 2
  expect_near(
    mice.impute.nrgboost(y, seen, cbind(x)) / (5 + 3 * x[!seen]),
    1,
    0.25
  )
  slip <- replace(x, 1, 999)
  expect_lt(mice.impute.nrgboost(y, seq_along(y) > 1, cbind(slip)), 2 * max(y))
})

test_that("a few rows in a thin tail do not bend a straight trend", {
  withr::local_seed(1)
  x <- rlnorm(500, 3, 0.6)
  y <- round(100 + 9 * x + rnorm(500, 0, 5))
  # A heap, which no row of the tail is like.
  y[abs(y - 330) < 12] <- 330
  seen <- x < quantile(x, 0.7) | rank(-x) %in% c(1, 9, 30, 60, 90)
  imputed <- mice.impute.nrgboost(y, seen, cbind(x))
  expect_lt(sqrt(mean((imputed - y[!seen])^2)), 20)
})

test_that("a few rows that round to the highest value are no ceiling", {
  withr::local_seed(1)
  x <- runif(1000, 0, 10)
  y <- round(20 + 2 * x + rnorm(1000, 0, 0.7))
  y <- replace(y, x < 6, pmin(y[x < 6], 33))
  expect_gte(sum(y[x < 6] == 33), 4)
  expect_near(mean(mice.impute.nrgboost(y, x < 6, cbind(x))), 36, 0.5)
})

test_that("a falling amount is not piled on a floor", {
  withr::local_seed(1)
  size <- runif(600, 0.2, 2.5)
  price <- round(4000 * size^2 * exp(rnorm(600, 0, 0.1)))
  seen <- size > 0.6
  imputed <- mice.impute.nrgboost(price, seen, cbind(size))
  expect_near(median(imputed / price[!seen]), 1, 0.5)
  expect_lt(mean(imputed == min(imputed)), 0.15)
})

test_that("skewed amounts that are imputed from each other do not run away", {
  withr::local_seed(1)
  people <- rlnorm(400, 10, 1.4)
  real <- cbind(people, replicate(3, round(people * rlnorm(400, 0, 0.4))))
  is_seen <- replicate(4, runif(400) > plogis(3 * c(scale(log(people))) - 2))
  filled <- ifelse(is_seen | col(real) == 1, real, median(people))
  for (j in rep(2:4, 8)) {
    filled[!is_seen[, j], j] <- mice.impute.nrgboost(
      filled[, j],
      is_seen[, j],
      filled[, -j]
    )
  }
  expect_near(log2(colMeans(filled) / colMeans(real)), 0, 1)
})

test_that("a trend is the same in any unit", {
  age <- seq(0, 4, length.out = 300)
  height <- withr::with_seed(1, round(55 + 18 * age + rnorm(300, 0, 2)))
  imputed <- function(y) {
    withr::with_seed(1, mice.impute.nrgboost(y, age < 2, cbind(age)))
  }
  expect_near(mean(imputed(height)), mean(imputed(10 * height)) / 10, 1)
  expect_gt(max(imputed(height)), 120)
})

test_that("a trend stops at zero and at a ceiling", {
  withr::local_seed(1)
  x <- seq(0, 3, length.out = 300)
  seen <- x < 1
  noisy <- x + runif(300, 0, 0.1)
  imputed <- function(y) mice.impute.nrgboost(y, seen, cbind(x))
  expect_gt(min(imputed(1.2 - noisy)), 0)
  expect_lt(max(imputed(noisy - 1.2)), 0)
  expect_gt(max(imputed(50 + 49 * noisy / max(noisy[seen]))), 150)
  expect_equal(max(imputed(pmin(1 + round(5 * noisy), 5))), 5)
  days <- imputed(as.Date("2020-01-01") + round(300 * noisy))
  expect_s3_class(days, "Date")
  expect_gt(max(days), as.Date("2022-01-01"))
  expect_equal(days, round(days))
})

test_that("a whole table may still be given directly", {
  withr::local_seed(1)
  gaps <- c(Ozone = 37L, Solar.R = 7L)
  expect_identical(lengths(mice.impute.nrgboost(airquality)), gaps)
  expect_identical(
    lengths(mice.impute.nrgboost(
      data = airquality,
      format = "imputes",
      num_trees = 2
    )),
    gaps
  )
  expect_named(mice.impute.nrgboost(airquality, NULL, Ozone ~ Temp), "Ozone")
  expect_named(
    mice.impute.nrgboost(airquality, type = c(Ozone = 0, Solar.R = 1)),
    "Ozone"
  )
  expect_true(
    mice.impute.nrgboost(data.frame(
      x = 1:5,
      word = c("a", "b", NA, "a", "b")
    ))$word %in%
      c("a", "b")
  )
})

test_that("a cluster code keeps clusters apart, and their own columns whole", {
  withr::local_seed(1)
  school <- rep(1:100, each = 10)
  y <- rnorm(100)[school] + rnorm(1000)
  seen <- runif(1000) < 0.6 & school > 3
  x <- cbind(school, rnorm(1000))
  impute <- function(y) {
    replace(y, !seen, mice.impute.nrgboost(y, seen, x, type = c(-2, 1)))
  }
  expect_near(
    variance_between(impute(y), school),
    variance_between(y, school),
    0.1
  )
  expect_equal(nrow(unique(cbind(school, impute(rnorm(100)[school])))), 100)
})

test_that("patients who leave a trial early keep its trend", {
  withr::local_seed(1)
  x <- cbind(patient = rep(1:100, each = 6), wave = 1:6)
  y <- 10 + x[, 2] + rnorm(100)[x[, 1]] + rnorm(600, 0, 0.3)
  seen <- x[, 2] <= 3 | x[, 1] <= 50
  errors <- mice.impute.nrgboost(y, seen, x, type = c(-2, 1)) - y[!seen]
  expect_near(mean(errors), 0, 0.15)
  expect_lt(sd(errors), 0.6)
})

test_that("ties at the lowest value are a floor only if they pile up", {
  expect_false(is_piled_at_top(
    -c(rep(c(43, 45), 4), seq(43.1, 90, 0.3), 46:300)
  ))
  expect_true(is_piled_at_top(c(rep(50, 5), seq(5, 49, 0.1))))
  expect_true(is_piled_at_top(rep(1:30, 20)))
})

test_that("rows that are neither learnt nor imputed change nothing", {
  withr::local_seed(1)
  x <- cbind(rnorm(300))
  y <- sin(2 * x[, 1]) + rnorm(300, sd = 0.2)
  impute <- function(x) {
    withr::with_seed(1, mice.impute.nrgboost(y, 1:300 <= 150, x, 1:300 > 150))[
      1:50
    ]
  }
  expect_equal(impute(x), impute(x + 4 * (1:300 > 200)))
})

test_that("a percentage stops at 100, though as many rows have 99", {
  withr::local_seed(1)
  x <- runif(1000, 0, 1.3)
  y <- c(rep(98:100, 5), pmin(round(90 * x + rnorm(1000, 0, 2)), 97)[-(1:15)])
  x[1:15] <- 1.05
  expect_lte(max(mice.impute.nrgboost(y, x < 1.06, cbind(x))), 100)
})
