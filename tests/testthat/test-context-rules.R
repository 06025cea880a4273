# Slow, so it is left to the full run of the tests.
skip_on_cran()

test_that("a table keeps its rules, classes and shares under any parent", {
  for (seed in seq_len(as.integer(Sys.getenv("NRGBOOST_TRIALS", "6")))) {
    withr::local_seed(seed)
    chosen <- unique(c((2 * seed + 0:1) %% 11 + 1, sample(11, 1)))
    planted <- lapply(unname(planted_rules[chosen]), function(plant) plant(800))
    table <- do.call(cbind, lapply(planted, `[[`, 1))
    table$kind <- factor(sample(c("u", "v", "w", NA), 800, TRUE, 4:1))
    table$fee <- ifelse(runif(800) < 0.15, -99, round(rlnorm(800, 3), 2))
    tables <- list(
      parents = data.frame(id = 1:200, noise = round(rnorm(200), 2)),
      rows = cbind(table, parent = sample(200, 800, TRUE))
    )
    fit <- silently(quick_fit(
      tables,
      links = rows$parent ~ parents$id,
      num_trees = 2
    ))
    drawn <- silently(simulate(fit, 1000))$rows[names(table)]
    expect_same_types(drawn, table)
    for (rule in planted) {
      expect_true(
        all(rule[[2]](drawn)),
        info = paste(seed, names(rule[[1]])[1])
      )
    }
    alone <- rule_table(rules_of(new_training(table), NULL))$rule
    expect_identical(setdiff(alone, summary(fit)$rules$rule), character())
    faults <- find_faults(table, drawn, with_pairs = FALSE)
    expect_identical(faults$label, character())
  }
})

test_that("a reading starts where the last one stopped", {
  withr::local_seed(1)
  drawn <- draw_linked(meter_readings(), 200, id = "meter", time = "visit")
  expect_near(na.omit(drawn$from - row_before(drawn$to, drawn$meter)), 0, 1e-6)
  expect_near(drawn$to - drawn$from, drawn$used, 1e-6)
})

test_that("a stock runs on from the last one of the same item", {
  withr::local_seed(1)
  table <- data.frame(
    depot = rep(1:100, each = 9),
    item = sample(c("a", "b", "c"), 900, TRUE)
  )
  table$change <- sample(-40:60, 900, TRUE)
  table$stock <- ave(table$change, table$depot, table$item, FUN = function(x) {
    sample(500:5000, 1) + cumsum(x)
  })
  drawn <- draw_linked(table, 100, id = "depot")
  last <- row_before(drawn$stock, drawn$depot, drawn$item)
  expect_near(na.omit(drawn$stock - last - drawn$change), 0, 1e-6)
})

test_that("only the moves that occur are drawn, and none after the last", {
  withr::local_seed(1)
  drawn <- draw_linked(ticket_log(), 500, id = "ticket", time = "day")
  moves <- paste(row_before(drawn$status, drawn$ticket), drawn$status)
  allowed <- paste(rep(names(ticket_moves), each = 2), unlist(ticket_moves))
  expect_setequal(moves, c("NA new", allowed))
  expect_length(unique(drawn$ticket), 500)
})

test_that("a visit has a whole set of tests", {
  withr::local_seed(1)
  kits <- list(c("a", "b"), c("c", "d", "e"), c("a", "b", "f", "g"))
  taken <- lapply(sample(kits, 200, TRUE), sample)
  table <- data.frame(
    who = rep(rep(1:100, each = 2), lengths(taken)),
    day = rep(c(replicate(100, sort(sample(90, 2)))), lengths(taken)),
    test = unlist(taken)
  )
  drawn <- draw_linked(table, 100, id = "who", time = "day")
  sets <- lapply(split(drawn$test, paste(drawn$who, drawn$day)), sort)
  expect_gt(mean(sets %in% kits), 0.97)
})

test_that("a crew has one captain, who is older than any cadet by a margin", {
  withr::local_seed(1)
  size <- sample(2:6, 250, TRUE)
  table <- data.frame(ship = rep(1:250, size))
  table$rank <- ifelse(
    duplicated(table$ship),
    sample(c("cadet", "mate"), sum(size), TRUE),
    "captain"
  )
  eldest <- sample(40:70, 250, TRUE)[table$ship]
  table$age <- eldest -
    (table$rank == "cadet") * (20 + rgeom(sum(size), 0.2)) +
    (table$rank == "mate") * sample(-9:9, sum(size), TRUE)
  drawn <- draw_linked(table[sample(nrow(table)), ], 400, id = "ship")
  expect_setequal(tapply(drawn$rank == "captain", drawn$ship, sum), 1)
  captain <- with(drawn, ave(age * (rank == "captain"), ship, FUN = max))
  expect_gte(min((captain - drawn$age)[drawn$rank == "cadet"]), 20)
})

test_that("a parent's summaries agree with its children", {
  withr::local_seed(1)
  trips <- data.frame(van = rep(1:200, rpois(200, 3)))
  size <- nrow(trips)
  trips$on <- as.Date("2023-01-01") + sample(400, size, TRUE)
  trips$load <- sample(c("light", "heavy"), size, TRUE)
  trips$km <- round(rlnorm(size, 4), 1)
  trips$rate <- sample(2:9, size, TRUE)
  summaries <- function(trips, keys) {
    by_van <- function(x, f) as.vector(tapply(x, factor(trips$van, keys), f))
    data.frame(
      first = .Date(by_van(as.double(trips$on), min)),
      heavy = tabulate(
        match(trips$van[trips$load == "heavy"], keys),
        length(keys)
      ),
      cost = round(by_van(trips$km * trips$rate, sum) + 50, 1),
      usual = round(by_van(trips$km, mean), 2)
    )
  }
  vans <- cbind(id = 1:200, summaries(trips, 1:200))
  drawn <- draw_linked(
    list(vans = vans, trips = trips),
    300,
    links = trips$van ~ vans$id
  )
  expect_equal(
    drawn$vans[-1],
    summaries(drawn$trips, drawn$vans$id),
    tolerance = 1e-3
  )
})

test_that("rules hold with a grandparent and with a second parent", {
  withr::local_seed(1)
  firms <- data.frame(firm = 1:100, zone = sample(letters[1:5], 100, TRUE))
  firms$since <- as.Date("2019-01-01") + sample(900, 100)
  sites <- data.frame(site = 1:200, firm = 1:100)
  vans <- data.frame(
    van = 1:50,
    area = letters[1:5],
    fee = round(runif(50, 20, 90), 2)
  )
  calls <- data.frame(site = rep(1:200, 3))
  firm <- firms[sites$firm[calls$site], ]
  calls$van <- match(firm$zone, letters) + 5L * sample(0:9, 600, TRUE)
  calls$on <- firm$since + rgeom(600, 0.02)
  calls$hours <- sample(8, 600, TRUE)
  calls$bill <- calls$hours * vans$fee[calls$van]
  drawn <- draw_linked(
    list(firms = firms, sites = sites, vans = vans, calls = calls),
    150,
    links = list(
      sites$firm ~ firms$firm,
      calls$site ~ sites$site,
      calls$van ~ vans$van
    )
  )
  joined <- Reduce(merge, drawn[c("firms", "sites", "calls", "vans")])
  expect_gt(nrow(joined), 750)
  expect_identical(joined$zone, joined$area)
  expect_true(all(joined$on >= joined$since))
  expect_near(joined$bill, joined$hours * joined$fee, 0.006)
})

test_that("declared rules on the row before and on all rows hold", {
  withr::local_seed(1)
  table <- data.frame(fund = rep(1:80, each = 4), year = 1:4)
  table$part <- c(replicate(80, diff(c(0, sort(sample(99, 3)), 100))))
  table$level <- ave(rpois(320, 3), table$fund, FUN = cumsum)
  table$lead <- c(replicate(80, sample(c(TRUE, FALSE, FALSE, FALSE))))
  table$peak <- ave(table$level, table$fund, FUN = max)
  rules <- nrg_rules(
    sum(part) == 100,
    level >= lag(level),
    sum(lead) == 1,
    peak == max(level),
    detect = FALSE
  )
  drawn <- draw_linked(table, 150, id = "fund", time = "year", rules = rules)
  expect_length(unique(drawn$fund), 150)
  expect_setequal(tapply(drawn$part, drawn$fund, sum), 100)
  expect_setequal(tapply(drawn$lead, drawn$fund, sum), 1)
  expect_false(any(tapply(drawn$level, drawn$fund, is.unsorted)))
  expect_equal(drawn$peak, ave(drawn$level, drawn$fund, FUN = max))
})

test_that("a parent's declared rule may summarise its child", {
  withr::local_seed(1)
  items <- data.frame(
    box = rep(1:100, each = 3),
    kg = round(runif(300, 1, 9), 1)
  )
  boxes <- data.frame(id = 1:100, kg = c(rowsum(items$kg, items$box)) + 2)
  boxes$limit <- ceiling(boxes$kg) + sample(0:4, 100, TRUE)
  drawn <- draw_linked(
    list(boxes = boxes, items = items),
    100,
    links = items$box ~ boxes$id,
    rules = list(
      boxes = nrg_rules(kg == sum(items$kg) + 2, kg <= limit, detect = FALSE)
    )
  )
  expect_equal(
    drawn$boxes$kg,
    as.vector(rowsum(drawn$items$kg, drawn$items$box)) + 2
  )
  expect_true(all(drawn$boxes$kg <= drawn$boxes$limit))
  expect_gt(nrow(drawn$boxes), 95)
})

test_that("a rule that cannot be met says so, or says how much was lost", {
  withr::local_seed(1)
  table <- data.frame(team = rep(1:60, sample(2:6, 60, TRUE)))
  table$kit <- sample(c("home", "away"), nrow(table), TRUE)
  fit <- function(...) {
    silently(quick_fit(
      table,
      id = "team",
      rules = nrg_rules(...),
      num_trees = 1
    ))
  }
  expect_warning(
    drawn <- simulate(fit(sum(kit == "home") >= 3), 100),
    "cannot be met for [0-9]+% of the units"
  )
  expect_gte(min(tapply(drawn$kit == "home", drawn$team, sum)), 3)
  expect_error(
    fit(sum(kit == "home") >= 9),
    "cannot be met",
    class = "nrgboost_error_rule"
  )
  expect_error(
    nrgboost(cars, rules = nrg_rules(dist > lag(dist))),
    "needs `id`"
  )
})

test_that("an impossible move and a broken balance are flagged", {
  withr::local_seed(1)
  flags <- function(real, synthetic, ...) {
    nrg_compare(real, synthetic, ...)$flags
  }
  log <- ticket_log()
  spoilt <- ticket_log()
  expect_length(flags(log, spoilt, id = "ticket", time = "day"), 0)
  spoilt$status[sample(which(spoilt$status == "review"), 40)] <- "triaged"
  expect_match(
    flags(log, spoilt, id = "ticket", time = "day")["rules"],
    "status"
  )

  meters <- meter_readings()
  spoilt <- meter_readings()
  expect_length(flags(meters, spoilt, id = "meter", time = "visit"), 0)
  spoilt[c("from", "to")] <- spoilt[c("from", "to")] + sample(0:3, 600, TRUE)
  expect_match(
    flags(meters, spoilt, id = "meter", time = "visit")["rules"],
    "lag"
  )
  expect_warning(
    nrgboost(meters, id = "meter", time = "visit", rules = no_rules()),
    "lag",
    class = "nrgboost_warning_fault"
  )
})

test_that("a field of a call is not taken for a column", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:40, each = 4), x = rnorm(160))
  table$day <- as.Date("2020-01-01") + sample(150, 160, TRUE)
  rules <- nrg_rules(lag(as.POSIXlt(day)$mon) <= 5)
  drawn <- draw_linked(table, 20, id = "id", time = "day", rules = rules)
  expect_lte(
    max(as.POSIXlt(row_before(drawn$day, drawn$id))$mon, na.rm = TRUE),
    5
  )
})

test_that("a unit's times do not repeat, however few units have two", {
  withr::local_seed(2)
  table <- data.frame(
    id = c(1:90, 1:5),
    wave = rep(1:2, c(90, 5)),
    x = rnorm(95)
  )
  fit <- silently(quick_fit(table, id = "id", time = "wave"))
  expect_false(anyDuplicated(simulate(fit, 3000)[c("id", "wave")]) > 0)
})

test_that("a found rule that no draw can meet costs a walk no row", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:40, each = 3), x = round(runif(120), 2))
  fit <- silently(quick_fit(table, id = "id"))
  impossible <- new_condition(quote(x > 5), "x", "x")
  fit$steps[[2]]$walk$rules <- list(impossible)
  fit$checksum <- checksum_of(fit)
  expect_identical(nrow(simulate(fit, 10)), 30L)
})

test_that("a change from baseline holds, and no ratio is handed on", {
  withr::local_seed(1)
  chicks <- as.data.frame(ChickWeight)
  chicks$base <- ave(chicks$weight, chicks$Chick, FUN = function(x) x[1])
  chicks$gain <- chicks$weight - chicks$base
  chicks$percent <- round(100 * chicks$gain / chicks$base, 1)
  drawn <- simulate(quick_fit(chicks, id = "Chick", time = "Time"), 200)
  expect_equal(drawn$gain, drawn$weight - drawn$base)
  expect_near(drawn$percent, 100 * drawn$gain / drawn$base, 0.051)
  chicks$base <- NULL
  drawn <- simulate(quick_fit(chicks, id = "Chick", time = "Time"), 200)
  expect_false(anyNA(drawn))
  expect_gt(min(drawn$weight), 0)
})

test_that("a number stays within its band, which a walk draws first", {
  withr::local_seed(1)
  band_of <- function(bmi) cut(bmi, c(0, 20, 25, 30, Inf), right = FALSE)
  panel <- data.frame(id = rep(1:200, each = 5), visit = 1:5)
  panel$bmi <- round(rep(rnorm(200, 27, 4), each = 5) + rnorm(1000, 0, 2))
  panel$band <- band_of(panel$bmi)
  fit <- quick_fit(panel, id = "id", time = "visit")
  drawn <- simulate(fit, 300)
  expect_identical(drawn$band, band_of(drawn$bmi))
  gappy <- panel[1:50, ]
  gappy$band[seq(1, 50, 3)] <- NA
  expect_identical(nrg_impute(fit, gappy), panel[1:50, ])
})

test_that("visits stay on their schedule, though some are missed", {
  withr::local_seed(1)
  days <- c(0, 7, 15, 30, 91, 183, 200, 365)
  for (start in list(0, as.Date("2020-01-01"))) {
    visits <- data.frame(id = rep(1:80, each = 8), day = start + days)
    visits$y <- rnorm(640)
    visits <- visits[-sample(640, 30), ]
    drawn <- simulate(quick_fit(visits, id = "id", time = "day"), 400)
    expect_equal(length(unique(drawn$id)), 400)
    expect_near(
      tabulate(match(drawn$day, start + days), 8) / nrow(drawn),
      tabulate(match(visits$day, start + days)) / nrow(visits),
      0.04
    )
    expect_gt(mean(drawn$day %in% (start + days)), 0.999)
  }
})

test_that("a missed week neither jumps nor runs past the last week", {
  withr::local_seed(1)
  sizes <- sample(c(8, 12), 120, TRUE)
  visits <- data.frame(id = rep(1:120, sizes), week = sequence(sizes))
  visits$y <- rnorm(nrow(visits))
  visits <- visits[-sample(which(visits$week %in% 2:7), 12), ]
  drawn <- simulate(quick_fit(visits, id = "id", time = "week"), 1000)
  expect_lte(max(diff(drawn$week)), 3)
  expect_lt(mean(tapply(drawn$week, drawn$id, max) > 12), 0.003)
})

test_that("rounding error is no exception to a running total", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:60, each = 6), day = 1:6)
  rows$x <- round(runif(360, 1, 5), 2)
  rows$total <- round(ave(rows$x, rows$id, FUN = cumsum), 2)
  rules <- nrg_rules(total == lag(total) + x)
  expect_no_warning(
    fit <- quick_fit(rows, id = "id", time = "day", rules = rules)
  )
  expect_equal(sum(summary(fit)$rules$exceptions), 0)
})

test_that("a level, its log and its growth are all kept", {
  withr::local_seed(1)
  rows <- data.frame(id = rep(1:80, each = 2), year = c(80, 90))
  rows$pop <- round(rep(rlnorm(80, 11), each = 2) * runif(160, 1, 1.4))
  rows$log_pop <- log(rows$pop)
  growth_of <- function(x) ifelse(x$year == 90, c(NA, diff(x$log_pop)), NA)
  rows$growth <- growth_of(rows)
  drawn <- simulate(quick_fit(rows, id = "id", time = "year"), 200)
  expect_equal(drawn$log_pop, log(drawn$pop))
  expect_equal(drawn$growth, growth_of(drawn))
})
