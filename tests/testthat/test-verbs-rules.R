patients <- function(n) {
  age <- sample(20:80, n, TRUE)
  ill <- runif(n) < age / 200
  data.frame(
    age,
    ill,
    onset = ifelse(ill, age - rbinom(n, age - 10, 0.05), NA),
    x = rnorm(n)
  )
}

test_that("a declared order holds, and does not shift the other columns", {
  withr::local_seed(1)
  table <- patients(1500)
  drawn <- draw_like(
    table,
    20000,
    num_trees = 0,
    start = "independent",
    rules = nrg_rules(onset <= age, detect = FALSE)
  )
  expect_true(all(drawn$onset <= drawn$age, na.rm = TRUE))
  expect_near(mean(drawn$age) / mean(table$age), 1, 0.015)
  expect_near(mean(is.na(drawn$onset)), mean(is.na(table$onset)), 0.015)
})

test_that("a validator's rules, and any other condition, are met", {
  skip_if_not_installed("validate")
  withr::local_seed(1)
  rules <- validate::validator(
    if (ill == FALSE) is.na(onset),
    sin(x) + age / 50 > -0.7
  )
  drawn <- draw_like(patients(300), rules = rules, num_trees = 0)
  expect_true(all(
    drawn$ill | is.na(drawn$onset),
    sin(drawn$x) + drawn$age / 50 > -0.7
  ))
})

test_that("rules that the data breaks, or that cannot hold, are named", {
  table <- withr::with_seed(1, patients(100))
  fit_with <- function(...) {
    quick_fit(table, num_trees = 0, rules = nrg_rules(...))
  }
  limit <- 75
  expect_warning(
    fit <- fit_with(age <= limit),
    "`age <= 75` is broken by [0-9]+ training rows: "
  )
  expect_lte(max(simulate(fit, 500)$age), 75)
  expect_error(
    fit_with(x > 1, x < 0),
    "contradicts",
    class = "nrgboost_error_rule"
  )
  expect_error(fit_with(x == age + 1, age == x * 2), "in a circle")
  expect_error(fit_with(x > nothing), "`nothing`, which is not a column")
  expect_error(fit_with(x > mean(x)), "each row by itself")
})

test_that("a computed column serves as a target, an input and a condition", {
  withr::local_seed(1)
  table <- data.frame(
    price = round(runif(500, 10, 50), 2),
    count = sample(5, 500, TRUE)
  )
  table <- transform(
    table,
    total = price * count,
    tip = price * count / 10 + rnorm(500, sd = 0.5)
  )
  fit <- quick_fit(table, pool = 8192)
  expect_equal(predict(fit, table[1:5, ], "total"), table$total[1:5])
  expect_equal(predict(fit, table[1:5, ], "price"), table$price[1:5])
  suppressMessages({
    expect_near(predict(fit, data.frame(count = 2), "total"), 60, 5)
    expect_near(
      predict(fit, data.frame(total = c(60, 160)), "tip"),
      c(6, 16),
      1.5
    )
  })
  drawn <- rbind(
    simulate(fit, 50, given = data.frame(total = 60)),
    simulate(fit, 50, where = ~ total > 200)
  )
  expect_equal(drawn$total, drawn$price * drawn$count)
  expect_true(all(drawn$total[1:50] == 60, drawn$total[51:100] > 200))
  expect_message(logLik(fit, table), "other than `total`")
})

test_that("the end of a tight pair is predicted from its start", {
  withr::local_seed(1)
  start <- .POSIXct(1.7e9 + sample(3e7, 400), "UTC")
  table <- data.frame(start, end = start + sample(600:1800, 400, TRUE))
  expect_near(
    as.double(predict(quick_fit(table), table[1:3, ], "end")) -
      as.double(start[1:3]),
    1200,
    200
  )
})

test_that("a row that no value can mend is still imputed, with a warning", {
  table <- withr::with_seed(1, data.frame(x = runif(200), y = runif(200, 1, 2)))
  fit <- quick_fit(table, num_trees = 0, rules = nrg_rules(y > x))
  rows <- data.frame(x = c(0.5, 7), y = NA)
  expect_warning(
    filled <- nrg_impute(fit, rows),
    "`y > x` could not be met in row 2"
  )
  expect_false(anyNA(filled))
})

test_that("a validator's checks of types and gaps are accepted", {
  skip_if_not_installed("validate")
  rules <- validate::validator(is.numeric(speed), is_complete(speed, dist))
  listed <- summary(quick_fit(cars, rules = rules))$rules
  expect_equal(
    listed$rule[listed$origin == "declared"],
    "is_complete(speed, dist)"
  )
})

test_that("a prediction follows rules through an unknown column", {
  withr::local_seed(1)
  table <- data.frame(works = runif(500) < 0.6, age = rnorm(500))
  table$hours <- table$works * sample(20:2000, 500, TRUE)
  table$wage <- round(
    ifelse(table$works, runif(500, 0, 9), runif(500, 0, 5)),
    2
  )
  rules <- nrg_rules(hours + 5 >= wage, if (!works) hours == 0, detect = FALSE)
  fit <- quick_fit(table, rules = rules)
  new <- data.frame(wage = c(5.1, 2), age = 0, hours = NA)
  chances <- predict(fit, new, "works", type = "prob")[, "FALSE"]
  expect_equal(chances[[1]], 0)
  expect_near(chances[[2]], 0.4 / 5 / (0.4 / 5 + 0.6 / 9), 0.15)
})

test_that("a number's chance of 0 names the found rule that it rests on", {
  withr::local_seed(1)
  table <- data.frame(start = round(runif(400, 0, 50)))
  table$end <- table$start + rpois(400, 2)
  fit <- quick_fit(table)
  new <- data.frame(start = 30)
  expect_message(predict(fit, new, "end", type = "cdf", at = 20), "chance of 0")
  expect_message(predict(fit, new, "end", type = "distribution"), "chance of 0")
  expect_no_message(predict(fit, new, "end", type = "cdf", at = c(-5, 32)))
})

test_that("a rule on a made-up column is met by it, or says why it cannot be", {
  withr::local_seed(1)
  books <- data.frame(code = sprintf("B%04d", sample(9999, 60)), pages = 1:60)
  fit <- silently(quick_fit(books, rules = nrg_rules(is_unique(code))))
  expect_equal(anyDuplicated(simulate(fit, 200)$code), 0)
  expect_error(
    silently(quick_fit(books, rules = nrg_rules(code != "B0001"))),
    "`code`, whose values are made up"
  )
})
