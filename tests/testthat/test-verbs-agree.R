# A model is one distribution. So each way of asking it a question must give
# what its own free draws give, once those are filtered.

# Within three standard errors, and a twentieth of the values' spread.
expect_like_free <- function(answers, free, label) {
  count <- if (length(answers) > 1) length(answers) else 2000
  error <- sqrt(1 / count + 1 / length(free))
  testthat::expect_lt(
    abs(mean(answers) - mean(free)) / sd(free),
    0.05 + 3 * error,
    label = label
  )
}

shop <- once(function() {
  n <- 800
  table <- data.frame(
    x = round(rnorm(n), 2),
    u = round(runif(n), 2),
    count = 1L + rpois(n, 2),
    kind = factor(sample(c("a", "b"), n, TRUE))
  )
  table$y <- round(table$x + 2 * (table$u > 0.5) + rnorm(n, 0, 0.3), 1)
  table$flag <- factor(ifelse(table$u > 0.7 & table$x > 0, "yes", "no"))
  table
})

# A poor joint model leaves the response model much to correct.
small_fit <- function(...) {
  suppressWarnings(suppressMessages(quick_fit(..., num_trees = 4, pool = 8192)))
}

kinds_of_model <- alist(
  plain = small_fit(table),
  number = small_fit(y ~ ., table),
  class = small_fit(flag ~ ., table),
  formula = small_fit(y ~ ., transform(table, total = count * u)),
  skip = small_fit(
    flag ~ .,
    transform(table, tip = ifelse(flag == "yes", u - x, NA))
  ),
  declared = small_fit(y ~ ., table, rules = nrg_rules(y <= x + 2)),
  min_count = small_fit(y ~ ., table, min_count = 5),
  weights = small_fit(flag ~ ., table, weights = 0.5 + table$u),
  # So rough a forest would often break a found bound, which only draws mend.
  forest = despite_faults(density_forest(
    y ~ .,
    table,
    num_trees = 10,
    rules = no_rules()
  )),
  private = suppressWarnings(nrgboost(table, privacy = nrg_privacy(20)))
)

for (kind in names(kinds_of_model)) {
  test_that(paste("every verb agrees with free draws:", kind), {
    skip_if(kind == "private" && !rlang::is_installed("openssl"))
    withr::local_seed(1)
    fit <- eval(kinds_of_model[[kind]], list(table = shop()))
    free <- simulate(fit, 30000)
    ask <- function(...) suppressMessages(predict(fit, ..., effort = 4))
    high <- free[free$y > 2, ]
    drawn <- simulate(fit, 3000, where = ~ y > 2)
    expect_like_free(drawn$x, high$x, "where")
    expect_like_free(drawn$y, high$y, "where, the response")
    expect_like_free(
      nrg_expect(fit, ~u, where = ~ y > 2)$estimate,
      high$u,
      "expect"
    )
    yes <- data.frame(flag = "yes")
    cases <- free[free$flag == "yes", ]
    expect_like_free(simulate(fit, 3000, given = yes)$u, cases$u, "given")
    expect_like_free(ask(yes, "u"), cases$u, "predict an input")
    b <- data.frame(kind = "b")
    expect_like_free(ask(b, "y"), free$y[free$kind == "b"], "predict a number")
    expect_like_free(
      exp(ask(yes, type = "log_density")),
      free$flag == "yes",
      "density"
    )
    misfit <- function(rows) abs(rows$y - rows$x - 2 * (rows$u > 0.5))
    for (name in c("x", "y")) {
      gappy <- replace(free[1:1000, ], name, NA)
      filled <- suppressMessages(nrg_impute(fit, gappy, m = 1))[[1]]
      expect_like_free(misfit(filled), misfit(free), paste("impute", name))
    }
  })
}

test_that("every verb agrees with free draws: a panel", {
  withr::local_seed(1)
  table <- clinic(300)
  table$score <- table$score + (table$arm == "b") + (table$age - 55) / 20
  fit <- small_fit(score ~ ., table, id = "patient", time = "day")
  free <- simulate(fit, 6000)
  # A patient's rows are alike, so only the first of each is compared.
  firsts <- function(rows) rows[!duplicated(rows$patient), ]
  starts <- firsts(free)
  expect_like_free(
    firsts(simulate(fit, 2000, given = data.frame(arm = "b")))$score,
    starts$score[starts$arm == "b"],
    "given"
  )
  expect_like_free(
    firsts(simulate(fit, 2000, where = ~ age > 70))$score,
    starts$score[starts$age > 70],
    "where"
  )
  some <- free[free$patient %in% starts$patient[1:600], ]
  is_high <- !duplicated(some$patient) & some$arm == "b"
  is_last <- !duplicated(some$patient, fromLast = TRUE) &
    duplicated(some$patient)
  predicted <- predict(fit, some)
  expect_like_free(predicted[is_high], some$score[is_high], "predict")
  after_high <- is_last & c(NA, head(some$score, -1)) > 1
  expect_like_free(predicted[after_high], some$score[after_high], "predict on")
  gappy <- transform(some, score = replace(score, is_last, NA))
  filled <- nrg_impute(fit, gappy, m = 1)[[1]]
  step <- function(rows) abs(c(NA, diff(rows$score)))[is_last]
  expect_like_free(step(filled), step(some), "impute")
})

test_that("a panel is predicted as it is drawn under a rule that rows break", {
  withr::local_seed(1)
  table <- data.frame(school = rep(1:150, each = 5), before = rnorm(750))
  table$after <- 0.5 * table$before + rnorm(750)
  rules <- nrg_rules(after >= before)
  fit <- small_fit(after ~ ., table, id = "school", rules = rules)
  free <- simulate(fit, 400)
  expect_lt(abs(mean(free$after - predict(fit, free))), 0.05)
  medians <- predict(fit, free, type = "quantile", probs = 0.5)
  expect_lt(abs(mean(free$after <= medians) - 0.5), 0.05)
  expect_lt(abs(mean(free$before - predict(fit, free, "before"))), 0.08)
})

test_that("a unit's known cells choose among its unknown ones", {
  withr::local_seed(1)
  level <- rep(round(rnorm(150), 2), each = 8)
  table <- data.frame(school = rep(1:150, each = 8), level)
  table$maths <- level + rnorm(1200, 0, 0.2)
  table$reading <- level + rnorm(1200, 0, 0.2)
  fit <- small_fit(reading ~ ., table, id = "school")
  new <- data.frame(
    school = 1:10,
    level = NA_real_,
    maths = 1.5,
    reading = NA_real_
  )
  expect_near(mean(predict(fit, new)), 1.5 / 1.04, 0.2)
})

test_that("a panel's forecast is the same however far it is asked for", {
  withr::local_seed(1)
  is_low <- runif(200) < 0.5
  sizes <- ifelse(is_low, 2, 5)
  table <- data.frame(id = rep(1:200, sizes), is_low = rep(is_low, sizes))
  table$wave <- sequence(sizes)
  table$answer <- ifelse(table$is_low, NA, rbinom(nrow(table), 1, 0.5))
  table$height <- round(
    rep(rnorm(200), sizes) + table$wave + rnorm(nrow(table), 0, 0.1),
    2
  )
  fit <- small_fit(height ~ ., table, id = "id", time = "wave")
  ask <- function(waves) {
    suppressMessages(predict(fit, data.frame(id = 1, wave = waves)))
  }
  expect_near(ask(1:2), ask(1:5)[1:2], 0.01)
  expect_warning(
    suppressMessages(predict(
      fit,
      data.frame(id = 1, wave = 1, is_low = "maybe")
    )),
    "not seen in training"
  )
})

test_that("a panel's forecast goes on through the gaps before it", {
  withr::local_seed(1)
  table <- data.frame(child = rep(1:100, each = 6), year = 1:6)
  table$height <- rnorm(100, 100, 8)[table$child] +
    ave(rnorm(600, 5, 1), table$child, FUN = cumsum)
  fit <- small_fit(height ~ ., table, id = "child", time = "year")
  future <- transform(table, height = replace(height, year > 3, NA))
  is_last <- table$year == 6
  errors <- (predict(fit, future) - table$height)[is_last]
  expect_near(mean(errors), 0, 1)
  ends <- predict(fit, future, type = "quantile", probs = c(0.05, 0.95))
  expect_gt(
    mean((table$height > ends[, 1] & table$height < ends[, 2])[is_last]),
    0.8
  )
})

test_that("a panel's forecast averages over a unit's unknown column", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:200, each = 4), wave = 1:4)
  table$base <- round(rnorm(200, 50, 10), 1)[table$id]
  table$y <- table$base + rnorm(800)
  fit <- small_fit(y ~ ., table, id = "id", time = "wave")
  rows <- data.frame(
    id = 1L,
    wave = 1:4,
    base = NA_real_,
    y = c(62, 62, 62, NA)
  )
  ends <- predict(fit, rows, type = "quantile", probs = c(0.05, 0.95))
  expect_near(ends[1, ], quantile(table$y, c(0.05, 0.95)), 5)
  expect_near(ends[4, ], 62, 4)
})

test_that("gaps that a panel's fit took as unknown are unknown in new rows", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:100, each = 4), wave = 1:4)
  table$y <- replace(rnorm(100)[table$id] + rnorm(400), runif(400) < 0.2, NA)
  fit <- small_fit(y ~ ., table, id = "id", time = "wave", na = "unknown")
  expect_equal(logLik(fit, table), logLik(fit, table, na = "unknown"))
})

test_that("a near formula's value has a density without its sources", {
  withr::local_seed(1)
  table <- data.frame(entry = sample(20:40, 600, TRUE), time = rpois(600, 10))
  table$exit <- table$entry + table$time + rep(c(3L, 0L), c(3, 597))
  fit <- small_fit(table)
  expect_gt(sum(summary(fit)$rules$exceptions), 0)
  free <- simulate(fit, 20000)$exit
  rows <- data.frame(exit = c(32L, 40L))
  expect_near(
    exp(suppressMessages(predict(fit, rows, type = "log_density"))),
    c(mean(free == 32), mean(free == 40)),
    0.012
  )
})

test_that("a declared rule that the data break is in the densities too", {
  withr::local_seed(1)
  table <- data.frame(
    age = sample(20:70, 800, TRUE),
    insured = runif(800) < 0.5
  )
  fit <- small_fit(table, rules = nrg_rules(if (age >= 55) insured))
  free <- simulate(fit, 20000)
  ask <- function(...) {
    suppressMessages(predict(fit, data.frame(insured = TRUE), ...))
  }
  expect_like_free(ask("age"), free$age[free$insured], "predict")
  expect_like_free(exp(ask(type = "log_density")), free$insured, "density")
  expect_like_free(free$age, table$age, "the gate keeps its values")
})

test_that("a found bound that the model often breaks is in its answers too", {
  withr::local_seed(1)
  start <- round(runif(100, 0, 1000))
  table <- data.frame(
    start = start,
    end = start + round(rexp(100, 1 / 100)),
    kind = factor(sample(c("a", "b"), 100, TRUE))
  )
  fit <- suppressWarnings(quick_fit(end ~ ., table, num_trees = 1, focus = 0))
  expect_match(summary(fit)$rules$rule, "end >=? start")
  free <- simulate(fit, 40000)
  free <- free[free$kind == "a", ]
  for (name in c("start", "end")) {
    predicted <- suppressMessages(predict(
      fit,
      data.frame(kind = "a"),
      name,
      effort = 8
    ))
    expect_near(predicted, mean(free[[name]]), 0.04 * sd(free[[name]]))
  }
})

test_that("a date's known parts leave it the days that have them all", {
  # With an effect of the weekend, the grid holds weeks and weekdays.
  for (weekend in c(0, 5)) {
    withr::local_seed(1)
    date <- as.Date("2010-01-01") + 0:1460
    part <- function(code) as.integer(format(date, code))
    table <- data.frame(
      date,
      year = part("%Y"),
      month = part("%m"),
      day = part("%d")
    )
    table$births <- round(rnorm(1461) - weekend * (part("%u") > 5), 2)
    fit <- small_fit(births ~ ., table)
    expect_no_warning(
      drawn <- simulate(fit, 2000, given = data.frame(month = 7L, day = 4L))
    )
    expect_setequal(format(drawn$date), paste0(2010:2013, "-07-04"))
    expect_near(c(table(drawn$date)) / 2000, 0.25, 0.1)
    rows <- seq(5, 1461, 90)
    gappy <- transform(table[rows, ], date = date[NA])
    expect_equal(nrg_impute(fit, gappy)$date, date[rows])
    expect_equal(nrg_impute(fit, gappy, m = 1)[[1]]$date, date[rows])
  }
})

test_that("a rare `where` gives groups that never mix their right shares", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(800), u = rnorm(800), works = runif(800) < 0.5)
  table$hours <- ifelse(table$works, rlnorm(800), 0)
  table$wage <- ifelse(table$works, rlnorm(800), NA)
  table$more <- matrix(rnorm(800 * 3), 800)
  fit <- suppressMessages(nrgboost(do.call(data.frame, table)))
  free <- simulate(fit, 100000)
  gaps <- vapply(
    c(~ x > 2.4, ~ x < -2.4, ~ u > 2.4, ~ u < -2.4),
    function(where) {
      mean(simulate(fit, 4000, where = where)$works) -
        mean(free$works[eval(where[[2]], free)])
    },
    1
  )
  expect_near(gaps, 0, 0.06)
})

test_that("a soft restriction of a rare stretch has its exact chance", {
  withr::local_seed(1)
  x <- rnorm(1000)
  fit <- quick_fit(data.frame(x, y = x + rnorm(1000, 0, 0.3)), pool = 8192)
  model <- open_energy(open_fit(fit)$steps[[1]]$model)
  run <- new_run(1)
  size <- model$grid$num_bins[2]
  query <- free_query(model$grid)
  query$restrictions <- list(ifelse(seq_len(size) > size - 12, 1, 0.05))
  query$codes[, 2] <- free_code - 1L
  exact <- conditionals(model, run, query, 1)
  drawn <- draw_by_islands(model, run, query, "condition", 20000, 0)
  expect_near(
    cumsum(tabulate(drawn[, 1] + 1, length(exact))) / 20000,
    cumsum(exact),
    0.04
  )
})

test_that("a count that mostly meets its bound is predicted as it is drawn", {
  withr::local_seed(1)
  table <- data.frame(born = rpois(1000, 3), x = rnorm(1000))
  table$alive <- rbinom(1000, table$born, 0.93)
  fit <- small_fit(
    alive ~ .,
    table,
    rules = nrg_rules(alive <= born, detect = FALSE)
  )
  row <- data.frame(born = 2L, x = 0)
  drawn <- simulate(fit, 5000, given = row)$alive
  expect_near(predict(fit, row), mean(drawn), 0.06)
  expect_near(predict(fit, row, type = "cdf", at = 1), mean(drawn <= 1), 0.03)
})

test_that("a known grouping informs a density, as it does a prediction", {
  withr::local_seed(1)
  table <- data.frame(income = round(rlnorm(600, 10, 0.5)))
  table$band <- findInterval(table$income, c(15000, 30000))
  table$rent <- round(table$income / 3000 + rnorm(600))
  fit <- quick_fit(table, num_trees = 20)
  drawn <- simulate(fit, 20000)
  rows <- data.frame(band = 0:2, rent = c(4, 7, 12))
  logs <- silently(predict(fit, rows, "rent", type = "log_density"))
  shares <- mapply(
    function(b, r) mean(drawn$rent[drawn$band == b] == r),
    rows$band,
    rows$rent
  )
  expect_near(exp(logs), shares, 0.04)
})

test_that("a formula's source is predicted as it is drawn", {
  withr::local_seed(1)
  table <- data.frame(loan = round(rlnorm(800, 5, 0.3)), age = rnorm(800))
  extras <- list(
    partly = ifelse(runif(800) < 0.3, 0, round(rlnorm(800, 4, 0.7))),
    nearly = rpois(800, 2)
  )
  for (extra in extras) {
    table$price <- table$loan + extra
    fit <- quick_fit(table, num_trees = 20)
    name <- setdiff(c("loan", "price"), names(open_model(fit)$computed))
    rows <- table[1:3, setdiff(names(table), name)]
    drawn <- matrix(simulate(fit, 4000, given = rows)[[name]], 4000)
    errors <- (predict(fit, rows, name) - colMeans(drawn)) / apply(drawn, 2, sd)
    expect_near(errors, c(0, 0, 0), 0.15)
  }
})
