plain_release <- function(...) {
  suppressMessages(nrg_syn(..., num_trees = 3, max_copying = 1, seed = 1))
}

test_that("fits are pooled by the rule for m, k and n", {
  release <- plain_release(faithful, m = 3, k = 544)
  fits <- lapply(release$syn, function(copy) lm(waiting ~ eruptions, copy))
  estimates <- sapply(fits, coef)
  within <- rowMeans(sapply(fits, function(fit) diag(vcov(fit))))
  pooled <- summary(with(release, lm(waiting ~ eruptions)))
  expect_named(
    pooled,
    c("term", "estimate", "std.error", "conf.low", "conf.high")
  )
  expect_equal(pooled$estimate, unname(rowMeans(estimates)))
  between <- pmax(within, apply(estimates, 1, var))
  expect_equal(pooled$std.error, unname(sqrt(2 * within + between / 3)))
  expect_error(
    summary(with(release, mean(waiting))),
    "`expr` must give a model"
  )
})

test_that("a mixed model is pooled on a panel, which plots", {
  skip_if_not_installed("nlme")
  chicks <- as.data.frame(ChickWeight)
  release <- plain_release(chicks, id = "Chick", time = "Time")
  pooled <- summary(with(release, nlme::lme(weight ~ Time, .data, ~ 1 | Chick)))
  expect_near(pooled$estimate[2], 8.7, 1.5)
  withr::local_pdf(NULL)
  expect_identical(plot(release, chicks), release)
})

test_that("a survey design comes back as one, with its design effect", {
  skip_if_not_installed("survey")
  withr::local_seed(1)
  table <- data.frame(part = rep(1:2, each = 400), psu = rep(1:100, each = 8))
  table$w <- round(table$part * runif(800, 5, 15), 1)
  table$y <- round(rnorm(100)[table$psu] + rnorm(800), 2)
  design <- survey::svydesign(~psu, strata = ~part, weights = ~w, data = table)
  release <- plain_release(design)
  error <- function(design) c(survey::SE(survey::svymean(~y, design)))
  expect_near(error(release$syn) / error(design), 1, 0.3)
  pooled <- summary(with(release, survey::svymean(~y, design)))
  expect_gt(pooled$std.error, 1.3 * error(release$syn))
  expect_error(nrg_syn(survey::as.svrepdesign(design)), "Replicate weights")
})

hostile_page <- function(is_confidential, env = parent.frame()) {
  testthat::skip_if_not_installed("htmltools")
  testthat::skip_if_not(capabilities("png"))
  table <- data.frame(
    job = c("canary", rep_len(c("a", "<b>"), 199)),
    x = sin(1:200)
  )
  names(table)[2] <- "\"><script>document.title = 'run'</script>"
  file <- withr::local_tempfile(fileext = ".html", .local_envir = env)
  nrg_report(plain_release(table), if (is_confidential) table, file = file)
}

test_that("the board's page is marked, and the recipient's has no secret", {
  pages <- lapply(c(TRUE, FALSE), function(x) {
    toString(readLines(hostile_page(x)))
  })
  expect_match(pages[[1]], "CONFIDENTIAL.*Verdict.*data:image/png.*Disclosure")
  expect_no_match(pages[[2]], "CONFIDENTIAL|canary")
  expect_no_match(unlist(pages), "<script|<b>|(src|href)=\"(https?:)?//")
  expect_error(nrg_report(iris, file = "x"), "`release`")
})

test_that("a browser loads a page with no error, request or script", {
  skip_if(Sys.which("chromium") == "", "Chromium is not installed")
  skip_on_cran()
  folder <- withr::local_tempdir()
  log <- file.path(folder, "log")
  file <- hostile_page(TRUE)
  arguments <- c(
    "--headless --no-sandbox --disable-gpu --enable-logging=stderr --dump-dom",
    "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND'",
    shQuote(paste0("--user-data-dir=", folder)),
    shQuote(paste0("file://", file))
  )
  page <- toString(system2("chromium", arguments, TRUE, log, timeout = 60))
  expect_match(page, "<title>Synthetic release")
  expect_no_match(
    page,
    "<script>document.title = 'run'</script></",
    fixed = TRUE
  )
  # The page's policy forbids every request and script, and reports any there.
  expect_no_match(toString(readLines(log)), "CONSOLE")
})
