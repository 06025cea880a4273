heats <- function() {
  sizes <- sample(4:6, 80, TRUE)
  data.frame(
    heat = rep(1:80, sizes),
    lane = unlist(lapply(sizes, sample, x = 6)),
    pace = rnorm(sum(sizes))
  )
}

test_that("imputed values of a unique column do not repeat", {
  withr::local_seed(1)
  table <- heats()
  fit <- quick_fit(table, id = "heat", rules = nrg_rules(is_unique(heat, lane)))
  expect_equal(sum(summary(fit)$rules$rule == "is_unique(heat, lane)"), 1)
  table$lane[sample(nrow(table), 100)] <- NA
  for (filled in c(
    list(nrg_impute(fit, table)),
    nrg_impute(fit, table, m = 2)
  )) {
    expect_false(anyNA(filled))
    expect_equal(anyDuplicated(filled[c("heat", "lane")]), 0)
    expect_true(all(filled$lane == table$lane, na.rm = TRUE))
  }
})

test_that("a declared rule that a unit's gaps cannot meet is named", {
  withr::local_seed(1)
  fit <- quick_fit(
    heats(),
    id = "heat",
    rules = nrg_rules(is_unique(heat, lane))
  )
  full <- data.frame(heat = 1, lane = c(1:6, NA), pace = 0)
  expect_warning(nrg_impute(fit, full), "`is_unique(heat, lane)`", fixed = TRUE)
})

test_that("next year's level and change tell this year's", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:40, each = 6), year = 1:6)
  panel$level <- round(ave(rnorm(240, 900, 300), panel$id, FUN = cumsum))
  panel$change <- ave(panel$level, panel$id, FUN = function(x) c(NA, diff(x)))
  later <- panel$year > 1
  for (rules in list(NULL, nrg_rules(change == level - lag(level)))) {
    fit <- quick_fit(panel, id = "id", time = "year", rules = rules)
    gappy <- panel
    gappy$level[gappy$year %in% 2:4] <- NA
    gappy$change[gappy$year == 2] <- NA
    expect_equal(nrg_impute(fit, gappy)[later, ], panel[later, ])
  }
})

test_that("a row's pay or running total tells its hours", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:60, each = 5), year = 1:5)
  panel$hours <- round(runif(300, 900, 2500))
  wage <- round(runif(300, 4, 20), 2)
  for (table in list(
    cbind(panel, wage, pay = wage * panel$hours),
    cbind(panel, total = ave(panel$hours, panel$id, FUN = cumsum))
  )) {
    fit <- quick_fit(table, id = "id", time = "year")
    expect_equal(predict(fit, table[1:20, ], "hours"), panel$hours[1:20])
    gappy <- table[1:20, ]
    gappy$hours[gappy$year %in% c(1, 4)] <- NA
    expect_equal(nrg_impute(fit, gappy), table[1:20, ])
  }
})

test_that("a bound on a unit's sum that its known rows pass is named", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:60, each = 3), day = 1:3)
  rows$y <- round(runif(180, 10, 40))
  rows <- rows[ave(rows$y, rows$id, FUN = sum) <= 85, ]
  rules <- nrg_rules(sum(y) <= 85)
  fit <- quick_fit(rows, id = "id", time = "day", rules = rules)
  asked <- data.frame(id = 1L, day = 1:3, y = c(39, NA, 39))
  expect_warning(nrg_impute(fit, asked), "sum[(]y[)] <= 85` could not be met")
  asked$y <- c(35, NA, 35)
  expect_lte(sum(expect_no_warning(nrg_impute(fit, asked))$y), 85)
})

test_that("a gap suits the next row under a declared limit on each step", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:60, each = 6), day = 1:6)
  rows$y <- 50 + ave(sample(-5:5, 360, TRUE), rows$id, FUN = cumsum)
  rules <- nrg_rules(abs(y - lag(y)) <= 5)
  fit <- quick_fit(rows, id = "id", time = "day", rules = rules)
  asked <- data.frame(id = rep(1:20, each = 3), day = 1:3, y = c(55, NA, 47))
  filled <- expect_no_warning(nrg_impute(fit, asked, m = 1))[[1]]
  expect_true(all(filled$y[asked$day == 2] %in% 50:52))
})

test_that("a guess at a log is the log of the guess at its level", {
  withr::local_seed(1)
  table <- data.frame(town = rep(1:80, each = 5), year = 1:5)
  table$rate <- exp(rnorm(80)[table$town] + rnorm(400, sd = 0.4))
  table$log_rate <- log(table$rate)
  fit <- silently(nrgboost(table, id = "town", time = "year"))
  table[sample(400, 30), c("rate", "log_rate")] <- NA
  filled <- nrg_impute(fit, table)
  expect_near(filled$log_rate, log(filled$rate), 1e-6)
})

test_that("a child who has outgrown the training range goes on growing", {
  withr::local_seed(1)
  table <- data.frame(child = rep(1:60, each = 6), age = 6:11)
  steps <- ave(runif(360, 1, 3), table$child, FUN = cumsum)
  table$height <- round(runif(60, 100, 130)[table$child] + steps, 1)
  fit <- silently(quick_fit(table, id = "child", time = "age"))
  new <- data.frame(child = rep(1:2, each = 6), age = 6:11)
  new$height <- c(seq(150, 160, 2), seq(80, 90, 2))
  expect_near(predict(fit, new, "height")[-c(1, 7)], new$height[-c(1, 7)], 1)
  new$height[c(3, 9)] <- NA
  expect_near(nrg_impute(fit, new)$height[c(3, 9)], c(154, 84), 1)
})

test_that("a ratio of zero says nothing of its denominator", {
  withr::local_seed(1)
  table <- data.frame(firm = rep(1:120, each = 3), year = 1:3)
  table$staff <- round(runif(120, 4, 300)[table$firm] + rpois(360, 1))
  table$hours <- sample(900, 360, TRUE) * (runif(360) > 0.3)
  table$each <- table$hours / table$staff
  fit <- silently(quick_fit(table, id = "firm", time = "year"))
  rows <- which(table$hours == 0 & table$year == 2)
  expect_near(predict(fit, table, "staff")[rows], table$staff[rows], 15)
  staff <- table$staff
  table$staff[rows] <- NA
  expect_near(nrg_impute(fit, table)$staff[rows], staff[rows], 15)
})

test_that("the next row tells a gap under a rule that allows some slack", {
  withr::local_seed(1)
  table <- data.frame(unit = rep(1:40, each = 8), year = 1:8)
  table$growth <- rnorm(320, 0, 0.1)
  table$level <- ave(table$growth, table$unit, FUN = cumsum) + table$unit / 10
  table$growth <- table$growth + runif(320, -1e-6, 1e-6)
  rules <- nrg_rules(abs(growth - (level - lag(level))) < 1e-5)
  fit <- quick_fit(table, id = "unit", time = "year", rules = rules)
  gappy <- table
  gappy[c(4, 21), c("growth", "level")] <- NA
  filled <- expect_no_warning(nrg_impute(fit, gappy, m = 1))[[1]]
  expect_near(filled$level, table$level, 2e-5)
})

test_that("a first row takes the one rank left, however unlikely", {
  withr::local_seed(1)
  table <- data.frame(unit = rep(1:60, each = 8), year = 1:8)
  ranked <- function(x) rank(rnorm(8, -x, 0.7))
  table$rank <- ave(table$year, table$unit, FUN = ranked)
  rules <- nrg_rules(is_unique(unit, rank))
  fit <- quick_fit(table, id = "unit", time = "year", rules = rules)
  new <- data.frame(unit = 0, year = 1:8, rank = c(NA, 8:2))
  expect_equal(expect_no_warning(nrg_impute(fit, new))$rank, c(1, 8:2))
})

test_that("a gap that one rule tells is named where it breaks another", {
  withr::local_seed(1)
  table <- data.frame(unit = rep(1:30, each = 5), year = 1:5)
  table$pay <- ave(sample(20, 150, TRUE), table$unit, FUN = cumsum) + 10
  table$staff <- sample(5:50, 150, TRUE)
  table$bill <- table$pay * table$staff
  rules <- nrg_rules(pay >= lag(pay), bill == pay * staff)
  fit <- quick_fit(table, id = "unit", time = "year", rules = rules)
  new <- data.frame(unit = 0, year = 1:2, pay = c(30, NA), staff = 10)
  new$bill <- c(300, 200)
  expect_warning(nrg_impute(fit, new), "lag(pay)", fixed = TRUE)
})
