# Slow, so it is left to the full run of the tests.
skip_on_cran()

test_that("a value follows the last one under the same key", {
  withr::local_seed(1)
  table <- expand.grid(crop = c("oat", "rye", "pea"), year = 1:5, farm = 1:100)
  own <- matrix(rnorm(300), 100)[cbind(table$farm, table$crop)]
  table$yield <- round(c(20, 300, 70)[table$crop] + 4 * own + rnorm(1500), 1)
  follows <- function(rows) {
    gaps <- rows$yield - ave(rows$yield, rows$crop)
    cor(gaps, row_before(gaps, rows$farm, rows$crop), use = "complete.obs")
  }
  table <- table[runif(1500) < 0.7, ]
  drawn <- draw_linked(table, 300, id = "farm", time = "year")
  expect_near(follows(drawn), follows(table), 0.1)
})

test_that("a unit goes back to its own levels, and to its own second parents", {
  withr::local_seed(1)
  shops <- c(replicate(120, sample(sample(60, 4), 12, TRUE)))
  table <- data.frame(who = rep(1:120, each = 12), shop = paste0("s", shops))
  again <- function(rows) mean(duplicated(rows[c("who", "shop")]))
  expect_near(again(draw_linked(table, 300, id = "who")), again(table), 0.06)
  tables <- list(
    people = data.frame(id = 1:120),
    shops = data.frame(code = paste0("s", 1:60), size = rpois(60, 30)),
    visits = table
  )
  links <- list(visits$who ~ people$id, visits$shop ~ shops$code)
  expect_near(
    again(draw_linked(tables, 240, links = links)$visits),
    again(table),
    0.06
  )
})

test_that("a code among a unit's own values keeps its share", {
  withr::local_seed(1)
  table <- data.frame(
    well = rep(1:200, each = 5),
    depth = rep(runif(200, -2000, 900), each = 5)
  )
  table$depth <- replace(
    round(table$depth + rnorm(1000, 0, 20), 1),
    sample(1000, 120),
    -888
  )
  expect_near(
    mean(draw_linked(table, 600, id = "well")$depth == -888),
    0.12,
    0.03
  )
})

test_that("times keep their hours and their weekdays", {
  withr::local_seed(1)
  days <- as.Date("2024-01-06") + 7 * sample(0:80, 900, TRUE) + 0:1
  at <- as.POSIXct(format(days), "UTC") + round(3600 * rnorm(900, 20, 0.8))
  table <- data.frame(fan = rep(1:150, each = 6), at, paid = rpois(900, 30))
  drawn <- draw_linked(table, 300, id = "fan", time = "at")
  expect_setequal(format(drawn$at, "%u"), c("6", "7"))
  evening <- function(at) mean(format(at, "%H") %in% 19:20)
  expect_near(evening(drawn$at), evening(at), 0.06)
  expect_near(mean(drawn$at <= median(at)), 0.5, 0.08)
  expect_near(mean(drawn$paid), 30, 0.8)
  expect_false(any(tapply(drawn$at, drawn$fan, is.unsorted)))
})

test_that("rows share what a grandparent and a second parent give them", {
  withr::local_seed(1)
  wards <- data.frame(ward = 1:240, hospital = rep(1:80, each = 3))
  stays <- data.frame(
    ward = rep(1:240, each = 5),
    surgeon = sample(60, 1200, TRUE)
  )
  stays$nights <- round(
    rnorm(80)[wards$hospital[stays$ward]] +
      rnorm(60)[stays$surgeon] +
      rnorm(1200),
    1
  )
  real <- list(
    hospitals = data.frame(id = 1:80),
    wards = wards,
    surgeons = data.frame(id = 1:60),
    stays = stays
  )
  links <- list(
    wards$hospital ~ hospitals$id,
    stays$ward ~ wards$ward,
    stays$surgeon ~ surgeons$id
  )
  shares <- function(tables) {
    rows <- merge(tables$stays, tables$wards)
    vapply(rows[c("hospital", "surgeon")], variance_between, 1, y = rows$nights)
  }
  expect_near(shares(draw_linked(real, 240, links = links)), shares(real), 0.12)
})

test_that("groups' drawn levels vary as much as the groups do, on any seed", {
  withr::local_seed(1)
  at <- rep(1:100, each = 3)
  x <- c(scale(rnorm(100)[at] + rnorm(300)))
  squares <- stats::anova(stats::lm(x ~ factor(at)))[["Mean Sq"]]
  shares <- replicate(10, cor(x, drawn_levels(x, at, 100)[at])^2)
  expect_near(shares, rep((squares[1] - squares[2]) / 3, 10), 0.01)
})

test_that("a row's chances sum to one over all that it could be", {
  withr::local_seed(1)
  table <- data.frame(
    who = rep(1:150, each = 2),
    kind = sample(c("a", "b", "c"), 300, TRUE)
  )
  table$dose <- (rep(rpois(150, 9), each = 2) + rbinom(300, 4, 0.3)) / 10
  fit <- silently(quick_fit(
    table,
    id = "who",
    num_trees = 1,
    rules = no_rules()
  ))
  model <- open_units(open_fit(fit))
  rows <- expand.grid(
    kind = c("a", "b", "c"),
    dose = -10:40 / 10,
    stringsAsFactors = FALSE
  )
  pairs <- rbind(table[rep(1, nrow(rows)), -1], rows)
  pairs$who <- seq_len(nrow(rows))
  chances <- function(rows) {
    read <- read_units(model, rows, "state")
    exp(filter_units(model, read, "state", new_run(1))[[1]]$log_lik)
  }
  firsts <- chances(cbind(rows, who = seq_len(nrow(rows))))
  expect_near(sum(firsts) / 10, 1, 0.02)
  first <- firsts[rows$kind == table$kind[1] & rows$dose == table$dose[1]]
  expect_near(sum(chances(pairs)) / first / 10, 1, 0.1)
})

test_that("known rows score the same all at once as from row to row", {
  model <- open_units(open_fit(clinic_fit()$fit))
  read <- read_units(model, clinic_fit()$table, "state")
  given <- given_by_units(model, cells_of(model$root, read$counted))
  expect_equal(
    score_walk(model$walk, given, read, new_run(1))$log_lik,
    filter_walk(model$walk, given, 1, read, NULL, new_run(1))$log_lik
  )
})

test_that("a child's loose formula stays within its column's range", {
  withr::local_seed(1)
  table <- data.frame(disc = rep(1:150, each = 6), time = rlnorm(900, 5, 1))
  table$size <- round(
    30 * table$time * sample(c(1, 0.5), 900, TRUE, c(9, 1)) + rexp(900, 0.1)
  )
  rules <- nrg_rules(abs(size - 30 * time) <= 1e5)
  drawn <- despite_faults(draw_linked(table, 900, id = "disc", rules = rules))
  expect_gte(min(drawn$size), min(table$size))
})

test_that("a child's context does not grow with the number of its siblings", {
  count_sources <- function(count) {
    names <- paste0("c", seq_len(count))
    tables <- lapply(setNames(nm = names), function(x) {
      data.frame(id = 1:30, x = 30:1 / 7)
    })
    links <- lapply(sprintf("%s$id ~ p$id", names), as.formula)
    tables$p <- data.frame(id = 1:30)
    database <- read_database(tables, links, NULL, NULL)
    length(ancestor_sources(as_modelled(database, NULL, 1), "c6"))
  }
  expect_equal(count_sources(25), count_sources(10))
})

test_that("a child's date may be its parent's very day", {
  withr::local_seed(1)
  table <- data.frame(id = rep(1:300, each = 2))
  table$joined <- (as.Date("2005-01-01") + sample(4000, 300))[table$id]
  table$seen <- table$joined + round(rnorm(600, 0, 2000)) * (runif(600) > 0.2)
  drawn <- simulate(silently(quick_fit(table, id = "id", time = "seen")), 1500)
  share <- function(d) mean(d$seen == d$joined)
  expect_near(share(drawn), share(table), 0.04)
})

test_that("a few units keep their spread about a steep course", {
  withr::local_seed(1)
  trees <- expand.grid(age = c(3, 5, 10, 15, 20, 25), tree = 1:14)
  usual <- c(4, 10, 27, 40, 51, 60)[factor(trees$age)]
  trees$height <- round(usual + rnorm(14)[trees$tree] + rnorm(84, 0, 0.3), 2)
  spread <- function(rows) sd(rows$height - ave(rows$height, rows$age))
  drawn <- draw_linked(trees, 300, id = "tree", time = "age")
  expect_near(spread(drawn) / spread(trees), 1, 0.3)
})
