test_that("added trees follow the old ones, and improve the fit", {
  withr::local_seed(1)
  for (fit in list(
    quick_fit(Species ~ ., iris, num_trees = 5, focus = 0),
    despite_faults(density_forest(iris, num_trees = 5))
  )) {
    grown <- nrg_add_trees(fit, iris, 25)
    expect_length(joint(grown)$trees, 30)
    expect_identical(class(grown), class(fit))
    expect_identical(
      predict(grown, iris, "Species", type = "prob", num_trees = 5),
      predict(fit, iris, "Species", type = "prob")
    )
    expect_equal(logLik(grown), logLik(grown, iris))
  }
  small <- quick_fit(iris, num_trees = 5, start = "independent")
  expect_gt(logLik(nrg_add_trees(small, iris, 25)), logLik(small) + 100)
})

test_that("added trees can stop early", {
  withr::local_seed(1)
  odd <- faithful[c(TRUE, FALSE), ]
  fit <- nrg_add_trees(
    quick_fit(odd),
    odd,
    1000,
    validation = faithful[c(FALSE, TRUE), ]
  )
  expect_lt(length(joint(fit)$trees), 300)
  expect_gte(length(joint(fit)$trees), 15)
})

test_that("formula() and update() work as for lm()", {
  fit <- nrgboost(mpg ~ wt + hp, mtcars, num_trees = 2)
  expect_equal(formula(fit), mpg ~ hp + wt, ignore_attr = TRUE)
  expect_named(simulate(update(fit, . ~ . - hp + am)), c("mpg", "wt", "am"))
  expect_length(joint(update(fit, num_trees = 3))$trees, 3)
  whole <- nrgboost(cars, num_trees = 2)
  expect_equal(formula(whole), ~ speed + dist, ignore_attr = TRUE)
  expect_named(simulate(update(whole, . ~ . - dist)), "speed")
})
