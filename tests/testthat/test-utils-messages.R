test_that("bad arguments to nrgboost() are named", {
  expect_snapshot(error = TRUE, {
    nrgboost(iris, ntrees = 5)
    nrgboost(Species ~ ., iris, 5)
    nrgboost(iris, num_trees = 2.5)
    nrgboost(iris, max_leaves = 65537)
    nrgboost(iris, shrinkage = "fast")
    nrgboost(iris, verbose = NA)
    nrgboost(iris, num_threads = 0)
    nrgboost(iris, focus = 0.5)
    nrgboost(iris, control = 3)
    nrgboost(iris, control = list(burnin = 3))
    nrg_control(pool = "big")
    nrg_control(num_model_samples = 1e9)
    nrgboost(
      as.data.frame(diag(100)[, 1:99] + runif(9900)),
      control = nrg_control(num_model_samples = 3e7)
    )
    nrgboost(iris, validation = 1)
    nrgboost(iris[1, ], validation = 0.5)
    nrgboost(iris, validation = iris[-1])
    nrgboost(iris, validation = replace(iris, 1, NA))
    nrgboost(iris, weights = 1:3)
    nrgboost(cars, weights = speed)
    nrg_add_trees(nrgboost(~., cars, weights = speed, num_trees = 1), cars, 1)
    nrgboost(iris, weights = rep(-1, 150))
    nrgboost(iris, weights = rep(1e-3, 150), weight_type = "frequency")
    density_forest(iris, criterion = "gini")
  })
})

test_that("bad formulas and tables are explained", {
  expect_snapshot(error = TRUE, {
    nrgboost("Species ~ .", iris)
    nrgboost(Species ~ .)
    nrgboost(log(Sepal.Width) ~ ., iris)
    nrgboost(Species ~ Petal.Widht, iris)
    nrgboost(1:10)
    nrgboost(iris[0, ])
    nrgboost(iris[, 0])
    nrgboost(matrix(0, 2, 5001))
    nrgboost(cbind(iris, iris[1]))
    nrgboost(setNames(cars, c("speed", "")))
  })
})

test_that("bad columns are named, with a remedy", {
  expect_snapshot(error = TRUE, {
    nrgboost(data.frame(x = c(1, Inf)))
    nrgboost(data.frame(x = I(list(1, 2))))
    nrgboost(data.frame(x = I(diag(2))))
    nrgboost(data.frame(x = c(1i, 2i)))
    nrgboost(data.frame(id = paste0("p", 1:100)))
    nrgboost(data.frame(town = paste0("t", rep(1:4097, 2))))
    nrgboost(data.frame(day = format(.Date(rep(1:30, 2)))))
    nrgboost(data.frame(word = `Encoding<-`("caf\xe9", "UTF-8")))
  })
})

test_that("bad requests for predictions are explained", {
  fit <- iris_fit()
  dated <- quick_fit(data.frame(day = .Date(1:20), x = sin(1:20), empty = NA))
  expect_snapshot(error = TRUE, {
    predict(fit)
    predict(fit, iris, tpye = "prob")
    predict(fit, iris, type = "link")
    predict(fit, iris, "species")
    predict(fit, iris, "Species", type = "energy")
    predict(fit, iris, "Petal.Width", type = "prob")
    predict(fit, iris, type = "quantile")
    predict(fit, iris, "Petal.Width", type = "quantile", probs = 95)
    predict(fit, iris, num_trees = 61)
    predict(fit, iris, na = "omit")
    predict(fit, cbind(iris, iris[1]))
    predict(fit, replace(iris, 1, "5,1"))
    predict(fit, replace(iris, 1, -Inf))
    predict(dated, data.frame(x = 0))
    predict(dated, data.frame(x = 0), "empty")
    predict(dated, data.frame(day = "1970-01-02", empty = NA), "x")
    logLik(fit, effort = 2)
    nrg_impute(iris, iris)
    nrg_impute(fit, iris, m = 0)
  })
})

test_that("conditions that cannot be met are named", {
  fit <- listable_fit()
  linked <- quick_fit(data.frame(
    city = rep(letters[1:4], 50),
    country = c("A", "A", "B", "B")
  ))
  forest <- despite_faults(density_forest(cars, num_trees = 1))
  expect_snapshot(error = TRUE, {
    simulate(fit, -1)
    simulate(fit, 1e8, given = data.frame(b = 1:2))
    simulate(fit, seed = "a")
    simulate(forest, temperature = 2)
    simulate(fit, given = data.frame(a = "w"))
    simulate(fit, where = "b > 1")
    simulate(fit, where = b > 1)
    simulate(fit, where = ~ B > 1)
    simulate(fit, where = ~ b > limit)
    simulate(fit, where = ~ b + 1)
    simulate(fit, where = ~ b > mean(b))
    simulate(fit, where = ~ flag & b > 5)
    simulate(fit, where = ~ b > 3 & b < 2)
    simulate(fit, where = ~ a == "w")
    simulate(fit, where = ~ b + y > 8)
    simulate(fit, given = data.frame(b = 2:1), where = ~ b > 1)
    simulate(linked, where = ~ city == "a" & country == "B")
  })
})

test_that("a damaged or newer model is refused", {
  fit <- iris_fit()
  edited <- fit
  edited$steps[[1]]$model$trees[[1]]$variable[1] <- 99L
  untyped <- replace(joint(fit), "trees", list(list(1)))
  expect_snapshot(error = TRUE, {
    predict(replace(fit, "format", 6L), iris)
    predict(edited, iris)
    predict(reseal(fit, edited$steps[[1]]$model), iris)
    predict(reseal(fit, untyped), iris)
    check_installed("nosuchpackage", "for this")
  })
})

test_that("bad plots and comparisons are explained", {
  fit <- iris_fit()
  forest <- despite_faults(density_forest(cars, num_trees = 1))
  expect_snapshot(error = TRUE, {
    plot(fit, "density", columns = "Species")
    plot(fit, "conditional", iris[0, ])
    plot(forest)
    plot(forest, "dependence")
    nrg_compare(iris, iris[-1])
    nrg_compare(iris, iris[0, ])
  })
})

test_that("a newcomer's slips get a pointer to the fix", {
  fit <- iris_fit()
  expect_error(predict(fit, data = iris), "`newdata`")
  expect_error(predict(fit, iris, "prob"), 'type = "prob"')
  expect_error(simulate(fit, where = ~ Species == "Setosa"), '"setosa"')
  expect_error(nrg_compare(iris, iris[-1]), "drop the others")
  expect_error(plot(fit, main = 1:2), "`main` must be a string")
  lower <- stats::setNames(iris, tolower(names(iris)))
  expect_message(predict(fit, lower[1, ]), "letter case")
})

test_that("a row is named by its place in the user's table", {
  withr::local_seed(1)
  table <- data.frame(a = runif(60), b = 2 + runif(60))
  table[40, ] <- NA
  table$a[50] <- 9
  weights <- rep(0:1, c(5, 55))
  expect_warning(
    expect_message(
      quick_fit(
        table,
        weights = weights,
        rules = nrg_rules(a < b),
        num_trees = 0
      ),
      "1 empty row: row 40"
    ),
    "1 training row: 50"
  )
  table$id <- rep(30:1, 2)
  expect_warning(
    suppressMessages(quick_fit(
      table,
      id = "id",
      rules = nrg_rules(a < b),
      num_trees = 0
    )),
    "is broken 1 time in the training data"
  )
})

test_that("a message says what became of a value", {
  flower <- transform(iris[1, ], Species = "new")
  expect_warning(
    density <- predict(iris_fit(), flower, "Species", "log_density"),
    "log density is -Inf"
  )
  expect_identical(density, -Inf)
  expect_message(
    predict(iris_fit(), transform(iris[1, ], Sepal.Width = 99)),
    "rest on little or no data"
  )
  withr::local_seed(1)
  words <- as.data.frame(matrix(sample(c("p", "q"), 600, TRUE), 100))
  expect_warning(
    predict(
      quick_fit(words, num_trees = 0),
      replace(words[1, ], TRUE, "r"),
      type = "energy"
    ),
    "There are also such values in `V6`."
  )
})

test_that("a row that no draw fits is not called noisy", {
  withr::local_seed(1)
  table <- data.frame(a = runif(100), b = 1 + runif(100), c = 2 + runif(100))
  fit <- quick_fit(table, rules = nrg_rules(a < b, b < c), num_trees = 0)
  expect_warning(
    answer <- suppressMessages(predict(fit, data.frame(c = -5), "a")),
    "The answer is NA in row 1"
  )
  expect_identical(answer, NA_real_)
})
