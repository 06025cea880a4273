engine <- function(mode, ...) {
  spec <- parsnip::boost_tree(
    mode,
    trees = 10,
    tree_depth = 3,
    learn_rate = 0.2,
    ...
  )
  parsnip::set_engine(
    spec,
    "nrgboost",
    control = nrg_control(num_model_samples = 2048)
  )
}

test_that("parsnip's regression gives the model's own answers", {
  skip_if_not_installed("parsnip", "1.3.0")
  withr::local_seed(1)
  weights <- parsnip::frequency_weights(rep(1:2, 16))
  expect_silent(
    fit <- parsnip::fit(
      engine("regression"),
      mpg ~ wt + hp,
      mtcars,
      case_weights = weights
    )
  )
  model <- fit$fit
  expect_equal(
    c(
      nobs(model),
      length(joint(model)$trees),
      joint(model)$settings$max_leaves
    ),
    c(48, 10, 8)
  )
  expect_equal(predict(fit, mtcars)$.pred, predict(model, mtcars))
  bounds <- predict(model, mtcars, type = "quantile", probs = c(0.1, 0.9))
  expect_near(
    as.matrix(predict(fit, mtcars, "pred_int", level = 0.8)),
    bounds,
    1e-9
  )
  expect_near(
    as.matrix(
      predict(
        fit,
        mtcars,
        "quantile",
        quantile_levels = c(0.1, 0.9)
      )$.pred_quantile
    ),
    bounds,
    1e-9
  )
  expect_equal(
    parsnip::multi_predict(fit, mtcars[1:2, ], trees = c(3, 10))$.pred[[
      2
    ]]$.pred[1],
    predict(model, mtcars[2, ], num_trees = 3)
  )
})

test_that("parsnip's classification gives classes and probabilities", {
  skip_if_not_installed("parsnip", "1.3.0")
  withr::local_seed(1)
  fit <- parsnip::fit(engine("classification"), Species ~ ., iris)
  expect_gt(mean(predict(fit, iris)$.pred_class == iris$Species), 0.9)
  expect_named(
    predict(fit, iris, "prob"),
    paste0(".pred_", levels(iris$Species))
  )
})

test_that("importance weights are no counts, and `verbose` can be set", {
  skip_if_not_installed("parsnip")
  withr::local_seed(1)
  table <- data.frame(x = rnorm(600))
  table$y <- table$x + rnorm(600)
  spec <- parsnip::set_engine(
    parsnip::boost_tree("regression"),
    "nrgboost",
    verbose = FALSE
  )
  fit <- parsnip::fit(
    spec,
    y ~ x,
    table[1:300, ],
    case_weights = parsnip::importance_weights(sample(200:900, 300, TRUE))
  )
  ends <- predict(fit, table[-(1:300), ], type = "pred_int", level = 0.9)
  y <- table$y[-(1:300)]
  expect_near(mean(y > ends$.pred_lower & y < ends$.pred_upper), 0.9, 0.07)
})

test_that("the outcome keeps its name, so rows can be drawn given it", {
  skip_if_not_installed("parsnip", "1.3.0")
  withr::local_seed(1)
  spec <- engine("classification")
  for (fit in list(
    parsnip::fit(spec, Species ~ ., iris),
    parsnip::fit_xy(spec, iris[1:4], iris[5])
  )) {
    model <- parsnip::extract_fit_engine(fit)
    drawn <- simulate(model, 200, given = data.frame(Species = "setosa"))
    expect_named(drawn, names(iris))
    expect_near(median(drawn$Petal.Length), 1.5, 0.2)
  }
  logged <- parsnip::fit(engine("regression"), log(mpg) ~ wt, mtcars)
  expect_named(simulate(logged$fit), c("wt", "log(mpg)"))
})

test_that("the engine does not warn of faults in its draws", {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(500))
  x$b <- x$a + rnorm(500, 0, 0.3)
  y <- rnorm(500)
  poor <- nrg_control(start = "independent")
  expect_warning(
    nrgboost(y ~ ., cbind(x, y), num_trees = 0, control = poor),
    class = "nrgboost_warning_fault"
  )
  expect_silent(nrg_train(x, y, num_trees = 0, control = poor))
})
