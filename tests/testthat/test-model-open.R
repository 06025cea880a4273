answers_of <- function(fit) {
  rows <- datasets::iris
  rows[1:9, 1:3] <- NA
  list(
    predict(fit, rows, type = "prob"),
    stats::logLik(fit, rows),
    stats::simulate(fit, 50, seed = 1)
  )
}

test_that("a saved model gives identical results in a new process", {
  skip_if_not_installed("callr")
  skip_if_not_an_installed_copy()
  path <- withr::local_tempfile()
  saveRDS(iris_fit(), path)
  elsewhere <- callr::r(
    function(path, answers_of) {
      library(nrgboost)
      answers_of(readRDS(path))
    },
    list(path, rlang::set_env(answers_of, globalenv()))
  )
  expect_identical(elsewhere, answers_of(iris_fit()))
})

test_that("a model saved as text loads too", {
  path <- withr::local_tempfile()
  saveRDS(iris_fit(), path, ascii = TRUE)
  expect_equal(answers_of(readRDS(path)), answers_of(iris_fit()))
})

test_that("models saved in every format predict as they did", {
  for (format in seq_len(model_format)) {
    saved <- readRDS(test_path("fixtures", paste0("format-", format, ".rds")))
    for (case in saved$cases) {
      arguments <- c(
        list(saved$models[[case$model]], saved$rows, mc_se = TRUE),
        case$args,
        # These answers were saved when an NA was unknown by default.
        if (is.null(case$args$na) && !"surprise" %in% case$args) {
          list(na = "unknown")
        }
      )
      answer <- suppressMessages(do.call(predict, arguments))
      errors <- attr(answer, "mc_se")
      attr(answer, "mc_se") <- NULL
      if (all(errors == 0, na.rm = TRUE)) {
        expect_equal(answer, case$answer, tolerance = 1e-6)
      } else {
        gaps <- abs(as.vector(answer) - as.vector(case$answer))
        expect_true(all(gaps <= 6 * errors + 1e-5, na.rm = TRUE))
      }
    }
    for (case in saved$linked) {
      drawn <- simulate(case$model, 5)
      expect_identical(rapply(drawn, class, how = "list"), case$classes)
      if (!is.null(case$rows)) {
        expect_equal(
          predict(case$model, case$rows),
          case$answer,
          tolerance = 1e-6
        )
      }
    }
    for (model in saved$models) {
      expect_identical(
        lapply(simulate(model, 5), class),
        lapply(saved$rows, class)
      )
      expect_output(print(summary(model)), "log-likelihood")
    }
  }
})

test_that("saved models of units keep their likelihoods, and releases open", {
  saved <- readRDS(test_path("fixtures", "format-3-units.rds"))
  latest <- lapply(4:model_format, function(format) {
    readRDS(test_path("fixtures", paste0("format-", format, ".rds")))$linked[[
      1
    ]]
  })
  for (case in c(saved$units, latest)) {
    expect_equal(c(logLik(case$model, case$rows, na = "state")), case$log_lik)
    expect_same_types(simulate(case$model, 9)[-1], case$rows[-1])
  }
  case <- saved$units[[2]]
  expect_equal(predict(case$model, case$rows, case$target), case$answer)
  expect_output(print(summary(saved$release)), "5 rows, from 150 real rows")
})

test_that("saved models of every kind draw, and keep their exact answers", {
  kinds <- readRDS(test_path("fixtures", "format-4-kinds.rds"))
  drawn <- lapply(kinds, function(kind) simulate(kind$model, 40, seed = 1))
  for (name in names(kinds)) {
    kind <- kinds[[name]]
    expect_identical(rapply(drawn[[name]], class, how = "list"), kind$classes)
    if (!is.null(kind$rows)) {
      expect_equal(predict(kind$model, kind$rows, kind$target), kind$answer)
      expect_equal(c(logLik(kind$model, kind$rows)), kind$log_lik)
    }
  }
  expect_true(with(drawn$rules, all(is.na(fee) == !by_card)))
  expect_true(with(drawn$self_linked$staff, all(boss %in% c(id, NA))))
})

test_that("the model holds no value of a continuous column but its bounds", {
  table <- withr::with_seed(1, data.frame(x = runif(200), y = rnorm(200)))
  make_formula <- function(captured) y ~ .
  fit <- do.call(
    nrgboost,
    list(make_formula(table), table, weights = table$x + 1, num_trees = 2)
  )
  for (values in table) {
    expect_true(all(is_stored(values, table)))
    expect_setequal(values[is_stored(values, fit)], range(values))
  }
  expect_lt(length(serialize(fit$call, NULL)), 1000)
})

# Changes one part of a list, at a random depth.
damage <- function(x) {
  if (is.list(x) && !is.data.frame(x) && length(x) > 0 && runif(1) < 0.95) {
    i <- sample(length(x), 1)
    x[i] <- list(damage(x[[i]]))
    return(x)
  }
  if (is.numeric(x) && length(x) > 0 && runif(1) < 0.7) {
    wrong <- sample(
      c(NA, -2L, -1L, 0L, 1L, 7L, 70000L, .Machine$integer.max),
      1
    )
    return(replace(x, sample(length(x), 1), wrong))
  }
  sample(list(NULL, x[-1], c(x, x), "text", list(), 1.5), 1)[[1]]
}

use_model <- function(model) {
  gappy <- replace(iris[1:3, ], 1:3, NA)
  list(
    function() predict(model, iris[1:3, ]),
    function() predict(model, gappy),
    function() simulate(model, 3),
    function() logLik(model, gappy),
    function() simulate(model, 3, where = ~ Petal.Width > 1)
  )
}

test_that("a model damaged at random gives only errors", {
  withr::local_seed(1)
  fit <- iris_fit()
  for (trial in 1:150) {
    damaged <- fit
    field <- sample(c(model_fields, "checksum", rep("steps", 20)), 1)
    damaged[field] <- list(damage(fit[[field]]))
    if (identical(damaged, fit)) {
      next
    }
    use <- sample(use_model(damaged), 1)[[1]]
    expect_error(use(), class = "nrgboost_error_model")
  }
})

test_that("the core refuses a bad index, even with a valid checksum", {
  withr::local_seed(1)
  breaks <- list(
    function(m) within(m, grid$num_bins[1] <- 0L),
    function(m) within(m, grid$num_bins[2] <- grid$num_bins[2] + 1L),
    function(m) within(m, grid$base[3] <- NA),
    function(m) within(m, grid$ordered <- grid$ordered[-1]),
    function(m) within(m, trees[[1]]$variable[1] <- 70L),
    function(m) within(m, trees[[1]]$variable[1] <- -1L),
    function(m) within(m, trees[[1]]$value[1] <- 70000L),
    function(m) within(m, trees[[2]]$value <- trees[[2]]$value[-1]),
    function(m) within(m, trees[[2]]$sets <- "text")
  )
  fits <- list(
    quick_fit(Species ~ ., iris, num_trees = 3),
    despite_faults(density_forest(Species ~ ., iris, num_trees = 2))
  )
  for (fit in fits) {
    for (spoil in breaks) {
      damaged <- reseal(fit, spoil(joint(fit)))
      expect_error(predict(damaged, iris), class = "nrgboost_error_model")
    }
  }
})

test_that("random damage under a valid checksum never crashes R", {
  withr::local_seed(1)
  fit <- quick_fit(Species ~ ., iris, num_trees = 3)
  before <- predict(fit, iris)
  for (trial in 1:150) {
    damaged <- joint(fit)
    field <- sample(c("grid", "trees", "starts", "variables"), 1)
    damaged[field] <- list(damage(damaged[[field]]))
    use <- sample(use_model(reseal(fit, damaged)), 1)[[1]]
    try(suppressMessages(suppressWarnings(use())), silent = TRUE)
  }
  expect_identical(predict(fit, iris), before)
})
