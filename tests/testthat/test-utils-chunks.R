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

  process_of <- rlang::set_env(function(...) Sys.getpid(), baseenv())
  processes <- map_chunks(
    fit,
    new_run(1, future = TRUE),
    list(1, 2),
    process_of
  )
  expect_length(setdiff(unlist(processes), Sys.getpid()), 2)
})
