test_that("an explicit number of trees is exact unless there is validation", {
  withr::local_seed(1)
  noise <- as.data.frame(matrix(runif(900), 300))
  expect_length(quick_fit(noise, num_trees = 70)$trees, 70)
  expect_length(
    nrgboost(noise[1:10, ], validation = 0)$trees,
    default_num_trees(10)
  )
  for (validation in list(0.3, noise[201:300, ])) {
    fit <- quick_fit(noise[1:200, ], num_trees = 500, validation = validation)
    expect_lt(length(fit$trees), 30)
    expect_equal(which.max(fit$validation$scores) - 1, length(fit$trees))
  }
})

test_that("with neither, rows are held out and a small table is refitted", {
  withr::local_seed(1)
  fit <- nrgboost(faithful)
  expect_output(print(fit), "5. held-out rows, then all rows were refitted")
  expect_identical(nobs(fit), 272L)
})

test_that("a few held-out rows cannot stop a tiny table's fit at once", {
  scores <- vapply(
    1:6,
    function(seed) {
      withr::local_seed(seed)
      fit <- nrgboost(Fertility ~ ., swiss)
      cor(predict(fit, swiss), swiss$Fertility)
    },
    numeric(1)
  )
  expect_gt(min(scores), 0.85)
})

test_that("independent columns get few trees", {
  withr::local_seed(1)
  fit <- nrgboost(matrix(rnorm(3000), ncol = 3))
  expect_lt(summary(fit)$num_trees, 30)
})

test_that("trees that move mass to where there is no data are taken back", {
  withr::local_seed(1)
  table <- listable_table()
  model <- open_model(quick_fit(table, num_trees = 30, rules = no_rules()))
  held <- scorable_sample(model, listable_table(), "data")
  expect_equal(trees_before_drift(model, held, new_run(2)), 30)
  leak <- list(
    variable = c(1L, -1L, -1L),
    value = c(4L, 0L, 20000L),
    sets = raw()
  )
  model$trees <- c(model$trees, rep(list(leak), 20))
  expect_lte(trees_before_drift(model, held, new_run(2)), 33)
})
