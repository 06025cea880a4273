test_that("a formula chooses columns and the default target", {
  columns_of <- function(...) names(quick_fit(..., num_trees = 0)$columns)
  expect_equal(columns_of(~ wt + mpg, mtcars), c("mpg", "wt"))
  expect_equal(columns_of(~ . - Species, iris), names(iris)[1:4])
  expect_equal(
    columns_of(mpg ~ (wt + hp) - hp - 1, data = mtcars),
    c("mpg", "wt")
  )
  expect_equal(columns_of(mtcars, mpg ~ wt), c("mpg", "wt"))
  expect_equal(columns_of(data = iris), names(iris))
  expect_equal(predict(iris_fit(), iris), predict(iris_fit(), iris, "Species"))
})

test_that("a matrix is a table", {
  fit <- quick_fit(unname(as.matrix(iris[1:4])))
  expect_named(simulate(fit), paste0("V", 1:4))
  expect_gt(
    cor(predict(fit, unname(as.matrix(iris[1:4])), "V4"), iris[[4]]),
    0.8
  )
})

test_that("the same seed gives identical results on one thread and on two", {
  table <- cbind(quakes, zone = cut(quakes$long + quakes$lat, 7))
  gappy <- replace(table[1:20, ], c("depth", "lat", "long"), NA)
  results <- lapply(1:2, function(threads) {
    withr::local_options(nrgboost.num_threads = threads)
    withr::local_seed(1)
    fit <- quick_fit(
      mag ~ .,
      table,
      max_leaves = 100,
      validation = 0.2,
      focus = 0.3
    )
    list(
      fit[names(fit) != "call"],
      predict(fit, gappy),
      simulate(fit, 600),
      logLik(fit, gappy),
      simulate(fit, 300, where = ~ mag > 5),
      density_forest(table, num_trees = 3)$trees
    )
  })
  expect_identical(results[[1]], results[[2]])
})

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
  expect_output(print(fit), "54 held-out rows, then all rows were refitted")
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

test_that("a weight of 2 means the row twice, and 0 means not at all", {
  table <- cbind(iris, w = rep_len(0:3, 150))
  weighted <- withr::with_seed(1, quick_fit(~., table, weights = w))
  repeated <- withr::with_seed(1, quick_fit(iris[rep(1:150, table$w), ]))
  same <- c("columns", "variables", "grid", "trees", "num_rows", "starts")
  expect_equal(weighted[same], repeated[same])
  expect_equal(c(logLik(weighted)), c(logLik(repeated)))
})

test_that("a table of counts can hold rows out", {
  withr::local_seed(1)
  titanic <- as.data.frame(Titanic)
  fit <- nrgboost(Survived ~ ., titanic, weights = Freq)
  expect_identical(nobs(fit), 2201L)
  woman <- data.frame(Class = "1st", Sex = "Female", Age = "Adult")
  expect_gt(predict(fit, woman, type = "prob")[, "Yes"], 0.88)
})

test_that("progress shows when asked for, and never in a knitted report", {
  withr::local_options(cli.progress_show_after = 0, rlang_interactive = TRUE)
  shown <- capture_messages(quick_fit(iris, verbose = TRUE))
  expect_match(paste(shown, collapse = ""), "Boosting")
  withr::local_options(knitr.in.progress = TRUE)
  expect_silent(quick_fit(iris))
})

test_that("print() and summary() describe the model", {
  fit <- iris_fit()
  expect_output(expect_invisible(print(fit)), "5 columns and 150 rows")
  about <- summary(fit)
  expect_equal(about$columns$resolution, c(rep(0.1, 4), NA))
  expect_equal(sum(about$columns$splits), 1)
  expect_equal(about$log_lik, c(logLik(fit)) / 150)
  expect_output(print(about), "max_leaves=")
})
