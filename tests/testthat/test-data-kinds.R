test_that("text comes back as it went in, in any locale and encoding", {
  withr::local_seed(1)
  cities <- c("K\u00f6ln", "Bonn")
  unmarked <- `Encoding<-`(cities, "unknown")
  withr::local_locale(c(LC_CTYPE = "C"))
  for (city in list(cities, unmarked, iconv(cities, "UTF-8", "latin1"))) {
    fit <- quick_fit(data.frame(city, y = 1:100 %% 2 + rnorm(100, 0, 0.1)))
    expect_true(all(simulate(fit, 50)$city %in% city))
    expect_near(predict(fit, data.frame(city = cities), "y"), 1:0, 0.3)
  }
})

test_that("a data.table comes back with no stale key or index", {
  skip_if_not_installed("data.table")
  withr::local_seed(1)
  table <- data.table::data.table(g = sample(c(1:2, NA), 200, TRUE), x = 1:200)
  data.table::setkeyv(table, "g")
  data.table::setindexv(table, c("g", "x"))
  filled <- nrg_impute(quick_fit(table), table)
  expect_null(data.table::key(filled))
  expect_null(data.table::indices(filled))
  expect_identical(data.table::key(table), "g")
})

test_that("units are converted or refused", {
  skip_if_not_installed("units")
  fit <- quick_fit(data.frame(x = units::as_units(500:1500, "m")))
  given <- function(unit) data.frame(x = units::as_units(1.2, unit))
  expect_equal(as.double(simulate(fit, given = given("km"))$x), 1200)
  expect_error(simulate(fit, given = given("kg")), "`x` is in .kg")
})

test_that("a class that cannot come back whole is refused", {
  table <- data.frame(y = 1:40)
  table$x <- structure(rnorm(40), error = runif(40), class = "measured")
  expect_error(nrgboost(table), "`x` is a <measured>")
})

test_that("huge fill values and wide integer64 codes survive", {
  withr::local_seed(1)
  for (fill in c(1e20, -9.96921e36)) {
    x <- draw_like(data.frame(x = c(rep(fill, 100), round(rnorm(900), 1))))$x
    expect_near(mean(x == fill), 0.1, 0.025)
    expect_true(all(x == fill | abs(x) < 5))
  }
  skip_if_not_installed("bit64")
  codes <- c("-9000000000000000001", "9000000000000000003")
  drawn <- draw_like(data.frame(k = rep(bit64::as.integer64(codes), 50)))
  expect_setequal(as.character(drawn$k), codes)
})

test_that("weights may decay to nearly nothing", {
  withr::local_seed(1)
  weights <- 0.9^(1:500)
  fit <- quick_fit(data.frame(x = 1:500, y = rnorm(500)), weights = weights)
  expect_near(median(simulate(fit, 4000)$x), log(0.5) / log(0.9), 3)
})

test_that("rows, columns and levels that look like mistakes are pointed out", {
  withr::local_seed(1)
  pay <- data.frame(age = sample(20:70, 60, TRUE), pay = round(rlnorm(60, 7)))
  expect_warning(quick_fit(rbind(pay, colSums(pay))), "Row 61 .* totals")
  expect_message(quick_fit(cbind(pay, id = c(1, 1:59))), "`id`.* identifier")
  expect_message(quick_fit(cbind(pay, sex = c("m", "M", "f"))), "letter case")
  expect_message(
    quick_fit(cbind(pay, city = c("Ko\u0308ln", "K\u00f6ln"))),
    "Unicode form"
  )
  days <- as.Date("2020-01-01") + 1:60
  mixed <- ifelse(1:60 %% 2 == 0, format(days), format(days, "%d/%m/%Y"))
  expect_error(quick_fit(cbind(pay, mixed)), "`mixed`.*dates")
})

test_that("SPSS's own missing codes come back at their share", {
  skip_if_not_installed("haven")
  withr::local_seed(1)
  age <- haven::labelled_spss(sample(90:110, 600, TRUE), na_values = 99)
  drawn <- unclass(draw_like(data.frame(age))$age)
  expect_false(anyNA(drawn))
  expect_near(mean(drawn == 99), mean(unclass(age) == 99), 0.02)
})

test_that("a future's worker uses no more threads than it was given", {
  skip_if_not_installed("future")
  withr::local_options(mc.cores = 1)
  threads <- call_core("capabilities", list(), new_run(8))$num_threads
  expect_identical(threads, 1L)
})
