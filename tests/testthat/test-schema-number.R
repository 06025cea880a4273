test_that("numbers keep their look", {
  withr::local_seed(1)
  n <- 2000
  table <- data.frame(
    whole = round(rnorm(n, 0, 500)),
    cents = round(rlnorm(n), 2),
    stepped = 2.5 * rpois(n, 400) + 1,
    thirds = rpois(n, 9) / 3,
    zeros = rexp(n) * (runif(n) > 0.89),
    capped = pmin(round(rexp(n), 3), 2.00001),
    sentinel = ifelse(runif(n) < 0.03, -999, rnorm(n)),
    tiny = 1e-20 * runif(n)
  )
  drawn <- draw_like(table, 10000, pool = 16384)
  expect_identical(drawn$whole, round(drawn$whole))
  expect_identical(drawn$cents, as.numeric(sprintf("%.2f", drawn$cents)))
  expect_true(all(drawn$stepped %% 2.5 == 1))
  expect_near(3 * drawn$thirds, round(3 * drawn$thirds), 1e-12)
  expect_near(mean(drawn$zeros == 0), mean(table$zeros == 0), 0.04)
  expect_near(
    mean(drawn$capped == 2.00001),
    mean(table$capped == 2.00001),
    0.02
  )
  expect_equal(
    drawn$capped[drawn$capped < 2],
    round(drawn$capped[drawn$capped < 2], 3)
  )
  expect_near(mean(drawn$sentinel == -999), mean(table$sentinel == -999), 0.01)
  expect_false(any(drawn$sentinel > -999 & drawn$sentinel < -5))
  expect_lt(mean(drawn$tiny %in% table$tiny), 0.001)
  expect_true(all(sapply(drawn, min) >= sapply(table, min)))
  expect_true(all(sapply(drawn, max) <= sapply(table, max)))
})

test_that("a long tail is not smeared over its last bin", {
  withr::local_seed(1)
  x <- rlnorm(5000, sdlog = 2)
  fit <- nrgboost(
    data.frame(x),
    num_trees = 0,
    control = nrg_control(num_bins = 20)
  )
  drawn <- simulate(fit, 50000)$x
  probs <- c(0.96, 0.98, 0.995)
  expect_near(log(quantile(drawn, probs)), log(quantile(x, probs)), 0.5)
})

test_that("a value missed by chance keeps its density, unlike a true gap", {
  withr::local_seed(1)
  x <- c(rep(0, 100), round(rnorm(330, 3.5, 0.4), 2), rep(c(3.54, 3.56), 12))
  fit <- nrgboost(data.frame(x = x[x != 3.55]), num_trees = 0)
  density_at <- function(x) predict(fit, data.frame(x), type = "log_density")
  expect_gt(min(density_at(300:400 / 100)), -5)
  expect_lt(density_at(1), -10)
  expect_near(sum(exp(density_at(-100:600 / 100))) / 100, 1, 1e-3)
  drawn <- simulate(fit, 20000)$x
  expect_false(any(drawn > 0 & drawn < 1))
  expect_near(mean(drawn == 3.55), exp(density_at(3.55)) / 100, 1e-3)
})

test_that("a normal's density has no comb, and tails that fall gradually", {
  withr::local_seed(3)
  error_at <- function(x, values, sd) {
    predict(
      nrgboost(data.frame(x = values)),
      data.frame(x),
      type = "log_density"
    ) -
      dnorm(x, 0, sd, log = TRUE)
  }
  expect_near(error_at(-45:45, round(rnorm(2000, 0, 18)), 18), 0, 0.6)
  expect_near(error_at(-380:380 / 100, rnorm(1000), 1), 0, 2.5)
})

test_that("no value is invented beside a code, and rare levels stay rare", {
  withr::local_seed(1)
  table <- data.frame(
    pay = c(rep(-8, 30), round(rlnorm(2970, 3))),
    dx = factor(c(rep(0, 2980), 1:20))
  )
  drawn <- draw_like(table, 60000, num_trees = 0, pool = 16384)
  expect_setequal(drawn$pay[drawn$pay < 0], -8)
  expect_near(mean(drawn$dx != 0) * 3000, 20, 4)
})

test_that("a heap is not shared with an unseen value beside it", {
  withr::local_seed(1)
  years <- rep(c(8, 12, 14:21), c(4, 6, 2, 4, 4, 2, 2, 2, 2, 1))
  column <- learn_number(
    years,
    list(weight = 1 + 20 * (years == 12), count = 1, square = 1),
    num_bins = 20
  )
  bins <- sample(column$num_values, 2000, TRUE, column$masses)
  drawn <- decode_number(column, bins, runif(2000))
  expect_near(mean(drawn == 12), 126 / 149, 0.05)
})
