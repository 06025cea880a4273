test_that("a code and a cap survive beside a near-copy", {
  withr::local_seed(1)
  table <- data.frame(first = round(rnorm(1500, 150, 25), 1))
  table$again <- pmin(round(table$first + rnorm(1500, sd = 0.3), 1), 185)
  table$again[1:120] <- -99
  drawn <- draw_like(table, 4000)
  expect_near(mean(drawn$again == -99), 0.08, 0.025)
  expect_equal(max(drawn$again), 185)
  expect_lt(mad((drawn$again - drawn$first)[drawn$again > 0]), 0.6)
})

test_that("a tie holds in the rows that it held in, and predict() agrees", {
  withr::local_seed(1)
  table <- data.frame(due = round(rlnorm(1200, 6), 2), late = runif(1200) < 0.4)
  table$paid <- ifelse(
    table$late,
    round(table$due * runif(1200, 0, 0.9), 2),
    table$due
  )
  fit <- quick_fit(table, num_trees = 25)
  drawn <- simulate(fit, 3000)
  expect_near(tapply(drawn$paid == drawn$due, drawn$late, mean), 1:0, 0.03)
  row <- data.frame(due = 500, late = TRUE)
  expect_near(
    predict(fit, row, "paid"),
    mean(simulate(fit, 3000, given = row)$paid),
    20
  )
})

test_that("a prediction is cut to a declared order", {
  withr::local_seed(1)
  table <- data.frame(low = runif(400, 0, 50))
  table$high <- table$low + rexp(400, 1 / 20)
  fit <- quick_fit(table, rules = nrg_rules(high >= low))
  expect_lt(
    predict(fit, data.frame(low = 30), "high", "cdf", at = 29.999),
    1e-3
  )
})

test_that("a table of counts has the rules of its rows", {
  counts <- as.data.frame(Titanic)
  rules <- function(...) summary(quick_fit(..., num_trees = 0))$rules$rule
  expect_length(rules(~., counts, weights = Freq), 1)
  expect_equal(
    rules(~., counts, weights = Freq),
    rules(counts[rep(1:32, counts$Freq), 1:4])
  )
})

test_that("a column that is constant within a subject keeps its relations", {
  withr::local_seed(1)
  table <- data.frame(
    who = rep(1:120, each = 4),
    base = rep(round(rnorm(120, 40, 8)), each = 4)
  )
  table$y <- round(table$base + rnorm(480, sd = 6))
  drawn <- suppressMessages(draw_like(table))
  expect_near(cor(drawn$base, drawn$y), cor(table$base, table$y), 0.08)
})

test_that("a chance of 0 from a found rule says so", {
  withr::local_seed(1)
  table <- data.frame(
    a = sample(letters[1:3], 900, TRUE),
    b = sample(c("x", "y", "z"), 900, TRUE)
  )
  table$b[table$a == "a" & table$b == "x"] <- "y"
  expect_message(
    predict(quick_fit(table), data.frame(a = "a"), "b", "prob"),
    "found in the data"
  )
})

test_that("a validator means what confront() takes it to mean", {
  skip_if_not_installed("validate")
  withr::local_seed(1)
  table <- data.frame(
    g = sample(c("m", "f", NA), 600, TRUE),
    a = runif(600),
    b = runif(600)
  )
  rules <- validate::validator(
    g %in% c("m", "f"),
    s := a + b,
    s <= 2,
    is.numeric(a) & a >= 0,
    both := var_group(a, b),
    both <= 1
  )
  drawn <- draw_like(table, rules = rules)
  expect_near(mean(is.na(drawn$g)), 1 / 3, 0.07)
  expect_equal(
    sum(validate::summary(validate::confront(drawn, rules))$fails),
    0
  )
})

test_that("classes that one column parts cleanly still get chances", {
  rows <- iris[seq(1, 150, by = 5), ]
  fit <- withr::with_seed(1, quick_fit(Species ~ ., rows, num_trees = 2))
  expect_false(any(startsWith(summary(fit)$rules$rule, "Species ==")))
})

test_that("a sum that one row misses narrowly is still found", {
  withr::local_seed(1)
  table <- data.frame(school = sample(8:18, 400, TRUE))
  table$work <- sample(0:45, 400, TRUE)
  table$age <- table$school + table$work + 6L
  view <- with_blur(view_columns(table)$age)
  expect_equal(band_of(c(4, numeric(399)), rep(2, 400), view), c(0, 0))
  table$age[1] <- table$age[1] - 4L
  drawn <- draw_like(table)
  expect_gt(mean(drawn$age == drawn$school + drawn$work + 6), 0.95)
})

# `c` follows a random formula of `a` and `b`. In some rows it is capped, has a
# code, equals `a`, or is unrelated.
table_with_formula <- function(size = 800) {
  formula <- sample(list(quote(a + b), quote(a * b), quote(a - b)), 1)[[1]]
  table <- data.frame(
    a = round(runif(size, 10, 90), 2),
    b = rpois(size, 4) + 1,
    g = sample(c("x", "y"), size, TRUE)
  )
  value <- round(eval(formula, table), 2)
  is_odd <- runif(size) < ifelse(table$g == "x", 0.3, 0.05)
  cap <- round(stats::quantile(value, 0.8, names = FALSE))
  table$c <- switch(
    sample(4, 1),
    pmin(value, cap),
    replace(value, is_odd, -999),
    ifelse(is_odd, table$a, value),
    ifelse(is_odd, sample(value), value)
  )
  shares <- function(rows) {
    c(
      formula = mean(abs(rows$c - eval(formula, rows)) < 0.006),
      cap = mean(rows$c == cap),
      code = mean(rows$c == -999),
      tie = mean(rows$c == rows$a)
    )
  }
  list(table = table, shares = shares)
}

test_that("random formulas keep their ties, codes and exceptions", {
  for (seed in 1:8) {
    withr::local_seed(seed)
    made <- table_with_formula()
    fit <- quick_fit(made$table, num_trees = 20, pool = 4096)
    expect_near(made$shares(simulate(fit, 4000)), made$shares(made$table), 0.05)
    given <- made$table[1:2, c("a", "b", "g")]
    drawn <- matrix(simulate(fit, 1500, given = given)$c, 1500)
    at <- c(outer(c(-0.02, 0.02), apply(drawn, 2, stats::median), "+"))
    expect_near(
      unname(predict(fit, given, "c", type = "cdf", at = sort(at))),
      sapply(sort(at), function(value) colMeans(drawn <= value)),
      0.05
    )
  }
})

test_that("a formula is not solved for a column that another follows tightly", {
  withr::local_seed(1)
  table <- data.frame(area = round(rlnorm(600, 9, 0.4), 2))
  table$part <- round(table$area * runif(600, 0.2, 0.4), 2)
  table$share <- floor(table$part / table$area * 1e5) / 1e5
  table$mass <- round(140 * table$area * rlnorm(600, 0, 0.02))
  fit <- quick_fit(table, num_trees = 0)
  computed <- dependents_of(of_kind(joint(fit)$rules, "computed"))
  expect_length(intersect(computed, c("part", "share")), 1)
  expect_false("area" %in% computed)
})

test_that("a formula's source is predicted where training had no value", {
  withr::local_seed(1)
  stay <- c(sample(300, 300, TRUE), sample(400:500, 100, TRUE))
  table <- data.frame(start = sample(50000, 400), stay = stay)
  table$end <- table$start + stay + c(sample(5000:9000, 12), numeric(388))
  fit <- silently(nrgboost(stay ~ ., table, num_trees = 10))
  asked <- data.frame(start = 20000, end = 20000 + c(330, 350, 370))
  expect_lt(max(abs(silently(predict(fit, asked)) - c(330, 350, 370))), 40)
})

test_that("a formula whose every value is a half is not exact", {
  table <- data.frame(count = rep(1:60, 5))
  table$kept <- table$count - rbinom(300, 1, 0.5)
  view <- with_blur(view_columns(table)$kept)
  proposal <- new_proposal("kept", quote(count - 0.5), "count")
  expect_null(score_proposal(proposal, view, table))
})

test_that("a formula that holds to single precision needs no state", {
  withr::local_seed(1)
  single <- function(x) readBin(writeBin(x, raw(), size = 4), 1, 400, size = 4)
  table <- data.frame(wage = single(rlnorm(400, 2)), tenure = rpois(400, 5))
  table$lwage <- single(log(table$wage))
  fit <- quick_fit(table[1:300, ])
  expect_length(open_model(fit)$columns, 2)
  inside <- table[301:400, ][abs(table$lwage[301:400] - 2) < 1.5, ]
  expect_equal(predict(fit, inside, "wage"), inside$wage, tolerance = 1e-6)
  expect_gt(min(silently(predict(fit, inside, type = "log_density"))), -15)
})

test_that("a source is solved for beyond its training range", {
  withr::local_seed(1)
  table <- data.frame(kg = round(runif(300, 50, 99), 1), m = runif(300, 1.5, 2))
  fit <- quick_fit(transform(table, bmi = kg / m^2))
  asked <- data.frame(m = c(1.6, 1.9), bmi = c(42, 146.6) / c(1.6, 1.9)^2)
  expect_equal(silently(predict(fit, asked, "kg")), c(42, 146.6))
  asked <- data.frame(kg = 70, bmi = 70 / c(1.4, 2.1)^2)
  expect_equal(silently(predict(fit, asked, "m")), c(1.4, 2.1))
  # No weight gives this index, so the found formula gives way.
  asked <- data.frame(m = 1.7, bmi = -3)
  expect_false(is.na(silently(predict(fit, asked, "kg"))))
})

test_that("a rate is not drawn as NA for want of hours", {
  withr::local_seed(1)
  table <- data.frame(hours = sample(0:8, 600, TRUE), paid = runif(600, 9, 99))
  table$rate <- ifelse(table$hours > 0, table$paid / table$hours, runif(600))
  branch <- list(
    formula = quote(paid / hours),
    sources = c("paid", "hours"),
    low = 0,
    high = 0
  )
  rule <- state_rule("rate", list(branch), table)
  cells <- list(paid = c(5, 5), hours = 0:1)
  cells[[rule$state$name]] <- rep(rule$state$spec$offsets, 2)
  expect_identical(breaks_rule(state_condition(rule), cells), c(TRUE, FALSE))
})

test_that("a declared rule is not met by a residual that a formula never had", {
  withr::local_seed(1)
  panel <- data.frame(id = rep(1:100, each = 4), year = 1:4)
  panel$change <- replace(round(rnorm(400, 0, 15)), panel$year == 1, NA)
  starts <- ifelse(panel$year == 1, round(runif(400, 150, 400)), panel$change)
  panel$fare <- ave(starts, panel$id, FUN = cumsum)
  rules <- nrg_rules(fare <= 1.05 * lag(fare))
  fit <- silently(quick_fit(panel, id = "id", time = "year", rules = rules))
  drawn <- simulate(fit, 200)
  later <- which(drawn$year > 1)
  expect_equal(drawn$fare[later] - drawn$fare[later - 1], drawn$change[later])
  expect_true(all(drawn$fare[later] <= 1.05 * drawn$fare[later - 1]))
  expect_gt(min(drawn$fare), 0)
})

test_that("a formula in single precision tells its source beside gaps", {
  withr::local_seed(1)
  single <- function(x) readBin(writeBin(x, raw(), size = 4), 0, 1000, size = 4)
  income <- single(exp(rnorm(1000, 3, 0.5)))
  truth <- data.frame(income, square = single(income^2), other = rnorm(1000))
  table <- truth
  table$income[1:100] <- NA
  table$square[101:200] <- NA
  fit <- quick_fit(table, na = "unknown")
  expect_equal(
    nrg_impute(fit, table),
    truth,
    tolerance = 1e-5,
    ignore_attr = TRUE
  )
})

test_that("a source's density is given the column that it mostly sets", {
  withr::local_seed(1)
  table <- data.frame(a = sample(9, 1500, TRUE), b = sample(90, 1500, TRUE))
  table$total <- table$a + table$b
  table$total[1:150] <- sample(2:99, 150, TRUE)
  fit <- quick_fit(table)
  expect_gt(sum(summary(fit)$rules$exceptions), 100)
  asked <- data.frame(a = 1:9, b = 40L, total = 45L)
  chances <- exp(predict(fit, asked, "a", type = "log_density"))
  # One row in ten has any of 98 totals, and the others have a + b.
  expect_near(chances, prop.table(0.9 * (1:9 == 5) + 0.1 / 98), 0.05)
})

test_that("a state that is no level's number gives NA", {
  spec <- list(labels = c("a", "b"), digits = 0, offsets = 100, splits = 50)
  expect_equal(
    from_state(c(-1, 0, 2, 100), spec, rep("a", 4)),
    c(NA, NA, "b", "a")
  )
})

test_that("a top-coded column keeps its heap beside its log", {
  withr::local_seed(1)
  table <- data.frame(pupils = round(rlnorm(300, 7.5)), marks = rnorm(300))
  table$log_pupils <- log(table$pupils)
  drawn <- simulate(silently(nrgboost(table, min_count = 10)), 10000)
  cap <- max(drawn$pupils)
  expect_near(mean(drawn$pupils == cap), mean(table$pupils >= cap), 0.012)
  expect_near(drawn$log_pupils, log(drawn$pupils), 1e-9)
})

test_that("rows with an undefined ratio are drawn, and tell its divisor", {
  withr::local_seed(1)
  table <- data.frame(hours = rbinom(800, 1, 0.6) * sample(10:50, 800, TRUE))
  table$pay <- round(runif(800, 50, 900))
  wages <- replace(table$pay / table$hours, table$hours == 0, NA)
  table$wage <- readBin(writeBin(wages, raw(), 4), "double", 800, 4)
  table$wage[table$hours == 0] <- NA
  for (rules in list(NULL, nrg_rules(wage == pay / hours))) {
    fit <- expect_no_warning(nrgboost(table, rules = rules))
    drawn <- simulate(fit, 4000)
    expect_near(mean(drawn$hours == 0), mean(table$hours == 0), 0.03)
    expect_equal(is.na(drawn$wage), drawn$hours == 0)
    busy <- table[table$hours > 0, ][1:20, ]
    expect_equal(predict(fit, busy, "hours"), busy$hours, ignore_attr = TRUE)
    idle <- data.frame(pay = 300, wage = NA_real_)
    expect_near(predict(fit, idle, "hours", na = "state"), 0, 0.5)
  }
})

test_that("a target that only some rows imply is predicted in the others", {
  withr::local_seed(1)
  table <- data.frame(first = round(runif(600, 10, 90), 1), year = 1:3)
  table$before <- ifelse(table$year == 2, table$first, runif(600, 10, 90))
  table$now <- runif(600, 10, 90)
  table[table$year == 1, c("first", "before")] <- NA
  table$change <- table$now - table$before
  rules <- nrg_rules(change == now - before)
  guesses <- silently(predict(
    quick_fit(table, rules = rules),
    table[1:9, ],
    "before"
  ))
  is_told <- table$year[1:9] > 1
  expect_near(guesses[is_told], table$before[1:9][is_told], 1e-6)
})

test_that("a formula outranks a found skip that a new row breaks", {
  withr::local_seed(1)
  table <- data.frame(store = sample(letters[1:4], 900, TRUE))
  table$price <- round(runif(900, 100, 300))
  table$off <- (table$store != "a") * sample(0:5 / 10, 900, TRUE)
  table$paid <- round(table$price * (1 - table$off))
  fit <- quick_fit(table)
  expect_match(summary(fit)$rules$rule, "if (store", fixed = TRUE, all = FALSE)
  new <- data.frame(store = "a", price = 200, paid = 140)
  expect_near(silently(predict(fit, new, "off")), 0.3, 0.01)
})

test_that("a second formula stands in only where a sure first has no value", {
  table <- data.frame(own = 1:40, before = c(NA, 101:139))
  table$total <- table$own + replace(table$before, 1, 0)
  branches <- list(
    list(formula = quote(own + before), sources = c("own", "before")),
    list(formula = quote(own), sources = "own")
  )
  rule <- state_rule("total", lapply(branches, c, low = 0, high = 0), table)
  cells <- list(own = c(5, 5), before = c(NA, 110))
  cells[[rule$state$name]] <- rep(rule$state$spec$offsets[2], 2)
  expect_equal(breaks_rule(state_condition(rule), cells), c(FALSE, TRUE))
})

test_that("a given difference is met through a part that is itself computed", {
  withr::local_seed(1)
  table <- data.frame(applied = round(exp(rnorm(700, 7, 0.8))))
  table$rate <- round(runif(700, 0.3, 0.9), 3)
  table$accepted <- round(table$applied * table$rate)
  table$refused <- table$applied - table$accepted
  rules <- nrg_rules(
    accepted == round(applied * rate),
    refused == applied - accepted
  )
  fit <- quick_fit(table, rules = rules)
  drawn <- simulate(fit, 500, given = data.frame(refused = 1500))
  expect_equal(drawn$applied - drawn$accepted, rep(1500, 500))
  expect_equal(drawn$accepted, round(drawn$applied * drawn$rate))
  free <- simulate(fit, 50000)
  near <- abs(free$refused - 1500) < 100
  expect_near(mean(drawn$rate), mean(free$rate[near]), 0.03)
})

test_that("a solved value that many rows share comes back exactly", {
  withr::local_seed(1)
  earned <- function() {
    pmin(pmax(rnorm(800, 12000, 12000), 0), 25243.551 + 1 / 3)
  }
  table <- data.frame(before = earned(), after = earned())
  table$change <- table$after - table$before
  rows <- which(table$before %in% range(table$before))
  gappy <- table[rows, ]
  gappy$before <- NA_real_
  fit <- quick_fit(table, rules = nrg_rules(change == after - before))
  expect_identical(nrg_impute(fit, gappy)$before, table$before[rows])
})

test_that("a whole source is drawn given an unrounded close formula of it", {
  withr::local_seed(1)
  table <- data.frame(index = sample(10:60, 400, TRUE))
  table$level <- 0.31 * table$index + runif(400, -0.2, 0.2)
  drawn <- simulate(quick_fit(table), given = data.frame(level = rep(6.6, 50)))
  expect_near(mean(drawn$index), 6.6 / 0.31, 1)
})
