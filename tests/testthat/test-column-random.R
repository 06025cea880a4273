column_makers <- list(
  function(n) rnorm(n) * 10^sample(-8:8, 1),
  function(n) round(rlnorm(n, 2, 2), sample(0:3, 1)),
  function(n) rexp(n) * (runif(n) < 0.2),
  function(n) ifelse(runif(n) < 0.1, -999, 0.25 * rpois(n, 30)),
  function(n) rpois(n, sample(c(1, 1000), 1)),
  function(n) rep(runif(1), n),
  function(n) rep(NA, n),
  function(n) runif(n) < 0.3,
  function(n) sample(c("a", "b c", "\u00fc"), n, TRUE),
  function(n) factor(sample(letters[1:12], n, TRUE), rev(letters)),
  function(n) ordered(sample(4, n, TRUE), 4:1),
  function(n) .Date(as.double(sample(2e4, n, TRUE))),
  function(n) .POSIXct(1.6e9 + runif(n, 0, 1e7), "America/New_York"),
  function(n) as.difftime(round(rexp(n), 1), units = "days"),
  function(n) {
    bit64::as.integer64("-4000000000000000000") + sample(1e4, n, TRUE)
  },
  function(n) haven::labelled(sample(3, n, TRUE), c(a = 1L, b = 2L, c = 3L))
)

random_table <- function() {
  n <- sample(c(2, 9, 40, 300), 1)
  columns <- lapply(sample(column_makers, sample(5, 1), TRUE), function(make) {
    x <- make(n)
    x[runif(n) < sample(c(0, 0, 0.3), 1)] <- NA
    x
  })
  if (runif(1) < 0.3) {
    columns <- c(columns, columns[1])
  }
  new_table(setNames(columns, paste("column", seq_along(columns))), n)
}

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
    expect_true(all(is.finite(predict(fit, drawn, type = "log_density"))))
    for (name in names(table)) {
      x <- table[[name]]
      expect_like(drawn[[name]], x)
      expect_true(anyNA(x) || !any(is.na(drawn[[name]])))
      if (all(is.na(x))) {
        next
      }
      expect_false(any(is.na(predict(fit, rows, name))))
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
