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

test_that("progress shows when asked for, and never in a knitted report", {
  withr::local_options(cli.progress_show_after = 0, rlang_interactive = TRUE)
  shown <- capture_messages(quick_fit(iris, verbose = TRUE))
  expect_match(paste(shown, collapse = ""), "Boosting")
  # withr, which testthat calls, loads knitr when it sees this option.
  skip_if_not_installed("knitr")
  withr::local_options(knitr.in.progress = TRUE)
  expect_silent(quick_fit(iris))
})
