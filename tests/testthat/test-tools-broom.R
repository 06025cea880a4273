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

test_that("augment() keeps row names, gives intervals and warns once", {
  skip_if_not_installed("generics")
  rows <- data.frame(
    a = c("x", "new"),
    b = 1:2,
    flag = TRUE,
    row.names = c("p", "q")
  )
  said <- capture_warnings(suppressMessages(
    augmented <- generics::augment(
      listable_fit(),
      rows,
      interval = "prediction"
    )
  ))
  expect_length(said, 1)
  expect_named(
    augmented,
    c(".rownames", names(rows), ".fitted", ".lower", ".upper", ".log_density")
  )
})
