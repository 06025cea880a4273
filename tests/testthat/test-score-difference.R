stays <- once(function() {
  withr::local_seed(1)
  table <- data.frame(start = as.Date("2020-01-01") + sample(900, 600, TRUE))
  table$end <- table$start + rpois(600, 4)
  list(table = table, fit = nrgboost(table, num_trees = 5))
})

test_that("a tight pair's first column has its density given the second", {
  days <- rep(as.Date("2020-03-01") + 100 * 0:7, each = 13)
  rows <- data.frame(start = days - 0:12, end = days)
  logs <- predict(stays()$fit, rows, "start", type = "log_density")
  expect_near(rowMeans(matrix(exp(logs), 13)), dpois(0:12, 4), 0.04)
  gains <- nrg_importance(stays()$fit, stays()$table, "start")
  expect_near(gains$importance, log(900) + mean(dpois(0:8, 4, TRUE)), 0.7)
})

test_that("the second column alone has a density that sums to one", {
  rows <- data.frame(end = as.Date("2019-12-01") + 0:1000)
  for (target in list(NULL, "end")) {
    logs <- suppressMessages(predict(
      stays()$fit,
      rows,
      target,
      type = "log_density"
    ))
    expect_near(sum(exp(logs)), 1, 0.02)
  }
})

test_that("a total's own value does not give away its missing part", {
  withr::local_seed(1)
  table <- data.frame(a = rpois(800, 20), b = rpois(800, 9))
  table$total <- table$a + table$b
  fit <- nrgboost(table, num_trees = 0)
  rows <- data.frame(a = 20, b = NA, total = c(26, 29, 32))
  logs <- predict(fit, rows, "total", type = "log_density")
  expect_near(logs, dpois(c(6, 9, 12), 9, TRUE), 0.35)
  expect_message(logLik(fit, table, target = "a"), "not given `total`")
})

test_that("either date of a tight pair has its own density when alone", {
  for (name in c("start", "end")) {
    alone <- stays()$table[1:100, name, drop = FALSE]
    logs <- silently(predict(stays()$fit, alone, type = "log_density"))
    expect_near(mean(logs), -log(900), 0.4)
  }
})
