line_fit <- once(function() {
  table <- data.frame(a = rnorm(900), b = rnorm(900))
  table$y <- 3 * table$a - table$b + rnorm(900, sd = 0.4)
  list(
    fit = nrgboost(y ~ ., table[1:600, ], rules = no_rules()),
    test = table[601:900, ]
  )
})

test_that("intervals, likelihoods and draws have the true noise", {
  fit <- line_fit()$fit
  test <- line_fit()$test
  ends <- predict(fit, test, type = "quantile", probs = c(0.05, 0.95))
  expect_near(mean(ends[, 2] - ends[, 1]) / (3.29 * 0.4), 1, 0.15)
  expect_near(
    logLik(fit, test, target = "y") / 300,
    mean(dnorm(test$y, 3 * test$a - test$b, 0.4, TRUE)),
    0.12
  )
  drawn <- simulate(fit, 3000, seed = 1)
  expect_near(mad(drawn$y - 3 * drawn$a + drawn$b), 0.4, 0.06)
  expect_equal(
    nrg_impute(fit, transform(test, y = NA_real_))$y,
    predict(fit, test),
    tolerance = 0.01
  )
})

test_that("the response's density sums to one, and is part of the row's", {
  rows <- data.frame(a = 0.3, b = -1, y = seq(-12, 12, 0.01))
  logs <- predict(line_fit()$fit, rows, "y", type = "log_density")
  expect_near(0.01 * sum(exp(logs)), 1, 0.02)
  rest <- predict(line_fit()$fit, rows, type = "log_density") - logs
  expect_near(rest, rest[1], 1e-3)
})

test_that("an unknown input is summed out", {
  test <- transform(line_fit()$test, b = NA_real_)
  expect_lt(sd(predict(line_fit()$fit, test) - 3 * test$a), 0.3)
  ends <- predict(line_fit()$fit, test, type = "quantile", probs = c(0.1, 0.9))
  expect_near(mean(ends[, 2] - ends[, 1]), 2.56 * sqrt(1.16), 0.4)
})

test_that("only `focus = 0` leaves the response model out", {
  fit <- function(...) withr::with_seed(1, quick_fit(mpg ~ ., mtcars, ...))
  whole <- predict(fit(), mtcars)
  expect_equal(predict(fit(), mtcars, num_trees = 15), whole)
  expect_equal(predict(fit(focus = 0.5), mtcars), whole)
  alone <- fit(focus = 0)
  expect_null(joint(alone)$response)
  # Fewer trees change only the joint model's share of the answer.
  expect_equal(
    predict(fit(), mtcars, num_trees = 2) - whole,
    (predict(alone, mtcars, num_trees = 2) - predict(alone, mtcars)) *
      (1 - joint(fit())$response$share)
  )
})

test_that("a zero-inflated response keeps its zeros, under weights", {
  withr::local_seed(1)
  table <- data.frame(x = runif(4000))
  table$y <- (runif(4000) < table$x) * round(rlnorm(4000, 3), 2)
  fit <- quick_fit(y ~ x, table, weights = 1 + 2 * (y == 0), num_trees = 2)
  x <- c(0.25, 0.75)
  expect_near(
    predict(fit, data.frame(x), type = "cdf", at = 0),
    3 * (1 - x) / (3 * (1 - x) + x),
    0.08
  )
})

test_that("boosted logits find classes that no line parts", {
  withr::local_seed(1)
  x <- list(runif(1500), runif(1500))
  truth <- 1 + (x[[1]] > 0.5) + (abs(x[[2]] - 0.5) > 0.25)
  y <- factor(ifelse(runif(1500) < 0.3, sample(3, 1500, TRUE), truth))
  run <- new_run(2)
  learner <- fit_learner(y, x, rep(1, 1500), learner_effort("best", 1500), run)
  chances <- ask_learner(learner, x, 1500, run)$weight
  expect_gt(mean(max.col(chances) == truth), 0.95)
  expect_near(mean(chances[cbind(1:1500, truth)]), 0.8, 0.1)
})

test_that("classes are a factor, and a 0/1 column has chances", {
  fit <- withr::with_seed(1, quick_fit(am ~ wt + hp, mtcars))
  chances <- predict(fit, mtcars, type = "prob")
  expect_equal(chances[, "1"], predict(fit, mtcars))
  expect_equal(
    predict(fit, mtcars, type = "class"),
    factor(1 * (chances[, 2] > 0.5))
  )
  expect_identical(
    predict(iris_fit(), iris, type = "class"),
    predict(iris_fit(), iris)
  )
  expect_error(predict(fit, mtcars, "wt", type = "class"), "holds numbers")
})

test_that("shuffling ranks inputs by their slopes, with an error", {
  found <- nrg_importance(line_fit()$fit, line_fit()$test, method = "shuffle")
  expect_equal(found$column, c("a", "b"))
  expect_true(all(found$se > 0 & found$importance > 5 * found$se))
})

test_that("an effect plot takes a second input, limits and labels", {
  withr::local_pdf(NULL)
  effects <- plot(line_fit()$fit, "effect", columns = c("a", "b"), draw = FALSE)
  expect_near(coef(lm(estimate ~ value + by, effects))[["value"]], 3, 0.2)
  plot(
    line_fit()$fit,
    "effect",
    columns = "a",
    ylim = c(-20, 20),
    ylab = "Yield"
  )
  expect_near(par("usr")[3:4], c(-21.6, 21.6), 1e-6)
})

test_that("a formula's special terms get their own hints", {
  expect_error(nrgboost(mpg ~ offset(wt), mtcars), "exposure")
  expect_error(nrgboost(mpg ~ wt + (1 | cyl), mtcars), "`id`")
})

test_that("a long-tailed count keeps its zeros", {
  withr::local_seed(1)
  x <- rnorm(500)
  table <- data.frame(x, y = rnbinom(500, size = 2, mu = exp(0.8 + 1.5 * x)))
  learner <- fit_learner(
    table$y,
    table["x"],
    rep(1, 500),
    learner_effort("quick", 500),
    new_run(1),
    1
  )
  drawn <- draw_from_learner(learner, list(x = rep(x, 20)), 10000, new_run(1))
  expect_near(mean(drawn < 0.5), mean(table$y == 0), 0.025)
})
