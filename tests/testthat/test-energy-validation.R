test_that("an explicit number of trees is exact unless there is validation", {
  withr::local_seed(1)
  noise <- as.data.frame(matrix(runif(900), 300))
  expect_length(joint(quick_fit(noise, num_trees = 70))$trees, 70)
  expect_length(
    joint(nrgboost(noise[1:10, ], validation = 0))$trees,
    default_num_trees(10)
  )
  for (validation in list(0.3, noise[201:300, ])) {
    fit <- quick_fit(noise[1:200, ], num_trees = 500, validation = validation)
    expect_lt(length(joint(fit)$trees), 30)
    expect_equal(
      which.max(joint(fit)$validation$scores) - 1,
      length(joint(fit)$trees)
    )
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
  expect_gt(min(scores), 0.83)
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

test_that("a gain in pseudo-likelihood is that of each cell given the rest", {
  withr::local_seed(1)
  table <- listable_table()
  fit <- quick_fit(table, num_trees = 20, rules = no_rules())
  pseudo <- function(num_trees) {
    sum(vapply(
      names(table),
      function(name) {
        mean(predict(
          fit,
          table,
          name,
          "log_density",
          na = "state",
          num_trees = num_trees
        ))
      },
      1
    ))
  }
  model <- open_model(fit)
  sample <- scorable_sample(model, table, "data")
  expect_equal(
    pseudo_gain_after(0, model, sample, new_run(2)),
    pseudo(20) - pseudo(0),
    tolerance = 1e-3
  )
})

test_that("a table of many cells goes on from its trial, and is not refitted", {
  withr::local_seed(1)
  ending_of <- function(width) {
    table <- as.data.frame(matrix(rbinom(3000 * width, 1, 0.5), 3000))
    split_training(new_training(table), NULL, NULL, 8)$ending
  }
  expect_equal(ending_of(10), "refit")
  expect_equal(ending_of(60), "continue")
})
