skip_on_cran()

fares <- once(function() {
  withr::local_seed(1)
  planted <- planted_sets$fare(600)
  table <- cbind(planted[[1]], age = sample(18:80, 600, TRUE))
  list(table = table, holds = planted[[2]], fit = quick_fit(table))
})

test_that("a column that two others fix is looked up in every verb", {
  fit <- fares()$fit
  rows <- fares()$table[1:20, ]
  expect_true(all(fares()$holds(simulate(fit, 1000))))
  expect_equal(predict(fit, rows, "fare"), rows$fare)
  given <- simulate(fit, 20, given = rows["fare"])
  expect_true(all(fares()$holds(given)))
  gappy <- transform(rows, line = NA_integer_)
  expect_true(all(fares()$holds(silently(nrg_impute(fit, gappy)))))
})

test_that("a lookup may go by a part of a date, and survives a slip", {
  withr::local_seed(1)
  prices <- matrix(round(runif(48, 1, 9), 2), 12)
  price_of <- function(d) prices[cbind(as.POSIXlt(d$day)$mon + 1, d$shop)]
  table <- data.frame(
    day = as.Date("2022-01-01") + sample(0:364, 900, TRUE),
    shop = sample(4, 900, TRUE),
    litres = rnorm(900)
  )
  table$price <- replace(price_of(table), 1:3, 5)
  drawn <- draw_like(table, 1000)
  expect_gt(mean(drawn$price == price_of(drawn)), 0.98)
})

test_that("routes that never occur are not drawn", {
  withr::local_seed(1)
  routes <- expand.grid(from = letters[1:4], to = paste0("t", 1:30))
  routes <- routes[sample(120, 60), ]
  routes$km <- 10 * sample(40, 60, TRUE)
  table <- cbind(routes[sample(60, 900, TRUE), ], load = runif(900))
  drawn <- draw_like(table, 1000)
  route_of <- function(d) paste(d$from, d$to, d$km)
  expect_gt(mean(route_of(drawn) %in% route_of(routes)), 0.99)
})

test_that("a lookup lists no key that few people have", {
  withr::local_seed(1)
  table <- data.frame(
    year = 2020 - pmin(rgeom(800, 0.15), 30),
    track = sample(c("day", "night"), 800, TRUE),
    fee = rnorm(800)
  )
  table$cohort <- paste(table$year, table$track)
  fit <- silently(quick_fit(table, min_count = 5))
  rare <- names(which(table(table$cohort) < 5))
  expect_false(any(vapply(rare, grepl, NA, toString(summary(fit)$rules$rule))))
  drawn <- simulate(fit, 1000)
  is_right <- drawn$cohort == paste(drawn$year, drawn$track)
  expect_true(all(is_right | drawn$cohort == "Other"))
})

test_that("unrelated levels fix nothing", {
  withr::local_seed(1)
  table <- as.data.frame(replicate(12, sample(4, 400, TRUE, 4:1)))
  expect_length(find_fixed(view_columns(table)), 0)
  expect_length(find_distinct_columns(view_columns(table)), 0)
})

test_that("an hour is that of its time, though it also counts the rows", {
  withr::local_seed(1)
  days <- rep(sample(300, 60), each = 12)
  table <- data.frame(day = days, hour = 0:11, warmth = rnorm(720))
  table$at <- .POSIXct(86400 * (19000 + days) + 3600 * table$hour, "UTC")
  drawn <- simulate(silently(quick_fit(table, id = "day", time = "at")), 100)
  expect_equal(drawn$hour, as.POSIXlt(drawn$at)$hour)
})

test_that("a list does not stand in for a plain formula", {
  withr::local_seed(1)
  table <- data.frame(
    hours = 1 + rgeom(1500, 0.12),
    is_free = runif(1500) < 0.25
  )
  table$billed <- table$hours * !table$is_free
  fit <- silently(quick_fit(table, min_count = 5))
  expect_true("billed == hours" %in% summary(fit)$rules$rule)
  drawn <- simulate(fit, 2000)
  expect_gt(mean(drawn$billed == drawn$hours * !drawn$is_free), 0.98)
})

test_that("a time is not looked up from another column's last value", {
  withr::local_seed(1)
  trees <- data.frame(tree = rep(1:14, each = 6), age = c(3, 5, 10, 15, 20, 25))
  trees$height <- c(4, 10, 27, 40, 52, 60) * runif(84, 0.93, 1.07)
  drawn <- simulate(silently(quick_fit(trees, id = "tree", time = "age")), 300)
  expect_gt(mean(drawn$age %in% trees$age), 0.97)
})

test_that("with a key absent, the guess is the mean over that key", {
  withr::local_seed(1)
  table <- expand.grid(zone = letters[1:4], class = LETTERS[1:4], trip = 1:40)
  fares <- matrix(sample(100:900, 16), 4)
  table <- transform(table, fare = fares[cbind(zone, class)], trip = rnorm(640))
  asked <- data.frame(zone = letters[1:4], fare = NA_real_)
  guessed <- silently(nrg_impute(quick_fit(table), asked))
  expect_lt(max(abs(guessed$fare - rowMeans(fares))), 50)
})

test_that("a looked-up rate is found beside the pay that it gives", {
  withr::local_seed(1)
  table <- expand.grid(zone = letters[1:4], class = LETTERS[1:4], n = 1:50)[1:2]
  rates <- matrix(sample(1000:6000, 16) / 100, 4)
  table$rate <- rates[cbind(table$zone, table$class)]
  table$hours <- sample(
    c(160, 120, 80, 20:40),
    800,
    TRUE,
    c(30, 9, 9, rep(1, 21))
  )
  table$pay <- table$rate * table$hours
  fit <- quick_fit(table, num_trees = 2)
  expect_true(any(startsWith(summary(fit)$rules$rule, "rate == c(")))
  drawn <- simulate(fit, 1000)
  expect_equal(drawn$rate, rates[cbind(drawn$zone, drawn$class)])
})

test_that("a year that no date has is taken as the nearest one", {
  withr::local_seed(1)
  table <- data.frame(day = as.Date("2010-01-01") + sample(0:3651, 600))
  table$year <- as.integer(format(table$day, "%Y"))
  table$sales <- as.numeric(table$day) / 100 + rnorm(600)
  fit <- quick_fit(table)
  predicted <- silently(predict(fit, data.frame(year = 2019:2020), "sales"))
  expect_equal(
    predicted[2],
    mean(table$sales[table$year == 2019]),
    tolerance = 0.02
  )
  expect_warning(
    drawn <- simulate(fit, 20, given = data.frame(year = 2020L)),
    "year == .* could not be met"
  )
  expect_equal(drawn$year, rep(2020, 20))
  expect_equal(format(drawn$day, "%Y"), rep("2019", 20))
})

test_that("a known lookup counts in a likelihood where its keys are unknown", {
  withr::local_seed(1)
  table <- expand.grid(zone = letters[1:4], class = LETTERS[1:4], n = 1:40)[1:2]
  plans <- matrix(rep(c("x", "y", "z"), c(3, 5, 8))[sample(16)], 4)
  table$plan <- plans[cbind(table$zone, table$class)]
  asked <- data.frame(plan = c("x", "y", "z"))
  logs <- silently(predict(quick_fit(table), asked, type = "log_density"))
  expect_near(exp(logs), c(3, 5, 8) / 16, 0.06)
})

test_that("a number keeps what it fixes where some of its values are rare", {
  withr::local_seed(1)
  prices <- round(runif(40, 100, 150), 1)
  taxes <- sample(2:30, 40, TRUE)
  state <- sample(40, 1200, TRUE, rep(c(0.04, 1), c(10, 30)))
  table <- data.frame(price = prices[state], tax = taxes[state])
  table$cigs <- sample(c(0:20, 33, 47), 1200, TRUE, c(99, rep(5, 20), 0.2, 0.2))
  table$packs <- table$cigs / 20
  for (min_count in c(1, 5)) {
    fit <- silently(quick_fit(table, min_count = min_count))
    drawn <- simulate(fit, 3000)
    expect_equal(drawn$packs, drawn$cigs / 20)
    is_common <- drawn$price %in% prices[11:40]
    expect_equal(
      drawn$tax[is_common],
      table$tax[match(drawn$price[is_common], table$price)]
    )
  }
})

test_that("a class that a looked-up dose fixes follows it", {
  withr::local_seed(1)
  table <- expand.grid(grade = 1:3, old = 0:1, treated = 0:1, n = 1:50)[1:3]
  cell <- function(x) x$grade + 3 * x$old + 6 * x$treated
  risks <- sample(rep(c("low", "mid", "high"), 4))
  table$dose <- sample(200, 12)[cell(table)]
  table$risk <- risks[cell(table)]
  drawn <- simulate(quick_fit(table, num_trees = 1), 2000)
  expect_equal(drawn$risk, risks[cell(drawn)])
})

test_that("a combination that a lookup lacks leaves no NA in a full column", {
  withr::local_seed(1)
  table <- expand.grid(zone = letters[1:4], class = LETTERS[1:4], n = 1:40)[1:2]
  table$fee <- matrix(sample(90, 16), 4)[cbind(table$zone, table$class)]
  table <- table[table$zone != "a" | table$class != "A", ]
  table$x <- rnorm(nrow(table))
  given <- data.frame(zone = "a", class = "A")
  drawn <- silently(simulate(quick_fit(table), 5, given = given))
  expect_true(all(drawn$fee %in% table$fee))
})

test_that("guesses of a known product's keys are as its predictions", {
  withr::local_seed(1)
  table <- data.frame(town = rbinom(1500, 1, 0.5), x = rnorm(1500))
  table$years <- rbinom(1500, 1, 0.8) * sample(12L, 1500, TRUE)
  table$none <- as.integer(table$years == 0)
  table$product <- table$town * table$years
  asked <- table[table$product == 0, ][1:100, ]
  asked[c("town", "years", "none")] <- NA_integer_
  filled <- nrg_impute(quick_fit(table), asked)
  # Of such rows, 5 in 6 are of no town, and their years have a mean of 5.2.
  expect_lt(mean(filled$town), 0.1)
  expect_near(mean(filled$years), 5.2 * 5 / 6, 0.8)
})

test_that("a lookup is found though no key alone says anything of it", {
  withr::local_seed(1)
  table <- expand.grid(row = 1:3, column = 1:3, block = 1:3, plot = 1:12)[1:3]
  square <- function(x) letters[(x$row + x$column + x$block) %% 3 + 1]
  table$seed <- square(table)
  table$yield <- rnorm(nrow(table))
  drawn <- simulate(nrgboost(table), 1000)
  expect_equal(as.character(drawn$seed), square(drawn))
})

test_that("a rare age group costs a grouping only its own rows", {
  withr::local_seed(1)
  table <- data.frame(months = c(sample(0:119, 597, TRUE), 121, 125, 130))
  table$years <- table$months %/% 12
  table$weight <- round(rnorm(600, 5 + table$months / 5), 1)
  fit <- silently(nrgboost(table, min_count = 5))
  drawn <- simulate(fit, 3000)
  expect_gt(mean(drawn$years == drawn$months %/% 12), 0.985)
  expect_false(10 %in% drawn$years)
})

test_that("a grouping may end as it began, and keeps its groups' effects", {
  withr::local_seed(1)
  table <- data.frame(day = sample(365, 1500, TRUE), z = rnorm(1500))
  season_of <- function(day) {
    seasons <- c("winter", "spring", "summer", "autumn", "winter")
    seasons[findInterval(day, c(60, 152, 244, 335)) + 1]
  }
  table$season <- season_of(table$day)
  table$sales <- 0.7 * (table$season == "spring") + rnorm(1500)
  drawn <- simulate(nrgboost(table), 10000)
  expect_gt(mean(drawn$season == season_of(drawn$day)), 0.995)
  effect <- function(rows) coef(lm(sales ~ I(season == "spring"), rows))[[2]]
  expect_near(effect(drawn) / effect(table), 1, 0.2)
})

test_that("a panel's log is a formula, and so tells a fare that is new", {
  withr::local_seed(1)
  table <- data.frame(route = rep(1:400, each = 4), year = 1:4)
  table$fare <- round(runif(400, 80, 170)[table$route] + rnorm(1600, 0, 5))
  table$fare[table$fare %in% c(101, 151)] <- 120
  single <- function(x) readBin(writeBin(x, raw(), 4), "double", length(x), 4)
  table$log_fare <- single(log(table$fare))
  fit <- silently(quick_fit(table, id = "route", time = "year"))
  new <- data.frame(route = 0, year = 1:2, log_fare = single(log(c(101, 151))))
  expect_near(silently(predict(fit, new, "fare")), c(101, 151), 0.01)
})

test_that("a panel's imputed key suits the value that it looks up", {
  withr::local_seed(1)
  table <- data.frame(worker = rep(1:250, each = 4), year = 1:4)
  jobs <- sample(letters[1:6], 250, TRUE)
  table$job <- ifelse(
    runif(1000) < 0.9,
    jobs[table$worker],
    sample(jobs, 1000, TRUE)
  )
  table$in_union <- runif(1000) < 0.4
  fees <- sample(10:90, 12)
  fee_of <- function(x) fees[match(x$job, letters) + 6 * x$in_union]
  table$fee <- fee_of(table)
  fit <- silently(quick_fit(table, id = "worker", time = "year"))
  table$job[sample(1000, 300)] <- NA
  expect_equal(fee_of(silently(nrg_impute(fit, table))), table$fee)
})

test_that("what depends on a price by three keys keeps its slope", {
  withr::local_seed(1)
  prices <- expand.grid(zone = 1:4, car = letters[1:4], age = LETTERS[1:4])
  prices$price <- round(runif(64, 100, 500), 2)
  table <- prices[sample(64, 1500, TRUE, prob = runif(64, 0.3, 1)), ]
  table$spent <- rnorm(1500, table$price / 50)
  fit <- nrgboost(table)
  drawn <- simulate(fit, 10000)
  expect_gt(mean(do.call(paste, drawn[1:4]) %in% do.call(paste, prices)), 0.99)
  expect_near(coef(lm(spent ~ price, drawn))[[2]], 1 / 50, 0.0015)
  errors <- predict(fit, prices, "spent") - prices$price / 50
  expect_lt(sqrt(mean(errors^2)), 0.25)
})

test_that("a formula of some rows takes no column from the key that fixes it", {
  withr::local_seed(1)
  cities <- data.frame(income = sample(9000, 25), share = runif(25, 1, 30))
  table <- cities[sample(25, 400, TRUE), ]
  table$is_member <- rbinom(400, 1, 0.35)
  table$exposure <- table$share * table$is_member
  table$share[table$income == cities$income[1]] <- NA
  fit <- silently(nrgboost(table))
  known <- table[!is.na(table$share), ][1:50, ]
  expect_near(silently(predict(fit, known, "share")), known$share, 1e-6)
})

test_that("a distance that is often another keeps what it fixes", {
  withr::local_seed(1)
  table <- data.frame(road = sample(34, 320, TRUE) * 1000, x = rnorm(320))
  table$centre <- table$road - 1000 * sample(0:4, 320, TRUE, c(9, 3, 2, 1, 1))
  table$rank <- round(sqrt(table$road) + sin(table$road), 2)
  drawn <- simulate(silently(nrgboost(table)), 2000)
  expect_equal(drawn$rank, round(sqrt(drawn$road) + sin(drawn$road), 2))
})

test_that("a year is not computed from the flags that it fixes", {
  withr::local_seed(1)
  table <- data.frame(year = sample(1993:1998, 300, TRUE))
  table[paste0("y", 94:98)] <- lapply(1994:1998, function(x) +(table$year == x))
  table$spent <- rnorm(300, table$year - 1993, 2)
  fit <- nrgboost(table)
  expect_no_match(c("", summary(fit)$rules$rule), "^year ==")
  drawn <- simulate(fit, 4000)
  expect_equal(drawn$y96, +(drawn$year == 1996))
  expect_near(cor(drawn$year, drawn$spent), cor(table$year, table$spent), 0.06)
})

test_that("a value between two in a list tells the key beside it", {
  withr::local_seed(1)
  table <- data.frame(mark = sample(c(10:14, 16:35), 500, TRUE), x = rnorm(500))
  table$scaled <- table$mark + sin(table$mark) / 2
  table$scaled[1:5] <- NA
  table$mark[1:5] <- NA
  new <- data.frame(scaled = 15 + sin(15) / 2, x = 0)
  expect_near(silently(predict(quick_fit(table), new, "mark")), 15, 1.1)
})

test_that("a bill is computed from its listed price, and not the reverse", {
  withr::local_seed(1)
  prices <- expand.grid(zone = 1:5, car = c("a", "b"), year = 1:7)
  prices$price <- round(runif(70, 50, 400), 2)
  table <- prices[sample(70, 2500, TRUE), ]
  table$x <- rnorm(2500)
  table$count <- rpois(2500, 2) + 1
  table$bill <- round(table$price * table$count, 2)
  drawn <- simulate(silently(quick_fit(table)), 1000)
  expect_true(all(do.call(paste, drawn[1:4]) %in% do.call(paste, prices)))
  expect_equal(drawn$bill, drawn$price * drawn$count)
})

test_that("a day with more values than bins keeps its weekday and its effect", {
  withr::local_seed(1)
  table <- data.frame(day = rep(1:365, 12))
  table$shift <- sample(c("early", "late", "off"), 365, TRUE)
  table$riders <- rnorm(4380, table$shift == "off")
  fit <- silently(nrgboost(table))
  drawn <- simulate(fit, 3000)
  expect_equal(drawn$shift, table$shift[drawn$day])
  expect_near(coef(lm(riders ~ I(shift == "off"), drawn))[[2]], 1, 0.15)
  asked <- table[1:20, ]
  expect_equal(as.character(predict(fit, asked, "shift")), asked$shift)
})

test_that("a panel's flag follows from flags of the unit and of the time", {
  withr::local_seed(1)
  table <- expand.grid(year = 2001:2016, state = 1:50)
  table$treated <- as.integer(table$state <= 6)
  table$post <- as.integer(table$year > 2008)
  table$did <- table$treated * table$post
  table$rate <- round(rnorm(800) + table$did, 2)
  fit <- silently(nrgboost(table, id = "state", time = "year", num_trees = 3))
  drawn <- simulate(fit, 200)
  expect_identical(drawn$did, drawn$treated * drawn$post)
  expect_gt(sum(drawn$did), 0)
})

test_that("a date beside a count of days keeps its weekly cycle", {
  withr::local_seed(1)
  table <- data.frame(date = as.Date("2021-01-01") + 0:364, day = 1:365)
  is_weekend <- function(rows) format(rows$date, "%u") > "5"
  table$births <- round(rnorm(365, 900 - 200 * is_weekend(table), 30))
  drawn <- simulate(silently(nrgboost(table)), 2000)
  expect_near(diff(tapply(drawn$births, is_weekend(drawn), mean)), -200, 30)
  expect_equal(as.numeric(drawn$date - table$date[1]) + 1, drawn$day)
})

test_that("two years keep their price index, and the products that use it", {
  withr::local_seed(1)
  table <- expand.grid(year = c(1985, 1995), state = 1:60)
  table$cpi <- ifelse(table$year == 1985, 1.076, 1.524)
  table$real <- rnorm(120, 100, 6)
  table$price <- table$real * table$cpi
  table$people <- round(rlnorm(120, 15))
  table$each <- rnorm(120, 14, 2)
  table$income <- table$people * table$each * table$cpi
  panel <- draw_linked(table, 300, id = "state", time = "year")
  for (drawn in list(draw_like(table[-2]), panel)) {
    expect_equal(drawn$cpi, ifelse(drawn$year == 1985, 1.076, 1.524))
    expect_equal(
      drawn$income,
      drawn$people * drawn$each * drawn$cpi,
      tolerance = 1e-4
    )
  }
})
