# Every combination of the inputs. Some are all but impossible, which gets a
# message.
predict_cells <- function(fit, cells, ...) {
  suppressMessages(predict(fit, cells[1:36, ], ...))
}

test_that("densities are the normalised energies of a plain tree walk", {
  fit <- listable_fit()
  for (num_trees in c(0, 7, 30)) {
    cells <- enumerate(fit, num_trees = num_trees)
    energy <- reference_energy(
      joint(fit),
      all_cells(joint(fit)$grid),
      joint(fit)$trees[seq_len(num_trees)]
    )
    expect_near(sum(cells$p), 1, 1e-5)
    expect_near(cells$p, softmax(energy), 1e-5)
    expect_equal(
      predict(fit, cells, type = "energy", num_trees = num_trees),
      energy,
      tolerance = 1e-5
    )
  }
})

test_that("predictions are the conditionals of those densities", {
  fit <- listable_fit()
  cells <- enumerate(fit)
  by_y <- prop.table(matrix(cells$p, ncol = 4), 1)
  expect_near(predict_cells(fit, cells, type = "distribution"), by_y, 1e-5)
  expect_near(predict_cells(fit, cells), by_y %*% 0:3, 1e-5)
  quantiles <- t(apply(by_y, 1, function(p) {
    findInterval(c(0.1, 0.6), cumsum(p))
  }))
  predicted <- predict_cells(fit, cells, type = "quantile", probs = c(0.1, 0.6))
  expect_equal(predicted, quantiles, ignore_attr = TRUE)
  expect_equal(colnames(predicted), c("10%", "60%"))

  by_a <- prop.table(matrix(cells$p, ncol = 3, byrow = TRUE), 1)
  rows <- cells[cells$a == "x", ]
  chances <- suppressMessages(predict(fit, rows, "a", type = "prob"))
  expect_equal(colnames(chances), c("x", "y", "z"))
  expect_near(chances, by_a, 1e-5)
  expect_equal(predict(fit, rows, "a"), cells$a[max.col(by_a, "first")])
})

test_that("unknown cells are summed out, exactly and by sampling", {
  fit <- listable_fit()
  cells <- enumerate(fit)
  rows <- data.frame(a = c("x", "y", "z"), b = NA, flag = NA, y = NA)
  joint <- tapply(cells$p, cells[c("a", "y")], sum)
  check <- function(within) {
    expect_near(
      predict(fit, rows, type = "distribution"),
      prop.table(joint, 1),
      within
    )
    expect_near(
      predict(fit, rows, type = "log_density"),
      log(rowSums(joint)),
      within
    )
  }
  check(1e-5)
  local_sampled_path()
  check(0.1)
})

test_that("a row's answer depends on neither other rows nor R's random state", {
  fit <- iris_fit()
  withr::local_seed(1)
  rows <- iris[sample(150, 40), ]
  rows[matrix(runif(200) < 0.6, 40)] <- NA
  state <- .Random.seed
  for (type in c("prob", "log_density")) {
    together <- as.matrix(predict(fit, rows, type = type))
    alone <- lapply(1:40, function(i) {
      as.matrix(predict(fit, rows[i, ], type = type))
    })
    expect_identical(do.call(rbind, alone), together)
  }
  expect_identical(.Random.seed, state)
})

test_that("a distribution has edges, and agrees with mean and quantiles", {
  # An order between the columns would cut each row's range.
  fit <- withr::with_seed(1, quick_fit(iris, rules = no_rules()))
  chances <- predict(fit, iris, "Petal.Length", type = "distribution")
  edges <- attr(chances, "edges")
  expect_length(edges, ncol(chances) + 1)
  expect_equal(rowSums(chances), rep(1, 150))
  expect_equal(
    c(chances %*% attr(chances, "means")),
    predict(fit, iris, "Petal.Length")
  )
  quantiles <- predict(
    fit,
    iris,
    "Petal.Length",
    type = "quantile",
    probs = c(0, 0.3, 1)
  )
  expect_equal(apply(quantiles[, -2], 2, unique), c(1, 6.9), ignore_attr = TRUE)
  expect_equal(
    findInterval(quantiles[, 2], edges),
    rowSums(t(apply(chances, 1, cumsum)) < 0.3) + 1
  )
})

test_that("log densities are finite, and fall outside the training range", {
  rows <- iris[rep(1, 6), ]
  rows$Sepal.Width <- c(4.4, 4.6, 6, 100, 1e6, 1e300)
  densities <- predict(iris_fit(), rows, type = "log_density")
  expect_true(all(is.finite(densities)))
  expect_true(all(diff(densities) < 0))
})

test_that("no rows give no predictions", {
  fit <- iris_fit()
  expect_identical(predict(fit, iris[0, ]), iris$Species[0])
  expect_equal(
    dim(predict(fit, iris[0, ], "Petal.Width", type = "quantile")),
    c(0, 3)
  )
  expect_identical(predict(fit, iris[0, ], type = "log_density"), numeric())
})

test_that("a distribution function agrees with enumeration and quantiles", {
  fit <- listable_fit()
  cells <- enumerate(fit)
  by_y <- prop.table(matrix(cells$p, ncol = 4), 1)
  expect_near(
    predict_cells(fit, cells, type = "cdf", at = c(-1, 0, 1.5, 3)),
    cbind(0, by_y[, 1], rowSums(by_y[, 1:2]), 1),
    1e-5
  )
  smooth <- withr::with_seed(
    1,
    quick_fit(y ~ x, data.frame(x = 1:300, y = rnorm(300)))
  )
  row <- data.frame(x = 5)
  quantiles <- c(predict(smooth, row, type = "quantile"))
  expect_near(
    predict(smooth, row, type = "cdf", at = quantiles),
    c(0.05, 0.5, 0.95),
    1e-6
  )
})

test_that("an ordered factor has quantiles", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(500))
  table$grade <- cut(
    table$x + rnorm(500, sd = 0.3),
    c(-9, -1, 1, 9),
    c("low", "mid", "high"),
    ordered_result = TRUE
  )
  medians <- predict(
    quick_fit(table),
    data.frame(x = c(-2, 0, 2)),
    "grade",
    "quantile",
    probs = 0.5
  )
  expect_identical(as.character(medians), c("low", "mid", "high"))
})

test_that("surprise is the chance of a value at most as likely", {
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(30))
  chances <- predict(fit, rows, "a", type = "prob")
  tails <- rowSums(chances * (chances <= chances[cbind(1:30, rows$a)]))
  expect_equal(predict(fit, rows, type = "surprise")[, "a"], -log(tails))
  flowers <- transform(
    iris[c(1, 51, 101), ],
    Species = c("setosa", "versicolor", "virginca")
  )
  flowers$Sepal.Width[1] <- 35
  flowers$Petal.Length[2] <- 1.2
  worst <- max.col(predict(iris_fit(), flowers, type = "surprise"))
  expect_identical(worst, c(2L, 3L, 5L))
})

test_that("a fraction among counts is surprising", {
  withr::local_seed(1)
  fit <- quick_fit(data.frame(k = rpois(300, 2), x = rnorm(300)))
  surprise <- predict(fit, data.frame(k = c(2, 2.5), x = 0), type = "surprise")
  expect_lt(surprise[1, "k"], 1)
  expect_gte(surprise[2, "k"], log(300))
})
