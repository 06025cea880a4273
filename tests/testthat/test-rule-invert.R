test_that("a typed value of an unrounded formula stands for those near it", {
  withr::local_seed(1)
  table <- data.frame(
    cm = round(rnorm(900, 170, 9)),
    age = sample(18:80, 900, TRUE)
  )
  table$kg <- round((table$cm / 100)^2 * rnorm(900, 26, 4))
  table$bmi <- table$kg / (table$cm / 100)^2
  table$log_age <- log(table$age)
  table$y <- table$age / 10 + rnorm(900)
  fit <- quick_fit(table)
  given <- data.frame(bmi = c(21, 27, 31))
  expect_near(silently(predict(fit, given, "cm")), 170, 4)
  expect_silent(drawn <- simulate(fit, 50, given = given))
  expect_near(drawn$kg / (drawn$cm / 100)^2, drawn$bmi, 0.2)
  expect_identical(
    silently(predict(fit, data.frame(log_age = c(3, 3.5, 4)), "y")),
    silently(predict(fit, data.frame(age = c(20, 33, 55)), "y"))
  )
})

test_that("a value that a rounded formula skips is taken as the nearest", {
  withr::local_seed(1)
  table <- data.frame(pounds = sample(85:220, 500, TRUE))
  table$kg <- round(0.4536 * table$pounds, 1)
  table$y <- table$pounds / 20 + rnorm(500)
  fit <- quick_fit(table)
  expect_identical(
    silently(predict(fit, data.frame(kg = c(40, 90)), "y")),
    silently(predict(fit, data.frame(pounds = c(88, 198)), "y"))
  )
})

bills <- function(size = 700) {
  table <- data.frame(
    months = sample(c(rep(1, 8), 2:60), size, TRUE),
    fee = round(runif(size, 20, 110), 2)
  )
  table$total <- round(table$fee * table$months * runif(size, 0.8, 1.2), 2)
  table
}

test_that("a source that only some rows tell is not NA in the others", {
  withr::local_seed(1)
  table <- bills()
  table$total[1:20] <- NA
  table$average <- round(table$total / table$months, 2)
  fit <- quick_fit(table)
  rows <- c(which(table$months[-(1:20)] == 1)[1] + 20, 21:26)
  asked <- table[rows, c("months", "average")]
  expect_near(silently(predict(fit, asked, "total")), table$total[rows], 0.6)
  alone <- vapply(
    split(asked, seq_along(rows)),
    function(row) silently(predict(fit, row, "fee")),
    1
  )
  expect_near(silently(predict(fit, asked, "fee")), unname(alone), 3)
})

test_that("a rounded formula tells a source that another one computes", {
  withr::local_seed(1)
  table <- bills()
  table$total[table$months == 1] <- table$fee[table$months == 1]
  table$average <- round(table$total / table$months, 2)
  fit <- quick_fit(table)
  expect_true("total == fee" %in% summary(fit)$rules$rule)
  gappy <- transform(table[1:30, ], total = NA_real_)
  expect_silent(drawn <- simulate(fit, given = gappy))
  expect_near(drawn$total, table$total[1:30], 0.6)
  expect_near(nrg_impute(fit, gappy)$total, table$total[1:30], 0.6)
})

test_that("a guess is a mean where a known cell follows by two formulas", {
  withr::local_seed(1)
  table <- data.frame(days = ceiling(rexp(400, 0.01)), x = rnorm(400))
  table$log_days <- log(table$days)
  table$is_long <- 1 * (table$days >= 90)
  gappy <- transform(table[1:40, ], days = NA_real_, log_days = NA_real_)
  gappy$is_long <- 0
  guesses <- nrg_impute(quick_fit(table), gappy)$days
  expect_near(guesses, mean(table$days[table$days < 90]), 20)
})

test_that("a given difference of zero weighs its sources as any other does", {
  withr::local_seed(1)
  table <- data.frame(cost = rnorm(1500, 10), income = rnorm(1500, 12))
  table$profit <- table$income - table$cost
  fit <- nrgboost(table)
  drawn <- expect_no_warning(simulate(
    fit,
    1000,
    given = data.frame(profit = 0)
  ))
  expect_near(drawn$income, drawn$cost, 1e-9)
  # Two normal columns that are equal meet halfway, with half the variance.
  expect_near(c(mean(drawn$cost), sd(drawn$cost)), c(11, sqrt(0.5)), 0.15)
})

test_that("a given sum of zero finds the rows whose parts are both zero", {
  withr::local_seed(1)
  table <- data.frame(fee = rexp(900) * (runif(900) > 0.1))
  table$rise <- rnorm(900) * (table$fee > 0 & runif(900) > 0.5)
  table$new_fee <- table$fee + table$rise
  drawn <- simulate(nrgboost(table), 500, given = data.frame(new_fee = 0))
  expect_gt(mean(drawn$fee == 0), 0.95)
})

test_that("a part of a sum is guessed where the table lacks two others", {
  withr::local_seed(1)
  table <- data.frame(young = rpois(600, 1), adult = rpois(600, 2))
  table$old <- rpois(600, 1)
  table$size <- table$young + table$adult + table$old
  fit <- nrgboost(table)
  new <- data.frame(adult = NA_integer_, size = c(4L, 6L))
  # Given their sum, each Poisson count is binomial.
  expect_near(silently(nrg_impute(fit, new))$adult, c(2, 3), 0.5)
})
