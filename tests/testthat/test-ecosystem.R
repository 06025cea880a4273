test_that("tidy(), glance() and augment() are registered", {
  skip_if_not_installed("generics")
  fit <- listable_fit()
  rows <- withr::with_seed(2, listable_table(5))
  expect_equal(generics::tidy(fit)$bins, c(3, 6, 2, 4))
  expect_equal(generics::glance(fit)$logLik, c(logLik(fit)))
  augmented <- generics::augment(fit, newdata = rows)
  expect_named(augmented, c(names(rows), ".fitted", ".resid", ".log_density"))
  expect_equal(augmented$.resid, rows$y - predict(fit, rows))
})

test_that("mice imputes every type, and follows the predictors", {
  skip_if_not_installed("mice")
  withr::local_seed(1)
  gappy <- iris
  gappy$Species[1:15 * 10] <- NA
  gappy$Petal.Length[1:15 * 10 - 1] <- NA
  impute <- function(...) {
    mice::complete(mice::mice(
      gappy,
      method = "nrgboost",
      m = 1,
      maxit = 1,
      printFlag = FALSE,
      ...
    ))
  }
  error <- function(filled) {
    mean(abs(filled$Petal.Length - iris$Petal.Length)) * 10
  }
  for (filled in list(
    impute(),
    impute(blocks = list(c("Species", "Petal.Length")))
  )) {
    expect_gt(mean(filled$Species == iris$Species), 0.97)
    expect_lt(error(filled), 0.8)
  }
  expect_lt(error(impute(formulas = list(Petal.Length ~ Petal.Width))), 0.8)
  weak <- mice::make.predictorMatrix(gappy)
  weak["Petal.Length", -2] <- 0
  expect_gt(error(impute(predictorMatrix = weak)), 1)
})

test_that("worker processes give the same results as a local run", {
  skip_if_not_installed("future")
  skip_if_not_an_installed_copy()
  fit <- iris_fit()
  gappy <- iris[1:40, ]
  gappy[outer(1:40, 1:5) %% 3 == 0 | outer(1:40, 1:5, "+") %% 4 == 0] <- NA
  answers <- function(future) {
    list(
      predict(fit, gappy, type = "prob", future = future),
      predict(fit, gappy, type = "log_density", future = future),
      simulate(fit, 700, seed = 1, future = future),
      simulate(fit, 300, seed = 1, given = gappy[1:3, ], future = future),
      nrg_impute(fit, gappy, future = future),
      nrg_impute(fit, gappy, m = 2, seed = 1, future = future)
    )
  }
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  expect_identical(answers(TRUE), answers(FALSE))

  process_of <- rlang::set_env(function(engine, piece) Sys.getpid(), baseenv())
  processes <- map_chunks(
    new_engine(fit, 1, future = TRUE),
    list(1, 2),
    process_of
  )
  expect_length(setdiff(unlist(processes), Sys.getpid()), 2)
})

test_that("a report that fits, plots and samples knits with no stray output", {
  skip_if_not_installed("knitr")
  withr::local_dir(withr::local_tempdir())
  withr::local_options(cli.progress_show_after = 0, rlang_interactive = TRUE)
  report <- c(
    "```{r, echo = FALSE, dev = 'pdf'}",
    "fit <- nrgboost(faithful)",
    "plot(fit, 'density', faithful)",
    "rows <- simulate(fit, 100)",
    "```"
  )
  expect_silent(knitted <- knitr::knit(text = report, quiet = TRUE))
  expect_match(trimws(knitted), "^!\\[[^\n]*\\)$")
})
