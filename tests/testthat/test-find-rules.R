# Slow, so it is left to the full run of the tests.
skip_on_cran()

as_single <- function(x) {
  readBin(writeBin(x, raw(), size = 4), "double", length(x), size = 4)
}

test_that("planted rules hold in the draws of every verb", {
  for (seed in seq_len(as.integer(Sys.getenv("NRGBOOST_TRIALS", "11")))) {
    withr::local_seed(seed)
    chosen <- planted_rules[unique(c(seed %% 11 + 1, sample(11, 1)))]
    planted <- lapply(unname(chosen), function(plant) plant(600))
    table <- do.call(cbind, c(lapply(planted, `[[`, 1), list(z = rnorm(600))))
    with_gaps <- function(table, share) {
      replace(table, matrix(runif(prod(dim(table))) < share, nrow(table)), NA)
    }
    fit <- suppressMessages(quick_fit(
      with_gaps(table, 0.04 * (seed %% 2)),
      num_trees = 5
    ))
    gappy <- with_gaps(table[1:40, ], 0.3)
    draws <- silently(list(
      simulate(fit, 500),
      simulate(fit, 100, where = ~ z > 1),
      simulate(
        fit,
        5,
        given = table[1:10, sample(ncol(table), 1), drop = FALSE]
      ),
      nrg_impute(fit, gappy),
      nrg_impute(fit, gappy, m = 1)[[1]]
    ))
    for (rule in planted) {
      breaches <- vapply(
        draws,
        function(rows) sum(!rule[[2]](rows), na.rm = TRUE),
        1L
      )
      expect_identical(
        breaches,
        integer(5),
        info = paste(seed, names(rule[[1]])[1])
      )
    }
  }
})

test_that("tables with no rule yield next to none", {
  withr::local_seed(1)
  makers <- list(
    function(z) z,
    function(z) round(50 + 10 * z),
    function(z) round(exp(z + 3), 2),
    function(z) rpois(length(z), exp(z / 2)),
    function(z) z > 0.5,
    function(z) cut(z, c(-Inf, -1, 0, 1, Inf)),
    function(z) replace(z, runif(length(z)) < 0.3, NA),
    function(z) .Date(round(18000 + 300 * z)),
    function(z) sample(letters, length(z), TRUE)
  )
  counts <- replicate(200, {
    n <- sample(c(30, 100, 400, 1500), 1)
    common <- rnorm(n)
    columns <- lapply(sample(makers, sample(3:8, 1), TRUE), function(make) {
      make(0.6 * common + 0.8 * rnorm(n))
    })
    table <- new_table(setNames(columns, paste0("x", seq_along(columns))), n)
    length(rules_of(new_training(table), NULL))
  })
  expect_lte(sum(counts), 2)
})

test_that("found rules are code that declares them again", {
  withr::local_seed(1)
  table <- do.call(
    cbind,
    lapply(unname(planted_rules), function(plant) plant(600)[[1]])
  )
  table$years <- table$count %/% 1L + 10L * sample(0:9, 600, TRUE)
  table$decade <- table$years %/% 10L
  fit <- suppressMessages(quick_fit(
    table,
    num_trees = 0,
    start = "independent"
  ))
  found <- summary(fit)$rules
  expect_gte(nrow(found), 9)
  expect_output(print(fit), paste(nrow(found), "found"))
  declared <- eval(str2lang(paste0(
    "nrg_rules(",
    paste(found$rule, collapse = ", "),
    ", detect = FALSE)"
  )))
  expect_silent(
    again <- quick_fit(
      table,
      num_trees = 0,
      start = "independent",
      rules = declared
    )
  )
  expect_true(all(found$rule %in% summary(again)$rules$rule))
  expect_equal(
    nrow(
      summary(quick_fit(table[1:3], num_trees = 0, rules = no_rules()))$rules
    ),
    0
  )
})

test_that("local clock times survive summer time", {
  withr::local_seed(1)
  at <- as.POSIXct(
    paste(as.Date("2021-01-01") + sample(700, 300), "09:30"),
    tz = "Europe/Paris"
  )
  expect_setequal(
    format(draw_like(data.frame(at), num_trees = 0)$at, "%H:%M"),
    "09:30"
  )
})

test_that("a value constant within a person is imputed, with a word on units", {
  withr::local_seed(1)
  born <- rep(sample(1930:2000, 50), each = 5)
  table <- data.frame(
    subject = gl(50, 5),
    born = replace(born, 1:25 * 10, NA),
    pulse = rnorm(250)
  )
  expect_message(fit <- quick_fit(table, num_trees = 2), "rows look grouped")
  expect_equal(nrg_impute(fit, table)$born, born)
})

test_that("a close regression on many columns is not taken for a formula", {
  withr::local_seed(1)
  speed <- sample(9, 2000, TRUE)
  wear <- runif(2000)
  readings <- sapply(1:8, function(k) {
    round(
      speed^(1 + k / 8) * (1 + wear / 30 * sin(k)) + rnorm(2000, sd = 0.01),
      2
    )
  })
  rules <- rules_of(
    new_training(data.frame(readings, wear = round(wear, 2))),
    NULL
  )
  exact <- Filter(function(x) is.null(x$state), of_kind(rules, "computed"))
  expect_length(exact, 0)
  expect_false("wear" %in% dependents_of(of_kind(rules, "computed")))
})

test_that("running totals stay in order, and do not drift", {
  withr::local_seed(1)
  table <- as.data.frame(t(apply(matrix(rpois(6000, 1), 400), 1, cumsum)))
  drawn <- draw_like(table, 4000)
  expect_false(any(apply(drawn, 1, is.unsorted)))
  expect_near(colMeans(drawn), colMeans(table), 0.55)
})

test_that("the points of a curve are differences, with no orders", {
  withr::local_seed(1)
  table <- as.data.frame(
    rnorm(150, sd = 10) + t(apply(matrix(rexp(2400, 50), 150), 1, cumsum))
  )
  rules <- summary(quick_fit(table, num_trees = 0))$rules$rule
  expect_match(rules, "^abs")
})

test_that("a curve is one tree of steps, in any order and for a response", {
  withr::local_seed(1)
  height <- rexp(150)
  table <- as.data.frame(round(
    rnorm(150, sd = 6) +
      outer(height, dnorm(1:40, 28, 3) * 6) +
      rnorm(6000, sd = 0.001),
    4
  ))
  points <- names(table)
  table <- transform(table[sample(points)], y = height + rnorm(150))
  training <- c(new_training(table), target = "y")
  rules <- Filter(Negate(is_inner), rules_of(training, NULL))
  root <- setdiff(points, dependents_of(rules))
  expect_length(root, 1)
  expect_length(rules, length(points) - 1)
  steps <- table[dependents_of(rules)] -
    table[vapply(rules, `[[`, "", "sources")]
  neighbours <- table[points[-1]] - table[points[-40]]
  expect_lte(sum(sapply(steps, sd)), sum(sapply(neighbours, sd)))
})

test_that("a message names a formula's column, and not its hidden state", {
  withr::local_seed(1)
  table <- data.frame(a = round(runif(400, 0, 100), 2), z = rnorm(400))
  table$b <- table$a + round(runif(400, -0.1, 0.1), 2)
  fit <- quick_fit(table, rules = nrg_rules(abs(b - a) <= 5, detect = FALSE))
  expect_message(
    predict(fit, data.frame(a = 50, b = 54), "z"),
    "values of `b` far outside"
  )
})

test_that("columns that share a far code are no curve", {
  withr::local_seed(1)
  table <- as.data.frame(matrix(round(rnorm(300 * 20), 3), 300))
  table[1:6, ] <- -999
  expect_length(propose_steps(view_columns(table), list()), 0)
})

test_that("a low, a middle and a high that never touch stay in order", {
  withr::local_seed(1)
  middle <- rnorm(1000, 15, 8)
  drawn <- draw_like(data.frame(
    low = middle - rgamma(1000, 4),
    middle,
    high = middle + rgamma(1000, 4)
  ))
  expect_true(all(drawn$low < drawn$middle & drawn$middle < drawn$high))
})

test_that("a date follows its time's local clock", {
  withr::local_seed(1)
  time <- as.POSIXct("2021-01-01", "Asia/Tokyo") + round(runif(400, 0, 3e7))
  drawn <- draw_like(data.frame(time, day = as.Date(format(time))))
  expect_equal(drawn$day, as.Date(format(drawn$time)))
})

test_that("rows that repeat by chance are evidence of rules", {
  withr::local_seed(2)
  table <- data.frame(n = rpois(600, 2))
  table$k <- rbinom(600, table$n, 0.4)
  table$share <- round(table$k / table$n, 3)
  drawn <- draw_like(table)
  expect_true(all(drawn$k <= drawn$n))
  expect_near(na.omit(drawn$share - drawn$k / drawn$n), 0, 0.001)
})

test_that("a formula that holds up to rounding is listed with its slack", {
  withr::local_seed(1)
  parts <- matrix(runif(1000, 0, 100), 500)
  table <- data.frame(round(parts), total = round(rowSums(parts)))
  rule <- str2lang(summary(quick_fit(table, num_trees = 0))$rules$rule[1])
  expect_true(all(eval(rule, table)))
  rules <- do.call(nrg_rules, list(rule, detect = FALSE))
  expect_named(
    joint(quick_fit(table, rules = rules, num_trees = 0))$computed,
    "total"
  )
})

test_that("an order admits the code that both its columns share", {
  withr::local_seed(1)
  low <- round(runif(600, 1, 50), 2)
  table <- data.frame(low, high = low + round(rexp(600, 0.1), 2) + 0.01)
  table[1:40, ] <- -999
  table$low[41:50] <- NA
  fit <- suppressMessages(quick_fit(table, num_trees = 0))
  rules <- summary(fit)$rules
  expect_true("high >= low" %in% rules$rule)
  expect_identical(sum(rules$exceptions), 0L)
  drawn <- simulate(fit, 4000)
  expect_false(any(drawn$high < drawn$low, na.rm = TRUE))
  expect_equal(mean(drawn$high == -999), 40 / 600, tolerance = 0.25)
})

test_that("a bound is found though its limit's own edge is as sharp", {
  for (seed in 1:6) {
    withr::local_seed(seed)
    limit <- round(runif(600, 1000, 9000))
    table <- data.frame(
      cents = 100 * limit,
      owed = round(limit * sqrt(runif(600)))
    )
    rules <- find_orders(view_columns(table))
    expect_identical(as_code(rules[[1]]$expr), "0.01 * cents >= owed")
  }
})

test_that("a long table's own edges and shared codes make no bound or step", {
  withr::local_seed(1)
  size <- 20000
  table <- data.frame(common = rnorm(size))
  table$capped <- round(500 * pnorm(table$common + rnorm(size)), 2)
  table$common <- round(table$common, 3)
  expect_length(find_orders(view_columns(table)), 0)

  x <- cbind(a = rnorm(400, 0, 10), b = rnorm(400, 50, 10))
  x[1:3, ] <- -999
  orders <- list(list(columns = c("b", "a")))
  expect_identical(step_lengths(x, orders)["a", "b"], Inf)
})

test_that("a found rule that cannot be evaluated, or that rows break, goes", {
  table <- data.frame(low = 1:50, high = 2:51, day = Sys.Date())
  condition <- function(expr) new_condition(expr, all.vars(expr), "low")
  found <- lapply(expression(low < high, low > high, low - day > 0), condition)
  kept <- sound_rules(found, table)
  expect_identical(lapply(kept, `[[`, "expr"), list(quote(low < high)))
})

test_that("a copy that only some rows have is computed from the whole column", {
  withr::local_seed(2)
  table <- data.frame(
    kg = round(rnorm(250, 80, 15), 1),
    cm = sample(150:199, 250, TRUE)
  )
  table$referred_kg <- ifelse(table$kg > 85, table$kg, NA)
  filled <- suppressMessages(nrg_impute(table))
  expect_equal(filled, table)
})

test_that("a date that is mostly a time's own day stays so", {
  withr::local_seed(2)
  sent <- .POSIXct(1.7e9 + round(runif(600, 0, 4e7)), "UTC")
  off <- sample(c(0, 1, NA), 600, TRUE, c(18, 1, 1))
  off[is.na(off)] <- round(rnorm(sum(is.na(off)), 0, 200))
  drawn <- draw_like(data.frame(sent, booked = as.Date(sent) + off), 2000)
  expect_near(mean(drawn$booked == as.Date(drawn$sent)), mean(off == 0), 0.06)
})

test_that("two dates are in order, even if few rows have both", {
  withr::local_seed(1)
  opened <- as.Date("2015-01-01") + round(1000 * rbeta(90, 3, 2))
  closed <- opened +
    ceiling(runif(90) * as.numeric(as.Date("2018-01-01") - opened))
  drawn <- draw_like(data.frame(opened, closed), 2000)
  expect_true(all(drawn$closed > drawn$opened))
})

test_that("no found rule stops a call, or costs a row", {
  quietly <- function(code) suppressWarnings(suppressMessages(code))
  plants <- c(planted_rules, planted_sets)
  for (seed in seq_len(as.integer(Sys.getenv("NRGBOOST_TRIALS", "5")))) {
    withr::local_seed(seed)
    kinds <- (3 * (seed - 1) + 0:2) %% length(plants) + 1
    parts <- lapply(plants[kinds], function(plant) plant(240)[[1]])
    table <- do.call(cbind, unname(parts))
    table[] <- lapply(table, function(x) {
      x[sample(240, 2)] <- x[sample(240, 2)]
      replace(x, runif(240) < sample(c(0, 0.1), 1), NA)
    })
    fit <- quietly(quick_fit(table, num_trees = 1))
    expect_gt(nrow(summary(fit)$rules), 0)
    expect_identical(nrow(quietly(simulate(fit, 100))), 100L)
    # Cells of different rows seldom meet a rule together.
    mixed <- as.data.frame(lapply(table, function(x) sample(x, 2)))
    given <- mixed[sample(ncol(mixed), 3)]
    expect_identical(nrow(quietly(simulate(fit, given = given))), 2L)
    mixed[names(given)] <- lapply(given, `[`, c(NA_integer_, NA))
    expect_identical(nrow(quietly(nrg_impute(fit, mixed, m = 1))[[1]]), 2L)

    table$id <- rep(1:60, each = 4)
    panel <- quietly(quick_fit(table, id = "id", num_trees = 1))
    expect_identical(nrow(quietly(simulate(panel, 30))), 120L)
    release <- quietly(nrg_syn(
      table,
      id = "id",
      num_trees = 1,
      max_copying = 1
    ))
    expect_identical(nrow(release$syn), 240L)

    # The same rows as children, whose last row and second parent have rules.
    parents <- data.frame(id = 1:60, town = rep(1:3, 20))
    shops <- data.frame(shop = 1:21, town = rep(1:3, 7))
    table$shop <- parents$town[table$id] + 3L * sample(0:6, 240, TRUE)
    table$state <- rep(c("open", "open", "open", "shut"), 60)
    linked <- quietly(quick_fit(
      list(parents = parents, shops = shops, rows = table),
      links = list(rows$id ~ parents$id, rows$shop ~ shops$shop),
      num_trees = 1
    ))
    for (count in c(2L, 30L)) {
      expect_identical(nrow(quietly(simulate(linked, count))$rows), 4L * count)
    }
  }
})

test_that("a formula holds in a column of single precision", {
  withr::local_seed(2)
  wage <- round(rlnorm(500, 4, 0.4))
  drawn <- draw_like(data.frame(wage, lwage = as_single(log(wage))), 2000)
  expect_near(drawn$lwage, log(drawn$wage), 1e-5)
})

test_that("a formula is written with the columns that every row has", {
  withr::local_seed(2)
  born <- as.Date("1950-01-01") + sample(9000, 150)
  listed <- as.Date("2000-01-01") + sample(2000, 150)
  wait <- replace(sample(200, 150, TRUE), 1:50, NA)
  table <- data.frame(born, listed, wait, treated = listed + wait)
  table$age <- as.numeric(listed - born) / 365.25
  drawn <- draw_like(table, 1000)
  expect_near(drawn$age, as.numeric(drawn$listed - drawn$born) / 365.25, 0.01)
})

test_that("a time's month and day follow from it, and not it from them", {
  withr::local_seed(1)
  at <- .POSIXct(1356998400 + 3600 * sample(8700, 900), "UTC")
  part <- function(x, code) as.integer(format(x, code))
  drawn <- draw_like(
    data.frame(month = part(at, "%m"), day = part(at, "%d"), at),
    1000
  )
  expect_identical(drawn$month, part(drawn$at, "%m"))
  expect_identical(drawn$day, part(drawn$at, "%d"))
})

test_that("logs and roots in single precision are found", {
  withr::local_seed(1)
  area <- round(rlnorm(600, 6))
  table <- data.frame(
    area,
    side = as_single(sqrt(area)),
    size = as_single(log10(area))
  )
  drawn <- draw_like(table, 1000)
  expect_near(drawn$side, sqrt(drawn$area), 1e-4)
  expect_near(drawn$size, log10(drawn$area), 1e-5)
})

test_that("a date that slips before another does so no more often", {
  withr::local_seed(3)
  begun <- as.Date("2020-01-01") + round(rnorm(1000, 200, 60))
  days <- ifelse(runif(1000) < 0.04, -3, round(rgamma(1000, 1.5, 0.15)))
  wait <- rpois(1000, 2)
  drawn <- draw_like(
    data.frame(asked = begun - wait, wait, begun, done = begun + days),
    4000
  )
  expect_near(mean(drawn$done < drawn$begun), mean(days < 0), 0.02)
})

test_that("a long-tailed count's copy is a formula, whatever its bins", {
  for (seed in 1:4) {
    withr::local_seed(seed)
    table <- data.frame(
      first = rnbinom(800, mu = 4, size = 0.6),
      x = runif(800)
    )
    table$second <- table$first
    drawn <- simulate(silently(quick_fit(table, min_count = 5)), 500)
    expect_identical(drawn$second, drawn$first)
  }
})

test_that("a repeated value's log in single precision is the one stored", {
  withr::local_seed(1)
  tax <- as_single(c(rep(66.6, 150), rep(runif(70, 18, 47), 5)))
  table <- data.frame(tax, log_tax = as_single(log(tax)), y = rnorm(500))
  drawn <- simulate(quick_fit(y ~ ., table), 1000)
  expect_near(drawn$log_tax, log(drawn$tax), 1e-5)
  expect_identical(unique(drawn$log_tax[drawn$tax == tax[1]]), table$log_tax[1])
})

test_that("a log in other units is found", {
  withr::local_seed(1)
  table <- data.frame(price = round(rlnorm(400, 11)), tax = runif(400, 9, 70))
  table$log_price <- log(table$price / 1000)
  table$log_tax <- round(log(10 * table$tax), 2)
  drawn <- draw_like(table, 500)
  expect_near(drawn$log_price, log(drawn$price / 1000), 1e-9)
  expect_near(drawn$log_tax, log(10 * drawn$tax), 0.0051)
})

test_that("a ratio is computed, and not the rounded size that it gives back", {
  withr::local_seed(1)
  single <- function(x) readBin(writeBin(x, raw(), size = 4), 0, 800, size = 4)
  size <- sample(20:900, 800, TRUE) / 100
  table <- data.frame(size, rank = ceiling(runif(800) * 100 * size))
  table$share <- single(table$rank / size)
  table$square <- single(size^2)
  drawn <- simulate(quick_fit(table), 2000)
  expect_near(drawn$share, drawn$rank / drawn$size, 1e-4)
  expect_near(drawn$square, drawn$size^2, 1e-4)
})
