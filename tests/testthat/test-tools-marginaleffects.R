test_that("marginaleffects finds predictions, contrasts and slopes", {
  skip_if_not_installed("marginaleffects")
  withr::local_seed(1)
  table <- data.frame(
    x = rnorm(1000),
    age = sample(20:60, 1000, TRUE),
    g = factor(sample(c("a", "b"), 1000, TRUE))
  )
  table$y <- with(table, 2 * x - age / 10 + (g == "b") + rnorm(1000))
  fit <- quick_fit(y ~ ., table, num_trees = 3, pool = 8192)
  expect_equal(
    marginaleffects::predictions(fit, newdata = table)$estimate,
    predict(fit, table)
  )
  expect_silent(slopes <- marginaleffects::avg_slopes(fit, newdata = table))
  expect_near(
    slopes$estimate / c(age = -0.1, g = 1, x = 2)[slopes$term],
    1,
    0.2
  )
  chances <- marginaleffects::avg_predictions(iris_fit(), newdata = iris)
  expect_near(
    chances$estimate,
    colMeans(predict(iris_fit(), iris, type = "prob")),
    1e-9
  )
})

test_that("marginaleffects passes `type` on, or it is refused", {
  skip_if_not_installed("marginaleffects")
  rows <- iris[c(1, 60), ]
  ask <- function(...) {
    marginaleffects::get_predict(iris_fit(), rows, target = "Sepal.Width", ...)
  }
  expect_equal(
    ask(type = "quantile", probs = 0.9)$estimate,
    c(predict(iris_fit(), rows, "Sepal.Width", "quantile", probs = 0.9))
  )
  expect_error(ask(type = "link"), "`type`")
})

test_that("a count has its slope through parsnip", {
  skip_if_not_installed("marginaleffects")
  skip_if_not_installed("parsnip")
  withr::local_seed(1)
  table <- data.frame(children = rpois(800, 2), x = rnorm(800))
  table$y <- 2 * table$children + table$x + rnorm(800)
  spec <- parsnip::boost_tree("regression", "nrgboost", trees = 5)
  slopes <- marginaleffects::avg_slopes(
    parsnip::fit(spec, y ~ ., table),
    newdata = table,
    variables = "children"
  )
  expect_near(slopes$estimate, 2, 0.4)
})
