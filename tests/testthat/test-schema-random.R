# These models are kept small on purpose.
density_forest <- function(...) despite_faults(nrgboost::density_forest(...))

expect_like <- function(actual, x) {
  testthat::expect_identical(prototype_of(actual), prototype_of(x))
  seen <- x[!is.na(x)]
  actual <- actual[!is.na(actual)]
  inside <- if (is_category(x) || length(seen) == 0) {
    unclass(actual) %in% unclass(seen)
  } else {
    actual >= min(seen) & actual <= max(seen)
  }
  testthat::expect_true(all(inside))
}

test_that("every verb keeps a random table's types and ranges", {
  skip_on_cran()
  skip_if_not_installed("bit64")
  skip_if_not_installed("haven")
  for (seed in seq_len(as.integer(Sys.getenv("NRGBOOST_TRIALS", "25")))) {
    withr::local_seed(seed)
    table <- random_table()
    fit <- suppressMessages(
      if (seed %% 4 == 0) {
        density_forest(
          table,
          num_trees = 3,
          criterion = sample(forest_criteria, 1)
        )
      } else {
        quick_fit(table, num_trees = 4, pool = 512)
      }
    )
    rows <- take_rows(table, seq_len(min(nrow(table), 12)))
    drawn <- simulate(fit, 30)
    filled <- c(list(nrg_impute(fit, rows)), nrg_impute(fit, rows, m = 1))
    densities <- suppressMessages(predict(fit, drawn, type = "log_density"))
    expect_true(all(is.finite(densities)))
    for (name in names(table)) {
      x <- table[[name]]
      expect_like(drawn[[name]], x)
      expect_true(anyNA(x) || !any(is.na(drawn[[name]])))
      if (all(is.na(x))) {
        next
      }
      expect_false(any(is.na(predict(fit, rows, name, na = "unknown"))))
      for (completed in filled) {
        expect_like(completed[[name]], x)
        expect_false(any(is.na(completed[[name]])))
        expect_identical(
          completed[[name]][!is.na(rows[[name]])],
          rows[[name]][!is.na(rows[[name]])]
        )
      }
    }
  }
})
